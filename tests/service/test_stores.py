"""Both stores pass the same tests."""

import sqlite3
from dataclasses import replace

import pytest
import redis

from clan_model import InputError
from clan_service.core.errors import Fenced
from clan_service.storage.stores.base import entries
from clan_service.storage.stores.redis import RedisStore
from clan_service.storage.stores.sqlite import SqliteStore


@pytest.fixture(params=["sqlite", "redis"])
async def store(request, tmp_path):
    if request.param == "sqlite":
        opened = SqliteStore(tmp_path)
    else:
        opened = RedisStore(request.getfixturevalue("redis_server").url, "clan")
    yield opened
    await opened.close()


async def test_the_next_owner_gets_entries_offset_and_pending_output_together(store):
    first = await store.claim(0, 1)
    assert (first.offset, first.pending) == (-1, b"")
    await store.commit(first, 7, {"a": b"\x00\xff", "gone": None, "b": b"2"}, b"output")
    second = await store.claim(0, 2)
    assert (second.offset, second.pending, await store.epoch(0)) == (7, b"output", 2)
    assert await store.get(["a", "gone", "b"]) == [b"\x00\xff", None, b"2"]


async def test_a_past_owner_can_neither_write_nor_claim_again(store):
    old = await store.claim(0, 1)
    await store.claim(0, 5)
    with pytest.raises(Fenced):
        await store.commit(old, 1, {"a": b"stale"}, b"output")
    with pytest.raises(Fenced):
        await store.claim(0, 5)
    assert await store.get(["a"]) == [None]


async def test_a_store_that_lost_the_last_commit_refuses_the_next(store):
    lease = await store.claim(0, 1)
    with pytest.raises(Fenced):
        await store.commit(replace(lease, offset=9), 10, {}, b"")


async def test_scans_are_ordered_bounded_and_paged(store):
    lease, names = await store.claim(0, 1), [f"k{number:04d}é" for number in range(2_500)]
    await store.commit(lease, 0, dict.fromkeys(names, b"v"), b"")
    await store.commit(lease, 0, {names[5]: None}, b"")
    assert [name async for name, _ in entries(store, names[3], "l")] == [names[4], *names[6:]]
    assert await store.scan("k", names[2], 5, backwards=True) == [(names[1], b"v"), (names[0], b"v")]


async def test_sqlite_is_private_and_held_by_one_service(tmp_path):
    store = SqliteStore(tmp_path / "state")
    assert (tmp_path / "state" / "clan.sqlite").stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="another service"):
        SqliteStore(tmp_path / "state")
    await store.close()


def test_a_newer_sqlite_format_is_refused(tmp_path):
    sqlite3.connect(tmp_path / "clan.sqlite").execute("PRAGMA user_version = 3").connection.close()
    with pytest.raises(InputError, match="format 3"):
        SqliteStore(tmp_path)


@pytest.mark.parametrize(
    ("command", "message"),
    [("SET clan:format 3", "format 3"), ("CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru", "evict")],
)
async def test_a_newer_or_evicting_redis_is_refused(redis_server, command, message):
    redis.Redis.from_url(redis_server.url).execute_command(*command.split())
    store = RedisStore(redis_server.url, "clan")
    with pytest.raises(InputError, match=message):
        await store.prepare()
    await store.close()
