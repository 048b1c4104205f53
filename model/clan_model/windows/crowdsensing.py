"""Crowdsensing windows: each sensor's median in each minute, in its own units, and then the clock.

A minute with no reading is NaN, and so is one whose reading is wild.
"""

from collections.abc import Sequence

import numpy as np

from clan_model.core.arrays import Flags, Floats, Ints, concatenated_ranges, pack
from clan_model.core.times import local_ms
from clan_model.events.layout import MAX_WINDOW_VALUE, Layout
from clan_model.windows.grid import set_clock
from clan_model.windows.log import EventLog, joined

_FENCE = 3
"""Usual ranges beyond the usual range. Out there a reading is believed only if the next or last is too."""
_ABSURD = 1_000


class CrowdsensingCutter:
    def __init__(self, logs: Sequence[EventLog], layout: Layout) -> None:
        self._layout = layout
        self._key, self._reading = joined(logs, len(layout.sensors))

    def cut(self, log: Ints, end_ms: Ints) -> Floats:
        """The window of `logs[log[i]]` that ends just before `end_ms[i]`, for each `i`."""
        layout, spec, sensors = self._layout, self._layout.window, len(self._layout.sensors)
        series = log[:, None] * sensors + np.arange(sensors)
        edges = pack(series, end_ms[:, None])[..., None] - np.arange(spec.fine_steps, -1, -1) * spec.step_ms
        at = np.searchsorted(self._key, edges)
        # Rows about a step apart drift across the edges, so an empty step borrows from the end of the last.
        borrowed = np.searchsorted(self._key, edges[..., :-1] - spec.step_ms // 2)
        first = np.where(at[..., 1:] > at[..., :-1], at[..., :-1], borrowed).ravel()
        counts = at[..., 1:].ravel() - first
        values = self._reading[concatenated_ranges(first, counts)]
        values = values[np.lexsort((values, np.repeat(np.arange(len(counts)), counts)))]
        middle = np.where(counts > 0, np.cumsum(counts) - counts // 2 - 1, -1)

        windows = np.empty((len(end_ms), len(layout.channels), layout.steps), np.float32)
        windows[:, :sensors] = self._tamed(np.append(values, np.nan)[middle].reshape(borrowed.shape))
        set_clock(windows, slice(None), local_ms(end_ms, layout.zone), layout)
        return windows

    def _tamed(self, levels: Floats) -> Floats:
        low, high, _ = self._layout.scales.T[..., None]
        beyond = np.maximum(low - levels, levels - high) / (high - low)
        outside = np.pad(beyond > _FENCE, ((0, 0), (0, 0), (1, 1)))
        lone = outside[..., 1:-1] & ~outside[..., :-2] & ~outside[..., 2:]
        return np.where(lone | (beyond > _ABSURD), np.nan, levels.clip(-MAX_WINDOW_VALUE, MAX_WINDOW_VALUE))


def has_readings(windows: Floats, layout: Layout) -> Flags:
    """Whether any sensor has reported in a window's last two steps."""
    return np.asarray(np.isfinite(windows[:, : len(layout.sensors), -2:]).any((1, 2)))
