"""Draws up the sensor map of a recording, from names, from what its files say, and from how each sensor behaves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from msgspec.structs import replace

from clan_model.care import behaviour_in
from clan_model.core import DAY_MS, Floats, InputError, group_rows
from clan_model.events import (
    SWITCHES,
    Events,
    Layout,
    Router,
    Sensor,
    SensorInfo,
    SensorMap,
    SensorRow,
    SensorTable,
    homes_and_sensors,
    name_key,
    read_events,
)
from clan_model.windows import log_of
from clan_training.data.device_hints import row_from
from clan_training.data.infer_layout import ambient_sensors
from clan_training.data.infer_switch import as_switch
from clan_training.data.recording import Recording

_WATCHED_MS = 14 * DAY_MS
"""Of each home's last days, for doors and timers."""
_LEAST_RISES, _LEAST_FALLS = 12, 3
_FALLS_TO_A_CHANGE = 20
"""A battery runs down by at least so many steps before it is changed."""
_MOSTLY = 0.8
_RESET = 0.1
"""A meter that starts again each day or month falls to this share of its reading, or less."""


@dataclass(frozen=True)
class Survey:
    rows: tuple[SensorRow, ...]
    """All that names alone would not give. A bundle keeps them."""
    events: Events
    """With renamed sensors under their former names, and without those that are ignored."""
    sensors: list[tuple[Sensor, Events]]
    """Of those events, with their rooms and types."""
    map_of: Callable[[str], SensorMap]
    has_ignored: bool


def survey(recording: Recording, given: SensorTable, front_doors: Sequence[str] = ()) -> Survey:
    rows = [row_from(sensor, hints) for sensor, hints in recording.hints.items()]
    people = [*given.rows, *_front_doors(recording.events, [*rows, *given.rows], front_doors)]
    router = Router([], SensorTable([*rows, *people]))
    map_of = cache(router.sensor_map)
    found = ambient_sensors(router.route(recording.events, map_of).events)
    rows += [row for sensor, own in found if (row := _of_values(sensor, own, _info(sensor, own, map_of)))]
    if missing := set(map(name_key, front_doors)) - {name_key(each.name) for each, _ in found if each.kind in SWITCHES}:
        raise InputError(f"--front-door: the data has no binary or firing sensor named {min(missing)!r}")

    first = _survey(recording.events, [*rows, *people], found)
    learnt = list(_of_behaviour(first))
    return _survey(recording.events, [*rows, *learnt, *people], None) if learnt else first


def _survey(events: Events, rows: list[SensorRow], found: list[tuple[Sensor, Events]] | None) -> Survey:
    router = Router([], SensorTable(rows))
    map_of = cache(router.sensor_map)
    routes = router.route(events, map_of)
    events = routes.events.take(~routes.ignored)
    sensors = []
    for sensor, own in ambient_sensors(events) if found is None or routes.ignored.any() else found:
        info = _info(sensor, own, map_of)
        typed = replace(sensor, room=info.room if info.has_room else None, type=info.type, thing=info.thing)
        sensors.append((as_switch(typed, own, info, events), own))
    return Survey(tuple(rows), events, sensors, map_of, bool(routes.ignored.any()))


def _info(sensor: Sensor, own: Events, map_of: Callable[[str], SensorMap]) -> SensorInfo:
    """In the home that uses it most."""
    return map_of(own.home.names[int(np.bincount(own.home.codes).argmax())])[sensor.name]


def _front_doors(events: Events, rows: list[SensorRow], named: Sequence[str]) -> list[SensorRow]:
    """Those that are named take the place of those that are guessed."""
    if not named:
        return []
    sensors = SensorMap("", [SensorTable(rows)])
    guessed = [name for name in events.sensor.names if sensors[name].is_front_door and sensors[name].source != "person"]
    return [*(SensorRow(name, type="door") for name in guessed), *(SensorRow(name, type="exit") for name in named)]


def _of_values(sensor: Sensor, own: Events, info: SensorInfo) -> SensorRow | None:
    """What a run of numbers is, where no person has said."""
    if sensor.kind != "numeric" or info.source == "person" or info.type == "ignore":
        return None
    runs = [own.number[rows][~np.isnan(own.number[rows])] for _, rows in group_rows(own.home.codes)]
    before, after = np.concatenate([run[:-1] for run in runs]), np.concatenate([run[1:] for run in runs])
    rises, falls = int((after > before).sum()), int((after < before).sum())
    if info.type != "climate" and _is_meter(before, after, rises, falls):
        return SensorRow(sensor.name, type="meter", source="behaviour", thing="meter")
    if info.type != "climate" and falls >= max(_LEAST_FALLS, _FALLS_TO_A_CHANGE * rises):
        return SensorRow(sensor.name, type="ignore", source="behaviour", thing="battery")
    if (info.type, info.source) == ("meter", "name") and falls >= max(rises / 2, _LEAST_RISES):  # It is watts.
        return SensorRow(sensor.name, type="appliance", source="behaviour")
    if not info.has_type or info.type in ("motion", "presence", "door", "exit"):
        return SensorRow(sensor.name, type="climate", source="behaviour")
    return None


def _is_meter(before: Floats, after: Floats, rises: int, falls: int) -> bool:
    drops = ((after < before) & (after > _RESET * before)).sum()
    return bool(rises >= max(_LEAST_RISES, _MOSTLY * (rises + falls)) and drops <= rises / 100)


def _of_behaviour(found: Survey) -> Iterator[SensorRow]:
    """What the engine would learn of doors and timers, from each home's last days."""
    switches = tuple(sensor for sensor, _ in found.sensors if sensor.kind in SWITCHES)
    infos = [(home, found.map_of(home)[name]) for home, name in homes_and_sensors(found.events)[0]]
    homes = {home for home, info in infos if info.may_be_exit or info.may_be_timer}
    if not switches or not homes:
        return
    layout, events = Layout(switches), found.events
    for code, rows in group_rows(events.home.codes):
        if (home := events.home.names[code]) not in homes:
            continue
        recent = events.take(rows[events.time_ms[rows] > events.time_ms[rows[-1]] - _WATCHED_MS])
        sensors, read = SensorMap(home, [SensorTable(found.rows)]), read_events(recent, layout)
        behaviour_in(*log_of(read, read.usable, sensors))
        for name in sensors.own.learnt:
            info = sensors[name]
            yield SensorRow(name, type=info.type, home=home, source="behaviour", thing=info.thing or None)
