"""Trains the ambient towers with CLAN's two losses (equations 8 and 11), each tower alone."""

import math

import torch
from torch import Tensor, nn

from clan_model.bundle import Selection
from clan_model.networks import MinuteTower
from clan_training.fit.config import DefaultConfig
from clan_training.fit.losses import contrastive_loss, shift_loss
from clan_training.fit.shifts import activity_in, another_view, busy_rows, elsewhere, linger, reordered
from clan_training.progress import Progress

SELECTION = Selection({}, 0, ("another_hour", "linger", "elsewhere"), "another_view")

_DRAWS_A_STEP = 12
"""Windows are drawn for each shift before training, this many for each step, and used several times."""
_HOUR_JITTER = math.pi / 18
_RATE = 4e-3
_TEMPERATURE = 0.2
_WEIGHT_DECAY = 0.05
_WARM_UP_STEPS = 10


def _shifted(minutes: Tensor, angle: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`count` real windows, and then as many for each shift."""
    rows = busy_rows(minutes, 4 * count)
    real, at_another_hour, lingering, moved = minutes[rows].split(count)
    moments = activity_in(minutes)[..., -1]
    moments = moments[torch.multinomial((moments.sum(1) > 0) + 1e-9, count, replacement=True)]
    angles, any_hour = angle[rows], slice(count, 5 * count // 2)  # Half of the stays too.
    angles[any_hour] = 2 * math.pi * torch.rand_like(angles[any_hour])
    return torch.cat([real, at_another_hour, linger(lingering, moments), reordered(moved, elsewhere(moved))]), angles


def train_minute_towers(
    towers: list[MinuteTower], minutes: Tensor, angle: Tensor, config: DefaultConfig, progress: Progress
) -> None:
    """`minutes` is windows x channels x minutes, and `angle` their time of day."""
    steps, kinds = config.tower_steps, 1 + (len(SELECTION.negatives) if config.negatives else 0)
    count, batch = _DRAWS_A_STEP * steps, 2 * config.batch // kinds
    windows, angles = (each[: kinds * count] for each in _shifted(minutes, angle, count))
    views = [(another_view(windows, windows[:count]), angles + _HOUR_JITTER * torch.randn_like(angles)) for _ in "ab"]
    for tower in towers:
        inputs = torch.stack([tower.read(*view) for view in views]).unflatten(1, (kinds, count))
        classifier = nn.Linear(tower.describe.out_features, kinds).to(minutes.device)
        parameters = [*tower.parameters(), *classifier.parameters()]
        optimiser = torch.optim.AdamW(parameters, _RATE, weight_decay=_WEIGHT_DECAY, fused=True)
        for step in progress(range(steps), f"Training the {tower.domain} tower"):
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / _WARM_UP_STEPS, 2 - 2 * step / steps, 1)
            rows = torch.randint(count, (batch,), device=minutes.device)
            projection, features = tower(inputs[:, :, rows].flatten(0, 2))
            optimiser.zero_grad()
            (contrastive_loss(projection, _TEMPERATURE) + shift_loss(classifier(features))).backward()
            optimiser.step()
