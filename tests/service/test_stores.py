"""Both stores pass the same tests."""

import random
import sqlite3
from contextlib import ExitStack
from dataclasses import replace

import pytest
import redis
from msgspec import structs

from clan_model import InputError
from clan_model.core import DAY_MS, Action, Alert, to_datetime
from clan_service.core.errors import Fenced, NotFound, Unavailable
from clan_service.core.settings import Settings
from clan_service.storage import queries
from clan_service.storage.keys import key
from clan_service.storage.stores.base import ERASE, FORMAT_VERSION, entries
from clan_service.storage.stores.redis import RedisStore
from clan_service.storage.stores.sqlite import COPY, SqliteStore
from clan_service.storage.writer import StoreWriter
from tests.support.homes import START_MS
from tests.support.processes import Redis, wait_for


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


async def test_entries_of_no_shard_are_written_and_deleted_without_ending_a_lease(store):
    lease = await store.claim(0, 1)
    await store.put({"a": b"", "b": b"2"})
    await store.put({"b": None, "c": b"3"})
    await store.commit(lease, 1, {"d": b"4"}, b"")
    assert await store.scan("", "z", 9) == [("a", b""), ("c", b"3"), ("d", b"4")]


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


async def test_a_redis_that_lost_a_commit_at_the_same_offset_refuses_the_next(redis_server):
    store, client = RedisStore(redis_server.url, "clan"), redis.Redis.from_url(redis_server.url)
    lease = await store.claim(0, 1)
    await store.commit(lease, 9, {"state": b"1"}, b"")
    older = {name: client.dump(name) for name in client.scan_iter()}
    await store.commit(lease, 9, {"state": b"2", "profile": b"2"}, b"")
    for name, value in older.items():
        client.restore(name, 0, value, replace=True)
    with pytest.raises(Fenced):
        await store.commit(lease, 9, {"state": b"3"}, b"")
    await store.close()


async def test_scans_are_ordered_bounded_and_paged(store):
    lease, names = await store.claim(0, 1), [f"k{number:04d}é" for number in range(2_500)]
    await store.commit(lease, 0, dict.fromkeys(names, b"v"), b"")
    await store.commit(lease, 0, {names[5]: None}, b"")
    assert [name async for name, _ in entries(store, names[3], "l")] == [names[4], *names[6:]]
    assert await store.scan("k", names[2], 5, backwards=True) == [(names[1], b"v"), (names[0], b"v")]


async def test_sqlite_is_private_and_held_by_one_service(tmp_path):
    await SqliteStore(tmp_path / "state").close()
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


def test_a_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(InputError, match=r"needs SQLite 3\.24 or later"):
        SqliteStore(tmp_path)


async def test_a_worker_stops_at_its_next_write_once_a_later_release_has_raised_the_stamp(redis_server):
    store = RedisStore(redis_server.url, "clan")
    lease = await store.claim(0, 1)
    redis.Redis.from_url(redis_server.url).set("clan:format", FORMAT_VERSION + 1)
    for write in (store.commit(lease, 1, {"a": b"1"}, b""), store.backed_up(lease), store.claim(0, 2)):
        with pytest.raises(InputError, match=f"store format {FORMAT_VERSION + 1}"):
            await write
    assert (await store.get(["a"]), await store.epoch(0)) == ([None], 1)
    await store.close()


async def test_redis_works_under_an_acl_without_dangerous_commands(redis_server):
    admin = redis.Redis.from_url(redis_server.url)
    admin.execute_command("ACL", "SETUSER", "clan", "on", ">secret", "~clan:*", "+@all", "-@dangerous")
    store = RedisStore(redis_server.url.replace("//", "//clan:secret@"), "clan")
    await store.prepare()
    await store.ping()
    await store.commit(await store.claim(0, 1), 1, {"a": b"1"}, b"")
    assert await store.scan("", "z", 9) == [("a", b"1")]
    await store.close()


async def test_after_a_failover_redis_is_reported_read_only_until_its_address_leads_to_the_new_primary(
    redis_program, tmp_path
):
    with ExitStack() as stack:
        servers = {}
        for name in ("old", "new"):
            (folder := tmp_path / name).mkdir()
            options = "--port", "{port}", "--unixsocket", "socket", "--repl-diskless-sync-delay", 0
            servers[name] = stack.enter_context(Redis(folder, *options))
        old, new = (redis.Redis.from_url(server.url) for server in servers.values())
        new.replicaof("127.0.0.1", servers["old"].port)
        # A link stands for the name that moves: connections that are open stay where they are.
        (address := tmp_path / "at").symlink_to(tmp_path / "old" / "socket")
        store = RedisStore(f"unix://{address}", "clan")
        await store.commit(lease := await store.claim(0, 1), 1, {"a": b"1"}, b"")
        wait_for(lambda: new.hget("clan:values", "a"), "the replica")

        new.replicaof("NO", "ONE")
        old.replicaof("127.0.0.1", servers["new"].port)
        for attempt in (store.ping(), store.commit(lease, 2, {"b": b"2"}, b"")):
            with pytest.raises(Unavailable, match="READONLY"):
                await attempt
        await store.get(["a"])
        address.unlink()
        address.symlink_to(tmp_path / "new" / "socket")
        with pytest.raises(Unavailable, match="READONLY"):
            await store.ping()
        await store.commit(lease, 2, {"b": b"2"}, b"")
        assert new.hmget("clan:values", "a", "b") == [b"1", b"2"]
        await store.close()


