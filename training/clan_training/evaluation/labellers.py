"""The recognisers, their ablations and the baselines for labels, behind one interface."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesClassifier
from torch import Tensor

from clan_model.core import Floats
from clan_model.networks import MultiviewDesign, input_for, neighbour_votes, shortened, warping_distances
from clan_model.scoring import choose_device
from clan_training.data.dataset import Dataset
from clan_training.data.folds import sample_rows
from clan_training.evaluation.methods import rich_features
from clan_training.fit.config import DefaultConfig
from clan_training.fit.recognisers import LEARNERS
from clan_training.fit.recognisers.multiview import REFERENCES, drawn_rows
from clan_training.fit.train import TrainOptions, fit, fit_labeller

Answer = Callable[[Floats], Tensor]
"""Windows x channels x steps gives each activity's probability."""
Labeller = Callable[[Dataset, TrainOptions], Answer]

_BATCH = 256


def _in_batches(shares: Callable[[Tensor], Tensor], device: torch.device, windows: Floats) -> Tensor:
    with torch.no_grad():
        return torch.cat([shares(batch.to(device)).cpu() for batch in torch.from_numpy(windows).split(_BATCH)])


def _own(train: Dataset, options: TrainOptions, **changes: Any) -> Answer:
    """The head cannot run without the novelty network, so its cost includes that."""
    options = replace(options, labeller=replace(options.labeller, **changes))
    fitted = fit(train, options) if options.labeller.name in ("head", "auto") else None
    learnt = fit_labeller(train, fitted, options).learnt

    def shares(windows: Tensor) -> Tensor:
        if learnt:
            logits: Tensor = learnt.recogniser(windows)
        else:
            assert fitted
            logits = fitted.network(windows).logits
        return logits.softmax(1)

    return partial(_in_batches, shares, choose_device(options.device))


def _head_without_towers(train: Dataset, options: TrainOptions) -> Answer:
    """The towers stay untrained."""
    return _own(train, replace(options, config=DefaultConfig(tower_steps=0, negatives=0)), name="head")


def _extra_trees(train: Dataset, options: TrainOptions) -> Answer:
    labelled, features = train.take(train.activity >= 0), rich_features(train)
    trees = ExtraTreesClassifier(200, min_samples_leaf=2, class_weight="balanced", random_state=options.seed)
    trees.fit(np.concatenate([features(chunk) for chunk in labelled.chunks()]), labelled.activity)
    return lambda windows: torch.from_numpy(trees.predict_proba(features(windows)))


def _knn_dtw(train: Dataset, options: TrainOptions) -> Answer:
    """One warping of all channels together, with the references and neighbours that `multiview` gives each view."""
    torch.manual_seed(options.seed)
    sample, front = train.take(sample_rows(train, 30_000)), input_for(train.layout)
    windows, activity = torch.from_numpy(sample.windows()), torch.from_numpy(sample.activity)
    front.adapt(windows)
    rows = drawn_rows(activity, REFERENCES, options.labeller.resample)
    references, neighbours = shortened(front.sequence(windows[rows])[0]), MultiviewDesign(len(rows)).neighbours

    def shares(batch: Tensor) -> Tensor:
        distances = warping_distances(shortened(front.sequence(batch)[0]), references)
        return neighbour_votes(distances, activity[rows], len(train.activities), neighbours)

    return partial(_in_batches, shares, torch.device("cpu"))


LABELLERS: dict[str, Labeller] = {
    "default": _own,
    "extra-trees": _extra_trees,
    "knn-dtw": _knn_dtw,
    **{name: partial(_own, name=name) for name in ("head", *LEARNERS, "auto")},
    "head-no-towers": _head_without_towers,
    "transformer-no-pretraining": partial(_own, name="transformer", unlabelled=False),
    "lstm-no-self-training": partial(_own, name="lstm", unlabelled=False),
    "lstm-no-perturbations": partial(_own, name="lstm", adversarial=False),
    "lstm-plain": partial(_own, name="lstm", unlabelled=False, adversarial=False),
    "multiview-no-resampling": partial(_own, name="multiview", resample=False),
}
