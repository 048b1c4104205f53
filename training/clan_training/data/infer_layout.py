"""Works out from training events what kind each sensor is, and how its readings are scaled."""

from collections import Counter

import numpy as np

from clan_model.core import Flags, InputError, Ints, group_rows, zone_named
from clan_model.events import (
    MAX_CHANNELS,
    MISSING_WORDS,
    Events,
    Layout,
    ModalityName,
    Names,
    Sensor,
    WindowSpec,
    is_heartbeat,
    name_key,
    state_name,
)
from clan_model.windows import MODALITIES
from clan_training.data.infer_rates import numeric_sensor, sampled_sensors, sampled_window

MAX_STATES = 16
_CLEAN_SHARE = 0.9
"""A sensor is of a kind when this share of its values fit. The rest are dirt."""
_MOSTLY_ON = 0.8


def infer_layout(
    events: Events, timezone: str, modality: ModalityName = "ambient", window_ms: int | None = None
) -> Layout:
    """`window_ms` is the length of a wearable's or a kit's windows."""
    installed = MODALITIES[modality].is_installed
    sensors = _ambient_sensors(events) if installed else sampled_sensors(events)
    channels = sum(len(sensor.channels) for sensor in sensors)
    if not 0 < channels <= MAX_CHANNELS:
        raise InputError(f"the data has {channels} usable sensor channels; a bundle takes 1 to {MAX_CHANNELS}")
    window = WindowSpec() if installed else sampled_window(sensors, modality, window_ms)
    ordered = tuple(sorted(sensors, key=lambda sensor: name_key(sensor.name)))
    return Layout(ordered, zone_named(timezone).key, window, modality)


def _ambient_sensors(events: Events) -> list[Sensor]:
    if events.block is not None and events.block.astype(bool).any():
        raise InputError("the data holds blocks of samples; train it with --modality wearable")
    spelled = Names.of(name_key(name) for name in events.sensor.names).codes[events.sensor.codes]
    spans = np.zeros((len(events.home.names), 2), np.int64)
    for home, rows in group_rows(events.home.codes):
        spans[home] = events.time_ms[rows[[0, -1]]]
    return [sensor for _, rows in group_rows(spelled) if (sensor := _infer(events.take(rows), spans))]


def _infer(events: Events, spans: Ints) -> Sensor | None:
    """`spans` has the first and last time of each home."""
    name = events.sensor.names[events.sensor.codes[0]]
    events = events.take(~np.array([word in MISSING_WORDS for word in events.word.names])[events.word.codes])
    if not len(events) or is_heartbeat(name):
        return None
    numbers = events.number[~np.isnan(events.number)]
    if len(numbers) >= _CLEAN_SHARE * len(events) and not np.isin(numbers, (0, 1)).all():
        return numeric_sensor(name, numbers)

    states = [state_name(value) for *_, value in events.tolist()]
    counts = Counter(states)
    others = [count for state, count in counts.items() if state not in ("on", "off")]
    only_dirt = max(others, default=0) < 3 and sum(others) <= (1 - _CLEAN_SHARE) * len(states)
    if counts["off"] and only_dirt:
        # Windows show departures from a sensor's usual state, so one that is mostly on is turned over.
        mostly_on = _share_on(events, np.array(states) == "on", spans) > _MOSTLY_ON
        return Sensor(name, "binary", 1.0, 0.0, 1.0) if mostly_on else Sensor(name, "binary")
    if len(counts.keys() - {"", "off"}) <= 1 and (not counts["off"] or counts[""]):
        return Sensor(name, "firing")
    named = [state for state, _ in counts.most_common() if state][:MAX_STATES]
    return Sensor(name, "state", rest=-1.0, states=tuple(sorted(named)))


def _share_on(events: Events, on: Flags, spans: Ints) -> float:
    on_ms = all_ms = 0
    for home, rows in group_rows(events.home.codes):
        start, end = spans[home].tolist()
        held_ms = np.diff(events.time_ms[rows], prepend=start, append=end)
        on_ms += int(held_ms[np.concatenate([~on[rows[:1]], on[rows]])].sum())
        all_ms += end - start
    return on_ms / max(all_ms, 1)
