"""`inactivity`: no movement for far longer than the home's habit at that hour.

It has no budget and nothing can be taught to it. Only leaving, an absence or a gap in hearing excuses stillness, and a
gap excuses no more than its own length.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from clan_model.alerts.context import Activity, HomeContext
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import duration
from clan_model.care.daily_stats import LEAST_DAYS, Day
from clan_model.care.hearing import LONG_GAP_MS, long_ones, overlaps
from clan_model.core.messages import Severity
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, Span

SHORTEST_MS, LONGEST_MS = 5 * HOUR_MS, 14 * HOUR_MS
_SLEEP_MS = 9 * HOUR_MS
"""The shortest limit at bedtime, since someone who is usually up at night may still sleep through."""
_NOT_BEDTIME = range(3, 21)

_DAYTIME = range(6, 17)
_LATE_MORNING = 11
"""With no habits yet, a stillness that begins outside the daytime may last until this hour."""

_HABIT_QUANTILE = 0.9
_MARGIN, _MARGIN_MS = 1.25, HOUR_MS
"""The limit is this many times the habit, and this much more."""

_LEAVING_MS = 2 * MINUTE_MS
"""Movement this soon after the door is the hall's sensor seeing the resident go."""
_ABSENCE_MS = 15 * MINUTE_MS


def limit_ms(days: Sequence[Day], hour: int) -> int:
    """How long a stillness that begins in this hour may last."""
    near = [(hour + by) % 24 for by in (-1, 0, 1)]
    known = [day for day in days if day.pauses]
    if len(known) >= LEAST_DAYS:
        quiet = np.array([max(day.pauses.get(at, 0) for at in near) for day in known])
        alerted = np.array([max(day.alerted.get(at, 0) for at in near) for day in known])
        # A stillness that raised an alert becomes a habit only if it comes on most days, as sleep does.
        minutes = max(np.quantile(quiet, _HABIT_QUANTILE), np.median(np.maximum(quiet, alerted)))
        usual_ms = int(_MARGIN * minutes) * MINUTE_MS + _MARGIN_MS
    else:
        usual_ms = SHORTEST_MS if hour in _DAYTIME else (_LATE_MORNING - hour) % 24 * HOUR_MS
    return min(max(usual_ms, SHORTEST_MS if hour in _NOT_BEDTIME else _SLEEP_MS), LONGEST_MS)


class Inactivity(Rule):
    kind: ClassVar[str] = "inactivity"
    severity: ClassVar[Severity] = "urgent"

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
    def has_left(self) -> bool:
        return self.moved_ms - self.door_ms <= _LEAVING_MS

    def on_start(self, home: HomeContext, time_ms: int, local_ms: int) -> None:
        """The resident may never be seen to move."""
        if not self.moved_ms:
            self.moved_ms, self.hour = time_ms - 1, local_ms % DAY_MS // HOUR_MS

    def on_activity(self, home: HomeContext, activity: Activity) -> None:
        time_ms = activity.time_ms
        if not activity.is_movement or time_ms <= self.moved_ms:
            return
        self._end_pause(home, time_ms)
        # Someone who falls on coming home has used the door too.
        if activity.is_front_door and time_ms - self.returned_ms > _LEAVING_MS:
            self.door_ms = time_ms
        self.moved_ms, self.hour, self.allowed_ms = time_ms, activity.hour, 0
        if self.alerted and not self._is_still_overdue(home):
            self.alerted = False
            self.resolve(home, time_ms)

    def _end_pause(self, home: HomeContext, time_ms: int) -> None:
        still_ms = time_ms - self.moved_ms
        if self.has_left:
            if self.moved_ms and still_ms >= _ABSENCE_MS:
                self.returned_ms = time_ms
        elif still_ms < LONG_GAP_MS or not self._went_unheard(home, time_ms):
            pauses = home.today.alerted if self.alerted else home.today.pauses
            pauses[self.hour] = max(pauses.get(self.hour, 0), min(still_ms, LONGEST_MS) // MINUTE_MS)

    def _went_unheard(self, home: HomeContext, time_ms: int) -> bool:
        return overlaps([*long_ones(self._gaps(home)), *home.absences()], self.moved_ms, time_ms)

    def _is_still_overdue(self, home: HomeContext) -> bool:
        """News of a movement long ago does not say that the resident is well now."""
        if self.has_left or home.passed_ms < self.moved_ms + SHORTEST_MS:
            return False
        self.allowed_ms = limit_ms(home.habits.days(), self.hour)
        return self._limit_reached_ms(home) <= home.passed_ms

    def _gaps(self, home: HomeContext) -> list[Span]:
        """An outage of many homes excuses only those that it silenced."""
        shared = [span for span in home.outages if self.moved_ms <= span[0]]
        return [*shared, *((gap.start_ms, gap.end_ms) for gap in home.hearing.gaps if gap.excuses)]

    def _limit_reached_ms(self, home: HomeContext) -> int:
        due_ms, counted_ms = self.moved_ms + self.allowed_ms, self.moved_ms
        absences = home.absences()
        for span in sorted([*self._gaps(home), *absences]):
            start_ms, end_ms = span
            if start_ms >= due_ms or end_ms <= self.moved_ms:
                continue
            if span in absences:  # The resident may be back a little later than was said.
                due_ms = max(due_ms, end_ms + SHORTEST_MS)
            else:
                due_ms += max(0, end_ms - max(start_ms, counted_ms))
            counted_ms = max(counted_ms, end_ms)
        return due_ms

    def due_at(self, home: HomeContext) -> int | None:
        if not self.moved_ms or self.alerted or self.has_left:
            return None
        return self._limit_reached_ms(home) if self.allowed_ms else self.moved_ms + SHORTEST_MS

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        self.allowed_ms = self.allowed_ms or limit_ms(home.habits.days(), self.hour)
        if due_ms >= self._limit_reached_ms(home):
            self.alerted = True
            self.open(home, due_ms, self._summary(home, due_ms))

    def _summary(self, home: HomeContext, due_ms: int) -> str:
        summary = (
            f"No movement in {home.name} for {(due_ms - self.moved_ms) / HOUR_MS:.0f} hours, since "
            f"{home.alerts.when(self.moved_ms)}, and no sign of leaving by the front door."
        )
        down = [gap for gap in home.hearing.gaps if gap.cause == "downtime"]
        missed_ms = sum(max(0, min(gap.end_ms, due_ms) - max(gap.start_ms, self.moved_ms)) for gap in down)
        if missed_ms:
            return f"{summary} The service was down for {duration(missed_ms)} of that time."
        return summary if home.hearing.patience_ms else f"{summary} The hub may be offline."
