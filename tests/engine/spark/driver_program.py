"""Runs in Spark's own Python. It answers each command on standard input with a line of JSON."""

import json
import os
import pickle
import sys
import traceback
from pathlib import Path
from unittest.mock import patch

from pyspark import SparkContext

import tieout
from tieout.engine.diff.changes.digest import Digest
from tieout.engine.spark.session import Cluster


def compare(**arguments):
    return tieout.compare(**arguments, engine="spark").summary.model_dump()


def changes(**arguments):
    """The tally's changes and its sample of pairs, pickled."""
    tallies, into = [], Digest.into
    with patch.object(Digest, "into", lambda *given: tallies.append(into(*given)) or tallies[-1]):
        compare(**arguments)
    return pickle.dumps((tallies[-1].changes, tallies[-1].changed_pairs)).hex()


def finished_tasks():
    """By executor."""
    executors = SparkContext.getOrCreate()._jsc.sc().statusStore().executorList(True)
    listed = (executors.apply(index) for index in range(executors.size()))
    return {executor.id(): executor.completedTasks() for executor in listed if executor.id() != "driver"}


def executor_process():
    def grandparent(_):
        return int(Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1])

    process = Cluster().map(grandparent, [None])[0]
    assert b"ExecutorBackend" in Path(f"/proc/{process}/cmdline").read_bytes()  # A test is about to kill it.
    return process


def fail_with(text):
    return Cluster().map(int, [text])


for line in sys.stdin:
    command, arguments = json.loads(line)
    try:
        reply = None, globals()[command](**arguments)
    except tieout.TieoutError as error:
        reply = type(error).__name__, str(error)
    except Exception:
        reply = "TieoutError", traceback.format_exc()
    print(json.dumps(reply), flush=True)
