"""A collapse, a night exit and an absence, planted in simulated days."""

import pytest

from clan_model.core.times import HOUR_MS, MINUTE_MS, to_ms
from tests.model.test_facility import at, beats, calm, changes, days, run, silence, use, without
from tests.support.homes import new_engine

BOTH = ("open", "resolved")


def every(sensor, start_ms, end_ms, minutes):
    return [row for time_ms in range(start_ms, end_ms, minutes * MINUTE_MS) for row in use(sensor, time_ms)]


def door(time_ms):
    return [*use("hall.motion", time_ms - 9_000), ("a", "hall.front_door", time_ms, None)]


def hours_after(alert, time_ms):
    return (to_ms(alert.start) - time_ms) / HOUR_MS


@pytest.mark.parametrize("day", [0, 10])
def test_a_collapse_in_the_kitchen_alerts_in_two_hours_and_says_where_and_what_is_unsure(detector, day):
    found = run(detector, without(days(day + 1), at(day, 10.1), at(day, 18)))
    assert changes(found) == [("inactivity", state) for state in BOTH]
    alert = found.alerts[0]
    assert 1.5 < hours_after(alert, at(day, 10)) <= 2 and (alert.severity, alert.room) == ("urgent", "kitchen")
    assert "last seen in the kitchen" in alert.summary and "hub is offline" in alert.summary


@pytest.mark.parametrize(
    ("sensor", "minutes", "hours"),
    [("kitchen.motion", 20, 4), ("lounge.motion", 50, 4), ("lounge.tv", 25, 2)],
    ids=["stirring", "a pet", "a relay"],
)
def test_a_collapse_is_not_hidden_and_its_alert_stays_open(detector, sensor, minutes, hours):
    rows = without(days(2), at(1, 10.1), at(2, 0)) + every(sensor, at(1, 10.3), at(1, 20), minutes)
    (alert,) = run(detector, rows).alerts
    assert (alert.kind, alert.room) == ("inactivity", "kitchen") and hours_after(alert, at(1, 10)) <= hours


@pytest.mark.parametrize(("on_days", "alerts_at_the_end"), [([3, 13], True), (range(14), False)])
def test_a_long_stillness_becomes_a_habit_only_if_it_keeps_coming(detector, on_days, alerts_at_the_end):
    rows = days(14)
    for day in on_days:
        rows = without(rows, at(day, 10.1), at(day, 16))
    starts = [to_ms(alert.start) for alert in run(detector, rows).alerts if alert.kind == "inactivity"]
    assert (max(starts) > at(13, 0)) == alerts_at_the_end


@pytest.mark.parametrize(("stirs", "hours"), [(False, 3), (True, 5)])
def test_one_collapse_puts_off_the_next_alert_by_little(detector, stirs, hours):
    rows = without(without(days(4), at(2, 10.1), at(2, 20)), at(3, 10.1), at(4, 0)) + beats(at(4, 0))
    rows += every("kitchen.motion", at(3, 10.3), at(4, 0), 20) * stirs
    assert hours_after(run(detector, rows).alerts[-1], at(3, 10)) == pytest.approx(hours, abs=0.05)


def test_an_outing_is_no_stillness_but_a_fall_on_coming_home_is(detector):
    rows = without(days(2), at(1, 10.1), at(1, 18)) + door(at(1, 10.05))
    assert not run(detector, rows).alerts
    assert changes(run(detector, rows + door(at(1, 12))))[0] == ("inactivity", "open")


@pytest.mark.parametrize(("hour", "missed_after"), [(10.05, 9), (21.2, 4)])
def test_a_door_never_excuses_stillness_for_ever(detector, hour, missed_after):
    rows = without(days(2), at(1, hour), at(2, 0)) + door(at(1, hour)) + beats(at(2, 12))
    (alert,) = run(detector, rows).alerts
    assert (alert.kind, alert.severity) == ("not_returned", "urgent")
    assert hours_after(alert, at(1, hour)) == pytest.approx(missed_after, abs=0.05)


def test_an_away_silence_covers_a_holiday(detector):
    engine = new_engine(detector, score=calm)
    run(detector, without(days(2), at(1, 10.1), at(2, 0)) + door(at(1, 10.05)), engine)
    silence(engine, "away", at(6, 12))
    found = run(detector, without(beats(at(6, 18)), 0, at(1, 10.1)), engine)
    assert [(alert.kind, to_ms(alert.start)) for alert in found.alerts] == [("not_returned", at(6, 17))]


def test_a_night_exit_stays_open_whatever_a_pet_does_until_the_resident_is_back(detector):
    rows = days(2) + door(at(1, 2)) + every("lounge.motion", at(1, 2.5), at(1, 4), 30)
    found = run(detector, rows + door(at(1, 4.5)) + use("bedroom.motion", at(1, 4.52)))
    assert changes(found) == [("night_exit", state) for state in BOTH]
    assert hours_after(found.alerts[0], at(1, 2)) <= 1 / 3 and to_ms(found.alerts[1].end) >= at(1, 4.5)


def test_looking_out_of_the_door_at_night_is_no_exit(detector):
    assert not run(detector, days(2) + door(at(1, 2)) + use("bedroom.motion", at(1, 2.02))).alerts


def test_a_home_learns_that_nights_out_are_usual_but_still_misses_one_that_does_not_end(detector):
    rows = without(days(9), at(8, 2), at(9, 0)) + door(at(8, 2)) + beats(at(8, 8))
    for day in range(8):
        rows += door(at(day, 2)) + door(at(day, 2.5)) + use("bedroom.motion", at(day, 2.52))
    opened = [alert.kind for alert in run(detector, rows).alerts if alert.state == "open"]
    assert opened == ["night_exit"] * 4 + ["not_returned"]
