"""The service's own absence blames no hub, and delays no alert that the events justify."""

import signal
import sys
import time

import pytest

from clan_model.care.movement import Mark
from clan_model.care.pause_limits import limit_ms
from clan_model.core.messages import FACILITY
from clan_model.core.times import HOUR_MS, MINUTE_MS, to_ms
from clan_service.core.clock import now_ms
from tests.support.homes import post
from tests.support.processes import Service, wait_for
from tests.support.wall_clock import Hub, as_watch, at, beating, walking, worn

NOTICE = [(FACILITY, "downtime", "open"), (FACILITY, "downtime", "resolved")]
KITCHEN_MS = limit_ms([], "quiet", Mark(0, 10, "kitchen"))
"""How long a new home may be still there, at ten."""
WITH_CLOCK_AHEAD = """
import sys, time
from clan_cli.main import main

ahead_ns, real = int(sys.argv.pop(1)) * 10**6, time.time_ns
time.time_ns = lambda: real() + ahead_ns
time.time = lambda: time.time_ns() / 1e9  # aiokafka dates its fetches by this.
main()
"""


def test_a_service_that_was_stopped_for_seven_minutes_says_so_and_blames_no_hub(back_end, bundle, tmp_path):
    def beats(start_ms, end_ms):
        return [beat for number in range(20) for beat in beating(f"flat-{number}", start_ms, end_ms, 5_000)]

    def messages():
        return [(each["home"], each["kind"], each["state"]) for each in service.http.get("/alerts").json()["alerts"]]

    with Service([bundle], tmp_path, **back_end) as service:
        service.ready()
        post(service, beats((stopped_ms := now_ms()) - 20_000, stopped_ms))
        wait_for(lambda: len(service.http.get("/homes").json()["homes"]) == 20, "the homes")
        time.sleep(1.5)  # For a tick.
        service.stop(signal.SIGTERM)
    command = sys.executable, "-c", WITH_CLOCK_AHEAD, 7 * MINUTE_MS
    with Service([bundle], tmp_path, command, **back_end) as service:
        wait_for(lambda: service.ready() and messages(), "the notice")
        post(service, beats(stopped_ms, now_ms() + 7 * MINUTE_MS)).raise_for_status()
        time.sleep(2)
        assert sorted(messages()) == NOTICE


@pytest.mark.parametrize(("minutes", "expected"), [(1, []), (7, NOTICE)])
async def test_twenty_hubs_that_resend_after_a_downtime_give_one_notice_at_most(clocked, minutes, expected):
    service, down = clocked(at(10)), (at(10, 6), at(10, 6 + minutes))
    for number in range(20):
        hub = service.hub(down, retry_ms=(1 + 3 * number) * 1_000)
        service.send(hub.deliveries(beating(f"flat-{number}", at(10, 0, number), at(11))))
    await service.go_down(*down)
    heard = await service.run_until(at(10, 22))
    assert heard.changes() == expected and not heard.rejections


async def test_a_hub_that_died_during_a_downtime_is_still_reported(clocked):
    service = clocked(at(10))
    service.send(Hub().deliveries(beating("a", at(10), at(10, 9))))
    await service.go_down(at(10, 10), at(11))
    assert not (await service.run_until(at(11, 4))).opened("outage")
    assert (await service.run_until(at(11, 6))).opened("outage")


@pytest.mark.parametrize("has_heartbeat", [False, True])
async def test_stillness_that_began_in_a_downtime_alerts_on_time(clocked, has_heartbeat):
    service, down = clocked(at(9, 40)), (at(10), at(11, 30))
    events = walking("a", at(9, 43), at(10, 5)) + beating("a", at(9, 40), at(13), 5 * MINUTE_MS) * has_heartbeat
    service.send(service.hub(down).deliveries(events))
    await service.go_down(*down)
    heard = await service.run_until(at(10, 6) + KITCHEN_MS)
    (alert,) = heard.opened("inactivity")
    assert at(10, 4) <= to_ms(alert.start) - KITCHEN_MS <= at(10, 5) and not heard.opened("outage")


