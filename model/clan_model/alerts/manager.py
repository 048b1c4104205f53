"""Opens, changes and resolves alerts of every kind. Each change of state is a message."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from clan_model.alerts.clock_times import written
from clan_model.core.messages import Alert, AlertState, Severity, content_id
from clan_model.core.times import to_datetime

OpenAlerts = dict[str, Alert]
"""The episodes that go on, by their names.

One that a carer has settled stays, with its `outcome`, until its rule ends it. So no rule need know of dismissals, and
an undo can tell whether the cause goes on.
"""

UNANSWERED: dict[str, Any] = {
    **dict.fromkeys(("acknowledged_by", "acknowledged_at", "outcome", "taught_as", "end")),
    "actions": (),
}
_MOMENT = timedelta(milliseconds=1)


def unsettled(ongoing: OpenAlerts) -> list[Alert]:
    """Those that carers see as open."""
    return [alert for alert in ongoing.values() if not alert.outcome]


class Author(NamedTuple):
    """Whose alerts these are."""

    home: str
    ward: str | None
    zone: ZoneInfo
    model: str
    version: str
    name: str | None = None
    """The home's display name."""


def in_state(alert: Alert, state: AlertState, time: datetime, action: str | None = None, **changes: Any) -> Alert:
    """The episode's next message, which is always later than its last.

    One that follows from a carer's `action` may repeat a state, so that names it.
    """
    name = content_id(alert.alert, action or state)
    return replace(alert, id=name, state=state, time=max(time, alert.time + _MOMENT), **changes)


def resolved(alert: Alert, end: datetime, time: datetime, action: str | None = None, **changes: Any) -> Alert:
    """An episode that has already ended keeps its end."""
    return in_state(alert, "resolved", time, action, end=alert.end or max(end, alert.start), **changes)


@dataclass(slots=True)
class AlertManager:
    author: Author
    ongoing: OpenAlerts
    messages: list[Alert]
    """Where each change of state goes."""

    def when(self, time_ms: int) -> str:
        """A time as a carer reads it."""
        return written(time_ms, self.author.zone)

    def find(self, kind: str, sensor: str | None = None) -> list[Alert]:
        return [alert for alert in self.ongoing.values() if alert.kind == kind and alert.sensor == sensor]

    def name(self, kind: str, start_ms: int, sensor: str | None = None, revision: int = 0) -> str:
        return content_id(self.author.home, self.author.model, kind, sensor, start_ms, revision)

    def open(
        self,
        kind: str,
        severity: Severity,
        start_ms: int,
        summary: str,
        sensor: str | None = None,
        revision: int = 0,
        **details: Any,
    ) -> Alert:
        rule = details.get("rule")
        episode, start = self.name(kind, start_ms, rule or sensor, revision), to_datetime(start_ms)
        for earlier in self.find(kind, sensor):
            if earlier.outcome and earlier.rule == rule:
                del self.ongoing[earlier.alert]
        alert = Alert(
            id=content_id(episode, "open"),
            alert=episode,
            home=self.author.home,
            home_name=self.author.name,
            ward=self.author.ward,
            model=self.author.model,
            model_version=self.author.version,
            kind=kind,
            state="open",
            severity=severity,
            start=start,
            time=start,
            sensor=sensor,
            summary=summary,
            timezone=self.author.zone.key,
            delayed=revision > 0,
            **details,
        )
        self.ongoing[episode] = alert
        self.messages.append(alert)
        return alert

    def describe(self, alert: Alert, **details: Any) -> Alert:
        """Changes how an open alert is shown. That is no change of state, so it sends no message."""
        self.ongoing[alert.alert] = described = replace(alert, **details)
        return described

    def escalate(self, alert: Alert, time_ms: int, **details: Any) -> Alert:
        """Makes a warning urgent. It asks again, whatever a carer has said of the warning."""
        if alert.severity == "urgent":
            return self.describe(alert, **details)
        changes = details | {"severity": "urgent", "escalated_at": to_datetime(time_ms)}
        return self.announce(alert, "open", "urgent", time_ms, **changes)

    def announce(self, alert: Alert, state: AlertState, news: str, time_ms: int, **details: Any) -> Alert:
        """Changes an open alert, and sends that at once. `news` names the message among the episode's.

        The state `open` asks carers again. Any other news of an alert that they have settled is not sent.
        """
        if state == "open":
            details = UNANSWERED | details
        elif alert.outcome:
            return self.describe(alert, **details)
        self.ongoing[alert.alert] = changed = in_state(alert, state, to_datetime(time_ms), news, **details)
        self.messages.append(changed)
        return changed

    def resolve(self, alert: Alert, end_ms: int, time_ms: int | None = None, summary: str | None = None) -> None:
        """`time_ms` is when it became known that the episode had ended, if that was later.

        A `summary` takes the place of one that is true no more. That is sent even if a carer has settled the alert.
        """
        del self.ongoing[alert.alert]
        if summary:
            alert = replace(alert, summary=summary, timezone=self.author.zone.key)
        elif alert.outcome:
            return
        end = max(to_datetime(end_ms), alert.start)
        self.messages.append(resolved(alert, end, to_datetime(time_ms) if time_ms else end))
