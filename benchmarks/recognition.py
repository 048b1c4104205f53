"""Repeats the "Naming activities" section of docs/results.md, as Markdown tables.

    CLAN_DATA=FOLDER python -m benchmarks.recognition [PART...]

Finished trials are kept in benchmarks/runs, so a run resumes. Delete that folder after changing the model.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.detection import RUNS, recording, show
from benchmarks.triplet_segments import plan_segments
from clan_cli.terminal import show_progress
from clan_training.evaluation.labellers import LABELLERS
from clan_training.evaluation.protocols.labels import measure_answers, split_people
from clan_training.evaluation.runner import evaluate, summarise
from clan_training.evaluation.study import Study
from clan_training.evaluation.table import as_table
from clan_training.evaluation.trials import Plan, run_trials
from clan_training.fit.config import LabellerConfig
from clan_training.fit.train import TrainOptions

HOMES, WEARABLES, KITS = ("casas_month", "aras_a"), ("hapt", "dsads"), ("extrasensory",)
NETWORKS = ["transformer", "lstm", "triplet", "mlstm-fcn"]
ABLATIONS = [
    *("transformer", "transformer-no-pretraining"),
    *("lstm", "lstm-no-self-training", "lstm-no-perturbations", "lstm-plain"),
]
TWO_STEPS = TrainOptions(labeller=LabellerConfig(outdoor=("street", "bicycle", "car", "bus")))


def labels(title: str, names: Sequence[str], methods: Sequence[str], **settings: Any) -> None:
    for name in names:
        found = evaluate(recording(name), Study("labels", methods, resume=RUNS, **settings), show_progress)
        show(f"{name}, {title}", as_table(found.rows))


def show_plans(title: str, plans: Sequence[Plan]) -> None:
    show(title, as_table(summarise(run_trials(plans, RUNS, title, show_progress))))


def missing_views() -> None:
    data = recording("extrasensory")
    split = split_people(data, TrainOptions(), 0)
    train, test = split.train.with_seen_activities(), split.test.take(np.flatnonzero(split.test.activity >= 0)[::3])
    answer = LABELLERS["multiview"](train, TrainOptions())

    def without(view: str):
        lost = np.equal(test.layout.channels, view)[:, None]
        blinded = replace(test, cutter=lambda rows: np.where(lost, np.float32("nan"), test.cutter(rows)))
        return measure_answers(answer, train.activities, blinded, data.labels)

    views = ["nothing", *test.layout.sensor_channels]
    show_plans(
        "extrasensory, multiview without",
        [Plan(view, "all", "fold 0", partial(without, view), split="") for view in views],
    )


PARTS: dict[str, Callable[[], None]] = {
    "defaults": partial(labels, "by person", WEARABLES + KITS, ["head", "extra-trees"]),
    "triplet": lambda: show_plans("triplet, whole segments", plan_segments(WEARABLES, range(3))),
    "multiview": partial(labels, "by person", KITS, ["multiview", "multiview-no-resampling", "knn-dtw"]),
    "two-steps": partial(labels, "indoors or outdoors first", KITS, ["multiview"], options=TWO_STEPS),
    "missing-views": missing_views,
    "homes": partial(labels, "later days", HOMES, ["head", "extra-trees", *NETWORKS], draws=1),
    "few-labels": partial(labels, "a tenth of the labels", HOMES, ABLATIONS, draws=2, label_share=0.1),
    "people": partial(labels, "by person", WEARABLES + KITS, NETWORKS),
    "random": partial(labels, "random split", WEARABLES, ["head", "extra-trees"], draws=1, split="random"),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
