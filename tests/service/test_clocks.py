"""Senders with wrong clocks, buffers and uploads at intervals. None needs a setting."""

from copy import copy

import pytest
from msgspec.structs import replace

from clan_model import Detector
from clan_model.core.times import HOUR_MS, MINUTE_MS, SECOND_MS, to_ms
from clan_model.scoring.registry import ModelRegistry
from tests.support.homes import answers, renamed
from tests.support.troubled_days import Y2K_MS
from tests.support.wall_clock import Hub, at, beating, moving, use, walking, worn


@pytest.mark.parametrize("falls", [True, False])
async def test_a_fast_watch_that_is_set_right_loses_no_window_and_invents_no_fall(clocked, falls):
    service, phone = clocked(at(10)), Hub(errors=[(at(10), at(10, 3), 2 * MINUTE_MS)])
    service.send(phone.deliveries(worn("a", at(10), 360, at(10, 4) if falls else None)))
    heard = await service.run_until(at(10, 7))
    assert [to_ms(alert.start) for alert in heard.opened()] == [at(10, 4, 1)] * falls
    assert len({result.id for result in heard.results}) >= 360 - 6 and not heard.rejections


@pytest.mark.parametrize("seconds", [35, 120, 300])
async def test_a_buffer_that_comes_newest_first_is_examined(clocked, seconds):
    service, back_ms = clocked(at(10)), at(10, 2, seconds)
    hub = Hub(is_newest_first=True, offline=[(at(10, 2), back_ms)], retry_ms=SECOND_MS)
    tap = use("a", "bathroom.tap", at(10, 2, 1))
    service.send(hub.deliveries(moving("a", at(10), at(10, 9), 10_000) + tap))
    service.send(hub.deliveries(worn("a", at(10, 1, 30), 50 + seconds, at(10, 2, 2))))
    heard = await service.run_until(back_ms + 90_000, 15_000)
    assert sorted(alert.model for alert in heard.opened()) == ["flats", "watch"] and not heard.rejections


async def test_a_new_home_whose_clock_is_an_hour_fast_is_reported_with_the_cause_until_it_is_set(clocked):
    service = clocked(at(10))
    service.send(Hub(errors=[(at(10), at(10, 5), HOUR_MS)]).deliveries(moving("a", at(10), at(10, 8), 30_000)))
    (alert,) = (await service.run_until(at(10, 1))).opened()
    assert (alert.kind, alert.severity) == ("unheard", "urgent")
    assert "1 hour in the future" in alert.summary and "clock" in alert.summary
    assert (await service.run_until(at(10, 8))).changes() == [("a", "unheard", "open"), ("a", "unheard", "resolved")]


async def test_a_home_of_which_no_model_knows_any_sensor_is_reported(clocked):
    service = clocked(at(10))
    service.send(Hub().deliveries(use("a", "x17", at(10)) + use("b", "x17", at(10)) + moving("b", at(10), at(10, 3))))
    (alert,) = (await service.run_until(at(10, 3))).opened()
    assert (alert.home, alert.kind) == ("a", "unheard") and "x17" in alert.summary


async def test_a_first_event_from_before_the_clock_was_set_raises_nothing(clocked):
    service = clocked(at(10))
    unset = [*use("a", "hall.motion", Y2K_MS), *beating("a", Y2K_MS, Y2K_MS + 3 * MINUTE_MS)]
    service.send([(at(10), unset), *Hub().deliveries(moving("a", at(10, 1), at(11)) + beating("a", at(10, 1), at(11)))])
    heard = await service.run_until(at(10, 20))
    assert not heard.alerts and not heard.rejections and to_ms(heard.results[-1].end) > at(10, 18)


@pytest.mark.parametrize(("minutes", "is_newest_first"), [(5, False), (15, False), (15, True)])
async def test_a_hub_that_uploads_at_intervals_gives_the_alerts_of_one_that_does_not(
    clocked, detector, facility, watched, minutes, is_newest_first
):
    planted = facility.planted[1]
    start_ms, end_ms = planted.start_ms - 3 * HOUR_MS, planted.start_ms + 2 * HOUR_MS
    events = [row for row in renamed(watched, planted.home, "a") if start_ms <= row[2] < end_ms]
    events = sorted(events + beating("a", start_ms, end_ms), key=lambda row: row[2])
    service = clocked(start_ms, score=Detector.score)
    service.send(Hub(minutes * MINUTE_MS, is_newest_first=is_newest_first).deliveries(events))
    heard = await service.run_until(end_ms)
    expected = sorted(alert.start for alert in answers(detector, events).alerts if alert.is_opening)
    assert expected and sorted(alert.start for alert in heard.opened()) == expected and not heard.rejections


async def test_the_slower_of_two_hubs_loses_no_event(clocked):
    service = clocked(at(10))
    service.send(Hub().deliveries(moving("a", at(10), at(12), MINUTE_MS) + beating("a", at(10), at(12))))
    slow = moving("a", at(10), at(12), sensor="bathroom.motion") + use("a", "bathroom.tap", at(11, 16))
    service.send(Hub(15 * MINUTE_MS).deliveries(slow))
    heard = await service.run_until(at(11, 31))
    assert [(alert.kind, alert.delayed) for alert in heard.opened()] == [("novel_activity", False)]
    assert not heard.rejections


def for_other_flats(detector, name, homes, prefix=""):
    other = copy(detector)
    sensors = tuple(replace(sensor, name=prefix + sensor.name) for sensor in detector.layout.sensors)
    other.name, other.homes, other.layout = name, frozenset(homes), replace(detector.layout, sensors=sensors)
    return other


def calm(detector, windows):
    scores = Detector.score(detector, windows)
    scores.novelty[:] = 0.1
    return scores


async def test_one_event_under_another_bundles_sensor_name_is_no_stillness(clocked, detector):
    service = clocked(at(9), detector, for_other_flats(detector, "annex", ["z"], "annex."), score=calm)
    events = walking("a", at(9), at(15), 30 * MINUTE_MS) + use("a", "annex.hall.motion", at(9, 10))
    service.send(Hub().deliveries(events))
    assert not (await service.run_until(at(15), 100_000)).alerts


async def test_a_home_that_is_moved_to_another_bundle_keeps_one_account_of_its_stillness(clocked, detector):
    service = clocked(at(9), detector, score=calm)
    service.send(Hub().deliveries(walking("a", at(9), at(11), 20 * MINUTE_MS) + walking("a", at(14), at(14, 1))))
    await service.run_until(at(9, 30), 100_000)
    service.models.registry = ModelRegistry([detector, for_other_flats(detector, "own", ["a"])])
    heard = await service.run_until(at(14, 3), 100_000)
    assert heard.changes() == [("a", "inactivity", "open"), ("a", "inactivity", "resolved")]
    assert to_ms(heard.alerts[0].start) > at(12, 30)
