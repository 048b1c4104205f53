"""Stores that release 0.1.0 wrote open whole, and carry on as that release did. See `write_format_1.py`."""

import asyncio
import json
import signal
import sqlite3
import sys
import time
from contextlib import closing

import httpx
import msgspec
import pytest
import redis

from clan_model.events import Block
from clan_service.storage.stores.base import FORMAT_VERSION
from clan_service.storage.stores.sqlite import COPY
from clan_service.stream.records import decode_record
from tests.fixtures.stores.driving import SETTINGS, perform, published, shown, unpack, without_chance
from tests.fixtures.stores.restoring import BUNDLES, FORMAT_1, SHARDS, restore_kafka, restore_redis, restore_sqlite
from tests.fixtures.stores.shapes import describe
from tests.fixtures.stores.write_latest import ASIDE, reverse_state
from tests.support.homes import timeline
from tests.support.processes import Service, wait_for, write_topic
from tests.upgrade.additions import corrected, first_published, first_shown, is_new_cause

_BY_NAME = ("homes", "episodes", "rejected", "unknown_sensors")
UNCHANGED_RULES = ("novel_activity", "outage", "sensor_silent", "routine_change")
DYING_IN_MIGRATION = """
import os
from clan_cli.main import main
from clan_service.storage.migrations import _STEPS

async def die(store, lease, step=_STEPS[1]):
    await step(store, lease)
    os.kill(os.getpid(), 9)

_STEPS[1] = die
main()
"""


def differences(found, expected, path=()):
    """Scores may differ by rounding, messages may have gained fields, and a summary may end in other words."""
    if path[-1:] == ("summary",):
        found, expected = found.partition(": ")[0], expected.partition(": ")[0]
    if isinstance(expected, dict) and isinstance(found, dict):
        expected = corrected(expected, found)
        for name in expected.keys() | found.keys() if path and path[-1] in _BY_NAME else expected:
            yield from differences(found.get(name, "(none)"), expected.get(name, "(none)"), (*path, name))
    elif isinstance(expected, list) and isinstance(found, list):
        if len(found) != len(expected):
            yield f"{path}: {len(found)} items, expected {len(expected)}"
        for at, pair in enumerate(zip(found, expected, strict=False)):
            yield from differences(*pair, (*path, at))
    elif found != (pytest.approx(expected, abs=2e-3, rel=1e-3) if isinstance(expected, float) else expected):
        yield f"{path}: {found!r:.300}, expected {expected!r:.300}"


def of_unchanged_rules(value, stored):
    """Leaves out the episodes that were not `stored`, where their rule is new or has other limits than in 0.1.0."""
    dropped = set()

    def find(item):
        if isinstance(item, dict) and "summary" in item and (item["kind"] not in UNCHANGED_RULES or is_new_cause(item)):
            dropped.update({item["alert"]} - stored.keys())
        for each in item.values() if isinstance(item, dict) else item if isinstance(item, list) else ():
            find(each)

    def is_dropped(item):
        return item in dropped if isinstance(item, str) else isinstance(item, dict) and is_dropped(item.get("alert"))

    def without(item):
        if isinstance(item, dict):
            ignored = {"severity"} if "open_alerts" in item else ()
            return {name: without(each) for name, each in item.items() if name not in dropped and name not in ignored}
        return [without(each) for each in item if not is_dropped(each)] if isinstance(item, list) else item

    find(value)
    return without(value)


def assert_becomes(read, expected, stored):
    def compare():
        try:
            return list(differences(of_unchanged_rules(read(), stored), of_unchanged_rules(expected, stored)))
        except httpx.HTTPStatusError as error:  # A replay has deleted a home between two requests.
            return [str(error)]

    deadline = time.monotonic() + 30
    while (wrong := compare()) and time.monotonic() < deadline:
        time.sleep(0.5)
    assert not wrong, "\n".join(wrong[:40])


def assert_carries_on(service, expected):
    stored = expected["before"]["episodes"]
    assert_becomes(lambda: first_shown(shown(service.http)), expected["before"], stored)
    perform(service.http, unpack(FORMAT_1 / "steps.msgpack.xz"))
    assert_becomes(lambda: without_chance(first_shown(shown(service.http))), expected["after"], stored)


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


def kill_in_migration(tmp_path, **settings):
    with Service(BUNDLES, tmp_path, (sys.executable, "-c", DYING_IN_MIGRATION), **settings) as service:
        assert service.process.wait(60) == -signal.SIGKILL


def test_an_embedded_store_of_format_1_survives_a_kill_in_its_migration_and_carries_on_with_equal_output(tmp_path):
    folder = restore_sqlite(tmp_path / "state")
    kill_in_migration(tmp_path, **SETTINGS)
    for name in ("clan.sqlite", COPY):
        with closing(sqlite3.connect(folder / name)) as store:
            assert store.execute("PRAGMA user_version").fetchall() == [(1,)]
            assert not store.execute("SELECT key FROM entries WHERE key LIKE 'facility%'").fetchall()
    with Service(BUNDLES, tmp_path, **SETTINGS) as service:
        assert_carries_on(service.ready(), unpack(FORMAT_1 / "sqlite-expected.msgpack.xz"))
        assert service.stop(signal.SIGTERM) == 0
    assert [file.name for file in folder.glob("clan.sqlite*")] == ["clan.sqlite"]


@pytest.mark.parametrize("kept", [True, False], ids=["from Redis", "from Kafka alone"])
def test_a_cluster_of_format_1_carries_on_with_equal_output(cluster, tmp_path, kept):
    address, prefix, expected = cluster["kafka"], cluster["prefix"], unpack(FORMAT_1 / "kafka-expected.msgpack.xz")
    asyncio.run(restore_kafka(cluster))
    if kept:
        restore_redis(cluster["redis"], prefix)
        kill_in_migration(tmp_path, **SETTINGS | cluster | {"partitions": SHARDS})
    with Service(BUNDLES, tmp_path, **SETTINGS | cluster | {"partitions": SHARDS}) as service:
        assert_carries_on(service.ready(), expected)
        for shard in range(SHARDS):
            write_topic(address, f"{prefix}.shards", [expected["census"]], "-p", shard)
        later = unpack(FORMAT_1 / "kafka-published.msgpack.xz")
        assert_becomes(
            lambda: without_chance(first_published(published(address, prefix))), later, expected["before"]["episodes"]
        )
    assert int(redis.Redis.from_url(cluster["redis"]).get(f"{prefix}:format")) == FORMAT_VERSION


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_an_embedded_store_of_a_later_format_carries_on_and_takes_back_what_it_had_set_aside(tmp_path, version):
    reverse_state(restore_sqlite(tmp_path / "state", FORMAT_1.with_name(f"format-{version}")))
    with Service(BUNDLES, tmp_path, **SETTINGS) as service:
        wait_for(lambda: len(timeline(service.ready(), ASIDE)) >= 8, "the windows of the held events")
        service.http.delete(f"/homes/{ASIDE}").raise_for_status()
        assert_carries_on(service, unpack(FORMAT_1 / "sqlite-expected.msgpack.xz"))


def test_no_stored_field_has_changed_without_a_new_format():
    recorded = json.loads((FORMAT_1.with_name(f"format-{FORMAT_VERSION}") / "shapes.json").read_text())
    assert describe() == recorded, "see tests/fixtures/stores/write_latest.py"
