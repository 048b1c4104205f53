"""Several brokers and two Redis servers, which are not all there."""

import signal

import pytest

from clan_model import InputError
from clan_service.backends.kafka.broker import connect
from clan_service.core.errors import Fenced, Unavailable
from clan_service.core.settings import KafkaSettings
from clan_service.storage.stores.redis import RedisStore
from tests.support.homes import START_MS, answers, assert_same, by_id, motion, post
from tests.support.processes import KafkaCluster, RedisPair, Service, free_port, wait_for
from tests.support.topics import published


async def test_a_fenced_worker_leaves_an_old_primary_that_still_takes_writes(redis_program, tmp_path):
    with RedisPair(tmp_path) as pair:
        store = RedisStore(pair.url, "clan")
        pair.promote()
        await store.commit(await store.claim(0, 1), 1, {"a": b"lost"}, b"")
        pair.lead_to_primary()
        with pytest.raises(Fenced):
            await store.claim(0, 1)
        assert ((await store.claim(0, 2)).offset, await store.get(["a"])) == (-1, [None])
        await store.close()


async def test_an_address_that_cannot_be_used_is_named():
    with pytest.raises(Unavailable, match=r"no broker answers: 127\.0\.0\.1:\d+ \(.+\)"):
        async with connect(KafkaSettings(kafka=f"127.0.0.1:{free_port()}")):
            pass
    with pytest.raises(InputError, match="HOST:PORT"):
        async with connect(KafkaSettings(kafka="127.0.0.1:kafka")):
            pass


def test_topics_wait_for_three_replicas_and_a_frozen_broker_is_named_and_left_behind(
    bundle, detector, kafka_script, redis_server, tmp_path
):
    rows = [row for home in "abcdef" for row in motion(home, START_MS, 10)]
    expected = by_id(answers(detector, rows).results)
    with KafkaCluster(tmp_path) as kafka:
        kafka.add(1)
        (first,) = kafka.brokers
        with Service([bundle], tmp_path, kafka=first.address, redis=redis_server.url, clock="event") as service:

            def problem():
                return service.probe("/readyz").json()["problems"].get("kafka", "")

            wait_for(lambda: "need 3 brokers" in problem(), "the refusal to make topics")
            kafka.add(2)
            service.ready()
            topics = kafka.partitions()
            assert {len(partition["replicas"]) for own in topics.values() for partition in own} == {3}
            assert {"clan.events", "clan.state"} < topics.keys()

            first.send(signal.SIGSTOP)  # It is the controller, and the one address that the service was given.
            told = wait_for(problem, "the frozen broker to be noticed")
            assert first.address in told and "no broker answers" not in told
            wait_for(lambda: post(service, rows).is_success, "the others to take the events")
            others = {"kafka": kafka.brokers[1].address, "prefix": "clan"}
            assert_same(published(others, "activities", len(expected)), expected)
            assert service.ready().probe("/healthz").is_success
