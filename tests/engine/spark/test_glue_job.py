"""The synthesized state machine starts the synthesized job: its script, its wheel and its arguments, on real Spark."""

import json
import subprocess
from itertools import chain

import pytest
from aws_cdk import App, Stack
from aws_cdk import aws_lambda as lambda_

from emulator.template import synthesize
from tests.engine.spark.real_spark import BIN, TWO_EXECUTORS, environment
from tests.support.packages import KeyPair, packed
from tieout_cdk import Pipeline

pytestmark = pytest.mark.servers


class Glue:
    """Does what Glue does with a job's definition, in a Python that has only what Glue provides."""

    def __init__(self, job, assembly, folder):
        assets = json.loads((assembly / "Large.assets.json").read_text())["files"].values()
        sources = {place["objectKey"]: it["source"]["path"] for it in assets for place in it["destinations"].values()}

        def download(url):
            key = url.split("/", 3)[3]
            (folder / key).write_bytes((assembly / sources[key]).read_bytes())
            return folder / key

        self.folder, self.arguments = folder, job["NonOverridableArguments"]
        self.master = None
        self.script = download(job["Command"]["ScriptLocation"])
        install = [BIN / "pip", "install", "--quiet", "--target", folder / "modules"]
        install += self.arguments["--python-modules-installer-option"].split()
        subprocess.run([*install, download(self.arguments["--additional-python-modules"])], check=True)

    def __call__(self, given):
        arguments = {"--JOB_NAME": "job", "--JOB_RUN_ID": "jr_1"} | given | self.arguments
        command = [BIN / "spark-submit", self.script, *chain.from_iterable(arguments.items())]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=environment(self.folder, self.folder / "modules", self.master),
            text=True,
            capture_output=True,
        )
        assert done.returncode == 0, done.stdout


def test_deliveries_are_compared_with_their_baseline_and_failures_keep_their_names(cloud, tmp_path, monkeypatch):
    # Bundling stays on for the job's wheel. The functions run in this process.
    monkeypatch.setattr("tieout_cdk._hosting.function_code", lambda *_, **__: lambda_.Code.from_inline("pass"))
    stack = Stack(App(outdir=str(tmp_path / "cdk.out")), "Large")
    Pipeline(stack, "prices", compare={"a": "previous", "b": "in/{date}.csv", "key": "sku", "engine": "spark"})
    job = cloud.deploy(synthesize(stack)).one("AWS::Glue::Job")
    glue = Glue(job.properties, tmp_path / "cdk.out", tmp_path)
    cloud.downstream(job.name, glue)

    def deliver(day, changed, master="local[2]"):
        glue.master = master
        rows = "".join(f"{sku},{changed.get(sku, 1)}\n" for sku in range(100))
        cloud.put(f"in/2026-03-0{day}.csv", "sku,price\n" + rows)
        return cloud.run({"date": f"2026-03-0{day}"})

    assert deliver(1, {}).output["counts"]["in_b_only"] == 100
    result = deliver(2, {7: 2}, TWO_EXECUTORS).output
    assert (result["status"], result["counts"]["same"]) == ("released", 99)
    parts = map(cloud.get, cloud.keys("results/prices/different/run_date=2026-03-02/"))
    assert b"".join(part.removeprefix(b"sku,price\n") for part in parts) == b"7,2\n"
    assert json.loads(cloud.get(result["summary"]))["engine"] == "spark"
    assert b"price" in cloud.get(result["report"])

    failed = deliver(3, {80: "1,surplus"})
    assert failed.error == "BadInput"
    assert "2026-03-03.csv, line 82" in failed.message


def test_the_jobs_wheel_decrypts(cloud, tmp_path, monkeypatch):
    monkeypatch.setattr("tieout_cdk._hosting.function_code", lambda *_, **__: lambda_.Code.from_inline("pass"))
    stack, ours = Stack(App(outdir=str(tmp_path / "cdk.out")), "Large"), KeyPair()
    b = {"path": "new.zip.pgp", "pgp_secret": "large/pgp"}
    Pipeline(stack, "prices", compare={"a": "old.csv", "b": b, "key": "sku", "engine": "spark"})
    job = cloud.deploy(synthesize(stack)).one("AWS::Glue::Job")
    glue = Glue(job.properties, tmp_path / "cdk.out", tmp_path)
    glue.master = TWO_EXECUTORS
    cloud.downstream(job.name, glue)
    cloud.client("secretsmanager").create_secret(Name="large/pgp", SecretString=ours.private)
    rows = "sku,price\n" + "".join(f"{sku},1\n" for sku in range(100))
    cloud.put("old.csv", rows)
    cloud.put("new.zip.pgp", packed("new.zip.pgp", rows, ours))

    assert cloud.run().output["counts"]["same"] == 100
    assert [key for key in cloud.keys("runs/") if "_unpacked" in key] == []
