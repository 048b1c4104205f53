"""Trains the recognisers that a recipe asks for, calibrates their confidence, and keeps the best."""

from dataclasses import dataclass

import torch

from clan_model.bundle import Validation
from clan_model.core import Flags, InputError
from clan_model.events import ModalityName
from clan_model.networks import ActivityHead, PaperNetwork, Recogniser
from clan_training.data.dataset import Dataset
from clan_training.fit.confidence import Rehearsal
from clan_training.fit.config import Fitted, LabellerRecipe
from clan_training.fit.recognisers import LEARNERS
from clan_training.fit.recognisers.lessons import Learnt, Lessons
from clan_training.progress import Progress

SUITED: dict[ModalityName, tuple[str, ...]] = {
    "ambient": ("head", "transformer", "mlstm-fcn", "lstm", "triplet"),
    "wearable": ("head", "transformer", "mlstm-fcn", "lstm", "triplet"),
    "crowdsensing": ("head", "transformer", "mlstm-fcn", "lstm", "triplet", "multiview"),
}
"""What `auto` tries, the cheapest to serve first."""

_WORTH_A_CHANGE = 1.0
"""Points of macro-F1 by which a dearer recogniser must win."""


@dataclass(frozen=True)
class Labelling:
    learnt: Learnt | None
    """None where the network's own head names the activities."""
    validations: dict[str, Validation]


def check_labeller(recipe: LabellerRecipe, examples: Dataset) -> None:
    if recipe.name not in ("head", "auto", *LEARNERS):
        raise InputError(f"there is no labeller {recipe.name!r}; choose from head, {', '.join(LEARNERS)} or auto")
    if recipe.name != "head" and not examples.activities:
        raise InputError(f"--labeller {recipe.name} needs labels: an activity column, or --labels FILE")
    if recipe.encoder and recipe.name != "triplet":
        raise InputError("--encoder goes with --labeller triplet")
    if (recipe.outdoor or not recipe.resample) and recipe.name not in ("multiview", "auto"):
        raise InputError("--outdoor and --no-resample go with --labeller multiview")


def _calibrated(recogniser: Recogniser | ActivityHead, rehearsal: Rehearsal) -> Validation | None:
    if validation := rehearsal.validation():
        recogniser.set_temperature(validation.temperature)
    return validation


def learn_labels(
    examples: Dataset,
    held: Flags,
    fitted: Fitted | None,
    recipe: LabellerRecipe,
    device: torch.device,
    progress: Progress,
) -> Labelling:
    """`fitted` brings the head. `held` marks the validation examples."""
    names = SUITED[examples.layout.modality] if recipe.name == "auto" else (recipe.name,)
    tried: dict[str, tuple[Learnt | None, Validation | None]] = {}
    if "head" in names and fitted and fitted.rehearse:
        assert not isinstance(fitted.network, PaperNetwork) and fitted.network.head
        tried["head"] = None, _calibrated(fitted.network.head, fitted.rehearse())
    if others := [name for name in names if name != "head"]:
        lessons = Lessons.of(examples, held, device)
        for name in others:
            learnt = LEARNERS[name](lessons, recipe, progress)
            tried[name] = learnt, _calibrated(learnt.recogniser, learnt.rehearsal)
    validations = {name: validation for name, (_, validation) in tried.items() if validation}
    enough = max((validation.macro_f1 for validation in validations.values()), default=0) - _WORTH_A_CHANGE
    good = [tried[name][0] for name, validation in validations.items() if validation.macro_f1 > enough]
    return Labelling([*good, *(learnt for learnt, _ in tried.values()), None][0], validations)
