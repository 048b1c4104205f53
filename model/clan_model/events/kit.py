"""Matches a home's sensors to a layout's, where their names differ."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from clan_model.core.arrays import Flags, Floats, Ints
from clan_model.core.times import HOUR_MS, MINUTE_MS
from clan_model.events.events import name_key
from clan_model.events.layout import SWITCHES, UNAVAILABLE, Layout, Sensor, SensorKind, Signature, traits_of
from clan_model.events.sensor_map import IGNORED, SensorInfo, SensorMap
from clan_model.events.sensor_names import Room, SensorType, words_of

MAX_OWN_SENSORS = 256
"""Of one home, for one model."""

_HOLDS_MS: dict[SensorType, int] = {"motion": 10 * MINUTE_MS, "presence": 3 * HOUR_MS}
"""For a sensor whose like training has not seen."""
_ONE_OF_A_KIND: tuple[SensorType, ...] = ("door", "appliance", "alarm", "climate")
"""A kettle cannot stand for a microwave, as one motion sensor can for another in its room."""


def pooled(info: SensorInfo) -> Sensor | None:
    """The sensor that stands for this one, and for its like, in a layout by rooms."""
    # Behaviour may show later that such a door is an exit. It is in the right place either way.
    if info.type == "exit" or (info.may_be_exit and info.room in ("hall", "living")):
        return Sensor("outer door", "binary", room="hall", type="exit")
    if info.type == "alarm":
        return Sensor("alarm", "binary", type="alarm")
    if info.type == "climate":
        is_plain = info.has_room and info.thing in ("temperature", "humidity", "co2")
        name = f"{info.room} {info.thing}"
        return Sensor(name, "numeric", room=info.room, type="climate", thing=info.thing) if is_plain else None
    if not info.has_room or not info.shows_life:
        return None
    kind = _family(info.type)
    return Sensor(f"{info.room} {kind}", "binary", room=info.room, type=kind)


def _family(kind: SensorType | None) -> SensorType | None:
    return "motion" if kind == "presence" else kind


def _is_barely_seen(info: SensorInfo, layout: Layout) -> bool:
    return name_key(info.sensor) in map(name_key, layout.barely_seen)


def match(info: SensorInfo, layout: Layout) -> int:
    """The index of the layout's sensor that means the same as one that it does not know by name, or -1."""
    if not layout.knows_rooms or _is_barely_seen(info, layout):
        return -1
    if layout.by_rooms:
        names, wanted = [sensor.name for sensor in layout.sensors], pooled(info)
        # Many flats have no hall, and open into the living room.
        choices = [wanted.name, wanted.name.replace("hall", "living")] if wanted else []
        return next((names.index(name) for name in choices if name in names), -1)
    room = info.room if info.has_room else None
    alike = [at for at, sensor in enumerate(layout.sensors) if _can_stand_for(sensor, room, info)]
    if len(alike) < 2:
        return alike[0] if alike else -1
    words = {*words_of(info.sensor), *words_of(info.name)}

    def likeness(at: int) -> tuple[bool, bool, float]:
        sensor = layout.sensors[at]
        other = set(words_of(sensor.name))
        return sensor.thing == info.thing, sensor.type == info.type, len(words & other) / max(len(words | other), 1)

    return max(alike, key=likeness)


def _can_stand_for(sensor: Sensor, room: Room | None, info: SensorInfo) -> bool:
    if sensor.kind == "state" or _family(sensor.type) != _family(info.type):
        return False
    if info.type in _ONE_OF_A_KIND and sensor.thing != info.thing:
        return False
    if info.type in ("exit", "alarm"):
        return True
    return sensor.room == room and bool(room or info.thing)


def takes(info: SensorInfo, layout: Layout) -> bool:
    """Whether a sensor of another name is logged. One that matches none is, if it can tell the rules something."""
    if layout.is_open or not layout.knows_rooms:
        return layout.is_open
    is_placed = info.room != "other" or info.source == "person" or _is_barely_seen(info, layout)
    return info.type in ("exit", "alarm") or (is_placed and info.shows_life) or match(info, layout) >= 0


def own_sensor(info: SensorInfo, layout: Layout) -> tuple[Sensor, int]:
    """How a home's own sensor is read, and its `match`."""
    at = match(info, layout)
    like = layout.sensors[at] if at >= 0 else Sensor("", "binary")
    kind: SensorKind = "numeric" if like.kind == "numeric" or (at < 0 and info.type == "climate") else "binary"
    hold_ms = like.hold_ms or (_HOLDS_MS.get(info.type, 0) if kind == "binary" and not like.rest else 0)
    return Sensor(info.sensor, kind, rest=like.rest, type=info.type, hold_ms=hold_ms), at


class Kit:
    """One home's sensors, as its log numbers them: first the layout's, then the home's own."""

    def __init__(self, layout: Layout, sensor_map: SensorMap, own: Sequence[Signature] = ()) -> None:
        self.layout, self.sensor_map, self.own = layout, sensor_map, tuple(own)
        self.index: dict[str, int] = {}
        """By the key of its name, each own sensor that is in use. A change of type or of bundle may retire one."""
        self.sensors, self.traits, self.is_binary = layout.sensors, layout.traits, layout.of_kind["binary"]
        self._matches: list[int] = []
        for signature in own:
            sensor, at = own_sensor(info := sensor_map.stated(signature[0]), layout)
            if sensor.signature == signature and not layout.knows(sensor.name) and takes(info, layout):
                self.index[name_key(sensor.name)] = len(self.sensors)
            else:
                sensor, at = Sensor(sensor.name, "binary" if signature[1] == "binary" else "numeric"), -1
            self.sensors += (sensor,)
            self._matches.append(at)
        if own:
            self.traits = traits_of(self.sensors)
            self.is_binary = np.array([sensor.kind == "binary" for sensor in self.sensors])

    @cached_property
    def matches(self) -> Ints:
        """For each sensor, the layout's that it feeds, or -1."""
        return np.array([*range(len(self.layout.sensors)), *self._matches])

    @property
    def in_use(self) -> list[Sensor]:
        """Those whose events can reach the log."""
        named = () if self.layout.by_rooms else self.layout.sensors
        heard = [*named, *(self.sensors[at] for at in self.index.values())]
        return [sensor for sensor in heard if self.sensor_map[sensor.name].type not in IGNORED]

    def with_sensors(self, names: Iterable[str]) -> "Kit":
        new = {name_key(name): name for name in names if name_key(name) not in self.index}
        added = [own_sensor(self.sensor_map.stated(name), self.layout)[0].signature for name in new.values()]
        own = [*self.own, *added][:MAX_OWN_SENSORS]
        return Kit(self.layout, self.sensor_map, own) if len(own) > len(self.own) else self

    def shows_life(self, sensor: Sensor) -> bool:
        return sensor.kind in SWITCHES and self.sensor_map[sensor.name].shows_life

    @property
    def moving(self) -> list[int]:
        return [at for at, sensor in enumerate(self.sensors) if self.shows_life(sensor)]

    def is_timed(self, sensor: Ints, reading: Floats) -> Flags:
        """Whether the time of each of these last readings may matter to windows long after it."""
        may_run_out = (self.traits[sensor, 1] > 0) & (reading != 0)
        timed: Flags = may_run_out | (reading == UNAVAILABLE) | (sensor >= len(self.layout.sensors))
        return timed
