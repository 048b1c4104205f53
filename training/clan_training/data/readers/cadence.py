"""What the rhythm of a recording's rows says about its modality."""

from dataclasses import dataclass

import numpy as np

from clan_model.core import MINUTE_MS, Ints, group_rows, pack
from clan_model.events import SPEED, Events, ModalityName

_SLOWEST_WEARABLE_MS = 220
_SLOWEST_KIT_MS = 5 * MINUTE_MS
_LEAST_IN_A_ROW = 1.5
"""A kit has this many numbers in a row, on average."""


@dataclass(frozen=True)
class Cadence:
    modality: ModalityName | None
    step_ms: int | None = None
    """The usual time between rows, where sensors are read at a steady rate and not when they change."""


def cadence_of(events: Events) -> Cadence:
    """Numbers many times a second are a wearable's. Rows of several numbers about once a minute are a kit's."""
    if events.block is not None:
        return Cadence("wearable")
    measured = ~np.isnan(events.number) & ~np.isin(events.number, (0, 1))
    when = pack(events.home.codes, events.time_ms)
    # Fixes come at the receiver's own rate, which says nothing about the kit's.
    sensors = [rows for code, rows in group_rows(events.sensor.codes) if events.sensor.names[code] != SPEED]
    gauges = [when[rows] for rows in sensors if measured[rows].any()]
    if 2 * len(gauges) <= len(sensors):
        return Cadence("ambient" if sensors else None)
    if (fastest_ms := min(map(_usual_step_ms, gauges))) <= _SLOWEST_WEARABLE_MS:
        return Cadence("wearable", round(fastest_ms))
    every = np.concatenate(gauges)
    step_ms, rows = _usual_step_ms(every), len(_steps_ms(every)) + 1
    if step_ms <= _SLOWEST_KIT_MS and len(every) >= _LEAST_IN_A_ROW * rows:
        return Cadence("crowdsensing", round(step_ms))
    return Cadence(None)


def _steps_ms(when: Ints) -> Ints:
    """Between the different times."""
    steps = np.diff(np.sort(when, kind="stable"))
    return np.asarray(steps[steps > 0])


def _usual_step_ms(when: Ints) -> float:
    steps = _steps_ms(when).astype(np.float64)
    return float(np.median(steps)) if len(steps) else np.inf
