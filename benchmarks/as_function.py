"""A comparison as the default function would run it on S3 inputs, which are not read a second time.

It plans for that function's memory and disk, and adds the spill files' peak size to the counts that it prints.
"""

import json
import os
import sys
import tempfile
import threading
import time
from contextlib import suppress
from unittest.mock import patch

import tieout
from tieout.engine.runtime import spill
from tieout.formats import text_chunks

MEMORY_MIB, DISK_MIB = 3008, 10_240


def main(a: str, b: str, out: str) -> None:
    files, peak, temporary_file = [], 0, tempfile.TemporaryFile

    def watched(**settings):
        files.append(temporary_file(**settings))
        return files[-1]

    def watch() -> None:
        nonlocal peak
        while True:
            with suppress(ValueError, OSError):  # A file was closed meanwhile.
                peak = max(peak, sum(os.fstat(file.fileno()).st_size for file in files if not file.closed))
            time.sleep(0.1)

    threading.Thread(target=watch, daemon=True).start()
    os.environ["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"] = str(MEMORY_MIB)
    with (
        patch.object(tempfile, "TemporaryFile", watched),
        patch.object(spill, "_free_bytes", return_value=DISK_MIB << 20),
        patch.object(text_chunks, "text_start", return_value=None),
    ):
        counts = tieout.compare(a, b, "id", out=out).summary.counts
    print(json.dumps({"counts": counts, "disk_bytes": peak}))


if __name__ == "__main__":
    main(*sys.argv[1:])
