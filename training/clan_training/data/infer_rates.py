"""Works out the channels, rates and window of a wearable or a crowdsensing kit."""

import numpy as np
from msgspec.structs import replace

from clan_model.core import MINUTE_MS, SECOND_MS, Floats, InputError, Ints, group_rows, pack
from clan_model.events import (
    OFF_WORDS,
    ON_WORDS,
    SHORTEST_GAP_MS,
    Events,
    ModalityName,
    Sensor,
    WindowSpec,
    axis_names,
    longest_gap_ms,
    name_key,
)
from clan_model.windows import MODALITIES

WEARABLE_WINDOW_MS = 2_560
KIT_WINDOW_MS = 10 * MINUTE_MS

_STEPS_MS = (20, 25, 40, 50, 100, 200)
"""A wearable's grid is the coarsest of these that loses nothing, and never finer than a body moves."""
_WILD = 100
"""Times the spread of the middle nine tenths. Error codes such as -9999 lie out there."""


def numeric_sensor(name: str, numbers: Floats) -> Sensor:
    low, rest, high = np.quantile(numbers, [0.01, 0.5, 0.99]).tolist()
    if high == low:
        low, high = float(numbers.min()), float(numbers.max())
    return Sensor(name, "numeric", low, high if high > low else low + max(abs(low), 1), rest)


def sampled_sensors(events: Events) -> list[Sensor]:
    """A sensor for each axis of the blocks, and for each name that reports numbers or on and off."""
    channels: dict[str, tuple[str, list[Ints], list[Floats]]] = {}
    switches = {}

    def add(name: str, when: Ints, values: Floats) -> None:
        _, whens, parts = channels.setdefault(name_key(name), (name, [], []))
        whens.append(when)
        parts.append(values)

    when = pack(events.home.codes, events.time_ms)
    switched = np.array([word in ON_WORDS | OFF_WORDS for word in events.word.names], bool)[events.word.codes]
    for code, rows in group_rows(events.sensor.codes):
        name = events.sensor.names[code]
        if switched[rows].mean() > 0.5:
            switches[name_key(name)] = Sensor(name, "binary")
        elif len(numbered := rows[~np.isnan(events.number[rows])]):
            add(name, when[numbered], events.number[numbered])
        if events.block is not None and len(dense := rows[events.block[rows].astype(bool)]):
            axes = int(np.bincount([block.axes for block in events.block[dense]]).argmax())
            fitting = [
                (at, block) for at, block in zip(when[dense], events.block[dense], strict=True) if block.axes == axes
            ]
            times = np.concatenate([at + block.offsets_ms for at, block in fitting])
            for axis, values in zip(
                axis_names(name, axes), np.concatenate([b.values for _, b in fitting]).T, strict=True
            ):
                add(axis, times, values)
    found = [_sampled(name, np.concatenate(times), np.concatenate(parts)) for name, times, parts in channels.values()]
    return [*filter(None, found), *(sensor for key, sensor in switches.items() if key not in channels)]


def _sampled(name: str, when: Ints, values: Floats) -> Sensor | None:
    values = values[np.isfinite(values)]
    if not len(values):
        return None
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95]).tolist()
    tame = values[np.abs(values - middle) <= _WILD * (high - low)] if high > low else values
    waits = np.diff(np.sort(when)).astype(np.float64)
    waits = (
        waits[waits <= max(SHORTEST_GAP_MS, 5 * float(np.median(waits)))] if len(waits) else np.full(1, 1.0 * MINUTE_MS)
    )
    return replace(numeric_sensor(name, tame), period_ms=round(float(waits.mean()), 2))


def sampled_window(sensors: list[Sensor], modality: ModalityName, window_ms: int | None) -> WindowSpec:
    if not MODALITIES[modality].is_dense:
        steps = round((window_ms or KIT_WINDOW_MS) / MINUTE_MS)
        if not 2 <= steps <= 10:
            raise InputError("a crowdsensing window lasts from 2 to 10 minutes")
        return WindowSpec(MINUTE_MS, steps, MINUTE_MS, 0, 0, (steps + 1) * MINUTE_MS, 2 * MINUTE_MS)
    period_ms = min((sensor.period_ms for sensor in sensors if sensor.period_ms), default=np.inf)
    if period_ms > 1.1 * _STEPS_MS[-1]:
        raise InputError("a wearable needs a sensor with 5 samples a second or more; try --modality crowdsensing")
    step_ms = max(step for step in _STEPS_MS if step <= max(1.1 * period_ms, _STEPS_MS[0]))
    steps, gaps_ms = round((window_ms or WEARABLE_WINDOW_MS) / step_ms), [*map(longest_gap_ms, sensors)]
    if not (steps >= 12 and steps * step_ms <= 30 * SECOND_MS):
        raise InputError("a wearable window lasts from 12 samples to 30 seconds")
    return WindowSpec(step_ms, steps, SECOND_MS, 0, 0, steps * step_ms + max(gaps_ms), min(gaps_ms))