async def test_news_of_a_movement_long_ago_resolves_no_stillness(clocked):
    service = clocked(at(9, 40))
    service.send([*Hub().deliveries(walking("a", at(9, 40), at(10))), (at(14, 30), walking("a", at(10, 5), at(10, 6)))])
    await service.go_down(at(10), at(14))
    heard = await service.run_until(at(14, 35))
    assert [alert.state for alert in heard.alerts if alert.kind == "inactivity"] == ["open"]
    assert not heard.rejections


async def test_a_gap_in_the_heartbeat_excuses_only_its_own_length(clocked):
    service = clocked(at(10))
    beats = beating("a", at(10), at(11)) + beating("a", at(11, 6), at(14))
    service.send(Hub().deliveries(walking("a", at(10, 1), at(10, 2)) + beats))
    heard = await service.run_until(at(10, 15) + KITCHEN_MS)
    assert [alert.kind for alert in heard.opened()] == ["outage", "inactivity"]
    assert to_ms(heard.opened("inactivity")[0].start) - KITCHEN_MS == pytest.approx(at(10, 8, 30), abs=MINUTE_MS)


async def test_hours_of_a_watchs_backlog_are_examined_whole_with_little_of_it_in_memory(clocked, detector):
    service, down = clocked(at(10), as_watch(detector, ("acc", "gyro"))), (at(10, 1), at(14, 31))
    fall_ms, logged = at(14, 20), []

    async def publish(batch, publish=service.heard.publish):
        logged.append(len(service.shard.engine.homes["a"].streams["watch"].log.key))
        await publish(batch)

    service.heard.publish = publish
    blocks = [("a", part, *event[2:]) for event in worn("a", at(10), 271 * 60, fall_ms) for part in ("acc", "gyro")]
    parts = [blocks[start : start + 20] for start in range(0, len(blocks), 20)]
    service.send([(service.hub(down).arrival_ms(part[-1][2] + 1_000), part) for part in parts])
    await service.go_down(*down)
    heard = await service.run_until(at(14, 33))
    assert not heard.rejections
    assert [to_ms(alert.start) for alert in heard.opened("novel_activity")] == [fall_ms + 1_000]
    assert len({result.end for result in heard.results}) >= 271 * 60 - 3
    assert max(logged) < 6 * 50 * 30 * 60, "over half an hour of samples"


async def test_one_homes_backfill_holds_up_no_other_homes_fall(clocked):
    service = clocked(at(20))
    backfill = walking("a", at(0) - 96 * HOUR_MS, at(20), 20 * MINUTE_MS)
    service.send([(at(20), backfill), (at(20), worn("b", at(19, 59, 50), 9, at(19, 59, 55)))])
    results_before = []

    async def publish(batch, publish=service.heard.publish):
        await publish(batch)
        if not service.heard.opened("novel_activity"):
            results_before.append(len(service.heard.results))

    service.heard.publish = publish
    heard = await service.run_until(at(20, 1))
    assert [alert.home for alert in heard.opened()] == ["b"]
    assert max(results_before, default=0) <= 2_048 and len(heard.results) > 6_900


async def test_a_hub_that_shows_it_has_kept_nothing_raises_no_stillness_for_our_downtime(clocked):
    service = clocked(at(9, 40))
    before = walking("a", at(9, 40), at(10)) + beating("a", at(9, 40), at(10))
    service.send(Hub().deliveries(before + beating("a", at(14), at(17), 2 * MINUTE_MS)))
    await service.go_down(at(10), at(14))
    assert not (await service.run_until(at(15))).opened("inactivity")
    assert (await service.run_until(at(14) + KITCHEN_MS + 30 * MINUTE_MS)).opened("inactivity")
