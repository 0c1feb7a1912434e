"""On Spark the driver unpacks into the output folder, where executors can read, and then removes what it put there."""

import pytest

from tests.support.packages import KeyPair, packed, pgp_secret, zipped
from tieout.errors import BadInput

TEXT = "id,name\n" + "".join(f"{n},name {n}\n" for n in range(100))


def test_archives_on_disk(on_spark, write, tmp_path):
    a, out = write("a.csv", TEXT), tmp_path / "out"
    b = write("b.zip", zipped({"1.csv": TEXT, "2.csv.gz": packed("2.gz", "id,name\n100,new\n"), "terms.pdf": "%PDF"}))
    with pytest.raises(BadInput, match=r"terms\.pdf"):
        on_spark(str(a), str(b), key="id", out=out)
    assert not out.exists()
    counts = on_spark(str(a), {"path": str(b), "member": "*.csv*"}, key="id", out=out).counts
    assert (counts["same"], counts["in_b_only"]) == (100, 1)
    assert [path.name for path in out.iterdir() if path.name.startswith(("tieout", "_"))] == []


def test_messages_on_s3(without_spark, s3, bucket, monkeypatch):
    ours = KeyPair()
    monkeypatch.setenv("KEY", pgp_secret(ours))
    for name, text in (("a.zip.pgp", TEXT), ("b.csv.gpg", TEXT), ("c.csv.gpg", TEXT + "1,2,3\n")):
        s3.put_object(Bucket=bucket, Key=name, Body=packed(name, text, ours))
    a, b, c = ({"path": f"s3://{bucket}/{name}*", "pgp_secret": "env:KEY"} for name in "abc")

    assert without_spark(a, b, key="id", out=f"s3://{bucket}/out").counts["same"] == 100
    with pytest.raises(BadInput, match=r"c\.csv\.gpg, line 102"):
        without_spark(a, c, key="id", out=f"s3://{bucket}/out")
    assert [it["Key"] for it in s3.list_objects_v2(Bucket=bucket)["Contents"] if "_unpacked" in it["Key"]] == []
