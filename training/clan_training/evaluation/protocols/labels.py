"""`labels`: how well activities are named on other days, for other people, or in other segments."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import torch
from sklearn.metrics import confusion_matrix

from clan_model.core import InputError, group_rows
from clan_model.windows import MODALITIES, modality_of
from clan_training.data.dataset import Dataset
from clan_training.data.folds import LEAST_PEOPLE
from clan_training.data.recording import Label, Recording
from clan_training.evaluation.labellers import LABELLERS, Answer
from clan_training.evaluation.people import of_people, people_in, windows_scaled_by
from clan_training.evaluation.protocols.stream import TrainTest, split_days
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Measured, Plan
from clan_training.fit.confidence import label_figures
from clan_training.fit.train import TrainOptions, chosen_modality

FOLDS = 4
_RANDOM_TRAINING_SHARE = 0.75


def share_of_each(labels: list[Label], share: float, seed: int) -> list[Label]:
    """A random share of each activity's labels, and one at least."""
    random, activity = np.random.default_rng(seed), np.unique([own.activity for own in labels], return_inverse=True)[1]
    kept = [random.permutation(rows)[: math.ceil(share * len(rows))] for _, rows in group_rows(activity)]
    return [labels[at] for rows in kept for at in rows]


def split_people(recording: Recording, options: TrainOptions, fold: int) -> TrainTest:
    """Every fourth person, in order of name, is tested."""
    return split_off(recording, options, people_in(recording)[fold::FOLDS])


def split_off(recording: Recording, options: TrainOptions, people: list[str]) -> TrainTest:
    dataset = windows_scaled_by(recording, [label for label in recording.labels if label.home not in people], options)
    return TrainTest(dataset.take(~of_people(dataset, people)), dataset.take(of_people(dataset, people)))


def split_segments(recording: Recording, options: TrainOptions, seed: int) -> TrainTest:
    """Whole segments are dealt out, since neighbouring windows overlap."""
    training = share_of_each(recording.labels, _RANDOM_TRAINING_SHARE, seed)
    dataset = windows_scaled_by(recording, training, options)
    learnt = dataset.label_of(training) >= 0
    return TrainTest(dataset.take(learnt), dataset.take(~learnt))


def measure_answers(answer: Answer, activities: list[str], test: Dataset, labels: list[Label]) -> Measured:
    """`activities` are those that `answer` knows. A wearable's segment gets its windows' mean answer."""
    activity, shares, seconds = torch.from_numpy(test.activity), torch.zeros(len(test), len(test.activities)), 0.0
    answers = []
    for windows in test.chunks():
        began = time.process_time()
        answers.append(answer(windows).float())
        seconds += time.process_time() - began
    shares[:, [test.activities.index(name) for name in activities]] = torch.cat(answers)
    figures = label_figures(shares, activity) | {"windows_per_second": len(test) / max(seconds, 1e-6)}
    if modality_of(test.layout).is_dense:
        segments = [rows for _, rows in group_rows(test.label_of(labels))]
        whole = label_figures(
            torch.stack([shares[rows].mean(0) for rows in segments]), activity[[r[0] for r in segments]]
        )
        figures |= {f"segment_{name}": whole[name] for name in ("accuracy", "macro_f1")}
    confusion = confusion_matrix(test.activity, shares.argmax(1).numpy(), labels=range(len(test.activities)))
    return Measured(figures, {"confusion": confusion.ravel().tolist()})


def measure_labels(method: str, split: TrainTest, labels: list[Label], share: float, options: TrainOptions) -> Measured:
    train, test = split.train, split.test.take(split.test.activity >= 0)
    own = [label for label in labels if label.resident == 1]
    if share < 1 and len(shown := np.setdiff1d(train.label_of(own), -1)):
        train = train.labelled(share_of_each([own[at] for at in shown], share, options.seed))
    train = train.with_seen_activities()
    if not train.activities or not len(test):
        raise InputError("this protocol needs labels in both the training data and the test data")
    began = time.process_time()
    answer = LABELLERS[method](train, options)
    seconds = time.process_time() - began
    measured = measure_answers(answer, train.activities, test, own)
    return Measured(measured.figures | {"training_seconds": seconds}, measured.curves)


def plan_labels(recording: Recording, study: Study) -> list[Plan]:
    if not 0 < study.label_share <= 1:
        raise InputError(f"--label-share must be above 0 and at most 1, not {study.label_share}")
    options, many = study.options, len({label.home for label in recording.labels}) >= LEAST_PEOPLE
    carried = not MODALITIES[chosen_modality(recording, options)].is_installed
    kind = study.split or ("people" if carried and many else "days")
    splitters: dict[str, Callable[[int], TrainTest]] = {
        "days": lambda _: split_days(recording, options, "forward"),
        "people": partial(split_people, recording, options),
        "random": partial(split_segments, recording, options),
    }
    split = lru_cache(1)(splitters[kind])

    def measure(method: str, part: int, seed: int) -> Measured:
        return measure_labels(method, split(part), recording.labels, study.label_share, replace(options, seed=seed))

    draws = [(f"seed {seed}", seed if kind == "random" else 0, seed) for seed in study.seeds]
    if kind == "people":
        draws = [(f"fold {fold}", fold, options.seed) for fold in range(FOLDS)][: study.draws]
    return [
        Plan(method, "all", name, partial(measure, method, part, seed), split="", repeat=repeat)
        for repeat, (name, part, seed) in enumerate(draws)
        for method in study.methods
    ]
