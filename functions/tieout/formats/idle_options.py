"""Read options that do not suit a side's files. They only warn, since one flag sets an option for both sides."""

from collections.abc import Iterable, Iterator

from tieout.comparison.values.display import count_of
from tieout.formats.options import InputFormat, ReadOptions
from tieout.formats.registry import detect_format

_ACTS_ON: dict[str, set[InputFormat]] = {
    "encoding": {"csv", "tsv", "jsonl", "json"},
    "delimiter": {"csv", "tsv"},
    "quote": {"csv", "tsv"},
    "header_row": {"csv", "tsv", "xlsx"},
    "sheet": {"xlsx"},
}


def idle_option_warnings(name: str, locations: Iterable[str], read: ReadOptions) -> Iterator[str]:
    """`name` is what messages call the side."""
    formats = {detect_format(location, read) for location in locations}
    for option, suited in _ACTS_ON.items():
        if formats and not formats & suited and getattr(read, option) != ReadOptions.model_fields[option].default:
            yield (
                f"{name}: `{option}` does nothing for {' or '.join(sorted(formats))} files. "
                "Leave it out, or set it for just the other side."
            )
    if read.skip_last and "parquet" in formats:
        yield (
            f"{name}: Parquet has no trailer, so `skip_last` drops {count_of(read.skip_last, 'row')} of data from the "
            "end of each file. Leave it out, or set it for just the other side."
        )
