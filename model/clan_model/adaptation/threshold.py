"""The alert budget, and a home's own threshold, which follows it within bounds."""

import heapq

import msgspec
from msgspec import field

from clan_model.care.daily_stats import KEPT_DAYS
from clan_model.core.arrays import Ints
from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, MINUTE_MS
from clan_model.events.layout import Layout
from clan_model.windows.modality import modality_of

LEARNING_DAYS = 14
CHARGE_MS = 30 * MINUTE_MS
"""An alert is charged to the budget again each time it has lasted this long, or one endless alert would be cheap."""

_DAILY_STEP = 1.15
_MOST_BUDGETS = 3
"""A day counts for this many times its budget at most, or one day in bed would dull the home for a fortnight."""


def cost_of(durations_ms: Ints) -> int:
    """What alerts of these lengths are charged."""
    return int((1 + durations_ms // CHARGE_MS).sum())


class ScoredDay(Stored):
    windows: int = 0
    """How many had a score that the threshold may follow."""
    peaks: list[float] = []
    """The highest of those scores, one for each `CHARGE_MS`. Each above the threshold stands for one charge."""


class Tally(Stored):
    """The scores of the day in progress."""

    day: ScoredDay = field(default_factory=ScoredDay)
    stretch: int = 0
    """Which `CHARGE_MS` since 1970 the last score fell in."""
    peak: float = 0.0

    def add(self, score: float, end_ms: int, alerts_per_day: float) -> None:
        self.day.windows += 1
        if (stretch := end_ms // CHARGE_MS) != self.stretch:
            has_room = len(self.day.peaks) < _MOST_BUDGETS * max(alerts_per_day, 1)
            (heapq.heappush if has_room else heapq.heappushpop)(self.day.peaks, round(self.peak, 3))
            self.stretch, self.peak = stretch, score
        elif score > self.peak:
            self.peak = score

    def end_day(self) -> ScoredDay:
        ended, self.day = self.day, ScoredDay()
        return ended


_read_days = msgspec.msgpack.Decoder(list[ScoredDay]).decode


class Threshold(Stored):
    level: float = 1.0
    """As a multiple of the bundle's."""
    packed_days: bytes = msgspec.msgpack.encode([])
    days_scored: int = 0

    def add(self, day: ScoredDay) -> None:
        self.packed_days = msgspec.msgpack.encode([*_read_days(self.packed_days)[1 - KEPT_DAYS :], day])
        if day.windows:
            self.days_scored += 1

    def follow_budget(self, alerts_per_day: float, layout: Layout) -> None:
        """Takes a step towards the level at which the last days would have raised their budget."""
        days = _read_days(self.packed_days)
        recent = days[-LEARNING_DAYS:] if alerts_per_day >= 1 else days
        affordable = round(alerts_per_day * sum(day.windows for day in recent) * layout.window.hop_ms / DAY_MS)
        peaks = sorted((peak for day in recent for peak in day.peaks), reverse=True)
        if 0 < affordable < len(peaks):
            wanted = (peaks[affordable - 1] + peaks[affordable]) / 2
            low, high = modality_of(layout).threshold_bounds
            self.level = round(min(max(wanted, low, self.level / _DAILY_STEP), high, self.level * _DAILY_STEP), 3)
