"""The interface of every kind of alert."""

from typing import Any, ClassVar, Literal

from clan_model.alerts.arrived import Arrived
from clan_model.alerts.context import Activity, Arrival, DayEnd, HomeContext, Refusal, Sighting, Window
from clan_model.core.messages import Alert, Severity
from clan_model.core.stored import Stored
from clan_model.events.events import Events
from clan_model.scoring.impacts import Motion

Clock = Literal["home", "windows", "wall"]
"""The home's event time; the event time of one model's windows; or the wall clock, which only a live service has."""


class Rule(Stored):
    """Each home has one instance of each rule. Its fields are its state, which is saved under its kind.

    A rule overrides the hooks that it needs. It reads no clock and no other rule, so a replay repeats its alerts.
    """

    kind: ClassVar[str]
    severity: ClassVar[Severity] = "warning"
    clock: ClassVar[Clock] = "home"
    """The one that `due_at` and `on_due` go by."""
    version: ClassVar[int] = 1
    """Raise it when a field is renamed, removed or given another meaning, and override `migrate`."""

    @classmethod
    def migrate(cls, version: int, state: dict[str, Any]) -> dict[str, Any]:
        """Turns the fields of `version` into those of the next."""
        return state

    def on_events(self, home: HomeContext, arrived: Arrived) -> None:
        """Events have come, whether or not a model can use them. They may repeat, and may be ahead of any window."""

    def on_arrival(self, home: HomeContext, arrival: Arrival) -> None:
        """Events have been accepted. They come at once, and in any order."""

    def on_refusal(self, home: HomeContext, refusal: Refusal) -> None:
        """An event has been rejected."""

    def on_ignored(self, home: HomeContext, events: Events) -> None:
        """Meters, batteries or ignored sensors have reported. No window holds these, and their times are unchecked."""

    def on_start(self, home: HomeContext, time_ms: int, local_ms: int) -> None:
        """Sensors that can show movement have begun to report."""

    def on_activity(self, home: HomeContext, activity: Activity) -> None:
        """Sensors have changed. Minutes come in order, but come again if late events reopen them."""

    def on_result(self, home: HomeContext, window: Window) -> None:
        """A model has scored a window that could be heard."""

    def on_sighting(self, home: HomeContext, sighting: Sighting) -> bool:
        """Comes before `on_result`. True says that an alert tells all about this window, which then goes no further."""
        return False

    def on_motion(self, home: HomeContext, motion: Motion) -> bool:
        """Like `on_sighting`, for each second of a watch whose impacts are judged, even one that gives no result."""
        return False

    def on_reopen(self, home: HomeContext, end_ms: int, is_clock_step: bool) -> None:
        """A model's windows are about to come again from this one on: events came late, or a clock was set back."""

    def on_any_day(self, home: HomeContext, day: DayEnd) -> None:
        """A day has ended. Here `days` are all the recent ones, ordinary or not."""

    def on_day(self, home: HomeContext, day: DayEnd) -> None:
        """An ordinary day at home has ended."""

    def on_carer_rules(self, home: HomeContext, time_ms: int) -> None:
        """The rules that carers have written for this home may have changed. The time is 0 before any event."""

    def on_settle(self, alert: Alert) -> None:
        """A carer has dismissed or taught one of this rule's open alerts.

        Few rules need to know. To them it is still open, and resolving it sends nothing.
        """

    def on_unsettle(self, alert: Alert) -> None:
        """That has been undone, and the alert is open again."""

    def due_at(self, home: HomeContext) -> int | None:
        """When `on_due` is to be called, unless something happens first. It is asked again after any hook."""
        return None

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        """That time has come. Afterwards `due_at` must give a later one, or None."""

    def pass_time(self, home: HomeContext, time_ms: int) -> bool:
        """Calls `on_due` for all that is due by then. Says whether the rule is waiting for a later time."""
        called_ms = 0
        while (due_ms := self.due_at(home)) and called_ms < due_ms <= time_ms:
            self.on_due(home, called_ms := due_ms)
        return due_ms is not None

    def open(self, home: HomeContext, start_ms: int, summary: str, **details: Any) -> Alert:
        """`details` are further fields of the alert."""
        return home.alerts.open(self.kind, details.pop("severity", self.severity), start_ms, summary, **details)

    def is_open(self, home: HomeContext, sensor: str | None = None) -> bool:
        return bool(home.alerts.find(self.kind, sensor))

    def resolve(self, home: HomeContext, end_ms: int, sensor: str | None = None, summary: str | None = None) -> None:
        """Does nothing if no such alert is open. Give a `summary` if the open one is true no more."""
        for alert in home.alerts.find(self.kind, sensor):
            home.alerts.resolve(alert, end_ms, summary=summary)
