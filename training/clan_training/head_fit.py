"""Trains the activity head on frozen features."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.features import Parts
from clan_model.networks import ActivityHead
from clan_training.progress import Progress

_BATCH = 256
_RATE = 4e-3
_CLOCK_JITTER = math.pi / 24
"""Half an hour, in radians. Without it the head learns the training days' timetables by heart."""


def balancing_weights(activity: Tensor) -> Tensor:
    """Draws rare activities more often, though not as often as common ones. Unlabelled is one more kind."""
    return torch.bincount(activity + 1)[activity + 1].float() ** -0.4


def train_head(
    head: ActivityHead, learnt: Tensor, parts: Parts, activity: Tensor, steps: int, progress: Progress
) -> None:
    inputs, angle, labelled = head.inputs(learnt, parts), parts.hour_angle(), activity >= 0
    draws = torch.multinomial(balancing_weights(activity) * labelled, steps * _BATCH, replacement=True).view(steps, -1)
    optimiser = torch.optim.AdamW(head.train().parameters(), _RATE, weight_decay=0.4, fused=True)
    for step in progress(range(steps), "Learning activities"):
        rows = draws[step]
        _, logits = head(inputs[rows], angle[rows] + _CLOCK_JITTER * torch.randn(_BATCH, device=angle.device))
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        optimiser.zero_grad()
        F.cross_entropy(logits, activity[rows], label_smoothing=0.05).backward()
        optimiser.step()
    head.eval()
