"""The Arrow engine: splits two sides into the four outputs, in a fixed amount of memory. It has four phases.

1. `read` loads each side once. Text rows stay as their own bytes, and only their keys are parsed.
2. `match` pairs the keys, then sends each B row to its partner's stretch of A. Whole rows never go through a join.
3. `diff` walks through A one stretch at a time and checks each pair, so the outputs need no sort.
4. `write` encodes the rows as `match` and `diff` hand them over, and commits the files at the end.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import TypeVar

from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import Tally
from tieout.comparison.values.kinds import Row
from tieout.engine.diff.changes.digester import Digester
from tieout.engine.diff.pair_check import PairCheck
from tieout.engine.diff.pairs import diff_pairs
from tieout.engine.match.alignment import Alignment
from tieout.engine.match.key_rows import Matches
from tieout.engine.match.matching import Matching
from tieout.engine.read.field_search import columns_of_sides, measures_found, names_found
from tieout.engine.read.loading import LoadedSide, load_sides
from tieout.engine.read.opening import open_sides
from tieout.engine.read.side_reader import SideReader
from tieout.engine.read.trailer_lookup import notes_of
from tieout.engine.runtime.budget import Budget, way_out
from tieout.engine.runtime.clock import Clock
from tieout.engine.runtime.spill import Spill
from tieout.engine.runtime.workers import Workers
from tieout.engine.runtime.workspace import Workspace
from tieout.engine.task import Side, Task
from tieout.engine.write.kept_rows import KeptRows
from tieout.engine.write.layouts import text_warnings
from tieout.engine.write.outputs import FileOutputs, ListOutputs, Outputs
from tieout.errors import TooLarge

T = TypeVar("T", bound=Outputs)
OpenOutputs = Callable[[Workspace, LoadedSide, LoadedSide], T]
Readers = tuple[SideReader, SideReader]


def split(task: Task, readers: Readers | None = None) -> Tally:
    """Write the outputs to `task.out` and return the tally. Pass `readers` if the sides are already open."""
    with ExitStack() as cleanup:
        tally, outputs = _run(task, lambda workspace, a, b: FileOutputs(workspace, a, b, cleanup), readers)
        outputs.finish()
        if task.before_commit:
            task.before_commit(tally)
        outputs.commit(tally.counts)
    return tally


def split_rows(task: Task) -> tuple[Tally, KeptRows]:
    """As `split`, but returns each output's rows and writes no files."""
    tally, outputs = _run(task, ListOutputs)
    return tally, outputs.rows


def read_rows(side: Side) -> Iterator[Row]:
    """Yield a side's rows in order. Raises BadInput at a row that cannot be read."""
    budget = Budget.of(Task(side, side, CompareOptions.model_construct(key=()), "", "jsonl"))
    with closing(Workers(1)) as workers:
        reader = SideReader(side, (), None, budget, workers)
    for block in reader.checked_blocks("stop"):
        yield from reader.shape.rows(block.data)


def _run(task: Task, open_outputs: OpenOutputs[T], readers: Readers | None = None) -> tuple[Tally, T]:
    rules = task.rules()
    budget, clock = Budget.of(task), Clock(task)
    try:
        with ExitStack() as spilled, closing(Workers(budget.workers, budget.growth)) as workers:
            readers = readers or open_sides(task, rules, budget, workers)
            rules = task.rules(it.columns for it in readers).matching_on(readers[0].keys)
            sizes = sum(it.stored_bytes for it in readers), sum(it.expected_bytes for it in readers)
            room = budget.held - sum(it.small_files.held_bytes for it in readers)
            spill = spilled.enter_context(closing(Spill(room, *sizes)))
            return _phases(Workspace(task, rules, budget, workers, spill, clock), readers, open_outputs)
    except MemoryError:
        raise TooLarge(f"The comparison ran out of memory. {way_out('memory')}") from None


def _phases(workspace: Workspace, readers: Readers, open_outputs: OpenOutputs[T]) -> tuple[Tally, T]:
    a, b = load_sides(workspace, *readers)
    if max((int(kept.sizes[0]) for kept in (*a.blocks, *b.blocks)), default=0) > 2 * workspace.budget.stretch:
        workspace.workers.in_flight = 1  # Some rows are larger than a job should be, so run one job at a time.
    notes = notes_of(workspace, a, b)
    columns = columns_of_sides(workspace, readers, (a, b))
    found_names = names_found(workspace, readers, (a, b), list(columns.values()))
    measures = {"a": measures_found(workspace, a, 0), "b": measures_found(workspace, b, 1)}
    alignment = Alignment(workspace, a, b)
    matches = Matches(max(a.rows, b.rows), alignment.keep_pairs)
    Matching(workspace, (a, b), matches).run()
    outputs = open_outputs(workspace, a, b)
    for kept in (*a.failures, *b.failures):
        outputs.write_failures(kept.get().column(0))
    alignment.send_b(outputs)
    rules, bucket = workspace.rules, workspace.task.bucket
    digester = Digester(rules, a.shape, bucket or 0, outputs.most_samples)
    digest = diff_pairs(workspace, alignment, PairCheck(rules, a.shape, b.shape), outputs, digester)
    workspace.clock.finish()
    unlike = outputs.resolution.turned_to_text if "different" in workspace.task.options.write else []
    output_warnings = text_warnings(workspace.task.output_format, a, b, unlike)
    tally = Tally(
        rows={"a": a.rows, "b": b.rows},
        counts=outputs.counts | {"error": a.failed_rows + b.failed_rows},
        fields=dict(outputs.fields),
        duplicate_keys=matches.duplicates,
        columns=columns,
        found_names=found_names,
        measures=measures,
        duplicate_examples=matches.examples(),
        samples=outputs.samples,
        notes=notes,
        warnings=[*readers[0].warnings, *readers[1].warnings, *output_warnings],
        digest=digest,
    )
    return digest.into(tally, a.shape, b.shape, rules.options.samples) if bucket is None else tally, outputs
