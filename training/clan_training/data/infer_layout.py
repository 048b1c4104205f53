"""Works out from training events what kind each sensor is, and how its readings are scaled."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from clan_model.core import Flags, InputError, Ints, check_zone, group_rows, zone_named
from clan_model.events import (
    MAX_CHANNELS,
    MISSING_WORDS,
    Events,
    Layout,
    ModalityName,
    Names,
    Sensor,
    is_heartbeat,
    is_on,
    name_key,
    state_name,
)
from clan_model.windows import MODALITIES
from clan_training.data.infer_rates import numeric_sensor, sampled_sensors, sampled_window

MAX_STATES = 16
_CLEAN_SHARE = 0.9
"""A sensor is of a kind when this share of its values fit. The rest are dirt."""
_MOSTLY_ON = 0.8
_SWITCH_STATES: dict[bool | None, str] = {True: "on", False: "off"}


def infer_layout(
    events: Events, timezone: str, modality: ModalityName = "ambient", window_ms: int | None = None
) -> Layout:
    """By names and values alone, with no sensor map. `window_ms` is the length of a wearable's or a kit's windows."""
    if MODALITIES[modality].is_installed:
        return ambient_layout([sensor for sensor, _ in ambient_sensors(events)], timezone)
    sensors = _checked(sampled_sensors(events))
    return Layout(sensors, _zone(timezone), sampled_window(list(sensors), modality, window_ms), modality)


def ambient_layout(sensors: Sequence[Sensor], timezone: str) -> Layout:
    return Layout(_checked(sensors), _zone(timezone))


def _zone(name: str) -> str:
    check_zone(name)
    return zone_named(name).key


def _checked(sensors: Sequence[Sensor]) -> tuple[Sensor, ...]:
    channels = sum(len(sensor.channels) for sensor in sensors)
    if not 0 < channels <= MAX_CHANNELS:
        remedy = ". Write a map with `clan inspect --write-sensors`, and give the others the type `ignore`"
        problem = f"the data has {channels} usable sensor channels; a bundle takes 1 to {MAX_CHANNELS}"
        raise InputError(problem + remedy if channels else problem)
    return tuple(sorted(sensors, key=lambda sensor: name_key(sensor.name)))


def ambient_sensors(events: Events) -> list[tuple[Sensor, Events]]:
    """Each sensor that reports anything, with those of its events that do."""
    if events.block is not None and events.block.astype(bool).any():
        raise InputError("the data holds blocks of samples; train it with --modality wearable")
    spans = spans_of(events)
    events = events.take(~np.array([word in MISSING_WORDS for word in events.word.names], bool)[events.word.codes])
    spelled = Names.of(name_key(name) for name in events.sensor.names).codes[events.sensor.codes]
    found = ((events.sensor.names[events.sensor.codes[rows[0]]], events.take(rows)) for _, rows in group_rows(spelled))
    return [(_infer(name, own, spans), own) for name, own in found if not is_heartbeat(name)]


def spans_of(events: Events) -> Ints:
    """The first and last time of each home."""
    spans = np.zeros((len(events.home.names), 2), np.int64)
    for home, rows in group_rows(events.home.codes):
        spans[home] = events.time_ms[rows[[0, -1]]]
    return spans


def _infer(name: str, events: Events, spans: Ints) -> Sensor:
    numbers = events.number[~np.isnan(events.number)]
    if len(numbers) >= _CLEAN_SHARE * len(events) and not np.isin(numbers, (0, 1)).all():
        return numeric_sensor(name, numbers)

    values = [value for *_, value in events.tolist()]
    spelling = {value: _SWITCH_STATES.get(is_on(value), state_name(value)) for value in set(values)}
    states = [spelling[value] for value in values]
    counts = Counter(states)
    others = [count for state, count in counts.items() if state not in ("on", "off")]
    only_dirt = max(others, default=0) < 3 and sum(others) <= (1 - _CLEAN_SHARE) * len(states)
    if counts["off"] and only_dirt:
        # Windows show departures from a sensor's usual state, so one that is mostly on is turned over.
        mostly_on = share_on(events, np.array(states) == "on", spans) > _MOSTLY_ON
        return Sensor(name, "binary", 1.0, 0.0, 1.0) if mostly_on else Sensor(name, "binary")
    if len(counts.keys() - {"", "off"}) <= 1 and (not counts["off"] or counts[""]):
        return Sensor(name, "firing")
    named = [state for state, _ in Counter(map(state_name, values)).most_common() if state][:MAX_STATES]
    return Sensor(name, "state", rest=-1.0, states=tuple(sorted(named)))


def share_on(events: Events, on: Flags, spans: Ints) -> float:
    on_ms = all_ms = 0
    for home, rows in group_rows(events.home.codes):
        start, end = spans[home].tolist()
        held_ms = np.diff(events.time_ms[rows], prepend=start, append=end)
        on_ms += int(held_ms[np.concatenate([~on[rows[:1]], on[rows]])].sum())
        all_ms += end - start
    return on_ms / max(all_ms, 1)
