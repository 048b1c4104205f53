"""The default preset on simulated watches and kits."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from clan_model import Detector, InputError
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS
from clan_training.data.dataset import sliding_windows
from clan_training.evaluation.runner import evaluate
from clan_training.evaluation.study import Study
from clan_training.fit.config import DefaultConfig, PaperConfig
from clan_training.fit.train import TrainOptions, train_bundle
from clan_training.report.pages import write_training_report
from clan_training.simulation.devices import simulate_kit, simulate_watch
from tests.support.homes import START_MS

BRIEF = TrainOptions(config=DefaultConfig(tower_steps=8, selector_steps=2, head_steps=120, bank_rows=256), device="cpu")


@pytest.fixture(scope="module")
def watch(wearers):
    return train_bundle(wearers, replace(BRIEF, exclude=("fa*",)))


@pytest.fixture(scope="module")
def stranger(watch):
    recording = simulate_watch("new", [START_MS], 3, seed=9, fall=True).recording
    return recording, sliding_windows(recording, watch.bundle.manifest.layout)


@pytest.fixture(scope="module")
def kit(kit_days):
    detector = Detector(train_bundle(kit_days[0], BRIEF).bundle, "cpu")
    return detector, sliding_windows(kit_days[1], detector.layout)


def test_blocks_imply_a_wearable_whose_budget_counts_time_worn(watch):
    manifest = watch.bundle.manifest
    assert (manifest.modality, manifest.training.excluded_activities) == ("wearable", ("Fall",))
    assert manifest.calibration.days == pytest.approx(manifest.training.windows / 86_400, abs=1e-4)
    assert any("rough" in note for note in watch.notes)


def test_a_strangers_fall_is_novel_and_known_activities_are_named(watch, stranger):
    (recording, examples), detector = stranger, Detector(watch.bundle, "cpu")
    usual = examples.without(recording, ["Fall"])
    scores, worst = detector.score(usual.windows()), detector.score(examples.windows()).novelty.max()
    assert worst > 2 * max(scores.novelty.max(), 1)
    assert (np.array(scores.activity) == np.array(usual.activities)[usual.activity]).mean() > 0.9


@pytest.mark.parametrize("lost", [slice(0, 3), slice(3, 6), slice(0, 6)])
def test_a_watchs_missing_sensor_is_not_novel_and_takes_no_blame(watch, stranger, lost):
    windows = stranger[1].without(stranger[0], ["Fall"]).windows()
    windows[:, lost] = np.nan
    scores = Detector(watch.bundle, "cpu").score(windows)
    assert scores.novelty.max() < 1
    assert not scores.blame[:, lost].any()


def test_a_sensor_stuck_at_the_largest_value_is_novel_and_finite(watch):
    detector = Detector(watch.bundle, "cpu")
    scores = detector.score(np.linspace(1e5, 1e6, 20)[:, None, None] * np.ones(detector.shape))
    assert np.isfinite(scores.embedding).all() and (scores.novelty > 1).all()


def test_smoke_is_novel_to_a_kit_and_is_put_down_to_particles(kit):
    detector, examples = kit
    scores = detector.score(examples.windows())
    worst = scores.novelty.argmax()
    assert 0 < examples.end_ms[worst] - (START_MS + 3 * DAY_MS + 12 * HOUR_MS) < 35 * MINUTE_MS
    assert scores.novelty[worst] > 1
    assert detector.layout.channels[scores.blame[worst].argmax()] == "kit.pm2_5"


@pytest.mark.parametrize("lost", range(4))
def test_a_kits_missing_sensor_is_not_novel(kit, lost):
    detector, examples = kit
    windows = examples.windows()
    ordinary = detector.score(windows).novelty < 1
    windows[:, lost] = np.nan
    assert (detector.score(windows[ordinary]).novelty >= 1).mean() < 0.01


def test_the_distance_is_measured_in_the_embedding(watch, stranger):
    network, windows = watch.bundle.network(), torch.from_numpy(stranger[1].windows())
    verdict = network(windows)
    nearest = torch.cdist(verdict.embedding, network.bank.rows).topk(4, largest=False)
    assert torch.allclose(verdict.distance, nearest.values.mean(1), atol=0.02)


def test_a_short_window_and_no_labels_still_train(kit_days):
    trained = train_bundle(replace(kit_days[0], labels=[]), replace(BRIEF, window_ms=2 * MINUTE_MS))
    scores = Detector(trained.bundle, "cpu").score(trained.fitted.held_out.windows())
    assert trained.bundle.manifest.layout.steps == 2
    assert np.isfinite(scores.novelty).all() and set(scores.activity) == {None}


def test_the_paper_preset_copes_with_missing_readings(kit_days):
    trained = train_bundle(
        kit_days[0], TrainOptions(config=PaperConfig(epochs=1, selector_steps=1, sample=64), device="cpu")
    )
    windows = trained.fitted.held_out.windows()[:32]
    windows[:, 0] = np.nan
    assert np.isfinite(Detector(trained.bundle, "cpu").score(windows).novelty).all()


def test_a_watch_gets_a_report(watch, tmp_path):
    write_training_report(tmp_path / "r.html", watch)
    assert (tmp_path / "r.html").read_text().count("<img") == 4


def test_an_ambient_window_has_one_length(facility):
    with pytest.raises(InputError, match="--window is for wearables"):
        train_bundle(facility.recording, TrainOptions(window_ms=4_000))


def test_falls_are_streamed_through_the_engine(wearers):
    row = evaluate(wearers, Study("falls", activities=["Fall"], draws=1, options=BRIEF, apart="p*")).rows[0].mean
    assert (row["falls"], row["falls_caught"]) == (1, 1)
    assert row["hours"] == row["hours_apart"] == pytest.approx(3 / 60, rel=0.05)


@pytest.fixture(scope="module")
def kit_week(facility):
    """Three days' plans, three times over: eight days to learn from, and then one with smoke in the air at noon."""
    days = [label for label in facility.recording.labels if label.home == "flat-1"]
    plan = [
        label._replace(start_ms=label.start_ms + later, end_ms=label.end_ms + later)
        for later in range(0, 9 * DAY_MS, 3 * DAY_MS)
        for label in days
        if label.end_ms <= START_MS + 3 * DAY_MS
    ]
    recording = simulate_kit(plan, smoke_ms=START_MS + 8 * DAY_MS + 12 * HOUR_MS).recording
    detector = Detector(train_bundle(recording.between(None, START_MS + 8 * DAY_MS), BRIEF).bundle, "cpu")
    return detector, sliding_windows(recording.between(START_MS + 8 * DAY_MS, None), detector.layout)


