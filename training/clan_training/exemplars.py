"""Shows a `triplet` bundle more windows, of known activities or new ones, with no retraining."""

from collections.abc import Sequence

import torch
from msgspec.structs import replace
from numpy.typing import ArrayLike

from clan_model.bundle import KNOWN, Bundle
from clan_model.core import InputError
from clan_model.networks import Labelled, Triplet, TripletDesign
from clan_model.scoring import Detector


def with_exemplars(bundle: Bundle, windows: ArrayLike, activities: Sequence[str]) -> Bundle:
    """`windows` is windows x channels x steps, with a name in `activities` for each. Novelty is unchanged."""
    manifest, network = bundle.manifest, bundle.network()
    if not isinstance(manifest.recogniser, TripletDesign):
        raise InputError(f"exemplars need a bundle trained with --labeller triplet, not {manifest.labeller}")
    assert isinstance(network, Labelled) and isinstance(network.recogniser, Triplet)
    array = Detector(bundle, "cpu").check(windows)
    if not 0 < len(array) == len(activities):
        raise InputError(f"exemplars need one activity for each window, not {len(activities)} for {len(array)}")
    added = tuple(name for name in dict.fromkeys(map(str, activities)) if name not in manifest.activities)
    names = manifest.activities + added
    network.recogniser.remember(torch.from_numpy(array), torch.tensor([names.index(name) for name in activities]))
    manifest = replace(
        manifest,
        version="",
        activities=names,
        recogniser=replace(manifest.recogniser, exemplars=len(network.recogniser.exemplars)),
        training=replace(manifest.training, added_activities=manifest.training.added_activities + added),
    )
    return Bundle.of(manifest, network, bundle.weights[KNOWN].float().numpy(), bundle.impact_forest())
