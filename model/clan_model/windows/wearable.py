"""Wearable windows: each channel's samples, whatever their rate and spacing, on one even grid.

Values keep the sensor's units, unless impacts are judged. A channel with a gap in the window is all NaN. Times are
compared as integers, so a window has the same bits whatever is cut beside it.
"""

from collections.abc import Sequence

import numpy as np

from clan_model.core.arrays import TIME_BITS, TIME_MASK, Flags, Floats, Ints, concatenated_ranges, group_rows, pack
from clan_model.core.times import SECOND_MS
from clan_model.events.layout import MAX_WINDOW_VALUE, Layout, WindowSpec
from clan_model.windows.log import EventLog, joined

_TICKS = 1_000
"""In a millisecond."""
_SERIES_TICKS = 1 << 32
_CLOSEST_SPACING = 0.8
"""Of the mean period. Radios stamp a burst as it arrives, so samples any closer are moved earlier."""
_CHUNK = 64
_MOTIONLESS = 0.02
"""Of a channel's usual range. A watch on a table stays within this."""

SPAN = WindowSpec(step_ms=40, fine_steps=125)
"""The acceleration that an impact is judged on. Its grid is coarse, so that slow and fast devices show the same."""
UNITS_OF_G = (1.0, 9.80665, 1_000.0)
"""What 1 g reads in g, in m/s² and in thousandths of g."""


class WearableCutter:
    def __init__(self, logs: Sequence[EventLog], layout: Layout) -> None:
        self._layout, self._axes = layout, layout.accelerometer
        self._key, reading = joined(logs, len(layout.sensors))
        self._reading = reading.clip(-MAX_WINDOW_VALUE, MAX_WINDOW_VALUE)

    def cut(self, log: Ints, end_ms: Ints) -> Floats:
        """The window of `logs[log[i]]` that ends just before `end_ms[i]`, for each `i`."""
        windows = self._cut(log, end_ms, np.arange(len(self._layout.sensors)), self._layout.window, bridge=False)
        if self._axes:
            windows[:, self._axes] = self._in_known_units(windows[:, self._axes])
        return windows

    def spans(self, log: Ints, end_ms: Ints) -> Floats:
        """Like `cut`, but a `SPAN` of acceleration in g. It bridges gaps, and is NaN before and after its samples."""
        spans = self._cut(log, end_ms, np.array(self._axes), SPAN, bridge=True)
        return self._in_known_units(spans) / np.float32(self._layout.sensors[self._axes[0]].gravity)

    def _in_known_units(self, felt: Floats) -> Floats:
        """A body feels about 1 g on average whatever it does, which tells a device's units."""
        known = self._layout.sensors[self._axes[0]].gravity
        units = np.array([known, *(unit for unit in UNITS_OF_G if not 0.5 < unit / known < 2)])
        size = np.linalg.norm(felt, axis=1)
        mean = np.nansum(size, 1) / np.isfinite(size).sum(1).clip(1)
        nearest = np.abs(np.log(np.where(mean > 0, mean, known)[:, None] / units)).argmin(1)
        scaled: Floats = felt * (known / units).astype(np.float32)[nearest, None, None]
        return scaled.clip(-MAX_WINDOW_VALUE, MAX_WINDOW_VALUE)

    def _cut(self, log: Ints, end_ms: Ints, channels: Ints, spec: WindowSpec, bridge: bool) -> Floats:
        windows = np.full((len(end_ms), len(channels), spec.fine_steps), np.nan, np.float32)
        for start in range(0, len(end_ms), _CHUNK):
            rows = slice(start, start + _CHUNK)
            series = (log[rows, None] * len(self._layout.sensors) + channels).ravel()
            self._fill(
                windows[rows].reshape(len(series), -1), series, np.repeat(end_ms[rows], len(channels)), spec, bridge
            )
        return windows

    def _fill(self, rows: Floats, series: Ints, end_ms: Ints, spec: WindowSpec, bridge: bool) -> None:
        gap_ms = self._layout.longest_gaps_ms[series % len(self._layout.sensors)]
        origin = pack(series, end_ms - spec.length_ms - gap_ms)
        first = np.searchsorted(self._key, origin)
        counts = np.searchsorted(self._key, pack(series, end_ms)) - first
        heard = np.flatnonzero(counts)
        if not len(heard):
            return
        gap_ms, counts = gap_ms[heard], counts[heard]
        taken = concatenated_ranges(first[heard], counts)
        time_ms, values = self._key[taken] - np.repeat(origin[heard], counts), self._reading[taken]
        last = np.cumsum(counts) - 1
        first = last - counts + 1
        waits = np.diff(time_ms, prepend=0)
        waits[first] = time_ms[first] - gap_ms
        whole = (np.maximum.reduceat(waits, first) <= gap_ms) & (time_ms[last] >= spec.length_ms)
        covered_ms = time_ms[last] - time_ms[first]
        if bridge:
            waits[first], whole[:] = 0, True
            covered_ms = np.add.reduceat(waits.clip(0, SECOND_MS), first)  # No burst is later than this.

        period = covered_ms * _TICKS // np.maximum(counts - 1, 1)
        base = np.arange(len(heard)) * _SERIES_TICKS
        ticks = time_ms * _TICKS + np.repeat(base, counts)
        least = np.cumsum(np.repeat((period * _CLOSEST_SPACING).astype(np.int64), counts))
        ticks = np.minimum.accumulate((ticks - least)[::-1])[::-1] + least

        step = spec.step_ms * _TICKS
        speed_up = np.where(period > 0, np.ceil(step / np.maximum(period, 1) - 0.1), 1).astype(np.int64)
        for factor, chosen in group_rows(np.where(speed_up > 1, 2 * np.minimum(speed_up, spec.step_ms), 1)[whole]):
            own = np.flatnonzero(whole)[chosen]
            grid = (base + gap_ms * _TICKS)[own, None] + np.arange(spec.fine_steps * factor) * step // factor
            dense = _interpolated(ticks, values, grid.clip(ticks[first[own], None], ticks[last[own], None]))
            rows[heard[own]] = _decimated(dense, factor) if factor > 1 else dense
            if bridge:
                steps = grid[:, ::factor]
                outside = (steps < ticks[first[own], None]) | (
                    steps > ticks[last[own], None] + gap_ms[own, None] * _TICKS
                )
                rows[heard[own]] = np.where(outside, np.nan, rows[heard[own]])


