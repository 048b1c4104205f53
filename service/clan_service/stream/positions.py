"""How far each home's events have been read from each Kafka partition, so that one forwarded twice is used once."""

from collections.abc import Container, Iterable, Iterator

import msgspec

from clan_model.events import Event
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.stores.base import Store, entries
from clan_service.stream.records import Delivery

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

    def unseen(self, delivery: Delivery) -> list[Event]:
        if not delivery.sources:
            return delivery.events
        events = []
        for event, (partition, position, stamp) in zip(delivery.events, delivery.sources, strict=True):
            reached = self._homes.get(event[0]) or self._homes.setdefault(event[0], {})
            last_position, last_stamp = reached.get(partition, (-1, -1))
            # A newer stamp at an older position means that the topic was deleted and made again.
            if position > last_position or stamp > last_stamp:
                reached[partition] = position, max(stamp, last_stamp)
                events.append(event)
        self._changed.update(event[0] for event in events)
        return events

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
