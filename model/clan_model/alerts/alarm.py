"""`alarm`: a detector or a call button goes off, the air is dangerous, or a hob or a tap is left running.

It reads events as they arrive, so it needs no model and waits for no window. No silence or lesson touches it.
Its limits were chosen, not measured in homes.
"""

from typing import ClassVar, NamedTuple

from clan_model.alerts.arrived import Arrived
from clan_model.alerts.context import HomeContext
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import duration, the_sensor
from clan_model.core.messages import Severity
from clan_model.core.stored import Stored
from clan_model.core.times import HOUR_MS, MINUTE_MS, SECOND_MS, Span
from clan_model.events.events import MISSING_WORDS
from clan_model.events.reports import Report, name_words
from clan_model.events.sensor_map import SensorInfo
from clan_model.events.sensor_names import Room

_HEADLINES = {"smoke": "Smoke", "gas": "Gas", "leak": "A leak", "call": "A call for help", "fall": "A fall"}
_ALARM_WORDS = frozenset({"emergency", "warning", "fire", "gas", "flood", "sos", "panic", "fall", "fallen", "unsafe"})
_MONOXIDE_PPM = 50
_DIOXIDE_PPM = 5_000
_SAFE_SHARE = 0.8
"""Of the limit. A reading must fall below this to end its alarm, or one that hovers would raise many."""

_REPEAT_MS = 10 * MINUTE_MS
"""An `on` this soon after the last is the same alarm. A later one is new, since the `off` may have been lost."""
_PRESS_MS = 30 * SECOND_MS
"""Presses this close together are one call, even if a carer has answered in between."""
_KEPT_SOUNDINGS = 8
_MOST_SENSORS = 256


class _Limits(NamedTuple):
    alone_ms: int
    """With no sign of anyone in its room."""
    at_most_ms: int
    pause_ms: int = 0
    """A thermostat switches it off for less than this."""


_HOB = _Limits(30 * MINUTE_MS, 90 * MINUTE_MS, 2 * MINUTE_MS)
_OVEN = _Limits(2 * HOUR_MS, 4 * HOUR_MS, 10 * MINUTE_MS)
_TAP = _Limits(20 * MINUTE_MS, HOUR_MS)


def _limits(sensor: SensorInfo) -> _Limits | None:
    if sensor.type == "hob":
        return _OVEN if sensor.thing == "oven" else _HOB
    is_tap = sensor.type == "water" and sensor.thing != "flush" and sensor.room != "outside"
    return _TAP if is_tap else None


def _ppm_limit(sensor: SensorInfo) -> int | None:
    if sensor.type == "alarm" and "monoxide" in name_words(sensor.sensor):
        return _MONOXIDE_PPM
    return _DIOXIDE_PPM if (sensor.type, sensor.thing) == ("climate", "co2") else None


def _can_sound(sensor: SensorInfo) -> bool:
    return sensor.type == "alarm" or _ppm_limit(sensor) is not None


class Sounder(Stored):
    """A detector or a button."""

    latest_ms: int = 0
    is_on: bool = False
    is_press: bool = False
    """It went off with an event that no `off` will follow."""
    is_gauge: bool = False
    """It gives readings, so a 1 is not `on`."""
    soundings: list[Span] = []
    """The last few. Their events may be delivered again."""

    def is_news(self, time_ms: int) -> bool:
        is_forgotten = len(self.soundings) == _KEPT_SOUNDINGS and time_ms < self.soundings[0][0]
        return not is_forgotten and not any(start <= time_ms <= end for start, end in self.soundings)


class Flow(Stored):
    """A hob or a tap."""

    latest_ms: int = 0
    since_ms: int = 0
    """0 while it is off."""
    attended_ms: int = 0
    paused_ms: int = 0
    alerted: bool = False

    def due_at(self, limits: _Limits) -> int | None:
        if self.paused_ms:
            return self.paused_ms + limits.pause_ms
        if not self.since_ms or self.alerted:
            return None
        return min(self.attended_ms + limits.alone_ms, self.since_ms + limits.at_most_ms)


