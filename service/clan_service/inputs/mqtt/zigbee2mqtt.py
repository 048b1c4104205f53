"""zigbee2mqtt's topics. Each of a device's messages holds all its cached states, whichever of them changed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from clan_model.core import MINUTE_MS, SECOND_MS
from clan_model.events import guess
from clan_service.core.mqtt import Packet
from clan_service.inputs.decoding import SensorEvent, check_nesting, check_size
from clan_service.inputs.mqtt.hub import MAX_SENSORS, Hub, State, read_stamp

_SWITCHES = {
    "occupancy": "motion", "presence": "presence", "contact": "contact", "vibration": "vibration", "state": "switch",
    "smoke": "smoke", "gas": "gas", "carbon_monoxide": "carbon_monoxide", "water_leak": "leak", "sos": "sos",
    "battery_low": "battery_low",
}  # fmt: skip
"""What each exposed property is called here, in words that the sensor map knows."""
_READINGS = ("temperature", "humidity", "illuminance", "co2", "pm25", "voc", "power", "battery")
_MAY_SOUND = ("contact", "smoke", "gas", "carbon_monoxide", "water_leak", "sos")
"""Whatever else a device that is named as an alarm reports would pass for that alarm."""
_CALLS = ("emergency", "sos", "panic")
_NO_PRESSES = ("", "heartbeat", "wakeup")

_HEARTBEAT_MS = MINUTE_MS
_REPLAY_MS = 10 * SECOND_MS
"""A bridge sends its cache within this time of its start."""
_USUAL_TIMER_MS = 90 * SECOND_MS
_LONGEST_TIMER_MS = 10 * MINUTE_MS
"""The bridge ends a detector's `occupancy` by a timer, and sends that with the detection's `last_seen`."""


class _Expose(Struct):
    name: str = ""
    property: str = ""
    category: str | None = None
    value_on: Any = None
    features: list["_Expose"] = []


class _Definition(Struct):
    exposes: list[_Expose] = []


class _Listed(Struct):
    friendly_name: str
    disabled: bool = False
    definition: _Definition | None = None


_read_list = msgspec.json.Decoder(list[_Listed]).decode
_read_object = msgspec.json.Decoder(dict[str, Any]).decode


@dataclass
class _Device:
    sensors: set[str] = field(default_factory=set)
    seen_ms: int = 0
    is_offline: bool = False


def _object_in(payload: bytes) -> dict[str, Any]:
    """The bridge also publishes single attributes as plain text, which say nothing new."""
    if not payload.lstrip().startswith(b"{"):
        return {}
    check_size(payload)
    check_nesting(payload)
    return _read_object(payload)


def _is_online(payload: bytes) -> bool:
    return payload == b"online" or _object_in(payload).get("state") == "online"


def _flattened(exposes: list[_Expose]) -> Iterator[_Expose]:
    for expose in exposes:
        yield expose
        if not expose.property:  # A light or a switch, whose features lie at the top of its messages.
            yield from _flattened(expose.features)


def _state_of(expose: _Expose, value: object) -> State | None:
    if expose.name in _READINGS:
        return float(value) if isinstance(value, int | float) and abs(value) < 1e9 else None
    if expose.name not in _SWITCHES or not (isinstance(value, bool) or value in ("ON", "OFF")):
        return None
    # A contact is true while it is shut.
    on = expose.value_on if type(expose.value_on) is type(value) else expose.name != "contact"
    return "on" if value in (on, "ON") else "off"


class Zigbee2Mqtt(Hub):
    def __init__(self, home: str) -> None:
        super().__init__(home)
        self._listed: dict[str, dict[str, _Expose]] | None = None
        """By device and property. Messages that were queued come before the list, so it may not be known."""
        self._devices: dict[str, _Device] = {}
        self._is_online: bool | None = None
        self._restarted_ms = self._beat_ms = 0

    def read(self, path: str, packet: Packet) -> list[SensorEvent]:
        name, _, last = path.rpartition("/")
        if path == "bridge/state":
            was_online, self._is_online = self._is_online, _is_online(packet.payload)
            if was_online is False and self._is_online:
                self._restarted_ms = packet.arrived_ms
        elif path == "bridge/devices":
            self._take_list(packet.payload)
        elif last == "availability" and self._is_device(name):
            return self._read_availability(name, packet)
        elif self._is_device(path) and (fields := _object_in(packet.payload)):
            return self._read_fields(path, fields, packet)
        return []

    def heartbeats(self, now_ms: int) -> list[SensorEvent]:
        """The bridge's last will ends them."""
        if not self._is_online or abs(now_ms - self._beat_ms) < _HEARTBEAT_MS:
            return []
        self._beat_ms = now_ms
        return [self.event("heartbeat", now_ms)]

    def lose_touch(self) -> None:
        self._is_online = None

    def _take_list(self, payload: bytes) -> None:
        self._listed = None
        if payload:
            check_nesting(payload)
            self._listed = {
                each.friendly_name: {expose.property: expose for expose in _flattened(each.definition.exposes)}
                for each in _read_list(payload)
                if each.definition and not each.disabled
            }

    def _is_device(self, name: str) -> bool:
        """Groups and commands have topics beside the devices'."""
        if self._listed is not None:
            return name in self._listed
        return not name.startswith("bridge/") and {"set", "get"}.isdisjoint(name.split("/"))

    def _device(self, name: str) -> _Device:
        if len(self._devices) >= MAX_SENSORS:
            self._devices.clear()
        return self._devices.setdefault(name, _Device())

    def _read_availability(self, name: str, packet: Packet) -> list[SensorEvent]:
        device = self._device(name)
        device.is_offline = bool(packet.payload) and not _is_online(packet.payload)
        lost, time_ms = sorted(device.sensors) if device.is_offline else [], self.arrival(packet)
        return [event for sensor in lost for event in self.change(sensor, "unavailable", time_ms, is_replayed=False)]

    def _read_fields(self, name: str, fields: dict[str, Any], packet: Packet) -> list[SensorEvent]:
        device, seen_ms, time_ms = self._device(name), read_stamp(fields.get("last_seen")), self.arrival(packet)
        is_stale = seen_ms is not None and seen_ms < device.seen_ms <= packet.arrived_ms
        is_replayed = packet.is_retained or device.is_offline or is_stale
        may_be_cache = seen_ms is None and 0 <= packet.arrived_ms - self._restarted_ms < _REPLAY_MS
        if seen_ms and not is_replayed:
            if seen_ms != device.seen_ms:
                time_ms = device.seen_ms = seen_ms
            elif time_ms - seen_ms > _LONGEST_TIMER_MS:
                time_ms = seen_ms + _USUAL_TIMER_MS

        events = []
        for sensor, state in self._states(name, fields):
            device.sensors.add(sensor)
            events += self.change(sensor, state, time_ms, is_replayed or (may_be_cache and sensor not in self.states))
        if isinstance(action := fields.get("action"), str) and action not in _NO_PRESSES and not packet.is_retained:
            events.append(self.event(f"{name}/{'sos' if action in _CALLS else 'button'}", time_ms))
        return events

    def _states(self, name: str, fields: dict[str, Any]) -> Iterator[tuple[str, State]]:
        exposes = (self._listed or {}).get(name, {})
        for key, value in fields.items():
            expose = exposes.get(key) or _Expose(key, key)
            if (state := _state_of(expose, value)) is None or expose.category == "config":
                continue
            if expose.name == "state" and "power" in fields:  # A plug's relay stays on while its appliance is off.
                continue
            # A device with several endpoints has a property for each, such as `state_left`.
            sensor = f"{name}/{_SWITCHES.get(expose.name, expose.name)}{key.removeprefix(expose.name)}"
            if expose.name in _MAY_SOUND or guess(sensor).type != "alarm":
                yield sensor, state
