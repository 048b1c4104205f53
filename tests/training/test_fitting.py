from dataclasses import replace

import numpy as np
import pytest
import torch

from clan_model import Detector, InputError
from clan_model.core.hysteresis import AlertRule
from clan_model.core.times import HOUR_MS, MINUTE_MS
from clan_model.events.events import Events
from clan_training.data.dataset import sliding_windows
from clan_training.data.recording import Recording
from clan_training.fit.hourly_ceiling import ceiling_of
from clan_training.fit.threshold import calibrate
from clan_training.fit.train import TrainOptions, layout_for, train_bundle
from tests.support.homes import QUICK, START_MS, WATCHED_MS, motion


@pytest.fixture(scope="module")
def morning(facility):
    return facility.recording.between(START_MS + 6 * HOUR_MS, START_MS + 12 * HOUR_MS)


def test_activities_are_named_on_a_day_that_was_not_seen(detector, facility):
    examples = sliding_windows(facility.recording.between(WATCHED_MS, None), detector.layout)
    named = np.array(detector.score(examples.windows()).activity)
    assert (named == np.array(examples.activities)[examples.activity]).mean() > 0.9


def test_it_trains_without_labels(morning):
    trained = train_bundle(replace(morning, labels=[]), TrainOptions(config=QUICK))
    scores = Detector(trained.bundle).score(trained.fitted.held_out.windows())
    assert set(scores.activity) == {None}
    assert np.isfinite(scores.novelty).all()
    assert any("rough" in note for note in trained.notes)


def test_a_seed_gives_the_same_bundle(morning):
    versions = [
        train_bundle(morning, TrainOptions(config=QUICK, seed=seed, device="cpu")).bundle.manifest.version
        for seed in (1, 1, 2)
    ]
    assert versions[0] == versions[1] != versions[2]


def test_an_excluded_activity_is_in_no_windows_look_back(morning):
    trained = train_bundle(morning, TrainOptions(config=QUICK, exclude=("wash",)))
    kept = trained.fitted.held_out
    assert "Wash" not in trained.bundle.manifest.activities
    assert not kept.windows()[:, kept.layout.channels.index("bathroom.tap")].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"exclude": ("Juggle",)}, "no activity 'juggle': Cook"),
        ({"alerts_per_day": 0}, "above 0"),
        ({"device": "tpu"}, "device"),
    ],
)
def test_a_bad_option_is_named(morning, change, message):
    with pytest.raises(InputError, match=message):
        train_bundle(morning, TrainOptions(**change))


def test_too_little_data_is_refused(facility):
    with pytest.raises(InputError, match="training needs"):
        train_bundle(facility.recording.between(None, START_MS + 15 * MINUTE_MS), TrainOptions())


@pytest.mark.parametrize("budget", [0.2, 1, 4])
def test_the_threshold_spends_the_budget_and_no_more(detector, facility, budget):
    examples = sliding_windows(facility.recording, detector.layout)
    scores = np.repeat(np.random.default_rng(0).random(len(examples)), 3)[: len(examples)] ** 50 + 0.1
    found = calibrate(examples, scores, budget, AlertRule())
    assert 0.6 * budget <= found.alerts / found.days <= budget


def test_one_odd_day_does_not_set_the_ceiling():
    peaks = torch.ones(20, 4, 3, 2)
    peaks[7] = 10
    assert ceiling_of(peaks).unique().tolist() == [4]


def test_a_front_door_can_be_named_and_a_heartbeat_is_no_sensor():
    rows = motion("a", START_MS, 90, "D001") + motion("a", START_MS, 90, "hub.heartbeat")
    recording = Recording(Events.of(sorted(rows, key=lambda row: row[2])))
    layout = layout_for(recording, TrainOptions(front_doors=("d001",)))
    assert [(sensor.name, sensor.type) for sensor in layout.sensors] == [("D001", "exit")]
    with pytest.raises(InputError, match="--front-door"):
        layout_for(recording, TrainOptions(front_doors=("porch",)))
