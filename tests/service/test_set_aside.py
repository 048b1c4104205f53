"""A home or an event that raises an error is set aside and reported, while the rest go on."""

import msgspec
import pytest

from clan_model import InputError
from clan_model.core.times import HOUR_MS, MINUTE_MS, to_datetime, to_ms
from clan_model.engine import dump_state, load_home
from clan_model.engine.actions import MAX_SILENCES
from clan_service.storage import queries
from clan_service.storage.keys import key
from clan_service.stream import set_aside
from clan_service.stream.records import Delivery, Forget, encode_record
from tests.support.homes import START_MS, motion, post, timeline
from tests.support.processes import Service, wait_for, write_topic
from tests.support.wall_clock import Hub, at, moving, use

STATE = key("state", 0, "a")


async def overwrite(service, name, change):
    """Behind the shard's back, as a bad disk or an engineer would. Gives what was there."""
    (old,) = await service.store.get([name])
    lease = await service.store.claim(0, await service.store.epoch(0) + 1)
    await service.store.commit(lease, lease.offset, {name: change(old)}, b"")
    await service.restart()
    return old


def with_a_broken_log(state):
    """It decodes, and raises when its next window is cut."""
    home = load_home(state, None)
    log = home.streams["flats"].log
    log.reading = log.reading[:2]
    return dump_state(home)


def minutes(heard, home):
    return sorted((to_ms(result.end) - at(10)) // MINUTE_MS for result in heard.results if result.home == home)


@pytest.fixture
async def service(clocked):
    service = clocked(at(10))
    service.send(Hub().deliveries([event for home in "ab" for event in moving(home, at(10), at(11), 30_000)]))
    await service.run_until(at(10, 5))
    await service.act("a", "configure", settings={"ward": "east"})
    return service


async def test_an_event_that_raises_is_set_aside_and_those_around_it_are_examined(service):
    tap = use("a", "bathroom.tap", at(10, 6))
    service.send(
        [(at(10, 6, 3), [tap[0], ("a", "hall.motion", 2**60, "on"), tap[1], *use("b", "hall.motion", at(10, 6))])]
    )
    heard = await service.run_until(at(10, 15))
    assert [(alert.home, alert.kind, alert.severity) for alert in heard.opened()] == [
        ("a", "novel_activity", "urgent"),
        ("a", "set_aside", "warning"),
    ]
    assert minutes(heard, "a")[:14] == minutes(heard, "b")[:14] == list(range(14))
    with pytest.raises(InputError, match="still there"):
        await queries.is_carried_out(service.store, await service.act("a", "take_back"))
    await service.restart()
    assert len((await service.run_until(at(10, 17))).opened("set_aside")) == 1


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (STATE, lambda old: old[:-9]),
        (STATE, with_a_broken_log),
        (STATE, lambda old: msgspec.msgpack.encode((99, {}))),
        (key("profile", "a"), lambda old: old.replace(b"banks", b"bonks")),
    ],
    ids=["cut short", "raises later", "from a later release", "unknown field"],
)
async def test_a_damaged_home_stops_no_other_and_loses_nothing_once_it_is_mended(service, name, damage):
    sound = await overwrite(service, name, damage)
    service.send([(at(10, 8, 3), use("a", "bathroom.tap", at(10, 8)))])
    heard = await service.run_until(at(10, 20))
    (alert,) = heard.opened()
    assert (alert.home, alert.ward, alert.kind, alert.severity) == ("a", "east", "set_aside", "urgent")
    assert (await queries.find_view(service.store, "a")).status == "set_aside"
    assert minutes(heard, "b")[-1] >= 18 and minutes(heard, "a")[-1] < 6

    await service.act("a", "acknowledge", alert=alert.alert)
    await overwrite(service, name, lambda _: sound)
    await service.run_until(at(10, 22))
    assert [each.state for each in heard.alerts if each.kind == "set_aside"] == ["open", "acknowledged", "resolved"]
    assert minutes(heard, "a")[:21] == list(range(21)) and len(heard.opened("novel_activity")) == 1
    assert (await queries.find_view(service.store, "a")).status != "set_aside" and not heard.rejections
    assert not await service.store.scan(key("held"), key("held~"), 1)


