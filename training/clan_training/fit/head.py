"""Trains the activity head on frozen features."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.networks import ActivityHead
from clan_training.fit.confidence import Rehearsal
from clan_training.progress import Progress

_BATCH = 256
_RATE = 4e-3
_WEIGHT_DECAY = 0.4
"""High, because the head has few days or people to learn from."""
LABEL_SMOOTHING = 0.05
_FOLD_BALANCE = 0.7


def balancing_weights(activity: Tensor, power: float = 0.4) -> Tensor:
    """Draws rare activities more often, though not as often as common ones. Unlabelled is one more kind."""
    return torch.bincount(activity + 1)[activity + 1].float() ** -power


def fold_weights(activity: Tensor, fold: Tensor) -> Tensor:
    """Within each activity, draws more often from people or days with little of it. Its total is unchanged."""
    weights = balancing_weights(torch.stack([activity, fold]).unique(dim=1, return_inverse=True)[1], _FOLD_BALANCE)
    return weights / (torch.bincount(activity + 1, weights) / torch.bincount(activity + 1))[activity + 1]


@dataclass(frozen=True)
class HeadTrainer:
    inputs: Callable[[Tensor], Tensor]
    """The head's inputs for these rows."""
    activity: Tensor
    weights: Tensor
    """How often each row is drawn."""
    steps: int
    mixing: float = 0.0
    """The most that a row, and its label, are blended with another (mixup: Zhang et al.)."""

    def fit(self, head: ActivityHead, progress: Progress, held: Tensor | None = None) -> None:
        usable = self.activity >= 0
        if held is not None and not held.all():
            usable &= ~held
        weights = self.weights.masked_fill(~usable, 0)
        draws = torch.multinomial(weights, self.steps * _BATCH, replacement=True).view(self.steps, -1)
        optimiser = torch.optim.AdamW(head.train().parameters(), _RATE, weight_decay=_WEIGHT_DECAY, fused=True)
        for step in progress(range(self.steps), "Learning activities" if held is None else "Calibrating confidence"):
            rows = draws[step]
            inputs, truth = self.inputs(rows), self.activity[rows]
            if self.mixing:
                share = self.mixing * torch.rand(len(rows), 1, device=rows.device)
                truth = F.one_hot(truth, head.out.out_features).float()
                inputs, truth = inputs.lerp(inputs.roll(1, 0), share), truth.lerp(truth.roll(1, 0), share)
            _, logits = head(inputs)
            optimiser.param_groups[0]["lr"] = _RATE * (1 - step / self.steps)
            optimiser.zero_grad()
            F.cross_entropy(logits, truth, label_smoothing=LABEL_SMOOTHING).backward()
            optimiser.step()
        head.eval()

    def rehearse(
        self, head: ActivityHead, held: Tensor, inputs: Tensor, activity: Tensor, progress: Progress
    ) -> Rehearsal:
        """What a head like this one says of the validation `inputs`, having learnt without the `held` rows."""
        twin, learnt = ActivityHead(*head.sizes).to(inputs.device), self.activity[~held]
        if (activity >= 0).any() and (learnt >= 0).any():
            self.fit(twin, progress, held)
        with torch.no_grad():
            return Rehearsal.of(twin.eval()(inputs)[1], activity, learnt)
