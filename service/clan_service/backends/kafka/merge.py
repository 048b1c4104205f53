"""Puts each home's events from all partitions into one order: by event time, keeping each partition's own.

Nothing leaves while any partition has a backlog, since that one may hold older events. A home that is
keyed by its name and on one partition then leaves at once. Any other waits for its producers too.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clan_model.core import HOUR_MS, MINUTE_MS, Ints
from clan_model.events import Event
from clan_service.inputs.decoding import weight
from clan_service.stream.records import Source

MAX_HELD_EVENTS = 200_000
"""Past this weight the older half leaves. Partitions are read abreast in event time, so that half is whole."""

_INDEX_BITS = 20
_NEIGHBOURS = 4
_BULK_AGE_MS = 5 * MINUTE_MS
_BULK_PATIENCE_MS = MINUTE_MS
_REMEMBERED_HOMES = 1_000_000

Row = tuple[Event, Source, int]
"""With the wall time at which it was read."""


@dataclass
class _Held:
    lanes: dict[int, list[Row]] = field(default_factory=dict)
    """By partition."""
    scattered: bool = False
    heard_ms: int = 0


def _turns(lane: list[Row]) -> Ints:
    """The time at which each row takes its turn. A wrong clock must not hold up the rows behind it."""
    times = np.array([row[0][2] for row in lane])
    if (times[1:] < times[:-1]).any():
        around = np.median(sliding_window_view(np.pad(times, _NEIGHBOURS, "edge"), 2 * _NEIGHBOURS + 1), 1)
        times = np.maximum.accumulate(np.where(times > around + HOUR_MS, 0, times))
    return times


class Merger:
    def __init__(self, wait_ms: int, capacity: int = MAX_HELD_EVENTS) -> None:
        self._wait_ms, self._capacity = wait_ms, capacity
        self._held: dict[str, _Held] = {}
        self._count = 0
        self._partition_of: dict[str, int] = {}
        """-1 once a home has been seen on two."""

    def add(
        self, partition: int, offset: int, stamp: int, key: bytes | None, events: Iterable[Event], now_ms: int
    ) -> None:
        if len(self._partition_of) > _REMEMBERED_HOMES:
            self._partition_of.clear()
        for position, event in enumerate(events, offset << _INDEX_BITS):
            home = event[0]
            held = self._held.get(home) or self._held.setdefault(home, _Held())
            if self._partition_of.setdefault(home, partition) != partition or key != home.encode():
                self._partition_of[home], held.scattered = -1, True
            held.heard_ms = now_ms
            held.lanes.setdefault(partition, []).append((event, (partition, position, stamp), now_ms))
            self._count += weight(event)

    def release(self, now_ms: int, caught_up: bool) -> list[Row]:
        overflow_ms = -1
        if self._count > self._capacity:
            turns = [_turns(lane) for held in self._held.values() for lane in held.lanes.values()]
            overflow_ms = int(np.median(np.concatenate(turns)))
        elif not caught_up:
            return []
        rows: list[Row] = []
        for home, held in list(self._held.items()):
            if caught_up and not held.scattered:
                rows += held.lanes.popitem()[1]
            else:
                rows += self._merge(held, overflow_ms, now_ms if caught_up else None)
            if not held.lanes:
                del self._held[home]
        self._count -= sum(weight(row[0]) for row in rows)
        return rows

    def _merge(self, held: _Held, until_ms: int, now_ms: int | None) -> list[Row]:
        """Takes out the rows whose turn is by `until_ms`, or by that of a row that has waited enough."""
        ripe = {at: self._ripe(lane, held, now_ms) for at, lane in held.lanes.items()}
        if until_ms < 0 and not any(ripe.values()):
            return []
        turns = {at: _turns(lane) for at, lane in held.lanes.items()}
        until_ms = max([until_ms, *(int(turns[at][count - 1]) for at, count in ripe.items() if count)])
        counts = {at: int(np.searchsorted(own, until_ms, "right")) for at, own in sorted(turns.items())}
        rows = [row for at, count in counts.items() for row in held.lanes[at][:count]]
        order = np.argsort(np.concatenate([turns[at][:count] for at, count in counts.items()]), kind="stable")
        held.lanes = {at: rest for at, count in counts.items() if (rest := held.lanes[at][count:])}
        return [rows[at] for at in order.tolist()]

    def _ripe(self, lane: list[Row], held: _Held, now_ms: int | None) -> int:
        """How many of the first rows have waited enough. Old events wait until their bulk load pauses."""
        if now_ms is None:
            return 0
        loading = lane[0][0][2] < now_ms - _BULK_AGE_MS and now_ms - held.heard_ms < self._wait_ms
        wait_ms = max(self._wait_ms, _BULK_PATIENCE_MS * loading)
        return bisect_right(lane, now_ms - wait_ms, key=lambda row: row[2])

    def first_held(self) -> dict[int, int]:
        """By partition, the offset from which a new router must read."""
        offsets: dict[int, int] = {}
        for held in self._held.values():
            for partition, lane in held.lanes.items():
                offset = lane[0][1][1] >> _INDEX_BITS
                offsets[partition] = min(offset, offsets.get(partition, offset))
        return offsets
