"""Dense signals, and how separate recordings of them are laid on one timeline as blocks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from clan_model.core import MINUTE_MS, SECOND_MS, Floats, Ints
from clan_model.events import MAX_AXES, Block, axis_names, split_axis
from clan_training.data.recording import Label

INVENTED_START_MS = 946_684_800_000
"""Recordings with no dates start as the year 2000 does, in UTC."""

BETWEEN_TAKES_MS = MINUTE_MS
_BETWEEN_WINDOWS_MS = 2 * SECOND_MS


@dataclass(frozen=True)
class Signal:
    """Samples x axes, at `rate_hz` or else at rising `times_ms`, from the start of their take."""

    sensor: str
    values: Floats
    rate_hz: float = 0.0
    times_ms: Ints | None = None

    @property
    def span_ms(self) -> tuple[int, int]:
        if self.times_ms is None:
            return 0, round(len(self.values) * SECOND_MS / self.rate_hz)
        return int(self.times_ms[0]), int(self.times_ms[-1]) + 1

    def blocks(self, whole: bool) -> Iterator[tuple[int, Block]]:
        """A block for each second, or one for the `whole` signal."""
        if self.times_ms is None:
            size = len(self.values) if whole else max(1, round(self.rate_hz))
            for at in range(0, len(self.values), size):
                yield round(at * SECOND_MS / self.rate_hz), Block.even(self.values[at : at + size], self.rate_hz)
        else:
            cuts = np.flatnonzero(np.diff(self.times_ms // SECOND_MS)) + 1
            for values, times in zip(np.split(self.values, cuts), np.split(self.times_ms, cuts), strict=True):
                yield int(times[0]), Block.uneven(values, times - times[0])


@dataclass(frozen=True)
class Take:
    """One unbroken recording of a person. Labels are start, end and activity, on the signals' clock."""

    home: str
    signals: list[Signal]
    labels: list[tuple[int, int, str]] = field(default_factory=list)
    dated: bool = False
    """Whether that clock is Unix time."""
    pre_cut: bool = False

    @property
    def span_ms(self) -> tuple[int, int]:
        starts, ends = zip(*(signal.span_ms for signal in self.signals), strict=True)
        return min(starts), max(ends)


@dataclass(frozen=True)
class Timeline:
    events: pl.DataFrame
    """Home, sensor, time, and the place of the row's block in `blocks`."""
    blocks: list[Block]
    labels: list[Label]
    window_ms: int | None


def sensors_among(channels: Sequence[str]) -> dict[str, list[int]]:
    """The columns of each sensor: `acc_x`, `acc_y` and `acc_z` are one, and a channel that fits no such set is one."""
    groups: dict[str, list[int]] = defaultdict(list)
    for column, channel in enumerate(channels):
        groups[split_axis(channel)[0]].append(column)
    sensors = {}
    for sensor, columns in groups.items():
        found = {f"{sensor}.{split_axis(channels[column])[1].lower()}": column for column in columns}
        axes = axis_names(sensor, len(columns))
        if found.keys() == set(axes) and len(axes) <= MAX_AXES:
            sensors[sensor] = [found[axis] for axis in axes]
        else:
            sensors |= {channels[column]: [column] for column in columns}
    return sensors


def pre_cut(home: str, activity: str, sensors: dict[str, list[int]], values: Floats, rate_hz: float) -> Take:
    """`values` is one window, as steps x channels."""
    signals = [Signal(sensor, values[:, columns], rate_hz) for sensor, columns in sensors.items()]
    return Take(home, signals, [(*signals[0].span_ms, activity)] if activity else [], pre_cut=True)


def lay_out(takes: list[Take], notes: list[str]) -> Timeline:
    """Each home's undated takes follow one another, and each starts on a whole second."""
    lengths = Counter(take.span_ms[1] for take in takes if take.pre_cut)
    window_ms = max(lengths, key=lambda length: lengths[length], default=None)
    notes += [
        f"left out {count} pre-cut windows of {length} ms, since the other {lengths[window_ms]} last {window_ms} ms"
        for length, count in lengths.items()
        if window_ms and length != window_ms
    ]
    rows, blocks, labels = [], list[Block](), []
    free_ms: dict[str, int] = defaultdict(lambda: INVENTED_START_MS)
    for take in takes:
        (first, last), zero = take.span_ms, 0
        if take.pre_cut and last != window_ms:
            continue
        if not take.dated:
            zero = -((first - free_ms[take.home]) // SECOND_MS) * SECOND_MS
            free_ms[take.home] = zero + last + (_BETWEEN_WINDOWS_MS if take.pre_cut else BETWEEN_TAKES_MS)
        for signal in take.signals:
            for offset, block in signal.blocks(take.pre_cut):
                rows.append((take.home, signal.sensor, zero + offset, len(blocks)))
                blocks.append(block)
        labels += [Label(take.home, zero + start, zero + end, activity) for start, end, activity in take.labels]
    schema = {"home": pl.String, "sensor": pl.String, "time": pl.Int64, "block": pl.Int64}
    return Timeline(pl.DataFrame(rows, schema, orient="row"), blocks, labels, window_ms)
