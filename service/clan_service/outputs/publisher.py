"""Hands each batch of output to the sinks that want it."""

import asyncio
from collections.abc import Sequence

from clan_service.core.errors import Unavailable
from clan_service.core.health import cause_of
from clan_service.outputs.sink import Outgoing, Sink


class Publisher:
    def __init__(self, sinks: Sequence[Sink]) -> None:
        self._sinks = sinks
        self.topics = frozenset(topic for sink in sinks for topic in sink.topics)
        """What no sink wants is never encoded or saved."""
        self._owed: dict[int, list[Sink]] = {}
        """By a batch's hash, the sinks that failed to take it. The others are spared its repeats."""

    async def publish(self, batch: Sequence[Outgoing]) -> None:
        """Every sink has its turn, whichever fails."""
        sinks = self._owed.pop(hash(tuple(batch)), self._sinks) if self._owed else self._sinks
        outcomes = await asyncio.gather(*(_give(sink, batch) for sink in sinks), return_exceptions=True)
        if failures := [(sink, error) for sink, error in zip(sinks, outcomes, strict=True) if error]:
            self._owed[hash(tuple(batch))] = [sink for sink, _ in failures]
            raise Unavailable("; ".join(f"sink {sink.name}: {cause_of(error)}" for sink, error in failures))


async def _give(sink: Sink, batch: Sequence[Outgoing]) -> None:
    if wanted := [message for message in batch if message[0] in sink.topics]:
        await sink.publish(wanted)
