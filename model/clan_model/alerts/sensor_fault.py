"""`sensor_fault`: a sensor is stuck on, fires without a break, or has a low battery. A stuck one stops counting."""

from typing import ClassVar

from clan_model.alerts.context import Activity, HomeContext
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import duration, the_sensor
from clan_model.care.batteries import Battery
from clan_model.core.stored import Stored
from clan_model.core.times import HOUR_MS, MINUTE_MS
from clan_model.events.events import Events
from clan_model.events.sensor_names import Room, SensorType

_STUCK_MS: dict[SensorType, int] = {
    "motion": 3 * HOUR_MS,
    **dict.fromkeys(("presence", "bed", "seat", "water", "hob", "alarm", "exit"), 14 * HOUR_MS),
}
"""Longer than a long night. Inner doors and appliances may be left on for days."""
_ELSEWHERE_MINUTES = 20
"""Someone must have moved in other rooms meanwhile. Otherwise the resident may truly be lying there."""
_RELEASING = 0.25
"""The share of its minutes that a sensor ends off. Below this it seldom sends `off`, so being on means nothing."""
_RECENT_MINUTES = 20
_CHECK_MS = 15 * MINUTE_MS

_CHATTER_MS = 6 * HOUR_MS
_BREAK_MS = 5 * MINUTE_MS
"""Nobody keeps one sensor busy for `_CHATTER_MS` without a break this long."""
_CALM_MS = 30 * MINUTE_MS
_MOST_BATTERIES = 256


class Switch(Stored, gc=False):
    changed_ms: int = 0
    busy_ms: int = 0
    """When its last break ended."""
    releasing: float = 0.0
    elsewhere: int | None = None
    """While it is on, the count of minutes with movement in other rooms at which it came on."""


class SensorFault(Rule):
    kind: ClassVar[str] = "sensor_fault"

    switches: dict[str, Switch] = {}
    minutes: int = 0
    """With movement."""
    minutes_in: dict[Room, int] = {}
    counted_ms: int = 0
    checked_ms: int = 0
    batteries: dict[str, Battery] = {}

    def on_activity(self, home: HomeContext, activity: Activity) -> None:
        time_ms = activity.time_ms
        if activity.rooms and time_ms > self.counted_ms:
            self.minutes, self.counted_ms = self.minutes + 1, time_ms
            for room in activity.rooms:
                self.minutes_in[room] = self.minutes_in.get(room, 0) + 1
        for sensor, is_on in activity.switches.items():
            switch = self.switches.get(sensor) or self.switches.setdefault(sensor, Switch())
            if time_ms > switch.changed_ms:
                self._follow(home, sensor, switch, time_ms, is_on)
        if time_ms >= self.checked_ms + _CHECK_MS:
            self.checked_ms = time_ms
            self._find_stuck(home, time_ms)

    def _minutes_elsewhere(self, home: HomeContext, sensor: str) -> int:
        info = home.sensors[sensor]
        return self.minutes - (self.minutes_in.get(info.room, 0) if info.has_room else 0)

    def _follow(self, home: HomeContext, sensor: str, switch: Switch, time_ms: int, is_on: bool) -> None:
        faults = home.hearing.faults
        if time_ms - switch.changed_ms > _BREAK_MS:
            switch.busy_ms = time_ms
        switch.changed_ms = time_ms
        switch.releasing += ((0 if is_on else 1) - switch.releasing) / _RECENT_MINUTES
        switch.elsewhere = self._minutes_elsewhere(home, sensor) if is_on else None
        if faults and faults.get(sensor) == "stuck":
            self._mend(home, sensor, time_ms)
        elif time_ms - switch.busy_ms >= _CHATTER_MS and sensor not in faults and home.sensors[sensor].shows_life:
            faults[sensor] = "chattering"
            self._report(home, sensor, time_ms, f"has fired without a break for {duration(_CHATTER_MS)}")

    def _find_stuck(self, home: HomeContext, time_ms: int) -> None:
        for sensor, switch in self.switches.items():
            if switch.elsewhere is None or switch.releasing < _RELEASING or sensor in home.hearing.faults:
                continue
            limit_ms, on_ms = _STUCK_MS.get(home.sensors[sensor].type), time_ms - switch.changed_ms
            has_left_it = self._minutes_elsewhere(home, sensor) - switch.elsewhere >= _ELSEWHERE_MINUTES
            if limit_ms and on_ms >= limit_ms and has_left_it:
                home.hearing.faults[sensor] = "stuck"
                self._report(home, sensor, time_ms, f"has been on for {duration(on_ms)}, while others saw movement")

    def _report(self, home: HomeContext, sensor: str, time_ms: int, what: str) -> None:
        summary = (
            f"In {home.name}, {the_sensor(home.sensors[sensor])} {what}. It may be stuck, so it no longer counts. "
            "Check the sensor, and the room."
        )
        self.open(home, time_ms, summary, sensor=sensor)

    def _mend(self, home: HomeContext, sensor: str, time_ms: int) -> None:
        del home.hearing.faults[sensor]
        self.resolve(home, time_ms, sensor)

    def _calm_at(self, home: HomeContext) -> dict[str, int]:
        chattering = (sensor for sensor, fault in home.hearing.faults.items() if fault == "chattering")
        return {sensor: self.switches[sensor].changed_ms + _CALM_MS for sensor in chattering}

    def due_at(self, home: HomeContext) -> int | None:
        return min(self._calm_at(home).values(), default=None) if home.hearing.faults else None

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        for sensor, calm_ms in self._calm_at(home).items():
            if calm_ms <= due_ms:
                self._mend(home, sensor, calm_ms)

    def on_ignored(self, home: HomeContext, events: Events) -> None:
        names = [name for name in events.sensor.names if home.sensors[name].thing == "battery"]
        if not names:
            return
        for _, sensor, time_ms, value in events.tolist():
            if sensor not in names or (sensor not in self.batteries and len(self.batteries) >= _MOST_BATTERIES):
                continue
            battery = self.batteries.setdefault(sensor, Battery())
            was_low = battery.is_low
            battery.take(sensor, time_ms, value)
            if battery.is_low and not was_low:
                level = f", at {value:g}%" if isinstance(value, float) and value > 1 else ""
                summary = f"In {home.name}, {home.sensors[sensor].name} is low{level}. Change it before it runs out."
                self.open(home, time_ms, summary, sensor=sensor)
            elif was_low and not battery.is_low:
                self.resolve(home, time_ms, sensor)
