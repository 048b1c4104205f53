"""The paper's equations, against small cases worked out with plain arithmetic."""

import math

import numpy as np
import pytest
import torch

from clan_model import Detector
from clan_model.core.times import HOUR_MS
from clan_model.networks.paper import PaperDesign, PaperNetwork, balancing_weights, classification_terms, contrast_terms
from clan_model.networks.verdict import Shape
from clan_training.fit.config import PaperConfig
from clan_training.fit.losses import contrastive_loss, shift_loss
from clan_training.fit.selector import choose
from clan_training.fit.train import TrainOptions, train_bundle
from tests.support.homes import START_MS


def test_the_contrastive_loss_of_two_orthogonal_pairs():
    z = torch.tensor([[2.0, 0], [0, 1], [1, 0], [0, 3]])
    # Each row has its positive at cosine 1 and two negatives at cosine 0.
    assert contrastive_loss(z, 0.5).item() == pytest.approx(-math.log(math.e**2 / (math.e**2 + 2)))


def test_the_contrastive_loss_follows_equations_3_and_4():
    z = np.random.default_rng(0).normal(size=(12, 4))

    def weight(a, b):
        return math.exp(z[a] @ z[b] / np.linalg.norm(z[a]) / np.linalg.norm(z[b]) / 0.5)

    each = [-math.log(weight(a, (a + 6) % 12) / sum(weight(a, b) for b in range(12) if b != a)) for a in range(12)]
    assert contrastive_loss(torch.tensor(z), 0.5).item() == pytest.approx(np.mean(each))


def test_the_shift_loss_follows_equation_5():
    # Two views, two shifts, two windows. The true shifts are 0, 0, 1, 1 in each view.
    first = [0.5, 0.8, 0.25, 0.1, 0.9, 0.6, 0.3, 0.5]
    truth = [0.5, 0.8, 0.75, 0.9, 0.9, 0.6, 0.7, 0.5]
    logits = torch.tensor([[p, 1 - p] for p in first]).log()
    assert shift_loss(logits).item() == pytest.approx(-np.log(truth).mean())


def test_equation_13_is_the_nearest_cosine_times_the_norm():
    bank = torch.tensor([[[1.0, 0], [0, 1]]])
    assert contrast_terms(torch.tensor([[[3.0, 4]]]), bank).item() == pytest.approx(0.8 * 5)


def test_equation_14_reads_the_likelihood_of_the_shift_that_was_applied():
    logits = torch.tensor([[[1.0, 3], [1, 1]], [[1, 4], [9, 1]]]).log()
    assert classification_terms(logits).flatten().tolist() == pytest.approx([0.25, 0.5, 0.8, 0.1])


def test_lambda_is_n_over_the_training_sum():
    assert balancing_weights(torch.tensor([[1.0, 3], [6, 8]])).tolist() == pytest.approx([2 / 4, 2 / 14])


def test_equation_15_sums_both_scores_of_both_towers():
    torch.manual_seed(0)
    network = PaperNetwork(
        Shape(2, 8, 0), PaperDesign(5, {"time": ("reverse",), "frequency": ("scale", "pool")})
    ).eval()
    known, window = torch.rand(5, 2, 8), torch.rand(1, 4, 13)
    total = 0
    with torch.no_grad():
        for branch in network.branches.values():
            (z, s), (own_z, own_s) = branch.encode(known), branch.encode(window[:, :2, 5:])
            branch.remember(z, s)
            for j in range(len(z)):
                nearest = max(torch.cosine_similarity(own_z[j], row[None]).item() for row in z[j])
                total += 5 / z[j].norm(dim=1).sum() * nearest * own_z[j].norm()
                total += 5 / s[j].softmax(1)[:, j].sum() * own_s[j, 0].softmax(0)[j]
        assert network(window).score.item() == pytest.approx(math.exp(math.asinh(1 - total / 10)), rel=1e-3)


def test_the_selector_takes_the_highest_threshold_that_two_shifts_reach_and_the_weakest_as_positive():
    chosen = choose({"a": 0.95, "b": 0.72, "c": 0.79, "d": 0.5, "e": 0.65})
    assert (chosen.threshold, chosen.negatives, chosen.positive) == (0.7, ("a", "b", "c"), "d")


@pytest.mark.parametrize(
    ("ablation", "towers", "scores"),
    [
        (None, {"time", "frequency"}, [True, True]),
        ("T", {"time"}, [True, True]),
        ("F", {"frequency"}, [True, True]),
        ("CON", {"time", "frequency"}, [True, False]),
        ("CLS", {"time", "frequency"}, [False, True]),
    ],
)
def test_each_ablation_makes_a_bundle_with_repeatable_scores(facility, tmp_path, ablation, towers, scores):
    config = PaperConfig(epochs=1, selector_steps=1, ablation=ablation, sample=32)
    trained = train_bundle(
        facility.recording.between(START_MS + 7 * HOUR_MS, START_MS + 9 * HOUR_MS), TrainOptions(config=config)
    )
    trained.bundle.save(tmp_path)
    detector, windows = Detector.load(tmp_path), trained.fitted.held_out.windows()
    assert set(detector.network.branches) == towers
    assert all(branch.weights.any(1).tolist() == scores for branch in detector.network.branches.values())
    novelty = detector.score(windows).novelty
    assert novelty == pytest.approx(trained.fitted.scores / detector.manifest.calibration.threshold, rel=1e-3)
    assert detector.score(windows[7:8]).novelty == novelty[7]
