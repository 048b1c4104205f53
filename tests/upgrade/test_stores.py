"""Stores that release 0.1.0 wrote open whole, and carry on as that release did. See `write_format_1.py`."""

import asyncio
import signal
import time

import httpx
import msgspec
import pytest
import redis

from clan_model.events import Block
from clan_service.storage.stores.base import FORMAT_VERSION
from clan_service.stream.records import decode_record
from tests.fixtures.stores.driving import SETTINGS, perform, published, shown, unpack, without_chance
from tests.fixtures.stores.restoring import BUNDLES, FORMAT_1, SHARDS, restore_kafka, restore_redis, restore_sqlite
from tests.support.processes import Service, write_topic

_BY_NAME = ("homes", "episodes", "rejected", "unknown_sensors")


def differences(found, expected, path=()):
    """Scores may differ by rounding, and messages may have gained fields."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for name in expected.keys() | found.keys() if path and path[-1] in _BY_NAME else expected:
            yield from differences(found.get(name, "(none)"), expected.get(name, "(none)"), (*path, name))
    elif isinstance(expected, list) and isinstance(found, list):
        if len(found) != len(expected):
            yield f"{path}: {len(found)} items, expected {len(expected)}"
        for at, pair in enumerate(zip(found, expected, strict=False)):
            yield from differences(*pair, (*path, at))
    elif found != (pytest.approx(expected, abs=2e-3, rel=1e-3) if isinstance(expected, float) else expected):
        yield f"{path}: {found!r:.300}, expected {expected!r:.300}"


def assert_becomes(read, expected):
    def compare():
        try:
            return list(differences(read(), expected))
        except httpx.HTTPStatusError as error:  # A replay has deleted a home between two requests.
            return [str(error)]

    deadline = time.monotonic() + 30
    while (wrong := compare()) and time.monotonic() < deadline:
        time.sleep(0.5)
    assert not wrong, "\n".join(wrong[:40])


def assert_carries_on(service, expected):
    assert_becomes(lambda: shown(service.http), expected["before"])
    perform(service.http, unpack(FORMAT_1 / "steps.msgpack.xz"))
    assert_becomes(lambda: without_chance(shown(service.http)), expected["after"])


def test_the_fixtures_hold_an_open_alert_of_each_kind():
    for store in ("sqlite", "kafka"):
        listed = unpack(FORMAT_1 / f"{store}-expected.msgpack.xz")["before"]["listed"]["open"]
        assert {(alert["kind"], alert["model"]) for alert in listed} == {
            *(
                (kind, "flats")
                for kind in ("novel_activity", "inactivity", "outage", "sensor_silent", "routine_change")
            ),
            ("novel_activity", "watch"),
            ("outage", ""),
        }


def test_the_cluster_was_stopped_with_output_pending_and_every_type_of_record_to_replay():
    partitions = unpack(FORMAT_1 / "kafka.msgpack.xz")["topics"]["shards"]
    records = [decode_record(value) for partition in partitions for *_, value in partition]
    assert {type(record).__name__ for record in records} == {"Delivery", "Tick", "Headcount", "Act", "Forget"}
    assert any(isinstance(event[3], Block) for record in records for event in getattr(record, "events", ()))
    saved = unpack(FORMAT_1 / "redis.msgpack.xz")
    pending = b"".join(saved[f":shard:{shard}"][1][b"pending"] for shard in range(SHARDS))
    assert {topic for topic, *_ in msgspec.msgpack.decode(pending)} == {"activities", "alerts", "rejected"}


def test_an_embedded_store_of_format_1_carries_on_with_equal_output(tmp_path):
    folder = restore_sqlite(tmp_path / "state")
    with Service(BUNDLES, tmp_path, **SETTINGS) as service:
        assert_carries_on(service.ready(), unpack(FORMAT_1 / "sqlite-expected.msgpack.xz"))
        assert service.stop(signal.SIGTERM) == 0
    assert [file.name for file in folder.iterdir()] == ["clan.sqlite"]


@pytest.mark.parametrize("kept", [True, False], ids=["from Redis", "from Kafka alone"])
def test_a_cluster_of_format_1_carries_on_with_equal_output(cluster, tmp_path, kept):
    address, prefix, expected = cluster["kafka"], cluster["prefix"], unpack(FORMAT_1 / "kafka-expected.msgpack.xz")
    asyncio.run(restore_kafka(cluster))
    if kept:
        restore_redis(cluster["redis"], prefix)
    with Service(BUNDLES, tmp_path, **SETTINGS | cluster | {"partitions": SHARDS}) as service:
        assert_carries_on(service.ready(), expected)
        for shard in range(SHARDS):
            write_topic(address, f"{prefix}.shards", [expected["census"]], "-p", shard)
        later = unpack(FORMAT_1 / "kafka-published.msgpack.xz")
        assert_becomes(lambda: without_chance(published(address, prefix)), later)
    assert int(redis.Redis.from_url(cluster["redis"]).get(f"{prefix}:format")) == FORMAT_VERSION
