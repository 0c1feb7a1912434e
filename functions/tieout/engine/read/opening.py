"""Opens both sides together, to settle which of their names mean one column, and which folders become columns."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from tieout.comparison.explain.column_checks import listed, named_paths, refuse_undeclared_only
from tieout.comparison.paths import FieldPath
from tieout.comparison.rules import Rules
from tieout.engine.read.side_reader import SideReader
from tieout.engine.read.whole_row_keys import Mapper, key_on_whole_rows, refuse_unlike_first_lines
from tieout.engine.runtime.budget import Budget
from tieout.engine.runtime.workers import Workers
from tieout.engine.task import Task
from tieout.formats.blocks import Reading
from tieout.formats.columnar.fields import columns_in, rows_naming
from tieout.formats.folder_columns import with_folder_columns
from tieout.formats.header_names import align_names, fold
from tieout.formats.parts import Part
from tieout.formats.streams import CHUNK_BYTES


def open_sides(
    task: Task,
    rules: Rules,
    budget: Budget,
    workers: Workers,
    parts: Sequence[Sequence[Part] | None] = (None, None),
    mapper: Mapper = map,
) -> tuple[SideReader, SideReader]:
    """A reader for each side. On Spark, `parts` are the opened slices, and `mapper` searches rows on the cluster."""
    if task.audit:
        task.audit.check_files(lambda look, files: workers.run(partial(look, file) for file in files))
    item_fault = rules.item_fault if task.options.items else None
    a = SideReader(
        task.a, rules.keys.paths["a"], item_fault, budget, workers, parts[0], is_keyless=rules.keys.is_whole_row
    )
    b = SideReader(
        task.b, rules.keys.paths["b"], item_fault, budget, workers, parts[1], is_keyless=rules.keys.is_whole_row
    )
    named = [path.name for path in named_paths(task.options)]
    if rules.keys.is_whole_row:
        refuse_unlike_first_lines(a, b, named)

    def to_look_for(reader: SideReader) -> list[str]:
        """This side's header and folder names that the other side's rows may have in another spelling."""
        names = [*reader.header_names(), *reader.side.partition_names()]
        return [name for name in names if rules.is_checked(name) and name not in named]

    a_names, b_names = _names_of(a, to_look_for(b), mapper), _names_of(b, to_look_for(a), mapper)
    _add_folder_columns(a, b, b_names, rules)
    as_written = set(a.declared_names())
    if a.header_names():
        a.align(named if b.header_names() else [*named, *b_names])
    a_names = [*a.declared_names(), *a.shape.untyped, *(name for name in a_names if name not in as_written)]
    _add_folder_columns(b, a, a_names, rules)
    if b.header_names():
        b.align([*named, *a_names])
    refuse_undeclared_only(a.columns, b.columns, task.options)
    if rules.keys.is_whole_row:
        key_on_whole_rows(a, b, rules, mapper)
    return a, b


def _names_of(reader: SideReader, wanted: Sequence[str], mapper: Mapper) -> list[str]:
    """A side's declared names, and those of `wanted` that any of its rows has, as that row spells them.

    Rows are read until all are found, which is usually at once.
    """
    names, keys = reader.declared_names(), reader.side.keys_in_files(reader.keys)
    undeclared = [part for part in reader.parts if not part.shape.declared_names()]
    for parts, run in ((undeclared[:1], map), (undeclared[1:], mapper)):
        missing = set(map(fold, wanted)) - set(map(fold, names))
        for found in run(partial(_names_in, keys, missing), parts) if missing and parts else ():
            names += found
            if missing <= set(map(fold, names)):
                break
    return list(dict.fromkeys(names))


def _names_in(keys: Sequence[FieldPath], wanted: set[str], part: Part) -> list[str]:
    """The names in a part's rows that fold to one of `wanted`."""
    found: list[str] = []
    with closing(part.blocks(part.shape, Reading(part.location, keys, CHUNK_BYTES))) as blocks:
        for read in blocks:
            rows = rows_naming(part.shape, read().data, wanted - set(map(fold, found)))
            if len(rows):
                found += [name for (name,) in columns_in(part.shape, rows).kinds if fold(name) in wanted]
            if wanted <= set(map(fold, found)):
                break
    return found


def _add_folder_columns(reader: SideReader, other: SideReader, in_other_rows: Sequence[str], rules: Rules) -> None:
    """Makes a column of each folder name that the other side has too, or that an option other than `skip` names.

    A pipeline's first run has no other side. It keeps them all, as its later runs will.
    """
    options, names = rules.options, reader.side.partition_names()
    if not names:
        return
    wanted = [*(path.name for path in reader.keys), *options.only, *options.tolerance, *options.mix_except]
    elsewhere = set(map(fold, [*wanted, *in_other_rows, *other.side.partition_names(), *reader.declared_names()]))
    is_first_run = not other.side.is_given
    kept = [name for name in names if (is_first_run or fold(name) in elsewhere) and not options.items]
    if spellings := dict(zip(kept, align_names(kept, [*wanted, *options.skip, *in_other_rows]), strict=True)):
        partitions = reader.side.renamed_partitions()
        reader.parts = [with_folder_columns(part, partitions, spellings) for part in reader.parts]
    reader.align([])
    if left_out := [f"{name}=…" for name in names if name not in (*kept, *options.skip)]:
        reason = "items take no columns from folders" if options.items else "the other side has no such column"
        reader.warnings.append(
            f"{reader.side.name}: the folders {listed(left_out)} are not compared, since {reason}. "
            "To confirm that, `skip` the name, or set partitions = false (--no-partitions)."
        )
