"""Several routers on one broker, and what they write for the shards."""

import asyncio
import uuid
from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition

from clan_model.core.times import SECOND_MS
from clan_service.backends.kafka import broker as broker_module
from clan_service.backends.kafka import router as router_module
from clan_service.backends.kafka.broker import Send, connect, partition_of
from clan_service.backends.kafka.merge import Merger
from clan_service.backends.kafka.router import Router
from clan_service.core.health import Health
from clan_service.core.metrics import Metrics
from clan_service.core.settings import Settings
from clan_service.inputs.decoding import encode_events
from clan_service.inputs.sources.json_events import JsonEvents
from clan_service.outputs.publisher import Publisher
from clan_service.stream.context import Context
from clan_service.stream.positions import Positions
from clan_service.stream.records import Tick, decode_record
from clan_service.stream.rows import Rows
from tests.support.homes import START_MS
from tests.support.processes import write_topic

PARTITIONS = 4
HOMES = [f"home-{at}" for at in range(12)]


@pytest.fixture
def settings(kafka):
    prefix = f"test-{uuid.uuid4().hex[:8]}"
    return Settings.read(kafka=kafka, redis="redis://unused", prefix=prefix, partitions=PARTITIONS, merge_s=0)


@asynccontextmanager
async def routers(settings, broker):
    """Two, which join together. It gives their metrics."""
    models = SimpleNamespace(registry=SimpleNamespace(zone_for=None))
    contexts = [Context(settings, models, None, Health(own), own, [JsonEvents()]) for own in (Metrics(), Metrics())]
    sessions = [each.health.keep_running("router", Router(each, broker, Publisher(())).session) for each in contexts]
    running = asyncio.gather(*sessions)
    try:
        yield [each.metrics for each in contexts]
    finally:
        for each in contexts:
            each.health.stopping.set()
        await running


def routed(metrics):
    return [each.registry.get_sample_value("clan_routed_events_total") for each in metrics]


async def before_first_tick(broker, count):
    """The events that the shards take before their first tick, which must be all of them."""
    shards = [TopicPartition(broker.topic("shards"), at) for at in range(PARTITIONS)]
    events, positions = [], Positions(0)
    async with AIOKafkaConsumer(**broker.cluster.client_options(), auto_offset_reset="earliest") as consumer:
        for shard in shards:
            consumer.assign([shard])
            while not isinstance(record := decode_record((await asyncio.wait_for(consumer.getone(), 60)).value), Tick):
                events += positions.unseen(Rows.of(record)).tolist()
    assert len(events) == count
    return events


def by_home(events):
    return sorted(events, key=lambda event: event[0])


def lines(events):
    return [event[0].encode() + b"\t" + encode_events([event]) for event in events]


def every_second(homes, seconds):
    return [(home, "door", START_MS + at * SECOND_MS, "on") for at in seconds for home in homes]


@pytest.fixture
def small_buffers(monkeypatch):
    """And neither router begins until both have joined, since one could finish so short a backlog alone."""
    route, sharers = Router._route, set()

    async def route_once_shared(router, membership, *fetched):
        if len(membership.consumer.assignment()) < PARTITIONS:
            sharers.add(router)
        if sharers:
            await route(router, membership, *fetched)

    monkeypatch.setattr(Router, "_route", route_once_shared)
    monkeypatch.setattr(router_module, "Merger", partial(Merger, capacity=2_000))
    monkeypatch.setattr("clan_service.backends.kafka.membership._FETCH_BYTES", 8_000)


@pytest.mark.parametrize("partitioner", ["murmur2", "consistent"])
async def test_routers_share_a_keyed_backlog_and_tick_only_after_all_of_it(settings, small_buffers, partitioner):
    events, options = every_second(HOMES, range(600)), ("-K", "\t", "-X", "batch.num.messages=100")
    async with connect(settings) as broker:
        write_topic(settings.kafka, broker.topic("events"), lines(events), *options, "-X", f"partitioner={partitioner}")
        async with routers(settings, broker) as metrics:
            assert by_home(await before_first_tick(broker, len(events))) == by_home(events)
        assert sum(routed(metrics)) == len(events) and all(routed(metrics))


async def test_a_home_that_turns_up_on_another_routers_partition_late_in_a_backlog_is_merged(settings, small_buffers):
    events = every_second(HOMES, range(900))
    usual = {home: partition_of(home.encode(), PARTITIONS) for home in HOMES}

    def partition(home, time_ms):
        has_strayed = home == HOMES[0] and time_ms > START_MS + 600 * SECOND_MS and time_ms % 2_000
        return (usual[home] + bool(has_strayed)) % PARTITIONS

    async with connect(settings) as broker:
        for start in range(0, len(events), 300):
            await broker.send(
                Send("events", each[0].encode(), encode_events([each]), partition(each[0], each[2]))
                for each in events[start : start + 300]
            )
        async with routers(settings, broker):
            assert by_home(await before_first_tick(broker, len(events))) == by_home(events)


async def test_a_worker_waits_for_an_input_topic_that_another_is_still_making(settings, monkeypatch):
    prepare, topic, making = broker_module.prepare_topics, f"{settings.prefix}.hub", []

    async def make_later():
        await asyncio.sleep(1)
        monkeypatch.undo()
        async with connect(settings, [topic]):
            pass

    async def leave_to_another(admin, settings, _):
        await prepare(admin, settings, [])
        making.append(asyncio.create_task(make_later()))

    monkeypatch.setattr(broker_module, "prepare_topics", leave_to_another)
    async with connect(settings, [topic]) as broker, AIOKafkaConsumer(**broker.cluster.client_options()) as consumer:
        assert topic in await consumer.topics()
    await making[0]
