"""Opens and resolves a home's alerts of every kind, and knows when carers have silenced them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from clan_model.core.messages import Alert, AlertKind, AlertState, Silence, content_id
from clan_model.core.times import to_datetime, to_ms

_URGENT_KINDS = ("inactivity", "outage")

Span = tuple[int, int]


class Author(NamedTuple):
    """Whose alerts these are."""

    home: str
    ward: str | None
    zone: ZoneInfo
    model: str
    version: str


def in_state(alert: Alert, state: AlertState, **changes: object) -> Alert:
    return replace(alert, id=content_id(alert.alert, state), state=state, **changes)


def slot_of(model: str, kind: AlertKind, sensor: str | None = None) -> str:
    """A home has one open alert at most in each slot."""
    return "\x1e".join((model, kind, sensor or ""))


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@dataclass(slots=True)
class Desk:
    author: Author
    open: dict[str, Alert]
    silences: list[Silence]
    messages: list[Alert]
    """Where each change of state goes."""

    def when(self, time_ms: int) -> str:
        return f"{to_datetime(time_ms).astimezone(self.author.zone):%H:%M on %a %d %b}"

    def is_silenced(self, time_ms: int) -> bool:
        return any(to_ms(silence.start) <= time_ms < to_ms(silence.until) for silence in self.silences)

    def absences(self) -> list[Span]:
        return [(to_ms(silence.start), to_ms(silence.until)) for silence in self.silences if silence.kind == "away"]

    def current(self, kind: AlertKind, sensor: str | None = None) -> Alert | None:
        return self.open.get(slot_of(self.author.model, kind, sensor))

    def update(self, alert: Alert) -> None:
        self.open[slot_of(alert.model, alert.kind, alert.sensor)] = alert

    def name(self, kind: AlertKind, start_ms: int, sensor: str | None, revision: int) -> str:
        return content_id(self.author.home, self.author.model, kind, sensor, start_ms, revision)

    def raise_alert(
        self, kind: AlertKind, start_ms: int, summary: str, sensor: str | None = None, revision: int = 0, **details: Any
    ) -> Alert:
        home, ward, _, model, version = self.author
        episode, start = self.name(kind, start_ms, sensor, revision), to_datetime(start_ms)
        alert = Alert(
            id=content_id(episode, "open"),
            alert=episode,
            home=home,
            ward=ward,
            model=model,
            model_version=version,
            kind=kind,
            state="open",
            severity="urgent" if kind in _URGENT_KINDS else "warning",
            start=start,
            time=start,
            sensor=sensor,
            summary=summary,
            delayed=revision > 0,
        )
        self.update(alert := replace(alert, **details))
        self.messages.append(alert)
        return alert

    def resolve(self, kind: AlertKind, end_ms: int, sensor: str | None = None, time: datetime | None = None) -> None:
        if alert := self.open.pop(slot_of(self.author.model, kind, sensor), None):
            end = max(to_datetime(end_ms), alert.start)
            self.messages.append(in_state(alert, "resolved", end=end, time=time or end))
