"""Rewrites delimited text that has escapes, or a delimiter of several bytes, as CSV.

Only the bytes that must change are touched. Escapes and all but the last byte of each delimiter are taken out, and
quotes are put around the cells that then need them.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tieout.formats.columnar.bits import (
    Bits,
    add_at,
    are_set,
    bits_at,
    bits_of,
    bits_where,
    copy_of,
    count_before,
    escaped_by,
    is_one_of,
    moved_down,
    moved_up,
    places_of,
    without_bytes,
)
from tieout.formats.columnar.vectors import Bytes, Indices, Mask, byte_set, from_spans, joined, spans, text_array
from tieout.formats.csv.cells import LINE_FEED, RETURN, STANDARD_QUOTE, inside_quotes
from tieout.formats.csv.doubts import NEEDLESS_ESCAPE, STRAY_QUOTE, TEXT_LIKE_NULL, UNQUOTED_ESCAPE
from tieout.formats.csv.rewriting import Rewritten
from tieout.formats.text_chunks import Chunk

ESCAPED_LETTERS = dict(zip("0bfnrtvZ", "\0\b\f\n\r\t\v\x1a", strict=True))
"""What PostgreSQL and MySQL mean by these after an escape. Any other character stands for itself."""

_MEANINGS = np.array([ord(ESCAPED_LETTERS.get(chr(it), chr(it))) for it in range(256)], np.uint8)
_NEVER_ESCAPED = bytes(it for it in range(256) if (it >= 0x80 or chr(it).isalnum()) and chr(it) not in ESCAPED_LETTERS)
_FILLER, _PLACEHOLDER = b"\xfe", b"\xff"  # UTF-8 has neither.


@dataclass(frozen=True)
class _CellBounds:
    """Where a chunk's delimiters and line ends are, outside its quotes."""

    firsts: Bits
    """The first byte of each."""
    lasts: Bits
    spare: Bits
    """The bytes of delimiters that are not their last."""

    def enclose(self, starts: Indices, stops: Indices) -> Mask:
        """Marks the spans that start where a cell does, and stop where one does."""
        found: Mask = ((starts == 0) | are_set(self.lasts, starts - 1)) & are_set(self.firsts, stops)
        return found


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str
    """An empty string if cells are never quoted."""
    escape: str = ""
    keeps_returns: bool = False
    """A CR before a line's LF is part of the last cell."""

    @property
    def is_long(self) -> bool:
        return len(self.delimiter.encode()) > 1

    @property
    def new_delimiter(self) -> str:
        """A comma in place of a long one, since the outputs then take the records as they are."""
        return self.delimiter if not self.is_long else ";" if self.quote == "," else ","

    @property
    def new_quote(self) -> str:
        return self.quote or STANDARD_QUOTE

    @property
    def skeleton_delimiter(self) -> str:
        return "\0" if self.is_long else self.delimiter

    def skeleton(self, data: Bytes) -> Bytes:
        """Text of the same length, in which ordinary CSV has the same cells and records. `data` starts at a line."""
        return self._with_short_delimiters(_blanked(data, self._escapes(data)))

    def within_cells(self, data: Bytes) -> Mask | None:
        """Marks the bytes among which a line feed ends no record. `data` starts at a record."""
        escapes, inside = self._escapes(data), None
        if self.quote and bits_where(data, is_one_of(self.quote.encode()))[0].any():
            skeleton = self._with_short_delimiters(_blanked(data, escapes))
            inside = inside_quotes(skeleton, self.skeleton_delimiter, self.quote)
        if len(breaks := escapes[data[escapes + 1] == LINE_FEED] + 1):
            inside = np.zeros(len(data), np.bool_) if inside is None else inside
            inside[breaks] = True
        return inside

    def rewritten(self, chunk: Chunk) -> Rewritten:
        escapes = self._escapes(chunk.data)
        plain, quote = _blanked(chunk.data, escapes), ord(self.new_quote)
        bare = ~np.zeros(-(-len(plain) // 64), "<u8") if chunk.inside is None else ~bits_of(chunk.inside)
        delimiters = self._delimiter_ends(plain) & bare
        bounds, awkward = self._bounds(plain, delimiters, bare)
        escapes, doubts = self._without_nulls(chunk.data, escapes, bounds)
        if not (len(escapes) or self.is_long or awkward.any()):
            return Rewritten(chunk.data, doubts=doubts)

        data, letters = copy_of(chunk.data), chunk.data[escapes + 1]
        if self.is_long:
            add_at(data, delimiters, ord(self.new_delimiter) - self.delimiter.encode()[-1])
        doubts |= self._odd_escapes(escapes, letters, bare)
        data[escapes + 1] = letters = _MEANINGS[letters]
        data[escapes[letters == quote]] = quote  # Which makes it a doubled one.
        dropped = bounds.spare | bits_at(escapes[letters != quote], len(bare))
        is_special = byte_set(f"\r\n{self.new_quote}{self.new_delimiter}".encode())[letters]
        awkward |= bits_at(escapes[is_special], len(bare)) & bare

        starts, stops = _cells_with(awkward, bounds)
        added = np.zeros(0, np.int64)
        if len(starts):
            quotes = places_of(bits_where(plain, is_one_of(bytes([quote])))[0])
            added = np.sort(
                np.concatenate([starts, quotes[_cell_of(quotes, starts, stops) >= 0], stops]), kind="stable"
            )
            added -= count_before(dropped, added)
        data = _with_added(without_bytes(data, dropped), added, self.new_quote)
        misfits = _run_together(chunk, plain, starts, stops)
        return Rewritten(data, misfits, pa.repeat(text_array([STRAY_QUOTE])[0], len(misfits)), doubts)

    def _escapes(self, data: Bytes) -> Indices:
        """Where the escapes are that are not escaped themselves, and have a byte after them."""
        if not self.escape:
            return np.zeros(0, np.int64)
        escaped = escaped_by(bits_where(data, is_one_of(self.escape.encode()))[0])
        return escaped[escaped < len(data)] - 1

    def _delimiter_ends(self, plain: Bytes) -> Bits:
        """The last byte of each delimiter."""
        spelled = self.delimiter.encode()
        distinct = bytes(set(spelled))
        found = dict(zip(distinct, bits_where(plain, *(is_one_of(bytes([it])) for it in distinct)), strict=True))
        ends = found[spelled[0]]
        for byte in spelled[1:]:
            ends = moved_up(ends, first=False) & found[byte]
        later = ends
        for shift in range(1, len(spelled)):
            later = moved_up(later, first=False)
            # Two overlap, as in `a||||b`, so only reading from the left tells which count.
            if spelled.startswith(spelled[shift:]) and (later & ends).any():
                replaced = plain.tobytes().replace(spelled, _PLACEHOLDER.rjust(len(spelled), _FILLER))
                return bits_where(np.frombuffer(replaced, np.uint8), is_one_of(_PLACEHOLDER))[0]
        return ends

    def _with_short_delimiters(self, plain: Bytes) -> Bytes:
        if not self.is_long:
            return plain
        short = copy_of(plain)
        if not short.all():
            short[short == 0] = ord(_FILLER)
        add_at(short, self._delimiter_ends(plain), -self.delimiter.encode()[-1])
        return short

    def _bounds(self, plain: Bytes, delimiters: Bits, bare: Bits) -> tuple[_CellBounds, Bits]:
        """The cells' bounds, and the unescaped bytes between those that CSV can hold only in quotes."""
        firsts, spare = delimiters, np.zeros_like(delimiters)
        for _ in self.delimiter.encode()[1:]:
            firsts = moved_down(firsts)
            spare |= firsts
        special = "\r" + self.new_delimiter * self.is_long + self.new_quote * (not self.quote)
        feeds, awkward = (it & bare for it in bits_where(plain, is_one_of(b"\n"), is_one_of(special.encode())))
        line_ends = feeds
        if awkward.any() and not self.keeps_returns:
            returns = bits_where(plain, is_one_of(bytes([RETURN])))[0] & moved_down(feeds)
            line_ends, awkward = returns | feeds & ~moved_up(returns, first=False), awkward & ~returns
        return _CellBounds(firsts | line_ends, delimiters | feeds, spare), awkward & ~(delimiters | spare)

    def _odd_escapes(self, escapes: Indices, letters: Bytes, bare: Bits) -> dict[str, Indices]:
        """The escapes that may be plain text. `letters` are the bytes after them."""
        doubts = {NEEDLESS_ESCAPE: escapes[byte_set(_NEVER_ESCAPED.translate(None, self.delimiter.encode()))[letters]]}
        if self.quote:
            as_in_paths = escapes[byte_set("".join([*ESCAPED_LETTERS, self.escape]).encode())[letters]]
            doubts[UNQUOTED_ESCAPE] = as_in_paths[are_set(bare, as_in_paths)]
        return doubts

    def _without_nulls(self, data: Bytes, escapes: Indices, bounds: _CellBounds) -> tuple[Indices, dict[str, Indices]]:
        """The escapes, less those in cells that hold nothing else but an N. Such cells stay as they are spelled.

        So `\\N` is still there for the `null` option, and the text that is written `\\\\N` is never taken for it.
        """
        if not len(escapes):
            return escapes, {}
        is_double = data[escapes + 1] == ord(self.escape)
        letters = escapes + 1 + is_double
        lasts = np.flatnonzero(data[letters] == ord("N"))
        if not len(lasts):
            return escapes, {}
        opens_run = np.append(True, (np.diff(escapes) != 2) | ~is_double[:-1])
        runs = np.cumsum(opens_run) - 1
        starts, stops = escapes[opens_run][runs[lasts]], letters[lasts] + 1
        quoted = (data[starts - 1] == data[stops]) & (data[stops] == ord(self.quote)) if self.quote else False
        whole = bounds.enclose(starts - quoted, stops + quoted)
        stays = np.zeros(runs[-1] + 1, np.bool_)
        stays[runs[lasts[whole]]] = True
        return escapes[~stays[runs]], {TEXT_LIKE_NULL: starts[whole & (stops - starts > 2)]}


def _blanked(data: Bytes, escapes: Indices) -> Bytes:
    """The text with a byte of no meaning in place of each escape, and of the byte after it."""
    if len(escapes):
        data = copy_of(data)
        data[escapes] = data[escapes + 1] = ord(_FILLER)
    return data


def _cells_with(marked: Bits, bounds: _CellBounds) -> tuple[Indices, Indices]:
    """Where the cells that hold any marked byte start and stop."""
    if not len(places := places_of(marked)):
        return places, places
    cells = count_before(bounds.lasts, places)
    cells = cells[np.diff(cells, prepend=-1) > 0]
    lasts = places_of(bounds.lasts)
    stops = lasts if np.array_equal(bounds.firsts, bounds.lasts) else places_of(bounds.firsts)
    return np.where(cells > 0, lasts[cells - 1] + 1, 0), stops[cells]


def _cell_of(places: Indices, starts: Indices, stops: Indices) -> Indices:
    """For each place, the index of the span that holds it, or -1."""
    cells = np.searchsorted(starts, places, "right") - 1
    return np.where(places < stops[cells], cells, -1)


def _with_added(data: Bytes, places: Indices, character: str) -> Bytes:
    """The text with the character put in before each of the places, which ascend."""
    if not len(places):
        return data
    return spans(joined(from_spans(data, np.concatenate([[0], places, [len(data)]])), character))[0][:-1]


def _run_together(chunk: Chunk, plain: Bytes, starts: Indices, stops: Indices) -> Indices:
    """The records in which one of these cells has a quoted line break. Each has text after its closing quote."""
    if chunk.inside is None or not len(starts):
        return np.zeros(0, np.int64)
    within = chunk.inside[chunk.breaks]
    quoted = chunk.breaks[within & (plain[chunk.breaks] == LINE_FEED)]
    return np.unique(np.searchsorted(chunk.breaks[~within], quoted[_cell_of(quoted, starts, stops) >= 0]))
