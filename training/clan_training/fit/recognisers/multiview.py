"""Stacks a forest on each view's out-of-fold votes (Abboud et al., sections 3.3 and 4)."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from clan_model.core import Floats, InputError, Ints
from clan_model.networks import Forest, ForestSize, Multiview, MultiviewDesign, shortened
from clan_training.data.recording import activity_key
from clan_training.fit.confidence import Rehearsal
from clan_training.fit.config import LabellerConfig
from clan_training.fit.head import balancing_weights
from clan_training.fit.recognisers.training_set import Learnt, TrainingSet
from clan_training.progress import Progress

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestClassifier

REFERENCES = 768
_STACKED = 8_192
_ANSWERED = 2_048
_LOST_VIEWS = 0.1
_TREES = 100


def drawn_rows(activity: Tensor, count: int, resample: bool) -> Tensor:
    """Distinct labelled rows. `resample` thins the common activities out, as far as `count` asks."""
    labelled = activity >= 0
    weights = labelled * balancing_weights(activity, float(resample))
    return torch.multinomial(weights, min(count, int(labelled.sum())))


def grow_forest(features: Floats, labels: Ints, classes: int, resample: bool) -> Forest:
    """`resample` weighs each class alike, which is what repeating the rare ones would do."""
    from sklearn.ensemble import RandomForestClassifier  # It takes a second to import, and only this needs it.

    grown = RandomForestClassifier(
        _TREES,
        max_depth=20,
        min_samples_leaf=max(1, len(labels) // 1_500),
        class_weight="balanced" if resample else None,
        random_state=int(torch.randint(2**31, ())),
    ).fit(features, labels)
    return forest_of(grown, classes)


def forest_of(grown: "RandomForestClassifier", classes: int) -> Forest:
    trees = [estimator.tree_ for estimator in grown.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees)])
    forest = Forest(ForestSize(len(trees), int(roots[-1]), max(tree.max_depth for tree in trees)), classes)
    forest.roots = torch.from_numpy(roots[:-1])
    for tree, root in zip(trees, roots, strict=False):
        own, nodes = slice(root, root + tree.node_count), np.arange(tree.node_count)[:, None]
        children = np.stack([tree.children_left, tree.children_right], 1)
        forest.children_of[own] = torch.from_numpy(root + np.where(children < 0, nodes, children))
        forest.feature[own] = torch.from_numpy(tree.feature.clip(0))
        # Rounding a threshold up to float32 could carry it past the value above it.
        rounded = tree.threshold.astype(np.float32)
        forest.threshold[own] = torch.from_numpy(
            np.where(rounded > tree.threshold, np.nextafter(rounded, -np.inf), rounded)
        )
        forest.shares[own, grown.classes_] = torch.from_numpy(tree.value[:, 0].astype(np.float32))
    return forest


def _outdoor_flags(activities: list[str], names: tuple[str, ...]) -> Tensor:
    keys, wanted = [activity_key(name) for name in activities], {activity_key(name) for name in names}
    if unknown := sorted(wanted.difference(keys)):
        raise InputError(f"--outdoor: the windows show no activity {unknown[0]!r}: {', '.join(activities)}")
    if wanted.issuperset(keys):
        raise InputError("--outdoor names every activity; leave some indoors")
    return torch.tensor([key in wanted for key in keys])


def _stack(recogniser: Multiview, votes: Tensor, activity: Tensor, outdoor: Tensor, resample: bool) -> list[Forest]:
    """Views are dropped at random, so that the forest leans on none."""
    kept = torch.rand(*votes.shape[:2], 1) > _LOST_VIEWS
    features, labels = (votes.cpu() * kept).flatten(1).numpy(), activity.cpu().numpy()
    out = outdoor.numpy()[labels]
    tasks = [(features, labels)]
    if out.any() and not out.all():
        tasks = [(features, out.astype(np.int64)), (features[~out], labels[~out]), (features[out], labels[out])]
    forests = [grow_forest(*task, recogniser.activities, resample).to(votes.device) for task in tasks]
    recogniser.forests = nn.ModuleList(forests)
    return forests


def learn_multiview(data: TrainingSet, config: LabellerConfig, progress: Progress) -> Learnt:
    activity, outdoor = data.activity, _outdoor_flags(data.activities, config.outdoor)
    references = drawn_rows(activity, REFERENCES, config.resample)
    design = MultiviewDesign(len(references))
    recogniser = data.ready(design.build(data.layout, len(data.activities)))
    inputs = recogniser.input_layer(data.windows[references])
    recogniser.references, recogniser.reference_present = shortened(inputs.steps), inputs.present > 0
    recogniser.reference_activity = activity[references]
    # An activity that one fold alone shows could never get a vote there, so its windows are folds of their own.
    pairs = torch.stack([activity, data.fold]).unique(dim=1)
    lone = torch.bincount(pairs[0] + 1)[activity + 1] == 1
    fold = torch.where(lone, -1 - torch.arange(len(activity), device=activity.device), data.fold)

    def unseen_votes(rows: Tensor) -> Tensor:
        parts = progress(rows.split(512), "Warping each view")
        return torch.cat([recogniser.votes(data.windows[own], fold[own, None] == fold[references]) for own in parts])

    stacked, rehearsal = drawn_rows(activity, _STACKED, config.resample), Rehearsal(torch.zeros(0, 1), activity[:0])
    votes, learnt = unseen_votes(stacked), ~data.held[stacked]
    if learnt.any() and not learnt.all():
        _stack(recogniser, votes[learnt], activity[stacked][learnt], outdoor, config.resample)
        answered = drawn_rows(activity.masked_fill(~data.held, -1), _ANSWERED, resample=False)
        rehearsal = Rehearsal.of(recogniser.decide(unseen_votes(answered)), activity[answered], activity[~data.held])
    forests = _stack(recogniser, votes, activity[stacked], outdoor, config.resample)
    return Learnt(recogniser.eval(), replace(design, forests=tuple(forest.size for forest in forests)), rehearsal)
