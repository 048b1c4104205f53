"""`open-set`: people who were not seen do activities that were, and activities that were not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Self

import numpy as np

from clan_model.core import Flags, InputError, Ints
from clan_model.events import split_axis
from clan_model.windows import MODALITIES
from clan_training.data.dataset import Dataset
from clan_training.data.recording import Label, Recording
from clan_training.evaluation.methods import METHODS
from clan_training.evaluation.people import mostly_inside, of_people, tested_people, windows_scaled_by
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Measured, Plan, separation
from clan_training.fit.train import TrainOptions, chosen_modality


@dataclass(frozen=True)
class OpenSplit:
    train: Dataset
    """Labelled windows of known activities that touch no new one."""
    test: Dataset
    """Every window of the people who are held out."""
    known: list[Label]
    new: list[Label]
    """Both of the people who are held out."""

    @classmethod
    def of(cls, recording: Recording, new: Sequence[str], options: TrainOptions) -> Self:
        people = tested_people(recording, options.seed)
        training = [label for label in recording.labels if label.home not in people and label.activity not in new]
        if not training:
            raise InputError("no known activity is left to train on")
        dataset = windows_scaled_by(recording, training, options)
        tested, labels = of_people(dataset, people), [label for label in recording.labels if label.home in people]
        return cls(
            dataset.take(~tested & (dataset.activity >= 0)).without(recording, new).with_seen_activities(),
            dataset.take(tested),
            [label for label in labels if label.activity not in new],
            [label for label in labels if label.activity in new],
        )


def peaks(dataset: Dataset, labels: Sequence[Label]) -> tuple[Ints, Ints]:
    """When the acceleration is strongest in each label that has windows, and the window most centred on that."""
    layout, spec = dataset.layout, dataset.layout.window
    sensors = [split_axis(name)[0] for name in layout.sensor_channels]
    sensor = next((name for name in sensors if "acc" in name.lower()), sensors[0])
    found = []
    for label in labels:
        if len(rows := np.flatnonzero(dataset.touching([label], spec.length_ms))):
            near = dataset.take(rows)
            strength = np.square(near.windows()[:, np.flatnonzero(np.equal(sensors, sensor))]).sum(1)
            time_ms = near.end_ms[:, None] - spec.length_ms + spec.step_ms * np.arange(spec.fine_steps)
            inside = (time_ms >= label.start_ms) & (time_ms < label.end_ms)
            peak_ms = time_ms.flat[np.nan_to_num(strength * inside).argmax()]
            found.append((peak_ms, rows[np.abs(near.end_ms - spec.length_ms // 2 - peak_ms).argmin()]))
    times, centred = np.array(found, np.int64).reshape(-1, 2).T
    return times, centred


def random_half(activities: Sequence[str], seed: int) -> tuple[str, ...]:
    return tuple(sorted(np.random.default_rng(seed).permutation(activities)[len(activities) // 2 :].tolist()))


def clear_windows(split: OpenSplit, at_peaks: bool, seed: int) -> tuple[Dataset, Flags]:
    """The test windows that plainly show one activity, and which of them show a new one."""
    known = np.flatnonzero(mostly_inside(split.test, split.known))
    new = peaks(split.test, split.new)[1] if at_peaks else np.flatnonzero(mostly_inside(split.test, split.new))
    if not len(known) or not len(new):
        raise InputError(f"the people held out by seed {seed} lack known or new activities; try another --seed")
    rows = np.union1d(known, new)
    return split.test.take(rows), np.isin(rows, new)


def measure_open_set(method: str, split: OpenSplit, at_peaks: bool, options: TrainOptions) -> Measured:
    test, is_new = clear_windows(split, at_peaks, options.seed)
    return separation(is_new, METHODS[method](split.train, test, options, False).test)


def plan_open_set(recording: Recording, study: Study) -> list[Plan]:
    """A random half of the activities is new, unless the study names some."""
    at_peaks = bool(study.activities) and MODALITIES[chosen_modality(recording, study.options)].shows_falls
    split = lru_cache(1)(lambda new, seed: OpenSplit.of(recording, new, replace(study.options, seed=seed)))

    def measure(method: str, new: tuple[str, ...], seed: int) -> Measured:
        return measure_open_set(method, split(new, seed), at_peaks, replace(study.options, seed=seed))

    plans = []
    for seed in study.seeds:
        new = tuple(study.activities) or random_half(recording.activities, seed)
        plans += [
            Plan(method, ", ".join(new), f"seed {seed}", partial(measure, method, new, seed), split="", repeat=seed)
            for method in study.methods
        ]
    return plans
