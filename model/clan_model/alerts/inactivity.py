"""`inactivity`: at home, no sign of life, or none of someone up and about, for far longer than is usual there and then.

It has no budget, and nothing can be taught to it. It stays open until someone is up and about again.
"""

from typing import ClassVar

from msgspec import field

from clan_model.alerts.context import Activity, HomeContext
from clan_model.alerts.excuses import doubts, overdue_ms, was_ordinary
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import duration, whereabouts
from clan_model.care.daily_stats import LONG_PAUSE_MS
from clan_model.care.movement import Mark
from clan_model.care.pause_limits import LEAST_MS, Kind, limit_ms
from clan_model.core.messages import Severity
from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, HOUR_MS


class Pause(Stored, gc=False):
    since: Mark = Mark()
    allowed_ms: int = 0
    """Its limit, once it has lasted long enough to matter."""

    def due_ms(self, home: HomeContext, kind: Kind) -> int:
        if self.allowed_ms:
            return overdue_ms(home, self.since.time_ms, self.allowed_ms)
        return self.since.time_ms + LEAST_MS[kind]

    def is_over_limit(self, home: HomeContext, kind: Kind, time_ms: int) -> bool:
        if not self.allowed_ms and self.due_ms(home, kind) <= time_ms:
            self.allowed_ms = limit_ms(home.habits.days(), kind, self.since)
        return self.due_ms(home, kind) <= time_ms

    def end(self, home: HomeContext, kind: Kind, mark: Mark, is_alerted: bool) -> None:
        since, length_ms = self.since, mark.time_ms - self.since.time_ms
        is_at_home = since.time_ms and since.place != "out"
        if is_at_home and (length_ms < LONG_PAUSE_MS or was_ordinary(home, since.time_ms, mark.time_ms)):
            allowed_ms = self.allowed_ms or LEAST_MS[kind]
            today = home.today.quiet if kind == "quiet" else home.today.stays
            today.add(since, length_ms, allowed_ms if is_alerted and length_ms > allowed_ms else 0)
        self.since, self.allowed_ms = mark, 0


class Inactivity(Rule):
    kind: ClassVar[str] = "inactivity"
    severity: ClassVar[Severity] = "urgent"

    quiet: Pause = field(default_factory=Pause)
    stay: Pause = field(default_factory=Pause)
    alerted: bool = False

    def on_start(self, home: HomeContext, time_ms: int, local_ms: int) -> None:
        """The resident may never be seen to move."""
        if not self.quiet.since.time_ms:
            self.quiet.since = self.stay.since = Mark(time_ms - 1, local_ms % DAY_MS // HOUR_MS)

    def on_activity(self, home: HomeContext, activity: Activity) -> None:
        movement = home.movement
        if movement.last.time_ms > self.quiet.since.time_ms:
            self.quiet.end(home, "quiet", movement.last, self.alerted)
        if movement.up.time_ms > self.stay.since.time_ms:
            self.stay.end(home, "stay", movement.up, self.alerted)
            # News of a movement long ago does not say that the resident is well now.
            if self.alerted and not self._is_overdue(home, home.passed_ms):
                self.alerted = False
                self.resolve(home, activity.time_ms)

    def _is_overdue(self, home: HomeContext, time_ms: int) -> bool:
        if self.stay.since.place == "out":
            return False
        return self.quiet.is_over_limit(home, "quiet", time_ms) or self.stay.is_over_limit(home, "stay", time_ms)

    def due_at(self, home: HomeContext) -> int | None:
        if self.alerted or not self.quiet.since.time_ms or self.stay.since.place == "out":
            return None
        return min(self.quiet.due_ms(home, "quiet"), self.stay.due_ms(home, "stay"))

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        if self._is_overdue(home, due_ms):
            self.alerted, place = True, self.stay.since.place
            self.open(home, due_ms, self._summary(home, due_ms), room=None if place in ("door", "other") else place)

    def _summary(self, home: HomeContext, due_ms: int) -> str:
        is_quiet = self.quiet.due_ms(home, "quiet") <= due_ms
        since = (self.quiet if is_quiet else self.stay).since
        span = f"for {duration(due_ms - since.time_ms)}, since {home.alerts.when(since.time_ms)}"
        if is_quiet:
            summary = f"No movement in {home.name} {span}."
        else:
            summary = f"Nobody has been up and about in {home.name} {span}. The few movements since may be a pet's."
        summary += whereabouts(since.place)
        return summary + (doubts(home, since.time_ms, due_ms) if is_quiet else "")
