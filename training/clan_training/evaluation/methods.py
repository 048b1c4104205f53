"""Our presets and the baselines, behind one interface."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.svm import OneClassSVM

from clan_model.core import Floats, InputError
from clan_model.networks import input_for
from clan_model.windows import modality_of
from clan_training.data.dataset import Dataset
from clan_training.evaluation.home_baselines import over_ceiling, room_sums, sensor_means, with_clock
from clan_training.evaluation.textbook import textbook_features
from clan_training.fit.config import DefaultConfig, Fitted, PaperConfig, PresetConfig
from clan_training.fit.predict import predict, predict_in_turn
from clan_training.fit.train import TrainOptions, fit

_FOLDS = 3
_NEIGHBOURS = 5
_SLOW_FIT_ROWS = 4_096
_LOF_NEIGHBOURS = 20
"""scikit-learn's default."""
_SVM_OUTLIER_SHARE = 0.1
_BATCH_ROWS = 128
_FEW_ROWS, _EPOCHS_OF_FEW, _EPOCHS = 1_000, 100, 10
"""Few rows give few steps in an epoch, so PyOD's networks then get more epochs."""


@dataclass(frozen=True)
class Scored:
    test: Floats
    held_out: Dataset | None = None
    """Training windows that were scored as if unseen, to set a threshold on."""
    held_out_scores: Floats | None = None
    fitted: Fitted | None = None
    """Of a preset."""


Method = Callable[[Dataset, Dataset, TrainOptions, bool], Scored]
"""Takes training and test windows, and whether these are a stream, which wants a threshold."""


Features = Callable[[Floats], Floats]
"""Of windows x channels x steps."""


def plain_features(train: Dataset) -> Features:
    """The root of each ambient sensor's mean over the last 10%, 40% and all of the window, and the time of day."""
    if not modality_of(train.layout).is_installed:
        return rich_features(train)
    return lambda windows: with_clock(sensor_means(windows, train.layout.window.fine_steps), windows)


def room_features(train: Dataset) -> Features:
    """The same, for each room's sensors together."""
    rooms = room_sums(train)
    return lambda windows: with_clock(rooms @ sensor_means(windows, train.layout.window.fine_steps), windows)


def rich_features(train: Dataset) -> Features:
    """The hand-made features that the default preset reads, longer look-backs included."""
    front, clock = input_for(train.layout), len(train.layout.sensor_channels)
    front.adapt(torch.from_numpy(train.take(_sample(np.arange(len(train)), 0)).windows()))
    return lambda windows: np.hstack(
        [front(torch.from_numpy(windows)).plain.flatten(1).numpy(), windows[:, clock:, -1]]
    )


def preset(config: PresetConfig, train: Dataset, test: Dataset, options: TrainOptions, calibrate: bool) -> Scored:
    fitted = fit(train, replace(options, config=config), hold_out=calibrate)
    scores = predict_in_turn(fitted, test) if calibrate else predict(fitted.network, test)[0]
    return Scored(scores, fitted.held_out, fitted.scores, fitted)


def unlabelled(method: Method, train: Dataset, test: Dataset, options: TrainOptions, calibrate: bool) -> Scored:
    return method(train.labelled([]).with_seen_activities(), test, options, calibrate)


Outliers = Callable[[Floats, Floats, int], Floats]
"""Training features, test features and a seed give scores, higher for newer."""


def baseline(
    outliers: Outliers,
    describe: Callable[[Dataset], Features],
    train: Dataset,
    test: Dataset,
    options: TrainOptions,
    calibrate: bool,
) -> Scored:
    features = describe(train)
    known, asked = (np.concatenate([features(chunk) for chunk in dataset.chunks()]) for dataset in (train, test))
    scores = outliers(known, asked, options.seed)
    if not calibrate:
        return Scored(scores)
    fold, unseen = train.day % _FOLDS, np.empty(len(train))
    for number in np.unique(fold):
        unseen[fold == number] = outliers(known[fold != number], known[fold == number], options.seed)
    # The alert rule compares ratios, so scores that can be negative are moved, by training data alone.
    floor = min(unseen.min(), 0)
    return Scored(scores - floor, train, unseen - floor)


def _ceiling(train: Dataset, test: Dataset, options: TrainOptions, calibrate: bool) -> Scored:
    fold, unseen = train.day % _FOLDS, np.empty(len(train))
    for number in np.unique(fold) if calibrate else ():
        unseen[fold == number] = over_ceiling(train.take(fold != number), train.take(fold == number))
    return Scored(over_ceiling(train, test), train, unseen) if calibrate else Scored(over_ceiling(train, test))