async def test_taking_back_starts_a_broken_log_afresh(service):
    await overwrite(service, STATE, with_a_broken_log)
    await service.run_until(at(10, 10))
    assert await queries.is_carried_out(service.store, await service.act("a", "take_back"))
    heard = await service.run_until(at(10, 15))
    assert heard.changes() == [("a", "set_aside", "open"), ("a", "set_aside", "resolved")]
    assert minutes(heard, "a")[-1] >= 13


async def test_a_home_that_is_set_aside_refuses_other_actions_and_can_be_reset(service):
    await overwrite(service, STATE, lambda _: b"?")
    await service.run_until(at(10, 10))
    with pytest.raises(InputError, match="set aside"):
        await queries.is_carried_out(service.store, await service.act("a", "configure", settings={"ward": "west"}))
    await service.act("a", "reset")
    heard, view = await service.run_until(at(10, 15)), await queries.find_view(service.store, "a")
    assert (view.ward, view.status, heard.alerts[-1].state) == ("east", "learning", "resolved")
    assert minutes(heard, "a")[-1] >= 13


async def test_deleting_a_home_reaches_what_was_set_aside(service):
    await overwrite(service, STATE, lambda _: b"?")
    await service.run_until(at(10, 10))
    await service.apply([Forget(service.now_ms, "a")])
    assert not [name for name, _ in await service.store.scan("", "~", 10_000) if "a" in name.split("\x1e")]


async def test_past_its_room_a_set_aside_homes_events_are_rejected_openly(service, monkeypatch):
    monkeypatch.setattr(set_aside, "MAX_HELD_BYTES", 500)
    await overwrite(service, STATE, lambda _: b"?")
    heard = await service.run_until(at(10, 15))
    assert {(each.home, each.cause) for each in heard.rejections} == {("a", "limit")}


async def test_after_a_reset_a_hubs_resent_events_do_not_bring_the_last_resident_back(service):
    await service.act("a", "reset")
    before = len(service.heard.results)
    service.send([(at(10, 5, 1), old := use("a", "bathroom.tap", at(10, 2)) + moving("a", at(10), at(10, 5)))])
    heard = await service.run_until(at(10, 9))
    assert not heard.alerts and len(heard.rejections) == len(old) and "reset" in heard.rejections[0].reason
    assert min(to_ms(result.end) for result in heard.results[before:] if result.home == "a") > at(10, 5)


async def test_silences_that_have_ended_evict_none_that_goes_on(service):
    away = await service.act("a", "silence", silence="away", until=to_datetime(at(10) + 48 * HOUR_MS))
    for _ in range(MAX_SILENCES + 2):
        visit = await service.act("a", "silence", silence="visitors", until=to_datetime(at(12)))
        await service.act("a", "undo", undoes=visit)
    assert away in [silence.id for silence in service.shard.engine.homes["a"].silences]


def test_on_kafka_neither_a_record_that_raises_nor_a_strangers_message_stops_the_shard(bundle, cluster, tmp_path):
    with Service([bundle], tmp_path, clock="event", **cluster | {"partitions": 1}) as service:
        service.ready()
        poison = encode_record(Delivery(START_MS, [("a", "attic.motion", 2**60, "on")]))
        write_topic(cluster["kafka"], f"{cluster['prefix']}.shards", [b'{"home": "a"}', poison])
        post(service, motion("a", START_MS, 5) + motion("b", START_MS, 5))
        wait_for(lambda: timeline(service, "a") and timeline(service, "b"), "both homes' windows")
        (alert,) = [each for each in service.http.get("/alerts").json()["alerts"] if each["kind"] == "set_aside"]
        assert (alert["home"], alert["sensor"]) == ("a", "attic.motion")
        assert service.http.post("/homes/a/take-back").status_code == 422
        assert service.metric("clan_restarts_total") == 0
