"""What the rhythm of a recording's rows says about its modality."""

from dataclasses import dataclass

import numpy as np

from clan_model.events import MISSING_WORDS, Events, Modality
from clan_model.times import MINUTE_MS, SECOND_MS

_NUMERIC_SHARE = 0.95
_SLOWEST_KIT_MS = 5 * MINUTE_MS


@dataclass(frozen=True)
class Cadence:
    modality: Modality | None
    step_ms: int | None = None
    """The usual time between rows, where sensors are read at a steady rate and not when they change."""


def cadence_of(events: Events) -> Cadence:
    """Numbers many times a second are a wearable's. Rows of several numbers about once a minute are a kit's."""
    if events.block is not None:
        return Cadence("wearable")
    missing = np.array([word in MISSING_WORDS for word in events.word.names])[events.word.codes]
    numeric = ~np.isnan(events.number)
    if numeric.sum() < _NUMERIC_SHARE * (~missing).sum() or np.isin(events.number[numeric], (0, 1)).all():
        return Cadence("ambient")
    # Fixes come at the receiver's own rate, which says nothing about the kit's.
    own = np.array([name != "speed" for name in events.sensor.names])[events.sensor.codes]
    rows = np.unique((events.home.codes[own] << 43) + events.time_ms[own])
    steps = np.diff(rows)[np.diff(rows >> 43) == 0]
    if not len(steps):
        return Cadence(None)
    step_ms = int(np.median(steps))
    if step_ms < SECOND_MS:
        return Cadence("wearable", step_ms)
    if step_ms <= _SLOWEST_KIT_MS and own.sum() >= 2 * len(rows):
        return Cadence("crowdsensing", step_ms)
    return Cadence(None)
