"""When a home could not be heard. Not hearing is not the same as stillness."""

from collections.abc import Iterable
from typing import Literal

from clan_model.core.arrays import Ints
from clan_model.core.stored import Stored
from clan_model.core.times import HOUR_MS, LATEST_MS, MINUTE_MS, Span

LONG_GAP_MS = HOUR_MS
"""Nothing is learnt from a day or a pause that such a gap touched. A router's nightly restart is shorter."""

_KEPT_GAPS = 16
_EDGE_MS = MINUTE_MS
"""An event this near either end of a downtime may have been sent outside it."""

Fault = Literal["silent", "stuck", "chattering"]
GapCause = Literal["hub", "clock", "downtime"]


class Gap(Stored):
    """A stretch of the home's event time."""

    start_ms: int
    end_ms: int
    """`LATEST_MS` while it goes on."""
    cause: GapCause
    excuses: bool = True
    """Whether the resident may be taken to have moved in it."""


class Hearing(Stored):
    gaps: list[Gap] = []
    patience_ms: int = 0
    """How long the hub may say nothing; 0 without a heartbeat."""
    usable_ms: int = 0
    """The wall time at which an event that says something last arrived."""
    faults: dict[str, Fault] = {}
    """The sensors that are out of service. Carers have been told, so what these show raises nothing more."""

    @property
    def is_lost(self) -> bool:
        return any(gap.end_ms == LATEST_MS for gap in self.gaps)

    def add(self, gap: Gap) -> None:
        over = [each for each in self.gaps if each.end_ms != LATEST_MS]
        if len(over) >= _KEPT_GAPS:
            self.gaps.remove(over[0])
        self.gaps.append(gap)

    def add_downtime(self, start_ms: int, end_ms: int) -> None:
        """Our own absence must delay no alert, so it excuses stillness only if the heartbeats from it never come."""
        self.add(Gap(start_ms, end_ms, "downtime", excuses=0 < self.patience_ms < end_ms - start_ms))

    def fill(self, time_ms: Ints, moved_ms: int) -> None:
        """Takes events that have arrived, and the time of the last movement among them."""
        for gap in [gap for gap in self.gaps if gap.end_ms != LATEST_MS and gap.cause != "clock"]:
            within = time_ms[(time_ms > gap.start_ms + _EDGE_MS) & (time_ms < gap.end_ms - _EDGE_MS)]
            if not len(within):
                # Nothing has been sent again, and the resident is up. So they probably were in between.
                gap.excuses |= moved_ms >= gap.end_ms - _EDGE_MS
            elif gap.cause == "hub" and within.min() - gap.start_ms > self.patience_ms:
                gap.end_ms = int(within.min())  # A buffer that has overflowed lacks its oldest events.
            else:
                self.gaps.remove(gap)


def overlaps(spans: Iterable[Span], start_ms: int, end_ms: int) -> bool:
    return any(start < end_ms and end > start_ms for start, end in spans)


def long_ones(spans: Iterable[Span]) -> list[Span]:
    return [(start, end) for start, end in spans if end - start >= LONG_GAP_MS]
