"""Reads this worker's share of the topics of events, and writes each home's events to its shard's partition.

The workers share the partitions while each home keeps to one. Once a home may be on two, which must be merged, a
router joins again as one that shares with nobody. The group then gives one worker all of them.

A router keeps nothing but the group's offsets and its note: what a new one forwards again, the shards recognise by
its source.
"""

import asyncio
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from statistics import median_low

import numpy as np
from aiokafka import ConsumerRecord, TopicPartition

from clan_model.core import LATEST_MS, SECOND_MS, Ints, Rejection, group_rows
from clan_model.events import Events, Speedometer, role_of
from clan_service.backends.kafka.broker import Broker, Send
from clan_service.backends.kafka.membership import POLL_MS, Membership, join
from clan_service.backends.kafka.merge import INDEX_BITS, Merger
from clan_service.backends.kafka.progress import Note, Progress
from clan_service.backends.kafka.topics import MAX_RECORD_BYTES
from clan_service.core.clock import now_ms
from clan_service.inputs.decoding import weights
from clan_service.inputs.source import Message
from clan_service.outputs.publisher import Publisher
from clan_service.outputs.sink import outgoing
from clan_service.stream.context import Context
from clan_service.stream.records import Tick, encode_record, shard_of
from clan_service.stream.rows import Rows

_TICK_MS = SECOND_MS
_GLANCE_MS = 10
"""Early in each second, the router that ticks looks this often for the others' notes."""
_DELIVERY_EVENTS = 8_000
_PARTITION_BITS = 24
_STALE_MS = 3_000
"""A partition that has answered no fetch for this long may hold events, so no tick may close their windows."""
_LONGEST_WAIT_MS = 60_000
"""After this the ticks go on without it, or one lost partition would stop the rules of every home."""

Fetched = dict[TopicPartition, list[ConsumerRecord]]


