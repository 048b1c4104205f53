"""Ambient windows, cut from event logs, for many homes at once.

A window is channels x steps. Its rows are the sensors' channels and then the clock; its columns are
`CONTEXT_COLUMNS` and then the fine steps, oldest first. Sums are taken in integers, so a window has
the same bits whatever is cut beside it.
"""

from collections.abc import Sequence

import numpy as np

from clan_model.core.arrays import TIME_BITS, TIME_MASK, Flags, Floats, Ints, concatenated_ranges, pack, preceding
from clan_model.core.times import MINUTE_MS, SECOND_MS, local_ms
from clan_model.events.kit import Kit
from clan_model.events.layout import CONTEXT_COLUMNS, Layout
from clan_model.windows.grid import set_clock
from clan_model.windows.log import EventLog
from clan_model.windows.signals import Signals

MAX_LEVEL = 20
"""A numeric reading is capped at this many times its usual range."""

_UNIT = 1024
_FIRING_MS = 5 * SECOND_MS
_RECENCY_UNIT_MS = 30 * SECOND_MS
_BUSY_CHANGES_PER_MINUTE = 10


def change_rate(changes: Floats, minutes: float) -> Floats:
    """0 for no change and about 1 for a busy sensor."""
    rate: Floats = np.log1p(changes) / np.log1p(_BUSY_CHANGES_PER_MINUTE * minutes)
    return rate


class AmbientCutter:
    """Each channel of each log as a step function of time, with its running integral."""

    def __init__(self, logs: Sequence[EventLog], layout: Layout, kits: Sequence[Kit] = ()) -> None:
        """`kits` are needed where a log has sensors of its home's own."""
        self._layout = layout
        sensors, self._channels = len(layout.sensors), len(layout.sensor_channels)
        self.signals = Signals(logs, layout, kits)
        key, reading = self.signals.of_layout()

        # A sensor with named states has a channel for each, so its entries are used several times.
        source = (np.arange(len(logs))[:, None] * sensors + layout.sensor_of_channel).ravel()
        starts = np.searchsorted(key, pack(source, 0))
        lengths = np.searchsorted(key, pack(source + 1, 0)) - starts
        rows = concatenated_ranges(starts, lengths)
        series = np.repeat(np.arange(len(source)), lengths)
        sensor, reading = source % sensors, reading[rows]
        state = np.tile(layout.state_of_channel, len(logs)).repeat(lengths)
        low, high = (layout.scales[sensor, at].repeat(lengths) for at in (0, 1))
        scaled = ((reading - low) / (high - low)).clip(-MAX_LEVEL, MAX_LEVEL)
        level = np.rint(np.where(state < 0, scaled, reading == state) * _UNIT).astype(np.int64)

        times = key[rows] & TIME_MASK
        firing, numeric = (layout.of_kind[kind][sensor].repeat(lengths) for kind in ("firing", "numeric"))
        changed: Flags = (times > 0) & ~numeric & (firing | (level != preceding(level)))
        self.key = pack(series, times)
        self.level = np.where(firing, 0, level)
        # The sum may wrap around. Only differences within a series are read, and those stay exact.
        area = np.concatenate([[0], self.level[:-1] * np.diff(self.key)])
        self._integral = np.cumsum(area + (firing & changed) * (_FIRING_MS * _UNIT))
        self._changes = np.cumsum(changed)
        self._last_change = np.maximum.accumulate(np.where(changed | (times == 0), self.key, 0))

    def cut(self, log: Ints, end_ms: Ints) -> Floats:
        """The window of `logs[log[i]]` that ends just before `end_ms[i]`, for each `i`."""
        layout, spec = self._layout, self._layout.window
        fine = np.arange(spec.fine_steps, -1, -1) * spec.step_ms
        back = np.concatenate([[spec.lookback_ms, spec.near_ms, spec.recent_ms], fine])
        far, near, recent, start, end = 0, 1, 2, 3, -1

        # Overlapping windows share most of their step boundaries, so each is looked up once.
        points, point = np.unique(pack(log[:, None], end_ms[:, None] - back), return_inverse=True)
        series = (points >> TIME_BITS) * self._channels + np.arange(self._channels)[:, None]
        query = pack(series, points & TIME_MASK)
        at = np.searchsorted(self.key, query) - 1
        integral = (self._integral[at] + self.level[at] * (query - self.key[at]))[:, point]

        def changes(since: int, span_ms: int) -> Floats:
            count: Floats = self._changes[at[:, point[:, end]]] - self._changes[at[:, point[:, since]]]
            return change_rate(count, span_ms / MINUTE_MS)

        last = at[:, point[:, end]]
        idle_ms = np.minimum(query[:, point[:, end]] - self._last_change[last], spec.lookback_ms)
        recency = 1 - np.log1p(idle_ms / _RECENCY_UNIT_MS) / np.log1p(spec.lookback_ms / _RECENCY_UNIT_MS)
        numeric = layout.of_kind["numeric"][layout.sensor_of_channel]

        windows = np.empty((len(end_ms), len(layout.channels), layout.steps), np.float32)
        rows = windows[:, : self._channels].transpose(1, 0, 2)
        rows[..., 0] = (integral[..., end] - integral[..., far]) / (spec.lookback_ms * _UNIT)
        rows[..., 1] = (integral[..., end] - integral[..., near]) / (spec.near_ms * _UNIT)
        rows[..., 2] = changes(start, spec.length_ms)
        rows[..., 3] = changes(recent, spec.recent_ms)
        rows[..., 4] = np.where((self.level[last] > 0) & ~numeric[:, None], 1, recency)
        rows[..., len(CONTEXT_COLUMNS) :] = np.diff(integral[..., start:]) / (spec.step_ms * _UNIT)
        np.minimum(rows, MAX_LEVEL, out=rows)
        set_clock(windows, slice(None), local_ms(end_ms, layout.zone), layout)
        return windows
