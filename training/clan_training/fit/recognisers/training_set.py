"""What every recogniser learns from, what it gives back, and the optimiser's loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from clan_model.core import Flags
from clan_model.events import Layout
from clan_model.networks import Recogniser, RecogniserDesign
from clan_training.data.dataset import Dataset
from clan_training.data.folds import folds_of, sample_rows
from clan_training.fit.confidence import Rehearsal
from clan_training.fit.head import balancing_weights
from clan_training.progress import Progress

BATCH = 96
_MOST_WINDOWS = 30_000
_SCALING_WINDOWS = 4_096
_WARM_UP = 0.05
"""A share of the steps."""
_WEIGHT_DECAY = 0.05
_LONGEST_GRADIENT = 5

R = TypeVar("R", bound=Recogniser)


class Learnt(NamedTuple):
    recogniser: Recogniser
    design: RecogniserDesign
    rehearsal: Rehearsal


@dataclass(frozen=True)
class TrainingSet:
    layout: Layout
    activities: list[str]
    windows: Tensor
    """Windows x channels x steps."""
    activity: Tensor
    """-1 where a window has no label."""
    fold: Tensor
    held: Tensor
    """The validation windows. They are learnt from only once they have been answered."""

    @classmethod
    def of(cls, dataset: Dataset, held: Flags, device: torch.device) -> Self:
        rows = sample_rows(dataset, _MOST_WINDOWS)
        activity = dataset.activity[rows]
        # With few labels, an activity may be shown in the validation folds alone. It must still be learnt in full.
        held = held[rows] & np.isin(activity, [-1, *np.unique(activity[~held[rows]])])
        columns = dataset.take(rows).windows(), activity, folds_of(dataset)[rows], held
        return cls(dataset.layout, dataset.activities, *(torch.from_numpy(column).to(device) for column in columns))

    @property
    def labelled(self) -> Tensor:
        return self.activity >= 0

    def ready(self, recogniser: R) -> R:
        """On the windows' device, with their scales."""
        rows = torch.randperm(len(self.windows), device=self.windows.device)[:_SCALING_WINDOWS]
        recogniser.to(self.windows.device).input_layer.adapt(self.windows[rows])
        return recogniser

    def rehearse(self, recogniser: Recogniser) -> Rehearsal:
        rows = self.held & self.labelled
        return Rehearsal.of(answers(recogniser, self.windows[rows]), self.activity[rows], self.activity[~self.held])


@torch.no_grad()
def answers(recogniser: Recogniser, windows: Tensor) -> Tensor:
    """Windows x activities."""
    if not len(windows):
        return windows.new_zeros(0, 1)
    return torch.cat([recogniser.eval()(batch) for batch in windows.split(256)])


def batches(activity: Tensor, steps: int, size: int = BATCH) -> Tensor:
    """Steps x `size` rows that have labels."""
    weights = balancing_weights(activity) * (activity >= 0)
    return torch.multinomial(weights, steps * size, replacement=True).view(steps, -1)


def descend(
    model: nn.Module, draws: Tensor, loss: Callable[[Tensor], Tensor], rate: float, progress: Progress, description: str
) -> None:
    """A step for each row of `draws`. The rate warms up, and then falls to nothing."""
    optimiser = torch.optim.AdamW(model.train().parameters(), rate, weight_decay=_WEIGHT_DECAY, fused=True)
    for step in progress(range(len(draws)), description):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / len(draws) / _WARM_UP, 1 - step / len(draws))
        optimiser.zero_grad()
        loss(draws[step]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), _LONGEST_GRADIENT)
        optimiser.step()
    model.eval()
