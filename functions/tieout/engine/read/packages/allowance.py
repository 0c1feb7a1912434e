"""What one delivered file may unpack to, and in what time. docs/packages.md states the same figures."""

from collections.abc import Callable, Iterable, Iterator
from time import monotonic

from tieout.connectors.abilities import StoredFile
from tieout.connectors.storage.pace import seconds_needed_if_too_many, seconds_to_reserve
from tieout.engine.read.packages.scratch import Scratch
from tieout.engine.runtime.budget import way_out
from tieout.errors import BadInput, TooLarge
from tieout.settings import format_size

MAX_LAYERS = 6
MAX_MEMBERS = 10_000
MAX_GROWTH = 500
"""How many times its own size a file may become, on top of `FREE_BYTES`. Rows with distinct keys stay well below."""
FREE_BYTES = 100_000_000

_BYTES_BETWEEN_FORECASTS = 200_000_000
_FORECAST_MARGIN = 1.25
_UNPACK_IT = "If it can be trusted, unpack it first."


class Allowance:
    def __init__(self, delivered: StoredFile, scratch: Scratch, seconds_left: Callable[[], float] | None) -> None:
        self._name, self._scratch, self._seconds_left = delivered.location, scratch, seconds_left
        self._reserve = seconds_to_reserve(seconds_left)
        self._bytes_left = FREE_BYTES + MAX_GROWTH * delivered.size
        self._members_left = MAX_MEMBERS

    def require_depth(self, layers: int) -> None:
        if layers > MAX_LAYERS:
            raise BadInput(f"{self._name}: it has more than {MAX_LAYERS} layers, which is the limit. {_UNPACK_IT}")

    def take_members(self, count: int) -> None:
        self._members_left -= count
        if self._members_left < 0:
            raise too_many_members(self._name)

    def expect(self, size: int, is_part: bool) -> None:
        """Raise at once if the bytes that an archive says it holds are too many for the limit or the disk."""
        if size > self._bytes_left:
            raise self._too_much()
        self._scratch.require_space(self._name, size, is_part)

    def metered(
        self, chunks: Iterable[bytes], packed_size: int, position: Callable[[], int], is_part: bool
    ) -> Iterator[bytes]:
        """The chunks of one layer, until they are seen to pass the limit, the disk or the time.

        They come from `packed_size` bytes, of which `position` tells how many have been read.
        """
        began, written, next_forecast = monotonic(), 0, _BYTES_BETWEEN_FORECASTS
        for chunk in chunks:
            written += len(chunk)
            self._bytes_left -= len(chunk)
            if self._bytes_left < 0 or written > FREE_BYTES + MAX_GROWTH * position():
                raise self._too_much()
            share = min(1, max(1, position()) / max(1, packed_size))
            if written > next_forecast:
                next_forecast += _BYTES_BETWEEN_FORECASTS
                self._scratch.require_space(self._name, (written / share - written) / _FORECAST_MARGIN, is_part)
            self._require_time(share, monotonic() - began)
            yield chunk

    def _require_time(self, share: float, spent: float) -> None:
        """Raise TooLarge if time is up, or if the rest will not fit at the speed at which `share` was unpacked."""
        if not self._seconds_left:
            return
        if (left := self._seconds_left() - self._reserve) <= 0:
            raise TooLarge(f"{self._name}: time ran out while it was unpacked. {way_out('time')}")
        if needed := seconds_needed_if_too_many(share, spent, left):
            raise TooLarge(
                f"{self._name}: unpacking it would take about {needed:,.0f} more seconds, and {left:,.0f} are left. "
                + way_out("time")
            )

    def _too_much(self) -> BadInput:
        return BadInput(
            f"{self._name}: it unpacks to more than {format_size(FREE_BYTES)} plus {MAX_GROWTH} times its size, which "
            f"is the limit. {_UNPACK_IT}"
        )


def too_many_members(name: str) -> BadInput:
    return BadInput(f"{name}: it has more than {MAX_MEMBERS:,} members, which is the limit. {_UNPACK_IT}")
