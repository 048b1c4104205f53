"""The topics that the service makes, those that it finds, and the size of what it writes to them."""

import asyncio
import random

import numpy as np
import pytest
import redis
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from structlog.testing import capture_logs

from clan_model import InputError
from clan_model.events import Block
from clan_service.backends.kafka.backup import back_up, rebuild
from clan_service.backends.kafka.broker import connect
from clan_service.core.settings import TOPICS, KafkaSettings
from clan_service.inputs.decoding import encode_events
from clan_service.storage.stores.redis import RedisStore
from tests.support.homes import START_MS
from tests.support.processes import Service, wait_for

MEGABYTE = {"max.message.bytes": "1000000"}
COMPACTED = {"cleanup.policy": "compact", "min.compaction.lag.ms": "3600000"}


@pytest.fixture
def settings(cluster):
    return KafkaSettings(kafka=cluster["kafka"], prefix=cluster["prefix"], partitions=1)


@pytest.fixture
async def admin(settings):
    client = AIOKafkaAdminClient(bootstrap_servers=settings.kafka)
    await client.start()
    yield client
    await client.close()


async def make(admin, settings, **configs):
    topics = [NewTopic(f"{settings.prefix}.{name}", 1, 1, topic_configs=config) for name, config in configs.items()]
    assert not any(code for _, code, *_ in (await admin.create_topics(topics)).topic_errors)


@pytest.mark.parametrize(
    ("name", "config", "cause"),
    [
        ("state", {}, "set it to compact"),
        ("state", COMPACTED | {"cleanup.policy": "compact,delete"}, "set it to compact"),
        ("state", {"cleanup.policy": "compact"}, "min.compaction.lag.ms"),
        ("shards", {"retention.ms": "60000"}, "retention.ms"),
        ("shards", {"max.message.bytes": "100000"}, "max.message.bytes"),
        ("events", {"cleanup.policy": "compact"}, "set it to delete"),
        ("alerts", {"cleanup.policy": "compact"}, "set it to delete"),
    ],
)
async def test_a_topic_that_would_lose_data_is_refused_with_its_remedy(admin, settings, name, config, cause):
    await make(admin, settings, **{name: config})
    with pytest.raises(InputError, match=rf"{settings.prefix}\.{name} .*{cause}"):
        async with connect(settings):
            pass


async def test_an_input_topic_that_keeps_little_is_used_and_named_in_the_log(admin, settings):
    await make(admin, settings, events={"retention.ms": "3600000", "retention.bytes": "1000000"})
    with capture_logs() as logs:
        async with connect(settings):
            pass
    assert [line["cause"].split()[0] for line in logs] == ["retention.ms", "retention.bytes", "max.message.bytes"]


async def test_new_topics_pass_the_check_and_take_what_a_hosted_cluster_allows(admin, settings):
    with capture_logs() as logs:
        for _ in ("making", "checking"):
            async with connect(settings):
                pass
    assert not logs
    asked = {"max.message.bytes": None}
    topics = [ConfigResource(ConfigResourceType.TOPIC, f"{settings.prefix}.{name}", asked) for name in TOPICS]
    (reply,) = await admin.describe_configs(topics)
    assert [int(entries[0][1]) for *_, entries in reply.resources] == [8 * 2**20] * len(TOPICS)


async def test_a_large_message_is_taken_whole_and_passed_on_in_records_under_a_megabyte(
    admin, settings, bundle, cluster, tmp_path
):
    await make(admin, settings, shards=MEGABYTE, state=MEGABYTE | COMPACTED)
    samples = Block.uneven(np.ones((20_000, 1)), np.arange(20_000))
    message = encode_events([("a", "attic", START_MS + at * 20_000, samples) for at in range(25)])
    assert len(message) > 5e6
    with Service([bundle], tmp_path, clock="event", **cluster | {"partitions": 1}) as service:
        await asyncio.to_thread(service.ready)
        async with AIOKafkaProducer(bootstrap_servers=settings.kafka, max_request_size=8 * 2**20) as producer:
            await producer.send_and_wait(f"{settings.prefix}.events", message, b"a")
        await asyncio.to_thread(wait_for, lambda: service.metric("clan_events_total") == 25, "the events")


async def compacted(settings):
    """The state topic, as Kafka would leave it."""
    partition, latest = TopicPartition(f"{settings.prefix}.state", 0), {}
    async with AIOKafkaConsumer(bootstrap_servers=settings.kafka, auto_offset_reset="earliest") as consumer:
        consumer.assign([partition])
        end = (await consumer.end_offsets([partition]))[partition]
        while await consumer.position(partition) < end:
            record = await consumer.getone()
            latest[record.key] = record.value
    return {key: value for key, value in latest.items() if value}


async def test_a_large_home_is_backed_up_in_pieces_and_no_piece_outlasts_it(admin, settings, cluster):
    await make(admin, settings, state=MEGABYTE | COMPACTED)
    chance = random.Random(0)
    store = RedisStore(cluster["redis"], settings.prefix)
    async with connect(settings) as broker:
        lease = await store.claim(0, 1)
        for offset, size in enumerate([9_000_000, 1_800_000, 10, 2_000_000, 0]):
            value = chance.randbytes(size) or None
            await store.commit(lease, offset, {"large": value, "small": b"1"}, b"")
            await back_up(broker, store, lease)
            assert size <= sum(map(len, (await compacted(settings)).values())) < size + 1_000
            redis.Redis.from_url(cluster["redis"]).flushall()
            await rebuild(broker, store, lease := await store.claim(0, offset + 2))
            assert (lease.offset, await store.get(["large", "small"])) == (offset, [value, b"1"])
    await store.close()
