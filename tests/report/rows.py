"""Two sides with 10 rows removed, 40 changed and 1 added."""

A = [{"id": n, "boat": f"Heron {n}", "fee": 10, "note": None} for n in range(100)]
B = [row | {"fee": 12 if row["id"] < 50 else 10} for row in A[10:]] + [{"id": 100, "boat": "Auk"}]
MARKUP = "</td></table><script>document.title='ran'</script><img src=x onerror=alert(1)>{{ 7*7 }}"


def hostile(report):
    a = [{MARKUP: MARKUP, "v": MARKUP}, {MARKUP: MARKUP}, {MARKUP: 1}]
    b = [{MARKUP: MARKUP, "v": 1, f"{MARKUP}!": 1}, {MARKUP: 1}]
    return report(a, b, MARKUP, out='<img src="x">', skip=f"{MARKUP}?")
