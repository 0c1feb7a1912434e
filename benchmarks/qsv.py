"""`qsv diff` as a peer for CSV. It does less than the others, since it does not write the rows that are the same."""

from pathlib import Path

PROGRAM = Path(".tools/bench/qsv/bin/qsv")


def counts(a_rows: int, printed: bytes) -> dict[str, int]:
    """The four counts, from its output. Each line has "-" for a row of A or "+" for one of B, and then the key."""
    lines = [line.split(b",", 2) for line in printed.splitlines()[1:]]
    a, b = ({key for sign, key, _ in lines if sign == wanted} for wanted in (b"-", b"+"))
    return {"in_a_only": len(a - b), "same": a_rows - len(a), "different": len(a & b), "in_b_only": len(b - a)}
