"""What a home learns, and the alerts that need no model: stillness, silent sensors, outages, changed routines."""

import random
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clan_model.adaptation.home_bank import OWN_ROWS, HomeBank
from clan_model.adaptation.lessons import MAX_LESSONS, TAUGHT_ROWS, Lesson, add_lesson
from clan_model.alerts.census import CENSUS_MS, HEARD_MS, censuses
from clan_model.core.messages import FACILITY, Action
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, to_datetime, to_ms
from clan_model.engine import actions, dump_profile
from clan_model.engine.output import Output
from clan_model.engine.smoothing import Ongoing
from clan_model.events.events import Events
from clan_model.scoring.detector import Scores
from clan_model.windows import modality_of
from tests.support.homes import NOW_MS, START_MS, by_id, drain, motion, new_engine, restored

SIMULATED_CHANNELS = 13


def scores_of(novelty, embedding=None):
    ones = np.ones(len(novelty), np.float32)
    embedding = np.zeros((len(novelty), 2), np.float32) if embedding is None else embedding
    return Scores(
        novelty * ones,
        [None] * len(ones),
        ones,
        np.ones((len(ones), SIMULATED_CHANNELS)),
        embedding,
        ones,
        ones.astype(int),
    )


def calm(_, windows):
    return scores_of(np.full(len(windows), 0.1))


def at(day, hour):
    return START_MS + day * DAY_MS + round(hour * HOUR_MS)


def use(sensor, time_ms, home="a"):
    return [(home, sensor, time_ms, "on"), (home, sensor, time_ms + 3_000, "off")]


def days(count, home="a", trips=lambda day: 1):
    """From 07:00 to 22:00, through the hall to the lounge and the kitchen by turns. At night, trips to the bathroom."""
    rows = []
    for day in range(count):
        for trip in range(trips(day)):
            rows += [
                row
                for minute in range(3)
                for row in use("bathroom.motion", at(day, 1 + trip) + minute * MINUTE_MS, home)
            ]
            rows += use("bedroom.motion", at(day, 1 + trip) + 3 * MINUTE_MS, home)
        for turn in range(45):
            rows += use("hall.motion", at(day, 7 + turn / 3) - 4_000, home)
            rows += use(("lounge.motion", "kitchen.motion")[turn % 2], at(day, 7 + turn / 3), home)
        rows += use("bedroom.motion", at(day, 21.7), home)
    return rows


def without(rows, start_ms, end_ms, sensor=None):
    return [row for row in rows if not (start_ms <= row[2] < end_ms and sensor in (None, row[1]))]


def run(detector, rows, engine=None, score=calm):
    engine = engine or new_engine(detector, score=score)
    engine.feed(Events.of(sorted(rows, key=lambda row: row[2])), NOW_MS)
    return drain(engine)


def changes(output):
    return [(alert.kind, alert.state) for alert in output.alerts]


def silence(engine, kind, until_ms):
    action = Action("s", "a", "silence", to_datetime(NOW_MS), None, silence=kind, until=to_datetime(until_ms))
    actions.silence(engine.homes["a"], action)


def test_ordinary_days_and_nights_raise_nothing(detector):
    assert not run(detector, days(16)).alerts


def test_a_thermometer_is_no_sign_of_life(detector):
    warmth = [("a", "kitchen.temperature", at(1, 10 + step / 6), 20.0 + step % 3) for step in range(48)]
    assert changes(run(detector, without(days(2), at(1, 10.1), at(1, 18)) + warmth))[0] == ("inactivity", "open")


@pytest.mark.parametrize(("kind", "alerts"), [("visitors", 2), ("away", 0)])
def test_only_a_silence_that_says_away_excuses_stillness(detector, kind, alerts):
    rows, engine = without(days(2), at(1, 10.1), at(1, 18)), new_engine(detector, score=calm)
    run(detector, [row for row in rows if row[2] < at(1, 9)], engine)
    silence(engine, kind, at(1, 17))
    assert len(run(detector, [row for row in rows if row[2] >= at(1, 9)], engine).alerts) == alerts


def test_a_resident_who_is_not_back_when_the_holiday_ends_is_missed(detector):
    engine = new_engine(detector, live=True, score=calm)
    engine.feed(Events.of(use("kitchen.motion", at(0, 10))), at(0, 10))
    engine.tick(at(0, 11))
    drain(engine)
    silence(engine, "away", at(5, 12))
    for hour, expected in ((12, []), (17.1, [("inactivity", "open")])):
        engine.tick(at(5, hour))
        assert changes(drain(engine)) == expected


def beats(until_ms):
    return [("a", "hub.heartbeat", time_ms, None) for time_ms in range(START_MS, until_ms, 10 * MINUTE_MS)]


