"""A place in a consumer group, with rebalances held off while a batch is in hand."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any, Literal

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata

from clan_service.backends.kafka.broker import Broker, let_go
from clan_service.backends.kafka.cluster import TIMEOUT_S
from clan_service.core.clock import now_ms
from clan_service.core.health import Health
from clan_service.stream.context import Context

POLL_MS = 200
_RESTING_S = 0.05
_OFFER = b"shares"
_LEAVING_S = 5
_USUAL_REBALANCE_MS = 5_000
_FETCH_BYTES = 512 * 2**10


class SoleAssignor(RoundRobinPartitionAssignor):  # type: ignore[misc]
    """Gives every partition to one member, unless every member offers to share them. Earlier releases never do."""

    name = "clan-sole"

    @classmethod
    def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        if all(member.user_data == _OFFER for member in members.values()):
            return dict(super().assign(cluster, members))
        idle = {member: ConsumerProtocolMemberAssignment(cls.version, [], b"") for member in members}
        return idle | dict(super().assign(cluster, {min(members): members[min(members)]}))


class SharingAssignor(SoleAssignor):
    @classmethod
    def metadata(cls, topics: Iterable[str]) -> ConsumerProtocolMemberMetadata:
        return ConsumerProtocolMemberMetadata(cls.version, list(topics), _OFFER)


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, consumer: AIOKafkaConsumer, health: Health, part: str) -> None:
        self._health, self._part = health, part
        self.consumer = consumer
        self.joined = False
        self._reassigned = False
        self._assigned_ms = 0
        self._in_hand = asyncio.Lock()

    async def on_partitions_revoked(self, revoked: object) -> None:
        async with self._in_hand:
            self.joined = False

    async def on_partitions_assigned(self, assigned: object) -> None:
        self.joined = self._reassigned = True
        self._assigned_ms = now_ms()

    @asynccontextmanager
    async def batch(
        self, *partitions: TopicPartition, wait_ms: int = POLL_MS, reads: bool = True
    ) -> AsyncIterator[tuple[dict[TopicPartition, list[ConsumerRecord]], bool]]:
        """Records, and whether the assignment is new. In that case reading restarted at the group's offsets."""
        # `getmany` waits out a whole reassignment, which must hold up neither the lock nor a shutdown.
        if reads or self._reassigned or not self.joined:
            poll = asyncio.create_task(self.consumer.getmany(*partitions, timeout_ms=min(wait_ms, POLL_MS)))
        else:
            poll = asyncio.create_task(asyncio.sleep(_RESTING_S, {}))
        asked_ms = now_ms()
        try:
            while not (await asyncio.wait([poll], timeout=1))[0] and not self._health.stopping.is_set():
                self._health.turned(self._part)
                if now_ms() - asked_ms > _USUAL_REBALANCE_MS:
                    self._health.report(self._part, "waiting for its place in the consumer group")
        finally:
            is_cut_short = poll.cancel()
        records = {} if is_cut_short else poll.result()
        self._health.turned(self._part)
        async with self._in_hand:
            fresh = self._reassigned and self.joined
            self._reassigned &= not fresh
            yield (records if self.joined else {}), fresh

    async def unread(self) -> dict[TopicPartition, int | None]:
        """How many records each partition had left at its last fetch; None before the first."""
        unread: dict[TopicPartition, int | None] = {}
        for partition in self.consumer.assignment():
            end = self.consumer.last_stable_offset(partition)
            unread[partition] = None if end is None else max(0, end - await self.consumer.position(partition))
        return unread

    def count_partitions(self, topic: str) -> int:
        """At least one, so that a topic whose metadata has yet to come is waited for."""
        return len(self.consumer.partitions_for_topic(topic) or ()) or 1

    async def notes(self, partitions: list[TopicPartition]) -> dict[TopicPartition, str]:
        """What was committed with their offsets, by any member. `committed` asks the same, and drops the text."""
        found = await self.consumer._coordinator.fetch_committed_offsets(partitions)
        return {partition: each.metadata for partition, each in found.items()}

    def unheard_ms(self, partition: TopicPartition) -> int:
        """How long ago its broker last answered a fetch. Until the next, `unread` is old news."""
        return now_ms() - int(self.consumer.last_poll_timestamp(partition) or self._assigned_ms)


@asynccontextmanager
async def join(
    broker: Broker, context: Context, part: Literal["router", "stream"], shares: bool = True
) -> AsyncIterator[Membership]:
    settings, routes = context.settings, part == "router"
    topics = list(context.source_topics) if routes else [broker.topic("shards")]
    assignor = (SharingAssignor if shares else SoleAssignor) if routes else RoundRobinPartitionAssignor
    session_ms = round(settings.session_timeout_s * 1_000)
    consumer = AIOKafkaConsumer(
        **broker.cluster.client_options() | {"request_timeout_ms": session_ms + TIMEOUT_S * 1_000},
        group_id=broker.topic("router" if routes else "workers"),
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        session_timeout_ms=session_ms,
        heartbeat_interval_ms=min(1_000, session_ms // 4),
        fetch_max_wait_ms=POLL_MS // 2,
        max_partition_fetch_bytes=_FETCH_BYTES,
        partition_assignment_strategy=(assignor,),
    )
    membership = Membership(consumer, context.health, part)
    try:
        await consumer.start()
        consumer.subscribe(topics, listener=membership)
        yield membership
    finally:
        await (let_go(consumer.stop(), _LEAVING_S) if context.health.stopping.is_set() else let_go(consumer.stop()))
