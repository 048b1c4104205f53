"""Makes a recogniser's confidence match how often it is right, by temperature scaling (Guo et al.)."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.bundle import Validation

_BINS = 15
_LEAST_WINDOWS = 20


class Rehearsal(NamedTuple):
    """A recogniser's logits for labelled windows that it had not learnt from."""

    logits: Tensor
    activity: Tensor

    @classmethod
    def of(cls, logits: Tensor, activity: Tensor, learnt: Tensor) -> Self:
        """Leaves out activities that are not among the labels `learnt`."""
        fair = (activity >= 0) & torch.isin(activity, learnt)
        return cls(logits[fair].cpu(), activity[fair].cpu())

    def validation(self) -> Validation | None:
        if len(self.activity) < _LEAST_WINDOWS:
            return None
        # Smoothing keeps a few windows that are all right from claiming certainty.
        truth = F.one_hot(self.activity, self.logits.shape[1])
        truth = (len(truth) * truth + self.logits.softmax(1).mean(0)) / (len(truth) + 1)
        temperatures = (2 ** torch.linspace(-5, 3, 129)).tolist()
        temperature = min(temperatures, key=lambda level: float(F.cross_entropy(self.logits / level, truth)))
        figures = label_figures((self.logits / temperature).softmax(1), self.activity)
        rounded = {name: round(figure, 1) for name, figure in figures.items()}
        return Validation(windows=len(self.activity), temperature=temperature, **rounded)


def confusion_of(predicted: Tensor, activity: Tensor, activities: int) -> Tensor:
    """True x predicted."""
    return torch.bincount(activity * activities + predicted, minlength=activities**2).view(activities, -1)


def label_figures(shares: Tensor, activity: Tensor) -> dict[str, float]:
    """Per cent. Macro-F1 is over the activities that occur, and the calibration error is the expected one."""
    confidence, predicted = shares.max(1)
    counts, right = confusion_of(predicted, activity, shares.shape[1]), (predicted == activity).to(shares.dtype)
    f1 = 2 * counts.diag() / (counts.sum(0) + counts.sum(1))
    error = torch.bincount((confidence * _BINS).long().clamp_max(_BINS - 1), confidence - right).abs().sum()
    return {
        "accuracy": 100 * float(right.mean()),
        "macro_f1": 100 * float(f1[counts.sum(1) > 0].mean()),
        "calibration_error": 100 * float(error) / len(activity),
    }