def test_a_lost_heartbeat_is_one_outage_and_no_inactivity(detector):
    found = run(detector, without(days(2) + beats(at(1, 22)), at(1, 10.1), at(1, 18)))
    assert changes(found) == [("outage", "open"), ("outage", "resolved")]
    assert not found.rejections


def test_stillness_under_a_heartbeat_does_not_blame_the_hub(detector):
    found = run(detector, without(days(2), at(1, 10.1), at(2, 0)) + beats(at(1, 22)))
    assert changes(found) == [("inactivity", "open")] and "hub" not in found.alerts[0].summary


def test_a_heartbeat_that_is_switched_off_stops_excusing_stillness(detector):
    busy = [row for step in range(100) for row in use("hall.motion", at(0, 12) + step * 6 * MINUTE_MS)]
    found = run(detector, without(days(2), at(1, 10.1), at(1, 18)) + busy + beats(at(0, 12)))
    assert changes(found) == [("inactivity", "open"), ("inactivity", "resolved")]


def test_a_live_hub_that_stops_beating_is_reported_without_another_event(detector):
    engine = new_engine(detector, live=True, score=calm)
    for row in beats(at(0, 1)):
        engine.feed(Events.of([row]), row[2])
    engine.tick(at(0, 9))
    assert changes(drain(engine)) == [("outage", "open")]


def test_many_homes_falling_silent_are_one_outage_and_a_home_that_is_heard_is_still_watched(detector):
    rows = [row for number in range(9) for row in without(days(3, f"h{number}"), at(2, 9.1), at(2, 20))]
    rows += without(days(3), at(2, 12.1), at(2, 20))
    outputs = new_engine(detector, score=calm).run(Events.of(sorted(rows, key=lambda row: row[2])), NOW_MS)
    opened = [(alert.home, alert.kind) for output in outputs for alert in output.alerts if alert.state == "open"]
    assert sorted(opened) == [(FACILITY, "outage"), ("a", "inactivity")]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 400)), min_size=1, max_size=30))
def test_a_recordings_censuses_count_the_homes_heard_in_the_last_hour(heard):
    home, time_ms = np.array([(home, START_MS + minute * MINUTE_MS) for home, minute in heard]).T
    for when_ms, count in censuses(home, time_ms):
        assert when_ms % CENSUS_MS == 0
        assert count == len(set(home[(time_ms < when_ms) & (time_ms >= when_ms - HEARD_MS)].tolist()))


def test_a_sensor_that_stops_while_the_others_go_on_is_named(detector):
    found = run(detector, without(days(13), at(9, 0), at(12, 0), "lounge.motion"))
    assert [(alert.kind, alert.state, alert.sensor) for alert in found.alerts] == [
        ("sensor_silent", state, "lounge.motion") for state in ("open", "resolved")
    ]


def test_a_holiday_silences_no_sensor(detector):
    door = [("a", "hall.front_door", at(9, 10.05), None)]
    found = run(detector, without(days(15), at(9, 10.1), at(12, 20)) + door)
    assert {alert.kind for alert in found.alerts} == {"not_returned"}


def test_more_trips_at_night_raise_one_routine_change_however_long_they_last(detector):
    found = run(detector, days(45, trips=lambda day: 1 + 3 * (day >= 15)))
    (opened,) = [alert for alert in found.alerts if alert.state == "open"]
    assert (opened.kind, opened.sensors[0].sensor, opened.sensors[0].direction) == (
        "routine_change",
        "bathroom.motion",
        "more",
    )
    assert "night" in opened.summary and opened.start < to_datetime(at(15, 0)) + timedelta(days=8)


def restless(scale, chance=None):
    """A score that is noise of this size, by default from the window alone, in an embedding that nothing is near."""

    def score(detector, windows):
        noise = (windows.astype(float) * np.random.default_rng(0).random(detector.shape)).sum((1, 2)) * 1e3 % 1
        noise = chance.random(len(windows)) if chance else noise
        return scores_of(
            scale * (1 - np.log(1 - noise)) / 8, np.stack([noise * 100, noise * 1e6 % 100], 1).astype("f4")
        )

    return score


@pytest.mark.parametrize("scale", [0.7, 2])
def test_a_new_home_comes_to_its_budget_from_above_and_from_below(detector, scale):
    engine = new_engine(detector, score=restless(scale, np.random.default_rng(0)))
    found = run(detector, days(34), engine)
    later = [alert for alert in found.alerts if alert.is_opening and to_ms(alert.start) >= at(14, 0)]
    assert 0.2 <= len(later) / 20 <= 1.2
    assert (engine.homes["a"].profile.banks["flats"].threshold.level > 1) == (scale > 1)


