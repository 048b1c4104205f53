"""Writes to Kafka."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import aclosing, asynccontextmanager, suppress
from functools import lru_cache
from typing import NamedTuple

from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2

from clan_model.core import InputError
from clan_service.backends.kafka.cluster import Cluster
from clan_service.backends.kafka.topics import prepare_topics
from clan_service.core.errors import Unavailable
from clan_service.core.settings import KafkaSettings

_CLOSING_S = 0.5


class Send(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    partition: int | None = None


async def let_go(closing: Awaitable[None], patience_s: float = _CLOSING_S) -> None:
    """A client that is waiting for a frozen broker goes on closing by itself. Cut short, it would stay open."""
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.shield(closing), patience_s)


@lru_cache(maxsize=2**16)
def partition_of(key: bytes | None, count: int) -> int:
    """As Java's producer chooses."""
    return int(murmur2(key or b"") & 0x7FFFFFFF) % count


class Broker:
    """A started producer, on a cluster that has all of the topics."""

    def __init__(self, cluster: Cluster, producer: AIOKafkaProducer, shards: int) -> None:
        self.cluster, self.shards, self._producer = cluster, shards, producer
        self._waits: set[asyncio.Timeout] = set()
        self._is_abandoned = False

    def topic(self, name: str) -> str:
        return f"{self.cluster.settings.prefix}.{name}"

    def abandon(self) -> None:
        """Fails every write that is under way, and all later ones. What was sent may still arrive."""
        self._is_abandoned = True
        while self._waits:
            self._waits.pop().reschedule(0)

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[None]:
        abandoned = Unavailable("Kafka: connecting again")
        if self._is_abandoned:
            raise abandoned
        wait = asyncio.timeout(None)
        try:
            async with wait:
                self._waits.add(wait)
                yield
        except KafkaError as error:
            raise Unavailable(f"Kafka: {error!r}") from error
        except TimeoutError:
            raise abandoned from None
        finally:
            self._waits.discard(wait)

    async def send(self, messages: Iterable[Send]) -> list[int]:
        """Returns their offsets, once every in-sync replica has them all."""
        sent = []
        try:
            async with self._writing():
                for topic, key, value, partition in messages:
                    sent.append(await self._producer.send(self.topic(topic), value, key, partition))
                return [(await receipt).offset for receipt in sent]
        except Unavailable:
            asyncio.gather(*sent, return_exceptions=True)
            raise

    async def publish(self, messages: Iterable[tuple[str, str, bytes]]) -> None:
        """Takes the last word of a topic, a home and a message. Whole batches cost a third of single sends."""
        homes: dict[tuple[str, str], list[bytes]] = {}
        for topic, home, body in messages:
            homes.setdefault((topic, home), []).append(body)
        async with self._writing():
            queues: dict[tuple[str, int], deque[tuple[bytes | None, bytes]]] = {}
            topics = {topic for topic, _ in homes}
            counts = {topic: len(await self._producer.partitions_for(self.topic(topic))) for topic in topics}
            for (topic, home), bodies in homes.items():
                key = home.encode() or None
                queues.setdefault((topic, partition_of(key, counts[topic])), deque()).extend(
                    (key, body) for body in bodies
                )
            outcomes = await asyncio.gather(
                *(self._drain(*to, queue) for to, queue in queues.items()), return_exceptions=True
            )
            for error in filter(None, outcomes):
                raise error

    async def _drain(self, topic: str, partition: int, queue: deque[tuple[bytes | None, bytes]]) -> None:
        while queue:
            batch = self._producer.create_batch()
            while queue and batch.append(timestamp=None, key=queue[0][0], value=queue[0][1]):
                queue.popleft()
            await (await self._producer.send_batch(batch, self.topic(topic), partition=partition))


@asynccontextmanager
async def connect(settings: KafkaSettings, source_topics: Iterable[str] = ()) -> AsyncIterator[Broker]:
    """For a short job, with nobody watching the cluster."""
    async with aclosing(Cluster(settings)) as cluster:
        await cluster.find()
        async with connect_to(cluster, source_topics) as broker:
            yield broker


@asynccontextmanager
async def connect_to(cluster: Cluster, source_topics: Iterable[str]) -> AsyncIterator[Broker]:
    settings, admin = cluster.settings, AIOKafkaAdminClient(**cluster.client_options())
    # Not idempotent, since that kind retries for ever. Every reader here takes a repeat in its stride.
    producer = AIOKafkaProducer(**cluster.client_options(), acks="all", max_batch_size=256 * 2**10)
    try:
        try:
            await admin.start()
            await prepare_topics(admin, settings, inputs := list(source_topics))
            await producer.start()
            for topic in inputs:  # Another worker may still be making it, and the router would be assigned nothing.
                await producer.partitions_for(topic)
            counts = [len(await producer.partitions_for(f"{settings.prefix}.{name}")) for name in ("shards", "state")]
        except (KafkaError, OSError) as error:
            raise Unavailable(f"Kafka at {settings.kafka}: {error!r}") from error
        finally:
            await let_go(admin.close())
        if len(set(counts)) > 1:
            raise InputError(f"the topics {settings.prefix}.shards and .state must keep one number of partitions")
        yield Broker(cluster, producer, counts[0])
    finally:
        await let_go(producer.stop())