def at_the_opposite_hour(windows):
    return np.concatenate([windows[:, :-2], -windows[:, -2:]], 1)


def test_after_a_week_a_kits_known_place_is_newer_at_an_hour_when_it_never_was(kit_week):
    detector, examples = kit_week
    outdoors = examples.take(examples.activity == examples.activities.index("Outdoors")).windows()
    usual, odd = (np.median(detector.score(each).novelty) for each in (outdoors, at_the_opposite_hour(outdoors)))
    assert odd > 1.5 * usual


def test_a_few_days_set_no_hours_for_a_kit(kit):
    detector, examples = kit
    windows = examples.windows()
    usual, odd = (np.median(detector.score(each).novelty) for each in (windows, at_the_opposite_hour(windows)))
    assert odd == pytest.approx(usual, rel=0.2)


def test_the_hour_neither_hides_smoke_nor_makes_an_ordinary_day_novel(kit_week):
    detector, examples = kit_week
    scores, since_ms = detector.score(examples.windows()), examples.end_ms - (START_MS + 8 * DAY_MS + 12 * HOUR_MS)
    smoky = (since_ms > 0) & (since_ms < HOUR_MS)
    assert scores.novelty[smoky].max() > 2 and (scores.novelty[~smoky] >= 1).mean() < 0.03
    assert detector.layout.channels[scores.blame[scores.novelty.argmax()].argmax()] == "kit.pm2_5"


def test_without_its_networks_a_watch_is_judged_by_plain_features_alone(wearers):
    bare = replace(BRIEF, config=replace(BRIEF.config, tower_steps=0, negatives=0, head_steps=0))
    network = train_bundle(wearers, bare).bundle.network()
    assert not network.head and not network.spotter
    assert network.scales.count_nonzero() == network.input_layer.rows * network.input_layer.features
