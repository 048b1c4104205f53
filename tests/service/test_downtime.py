"""The service's own absence blames no hub, and delays no alert that the events justify."""

import signal
import sys
import time

import pytest

from clan_model.core.messages import FACILITY
from clan_model.core.times import HOUR_MS, MINUTE_MS, to_ms
from clan_service.core.clock import now_ms
from tests.support.homes import post
from tests.support.processes import Service, wait_for
from tests.support.wall_clock import Hub, as_watch, at, beating, moving, use, worn

NOTICE = [(FACILITY, "downtime", "open"), (FACILITY, "downtime", "resolved")]
WITH_CLOCK_AHEAD = """
import sys, time
from clan_cli.main import main

ahead_ns, real = int(sys.argv.pop(1)) * 10**6, time.time_ns
time.time_ns = lambda: real() + ahead_ns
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
    service, down = clocked(at(9, 40)), (at(10), at(14))
    events = moving("a", at(9, 40), at(10, 5)) + beating("a", at(9, 40), at(16), 5 * MINUTE_MS) * has_heartbeat
    service.send(service.hub(down).deliveries(events))
    await service.go_down(*down)
    heard = await service.run_until(at(15, 6))
    (alert,) = heard.opened("inactivity")
    assert at(15, 4) <= to_ms(alert.start) <= at(15, 5, 3) and not heard.opened("outage")


async def test_news_of_a_movement_long_ago_resolves_no_stillness(clocked):
    service = clocked(at(9, 40))
    service.send([*Hub().deliveries(moving("a", at(9, 40), at(10))), (at(16), use("a", "hall.motion", at(10, 5)))])
    await service.go_down(at(10), at(14))
    heard = await service.run_until(at(16, 5))
    assert [alert.state for alert in heard.alerts if alert.kind == "inactivity"] == ["open"]
    assert not heard.rejections


async def test_a_gap_in_the_heartbeat_excuses_only_its_own_length(clocked):
    service = clocked(at(9, 50))
    beats = beating("a", at(9, 50), at(14)) + beating("a", at(14, 6), at(16))
    service.send(Hub().deliveries(moving("a", at(9, 50), at(10)) + beats))
    heard = await service.run_until(at(15, 10))
    assert [alert.kind for alert in heard.opened()] == ["outage", "inactivity"]
    assert to_ms(heard.opened("inactivity")[0].start) == pytest.approx(at(15, 5, 30), abs=MINUTE_MS)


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
    backfill = moving("a", at(0) - 96 * HOUR_MS, at(20), 10 * MINUTE_MS)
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
