"""The figures and the baseline that wearables and kits are judged by."""

import numpy as np
import pytest

from clan_training.data.dataset import sliding_windows
from clan_training.evaluation.textbook import textbook_features
from clan_training.evaluation.trials import separation
from clan_training.fit.train import TrainOptions, layout_for


@pytest.mark.parametrize("copies", [1, 5, 50])
def test_balanced_accuracy_does_not_depend_on_how_common_the_new_is(copies):
    known, new = np.arange(101.0), np.repeat([10.5, 60.5, 97.5, 200], copies)
    found = separation(np.arange(len(known) + len(new)) >= len(known), np.concatenate([known, new]))
    assert found.figures["balanced_accuracy"] == pytest.approx(100 * (96 / 101 + 2 / 4) / 2)


def test_textbook_features_are_standardised_and_a_missing_sensor_counts_as_usual(wearers):
    dataset = sliding_windows(wearers, layout_for(wearers, TrainOptions()))
    features, windows = textbook_features(dataset), dataset.windows()
    whole = features(windows)
    assert whole.shape[1] == 9 * (6 + 2)  # Of six axes and two magnitudes.
    assert whole.std(0) == pytest.approx(1, abs=0.02)
    windows[:, 3:] = np.nan
    assert (features(windows) == 0).all(0).sum() == 9 * (3 + 1)
