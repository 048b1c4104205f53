"""Reads the topics of events, and writes each home's events to its shard's partition of the shards topic.

One worker at a time is the router. It keeps nothing but the group's offsets: what a new one forwards
again, the shards recognise by its source.
"""

import asyncio
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from statistics import median_low

from aiokafka import ConsumerRecord, TopicPartition

from clan_model.core import Rejection
from clan_model.events import Speedometer
from clan_service.backends.kafka.broker import Broker, Send
from clan_service.backends.kafka.membership import Membership, join
from clan_service.backends.kafka.merge import Merger, Row
from clan_service.backends.kafka.topics import MAX_RECORD_BYTES
from clan_service.core.clock import now_ms
from clan_service.inputs.decoding import batches
from clan_service.inputs.source import Message
from clan_service.outputs.publisher import Publisher
from clan_service.outputs.sink import outgoing
from clan_service.stream.context import Context
from clan_service.stream.records import Delivery, Tick, encode_record, shard_of

_TICK_MS = 1_000
_DELIVERY_EVENTS = 4_000
_PARTITION_BITS = 24
_STALE_MS = 3_000
"""A partition that has answered no fetch for this long may hold events, so no tick may close their windows."""
_LONGEST_WAIT_MS = 60_000
"""After this the ticks go on without it, or one lost partition would stop the rules of every home."""


class Router:
    def __init__(self, context: Context, broker: Broker, publisher: Publisher) -> None:
        self._context, self._broker, self._publisher = context, broker, publisher
        self._topics = context.source_topics
        self._start_over()

    def _start_over(self) -> None:
        self._merger = Merger(round(self._context.settings.merge_s * 1_000))
        self._speedometer = Speedometer()
        self._reached_ms: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}
        self._behind: list[TopicPartition] = []
        self._ticked_ms = 0

    async def session(self) -> None:
        health = self._context.health
        self._start_over()
        async with join(self._broker, self._context, "router") as membership:
            while not health.stopping.is_set():
                asked_ms = now_ms()
                laggard = sorted(self._behind, key=lambda partition: self._reached_ms.get(partition, 0))[:1]
                async with membership.batch(*laggard, wait_ms=_TICK_MS + 1 - asked_ms % _TICK_MS) as (records, fresh):
                    if fresh:
                        self._start_over()
                    if membership.joined:
                        await self._route(membership, records, asked_ms)

    async def _route(
        self, membership: Membership, records: dict[TopicPartition, list[ConsumerRecord]], asked_ms: int
    ) -> None:
        unread = await membership.unread()
        self._context.metrics.lag.labels("router").set(sum(count or 0 for count in unread.values()))
        self._behind = [partition for partition, count in unread.items() if count]
        caught_up = set(unread.values()) == {0}
        unheard_ms = {
            at: ms for at, count in unread.items() if not count and (ms := membership.unheard_ms(at)) > _STALE_MS
        }
        may_tick = caught_up and all(ms > _LONGEST_WAIT_MS for ms in unheard_ms.values())
        rejections = await asyncio.to_thread(self._read, records) if records else []
        shards = self._deliveries(self._merger.release(now_ms(), caught_up))
        # Windows close on the second. After a pause of this process, having caught up is old news.
        tick_ms = min(now_ms(), asked_ms + _TICK_MS)
        if may_tick and tick_ms // _TICK_MS != self._ticked_ms // _TICK_MS:
            self._ticked_ms = tick_ms
            for own in shards:
                own.append(encode_record(Tick(tick_ms)))

        if rejections:
            await self._publisher.publish(outgoing("rejected", rejections))
        for cause, count in Counter(rejection.cause for rejection in rejections).items():
            self._context.metrics.rejected.labels(cause).inc(count)
        # One record a shard at a time: if a later one landed and an earlier did not, the shard would
        # take the earlier one's events for repeats when they came again.
        for turn in zip_longest(*shards):
            await self._broker.send(Send("shards", None, record, shard) for shard, record in enumerate(turn) if record)

        held = self._merger.first_held()
        offsets = {
            partition: held.get(self._lane(partition), await membership.consumer.position(partition))
            for partition, count in unread.items()
            if count is not None
        }
        if offsets != self._committed:
            await membership.consumer.commit(offsets)
            self._committed = offsets
        lost = ", ".join(f"{at.topic}/{at.partition}" for at in sorted(unheard_ms))
        self._context.health.report("router", f"Kafka: cannot read {lost}" if lost else None)

    def _lane(self, partition: TopicPartition) -> int:
        """One number for a partition of any topic. Homes store it, so it must outlast a change of settings."""
        if partition.topic == self._broker.topic("events"):
            return int(partition.partition)
        return int(partition.partition) + ((zlib.crc32(partition.topic.encode()) + 1) << _PARTITION_BITS)

    def _read(self, records: dict[TopicPartition, list[ConsumerRecord]]) -> list[Rejection]:
        zone_for, now, rejections = self._context.models.registry.zone_for, now_ms(), list[Rejection]()
        for partition, own in records.items():
            (source, home), lane, times = self._topics[partition.topic], self._lane(partition), []
            for record in own:
                message = Message(record.value or b"", f"{record.topic}/{record.partition}/{record.offset}", home)
                events, refused, _ = source.read(message, zone_for, now)
                rejections += refused
                if events:
                    self._merger.add(lane, record.offset, record.timestamp or 0, record.key, events, now)
                    times.append(events[-1][2])
            if times:
                self._reached_ms[partition] = median_low(times[-99:])
        return rejections

    def _deliveries(self, rows: list[Row]) -> list[list[bytes]]:
        count, now = self._broker.shards, now_ms()
        numbers = {home: shard_of(home, count) for home in {row[0][0] for row in rows}}
        shards = [Delivery(now, [], []) for _ in range(count)]
        # Only now are a home's fixes in order, whichever partitions they came by.
        for event, row in zip(self._speedometer.convert([row[0] for row in rows]), rows, strict=True):
            own = shards[numbers[event[0]]]
            own.events.append(event)
            own.sources.append(row[1])
        return [
            [record for part in batches(own.events, _DELIVERY_EVENTS) for record in _encoded(_part_of(own, part))]
            for own in shards
        ]


def _part_of(delivery: Delivery, part: slice) -> Delivery:
    return Delivery(delivery.now_ms, delivery.events[part], delivery.sources[part])


def _encoded(delivery: Delivery) -> Iterator[bytes]:
    """In as many records as it takes. One event always fits."""
    record, half = encode_record(delivery), len(delivery.events) // 2
    if len(record) <= MAX_RECORD_BYTES:
        yield record
    else:
        yield from _encoded(_part_of(delivery, slice(half)))
        yield from _encoded(_part_of(delivery, slice(half, None)))
