"""Owns the shards that the consumer group assigns to this process."""

import asyncio
import time
from contextlib import aclosing

import msgspec
import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from clan_model.core import FACILITY, InputError
from clan_service.backends.kafka.backup import back_up, next_epoch, rebuild
from clan_service.backends.kafka.broker import Broker
from clan_service.backends.kafka.membership import POLL_MS, join
from clan_service.outputs.publisher import Publisher
from clan_service.storage.stores.redis import RedisStore
from clan_service.stream.context import Context
from clan_service.stream.records import Record, decode_record, is_tagged, shard_of
from clan_service.stream.shard import Shard

log = structlog.get_logger(__name__)


class Backups:
    """Backs up one shard at a time, which takes no records meanwhile. The others go on."""

    def __init__(self, broker: Broker, store: RedisStore, every_s: float) -> None:
        self._broker, self._store, self._every_s = broker, store, every_s
        self._started, self._turns = time.monotonic(), 0
        self._running: asyncio.Task[None] | None = None

    async def turn(self, consumer: AIOKafkaConsumer, shards: dict[TopicPartition, Shard]) -> None:
        """Between batches: ends the backup that is done, or starts the next that is due."""
        if self._running and self._running.done():
            await self.finish()
            consumer.resume(*consumer.paused())
        elif not self._running and (time.monotonic() - self._started) * len(shards) >= self._every_s:
            self._started, self._turns = time.monotonic(), self._turns + 1
            consumer.pause(partition := list(shards)[self._turns % len(shards)])
            self._running = asyncio.create_task(back_up(self._broker, self._store, shards[partition].lease))

    async def finish(self) -> None:
        if running := self._running:
            self._running = None
            await running

    async def aclose(self) -> None:
        await asyncio.gather(self.finish(), return_exceptions=True)


class Worker:
    def __init__(self, context: Context, broker: Broker, store: RedisStore, publisher: Publisher) -> None:
        self._context, self._broker, self._store, self._publisher = context, broker, store, publisher
        self.leads = False

    async def session(self) -> None:
        health, metrics = self._context.health, self._context.metrics
        await self._store.prepare()
        shards: dict[TopicPartition, Shard] = {}
        backups = Backups(self._broker, self._store, self._context.settings.backup_s)
        async with join(self._broker, self._context, "stream") as membership, aclosing(backups):
            while not health.stopping.is_set():
                is_busy = any(shard.engine.busy for shard in shards.values())
                async with membership.batch(wait_ms=0 if is_busy else POLL_MS) as (records, fresh):
                    if not membership.joined:
                        continue
                    if fresh:
                        await backups.finish()
                        shards.clear()
                        shards = await self._take_over(membership.consumer)
                    else:
                        await _apply(membership.consumer, shards, records)
                    if health.stopping.is_set():
                        await backups.finish()
                        await asyncio.gather(*(shard.close() for shard in shards.values()))
                        for shard in shards.values():
                            await back_up(self._broker, self._store, shard.lease)
                    else:
                        await backups.turn(membership.consumer, shards)
                    health.report("stream")
                    self.leads = any(shard.leads for shard in shards.values())
                    metrics.homes.set(sum(shard.size for shard in shards.values()))
                    metrics.lag.labels("shards").set(sum(count or 0 for count in (await membership.unread()).values()))

    async def _take_over(self, consumer: AIOKafkaConsumer) -> dict[TopicPartition, Shard]:
        partitions = sorted(consumer.assignment())
        epochs = await asyncio.gather(*(next_epoch(self._broker, self._store, own.partition) for own in partitions))
        published = {partition: await consumer.committed(partition) or 0 for partition in partitions}
        # Only a present member may commit. So a later owner draws its epochs after these, and higher.
        await consumer.commit(published)
        shards = {}
        for partition, epoch in zip(partitions, epochs, strict=True):
            lease = await self._store.claim(partition.partition, epoch)
            if lease.offset < 0:
                await rebuild(self._broker, self._store, lease)
            leads = lease.shard == shard_of(FACILITY, self._broker.shards)
            shard = shards[partition] = Shard(
                self._context, self._store, lease, leads, self._publisher, published[partition]
            )
            await shard.open()
            consumer.seek(partition, lease.offset)
            log.info("shard claimed", shard=lease.shard, epoch=epoch, offset=lease.offset)
        return shards


async def _apply(
    consumer: AIOKafkaConsumer, shards: dict[TopicPartition, Shard], records: dict[TopicPartition, list[ConsumerRecord]]
) -> None:
    async def apply(shard: Shard, own: list[ConsumerRecord]) -> None:
        if own and (missed := own[0].offset - shard.lease.offset) > 0:
            log.error("records expired unread", shard=shard.lease.shard, records=missed)
        await shard.apply([(record.offset + 1, _decode(record)) for record in own])

    busy = [at for at, shard in shards.items() if shard.engine.busy and at not in consumer.paused()]
    records = {partition: [] for partition in busy} | records
    if not records:
        return
    # Together, so that one shard's wait for the model, Redis or Kafka is another's turn. None is left half done.
    work = [apply(shards[partition], own) for partition, own in records.items()]
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if outcome:
            raise outcome
    # The group's offsets serve lag tools, and tell a rebuild what is already published.
    await consumer.commit({partition: shards[partition].published for partition in records})


def _decode(record: ConsumerRecord) -> Record | None:
    """None for what CLAN never wrote. That stays on the topic, and stops no home."""
    try:
        return decode_record(record.value or b"")
    except (msgspec.DecodeError, UnicodeError) as error:
        place = f"{record.topic}/{record.partition}/{record.offset}"
        if is_tagged(record.value or b""):  # Passing over it could lose events that a newer release wrote.
            raise InputError(f"{place} is not a record that this release knows") from None
        log.error("a record is passed over", record=place, cause=str(error))
        return None