class Router:
    def __init__(self, context: Context, broker: Broker, publisher: Publisher) -> None:
        self._context, self._broker, self._publisher = context, broker, publisher
        self._topics = context.source_topics
        self._shares = True
        self._start_over()

    def _start_over(self) -> None:
        self._merger = Merger(round(self._context.settings.merge_s * 1_000))
        self._progress = Progress()
        self._speedometer = Speedometer()
        self._reached_ms: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, tuple[int, str]] = {}
        self._behind: list[TopicPartition] = []
        self._is_ahead = False
        self._forwarded_ms = self._ticked_ms = 0

    async def session(self) -> None:
        """Ends when it must join again, to share the partitions or to stop sharing them."""
        health, shares = self._context.health, self._shares
        self._start_over()
        async with join(self._broker, self._context, "router", shares) as membership:
            while self._shares == shares and not health.stopping.is_set():
                asked_ms = now_ms()
                laggard = sorted(self._behind, key=lambda partition: self._reached_ms.get(partition, 0))[:1]
                wait_ms = self._wait_ms(membership, asked_ms)
                async with membership.batch(*laggard, wait_ms=wait_ms, reads=not self._is_ahead) as (records, fresh):
                    if fresh:
                        self._start_over()
                    if membership.joined:
                        await self._route(membership, records, asked_ms)

    def _ticks(self, membership: Membership) -> bool:
        return TopicPartition(self._broker.topic("events"), 0) in membership.consumer.assignment()

    def _wait_ms(self, membership: Membership, asked_ms: int) -> int:
        is_tick_due = self._ticks(membership) and self._ticked_ms // _TICK_MS < self._forwarded_ms // _TICK_MS
        return _GLANCE_MS if is_tick_due and asked_ms % _TICK_MS < POLL_MS else _TICK_MS + 1 - asked_ms % _TICK_MS

    async def _route(self, membership: Membership, records: Fetched, asked_ms: int) -> None:
        unread, progress = await membership.unread(), self._progress
        self._context.metrics.lag.labels("router").set(sum(count or 0 for count in unread.values()))
        self._behind = [partition for partition, count in unread.items() if count]
        unheard_ms = {
            at: ms for at, count in unread.items() if not count and (ms := membership.unheard_ms(at)) > _STALE_MS
        }
        counts = {topic: membership.count_partitions(topic) for topic in self._topics}
        await self._publish(await asyncio.to_thread(self._read, records, counts) if records else [])

        every = [TopicPartition(topic, at) for topic, count in counts.items() for at in range(count)]
        if (others := [at for at in every if at not in unread]) or progress.is_new:
            progress.hear(await membership.notes(every), others)
        reached_ms = min((self._reached_ms.get(at, 0) for at, count in unread.items() if count != 0), default=None)
        is_scattered = progress.is_scattered(now_ms())
        if is_scattered and unread and others:
            self._shares = False
        else:
            self._shares |= not is_scattered
            is_heard = all(ms > _LONGEST_WAIT_MS for ms in unheard_ms.values())
            await self._forward(membership, reached_ms, asked_ms if is_heard else None)

        note = Note(now_ms() // SECOND_MS, self._forwarded_ms, reached_ms, progress.misplaced_ms).encode()
        held = self._merger.first_held
        offsets = {
            partition: (held.get(self._lane(partition), await membership.consumer.position(partition)), note)
            for partition, count in unread.items()
            if count is not None
        }
        if offsets != self._committed:
            await membership.consumer.commit(offsets)
            self._committed = offsets
        lost = ", ".join(f"{at.topic}/{at.partition}" for at in sorted(unheard_ms))
        self._context.health.report("router", f"Kafka: cannot read {lost}" if lost else None)

    async def _forward(self, membership: Membership, reached_ms: int | None, heard_ms: int | None) -> None:
        """`reached_ms` is how far its own backlog is read, and `heard_ms` when it asked, if every partition answers."""
        others_ms = self._progress.reached_ms
        caught_up = reached_ms is None and others_ms is None
        # The routers read abreast in event time, as one does its partitions. The last of them never waits.
        is_last = others_ms is None or (reached_ms is not None and reached_ms <= others_ms)
        rows = self._merger.release(now_ms(), caught_up, LATEST_MS if is_last else others_ms or 0)
        self._is_ahead = self._merger.is_full and not is_last
        shards = self._deliveries(rows) if rows else [[] for _ in range(self._broker.shards)]

        if caught_up and heard_ms is not None:
            # Windows close on the second. After a pause of this process, having caught up is old news.
            forwarded_ms = min(now_ms(), heard_ms + _TICK_MS)
            if forwarded_ms // _TICK_MS != self._forwarded_ms // _TICK_MS:
                self._forwarded_ms = forwarded_ms
            tick_ms = min([self._forwarded_ms, *(note.forwarded_ms for note in self._progress.others)])
            if self._ticks(membership) and tick_ms and tick_ms // _TICK_MS != self._ticked_ms // _TICK_MS:
                self._ticked_ms = tick_ms
                for own in shards:
                    own.append(encode_record(Tick(tick_ms)))

        # One record a shard at a time: if a later one landed and an earlier did not, the shard would
        # take the earlier one's events for repeats when they came again.
        for turn in zip_longest(*shards):
            await self._broker.send(Send("shards", None, record, shard) for shard, record in enumerate(turn) if record)

    async def _publish(self, rejections: list[Rejection]) -> None:
        if rejections:
            await self._publisher.publish(outgoing("rejected", rejections))
        for cause, count in Counter(rejection.cause for rejection in rejections).items():
            self._context.metrics.rejected.labels(cause).inc(count)

    def _lane(self, partition: TopicPartition) -> int:
        """One number for a partition of any topic. Homes store it, so it must outlast a change of settings."""
        if partition.topic == self._broker.topic("events"):
            return int(partition.partition)
        return int(partition.partition) + ((zlib.crc32(partition.topic.encode()) + 1) << _PARTITION_BITS)

    def _read(self, records: Fetched, counts: dict[str, int]) -> list[Rejection]:
        zone_for, now, rejections = self._context.models.registry.zone_for, now_ms(), list[Rejection]()
        for partition, own in records.items():
            source, home = self._topics[partition.topic]
            values = [record.value or b"" for record in own]
            origins = (f"{record.topic}/{record.partition}/{record.offset}" for record in own)
            messages = (Message(value, origin, home) for value, origin in zip(values, origins, strict=True))
            events, sizes, refused = source.read_all(values, messages, zone_for, now)
            rejections += refused
            if len(events):
                self._hold(partition, counts[partition.topic], own, events, sizes)
        return rejections

    def _hold(
        self, partition: TopicPartition, count: int, records: list[ConsumerRecord], events: Events, sizes: Ints
    ) -> None:
        """`sizes` says how many of the events each record held, and `count` how many partitions the topic has."""
        now, ends, homes = now_ms(), sizes.cumsum(), events.home
        record = np.repeat(np.arange(len(records)), sizes)
        offsets = np.array([each.offset for each in records])
        stamps = np.array([each.timestamp or 0 for each in records])
        positions = (offsets[record] << INDEX_BITS) + np.arange(len(events)) - (ends - sizes)[record]
        sources = np.column_stack((np.full(len(events), self._lane(partition)), positions, stamps[record]))

        codes = {home.encode(): code for code, home in enumerate(homes.names)}
        keyed = np.array([codes.get(each.key, -1) for each in records])
        unkeyed = set(homes.take(keyed[record] != homes.codes).tolist())
        is_own_topic = partition.topic == self._broker.topic("events")  # The others' homes may be on that one too.
        self._progress.see(homes.names, bool(unkeyed) or not is_own_topic, partition.partition, count, now)
        self._merger.add(Rows(events, sources), unkeyed, now)
        self._reached_ms[partition] = median_low(events.time_ms[ends[sizes > 0][-99:] - 1].tolist())

    def _deliveries(self, rows: Rows) -> list[list[bytes]]:
        count, now = self._broker.shards, now_ms()
        if any(map(role_of, rows.events.sensor.names)):
            # Only now are a home's fixes in order, whichever partitions they came by.
            rows = Rows(Events.of(self._speedometer.convert(rows.events.tolist())), rows.sources)
        self._context.metrics.routed.inc(len(rows))
        homes, weight = rows.events.home, weights(rows.events)
        shards: list[list[bytes]] = [[] for _ in range(count)]
        for shard, own in group_rows(np.array([shard_of(home, count) for home in homes.names])[homes.codes]):
            for part in np.split(own, np.flatnonzero(np.diff(weight[own].cumsum() // _DELIVERY_EVENTS)) + 1):
                shards[shard] += _encoded(rows.take(part), now)
        return shards


def _encoded(rows: Rows, now: int) -> Iterator[bytes]:
    """In as many records as it takes. One event always fits."""
    record, half = encode_record(rows.as_record(now)), len(rows) // 2
    if len(record) <= MAX_RECORD_BYTES:
        yield record
    else:
        yield from _encoded(rows.take(slice(half)), now)
        yield from _encoded(rows.take(slice(half, None)), now)
