"""Learns to judge impacts, for the activities of concern that are over in one blow, as falls are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace

from clan_model.bundle import Concern
from clan_model.core import SECOND_MS, Floats, Ints, group_rows
from clan_model.events import Layout
from clan_model.networks import Forest, ImpactDesign, concern_votes, find_impacts
from clan_model.windows import SPAN, UNITS_OF_G, WearableCutter, modality_of
from clan_training.data.dataset import Dataset, event_logs
from clan_training.data.folds import folds_of
from clan_training.data.recording import Label, Recording
from clan_training.fit.recognisers.multiview import forest_of
from clan_training.fit.synthetic_falls import NEAR_MISS, Device

_CHUNK = 2_048
_SAME_BLOW_MS = SECOND_MS // 2
_SUDDEN_SHARE = 0.7
_FEW_BLOWS = 4
"""An activity is sudden if that share of its episodes have an impact, and no more than this many. A jog has more."""
_MOST_ORDINARY = 20_000
_TREES = 200
_FOLDS = 5
_CAUGHT = 0.85
"""The share of the episodes that the threshold lets through, each judged without its own person or day."""
_THRESHOLDS = (0.5, 0.75)
"""Episodes that are few, or all alike, would otherwise set it anywhere."""
_ORDINARY, _UNCLEAR = 0, -1


@dataclass(frozen=True)
class ImpactJudge:
    layout: Layout
    """The bundle's, with its accelerometer marked, and a look-back that holds a span."""
    design: ImpactDesign
    forest: Forest


class _Found(NamedTuple):
    """Each impact, as often as the engine would judge it."""

    row: Ints
    time_ms: Ints
    size_g: Floats
    features: Floats


def learn_impacts(dataset: Dataset, recording: Recording, concerns: Sequence[Concern], seed: int) -> ImpactJudge | None:
    """None unless a watch feels gravity, and a concern is sudden. Only the windows of `dataset` are learnt from."""
    if not concerns or not (layout := _with_accelerometer(dataset)):
        return None
    cutters = {home: WearableCutter([log], layout) for home, log in event_logs(recording, layout).items()}

    def spans(rows: Ints) -> Floats:
        return np.concatenate(
            [
                cutters[dataset.homes[home]].spans(np.zeros_like(own), dataset.end_ms[rows[own]])
                for home, own in group_rows(dataset.home[rows])
            ]
        )

    parts = []
    for rows in np.split(np.arange(len(dataset)), range(_CHUNK, len(dataset), _CHUNK)):
        span, before_ms, size_g, features = find_impacts(spans(rows))
        parts.append((rows[span], dataset.end_ms[rows[span]] - before_ms, size_g, features))
    found = _Found(*map(np.concatenate, zip(*parts, strict=True)))

    names, blows, kind = [], list[Ints](), np.full(len(found.row), _ORDINARY)
    for concern in concerns:
        labels = [own for own in recording.labels if own.activity in concern.activities and _is_shown(dataset, own)]
        inside = [_during(dataset, found, label, 0) for label in labels]
        if np.mean([0 < _count_blows(found.time_ms[own]) <= _FEW_BLOWS for own in inside]) < _SUDDEN_SHARE:
            continue
        names.append(concern.name)
        for label, own in zip(labels, inside, strict=True):
            kind[_during(dataset, found, label, SECOND_MS)] = _UNCLEAR
            if len(own):
                strongest_ms = found.time_ms[own[found.size_g[own].argmax()]]
                blows.append(own[np.abs(found.time_ms[own] - strongest_ms) <= _SAME_BLOW_MS])
                kind[blows[-1]] = len(names)
    if not names:
        return None

    chance = np.random.default_rng(seed)
    ordinary = np.flatnonzero(kind == _ORDINARY)
    kind[chance.permutation(ordinary)[_MOST_ORDINARY:]] = _UNCLEAR
    features, fold = found.features, folds_of(dataset)[found.row] % _FOLDS
    if (lacking := int((kind > 0).sum()) * 2 - len(ordinary)) > 0:
        knocks = _knocks(spans(np.sort(chance.integers(len(dataset), size=lacking))))
        features = np.concatenate([features, knocks])
        kind, fold = np.append(kind, np.full(len(knocks), _ORDINARY)), np.append(fold, np.full(len(knocks), -1))

    def grown(without: int | None) -> Forest:
        from sklearn.ensemble import ExtraTreesClassifier

        rows = (kind != _UNCLEAR) & (fold != without)
        trees = ExtraTreesClassifier(_TREES, min_samples_leaf=2, random_state=seed).fit(features[rows], kind[rows])
        return forest_of(trees, len(names) + 1)

    votes, folds = np.zeros(len(kind)), np.unique(fold[kind > 0])
    for held in folds.tolist() if len(folds) > 1 else ():
        votes[fold == held] = concern_votes(grown(held), features[fold == held])[0]
    threshold = np.quantile([votes[blow].max() for blow in blows], 1 - _CAUGHT).clip(*_THRESHOLDS)
    forest = grown(None)
    return ImpactJudge(layout, ImpactDesign(tuple(names), forest.size, round(float(threshold), 3)), forest)


def _with_accelerometer(dataset: Dataset) -> Layout | None:
    layout = dataset.layout
    if not modality_of(layout).shows_falls:
        return None
    some = dataset.take(np.arange(0, len(dataset), 1 + len(dataset) // _CHUNK))
    if not (device := Device.of(layout, torch.from_numpy(some.windows()))):
        return None
    gravity = next((unit for unit in UNITS_OF_G if 0.5 < unit / device.gravity < 2), device.gravity)
    sensors = list(layout.sensors)
    sensors[device.acceleration] = [replace(sensor, gravity=gravity) for sensor in sensors[device.acceleration]]
    lookback_ms = max(
        layout.window.lookback_ms, SPAN.length_ms + int(layout.longest_gaps_ms[device.acceleration].max())
    )
    return replace(layout, sensors=tuple(sensors), window=replace(layout.window, lookback_ms=lookback_ms))


def _is_shown(dataset: Dataset, label: Label) -> bool:
    return label.home in dataset.homes and bool(dataset.touching([label], dataset.layout.window.length_ms).any())


def _during(dataset: Dataset, found: _Found, label: Label, margin_ms: int) -> Ints:
    is_near = (found.time_ms >= label.start_ms - margin_ms) & (found.time_ms < label.end_ms + margin_ms)
    return np.flatnonzero(is_near & (dataset.home[found.row] == dataset.homes.index(label.home)))


def _count_blows(time_ms: Ints) -> int:
    return int((np.diff(np.sort(time_ms), prepend=0) > _SAME_BLOW_MS).sum())


def _knocks(spans: Floats) -> Floats:
    """Simulated blows that turn nothing. A calm recording has too few ordinary ones to show that not all are falls."""
    whole = torch.from_numpy(spans[np.isfinite(spans).all((1, 2))])
    knocked = Device(slice(0, 3), 1.0, None, SPAN.step_ms / SECOND_MS).fall(whole, torch.ones(3), NEAR_MISS)
    return find_impacts(knocked.numpy()).features
