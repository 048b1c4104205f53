"""Notices that a watch's clock has been set back.

Its blocks then repeat times that have been examined, just as blocks that are sent twice do. Only the samples tell the
two apart, so one from each second is kept for longer than the log keeps the rest.
"""

import numpy as np
from msgspec import field

from clan_model.core.arrays import Floats, Ints
from clan_model.core.stored import Stored
from clan_model.core.times import MINUTE_MS, SECOND_MS
from clan_model.events.blocks import Block
from clan_model.events.readings import Readings
from clan_model.windows.watermark import FUTURE_TOLERANCE_MS

_SPACING_MS = SECOND_MS
_KEPT = (FUTURE_TOLERANCE_MS + MINUTE_MS) // _SPACING_MS
"""A clock that is any faster has its blocks rejected."""


class Probes(Stored):
    channel: int = -1
    time_ms: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    sample: Floats = field(default_factory=lambda: np.zeros(0, np.float32))

    def find_step(self, read: Readings, rows: Ints) -> int | None:
        """Takes events in their order of arrival, up to the first that contradicts an earlier one. Gives its place."""
        blocks, channels = read.events.block, read.sensor[rows]
        if blocks is None:
            return None
        if self.channel < 0:
            self.channel = int(next((at for at in channels if read.layout.fast[at]), -1))
        last_ms = int(self.time_ms[-1]) if len(self.time_ms) else 0
        fresh: list[tuple[int, float]] = []
        places = np.flatnonzero(channels == self.channel)
        own = rows[places]
        for place, time_ms, block in zip(places, read.events.time_ms[own].tolist(), blocks[own], strict=True):
            if block and time_ms >= last_ms + _SPACING_MS:
                fresh.append((last_ms := time_ms, block.values[0, 0]))
            elif block and time_ms <= last_ms - _SPACING_MS:
                self._keep(fresh)
                if self._contradict(time_ms, block):
                    return int(place)
        self._keep(fresh)
        return None

    def _keep(self, fresh: list[tuple[int, float]]) -> None:
        if fresh:
            times, samples = zip(*fresh, strict=True)
            self.time_ms = np.concatenate([self.time_ms, times])[-_KEPT:]
            self.sample = np.concatenate([self.sample, np.array(samples, np.float32)])[-_KEPT:]
            fresh.clear()

    def _contradict(self, time_ms: int, block: Block) -> bool:
        spanned = self.sample[(self.time_ms >= time_ms) & (self.time_ms < time_ms + block.offsets_ms[-1])]
        return not np.isin(spanned[np.isfinite(spanned)], block.values[:, 0]).all()