class Alarm(Rule):
    kind: ClassVar[str] = "alarm"
    severity: ClassVar[Severity] = "urgent"

    sounders: dict[str, Sounder] = {}
    flows: dict[str, Flow] = {}

    def on_events(self, home: HomeContext, arrived: Arrived) -> None:
        running = [home.sensors[name] for name, flow in self.flows.items() if flow.since_ms]
        rooms = {sensor.room for sensor in (*running, *arrived.sensors.values()) if _limits(sensor) and sensor.has_room}

        def is_wanted(sensor: SensorInfo) -> bool:
            return _can_sound(sensor) or bool(_limits(sensor)) or (sensor.room in rooms and _shows_company(sensor))

        for report in arrived.reports(is_wanted):
            self.pass_time(home, report.time_ms)
            if _can_sound(report.sensor):
                self._hear(home, report, arrived.unclear)
            elif limits := _limits(report.sensor):
                self._follow(home, report, limits)
            elif report.is_use:
                self._attend(home, report.sensor.room, report.time_ms)

    def _hear(self, home: HomeContext, report: Report, unclear: set[str]) -> None:
        name, time_ms = home.sensors.first_name(report.sensor.sensor), report.time_ms
        sounder = self.sounders.get(name) or Sounder()
        if (is_on := _is_sounding(sounder, report)) is None:
            if report.value not in MISSING_WORDS:
                unclear.add(report.sensor.sensor)
            return
        if len(self.sounders) < _MOST_SENSORS:
            self.sounders[name] = sounder
        if time_ms < sounder.latest_ms:
            if is_on and not sounder.is_on and sounder.is_news(time_ms):  # Its `off` came first.
                self._sound(home, sounder, report, name)
                self._hush(home, sounder, name, sounder.latest_ms)
            return
        if not is_on:
            self._hush(home, sounder, name, time_ms)
        elif sounder.is_on and self._is_repeat(home, sounder, name, time_ms):
            sounder.soundings[-1] = sounder.soundings[-1][0], time_ms
        elif sounder.is_news(time_ms):
            self._hush(home, sounder, name, time_ms)
            self._sound(home, sounder, report, name)
        sounder.latest_ms = time_ms

    def _is_repeat(self, home: HomeContext, sounder: Sounder, name: str, time_ms: int) -> bool:
        is_answered = any(alert.acknowledged_at for alert in home.alerts.find(self.kind, name))
        gap_ms = time_ms - sounder.soundings[-1][1]
        return sounder.is_gauge or gap_ms <= (_PRESS_MS if sounder.is_press and is_answered else _REPEAT_MS)

    def _sound(self, home: HomeContext, sounder: Sounder, report: Report, name: str) -> None:
        sensor, time_ms = report.sensor, report.time_ms
        sounder.is_on = True
        sounder.is_press = not sounder.is_gauge and (report.is_on is None or report.value == "pressed")
        sounder.soundings = [*sounder.soundings[1 - _KEPT_SOUNDINGS :], (time_ms, time_ms)]
        headline = "Dangerous air" if sounder.is_gauge else _HEADLINES.get(sensor.thing, "An alarm")
        what = f"read {report.value:g} ppm" if sounder.is_gauge else "went off"
        summary = f"{headline} in {home.name}: {the_sensor(sensor)} {what} at {home.alerts.when(time_ms)}."
        self.open(home, time_ms, summary, sensor=name, room=sensor.known_room)

    def _hush(self, home: HomeContext, sounder: Sounder, name: str, time_ms: int) -> None:
        if sounder.is_on:
            sounder.is_on = False
            self.resolve(home, time_ms, name)

    def _follow(self, home: HomeContext, report: Report, limits: _Limits) -> None:
        name, time_ms, is_on = home.sensors.first_name(report.sensor.sensor), report.time_ms, report.is_on
        if is_on is None or (name not in self.flows and len(self.flows) >= _MOST_SENSORS):
            return
        flow = self.flows.setdefault(name, Flow())
        if time_ms < flow.latest_ms:
            return
        if is_on and flow.alerted and time_ms - flow.latest_ms > limits.at_most_ms:  # Its `off` was lost.
            self._stop(home, name, time_ms)
        if is_on:
            flow.paused_ms = 0
            if not flow.since_ms:
                flow.since_ms = flow.attended_ms = time_ms
        elif not limits.pause_ms or (flow.alerted and isinstance(report.value, str)):
            self._stop(home, name, time_ms)
        elif flow.since_ms:
            flow.paused_ms = flow.paused_ms or time_ms
        flow.latest_ms = time_ms

    def _attend(self, home: HomeContext, room: Room, time_ms: int) -> None:
        for name, flow in self.flows.items():
            if flow.since_ms and home.sensors[name].room == room:
                flow.attended_ms = max(flow.attended_ms, time_ms)

    def _stop(self, home: HomeContext, name: str, time_ms: int) -> None:
        flow = self.flows[name]
        flow.since_ms, flow.paused_ms, flow.alerted = 0, 0, False
        self.resolve(home, time_ms, name)

    def _timers(self, home: HomeContext) -> dict[str, int]:
        timers = {
            name: sounder.soundings[-1][1] + _REPEAT_MS
            for name, sounder in self.sounders.items()
            if sounder.is_on and sounder.is_press
        }
        for name, flow in self.flows.items():
            if flow.since_ms:
                limits = _limits(home.sensors[name])
                # One that the map no longer calls a hob or a tap is let go at once.
                if due_ms := flow.due_at(limits) if limits else flow.latest_ms:
                    timers[name] = due_ms
        return timers

    def due_at(self, home: HomeContext) -> int | None:
        return min(self._timers(home).values(), default=None) if self.flows or self.sounders else None

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        for name in [name for name, at_ms in self._timers(home).items() if at_ms <= due_ms]:
            flow, sensor = self.flows.get(name), home.sensors[name]
            if not flow or not flow.since_ms:
                self._hush(home, self.sounders[name], name, due_ms)
            elif flow.paused_ms or not (limits := _limits(sensor)):
                self._stop(home, name, flow.paused_ms or due_ms)
            else:
                flow.alerted = True
                is_alone = due_ms - flow.attended_ms >= limits.alone_ms
                alone = f", with no sign of anyone near it for {duration(limits.alone_ms)}" if is_alone else ""
                summary = (
                    f"Left running in {home.name}: {the_sensor(sensor)} has been on since "
                    f"{home.alerts.when(flow.since_ms)}{alone}."
                )
                self.open(home, due_ms, summary, sensor=name, room=sensor.known_room)


def _shows_company(sensor: SensorInfo) -> bool:
    """An appliance may switch by itself."""
    return sensor.has_type and sensor.type in ("motion", "presence", "door", "seat")


def _is_sounding(sounder: Sounder, report: Report) -> bool | None:
    value, limit = report.value, _ppm_limit(report.sensor)
    if limit and isinstance(value, float):
        sounder.is_gauge |= value not in (0, 1) or report.sensor.type == "climate"
    if limit and sounder.is_gauge:
        return value >= (_SAFE_SHARE * limit if sounder.is_on else limit) if isinstance(value, float) else None
    if report.sensor.type != "alarm" or value in MISSING_WORDS:
        return None
    if (is_on := report.is_on) is not None:
        return is_on
    # Buttons have many words for a press.
    is_press = isinstance(value, str) and report.sensor.thing == "call"
    return True if value is None or value in _ALARM_WORDS or is_press else None
