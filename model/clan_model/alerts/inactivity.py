"""`inactivity`: no movement for far longer than the home's habit at that hour.

It has no budget and nothing can be taught to it. Only leaving, an absence or an outage excuses stillness.
"""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from clan_model.alerts.manager import Desk, Span
from clan_model.care.daily_stats import LEAST_DAYS, Day
from clan_model.core.times import HOUR_MS, MINUTE_MS

SHORTEST_MS, LONGEST_MS = 5 * HOUR_MS, 14 * HOUR_MS
_SLEEP_MS = 9 * HOUR_MS
"""Someone who is usually up at night may still sleep through."""

_LEAVING_MS = 2 * MINUTE_MS
"""Movement this soon after the door is the hall's sensor seeing the resident go."""
_ABSENCE_MS = 15 * MINUTE_MS
_HABIT_QUANTILE = 0.9


def limit_ms(days: Sequence[Day], hour: int) -> int:
    """How long a stillness that begins in this hour may last."""
    near = [(hour + by) % 24 for by in (-1, 0, 1)]
    known = [day for day in days if day.pauses]
    if len(known) >= LEAST_DAYS:
        quiet, alerted = np.array(
            [[max(own.get(at, 0) for at in near) for own in (day.pauses, day.alerted)] for day in known]
        ).T
        # A stillness that raised an alert becomes a habit only if it comes on most days, as sleep does.
        minutes = max(np.quantile(quiet, _HABIT_QUANTILE), np.median(np.maximum(quiet, alerted)))
        usual_ms = int(1.25 * minutes) * MINUTE_MS + HOUR_MS
    else:  # Five hours by day, and until late morning by night.
        usual_ms = HOUR_MS * (5 if 6 <= hour < 17 else (11 - hour) % 24)
    return min(max(usual_ms, SHORTEST_MS if 3 <= hour < 21 else _SLEEP_MS), LONGEST_MS)


class Stillness(Struct):
    moved_ms: int = 0
    hour: int = 0
    """The local hour of the last movement."""
    door_ms: int = 0
    """When the front door was last used by someone who had been in."""
    returned_ms: int = 0
    allowed_ms: int = 0
    """The limit for the present stillness, once it has lasted long enough to matter."""
    alerted: bool = False

    @property
    def left(self) -> bool:
        return self.moved_ms - self.door_ms <= _LEAVING_MS

    @property
    def waiting(self) -> bool:
        return bool(self.moved_ms) and not self.alerted and not self.left

    def move(self, time_ms: int, hour: int, door: bool, today: Day, desk: Desk, excuses: Sequence[Span]) -> None:
        still_ms = time_ms - self.moved_ms
        if self.alerted:
            desk.resolve("inactivity", time_ms)
        if self.moved_ms and self.left:
            self.returned_ms = time_ms if still_ms >= _ABSENCE_MS else self.returned_ms
        elif self.moved_ms and not any(start < time_ms and self.moved_ms < end for start, end in excuses):
            pauses = today.alerted if self.alerted else today.pauses
            pauses[self.hour] = max(pauses.get(self.hour, 0), min(still_ms, LONGEST_MS) // MINUTE_MS)
        # Someone who falls on coming home has used the door too.
        if door and time_ms - self.returned_ms > _LEAVING_MS:
            self.door_ms = time_ms
        self.moved_ms, self.hour, self.allowed_ms, self.alerted = time_ms, hour, 0, False

    def may_be_due(self, time_ms: int) -> bool:
        return time_ms - self.moved_ms >= (self.allowed_ms or SHORTEST_MS) and self.waiting

    def check(
        self, time_ms: int, days: Callable[[], list[Day]], desk: Desk, excuses: Sequence[Span], hub_is_up: bool
    ) -> None:
        self.allowed_ms = self.allowed_ms or limit_ms(days(), self.hour)
        due_ms = self.moved_ms + self.allowed_ms
        for start, end in sorted(excuses):
            if start < due_ms and end > self.moved_ms:
                due_ms = max(due_ms, end + SHORTEST_MS)
        if time_ms >= due_ms:
            self.alerted = True
            hours = (due_ms - self.moved_ms) / HOUR_MS
            hub = "" if hub_is_up else " The hub may be offline."
            summary = (
                f"No movement in {desk.author.home} for {hours:.0f} hours, since {desk.when(self.moved_ms)}, "
                f"and no sign of leaving by the front door.{hub}"
            )
            desk.raise_alert("inactivity", due_ms, summary)