def _interpolated(ticks: Ints, values: Floats, grid: Ints) -> Floats:
    before = np.searchsorted(ticks, grid, "right") - 1
    slope = np.diff(values, append=values[-1:]) / np.diff(ticks, append=0).clip(1).astype(np.float32)
    return np.asarray(values[before] + slope[before] * (grid - ticks[before]).astype(np.float32), np.float32)


def _decimated(dense: Floats, factor: int) -> Floats:
    """Filters out what the grid is too coarse for, which would otherwise pass for a slower movement."""
    from scipy.signal import resample_poly  # It takes half a second to import, and most watches never need it.

    return np.asarray(resample_poly(dense, 1, factor, axis=1, padtype="edge")).clip(-MAX_WINDOW_VALUE, MAX_WINDOW_VALUE)


def reached_ms(log: EventLog, from_ms: int, layout: Layout) -> Ints:
    """For each channel, the time up to which its samples follow on from `from_ms` with no gap."""
    key, sensors = log.key, np.arange(len(layout.sensors))
    gap_ms = layout.longest_gaps_ms
    waits = np.diff(key, append=np.iinfo(np.int64).max)
    breaks = np.flatnonzero(waits > gap_ms[key >> TIME_BITS])
    before = np.searchsorted(key, pack(sensors, from_ms), "right") - 1
    follows = np.minimum(before + 1, len(key) - 1)
    bridged = (key[follows] - pack(sensors, from_ms) <= gap_ms) & (follows > before)
    last = breaks[np.searchsorted(breaks, np.where(bridged, follows, before))]
    # Evenly spaced samples also vouch for the time until the next is due.
    spacing = waits[np.maximum(last[:, None] - np.arange(1, 7), 0)].min(1)
    reached: Ints = np.maximum((key[last] & TIME_MASK) + np.where(spacing <= gap_ms, spacing, 0), from_ms)
    return reached


def _movement(windows: Floats, layout: Layout) -> Floats:
    low, high, _ = layout.scales[layout.fast].T
    return np.asarray(np.nan_to_num(np.ptp(windows[:, layout.fast], axis=2) / (high - low)).max(1))


def has_samples(windows: Floats, layout: Layout) -> Flags:
    """A frozen signal shows no more than a missing one."""
    return _movement(windows, layout) > 0


def motionless(windows: Floats, layout: Layout) -> Flags:
    """Which windows show no more than a sensor's noise."""
    return _movement(windows, layout) < _MOTIONLESS
