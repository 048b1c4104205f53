"""One home's share of a delivery, before any model has taken or refused it."""

from collections.abc import Callable
from functools import cached_property
from operator import attrgetter

from clan_model.core.arrays import Ints
from clan_model.events.blocks import Block
from clan_model.events.events import Events, is_heartbeat
from clan_model.events.reports import Report
from clan_model.events.sensor_map import SensorInfo, SensorMap


class Arrived:
    """Most deliveries hold nothing that a rule wants, so events are unpacked only on request."""

    def __init__(self, events: Events, rows: Ints, sensors: SensorMap, since_ms: int, now_ms: int, until_ms: int):
        """Events before `since_ms` are a former resident's. Those after `until_ms` are taken to have happened now."""
        self._events, self._rows = events, rows
        self._since_ms, self.now_ms, self._until_ms = since_ms, now_ms, until_ms
        self._codes: list[int] = events.sensor.codes[rows].tolist()
        self.sensors = {code: sensors[events.sensor.names[code]] for code in set(self._codes)}
        """By their codes in the delivery."""
        self.read: set[int] = set()
        """The codes of those that a rule has asked for."""
        self.unclear: set[str] = set()
        """The sensors whose values meant nothing to it. Their events are left to be rejected."""

    @cached_property
    def first_ms(self) -> int:
        return max(self._since_ms, self._believed(int(self._events.time_ms[self._rows].min())))

    def _believed(self, time_ms: int) -> int:
        return time_ms if time_ms <= self._until_ms else self.now_ms

    def reports(self, is_wanted: Callable[[SensorInfo], bool]) -> list[Report]:
        """In time order. Blocks of samples and heartbeats are left out."""
        codes = {code for code, info in self.sensors.items() if is_wanted(info) and not is_heartbeat(info.sensor)}
        if not codes:
            return []
        self.read |= codes
        own = self._events.take(self._rows[[code in codes for code in self._codes]])
        reports = [
            Report(self.sensors[code], self._believed(time_ms), value)
            for code, (_, _, time_ms, value) in zip(own.sensor.codes.tolist(), own.tolist(), strict=True)
            if time_ms >= self._since_ms and not isinstance(value, Block)
        ]
        return sorted(reports, key=attrgetter("time_ms"))
