"""The split of the CLAN paper's research code, which leaks. It is here to explain the paper's figures.

Each activity is filled up to the size of the largest with noisy copies, then every episode is copied once
more, and only then are they split. Most test episodes so have a near twin in the training set.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from sklearn.model_selection import train_test_split

from clan_model.events.layout import CLOCK_CHANNELS
from clan_training.data.dataset import Dataset
from clan_training.data.infer_layout import infer_layout
from clan_training.data.recording import Recording
from clan_training.evaluation.episodes import episode_windows
from clan_training.evaluation.protocols.known_classes import TEST_SHARE, measure_known, usable_episodes
from clan_training.evaluation.trials import Measured, Plan
from clan_training.fit.train import TrainOptions

NOISE = 0.01


def copy_then_split(examples: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    random, counts = np.random.default_rng(seed), np.bincount(examples.activity)
    copies = [
        np.resize(np.flatnonzero(examples.activity == code), counts.max() - count) for code, count in enumerate(counts)
    ]
    filled = examples.take(np.tile(np.concatenate([np.arange(len(examples)), *copies]), 2))
    windows = filled.windows()
    copied = windows[len(examples) :, : -len(CLOCK_CHANNELS)]
    copied += NOISE * np.ptp(copied, axis=2, keepdims=True) * random.standard_normal(copied.shape)
    filled = replace(filled, origin=np.arange(len(filled)), cutter=windows.__getitem__)
    train, test = train_test_split(filled.origin, test_size=TEST_SHARE, stratify=filled.activity, random_state=seed)
    return filled.take(train), filled.take(test)


def plan_one_class(recording: Recording, activities: Sequence[str], methods: Sequence[str], draws: int) -> list[Plan]:
    examples = episode_windows(recording, usable_episodes(recording, activities), infer_layout(recording.events, "UTC"))
    split = cache(partial(copy_then_split, examples))

    def measure(method: str, known: str, seed: int) -> Measured:
        return measure_known(method, *split(seed), [known], TrainOptions(seed=seed))

    return [
        Plan(method, known, f"seed {seed}", partial(measure, method, known, seed), split="", repeat=seed)
        for seed in range(draws)
        for known in examples.activities
        for method in methods
    ]
