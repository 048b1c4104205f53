"""`not_returned`: an absence by the front door is far beyond the home's habit, or runs into the night."""

from typing import ClassVar

from clan_model.alerts.context import Activity, HomeContext
from clan_model.alerts.excuses import doubts, overdue_ms, was_ordinary
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import duration
from clan_model.care.movement import ABSENCE_MS, Mark
from clan_model.core.messages import Severity
from clan_model.core.times import HOUR_MS, MINUTE_MS

_LEAST_MS, _DAY_OUT_MS, _MOST_MS = 3 * HOUR_MS, 9 * HOUR_MS, 20 * HOUR_MS
_HOME_BY = 1
"""The hour of the night by which someone who went out late is missed."""
_NIGHT = range(5)
_NEAR_HOURS = 2
_MARGIN, _MARGIN_MS = 1.25, HOUR_MS
"""On the second longest outing that began about this hour. The longest may have been an emergency."""


def _limit_ms(home: HomeContext, hour: int) -> int:
    usual_ms = _LEAST_MS if hour in _NIGHT else min(_DAY_OUT_MS, max(_LEAST_MS, (_HOME_BY - hour) % 24 * HOUR_MS))
    lengths = sorted(minutes for day in home.habits.days() for minutes in day.outings_near(hour, _NEAR_HOURS))
    habit_ms = int(_MARGIN * lengths[-2]) * MINUTE_MS + _MARGIN_MS if len(lengths) > 1 else 0
    return min(max(usual_ms, habit_ms), _MOST_MS)


class NotReturned(Rule):
    kind: ClassVar[str] = "not_returned"
    severity: ClassVar[Severity] = "urgent"

    left: Mark | None = None
    """Through any door that may lead outside."""
    allowed_ms: int = 0
    alerted: bool = False

    def on_activity(self, home: HomeContext, activity: Activity) -> None:
        up, left = home.movement.up, self.left
        if up.time_ms != activity.time_ms or up == left:
            return
        if left and up.time_ms - left.time_ms >= ABSENCE_MS and was_ordinary(home, left.time_ms, up.time_ms):
            home.today.outings.append((left.hour, min(up.time_ms - left.time_ms, _MOST_MS) // MINUTE_MS))
        if self.alerted:
            self.resolve(home, up.time_ms)
        self.left, self.allowed_ms, self.alerted = up if up.place in ("out", "door") else None, 0, False

    def due_at(self, home: HomeContext) -> int | None:
        if not self.left or self.left.place != "out" or self.alerted:
            return None
        return overdue_ms(home, self.left.time_ms, self.allowed_ms or _LEAST_MS)

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        assert self.left
        left_ms = self.left.time_ms
        self.allowed_ms = self.allowed_ms or _limit_ms(home, self.left.hour)
        if due_ms < overdue_ms(home, left_ms, self.allowed_ms):
            return
        self.alerted = True
        if all(alert.outcome for alert in home.alerts.find("night_exit")):  # A dismissed one must not hide this.
            summary = (
                f"Nobody has been about in {home.name} for {duration(due_ms - left_ms)}, since its front door was used "
                f"at {home.alerts.when(left_ms)}. The resident may not have come back, or may be lying indoors."
            )
            self.open(home, due_ms, summary + doubts(home, left_ms, due_ms), room="outside")
