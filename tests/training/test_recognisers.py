from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier

from clan_model import Detector, InputError
from clan_model.bundle import Bundle
from clan_model.networks.recognisers.warping import warping_distances
from clan_training.data.dataset import sliding_windows
from clan_training.data.modalities import traits_of
from clan_training.evaluation.protocols.labels import share_of_each
from clan_training.exemplars import with_exemplars
from clan_training.fit.confidence import Rehearsal, label_figures
from clan_training.fit.config import DefaultConfig, LabellerConfig
from clan_training.fit.recognisers import LEARNERS
from clan_training.fit.recognisers.lstm import surest_guesses
from clan_training.fit.recognisers.multiview import forest_of
from clan_training.fit.recognisers.training_set import TrainingSet
from clan_training.fit.recognisers.triplet import triplet_loss
from clan_training.fit.train import TrainOptions, train_bundle
from clan_training.simulation.devices import simulate_watch
from tests.support.homes import START_MS, WATCHED_MS

BARE = DefaultConfig(tower_steps=1, negatives=0, head_steps=20, bank_rows=64, sample=2_000)


def trained(recording, name, exclude=(), steps=50, **changes):
    labeller = LabellerConfig(name, steps, **changes)
    return train_bundle(recording, TrainOptions(exclude=exclude, config=BARE, device="cpu", labeller=labeller)).bundle


def accuracy(bundle, examples, windows=None):
    named = Detector(bundle, "cpu").score(examples.windows() if windows is None else windows).activity
    return (np.array(named) == np.array(examples.activities)[examples.activity]).mean()


@pytest.fixture(scope="module")
def triplet(wearers):
    return trained(wearers, "triplet", ("Fall", "Arm_exercises"))


@pytest.fixture(scope="module")
def stranger(triplet):
    return sliding_windows(simulate_watch("new", [START_MS], 3, seed=9).recording, triplet.manifest.layout)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_saved_recogniser_names_a_strangers_activities_in_any_batch(name, wearers, stranger, tmp_path):
    trained(wearers, name, ("Fall",)).save(tmp_path)
    bundle, windows = Bundle.load(tmp_path), stranger.windows()
    detector = Detector(bundle, "cpu")
    assert bundle.manifest.labeller == name and name in bundle.manifest.training.validations
    assert accuracy(bundle, stranger) > 0.85
    alone = detector.score(windows[19:20], exact=False).confidence
    assert alone == pytest.approx(detector.score(windows).confidence[19], abs=1e-3)


def test_a_recogniser_changes_no_ambient_novelty(facility):
    days = facility.recording.between(None, START_MS + 2 * 86_400_000)
    own, other = trained(days, "head"), trained(days, "transformer")
    examples = sliding_windows(facility.recording.between(WATCHED_MS, None), own.manifest.layout)
    examples = examples.take(np.arange(0, len(examples), 10))
    novelty = [Detector(bundle, "cpu").score(examples.windows()).novelty for bundle in (own, other)]
    assert np.allclose(*novelty, atol=1e-3)
    assert accuracy(other, examples) > 0.7


def test_multiview_in_two_steps_answers_without_any_one_view(kit_days):
    bundle = trained(kit_days[0], "multiview", outdoor=("outdoors",))
    examples = sliding_windows(kit_days[1], bundle.manifest.layout)
    examples = examples.take(np.arange(0, len(examples), 3))
    assert len(bundle.manifest.recogniser.forests) == 3
    for view in range(4):
        windows = examples.windows()
        windows[:, view] = np.nan
        assert accuracy(bundle, examples, windows) > 0.9


def test_auto_keeps_one_of_the_best_on_validation_days(kit_days):
    manifest = trained(kit_days[0], "auto", steps=10).manifest
    found = {name: validation.macro_f1 for name, validation in manifest.training.validations.items()}
    assert tuple(found) == traits_of(manifest.layout).labellers
    assert found[manifest.labeller] > max(found.values()) - 1


def test_triplet_takes_a_new_activity_from_exemplars(triplet, stranger, tmp_path):
    rows = np.flatnonzero(stranger.activity == stranger.activities.index("Arm_exercises"))
    shown, later = stranger.take(rows[5:10]), stranger.take(rows[-15:-3])
    with_exemplars(triplet, shown.windows(), ["Arm_exercises"] * 5).save(tmp_path)
    assert (accuracy(triplet, later), accuracy(Bundle.load(tmp_path), later)) == (0, 1)


