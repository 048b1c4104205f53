"""Puts each home's events from all partitions into one order: by event time, keeping each partition's own.

Nothing leaves while any partition has a backlog, since that one may hold older events. A home that is
keyed by its name and on one partition then leaves at once. Any other waits for its producers too.
"""

from collections.abc import Set
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clan_model.core import HOUR_MS, LATEST_MS, MINUTE_MS, Flags, Ints
from clan_service.inputs.decoding import weights
from clan_service.stream.rows import Rows

MAX_HELD_EVENTS = 200_000
"""Past this weight the older half leaves. Partitions are read abreast in event time, so that half is whole."""

INDEX_BITS = 20
"""A position is a record's offset, and then these bits for an event's place in the record."""
_NEIGHBOURS = 4
_BULK_AGE_MS = 5 * MINUTE_MS
_BULK_PATIENCE_MS = MINUTE_MS
_REMEMBERED_HOMES = 1_000_000
_SCATTERED = -1


class _Lanes(NamedTuple):
    """The held rows by home and then by partition. A lane is one home's rows from one partition."""

    order: Ints
    firsts: Ints
    """For each row of `order`, the first row of its lane."""
    turns: Ints


def _turns(times: Ints) -> Ints:
    """The time at which each row of a lane takes its turn. A wrong clock must not hold up the rows behind it."""
    around = np.median(sliding_window_view(np.pad(times, _NEIGHBOURS, "edge"), 2 * _NEIGHBOURS + 1), 1)
    return np.maximum.accumulate(np.where(times > around + HOUR_MS, 0, times))


def _lanes_of(rows: Rows) -> _Lanes:
    homes, partitions = rows.events.home.codes, rows.sources[:, 0]
    order = np.lexsort((partitions, homes))
    turns = rows.events.time_ms[order]
    goes_on = (np.diff(homes[order]) == 0) & (np.diff(partitions[order]) == 0)
    bounds, lanes = np.r_[0, np.flatnonzero(~goes_on) + 1, len(order)], np.r_[0, np.cumsum(~goes_on)]
    for lane in np.unique(lanes[1:][goes_on & (np.diff(turns) < 0)]).tolist():
        own = slice(*bounds[lane : lane + 2])
        turns[own] = _turns(turns[own])
    return _Lanes(order, order[bounds[lanes]], turns)


class Merger:
    def __init__(self, wait_ms: int, capacity: int = MAX_HELD_EVENTS) -> None:
        self._wait_ms, self._capacity = wait_ms, capacity
        self._partition_of: dict[str, int] = {}
        self._parts: list[Rows] = []
        self._read_ms: list[Ints] = []
        """For each row, the wall time at which it was read."""
        self._lanes: _Lanes | None = None
        self._count = 0
        self.first_held: dict[int, int] = {}
        """By partition, the offset from which a new router must read."""

    @property
    def is_full(self) -> bool:
        return self._count > self._capacity

    def add(self, rows: Rows, unkeyed: Set[str], now_ms: int) -> None:
        """Takes the next rows of one partition, and those of their homes that came under another key or none."""
        if len(self._partition_of) > _REMEMBERED_HOMES:
            self._partition_of = {
                home: self._partition_of[home] for part in self._parts for home in part.events.home.names
            }
        partition, position, _ = rows.sources[0].tolist()
        for home in rows.events.home.names:
            if self._partition_of.setdefault(home, partition) != partition or home in unkeyed:
                self._partition_of[home] = _SCATTERED
        self.first_held.setdefault(partition, position >> INDEX_BITS)
        self._parts.append(rows)
        self._read_ms.append(np.full(len(rows), now_ms))
        self._count += int(weights(rows.events).sum())
        self._lanes = None

    def release(self, now_ms: int, caught_up: bool, read_until_ms: int = LATEST_MS) -> Rows | None:
        """Rows leave by home. The older half of a full buffer waits until it is before `read_until_ms`."""
        if not self._parts or not (caught_up or self.is_full):
            return None
        self._parts, self._read_ms = [held := Rows.joined(self._parts)], [read_ms := np.concatenate(self._read_ms)]
        order, firsts, turns = self._lanes = self._lanes or _lanes_of(held)
        homes, until_ms = held.events.home.codes[order], np.full(len(held.events.home.names), -1)
        if self.is_full and (half_ms := int(np.median(turns))) <= read_until_ms:
            until_ms[:] = half_ms
        if caught_up:
            is_scattered = np.array([self._partition_of[home] == _SCATTERED for home in held.events.home.names])
            until_ms[~is_scattered] = LATEST_MS
            if is_scattered.any():
                ripe = self._ripe(homes, held.events.time_ms[firsts], read_ms[order], now_ms)
                np.maximum.at(until_ms, homes[ripe], turns[ripe])
        if not (leaves := turns <= until_ms[homes]).any():
            return None
        self._keep(np.sort(order[~leaves]))
        return held.take(order[leaves][np.lexsort((turns[leaves], homes[leaves]))])

    def _ripe(self, homes: Ints, lane_start_ms: Ints, read_ms: Ints, now_ms: int) -> Flags:
        """Which rows have waited enough. Old events wait until their bulk load pauses."""
        heard_ms = np.zeros(homes.max() + 1, np.int64)
        np.maximum.at(heard_ms, homes, read_ms)
        loading = (lane_start_ms < now_ms - _BULK_AGE_MS) & (now_ms - heard_ms[homes] < self._wait_ms)
        return read_ms <= now_ms - np.where(loading, max(self._wait_ms, _BULK_PATIENCE_MS), self._wait_ms)

    def _keep(self, rows: Ints) -> None:
        (held,), (read_ms,) = self._parts, self._read_ms
        self._parts, self._read_ms, self._lanes, self._count, self.first_held = [], [], None, 0, {}
        if len(rows):
            self._parts, self._read_ms = [kept := held.take(rows)], [read_ms[rows]]
            self._count = int(weights(kept.events).sum())
            partitions, firsts = np.unique(kept.sources[:, 0], return_index=True)
            offsets = kept.sources[firsts, 1] >> INDEX_BITS
            self.first_held = dict(zip(partitions.tolist(), offsets.tolist(), strict=True))
