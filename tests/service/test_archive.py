"""What the archive keeps, for how long, and what a crash, a reset or a full disk does to it."""

import asyncio
import shutil
from collections import namedtuple
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS
from clan_model.events import Events
from clan_service.storage.archive import Archive, folder_name, tidied
from clan_service.storage.staging import Page, as_events, as_table, find_events, find_states
from clan_service.stream.records import Forget
from tests.service.test_self_training import traces
from tests.support.wall_clock import at, moving, use, worn


@pytest.fixture
def service(clocked, tmp_path):
    return clocked(at(10), state=tmp_path / "state", archive_days=3)


async def kept(service, home):
    return as_events(await find_events(service.store, service.context.archive, home, 10_000)).tolist()


def filed(service):
    tables = []
    for file in service.context.archive.folder.rglob("*.parquet"):
        with suppress(FileNotFoundError):  # The archive's thread is at work.
            tables.append(pl.read_parquet(file.read_bytes()))
    return as_events(pl.concat(tables)).tolist() if tables else []


async def settle(service, is_done):
    """Ticks until the archive's thread has got there."""
    for _ in range(500):
        await service.run_until(service.now_ms + MINUTE_MS)
        if is_done():
            return
        await asyncio.sleep(0.01)
    raise AssertionError("the archive did not get there")


values = st.none() | st.sampled_from(["on", "off", "=x"]) | st.floats(-1e30, 1e30)
deliveries = st.lists(st.tuples(st.sampled_from("abc"), st.text(min_size=1), st.integers(0, 2**42), values), min_size=1)


@given(st.lists(deliveries))
def test_events_come_back_as_they_went_in_and_a_deleted_home_leaves_no_name(sent):
    pages = [Page.of(Events.of(rows)) for rows in sent]
    assert as_events(as_table(pages)).tolist() == [row for rows in sent for row in rows]
    for page, rows in zip(pages, sent, strict=True):
        left, others = page.without({"a"}), [row for row in rows if row[0] != "a"]
        assert as_events(as_table([left])).tolist() == others
        assert set(left.sensors) == {row[1] for row in others} and "a" not in left.homes


@given(st.lists(st.tuples(st.just("a"), st.sampled_from("xy"), st.integers(1, 4), st.sampled_from([None, "on", 1.0]))))
def test_repeats_are_dropped_and_events_of_one_moment_keep_their_order(rows):
    expected = sorted(dict.fromkeys(rows), key=lambda row: row[2])
    assert as_events(tidied(as_table([Page.of(Events.of(rows))]))).tolist() == expected


async def test_it_keeps_each_event_once_through_a_crash_and_no_coordinate_sample_or_wrong_date(service):
    events = [*moving("a", at(10), at(10, 9)), ("a", "new_gadget", at(10, 9), "ajar")]
    unfit = [("a", "tracker", at(10, 9, 1), "51.50740, -0.12780"), ("a", "hall.motion", at(10) + DAY_MS, "on")]
    service.send([(at(10, 9, 2), events + unfit + worn("a", at(10, 9), 1)), (at(10, 9, 3), events)])
    await service.run_until(at(10, 9, 4), tick_ms=HOUR_MS)
    await service.restart()
    expected = [*events, ("a", "tracker", at(10, 9, 1), "#, -#")]
    assert await kept(service, "a") == expected
    await settle(service, lambda: filed(service))
    await service.run_until(at(25), tick_ms=DAY_MS)
    await settle(service, lambda: not list(service.context.archive.folder.glob("recent/*")))
    assert filed(service) == expected == await kept(service, "a")


async def test_a_reset_or_deleted_home_leaves_the_files_and_its_hub_cannot_send_the_past_again(service):
    old = [event for home in ("anna", "bert", "cleo") for event in moving(home, at(10), at(10, 5))]
    service.send([(at(10, 5), old), (at(10, 50), [("bert", "hall.motion", at(10, 50), "on")])])
    await settle(service, lambda: filed(service))
    await service.run_until(at(10, 50), tick_ms=HOUR_MS)
    await service.act("anna", "reset")
    await service.apply([Forget(service.now_ms, "bert")])
    assert not await kept(service, "anna") and not await kept(service, "bert")
    service.send([(at(10, 52), moving("anna", at(10), at(10, 5)) + (new := use("anna", "hall.motion", at(10, 51))))])
    await settle(service, lambda: new[0] in filed(service))
    assert set(filed(service)) == {*new, *moving("cleo", at(10), at(10, 5))}
    assert not traces(service.context.settings.state, "bert")


async def test_a_full_disk_stops_the_archive_and_says_so_while_alerts_go_on(service, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: namedtuple("Disk", "total free")(10**11, 10**8))
        service.send([(at(10, 1), events := [("a", "kitchen.smoke", at(10, 1), "on")])])
        await settle(service, lambda: service.heard.opened("alarm") and service.context.health.warnings)
        assert "nearly full" in (await find_states(service.store))[0].problem
        assert not service.context.health.problems and not filed(service)
    await settle(service, lambda: filed(service) == events and not service.context.health.warnings)


def test_a_damaged_file_stops_neither_the_archive_nor_an_erasure(tmp_path):
    archive, table = Archive(tmp_path, 90, 10**9), as_table([Page.of(Events.of(use("a", "hall.motion", at(1))))])
    archive.add(table, at(1))
    (damaged,) = tmp_path.rglob("*.parquet")
    damaged.write_bytes(damaged.read_bytes()[:-20])
    archive.add(table, at(25))
    assert pl.concat(archive.read("a")).equals(table)
    archive.erase([folder_name("b")])
    assert not damaged.exists()


def test_the_oldest_days_go_when_their_time_is_up_or_the_archive_is_too_large(tmp_path):
    def days_left(days, most_bytes):
        size = Archive(tmp_path, days, most_bytes).trim(at(1) + 4 * DAY_MS)
        files = list(tmp_path.rglob("*.parquet"))
        assert size == sum(file.stat().st_size for file in files) <= most_bytes
        return sorted(file.name[8:10] for file in files), size

    for now_ms in range(at(1), at(1) + 5 * DAY_MS, DAY_MS):
        (archive := Archive(tmp_path, 90, 10**9)).sort_by_home(now_ms)
        archive.add(as_table([Page.of(Events.of(use("a", "hall.motion", now_ms)))]), now_ms)
    days, size = days_left(3, 10**9)
    assert days == ["08", "09", "10"]
    assert days_left(3, size - 1)[0] == ["09", "10"]
    assert days_left(0, 10**9)[0] == []
