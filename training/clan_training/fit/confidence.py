"""Makes a recogniser's confidence match how often it is right, by temperature scaling (Guo et al.)."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.bundle import Validation

_BINS = 15
_LEAST_WINDOWS = 20
_TEMPERATURES = (2 ** torch.linspace(-5, 3, 129)).tolist()
"""From 1/32 to 8, with sixteen to each doubling."""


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
        temperature = min(_TEMPERATURES, key=lambda level: float(F.cross_entropy(self.logits / level, truth)))
        figures = label_figures((self.logits / temperature).softmax(1), self.activity)
        rounded = {name: round(figure, 1) for name, figure in figures.items()}
        return Validation(windows=len(self.activity), temperature=temperature, **rounded)


def label_figures(shares: Tensor, activity: Tensor) -> dict[str, float]:
    """Per cent. Macro-F1 is over the activities that occur, and the calibration error is the expected one."""
    # These take a second to import, which training without labels need not pay.
    from scipy.stats import binned_statistic
    from sklearn.metrics import accuracy_score, f1_score

    confidence, predicted, truth = shares.amax(1).double().numpy(), shares.argmax(1).numpy(), activity.numpy()
    excess = binned_statistic(confidence, confidence - (predicted == truth), "sum", _BINS, (0, 1)).statistic
    return {
        "accuracy": 100 * float(accuracy_score(truth, predicted)),
        "macro_f1": 100 * float(f1_score(truth, predicted, labels=activity.unique().numpy(), average="macro")),
        "calibration_error": 100 * float(abs(excess).sum()) / len(truth),
    }
