"""`unheard`: a home sends events, and they keep being rejected. The alert names the cause."""

from typing import ClassVar

from clan_model.alerts.context import Arrival, HomeContext, Refusal
from clan_model.alerts.rule import Clock, Rule
from clan_model.alerts.wording import duration, listed
from clan_model.core.messages import Cause, Severity
from clan_model.core.times import HOUR_MS, SECOND_MS, Span

_PATIENCE_MS = 45 * SECOND_MS
"""One stray event, or one buffer that comes too late, is over sooner."""
_LEAST_REFUSALS = 3
_UPLOAD_MS = 10 * SECOND_MS
"""The rest of an upload that came newest first is from before its sender was mended."""
_OVER_MS = 6 * HOUR_MS
"""Refusals this far apart have no one cause."""
_KEPT_SENSORS = 20
_NAMED_SENSORS = 3

_UNKNOWN: tuple[Cause, ...] = ("unknown_sensor", "bad_value")
"""Most hubs also send things that no model reads. That is no fault, so long as something else can be used."""

_EXPLANATIONS: dict[Cause, str] = {
    "future": "they are dated {error} in the future. Set the sender's clock and time zone right.",
    "late": "they are dated {error} in the past, before events that came earlier. Check the sender's clock.",
    "limit": "there are more of them than the service takes from one home.",
    "unknown_sensor": "no model knows sensors of these names, or can read them by room and type. "
    "Give their rooms and types in the home's sensor map, or train a model on this home.",
    "bad_value": "their values are not those that the model was trained on.",
}


def _sees_movement(home: HomeContext, sensor: str) -> bool:
    """Without such a sensor, part of the home is not watched, whatever else is heard."""
    info = home.sensors[sensor]
    return info.has_type and info.type in ("motion", "presence") and info.shows_life


class Unheard(Rule):
    kind: ClassVar[str] = "unheard"
    severity: ClassVar[Severity] = "urgent"
    clock: ClassVar[Clock] = "wall"

    cause: Cause | None = None
    """Of the present run of refusals, whose times are wall times."""
    sensors: list[str] = []
    first_ms: int = 0
    last_ms: int = 0
    count: int = 0
    dated: Span = (0, 0)
    """The earliest and the latest of their event times."""
    error_ms: int = 0
    """How far the last was dated from the wall clock."""
    alerted: bool = False
    mended_ms: int = 0

    def on_refusal(self, home: HomeContext, refusal: Refusal) -> None:
        now_ms = refusal.now_ms
        if now_ms - self.mended_ms < _UPLOAD_MS:
            return
        if refusal.cause in _UNKNOWN and self.cause not in (None, *_UNKNOWN):
            return
        if refusal.cause in _UNKNOWN and home.hearing.usable_ms and not _sees_movement(home, refusal.sensor):
            return
        is_over = not self.alerted and now_ms - self.last_ms > _OVER_MS
        if self.cause is None or is_over or (self.cause in _UNKNOWN and refusal.cause not in _UNKNOWN):
            self._end(home, now_ms)
            self.first_ms, self.dated = now_ms, (refusal.time_ms, refusal.time_ms)
        if refusal.sensor not in self.sensors and len(self.sensors) < _KEPT_SENSORS:
            self.sensors.append(refusal.sensor)
        self.cause, self.last_ms, self.count = refusal.cause, now_ms, self.count + 1
        self.dated = min(self.dated[0], refusal.time_ms), max(self.dated[1], refusal.time_ms)
        self.error_ms = abs(refusal.time_ms - now_ms)

    def on_arrival(self, home: HomeContext, arrival: Arrival) -> None:
        if self.cause is None:
            return
        if self.cause in _UNKNOWN:
            missed = [home.sensors.first_name(sensor) for sensor in self.sensors if _sees_movement(home, sensor)]
            is_mended = not set(missed).isdisjoint(arrival.sensor.tolist()) if missed else home.hearing.usable_ms > 0
        else:
            is_mended = not set(self.sensors).isdisjoint(arrival.sensor.tolist())
        if is_mended or arrival.now_ms - self.last_ms > _OVER_MS:
            self.mended_ms = arrival.now_ms if self.alerted else 0
            self._end(home, arrival.now_ms)

    def due_at(self, home: HomeContext) -> int | None:
        if self.cause is None or self.alerted:
            return None
        if not home.hearing.usable_ms:
            return self.first_ms + _PATIENCE_MS
        # One upload is enough to show that a clock is fast, but a buffer that comes too late is soon over.
        lasted_ms = max(self.last_ms - self.first_ms, self.dated[1] - self.dated[0] if self.cause == "future" else 0)
        return self.last_ms if self.count >= _LEAST_REFUSALS and lasted_ms >= _PATIENCE_MS else None

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        assert self.cause
        self.alerted = True
        why = _EXPLANATIONS[self.cause].format(error=duration(self.error_ms))
        summary = f"{self._events(home)} have been rejected since {home.alerts.when(self.first_ms)}: {why}"
        if home.hearing.usable_ms > self.first_ms:
            self.open(home, due_ms, f"{summary} The home's other sensors are heard.", severity="warning")
        else:
            self.open(home, due_ms, f"{summary} The home is not being watched.")

    def _events(self, home: HomeContext) -> str:
        named, others = self.sensors[:_NAMED_SENSORS], self.sensors[_NAMED_SENSORS:]
        return f"Events from {listed([*named, 'other sensors'] if others else named)} in {home.name}"

    def _end(self, home: HomeContext, now_ms: int) -> None:
        if self.alerted:
            span = f"from {home.alerts.when(self.first_ms)} until {home.alerts.when(self.last_ms)}"
            self.resolve(home, now_ms, summary=f"{self._events(home)} were rejected {span}.")
        self.cause, self.sensors, self.count, self.alerted = None, [], 0, False
