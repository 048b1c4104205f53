"""How far each home's events have been read from each Kafka partition, so that one forwarded twice is used once."""

from collections.abc import Container, Iterable, Iterator

import msgspec
import numpy as np

from clan_model.events import Events
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.stores.base import Store, entries
from clan_service.stream.rows import Rows

Reached = dict[int, tuple[int, int]]
"""By partition: a position, and the newest time stamp of a record."""

_VERSION = 2
_read = msgspec.msgpack.Decoder(tuple[int, Reached]).decode


class Positions:
    def __init__(self, shard: int) -> None:
        self._shard = shard
        self._homes: dict[str, Reached] = {}
        self._changed: set[str] = set()

    async def load(self, store: Store) -> None:
        async for name, stored in entries(store, *under("positions", self._shard)):
            if found := read_or_report(_read, name, stored):
                self._homes[parts_of(name)[-1]] = found[1]

    def unseen(self, rows: Rows) -> Events:
        if not len(rows.sources):
            return rows.events
        names, homes, partitions = rows.events.home.names, rows.events.home.codes, rows.sources[:, 0]
        order = np.lexsort((partitions, homes))
        homes, (partitions, positions, stamps) = homes[order], rows.sources[order].T
        starts = np.flatnonzero(np.r_[True, (np.diff(homes) != 0) | (np.diff(partitions) != 0)])
        rises, is_new = np.r_[True, np.diff(positions) > 0], np.ones(len(rows), bool)
        rises[starts] = True
        runs = (
            *(column.tolist() for column in (homes[starts], partitions[starts], starts, np.r_[starts[1:], len(rows)])),
            np.logical_and.reduceat(rises, starts).tolist(),
            np.maximum.reduceat(stamps, starts).tolist(),
        )
        for home, partition, start, end, is_rising, newest in zip(*runs, strict=True):
            reached = self._homes.setdefault(names[home], {})
            before = last_position, last_stamp = reached.get(partition, (-1, -1))
            if is_rising and positions[start] > last_position:
                last_position, last_stamp = int(positions[end - 1]), max(newest, last_stamp)
            else:
                for at in range(start, end):
                    # A newer stamp at an older position means that the topic was deleted and made again.
                    if positions[at] > last_position or stamps[at] > last_stamp:
                        last_position, last_stamp = int(positions[at]), max(int(stamps[at]), last_stamp)
                    else:
                        is_new[order[at]] = False
            if (last_position, last_stamp) != before:
                reached[partition] = last_position, last_stamp
                self._changed.add(names[home])
        return rows.events if is_new.all() else rows.take(is_new).events

    def keep(self, home: str) -> None:
        """Has them saved again, after the rest of the home was deleted."""
        if home in self._homes:
            self._changed.add(home)

    def forget(self, homes: Iterable[str]) -> None:
        for home in homes:
            self._homes.pop(home, None)
            self._changed.discard(home)

    def take_changes(self, known: Container[str]) -> Iterator[tuple[str, bytes]]:
        """Entries for the store. Homes that are not `known`, since there was no room for them, get none."""
        self.forget([home for home in self._changed if home not in known])
        changed, self._changed = self._changed, set()
        for home in changed:
            yield key("positions", self._shard, home), msgspec.msgpack.encode((_VERSION, self._homes[home]))
