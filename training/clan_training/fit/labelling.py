"""Trains the recognisers that the options ask for, calibrates their confidence, and keeps the best."""

from dataclasses import dataclass

import torch

from clan_model.bundle import Validation
from clan_model.core import Flags, InputError
from clan_model.networks import ActivityHead, PaperNetwork, Recogniser
from clan_training.data.dataset import Dataset
from clan_training.data.modalities import traits_of
from clan_training.fit.confidence import Rehearsal
from clan_training.fit.config import Fitted, LabellerConfig
from clan_training.fit.recognisers import LEARNERS
from clan_training.fit.recognisers.training_set import Learnt, TrainingSet
from clan_training.progress import Progress

_WORTH_A_CHANGE = 1.0
"""Points of macro-F1 by which a dearer recogniser must win."""


@dataclass(frozen=True)
class Labelling:
    learnt: Learnt | None
    """None where the network's own head names the activities."""
    validations: dict[str, Validation]


def check_labeller(config: LabellerConfig, dataset: Dataset) -> None:
    if config.name not in ("head", "auto", *LEARNERS):
        raise InputError(f"there is no labeller {config.name!r}; choose from head, {', '.join(LEARNERS)} or auto")
    if config.name != "head" and not dataset.activities:
        raise InputError(f"--labeller {config.name} needs labels: an activity column, or --labels FILE")
    if config.encoder and config.name != "triplet":
        raise InputError("--encoder goes with --labeller triplet")
    if (config.outdoor or not config.resample) and config.name not in ("multiview", "auto"):
        raise InputError("--outdoor and --no-resample go with --labeller multiview")


def _calibrated(recogniser: Recogniser | ActivityHead, rehearsal: Rehearsal) -> Validation | None:
    if validation := rehearsal.validation():
        recogniser.set_temperature(validation.temperature)
    return validation


def learn_labels(
    dataset: Dataset,
    held: Flags,
    fitted: Fitted | None,
    config: LabellerConfig,
    device: torch.device,
    progress: Progress,
) -> Labelling:
    """`fitted` brings the head. `held` marks the validation windows."""
    names = traits_of(dataset.layout).labellers if config.name == "auto" else (config.name,)
    tried: dict[str, tuple[Learnt | None, Validation | None]] = {}
    if "head" in names and fitted and fitted.rehearse:
        assert not isinstance(fitted.network, PaperNetwork) and fitted.network.head
        tried["head"] = None, _calibrated(fitted.network.head, fitted.rehearse())
    if others := [name for name in names if name != "head"]:
        data = TrainingSet.of(dataset, held, device)
        for name in others:
            learnt = LEARNERS[name](data, config, progress)
            tried[name] = learnt, _calibrated(learnt.recogniser, learnt.rehearsal)
    validations = {name: validation for name, (_, validation) in tried.items() if validation}
    enough = max((validation.macro_f1 for validation in validations.values()), default=0) - _WORTH_A_CHANGE
    good = [tried[name][0] for name, validation in validations.items() if validation.macro_f1 > enough]
    # With no validation there is nothing to choose by, so the cheapest is kept.
    candidates = good or [learnt for learnt, _ in tried.values()]
    return Labelling(candidates[0] if candidates else None, validations)
