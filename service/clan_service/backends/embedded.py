"""The stream in one process: one shard on SQLite, with requests as its records."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from clan_model.core import Rejection
from clan_model.events import Event
from clan_service.core.clock import now_ms
from clan_service.core.errors import Overloaded, Unavailable
from clan_service.core.health import cause_of
from clan_service.inputs.decoding import MAX_EVENTS
from clan_service.outputs.publisher import Publisher
from clan_service.outputs.sink import Outgoing
from clan_service.storage.stores.sqlite import SqliteStore
from clan_service.stream.context import Context
from clan_service.stream.records import Command, Delivery, Headcount, Record, RuleChange, Tick
from clan_service.stream.shard import Shard

MAX_WAITING_EVENTS = MAX_EVENTS
_TICK_MS = 250


class _Stored(NamedTuple):
    """A request whose record is durable, and the homes whose windows it may have to wait for."""

    homes: set[str]
    rejections: list[Rejection]
    done: asyncio.Future[list[Rejection]]


class EmbeddedStream:
    leads = True

    def __init__(self, context: Context) -> None:
        self.store = SqliteStore(context.settings.state)
        self._context = context
        self._publisher = Publisher(context.sinks)
        self._queue: list[tuple[Record, asyncio.Future[list[Rejection]]]] = []
        self._stored: list[_Stored] = []
        self._waiting = 0
        self._arrived = asyncio.Event()

    async def ingest(self, events: list[Event]) -> list[Rejection]:
        return await self._submit(Delivery(now_ms(), events), len(events))

    async def publish(self, batch: Sequence[Outgoing]) -> None:
        await self._publisher.publish(batch)

    async def command(self, command: Command) -> None:
        await self._submit(command, 1)

    async def broadcast(self, record: Headcount | RuleChange) -> int:
        await self._submit(record, 1)
        return 1

    async def _submit(self, record: Record, size: int) -> list[Rejection]:
        if self._waiting + size > MAX_WAITING_EVENTS:
            raise Overloaded(f"over {MAX_WAITING_EVENTS} events are waiting to be stored")
        done: asyncio.Future[list[Rejection]] = asyncio.get_running_loop().create_future()
        self._queue.append((record, done))
        self._waiting += size
        self._arrived.set()
        try:
            return await asyncio.shield(done)
        finally:
            self._waiting -= size

    async def run(self) -> None:
        await self._context.health.keep_running("stream", self._session)
        await self.store.close()

    async def _session(self) -> None:
        try:
            await self._serve()
        except Exception as error:
            for _, done in self._queue:
                done.set_exception(Unavailable(f"the events were not stored: {cause_of(error)}"))
            self._queue = []
            self._answer(lambda _: False)
            raise

    async def _serve(self) -> None:
        health = self._context.health
        lease = await self.store.claim(0, await self.store.epoch(0) + 1)
        shard = Shard(self._context, self.store, lease, leads=True, publisher=self._publisher)
        await shard.open()
        ticked_ms = 0
        while self._queue or self._stored or not health.stopping.is_set():
            # All that gathered during the last commit shares the next.
            self._arrived.clear()
            records = [record for record, _ in self._queue]
            taken = len(records)
            if abs(now_ms() - ticked_ms) >= _TICK_MS:
                records.append(Tick(ticked_ms := now_ms()))
            refused = await shard.apply((0, record) for record in records)
            for (record, done), rejections in zip(self._queue[:taken], refused, strict=False):
                events = record.events if shard.engine.busy and isinstance(record, Delivery) else []
                self._stored.append(_Stored({event[0] for event in events}, rejections, done))
            del self._queue[:taken]
            self._answer(shard.engine.is_busy_with)
            health.report("stream")
            health.turned("stream")
            self._context.metrics.homes.set(shard.size)
            if not shard.engine.busy:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._arrived.wait(), _TICK_MS / 1_000)
        await shard.close()

    def _answer(self, is_busy_with: Callable[[str], bool]) -> None:
        """A sender that waits for its windows can read them next, and cannot run far ahead of the model."""
        stored, self._stored = self._stored, []
        for each in stored:
            if any(map(is_busy_with, each.homes)):
                self._stored.append(each)
            else:
                each.done.set_result(each.rejections)