def _sample(rows: NDArray[Any], seed: int) -> NDArray[Any]:
    return rows[np.random.default_rng(seed).permutation(len(rows))[:_SLOW_FIT_ROWS]]


def knn(known: Floats, test: Floats, seed: int) -> Floats:
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(known)), algorithm="brute").fit(known)
    return np.asarray(search.kneighbors(test)[0].mean(1))


def _lof(known: Floats, test: Floats, seed: int) -> Floats:
    distinct = np.unique(known.round(2), axis=0)  # Repeated rows would give an infinite density.
    model = LocalOutlierFactor(min(_LOF_NEIGHBOURS, len(distinct) - 1), algorithm="brute", novelty=True).fit(distinct)
    return np.asarray(-model.score_samples(test))


def _oc_svm(known: Floats, test: Floats, seed: int) -> Floats:
    return np.asarray(-OneClassSVM(nu=_SVM_OUTLIER_SHARE).fit(_sample(known, seed)).decision_function(test))


def _isolation_forest(known: Floats, test: Floats, seed: int) -> Floats:
    return np.asarray(-IsolationForest(random_state=seed).fit(known).score_samples(test))


def _pyod(kind: str, known: Floats, test: Floats, seed: int) -> Floats:
    try:
        from pyod.models.auto_encoder import AutoEncoder
        from pyod.models.deep_svdd import DeepSVDD
    except ImportError:
        raise InputError(f"the {kind} baseline needs PyOD: install the project with its `baselines` extra") from None
    rows = _sample(known, seed)
    torch.manual_seed(seed)
    epochs = _EPOCHS if len(rows) > _FEW_ROWS else _EPOCHS_OF_FEW
    shared: dict[str, Any] = {"batch_size": min(_BATCH_ROWS, len(rows)), "preprocessing": False, "verbose": 0}
    model = (
        AutoEncoder(epoch_num=epochs, random_state=seed, device="cpu", **shared)
        if kind == "autoencoder"
        else DeepSVDD(rows.shape[1], epochs=epochs, random_state=seed, **shared)
    )
    model.fit(rows)
    return np.asarray(model.decision_function(test))


_DEFAULT = DefaultConfig()
_NO_TOWERS = replace(_DEFAULT, tower_steps=0, negatives=0)
_SIMCLR = replace(_DEFAULT, negatives=0, plain_weight=0, clock_weight=0, ceiling_weight=0, recurrence=False)

BASELINES: dict[str, Method] = {
    "knn": partial(baseline, knn, plain_features),
    "knn-rich": partial(baseline, knn, rich_features),
    "knn-textbook": partial(baseline, knn, textbook_features),
    "knn-rooms": partial(baseline, knn, room_features),
    "ceiling": _ceiling,
    "lof": partial(baseline, _lof, plain_features),
    "oc-svm": partial(baseline, _oc_svm, plain_features),
    "isolation-forest": partial(baseline, _isolation_forest, plain_features),
    "deep-svdd": partial(baseline, partial(_pyod, "deep-svdd"), plain_features),
    "autoencoder": partial(baseline, partial(_pyod, "autoencoder"), plain_features),
    "simclr": partial(unlabelled, partial(preset, _SIMCLR)),
}
METHODS: dict[str, Method] = {
    "default": partial(preset, _DEFAULT),
    "default-unlabelled": partial(unlabelled, partial(preset, _DEFAULT)),
    "default-no-towers": partial(preset, _NO_TOWERS),
    "default-no-networks": partial(unlabelled, partial(preset, replace(_NO_TOWERS, head_steps=0))),
    "default-no-habits": partial(preset, replace(_DEFAULT, ceiling_weight=0)),
    "default-no-recurrence": partial(preset, replace(_DEFAULT, recurrence=False)),
    "paper": partial(preset, PaperConfig()),
    **{f"paper-{part}": partial(preset, PaperConfig(ablation=part)) for part in ("T", "F", "CON", "CLS")},
    **BASELINES,
}
AMBIENT_ONLY = (
    "knn-rich",
    "knn-rooms",
    "ceiling",
    "simclr",
    "default-no-habits",
    "default-no-recurrence",
)
SAMPLED_ONLY = ("knn-textbook",)
