"""Which code cuts a modality's windows, and which of those windows show anything."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from clan_model.arrays import Flags, Floats, Ints
from clan_model.eventlog import EventLog
from clan_model.events import Modality
from clan_model.layout import Layout
from clan_model.minutes import Minutes
from clan_model.resampling import Samples
from clan_model.windows import Signals

_MOTIONLESS = 0.02
"""Of a channel's usual range. A watch on a table stays within this."""


class Cutter(Protocol):
    def cut(self, log: Ints, end_ms: Ints) -> Floats:
        """The window of `logs[log[i]]` that ends just before `end_ms[i]`, for each `i`."""


_CUTTERS: dict[Modality, Callable[[Sequence[EventLog], Layout], Cutter]] = {
    "ambient": Signals,
    "wearable": Samples,
    "crowdsensing": Minutes,
}


def cutter_of(logs: Sequence[EventLog], layout: Layout) -> Cutter:
    return _CUTTERS[layout.modality](logs, layout)


def _movement(windows: Floats, layout: Layout) -> Floats:
    low, high, _ = layout.scales[layout.fast].T
    return np.asarray(np.nan_to_num(np.ptp(windows[:, layout.fast], axis=2) / (high - low)).max(1))


def has_data(windows: Floats, layout: Layout) -> Flags:
    """Silence is information in a home. From a watch or a kit it is not, nor is a frozen signal."""
    if layout.modality == "wearable":
        return _movement(windows, layout) > 0
    if layout.modality == "crowdsensing":
        return np.asarray(np.isfinite(windows[:, : len(layout.sensors), -2:]).any((1, 2)))
    return np.ones(len(windows), bool)


def motionless(windows: Floats, layout: Layout) -> Flags:
    """Which wearable windows show no more than a sensor's noise."""
    return _movement(windows, layout) < _MOTIONLESS