@pytest.mark.parametrize(("scale", "bound"), [(0.01, 0), (50, 1)])
def test_the_threshold_stays_within_its_bounds(detector, scale, bound):
    engine = new_engine(detector, score=restless(scale))
    run(detector, days(11), engine)
    assert (
        engine.homes["a"].profile.banks["flats"].threshold.level == modality_of(detector.layout).threshold_bounds[bound]
    )


def test_an_episode_that_nobody_has_dismissed_alerts_every_day(detector):
    def nightly(_, windows):
        busy = windows[:, detector.layout.channels.index("bathroom.motion"), 3] > 0
        return scores_of(np.where(busy, 4, 0.8), np.stack([busy * 5, busy], 1).astype("f4"))

    assert changes(run(detector, days(20), score=nightly)).count(("novel_activity", "open")) == 20


@settings(max_examples=5)
@given(st.integers())
def test_what_a_home_learns_does_not_depend_on_batches_or_restarts(detector, seed):
    rows, chance, score = without(days(4), at(2, 10), at(2, 18)), random.Random(seed), restless(1.3)
    whole = new_engine(detector, score=score)
    expected, found, engine = run(detector, rows, whole), Output(), new_engine(detector, score=score)
    while rows:
        size = chance.randint(1, 60)
        engine.feed(Events.of(rows[:size]), NOW_MS)
        del rows[:size]
        drain(engine, found)
        engine = restored(engine, score=score)
    assert (by_id(found.results), by_id(found.alerts)) == (by_id(expected.results), by_id(expected.alerts))
    assert dump_profile(engine.homes["a"].profile) == dump_profile(whole.homes["a"].profile)


def test_a_homes_bank_is_bounded_and_keeps_every_name():
    bank = HomeBank(is_new=True)
    add_lesson(bank.lessons, Lesson("first", "first", "Physiotherapy", [None] * 40))
    for number in range(300):
        bank.keep(np.zeros(5, np.int16))
        add_lesson(bank.lessons, Lesson(f"{number}", f"{number}", None, [None] * 40))
    assert len(bank.rows) == 5 * OWN_ROWS and len(bank.lessons) == MAX_LESSONS
    assert sum(len(lesson.exemplars) for lesson in bank.lessons) <= TAUGHT_ROWS
    assert bank.lessons[0].activity == "Physiotherapy"


@given(st.lists(st.tuples(st.sampled_from("xyz"), st.floats(0, 1)), min_size=2, max_size=50))
def test_a_smoothed_label_never_changes_on_one_windows_word(windows):
    ongoing, shown = Ongoing(), []
    for minute, (activity, confidence) in enumerate(windows):
        ongoing.take(activity, confidence, START_MS + minute * MINUTE_MS, taught=False)
        shown.append(ongoing.activity)
    switches = [minute for minute in range(1, len(shown)) if shown[minute] != shown[minute - 1]]
    assert all(windows[minute][0] == shown[minute] for minute in switches)
    assert (np.diff([0, *switches]) >= 2).all()


def test_a_home_in_which_nobody_is_ever_seen_to_move_raises_inactivity(detector):
    warmth = [("a", "kitchen.temperature", at(0, 8 + hour), 20.0) for hour in range(8)]
    assert changes(run(detector, warmth)) == [("inactivity", "open")]


def test_teaching_a_short_trip_leaves_a_long_stay_in_the_same_room_alerting(detector):
    def night(day, minutes):
        start_ms = at(day, 3)
        asleep = [("a", "bedroom.bed", at(day, 0), "on"), ("a", "bedroom.bed", start_ms, "off")]
        stay = motion("a", start_ms, minutes, "bathroom.motion", 12_000) + motion(
            "a", start_ms, minutes, "bathroom.tap", 9_000
        )
        return (
            asleep
            + stay
            + [("a", "bedroom.bed", start_ms + minutes * MINUTE_MS, "on")]
            + use("bedroom.motion", at(day, 5))
        )

    def opened(day, minutes):
        found = run(detector, night(day, minutes), engine)
        return [
            each
            for each in found.alerts
            if each.kind == "novel_activity" and 0 <= to_ms(each.start) - at(day, 3) < HOUR_MS
        ], found

    engine = new_engine(detector)
    (*_, alert), found = opened(0, 4)
    exemplars = [each.observed for each in found.evidence if each.alert == alert.alert]
    action = Action("t", "a", "teach", alert.time, None, activity="Night wash")
    actions.settle(engine.homes["a"], [alert], exemplars, action, engine.registry)
    assert not opened(1, 4)[0]
    assert opened(2, 60)[0]
