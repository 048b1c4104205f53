"""When a home's windows end, and the time of day that each of them shows."""

import zlib
from typing import TypeVar
from zoneinfo import ZoneInfo

import numpy as np

from clan_model.core.arrays import Floats, Ints, concatenated_ranges
from clan_model.core.times import DAY_MS, SECOND_MS, local_ms
from clan_model.events.layout import CLOCK_CHANNELS, Layout, WindowSpec

MAX_SILENCE_MS = WindowSpec().silence_ms

Times = TypeVar("Times", int, Ints)


def grid_offset_ms(home: str, spec: WindowSpec) -> int:
    """Spreads a facility's windows over the hop, in whole seconds."""
    return zlib.crc32(home.encode()) * SECOND_MS % spec.hop_ms


def next_on_grid(after_ms: Times, offset_ms: int, spec: WindowSpec) -> Times:
    return after_ms + spec.hop_ms - (after_ms - offset_ms) % spec.hop_ms


def window_ends(event_ms: Ints, after_ms: int, until_ms: int, offset_ms: int, spec: WindowSpec) -> Ints:
    """The grid points in (`after_ms`, `until_ms`] that have an event in the `spec.silence_ms` before them."""
    times = np.sort(event_ms)
    gaps = np.flatnonzero(times[1:] - times[:-1] > spec.silence_ms)
    starts = np.concatenate([times[:1], times[gaps + 1]])
    stops = np.minimum(np.concatenate([times[gaps], times[-1:]]) + spec.silence_ms, until_ms)
    firsts = next_on_grid(np.maximum(starts, after_ms), offset_ms, spec)
    counts = np.maximum((stops - firsts) // spec.hop_ms + 1, 0)
    return concatenated_ranges(firsts // spec.hop_ms, counts) * spec.hop_ms + offset_ms


def set_zone(windows: Floats, rows: Ints | slice, end_ms: Ints, zone: ZoneInfo, layout: Layout) -> Ints:
    """Shows these windows as they are in a home with a zone of its own. Gives their local times."""
    local = local_ms(end_ms, zone)
    set_clock(windows, rows, local, layout)
    return local


def set_clock(windows: Floats, rows: Ints | slice, time_of_day_ms: Ints, layout: Layout) -> None:
    """Writes the local time into these windows, as a point on a circle."""
    if layout.has_clock:
        angle = time_of_day_ms % DAY_MS * (2 * np.pi / DAY_MS)
        windows[rows, -len(CLOCK_CHANNELS) :] = np.stack([np.sin(angle), np.cos(angle)], 1)[..., None]
