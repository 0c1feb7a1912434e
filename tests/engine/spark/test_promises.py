"""Control totals on Spark, where a file is read in slices."""

import hashlib

import pytest

from tieout import BadInput

LINES = {"first_line": "HDR,*", "trailer": "TRL,{rows},{sum:v}*"}
TEXTS = {
    "b.csv": "k,v\n" + "".join(f"{n},{n}.5\n" for n in range(100)),
    "b.jsonl": "".join(f'{{"k":{n},"v":{n}.5}}\n' for n in range(100)),
}


@pytest.fixture
def compare(on_spark, tmp_path):
    def run(name, text, **read):
        (tmp_path / "a.csv").write_text(TEXTS["b.csv"])
        (tmp_path / name).write_text(text)
        return on_spark(str(tmp_path / "a.csv"), {"path": str(tmp_path / name), **read}, key="k", out=tmp_path / "out")

    return run


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("ending", ["", ',"x\n' + "\x1a\n" * 300])
def test_the_lines_are_dropped_and_the_slices_add_up(compare, name, ending):
    summary = compare(name, f'\ufeffHDR,"{"x" * 500}\n{TEXTS[name]}TRL,100,5000{ending}', **LINES)
    assert (summary.counts["same"], summary.differences, summary.warnings) == (100, 0, [])
    assert [it.found for it in summary.control_totals if it.what != "text"] == ["100", "5,000.0"]


@pytest.mark.parametrize(
    ("trailer", "message"), [("TRL,99,5000", "99 rows"), ("TRL,100,5001", "add up to another"), ("", "cut short")]
)
def test_a_mismatch_leaves_an_earlier_result_whole(compare, tmp_path, trailer, message):
    text = f"HDR,\n{TEXTS['b.csv']}"
    compare("b.csv", f"{text}TRL,100,5000\n", **LINES)
    before = {path: path.read_bytes() for path in tmp_path.glob("out/**/*") if path.is_file()}
    with pytest.raises(BadInput, match=rf"{message}.*out/refused\.html"):
        compare("b.csv", f"{text}{trailer}\n", **LINES)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("read", "row"), [({"columns": ["k", "v"]}, '{0},"{0}.5"\n'), ({"widths": {"k": 3, "v": 5}}, "{0:3}{0:3}.5\n")]
)
def test_a_file_with_no_header(compare, read, row):
    rows = "".join(map(row.format, range(100)))
    summary = compare("b.csv", f'HDR,"x\n{rows}TRL,100,5000\n', **LINES, **read)
    assert (summary.counts["same"], summary.differences, summary.warnings) == (100, 0, [])


def test_a_control_file(compare, tmp_path):
    text, control = TEXTS["b.csv"], {"path": str(tmp_path / "b.ctl"), "holds": "{sha256} {rows}"}
    (tmp_path / "b.ctl").write_text(f"{hashlib.sha256(text.encode()).hexdigest()} 100")
    assert compare("b.csv", text, control=control).counts["same"] == 100
    with pytest.raises(BadInput, match="promises the sha256"):
        compare("b.csv", text.replace("7.5", "7.6"), control=control)
