"""A sink that must never hold up the stream, and so only notes in the store which episodes have changed.

Its `run` reads each episode's latest message from the store. So what waits names no home, and is gone with it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from clan_service.core.clock import now_ms
from clan_service.outputs.sink import Outgoing, Sink
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.stores.base import Changes, Store

POLL_S = 0.2
_PAGE = 500


class _Names(Struct):
    alert: str
    id: str


_read_names = msgspec.json.Decoder(_Names).decode


class News(NamedTuple):
    episodes: dict[str, int]
    """With the wall time at which each changed."""
    taken: Changes
    """To be put in the store once they have been dealt with."""


class NewsSink(Sink):
    topics = frozenset({"alerts"})

    async def publish(self, batch: Sequence[Outgoing]) -> None:
        messages = [_read_names(body) for _, _, body in batch]
        await self.service.store.put(
            {key("news", self.name, each.alert, each.id): b"%d" % now_ms() for each in messages}
        )

    async def read_news(self) -> News:
        found = await self.service.store.scan(*under("news", self.name), _PAGE)
        episodes = {parts_of(name)[2]: int(time) if time.isdigit() else now_ms() for name, time in found}
        return News(episodes, {name: None for name, _ in found})


async def is_waiting(store: Store, sink: str, episode: str) -> bool:
    return bool(await store.scan(*under("news", sink, episode), 1))
