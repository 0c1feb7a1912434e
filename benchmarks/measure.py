"""Running each tool as a whole process, on inputs that are in the page cache."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.packing import PACKAGES, pack

PEERS_PYTHON = ".tools/bench/peers/bin/python"
OUTPUTS = ("in_a_only", "same", "different", "in_b_only")

Command = Sequence[str | Path]
Counting = Callable[[bytes], dict]
"""Reads what a tool printed. That is JSON, as a rule: the counts, or them under "counts" beside other figures."""


@dataclass(frozen=True)
class Result:
    seconds: float
    peak_bytes: int
    counts: dict[str, int]
    disk_bytes: int | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_bytes / 1e9:.2f} GB"


@dataclass(frozen=True)
class Bench:
    data: Path
    rows: int
    runs: int
    other_version: Path | None = None
    """The `tieout` program of another version, to time beside this one."""

    @property
    def out(self) -> Path:
        return self.data / "out"

    def inputs(self, case: Case, rows: int | None = None) -> list[Path]:
        """Made on first use, and kept. A package is made each time, from the file that it holds."""
        rows = rows or round(self.rows * case.scale)
        paths = [self.data / str(rows) / name for name in (case.a, case.b)]
        for path in paths:
            plain = path.with_suffix("") if path.suffix in PACKAGES else path
            if not plain.exists():
                plain.parent.mkdir(parents=True, exist_ok=True)
                subprocess.run([PEERS_PYTHON, "-m", "benchmarks.datasets", str(rows), plain], check=True)
            if plain != path:
                pack(plain, path)
        return paths

    def tieout(self, case: Case, inputs: Command, *flags: str, out: str | None = None) -> Command:
        keys = [word for name in case.key for word in ("--key", name)]
        flags += ("--output-format", case.output) if case.output else ()
        program = Path(sys.executable).with_name("tieout")
        return [program, "compare", *inputs, *keys, *case.flags, *flags, "--out", out or self.out, "--json"]

    def measure(
        self, commands: Mapping[str, Command], inputs: Sequence[Path], counting: Mapping[str, Counting] | None = None
    ) -> dict[str, Result]:
        """The tools take turns. Each gets its median time and highest peak, once all agree on the counts."""
        runs = [
            {tool: self._once(it, inputs, (counting or {}).get(tool, json.loads)) for tool, it in commands.items()}
            for _ in range(self.runs)
        ]
        counts = {tool: result.counts for tool, result in runs[0].items()}
        expected = next(iter(counts.values()))
        if any(result.counts != expected for run in runs for result in run.values()):
            sys.exit(f"The tools disagree on the counts: {counts}")
        return {
            tool: Result(
                statistics.median(run[tool].seconds for run in runs),
                max(run[tool].peak_bytes for run in runs),
                expected,
                runs[0][tool].disk_bytes,
            )
            for tool in commands
        }

    def _once(self, command: Command, inputs: Sequence[Path], counting: Counting) -> Result:
        for path in (file for it in inputs for file in (it.iterdir() if it.is_dir() else [it])):
            with path.open("rb") as file:
                while file.read(1 << 24):
                    pass
        os.sync()
        started = time.perf_counter()
        with (
            tempfile.TemporaryFile("w+") as messages,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages) as process,
        ):
            printed = process.stdout.read()
            _, _, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            shutil.rmtree(self.out, ignore_errors=True)
            if not printed:
                messages.seek(0)
                sys.exit(f"{' '.join(map(str, command))} failed:\n{messages.read()}")
        result = counting(printed)
        counts = result.get("counts", result)
        unit = 1 if sys.platform == "darwin" else 1024
        return Result(
            result.get("seconds", seconds),
            usage.ru_maxrss * unit,
            {name: counts[name] for name in OUTPUTS},
            result.get("disk_bytes"),
        )
