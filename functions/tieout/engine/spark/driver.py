"""Runs a comparison on Spark: reads the sides in slices, shuffles rows by key, and adds up the buckets' results."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from operator import add, or_
from typing import TypeVar

from tieout.comparison.columns import Columns
from tieout.comparison.keys import SIDES
from tieout.comparison.notes import Notes
from tieout.comparison.options import MAX_SAMPLES
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.connectors.locations import join, store_for
from tieout.engine.diff.changes.digest import Digest
from tieout.engine.read.opening import open_sides
from tieout.engine.read.side_reader import SideReader
from tieout.engine.runtime.budget import Budget
from tieout.engine.runtime.workers import Workers
from tieout.engine.spark.buckets import Gather, Scatter
from tieout.engine.spark.session import Cluster
from tieout.engine.spark.slices import slices_of
from tieout.engine.spark.whole_side import survey_of
from tieout.engine.task import Task
from tieout.errors import BadInput

Value = TypeVar("Value")

_TASK_MEMORY = 1_000_000_000
_PART_FILE = re.compile(r"\.?part-\d{5,}\.\w+(\.gz|\.zst)?(\.\w+\.partial)?")


def split(task: Task) -> Tally:
    for side in (task.a, task.b):
        if side.table is not None:
            raise BadInput(f'{side.name}: Spark reads only files. Save these rows, or leave out engine = "spark".')
    _part_files(task)  # Fails early if another file is in an output's folder.
    cluster = Cluster(sum(file.size for file in (*task.a.files, *task.b.files)), task.progress)
    # A task has one core, and shares its worker's memory with Spark and with other tasks.
    options = task.options.model_copy(update={"concurrency": 1, "memory": task.options.memory or _TASK_MEMORY})
    per_bucket = Task(task.a, task.b, options, task.out, task.output_format)
    rules = per_bucket.rules()
    if task.audit:
        task.audit.check_files(cluster.map)
    a, b = _open(per_bucket, rules, cluster)
    if task.audit:  # In a pass of its own, since each bucket's files appear as soon as that bucket is done.
        task.audit.check_totals(
            {
                name: reader.totals(adder, options.on_error, cluster.map)
                for name, reader in zip(SIDES, (a, b), strict=True)
                if (adder := task.audit.adder_for(name))
            }
        )

    if task.before_commit:  # Called now too, since each bucket's files appear before anything is counted.
        task.before_commit(_total([]))
    store_for(task.out).delete(_part_files(task))
    rounds = -(-(a.expected_bytes + b.expected_bytes) // (cluster.bucket_bytes * cluster.cores))
    buckets = max(rounds, 1) * cluster.cores
    tallies, digest = cluster.shuffle(
        Scatter(per_bucket.rules((a.columns, b.columns)).matching_on(a.keys), a, b, buckets),
        range(len(a.parts) + len(b.parts)),
        Gather(per_bucket, a.share([]), b.share([]), len(a.parts), buckets),
        buckets,
        _with_one_digest,
    )
    written = _part_files(task)
    _require_parts(task, tallies, set(written))
    store_for(task.out).delete(file for file in written if file.endswith(".partial"))  # A lost executor left these.
    total = digest.into(_total(tallies), a.shape, b.shape, options.samples)
    if task.before_commit:
        task.before_commit(total)
    return replace(total, warnings=list(dict.fromkeys([*a.warnings, *b.warnings, *total.warnings])))


def _open(task: Task, rules: Rules, cluster: Cluster) -> tuple[SideReader, SideReader]:
    parts = [
        slices_of(side, [path.name for path in side.keys_in_files(rules.keys.paths[name])], task.options, cluster)
        for name, side in zip(SIDES, (task.a, task.b), strict=True)
    ]
    with closing(Workers(1)) as workers:
        readers = open_sides(task, rules, Budget.of(task), workers, parts, cluster.map)
    rules = task.rules(it.columns for it in readers).matching_on(readers[0].keys)
    for name, reader in zip(SIDES, readers, strict=True):
        reader.side = replace(reader.side, survey=survey_of(reader, name, rules, cluster, task.output_format))
    return readers


def _part_files(task: Task) -> list[str]:
    """The part files in the outputs' folders. Any other file is BadInput, since a reader would take it for a part."""
    found = []
    for name in task.options.extensions(task.output_format):
        folder = join(task.out, name, "")
        for file in store_for(folder).list(folder):
            if file.location != folder and not _PART_FILE.fullmatch(file.location.removeprefix(folder)):
                raise BadInput(f"{file.location} is in the way of an output's parts. Move it, or use another folder.")
            found.append(file.location)
    return found


def _require_parts(task: Task, tallies: Sequence[Tally], visible: set[str]) -> None:
    for bucket, tally in enumerate(tallies):
        for name, extension in task.options.extensions(task.output_format).items():
            part = join(task.out, name, f"part-{bucket:05}.{extension}")
            if (tally.counts[name] or not bucket) and part not in visible:
                raise BadInput(
                    f"{part}: an executor wrote it, but it is not here. "
                    "On a cluster, the output folder must be on S3 or on a disk that every machine shares."
                )


def _with_one_digest(tallies: Iterable[Tally]) -> tuple[list[Tally], Digest]:
    """The buckets' tallies without their digests, and the sum of those. The driver could not hold them all."""
    rest, digest = [], Digest()
    for tally in tallies:
        digest.add(tally.digest)
        rest.append(replace(tally, digest=None))
    return rest, digest


def _total(tallies: Sequence[Tally]) -> Tally:
    return Tally(
        rows=_merged(add, (tally.rows for tally in tallies)),
        counts=_merged(add, (tally.counts for tally in tallies)),
        fields=_merged(add, (tally.fields for tally in tallies)),
        duplicate_keys=_merged(add, (tally.duplicate_keys for tally in tallies)),
        columns={side: Columns.union(tally.columns[side] for tally in tallies) for side in SIDES},
        found_names={name for tally in tallies for name in tally.found_names},
        measures={side: _merged(or_, (tally.measures[side] for tally in tallies)) for side in SIDES},
        duplicate_examples=_merged(_firsts, (tally.duplicate_examples for tally in tallies)),
        samples=_merged(_firsts, (tally.samples for tally in tallies)),
        notes={side: Notes.total(tally.notes[side] for tally in tallies) for side in SIDES},
        warnings=[warning for tally in tallies for warning in tally.warnings],
    )


def _merged(combine: Callable[[Value, Value], Value], mappings: Iterable[Mapping[str, Value]]) -> dict[str, Value]:
    total: dict[str, Value] = {}
    for mapping in mappings:
        total |= {name: combine(total[name], value) if name in total else value for name, value in mapping.items()}
    return total


def _firsts(earlier: list[Value], later: list[Value]) -> list[Value]:
    return (earlier + later)[:MAX_SAMPLES]
