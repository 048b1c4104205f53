"""Trains the activity head on frozen features."""

import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.networks import ActivityHead
from clan_training.progress import Progress

_BATCH = 256
_RATE = 4e-3


def balancing_weights(activity: Tensor) -> Tensor:
    """Draws rare activities more often, though not as often as common ones. Unlabelled is one more kind."""
    return torch.bincount(activity + 1)[activity + 1].float() ** -0.4


def train_head(head: ActivityHead, inputs: Tensor, activity: Tensor, steps: int, progress: Progress) -> None:
    inputs, activity = inputs[activity >= 0], activity[activity >= 0]
    draws = torch.multinomial(balancing_weights(activity), steps * _BATCH, replacement=True).view(steps, -1)
    optimiser = torch.optim.AdamW(head.train().parameters(), _RATE, weight_decay=0.05, fused=True)
    for step in progress(range(steps), "Learning activities"):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        optimiser.zero_grad()
        F.cross_entropy(head(inputs[draws[step]])[1], activity[draws[step]]).backward()
        optimiser.step()
    head.eval()
