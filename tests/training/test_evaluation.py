import numpy as np
import pytest

from clan_model import InputError
from clan_model.core.hysteresis import AlertRule
from clan_model.core.times import DAY_MS, MINUTE_MS
from clan_training.data.readers import ReadOptions, read_recording
from clan_training.data.recording import Label
from clan_training.evaluation.metrics import Truth
from clan_training.evaluation.protocols.known_classes import split_episodes, usable_episodes
from clan_training.evaluation.protocols.labels import split_people, split_segments
from clan_training.evaluation.protocols.open_set import OpenSplit, peaks
from clan_training.evaluation.protocols.stream import split_days
from clan_training.evaluation.runner import baselines_for, evaluate, summarise
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Measured, Plan, Trial, run_trials, separation
from clan_training.fit.train import TrainOptions
from clan_training.progress import quietly
from tests.support.homes import START_MS

RULE = AlertRule(calm=2)


@pytest.fixture(scope="module")
def days(facility):
    return split_days(facility.recording, TrainOptions(), "forward")


@pytest.fixture(scope="module")
def truth(facility, days):
    return Truth.of(days.test, [label for label in facility.recording.labels if label.activity == "Wash"])


def test_no_training_window_is_from_a_test_day(facility, days):
    mirror = split_days(facility.recording, TrainOptions(), "mirror")
    assert days.train.end_ms.max() <= START_MS + 4 * DAY_MS < days.test.end_ms.min()
    assert mirror.test.end_ms.max() <= START_MS + 2 * DAY_MS < mirror.train.end_ms.min()


def test_always_on_and_random_detectors_catch_next_to_nothing(truth):
    assert len(truth.episodes) == 12
    assert len(truth.within(1, np.ones(len(truth.test)), RULE).delays_ms) == 0
    assert truth.tally(np.ones(len(truth.test)), 0.5, RULE).false_per_day > 40
    assert len(truth.within(1, np.random.default_rng(0).random(len(truth.test)), RULE).delays_ms) <= 1


def test_only_the_first_alert_in_an_episode_or_just_after_it_is_true(days):
    test = days.test.take(np.arange(1_440))
    end, home = test.end_ms, test.homes[0]
    labels = [
        Label(home, end[start], end[start] + minutes * MINUTE_MS, "x")
        for start, minutes in ((100, 20), (300, 5), (500, 5), (700, 2))
    ]
    scores = np.zeros(1_440)
    scores[[103, 110, 307, 508, 701]] = 2  # True, a second alert, just in time, too late, too short an episode.
    scores[900:965] = 2  # False, and open for two further half hours.
    tally = Truth.of(test, labels).tally(scores, 1, RULE)
    assert ((tally.delays_ms / MINUTE_MS).tolist(), tally.false_per_day) == ([3, 7], 6)


def test_the_papers_three_figures():
    found = separation(np.array([0, 0, 1, 1], bool), np.array([1.0, 3, 2, 4])).figures
    assert found == {"auroc": 75, "balanced_accuracy": 75, "fpr_at_95_tpr": 50}


def test_counts_are_pooled_within_a_repeat_whatever_the_draws_are_called():
    trials = [
        Trial("m", "Cook", "a, b, c", split, repeat, {"episodes": 5, "caught": caught, "caught_calibrated": 0}, {})
        for split, repeat, caught in [("forward", 0, 5), ("forward", 1, 5), ("mirror", 0, 3), ("mirror", 1, 3)]
    ]
    rows = summarise(trials)
    assert [(row.split, row.mean["recall"]) for row in rows] == [("forward", 100), ("mirror", 60), ("both", 80)]
    wilson = rows[-1].mean["recall_low"], rows[-1].mean["recall_high"]
    assert wilson == pytest.approx((49.0, 94.3), abs=0.1)


def test_a_run_resumes_unless_its_inputs_changed(tmp_path):
    ran = []
    plans = [Plan("m", case, "seed 0", lambda case=case: ran.append(case) or Measured({"x": 1})) for case in "ab"]
    run_trials(plans[:1], tmp_path, "same", quietly)
    assert len(run_trials(plans, tmp_path, "same", quietly)) == 2
    run_trials(plans[:1], tmp_path, "other", quietly)
    assert ran == ["a", "b", "a"]


def test_every_baseline_tells_simulated_activities_apart(facility):
    study = Study("multi-class", baselines_for("multi-class"), ["Cook", "Dress", "Toilet", "Read"], draws=1)
    rows = evaluate(facility.recording, study).rows
    assert [row.method for row in rows] == study.methods
    assert all(row.mean["auroc"] > 55 for row in rows)


def test_an_unknown_method_is_told_the_choices(facility):
    with pytest.raises(InputError, match="choose from default, extra-trees"):
        evaluate(facility.recording, Study("labels", ["knn"]))


def test_casas_episodes_are_the_authors_and_the_split_shares_none(data):
    recording = read_recording([data / "casas_adlmr"], ReadOptions())
    episodes = usable_episodes(recording, [name for name in recording.activities if name != "Task_5"])
    train, test = split_episodes(recording, episodes, "UTC", 0)
    assert (len(episodes), len(train), len(test)) == (412, 329, 83)
    assert not set(train.origin) & set(test.origin)


def test_an_open_split_shares_no_person_and_trains_on_nothing_new(wearers):
    split = OpenSplit.of(wearers, ["Fall", "Walk"], TrainOptions())
    assert not set(split.train.home) & set(split.test.home)
    assert not split.train.touching([label for label in wearers.labels if label.activity == "Walk"], 2_560).any()
    (peak_ms,), (row,) = peaks(split.test, falls := [label for label in split.new if label.activity == "Fall"])
    assert peak_ms - falls[0].start_ms == 500
    assert abs(split.test.end_ms[row] - 1_280 - peak_ms) <= 500


def test_people_are_tested_once_each_and_segments_stay_whole(wearers):
    tested = [set(split_people(wearers, TrainOptions(), fold).test.home) for fold in range(4)]
    assert sorted(home for homes in tested for home in homes) == [0, 1, 2, 3]
    split = split_segments(wearers, TrainOptions(), 0)
    assert not set(split.train.label_of(wearers.labels)) & set(split.test.label_of(wearers.labels))


def test_baselines_run_on_people(wearers):
    assert evaluate(wearers, Study("open-set", ["knn"], ["Fall"], 1)).rows[0].mean["auroc"] > 95
    for row in evaluate(wearers, Study("labels", ["extra-trees", "knn-dtw"], draws=1, label_share=0.5)).rows:
        assert row.mean["segment_accuracy"] > 70


def test_a_protocol_for_another_modality_is_refused(wearers):
    with pytest.raises(InputError, match="its protocols are open-set, falls, labels"):
        evaluate(wearers, Study("stream"))
