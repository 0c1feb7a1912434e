"""Holds both sides to their promises, and keeps what was promised beside what was found.

It works in two rounds, both before any output is written. The first needs only the files: their lines must match their
templates, and their checksums must be right. So a file that is cut short is refused as such, before it is parsed. The
second has the counts and sums of the rows.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from tieout.comparison.notes import FieldSum, FileTotals
from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import ControlTotal
from tieout.comparison.values.display import count_of, start_of
from tieout.connectors.abilities import StoredFile
from tieout.engine.read.promises.evidence import Look, control_text, evidence_of
from tieout.engine.read.promises.listing import files_named, holds_a_file_name, is_about_side, is_one_file
from tieout.engine.read.promises.matching import Matcher, Promised
from tieout.engine.read.promises.sums import Adder
from tieout.engine.task import AnyMapper, Side
from tieout.errors import BadInput
from tieout.formats.options.promises import DIGESTS, Slot, no_lines_in, slots_in
from tieout.formats.registry import FORMATS, detect_compression, detect_format

_SOURCES = {"first_line": "first line", "trailer": "trailer", "control": "control file"}
_LONGEST_TEXT = 200
_FIX = "Get a whole, correct copy, or mend the template if the sender has changed it."


@dataclass(frozen=True)
class _Figure:
    """One figure that was promised."""

    side: str
    source: str
    subject: str
    """What messages call the file or files that it is about."""
    files: Sequence[StoredFile]
    slot: Slot
    text: str


class Audit:
    def __init__(self, sides: Mapping[str, Side], options: CompareOptions) -> None:
        """A released delivery is left out: it was verified on its own day."""
        self._sides = {name: side for name, side in sides.items() if side.read.templates and not side.is_released}
        self._adders = {name: Adder(side.read, options) for name, side in self._sides.items()}
        self._shows_text = options.samples > 0
        self._claims: list[_Figure] = []
        self._faults: list[str] = []
        self._checked: list[ControlTotal] = []
        for side in self._sides.values():
            for file in side.files if side.read.promised_lines else ():
                if FORMATS[name := detect_format(file.location, side.read)].is_binary:
                    raise BadInput(f"{file.location}: {no_lines_in(name, next(iter(side.read.promised_lines)))}")

    @property
    def checked(self) -> list[ControlTotal]:
        """Each promise that has been checked so far, side by side and file by file."""
        return sorted(self._checked, key=lambda it: (it.side, it.file, [*_SOURCES.values()].index(it.source)))

    @property
    def has_failed(self) -> bool:
        return bool(self._faults)

    def adder_for(self, side: str) -> Adder | None:
        """What adds up a side's rows, if anything is promised of them."""
        adder = self._adders.get(side)
        return adder if adder and adder.is_needed else None

    def check_files(self, mapper: AnyMapper) -> None:
        """The first round."""
        for name, side in self._sides.items():
            if lines := side.read.promised_lines:
                matchers = {option: Matcher(template, side.read) for option, template in lines.items()}
                looks = [Look(file, side.read, list(lines)) for file in side.files]
                for file, found in zip(side.files, mapper(evidence_of, looks), strict=True):
                    for option, matcher in matchers.items():
                        text = found.get(option)
                        self._take(name, option, file.location, [file], text, matcher.match(text) if text else None)
            if side.read.control:
                self._read_control(name, side)
                self._check_stored_bytes(name, side, mapper)
        self._raise_faults()

    def check_totals(self, totals: Mapping[str, Mapping[str, FileTotals]]) -> None:
        """The second round. `totals` are by side, and then by each file's location."""
        for name in filter(self.adder_for, self._sides):
            side, of_files = self._sides[name], totals[name]
            whole = FileTotals.total(of_files.values())
            of_delivered: dict[str, list[FileTotals]] = defaultdict(list)
            for location, delivered in _delivered_as(side).items():
                of_delivered[delivered].append(of_files.get(location, FileTotals()))
            for claim in self._claims:
                if claim.side == name and claim.slot.kind in ("rows", "sum"):
                    if claim.source == "control":
                        found = FileTotals.total(it for file in claim.files for it in of_delivered[file.location])
                    else:
                        found = of_files.get(claim.subject, FileTotals())
                    self._check_total(claim, found, whole)
        self._raise_faults()

    def _take(
        self,
        side: str,
        source: str,
        subject: str,
        files: Sequence[StoredFile],
        text: str | None,
        promised: Promised | None,
    ) -> None:
        """Notes whether a text matched its template, and keeps the figures that it promises."""
        template = self._sides[side].read.templates[source]
        fault = ""
        if promised is None:
            what = {"trailer": "last line"}.get(source, _SOURCES[source])
            cause = " It may be cut short." if source == "trailer" else ""
            fault = f'the {what} {"does not match" if text else "should match"} "{template}"'
            fault += f".{cause}" if text else f", but there is {'nothing in it' if source == 'control' else 'none'}."
        shown = (text or "(nothing)") if self._shows_text else "(not shown)"
        shown = start_of(shown, _LONGEST_TEXT)
        self._note(side, source, subject, "text", template, shown, fault)
        self._claims += (_Figure(side, source, subject, files, slot, it) for slot, it in promised or ())

    def _read_control(self, name: str, side: Side) -> None:
        """Takes a control file as speaking of the whole side, or as a list with a line for each file."""
        assert side.control and side.read.control, "a side is pinned together with its control file"
        template, text = side.read.control.holds, control_text(side.control, side.read)
        matcher = Matcher(template, side.read)
        lines = [(number, line, matcher.match(line)) for number, line in enumerate(text.split("\n"), 1) if line]
        matching = [(line, promised) for _, line, promised in lines if promised is not None]
        has_digest = any(slot.kind in DIGESTS for slot in matcher.slots)
        is_of_each_file = has_digest and (len(side.delivered) > 1 or (len(lines) > 1 and not is_one_file(side)))
        # A list's other lines may be broken, so one that matches and has a file's name is enough.
        is_list = len(matching) > 1 or (len(lines) > 1 and any(holds_a_file_name(line) for line, _ in matching))
        if matching and matcher.slots and (is_list or is_of_each_file):
            self._read_list(name, side, lines)
            return
        text, promised = matching[0] if matching else (text, matcher.match(text) if text else None)
        if promised and has_digest and len(side.delivered) > 1:
            raise BadInput(
                f"{side.control.location}: one checksum cannot vouch for the {len(side.delivered):,} files of "
                f"{side.name}. The control file needs a line for each, with its name, as sha256sum writes them."
            )
        subject = side.delivered[0].location if len(side.delivered) == 1 else side.name
        self._take(name, "control", subject, side.delivered, text, promised)

    def _read_list(self, name: str, side: Side, lines: Sequence[tuple[int, str, Promised | None]]) -> None:
        assert side.control
        unlisted, files = dict.fromkeys(side.delivered), files_named([line for _, line, _ in lines], side.delivered)
        for (number, line, promised), file in zip(lines, files, strict=True):
            is_heading = number == 1 and not file and not holds_a_file_name(line)
            if promised is None and (is_heading or line.startswith("#")):
                continue
            if file:
                self._take(name, "control", file.location, [file], line, promised)
                unlisted.pop(file, None)
            elif is_about_side(line, side):
                shown = line[:_LONGEST_TEXT] if self._shows_text else f"line {number}"
                fault = f"line {number} of {side.control.location} names none of its files, so a part is missing."
                self._note(name, "control", side.name, "file", shown, "no such file", fault)
        for file in unlisted:
            fault = f"{side.control.location} has lines for single files, and none names this one."
            self._note(name, "control", file.location, "file", "not listed", "delivered", fault)

    def _check_stored_bytes(self, name: str, side: Side, mapper: AnyMapper) -> None:
        claims = [it for it in self._claims if it.side == name]
        kinds = [slot.kind for slot in slots_in(side.read.templates["control"]) if slot.kind in DIGESTS]
        files = list(dict.fromkeys(it.files[0] for it in claims if it.slot.kind in DIGESTS))
        digests = dict(
            zip(files, mapper(evidence_of, [Look(it, side.read, digests=kinds) for it in files]), strict=True)
        )
        for claim in claims:
            if claim.slot.kind == "bytes":
                self._check_count(claim, sum(file.size for file in claim.files), "byte")
            elif claim.slot.kind in DIGESTS:
                kind, promised = claim.slot.kind, claim.text.lower()
                found = digests[claim.files[0]][kind]
                fault = f"the control file promises the {kind} {promised}, but the file's is {found}."
                self._note(name, "control", claim.subject, kind, promised, found, fault * (promised != found))

    def _check_count(self, claim: _Figure, count: int, noun: str, unreadable: int = 0) -> None:
        figure, source = self._adders[claim.side].number_in(claim.text), _SOURCES[claim.source]
        promised, found, fault = _shown(figure.total), f"{count:,}", ""
        if not figure.numbers or figure.total != figure.total.to_integral_value():
            promised, fault = claim.text, f"the {source} has no whole number in the place of {claim.slot.text}."
        elif unreadable:
            found += f", and {unreadable:,} unreadable"
            fault = (
                f"the {source} promises {count_of(int(figure.total), noun)}, but {count:,} could be read and "
                f"{unreadable:,} could not. Control totals need every row, whatever `on_error` says."
            )
        elif figure.total != count:
            fault = f"the {source} promises {count_of(int(figure.total), noun)}, but it has {count:,}."
        self._note(claim.side, claim.source, claim.subject, f"{noun}s", promised, found, fault)

    def _check_total(self, claim: _Figure, totals: FileTotals, of_side: FileTotals) -> None:
        if claim.slot.kind == "rows":
            self._check_count(claim, totals.rows, "row", totals.unreadable)
            return
        field, source = claim.slot.field, _SOURCES[claim.source]
        figure, added = self._adders[claim.side].number_in(claim.text), totals.sums.get(field, FieldSum())
        promised, found, fault = _shown(figure.total) if figure.numbers else claim.text, _shown(added.total), ""
        start = f'the {source} promises a sum of "{field}"'
        notation = "Check this side's `decimal`, `thousands` and `null`."
        if of_side.rows and not of_side.sums[field].is_present:
            found, fault = "no such field", f"{start}, but no row has that field. Use its name after any `rename`."
        elif totals.unreadable:
            found += f", without {count_of(totals.unreadable, 'unreadable row')}"
            fault = (
                f"{start}, but {count_of(totals.unreadable, 'row')} could not be read. "
                "Control totals need every row, whatever `on_error` says."
            )
        elif added.others:
            found += f", without {count_of(added.others, 'other value')}"
            fault = f"{start}, but that field is no number in {count_of(added.others, 'row')}. {notation}"
        elif figure.others or (added.numbers and not figure.numbers):
            fault = f"the {source} has no number in the place of {claim.slot.text}. {notation}"
        elif figure.total != added.total:
            fault = f"{start}, but the rows add up to another."
        self._note(claim.side, claim.source, claim.subject, f"sum of {field}", promised, found, fault)

    def _note(self, side: str, source: str, subject: str, what: str, promised: str, found: str, fault: str) -> None:
        """`fault` is empty if the promise was kept. It must hold no sum, and none of a file's text."""
        self._checked.append(
            ControlTotal(
                side=side,
                file=subject,
                source=_SOURCES[source],
                what=what,
                promised=promised,
                found=found,
                kept=not fault,
            )
        )
        if fault:
            self._faults.append(f"{subject}: {fault}")

    def _raise_faults(self) -> None:
        if self._faults:
            others = len(self._faults) - 1
            more = f" {count_of(others, 'more promise')} {'is' if others == 1 else 'are'} not kept." * bool(others)
            raise BadInput(f"{self._faults[0]}{more} {_FIX}")


def _delivered_as(side: Side) -> dict[str, str]:
    """For each part's location, that of the delivered file which it is, or was unpacked from."""
    # A part is named like `rows.zip/a.csv`, or as it was delivered, though perhaps without a last `.gz`.
    delivered = {file.location: file.location for file in side.delivered}
    for location in list(delivered):
        name = location
        while detect_compression(name):
            name = name.rpartition(".")[0]
            delivered.setdefault(name, location)

    def origin(location: str) -> str:
        starts = (location[:end] for end in range(len(location), 0, -1))
        return next(delivered[start] for start in starts if start in delivered)

    return {file.location: origin(file.location) for file in side.files}


def _shown(number: Decimal) -> str:
    return f"{number:,f}"