def traces(folder, text):
    return sum(file.read_bytes().count(text) for file in folder.iterdir())


async def test_erasing_leaves_no_trace_in_any_file_even_of_rows_that_moved_between_pages(tmp_path):
    store, chance = SqliteStore(tmp_path), random.Random(0)
    lease, names = await store.claim(0, 1), set()
    for _ in range(20):
        homes = chance.choices([f"<home {number}>" for number in range(10)], k=200)
        changes = {f"{chance.randrange(300)}{home}": home.encode() * chance.randrange(150) for home in homes}
        await store.commit(lease, 0, changes, b"")
        names |= changes.keys()
    (tmp_path / COPY).write_bytes(b"<home 3>")
    await store.commit(lease, 0, {name: None for name in names if "<home 3>" in name} | {ERASE: b""}, b"")
    assert not traces(tmp_path, b"<home 3>") and traces(tmp_path, b"<home 4>")
    await store.close()


async def test_erasing_waits_for_pending_output_and_outlasts_a_restart(tmp_path):
    store = SqliteStore(tmp_path)
    await store.commit(lease := await store.claim(0, 1), 0, {"Anna": b"1"}, b"")
    await store.commit(lease, 0, {"Anna": None, ERASE: b""}, b"farewell, Anna")
    await store.close()
    store = SqliteStore(tmp_path)
    await store.commit(await store.claim(0, 2), 0, {}, b"")
    assert not traces(tmp_path, b"Anna") and await store.get([ERASE]) == [None]
    await store.close()


OPENED = Alert(
    id="opened",
    alert="episode",
    home="a",
    model="flats",
    model_version="1",
    kind="sensor_silent",
    state="open",
    severity="warning",
    start=to_datetime(START_MS),
    time=to_datetime(START_MS),
    summary="",
)
RESOLVED = structs.replace(OPENED, id="resolved", state="resolved", end=OPENED.start)


@pytest.fixture
async def writing(store):
    """A writer with the default retention of 90 days, and a function that sweeps on a day and commits."""
    writer, lease = StoreWriter(store, 0, Settings()), await store.claim(0, 1)

    async def sweep(day):
        await store.commit(lease, 0, writer.take(), b"")
        await writer.delete_expired(day * DAY_MS)
        await store.commit(lease, 0, writer.take(), b"")

    return writer, sweep


async def listed(store, state=None):
    return [alert.id for alert in (await queries.list_alerts(store, "", state, "", 9)).alerts]


async def test_an_alert_is_kept_while_it_is_open_and_for_the_retention_after_its_end(store, writing):
    writer, sweep = writing
    writer.add_alerts([OPENED], [], 0)
    for day in (91, 182):
        await sweep(day)
        assert await listed(store, "open") == await listed(store) == ["opened"]
    writer.add_alerts([RESOLVED], [], 200 * DAY_MS)
    await sweep(289)
    assert await queries.find_alert(store, "episode") == RESOLVED
    assert await listed(store, "resolved") == await listed(store) == ["resolved"]
    await sweep(291)
    assert not await store.scan("", "~", 9)


@pytest.mark.parametrize("messages", [[OPENED], []], ids=["after its retention", "with no message"])
async def test_an_alert_that_was_shown_again_goes_with_its_home(store, writing, messages):
    writer, sweep = writing
    writer.add_alerts(messages, [], 0)
    await sweep(91)
    writer.add_alerts([], [OPENED], 92 * DAY_MS)
    await sweep(92)
    await writer.delete_homes({"a"})
    await sweep(92)
    assert not await store.scan("", "~", 9)


async def test_a_silence_can_be_undone_for_as_long_as_it_lasts(store, writing):
    writer, sweep = writing
    writer.retention_ms = DAY_MS
    action = Action("hush", "a", "silence", to_datetime(0), None, silence="away", until=to_datetime(30 * DAY_MS))
    writer.add_action(action, 0)
    await sweep(29)
    assert await queries.find_action(store, "hush") == action
    await sweep(32)
    with pytest.raises(NotFound):
        await queries.find_action(store, "hush")


async def test_damaged_entries_hide_no_others_and_stop_no_sweep_or_deletion(store):
    writer, lease = StoreWriter(store, 0, Settings()), await store.claim(0, 1)
    writer.add_alerts([RESOLVED], [], 0)
    damaged = [key("view", "b"), key("alerts", "", 1, "x"), key("owned", "b", 1, "x"), key("expiry", 0, 1, "b", "x")]
    await store.commit(lease, 0, writer.take() | dict.fromkeys([*damaged, key("episode", "x")], b"\xc1"), b"")
    assert (await listed(store), (await queries.list_homes(store, "", 9)).homes) == (["resolved"], [])
    with pytest.raises(Unavailable, match="damaged"):
        await queries.find_alert(store, "x")
    await queries.check_home(store, "b")
    await writer.delete_expired(91 * DAY_MS)
    await writer.delete_homes({"b"})
    await store.commit(lease, 0, writer.take(), b"")
    assert [name for name, _ in await store.scan("", "~", 9)] == [damaged[1], key("episode", "x")]