def test_triplet_lends_its_encoder_unchanged_to_other_data(triplet, wearers, stranger):
    bundle = trained(wearers, "triplet", ("Fall",), encoder=triplet)
    shared = [name for name in triplet.weights if name.startswith("recogniser.encoder.")]
    assert shared and all(torch.equal(bundle.weights[name], triplet.weights[name]) for name in shared)
    assert accuracy(bundle, stranger) > 0.85


def test_triplet_embeds_any_length(triplet, stranger):
    recogniser, window = triplet.network().recogniser, torch.from_numpy(stranger.windows()[25:26])
    for other in (window[..., :90], torch.nn.functional.pad(window, (0, 300), value=torch.nan)):
        assert recogniser(other).argmax() == recogniser(window).argmax()


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("forest", {}, "no labeller 'forest'"),
        ("lstm", {"outdoor": ("Outdoors",)}, "go with --labeller multiview"),
        ("multiview", {"outdoor": ("Moon",)}, "no activity 'moon'"),
    ],
)
def test_a_bad_choice_is_named(kit_days, name, changes, message):
    with pytest.raises(InputError, match=message):
        trained(kit_days[0], name, **changes)


def test_a_recogniser_needs_labels_and_an_encoder_needs_like_channels(kit_days, triplet):
    with pytest.raises(InputError, match="needs labels"):
        trained(replace(kit_days[0], labels=[]), "lstm")
    with pytest.raises(InputError, match=r"needs wearable data with channels that match wrist\.acc\.x"):
        trained(kit_days[0], "triplet", encoder=triplet)


def test_the_tensor_forest_answers_as_scikit_learn_does():
    random = np.random.default_rng(0)
    features, asked = random.random((2, 300, 5), np.float32)
    grown = RandomForestClassifier(10, random_state=0).fit(features, random.choice([0, 2, 3], 300))
    shares = forest_of(grown, 4)(torch.from_numpy(asked)).numpy()
    assert shares[:, [0, 2, 3]] == pytest.approx(grown.predict_proba(asked), abs=1e-6)


def test_warping_forgives_a_short_delay_and_not_a_long_one():
    pulses = torch.eye(10)[[2, 4, 7], None]
    assert warping_distances(pulses[:1], pulses).tolist() == [[0, 0, 2]]


def test_the_triplet_loss_is_equation_4():
    # The anchors at 0 and 2 are 2 from their positive, and 2.5 and 0.5 from the negative, with a margin of 1.
    loss = triplet_loss(torch.tensor([[0.0], [2], [2.5]]), torch.tensor([0, 0, 1]))
    assert loss.item() == pytest.approx((0.5 + 2.5) / 2)


def test_the_temperature_undoes_overconfidence():
    torch.manual_seed(0)
    logits = 2 * torch.randn(5_000, 4)
    activity = torch.multinomial(logits.softmax(1), 1)[:, 0]
    found = Rehearsal(3 * logits, activity).validation()
    assert found.temperature == pytest.approx(3, rel=0.1)
    assert found.calibration_error < 3 < 15 < label_figures((3 * logits).softmax(1), activity)["calibration_error"]


def test_self_training_trusts_a_share_of_each_activity_however_unsure_it_is():
    logits = torch.tensor([[9.0, 0], [8, 0], [7, 0], [6, 0], [0, 0.2], [0, 0.1]])
    assert surest_guesses(logits, 0.5).tolist() == [0, 0, -1, -1, 1, -1]


def test_the_lstm_names_a_strangers_activities_from_one_label_of_each(wearers, stranger):
    few = share_of_each([label for label in wearers.labels if label.activity != "Fall"], 0.01, seed=0)
    assert accuracy(trained(replace(wearers, labels=few), "lstm"), stranger) > 0.85


def test_an_activity_that_only_the_validation_people_show_is_not_held_back(stranger):
    held = stranger.activity != stranger.activity[0]
    held[0] = True
    assert TrainingSet.of(stranger, held, torch.device("cpu")).held.nonzero().tolist() == [[0]]
