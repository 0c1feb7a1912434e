"""Spark as Glue 5.1 has it, from tests/servers/install-spark.sh, with two executor processes on loopback."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.tools import ROOT
from tieout import errors
from tieout.comparison.summary import Summary

BIN = ROOT / ".tools" / "spark" / "bin"
CHECKOUT = os.pathsep.join([str(ROOT / "functions"), str(BIN.parent / "added")])
"""A Python path with this checkout's tieout, and the libraries that Glue lacks."""
TWO_EXECUTORS = "local-cluster[2,1,1024]"


def environment(folder, python_path=CHECKOUT, master=TWO_EXECUTORS, slice_size="200", bucket_size="128MB"):
    settings = {
        "spark.master": master,
        "spark.default.parallelism": 2,
        "spark.local.dir": folder,
        "spark.ui.enabled": "false",
        # These runs are too short for the optimising compiler to pay back.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.tieout.pieceSize": slice_size,
        "spark.tieout.bucketSize": bucket_size,
    }
    (folder / "spark-defaults.conf").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    inherited = {name: it for name, it in os.environ.items() if "SPARK" not in name and name != "MASTER"}
    return inherited | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(python_path),
        "SPARK_CONF_DIR": str(folder),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.12",  # The workers of a local cluster cannot find it out.
    }


class Driver:
    """One driver process for many comparisons, since Spark takes longer to start than any of them to run."""

    def __init__(self, environment):
        program = [BIN / "python", Path(__file__).with_name("driver_program.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(program, env=environment, text=True, **pipes)

    def compare(self, a, b, **options):
        return Summary.model_validate(self.ask("compare", a=a, b=b, **options))

    def ask(self, command, **arguments):
        print(json.dumps([command, arguments], default=str), file=self._process.stdin, flush=True)
        failure, answer = json.loads(self._process.stdout.readline())
        if failure:
            raise getattr(errors, failure)(answer)
        return answer

    def close(self):
        self._process.communicate(timeout=60)
