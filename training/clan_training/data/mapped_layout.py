"""Chooses what a bundle's windows show: each sensor of one kit, or each room and type of several."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache

import numpy as np
from msgspec import structs

from clan_model.core import DAY_MS, HOUR_MS, InputError, Ints, group_rows
from clan_model.events import (
    Events,
    Layout,
    ModalityName,
    Router,
    Sensor,
    SensorTable,
    SensorType,
    homes_and_sensors,
    name_key,
    pooled,
)
from clan_training.data.infer_layout import ambient_layout, infer_layout, spans_of
from clan_training.data.infer_map import Survey
from clan_training.data.infer_rates import numeric_sensor
from clan_training.data.recording import Recording

_ONE_KIT = 0.7
"""Homes have one kit if a sensor of one has at least this chance of a namesake in the same room of another."""
_PLACED = 0.7
"""Rooms are of no use unless this share of the events has one."""
_COMMON = 1 / 3
"""The share of homes that must make use of a type in a room, unless it is one of `_ALWAYS`."""
_ALWAYS: tuple[SensorType, ...] = ("motion", "exit", "alarm")

_TELLING: tuple[SensorType, ...] = ("alarm", "exit", "hob", "water")
"""Such a sensor stays however little was seen of it, since its use matters most when it is rare."""
_LEAST_DAYS, _LEAST_READINGS = 3, 10
_JUDGED_DAYS = 5
"""In a shorter recording every sensor is barely seen."""
_NEW = 2 / 3
"""A sensor that is first heard after this share of the recording has just been put up."""
_BRIEF_MS = HOUR_MS


def _has_several_kits(found: Survey) -> bool:
    infos = [(home, found.map_of(home)[sensor]) for home, sensor in homes_and_sensors(found.events)[0]]
    pairs = {(home, (name_key(info.sensor), info.room)) for home, info in infos}
    homes, counts = len({home for home, _ in pairs}), Counter(sensor for _, sensor in pairs).values()
    return sum(count * (count - 1) for count in counts) < _ONE_KIT * (homes - 1) * len(pairs)


def mapped_layout(found: Survey, timezone: str, by_rooms: bool | None = None) -> Layout:
    spans = spans_of(found.events)
    rare = [sensor.name for sensor, own in found.sensors if _is_left_out(sensor, own, spans)]
    kept = [(sensor, own) for sensor, own in found.sensors if sensor.name not in rare]
    if by_rooms or (by_rooms is None and _has_several_kits(found)):
        pools, share = _pools(found, kept)
        if by_rooms and not pools:
            raise InputError("--by-rooms: no sensor's room is known; give them with --sensors")
        if by_rooms or share >= _PLACED:
            return structs.replace(ambient_layout(pools, timezone), sensor_map=found.rows, by_rooms=True)
    if not kept and found.has_ignored:
        raise InputError("no sensor says anything about the resident; if one does, give its type with --sensors")
    layout = ambient_layout([sensor for sensor, _ in kept], timezone)
    return structs.replace(layout, sensor_map=found.rows, barely_seen=tuple(rare))


def _pools(found: Survey, sensors: list[tuple[Sensor, Events]]) -> tuple[list[Sensor], float]:
    """With the share of the switches' events that they take."""
    members: dict[Sensor, list[Events]] = defaultdict(list)
    for sensor, own in sensors:
        for code, rows in group_rows(own.home.codes):
            pool = pooled(found.map_of(own.home.names[code])[sensor.name])
            if pool and sensor.kind != "state" and (pool.kind == "numeric") == (sensor.kind == "numeric"):
                members[pool].append(own.take(rows))
    least_homes, spans, pools = _COMMON * len(np.unique(found.events.home.codes)), spans_of(found.events), []
    for pool, parts in members.items():
        homes = {int(part.home.codes[0]) for part in parts if not _is_barely_seen(part, spans)}
        if pool.type not in _ALWAYS and len(homes) < least_homes:
            continue
        if pool.kind == "numeric":
            numbers = np.concatenate([part.number for part in parts])
            scale = numeric_sensor(pool.name, numbers[~np.isnan(numbers)])
            pool = structs.replace(pool, low=scale.low, high=scale.high, rest=scale.rest)
        pools.append(pool)
    placed = sum(len(part) for pool, parts in members.items() if pool.kind != "numeric" for part in parts)
    return pools, placed / max(1, sum(len(own) for sensor, own in sensors if sensor.kind != "numeric"))


def _is_barely_seen(own: Events, spans: Ints) -> bool:
    days = len(np.unique(own.home.codes * DAY_MS + own.time_ms // DAY_MS))
    return bool(np.diff(spans).sum() >= _JUDGED_DAYS * DAY_MS and (days < _LEAST_DAYS or len(own) < _LEAST_READINGS))


def _is_lasting(sensor: Sensor, own: Events, spans: Ints) -> bool:
    """Whether it stays away from its rest for long. Those days would look novel, and raise the threshold for all."""
    if sensor.kind != "binary":
        return sensor.kind != "firing"
    away = np.array([sensor.reading(value) == 1 - sensor.rest for *_, value in own.tolist()])
    lengths = (
        np.diff(own.time_ms[rows], append=spans[code, 1])[away[rows]].sum() for code, rows in group_rows(own.home.codes)
    )
    return bool(sum(lengths) > _BRIEF_MS)


def _is_left_out(sensor: Sensor, own: Events, spans: Ints) -> bool:
    """One that was there all along and is seldom used stays, since its use is news."""
    if not _is_barely_seen(own, spans) or (sensor.type in _TELLING and sensor.kind != "numeric"):
        return False
    start_ms, end_ms = spans[own.home.codes[0]]
    return bool(own.time_ms[0] > start_ms + _NEW * (end_ms - start_ms)) or _is_lasting(sensor, own, spans)


def without_rare_states(recording: Recording, layout: Layout) -> Recording:
    """An alarm that stuck on once, or a tap that did, is not learnt as usual."""
    events, keep = recording.events, np.ones(len(recording.events), bool)
    spans = spans_of(events)
    for code, rows in group_rows(events.sensor.codes):
        at = layout.find(events.sensor.names[code])
        if at >= 0 and (sensor := layout.sensors[at]).type in _TELLING and sensor.kind == "binary":
            own = events.take(rows)
            keep[rows] = not (_is_barely_seen(own, spans) and _is_lasting(sensor, own, spans))
    return recording if keep.all() else replace(recording, events=events.take(keep), residents=None)


def carried_layout(
    events: Events, timezone: str, modality: ModalityName, window_ms: int | None, given: SensorTable
) -> Layout:
    """A watch or a kit has no rooms, so a map only renames its sensors or ignores them."""
    layout = infer_layout(as_corrected(Recording(events), given).events, timezone, modality, window_ms)
    return structs.replace(layout, sensor_map=given.rows)


def as_corrected(recording: Recording, given: SensorTable) -> Recording:
    """With the sensors that people have renamed under their former names, and without those that they ignore."""
    if not given.rows:
        return recording
    router = Router([], given)
    map_of = cache(router.sensor_map)
    routes = router.route(recording.events, map_of)
    pairs, pair_of = homes_and_sensors(routes.events)
    keep = ~(routes.ignored & np.array([map_of(home)[name].source == "person" for home, name in pairs])[pair_of])
    residents = None if recording.residents is None else recording.residents[keep]
    return replace(recording, events=routes.events.take(keep), residents=residents)
