"""Windows that are kept for longer than a model: an alert's evidence, and what carers have taught."""

import zlib
from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from clan_model.adaptation.recent import Sketch
from clan_model.core.arrays import Floats
from clan_model.events.kit import match
from clan_model.events.layout import Layout
from clan_model.events.sensor_map import SensorInfo, SensorMap
from clan_model.windows.modality import modality_of


class Exemplar(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    channels: tuple[str, ...]
    data: bytes
    """Channels x steps of little-endian float32, compressed."""

    @classmethod
    def of(cls, window: Floats, layout: Layout) -> Self:
        return cls(tuple(layout.channels), zlib.compress(window.astype("<f4").tobytes(), 1))

    @property
    def window(self) -> Floats:
        return np.frombuffer(zlib.decompress(self.data), "<f4").reshape(len(self.channels), -1)


def _like(info: SensorInfo, layout: Layout) -> str | None:
    at = match(info, layout) if info.has_room or info.has_type else -1
    return layout.sensors[at].name if at >= 0 else None


def as_windows(exemplars: Sequence[Exemplar], layout: Layout, sensors: SensorMap | None = None) -> Floats:
    """For a layout that may have another number of steps, or other sensors. Those are matched by room and type."""
    sensors = sensors or SensorMap("", [layout.sensor_table])
    windows = np.full((len(exemplars), len(layout.channels), layout.steps), modality_of(layout).missing, np.float32)
    row_of = {channel: row for row, channel in enumerate(layout.channels)}
    for window, exemplar in zip(windows, exemplars, strict=True):
        old = exemplar.window
        columns = np.linspace(0, old.shape[1] - 1, layout.steps).round().astype(int)
        for channel, values in zip(exemplar.channels, old[:, columns], strict=True):
            if channel in row_of:
                window[row_of[channel]] = values
            elif (like := _like(sensors[channel], layout)) and like not in exemplar.channels:
                window[row_of[like]] = np.maximum(window[row_of[like]], values)
    return windows


class Evidence(Struct, frozen=True, forbid_unknown_fields=True):
    """One unusual window of an episode, or with `known` its most novel one."""

    home: str
    alert: str
    end_ms: int
    observed: Exemplar
    known: Exemplar | None = None
    """The nearest window of the bank."""
    known_activity: str | None = None
    step_ms: int = 0
    context: int = 0
    """How many of the first columns are not steps in time."""
    window_end_ms: int = 0
    """Of the most novel window, whose `end_ms` is 0."""
    earlier: list[Sketch] = []
    """The times in the week before that the same thing happened, whether or not they alerted."""
