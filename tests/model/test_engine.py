import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model.alerts.wording import called
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, to_ms
from clan_model.engine.output import Output
from clan_model.engine.scheduler import BATCH_WINDOWS
from clan_model.events import SensorMap
from clan_model.events.events import Events
from clan_model.scoring.detector import Scores
from clan_training.data.dataset import sliding_windows
from clan_training.data.recording import Recording
from tests.support.homes import NOW_MS, START_MS, answers, by_id, drain, motion, new_engine, restored

SENSORS = ("kitchen.motion", "hall.motion", "kitchen.fridge", "kitchen.temperature")
EVENTS = st.lists(
    st.tuples(st.sampled_from("ab"), st.sampled_from(SENSORS), st.integers(0, 400), st.booleans()),
    min_size=1,
    max_size=60,
)


def as_events(drawn):
    """Times bunch up, so that ties and swaps are common, and span more than the look-back."""
    rows = [(home, sensor, START_MS + at // 8 * 200_000 + at % 8 * 3_000, float(on)) for home, sensor, at, on in drawn]
    return sorted(dict.fromkeys(rows), key=lambda row: row[2])


def scores_of(novelty, blame):
    ones = np.ones(len(novelty))
    return Scores(novelty, [None] * len(novelty), novelty, blame, 9 * novelty[:, None], ones, ones.astype(int))


def fingerprint(detector, windows):
    """In place of the model: a novelty that changes with any cell of the window, and often passes 1."""
    weights = np.random.default_rng(0).random(detector.shape)
    novelty = (windows.astype(float) * weights).sum((1, 2)) * 1_000 % 2
    return scores_of(novelty, windows[:, :-2, 0])


@given(EVENTS, st.integers())
def test_batching_order_within_grace_duplicates_and_restores_give_the_same_windows(detector, drawn, seed):
    rows, chance = as_events(drawn), random.Random(seed)
    engine = new_engine(detector, score=fingerprint)
    engine.feed(Events.of(rows), NOW_MS)
    expected = drain(engine)

    # What one sensor says in one millisecond stays in its order, since that tells how it ends.
    ties = [[row for row in rows if row[:3] == moment] for moment in dict.fromkeys(row[:3] for row in rows)]
    ties = sorted(ties + chance.choices(ties, k=10), key=lambda tie: tie[0][2] + chance.uniform(0, 30_000))
    mixed = [row for tie in ties for row in tie]
    engine, found = new_engine(detector, score=fingerprint), Output()
    while mixed:
        size = chance.randint(1, 12)
        engine.feed(Events.of(mixed[:size]), NOW_MS)
        del mixed[:size]
        if chance.random() < 0.5:
            drain(engine, found)
            engine = restored(engine, score=fingerprint)
    drain(engine, found)
    assert (by_id(found.results), by_id(found.alerts)) == (by_id(expected.results), by_id(expected.alerts))
    assert not found.rejections


@given(EVENTS)
def test_training_cuts_the_windows_that_the_stream_does(detector, drawn):
    events = Events.of(as_events(drawn))
    engine = new_engine(detector, score=fingerprint)
    engine.feed(events, NOW_MS)
    examples = sliding_windows(Recording(events), detector.layout)
    novelty = fingerprint(detector, examples.windows()).novelty if len(examples) else []
    cut = {(examples.homes[h], e): round(n, 5) for h, e, n in zip(examples.home, examples.end_ms, novelty, strict=True)}
    assert all(cut[result.home, to_ms(result.end)] == result.novelty for result in drain(engine).results)


def test_planted_episodes_each_open_one_alert_and_resolve_it(detector, facility, watched):
    alerts = answers(detector, watched).alerts
    for label in facility.planted:
        own = [
            alert
            for alert in alerts
            if (alert.home, alert.kind) == (label.home, "novel_activity")
            and label.start_ms <= to_ms(alert.start) < label.end_ms
        ]
        assert own[0].is_opening and own[-1].state == "resolved"
        assert {alert.alert for alert in own} == {own[0].alert}
        assert called(SensorMap(label.home)[own[0].sensors[0].sensor]) in own[0].summary
    assert (
        "the bathroom tap is running more than usual"
        in next(alert for alert in alerts if alert.home == "flat-2" and alert.start.hour == 10).summary
    )


@pytest.mark.parametrize(("sign", "first_minute"), [(1, 0), (-1, 60)])
def test_a_new_homes_empty_look_back_is_not_taken_for_too_little_activity(detector, sign, first_minute):
    def always_novel(_, windows):
        blame = np.full((len(windows), detector.shape[0] - 2), sign)
        return scores_of(np.full(len(windows), 2.0), blame)

    engine = new_engine(detector, score=always_novel)
    engine.feed(Events.of(motion("a", START_MS, 70)), NOW_MS)
    found = drain(engine)
    assert [alert.start for alert in found.alerts] == [found.results[first_minute].end]


def test_saving_in_the_middle_of_a_long_backlog_loses_no_window(detector):
    rows = motion("a", START_MS, 2) + motion("a", START_MS + 19 * HOUR_MS, 2) + motion("b", START_MS, 900)
    engine = new_engine(detector)
    engine.feed(Events.of(rows), NOW_MS)
    first = engine.collect()
    assert engine.busy
    assert len(first.results) == BATCH_WINDOWS
    assert by_id(drain(restored(engine), first).results) == by_id(answers(detector, rows).results)


def test_unknown_sensors_are_counted_and_shift_no_channel(detector):
    rows = motion("a", START_MS, 20)
    engine = new_engine(detector)
    engine.feed(Events.of([("a", "attic.motion", START_MS + HOUR_MS, "on")] * 2 + rows), NOW_MS)
    found = drain(engine)
    assert by_id(found.results) == by_id(answers(detector, rows).results)
    assert engine.homes["a"].unknown_sensors == {"attic.motion": 2}
    assert (found.rejections[0].cause, found.rejections[0].field) == ("unknown_sensor", "sensor")


def test_a_value_that_a_sensor_cannot_report_is_rejected_and_a_briefly_missing_one_is_not_off(detector):
    rows = [("a", "lounge.tv", START_MS, "on"), *motion("a", START_MS, 9)]
    odd = [("a", "lounge.tv", START_MS + 1, "purple"), ("a", "lounge.tv", START_MS + 2, "unavailable")]
    found = answers(detector, rows[:1] + odd + rows[1:])
    assert by_id(found.results) == by_id(answers(detector, rows).results)
    assert [(each.field, each.value) for each in found.rejections] == [("value", "purple")]


def test_a_late_event_is_rejected_whole_and_a_late_repeat_is_passed_over(detector):
    rows = motion("a", START_MS, 20)
    found = answers(detector, [*rows, rows[3], ("a", "hall.motion", START_MS + 5, "on")])
    assert by_id(found.results) == by_id(answers(detector, rows).results)
    assert [(each.cause, each.sensor, each.value) for each in found.rejections] == [("late", "hall.motion", "on")]


@pytest.mark.parametrize("error_ms", [DAY_MS, 50 * 365 * DAY_MS])
def test_a_sensor_whose_clock_is_fast_makes_no_other_event_late(detector, error_ms):
    rows = motion("a", START_MS, 20)
    fast = motion("a", START_MS + error_ms, 1, "hall.motion")
    engine = new_engine(detector)
    for part in (rows[:30], fast, rows[30:]):
        engine.feed(Events.of(part), NOW_MS)
    found = drain(engine)
    assert by_id(found.results) == by_id(answers(detector, rows).results)
    assert [each.cause for each in found.rejections] == ["future"] * len(fast)


def test_fast_clock_in_one_home_delays_no_other_home(detector):
    rows = motion("a", START_MS, 20)
    found = answers(detector, motion("b", START_MS + 9 * DAY_MS, 1) + rows)
    assert by_id([each for each in found.results if each.home == "a"]) == by_id(answers(detector, rows).results)


def test_a_jump_of_years_causes_no_flood(detector):
    later_ms = START_MS + 200 * DAY_MS
    rows = (
        motion("a", START_MS - 3_000 * DAY_MS, 5)
        + motion("a", later_ms, 1)
        + motion("a", later_ms + MINUTE_MS, 5, "hall.motion")
    )
    found = answers(detector, rows)
    assert 1_440 < len(found.results) < 1_460
    assert to_ms(found.results[-1].end) > later_ms
    assert not found.rejections


def test_homes_past_the_limit_are_refused(detector):
    engine = new_engine(detector, max_homes=1)
    refused = engine.feed(Events.of(motion("a", START_MS, 1) + motion("b", START_MS, 1)), NOW_MS)
    assert {(each.home, each.cause) for each in refused} == {("b", "limit")}


def live(engine, rows):
    """Feeds each event as it happens."""
    found = Output()
    for row in rows:
        engine.feed(Events.of([row]), row[2])
        drain(engine, found)
    return found


def test_a_quiet_homes_windows_close_by_the_wall_time_that_has_passed(detector):
    engine = new_engine(detector, live=True)
    engine.feed(Events.of(motion("a", START_MS, 5)), NOW_MS)
    drain(engine)
    engine = restored(engine)
    engine.tick(NOW_MS + 10 * MINUTE_MS)
    assert len(drain(engine).results) == 10


def test_the_event_clock_ignores_the_wall(detector):
    engine = new_engine(detector)
    engine.feed(Events.of(motion("a", START_MS, 5)), NOW_MS)
    drain(engine)
    engine.tick(NOW_MS + HOUR_MS)
    assert not drain(engine).results


def test_live_events_from_the_future_are_rejected_and_a_slightly_fast_clock_is_harmless(detector):
    engine = new_engine(detector, live=True)
    rows = [("a", "hall.motion", START_MS + ahead, "on") for ahead in (2 * HOUR_MS, 3 * MINUTE_MS, -1_000)]
    assert [to_ms(each.time) for each in engine.feed(Events.of(rows), START_MS)] == [START_MS + 2 * HOUR_MS]


def test_an_hour_from_a_hub_that_reconnects_is_examined_and_raises_a_delayed_alert(detector, facility, watched):
    wandering = facility.planted[0]
    cut_ms, back_ms = wandering.start_ms - 10 * MINUTE_MS, wandering.start_ms + 50 * MINUTE_MS
    rows = [row for row in watched.tolist() if row[0] == wandering.home and row[2] < back_ms]
    engine = new_engine(detector, live=True)
    live(engine, [row for row in rows if row[2] < cut_ms])
    engine.tick(back_ms)
    silence = drain(engine)
    assert len(silence.results) >= 60
    assert not silence.alerts

    engine = restored(engine)
    assert not engine.feed(Events.of([row for row in rows if row[2] >= cut_ms]), back_ms)
    revised = drain(engine)
    assert [(alert.state, alert.delayed) for alert in revised.alerts][:1] == [("open", True)]
    assert not by_id(revised.results).keys() & by_id(silence.results).keys()
    straight = {result.end: result.novelty for result in answers(detector, rows).results}
    assert all(result.novelty == straight[result.end] for result in revised.results)


def test_a_buffer_that_follows_the_hubs_newest_event_is_examined_once(detector, facility, watched):
    wandering = facility.planted[0]
    cut_ms, back_ms = wandering.start_ms - 10 * MINUTE_MS, wandering.start_ms + 50 * MINUTE_MS
    rows = [row for row in watched.tolist() if row[0] == wandering.home and row[2] < back_ms]
    newest, buffer = (wandering.home, "bedroom.motion", back_ms, "off"), [row for row in rows if row[2] >= cut_ms]
    engine = new_engine(detector, live=True)
    live(engine, [row for row in rows if row[2] < cut_ms] + [newest])
    for start in range(0, len(buffer), 20):
        assert not engine.feed(Events.of(buffer[start : start + 20]), back_ms + start)
        assert not drain(engine).results
    engine.tick(back_ms + 6_000)
    revised = drain(engine)
    straight = answers(detector, [*rows, newest])
    assert [(alert.state, alert.start) for alert in revised.alerts] == [(a.state, a.start) for a in straight.alerts]
    assert [each.novelty for each in revised.results] == [
        each.novelty for each in straight.results[-len(revised.results) :]
    ]
    live(engine, motion(wandering.home, back_ms + MINUTE_MS, 6, "hall.motion"))
    too_late = Events.of([(wandering.home, "hall.motion", cut_ms + 1, "on")])
    assert [each.cause for each in engine.feed(too_late, back_ms + 7 * MINUTE_MS)] == ["late"]


def test_a_repeated_event_reopens_no_window(detector):
    engine, rows = new_engine(detector, live=True), motion("a", START_MS, 2)
    live(engine, rows)
    engine.tick(START_MS + HOUR_MS)
    drain(engine)
    engine.feed(Events.of(rows[-2:]), START_MS + HOUR_MS)
    engine.tick(START_MS + HOUR_MS + MINUTE_MS)
    assert [result.revision for result in drain(engine).results] == [0]
