"""Finds what no bucket can tell alone: whether any row has the key, and the columns for all files of an output."""

from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice

from tieout.comparison.keys import SideName
from tieout.comparison.options import OutputFormat
from tieout.comparison.rules import Rules
from tieout.engine.read.loading import no_key_field
from tieout.engine.read.side_reader import SideReader
from tieout.engine.spark.session import Cluster
from tieout.formats.columnar.surveying.survey import Survey

_ROWS_FOR_A_HINT = 100


@dataclass
class _Seen:
    keys: set[int] = field(default_factory=set)
    survey: Survey = field(default_factory=Survey)
    has_rows: bool = False


def survey_of(reader: SideReader, side: SideName, rules: Rules, cluster: Cluster, form: OutputFormat) -> Survey | None:
    """A survey of the side if the outputs need columns and it declares none. Refuses a key that no row has."""
    paths = () if rules.keys.is_whole_row else rules.keys.paths[side]
    surveyed = form not in ("json", "jsonl") and reader.shape.fixed_schema() is None
    look = partial(_look, reader, rules, form if surveyed else None)
    slices = range(len(reader.parts))
    if not slices or (not surveyed and len(look(0, most_blocks=1).keys) >= len(paths)):
        return None
    seen = cluster.map(look, slices)
    filled = [part for part, some in zip(reader.parts, seen, strict=True) if some.has_rows]
    for index, path in enumerate(paths):
        if filled and not any(index in some.keys for some in seen):
            blocks = reader.share(filled).checked_blocks(rules.options.on_error)
            rows = reader.shape.rows(next(block.data for block in blocks if len(block.data)).slice(0, _ROWS_FOR_A_HINT))
            raise no_key_field(reader.side.name, path.name, map(rules.fields_of, rows))
    return reduce(Survey.merge, (some.survey for some in seen)) if surveyed else None


def _look(
    reader: SideReader, rules: Rules, surveyed_for: str | None, index: int, most_blocks: int | None = None
) -> _Seen:
    seen = _Seen()
    for block in islice(reader.share([reader.parts[index]]).checked_blocks(rules.options.on_error), most_blocks):
        seen.keys |= {number for number, column in enumerate(block.keys) if column.present().any()}
        seen.has_rows |= len(block.data) > 0
        if surveyed_for:
            seen.survey.add_batch(reader.shape, block.data, with_types=surveyed_for == "parquet")
        elif len(seen.keys) == len(rules.options.key):
            break
    return seen
