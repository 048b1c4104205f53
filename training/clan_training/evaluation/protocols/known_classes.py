"""`one-class` and `multi-class`: some activities are known, and episodes of all others are new."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from sklearn.model_selection import train_test_split

from clan_model.core import InputError
from clan_training.data.dataset import Dataset
from clan_training.data.infer_layout import infer_layout
from clan_training.data.mapped_layout import as_corrected
from clan_training.data.recording import Recording
from clan_training.evaluation.episodes import MORE_STEPS_THAN, Episode, cut_episodes, episode_windows
from clan_training.evaluation.methods import METHODS
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Measured, Plan, separation
from clan_training.fit.train import TrainOptions

LEAST_EPISODES = 5
TEST_SHARE = 0.2


def usable_episodes(recording: Recording, activities: Sequence[str]) -> list[Episode]:
    episodes = [episode for episode in cut_episodes(recording) if episode.label.activity in activities]
    counts = Counter(episode.label.activity for episode in episodes)
    if sum(count >= LEAST_EPISODES for count in counts.values()) < 2:
        raise InputError(
            f"this protocol needs two activities with {LEAST_EPISODES} episodes of over {MORE_STEPS_THAN} steps each"
        )
    return [episode for episode in episodes if counts[episode.label.activity] >= LEAST_EPISODES]


def split_episodes(recording: Recording, episodes: list[Episode], timezone: str, seed: int) -> tuple[Dataset, Dataset]:
    """A stratified split, made before the sensors' scales are fitted."""
    names = [episode.label.activity for episode in episodes]
    train, test = map(
        np.sort,
        train_test_split(np.arange(len(names)), test_size=TEST_SHARE, stratify=names, random_state=seed),
    )
    seen = np.unique(np.concatenate([episodes[at].rows for at in train]))
    dataset = episode_windows(recording, episodes, infer_layout(recording.events.take(seen), timezone))
    return dataset.take(train), dataset.take(test)


def measure_known(method: str, train: Dataset, test: Dataset, known: Sequence[str], options: TrainOptions) -> Measured:
    codes = [train.activities.index(name) for name in known]
    learnt = train.take(np.isin(train.activity, codes)).with_seen_activities()
    return separation(~np.isin(test.activity, codes), METHODS[method](learnt, test, options, False).test)


def plan_episodes(recording: Recording, study: Study, *, multi: bool) -> list[Plan]:
    recording = as_corrected(recording, study.options.sensors)
    episodes, options = usable_episodes(recording, study.activities or recording.activities), study.options
    names = sorted({episode.label.activity for episode in episodes})
    split = cache(partial(split_episodes, recording, episodes, options.timezone))

    def measure(method: str, known: Sequence[str], seed: int) -> Measured:
        return measure_known(method, *split(seed), known, replace(options, seed=seed))

    plans = []
    for seed in study.seeds:
        half = sorted(np.random.default_rng(seed).permutation(names)[: len(names) // 2].tolist())
        plans += [
            Plan(method, ", ".join(known), f"seed {seed}", partial(measure, method, known, seed), split="", repeat=seed)
            for known in ([half] if multi else [[name] for name in names])
            for method in study.methods
        ]
    return plans
