"""`night_exit`: a door to the outside was used in the night, and nobody has been up and about since."""

from typing import ClassVar

from clan_model.alerts.context import Activity, HomeContext
from clan_model.alerts.excuses import doubts, overdue_ms
from clan_model.alerts.rule import Rule
from clan_model.core.messages import Severity
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS

_NIGHT_ENDS_MS = 5 * HOUR_MS + 5 * MINUTE_MS
_GONE_MS = 15 * MINUTE_MS
"""Time enough to put the cat out, or to smoke."""
_USUAL_NIGHTS = 4
"""Of the last four weeks, with an outing within an hour of this one."""


class NightExit(Rule):
    kind: ClassVar[str] = "night_exit"
    severity: ClassVar[Severity] = "urgent"

    left_ms: int = 0
    """While an alert is awaited."""
    alerted: bool = False

    def on_activity(self, home: HomeContext, activity: Activity) -> None:
        movement = home.movement
        if movement.up.time_ms != activity.time_ms:
            return
        if self.alerted and movement.returned_ms == activity.time_ms:
            self.alerted = False
            self.resolve(home, activity.time_ms)
        if movement.up.place not in ("out", "door"):
            self.left_ms = 0
        elif movement.door_ms == activity.time_ms and not self.alerted:
            self.left_ms = activity.time_ms if activity.local_ms % DAY_MS < _NIGHT_ENDS_MS else 0

    def due_at(self, home: HomeContext) -> int | None:
        return (
            overdue_ms(home, self.left_ms, _GONE_MS + home.movement.up.time_ms - self.left_ms) if self.left_ms else None
        )

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        left_ms, self.left_ms, left = self.left_ms, 0, home.movement.up
        nights = sum(bool(day.outings_near(left.hour, 1)) for day in home.habits.days())
        if nights >= _USUAL_NIGHTS:
            return
        self.alerted = True
        door = "The front door" if left.place == "out" else "A door that may lead outside"
        summary = (
            f"{door} of {home.name} was used at {home.alerts.when(left_ms)}, and nobody has been about since. "
            "The resident may be outside."
        )
        if home.presence.is_in_bed:
            summary += " The bed's sensor is on, but it could be stuck, or feel someone else."
        self.open(home, due_ms, summary + doubts(home, left_ms, due_ms), room="outside")
