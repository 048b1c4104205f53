"""A place in a consumer group, with rebalances held off while a batch is in hand."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, Literal

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment

from clan_service.backends.kafka.broker import Broker, let_go
from clan_service.backends.kafka.cluster import TIMEOUT_S
from clan_service.core.clock import now_ms
from clan_service.core.health import Health
from clan_service.stream.context import Context

_POLL_MS = 200
_LEAVING_S = 5
_USUAL_REBALANCE_MS = 5_000
_FETCH_BYTES = 512 * 2**10


class SoleAssignor(RoundRobinPartitionAssignor):  # type: ignore[misc]
    """Gives every partition to one member. The others stand by."""

    name = "clan-sole"

    @classmethod
    def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        idle = {member: ConsumerProtocolMemberAssignment(cls.version, [], b"") for member in members}
        return idle | dict(super().assign(cluster, {min(members): members[min(members)]}))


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
        self, *partitions: TopicPartition, wait_ms: int = _POLL_MS
    ) -> AsyncIterator[tuple[dict[TopicPartition, list[ConsumerRecord]], bool]]:
        """Records, and whether the assignment is new. In that case reading restarted at the group's offsets."""
        # `getmany` waits out a whole reassignment, which must hold up neither the lock nor a shutdown.
        poll = asyncio.create_task(self.consumer.getmany(*partitions, timeout_ms=min(wait_ms, _POLL_MS)))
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

    def unheard_ms(self, partition: TopicPartition) -> int:
        """How long ago its broker last answered a fetch. Until the next, `unread` is old news."""
        return now_ms() - int(self.consumer.last_poll_timestamp(partition) or self._assigned_ms)


@asynccontextmanager
async def join(broker: Broker, context: Context, part: Literal["router", "stream"]) -> AsyncIterator[Membership]:
    settings, sole = context.settings, part == "router"
    topics = list(context.source_topics) if sole else [broker.topic("shards")]
    session_ms = round(settings.session_timeout_s * 1_000)
    consumer = AIOKafkaConsumer(
        **broker.cluster.client_options() | {"request_timeout_ms": session_ms + TIMEOUT_S * 1_000},
        group_id=broker.topic("router" if sole else "workers"),
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        session_timeout_ms=session_ms,
        heartbeat_interval_ms=min(1_000, session_ms // 4),
        fetch_max_wait_ms=_POLL_MS // 2,
        max_partition_fetch_bytes=_FETCH_BYTES,
        partition_assignment_strategy=(SoleAssignor if sole else RoundRobinPartitionAssignor,),
    )
    membership = Membership(consumer, context.health, part)
    try:
        await consumer.start()
        consumer.subscribe(topics, listener=membership)
        yield membership
    finally:
        await (let_go(consumer.stop(), _LEAVING_S) if context.health.stopping.is_set() else let_go(consumer.stop()))
