"""Connections to Kafka, and the topics that the service makes there."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code
from aiokafka.helpers import create_ssl_context
from aiokafka.partitioner import murmur2

from clan_model.core import DAY_MS, HOUR_MS, InputError
from clan_service.core.errors import Unavailable
from clan_service.core.settings import TOPICS, KafkaSettings

TIMEOUT_S = 15
_LARGEST_RECORD = 64 * 2**20
_OWN_TOPICS: dict[str, dict[str, object]] = {
    "shards": {"retention.ms": 7 * DAY_MS, "max.message.bytes": _LARGEST_RECORD},
    "state": {
        "cleanup.policy": "compact",
        "min.compaction.lag.ms": HOUR_MS,
        "segment.ms": DAY_MS,
        "max.message.bytes": _LARGEST_RECORD,
    },
}


class Send(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    partition: int | None = None


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    tls = settings.kafka_protocol.endswith("SSL")
    try:
        files = {"cafile": settings.kafka_ca, "certfile": settings.kafka_cert, "keyfile": settings.kafka_key}
        context = create_ssl_context(**files) if tls else None
    except OSError as error:
        raise InputError(f"cannot load the Kafka certificates: {error}") from None
    return {
        "bootstrap_servers": settings.kafka,
        "client_id": settings.prefix,
        "request_timeout_ms": TIMEOUT_S * 1_000,
        "metadata_max_age_ms": 30_000,
        "security_protocol": settings.kafka_protocol,
        "ssl_context": context,
        "sasl_mechanism": settings.kafka_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password and settings.kafka_password.get_secret_value(),
    }


@lru_cache(maxsize=2**16)
def _partition(key: bytes | None, count: int) -> int:
    """As Java's producer chooses."""
    return int(murmur2(key or b"") & 0x7FFFFFFF) % count


class Broker:
    """A started producer, on a cluster that has all of the topics."""

    def __init__(self, settings: KafkaSettings, producer: AIOKafkaProducer, shards: int) -> None:
        self.settings, self.shards, self._producer = settings, shards, producer

    def topic(self, name: str) -> str:
        return f"{self.settings.prefix}.{name}"

    async def send(self, messages: Iterable[Send]) -> list[int]:
        """Returns their offsets, once every in-sync replica has them all."""
        sent = []
        try:
            for topic, key, value, partition in messages:
                sent.append(await self._producer.send(self.topic(topic), value, key, partition))
            return [(await receipt).offset for receipt in sent]
        except KafkaError as error:
            asyncio.gather(*sent, return_exceptions=True)
            raise Unavailable(f"Kafka: {error!r}") from error

    async def publish(self, messages: Iterable[tuple[str, str, bytes]]) -> None:
        """Takes the last word of a topic, a home and a message. Whole batches cost a third of single sends."""
        homes: dict[tuple[str, str], list[bytes]] = {}
        for topic, home, body in messages:
            homes.setdefault((topic, home), []).append(body)
        try:
            queues: dict[tuple[str, int], deque[tuple[bytes | None, bytes]]] = {}
            topics = {topic for topic, _ in homes}
            counts = {topic: len(await self._producer.partitions_for(self.topic(topic))) for topic in topics}
            for (topic, home), bodies in homes.items():
                key = home.encode() or None
                queues.setdefault((topic, _partition(key, counts[topic])), deque()).extend(
                    (key, body) for body in bodies
                )
            outcomes = await asyncio.gather(
                *(self._drain(*to, queue) for to, queue in queues.items()), return_exceptions=True
            )
            for error in filter(None, outcomes):
                raise error
        except KafkaError as error:
            raise Unavailable(f"Kafka: {error!r}") from error

    async def _drain(self, topic: str, partition: int, queue: deque[tuple[bytes | None, bytes]]) -> None:
        while queue:
            batch = self._producer.create_batch()
            while queue and batch.append(timestamp=None, key=queue[0][0], value=queue[0][1]):
                queue.popleft()
            await (await self._producer.send_batch(batch, self.topic(topic), partition=partition))

    async def ping(self) -> None:
        try:
            await asyncio.wait_for(self._producer.client.fetch_all_metadata(), TIMEOUT_S / 3)
        except (KafkaError, TimeoutError):
            raise Unavailable("Kafka: no broker answers") from None


@asynccontextmanager
async def connect(settings: KafkaSettings, source_topics: Iterable[str] = ()) -> AsyncIterator[Broker]:
    # Not idempotent, since that kind retries for ever. Every reader here takes a repeat in its stride.
    producer = AIOKafkaProducer(
        **client_options(settings), acks="all", max_request_size=_LARGEST_RECORD, max_batch_size=256 * 2**10
    )
    try:
        try:
            await _create_topics(settings, source_topics)
            await producer.start()
            counts = [len(await producer.partitions_for(f"{settings.prefix}.{name}")) for name in _OWN_TOPICS]
        except (KafkaError, OSError) as error:
            raise Unavailable(f"Kafka at {settings.kafka}: {error}") from error
        if len(set(counts)) > 1:
            raise InputError(f"the topics {settings.prefix}.shards and .state must keep one number of partitions")
        yield Broker(settings, producer, counts[0])
    finally:
        await producer.stop()


async def _create_topics(settings: KafkaSettings, source_topics: Iterable[str]) -> None:
    admin = AIOKafkaAdminClient(**client_options(settings))
    try:
        await admin.start()
        replicas = min(3, len((await admin.describe_cluster())["brokers"]))
        existing = await admin.list_topics()
        safety = {"min.insync.replicas": max(1, replicas - 1)}
        configs = {f"{settings.prefix}.{name}": _OWN_TOPICS.get(name, {}) for name in TOPICS}
        missing = [
            NewTopic(
                topic,
                settings.partitions,
                replicas,
                topic_configs={k: str(v) for k, v in (safety | configs.get(topic, {})).items()},
            )
            for topic in dict.fromkeys([*configs, *source_topics])
            if topic not in existing
        ]
        for topic, code, *_ in (await admin.create_topics(missing)).topic_errors if missing else []:
            if code not in (0, TopicAlreadyExistsError.errno):
                raise Unavailable(f"Kafka would not create {topic}: {for_code(code).__name__}")
    finally:
        await admin.close()
