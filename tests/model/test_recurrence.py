"""A new activity that comes back is noticed, though no one time of it would alert."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model.adaptation import Noted, Recent, Sketch
from clan_model.adaptation.recent import KEPT_MS, MOST_ROWS
from clan_model.bundle import Bundle
from clan_model.core import AlertRule
from clan_model.core.messages import Action
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, to_ms
from clan_model.engine import actions
from clan_model.events import Events
from clan_model.scoring.detector import Detector
from clan_training.data.dataset import sliding_windows
from clan_training.fit.predict import predict_in_turn
from clan_training.fit.recurrence import Stream, fit_recurrence
from clan_training.fit.threshold import calibrate
from clan_training.fit.train import TrainOptions, train_bundle
from clan_training.simulation.flats import simulate
from tests.support.homes import NOW_MS, QUICK, START_MS, answers, drain, motion, new_engine, restored

HOME = "flat-1"
WATCHED_MS = START_MS + 6 * DAY_MS
TIMES_MS = [WATCHED_MS + day * DAY_MS + 3 * HOUR_MS + minutes * MINUTE_MS for day, minutes in enumerate((0, 9, 4, 7))]


@pytest.fixture(scope="module")
def days():
    return simulate(START_MS, days=10, flats=1).recording


@pytest.fixture(scope="module")
def trained(days):
    return train_bundle(replace(days.between(None, WATCHED_MS), labels=[]), TrainOptions(config=QUICK, device="cpu"))


@pytest.fixture(scope="module")
def events(days):
    """On four nights in a row, some minutes in the kitchen."""
    planted = [event for time_ms in TIMES_MS for event in motion(HOME, time_ms, 6)]
    return Events.of(sorted([*days.between(WATCHED_MS, None).events.tolist(), *planted], key=lambda event: event[2]))


def changed(bundle, threshold, recurrence):
    calibration = msgspec.structs.replace(bundle.manifest.calibration, threshold=threshold)
    manifest = msgspec.structs.replace(bundle.manifest, calibration=calibration, recurrence=recurrence)
    return Detector(Bundle(manifest, bundle.weights), "cpu")


@pytest.fixture(scope="module")
def detector(trained, days, events):
    """Its threshold is a fifth above the highest score of those nights."""
    manifest = trained.bundle.manifest
    windows = sliding_windows(replace(days, events=events), manifest.layout).windows()
    highest = float(Detector(trained.bundle, "cpu").score(windows).novelty.max()) * manifest.calibration.threshold
    return changed(trained.bundle, 1.2 * highest, manifest.recurrence)


def nights_alerted(output):
    opened = [to_ms(each.start) for each in output.alerts if each.kind == "novel_activity" and each.is_opening]
    return [night for night, at in enumerate(TIMES_MS) if any(0 <= time - at < 15 * MINUTE_MS for time in opened)]


def test_the_third_time_alerts_and_shows_the_two_before(detector, events):
    output = answers(detector, events)
    assert nights_alerted(output) in ([2, 3], [1, 2, 3])
    alert = next(each for each in output.alerts if 0 <= to_ms(each.start) - TIMES_MS[2] < HOUR_MS)
    assert alert.recurrences == 2 and "This has now happened 3 times" in alert.summary and alert.severity == "warning"
    peak = [each for each in output.evidence if each.alert == alert.alert and each.known][-1]
    assert [(sketch.end_ms - at) // (15 * MINUTE_MS) for sketch, at in zip(peak.earlier, TIMES_MS, strict=False)] == [
        0,
        0,
    ]
    kitchen = peak.observed.channels.index("kitchen.motion")
    assert all(sketch.steps[kitchen].max() > 0 for sketch in peak.earlier)


def test_with_no_memory_none_of_those_nights_alerts(detector, trained, events):
    forgetful = changed(trained.bundle, detector.manifest.calibration.threshold, None)
    assert nights_alerted(answers(forgetful, events)) == []


def after_teaching_the_third_time(detector, events, **how):
    engine, is_early = new_engine(detector), events.time_ms < TIMES_MS[2] + 2 * HOUR_MS
    engine.feed(events.take(is_early), NOW_MS)
    output = drain(engine)
    alert = [each for each in output.alerts if 0 <= to_ms(each.start) - TIMES_MS[2] < HOUR_MS][-1]
    exemplars = [each.observed for each in output.evidence if each.alert == alert.alert]
    action = Action(alert.alert, HOME, "teach", alert.time, None, activity="Night snack", **how)
    actions.settle(engine.homes[HOME], [alert], exemplars, action, engine.registry)
    engine.feed(events.take(~is_early), NOW_MS)
    return drain(engine)


def test_once_it_is_named_it_is_labelled_and_alerts_no_more(detector, events):
    later = after_teaching_the_third_time(detector, events)
    assert nights_alerted(later) == [] and "Night snack" in {result.activity for result in later.results}


def test_it_can_be_made_an_activity_of_concern_however_little_it_scores(detector, trained, events):
    manifest = detector.manifest
    dull = changed(trained.bundle, 1.3 * manifest.calibration.threshold, manifest.recurrence)
    later = after_teaching_the_third_time(dull, events, always_tell=True)
    assert "activity_of_concern" in {alert.kind for alert in later.alerts}


def test_restarts_change_nothing(detector, events):
    engine, novelty = new_engine(detector), []
    for rows in np.array_split(np.arange(len(events)), 23):
        engine.feed(events.take(rows), NOW_MS)
        novelty += [result.novelty for result in drain(engine).results]
        engine = restored(engine)
    assert novelty == [result.novelty for result in answers(detector, events).results]


def test_training_and_evaluation_see_the_scores_that_the_engine_gives(trained, days, events):
    manifest, results = trained.bundle.manifest, answers(Detector(trained.bundle, "cpu"), events).results
    dataset = sliding_windows(replace(days, events=events), manifest.layout)
    offline = predict_in_turn(trained.fitted, dataset)[: len(results)] / manifest.calibration.threshold
    assert [result.novelty for result in results] == pytest.approx(offline.tolist(), rel=0.05, abs=0.02)


class AlwaysBack(Stream):
    def gains(self, least_score):
        return np.full(len(self.scores), 4.0)


def test_recurrence_leaves_first_times_most_of_the_budget(trained):
    fitted = trained.fitted
    stream = Stream(fitted.held_out.day, fitted.held_out.end_ms, fitted.scores, None, None)
    recurrence, scores = fit_recurrence(fitted.held_out, AlwaysBack(*stream), 1)
    alone, together = (calibrate(fitted.held_out, each, 1, AlertRule()).threshold for each in (fitted.scores, scores))
    assert (
        recurrence.weight < 0.5
        and alone <= together <= calibrate(fitted.held_out, fitted.scores, 0.7, AlertRule()).threshold
    )


def test_a_strangers_home_remembers_nothing(detector, events):
    engine = new_engine(detector)
    engine.feed(Events.of([("stranger", *event[1:]) for event in events.tolist()]), NOW_MS)
    drain(engine)
    assert not len(engine.homes["stranger"].profile.banks[detector.name].recent.rows)


def remembered(minutes):
    recent, noted = Recent(START_MS), Noted()
    for end_ms in (START_MS + minute * MINUTE_MS for minute in minutes):
        noted.add(np.ones(4, np.float32), Sketch(end_ms, b""))
        recent.take_in(noted)
    return recent


def test_one_long_episode_is_one_occasion():
    end_ms, window = START_MS + DAY_MS, np.ones(4, np.float32)
    assert remembered(range(0, 55, 5)).gain(window, 1, end_ms) == 0
    assert len(remembered(range(0, 200, 5)).like(window, 1, end_ms)) == 1
    assert not remembered(range(0, 200, 5)).like(window, 1, START_MS)
    assert remembered([0, 5, 300]).gain(window, 1, end_ms) > 1
    assert remembered([0, 5, 300]).gain(window, 1, end_ms + KEPT_MS) == 0


@pytest.mark.parametrize("hours", [3, 9, 30, 100])
def test_a_lasting_change_is_no_activity_that_comes_back(hours):
    recent = remembered(range(0, 60 * hours, 4))
    assert recent.gain(np.ones(4, np.float32), 1, START_MS + hours * HOUR_MS) == 0


def test_noting_goes_on_after_a_clock_is_set_back():
    noted = Noted()
    noted.add(np.ones(4, np.float32), Sketch(START_MS + DAY_MS, b""))
    assert noted.is_due(START_MS) and not noted.is_due(START_MS + DAY_MS + MINUTE_MS)


@given(st.lists(st.integers(-600, 3_000), min_size=1, max_size=30), st.sampled_from([1, 20]))
def test_the_memory_stays_ordered_and_bounded_whatever_the_clock_does(steps, repeats):
    recent = remembered(np.cumsum(np.repeat(steps, repeats) // repeats).tolist())
    assert 0 < len(recent.ends_ms) == len(recent.sketches) == len(recent.rows) // 4 <= MOST_ROWS
    assert (np.diff(recent.ends_ms) >= 0).all() and np.ptp(recent.ends_ms) < KEPT_MS
