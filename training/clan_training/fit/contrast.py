"""Trains one tower. The two share no parameters (section 4.3.6), so each is trained by itself."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clan_model.bundle import Selection
from clan_model.networks import SHIFTS, FreshChance, HeadedTower
from clan_training.fit.losses import contrastive_loss, shift_loss
from clan_training.progress import Progress


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    temperature: float
    anneal: bool
    both_views: bool
    """Whether the first view is also a weak shift. In the paper it is the window itself."""
    contrast: bool = True
    classify: bool = True
    label_weight: float = 0.0
    half_precision: bool = False


def has_bfloat16(device: torch.device) -> bool:
    """Where the hardware has it, it nearly halves the time that wide towers or long windows take."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def train_tower(
    model: HeadedTower,
    x: Tensor,
    activity: Tensor,
    selection: Selection,
    schedule: Schedule,
    progress: Progress,
    description: str,
) -> None:
    """Equations 8 and 11 on `x`, windows x channels x steps. Labels in `activity` (-1 for none) add a loss."""
    classes = int(activity.max()) + 1 if schedule.label_weight else 0
    labeller = nn.Linear(model.tower.size, max(classes, 1)).to(x.device)
    parameters = [*model.train().parameters(), *labeller.parameters()]
    optimiser = torch.optim.AdamW(parameters, schedule.rate, weight_decay=0.01 * schedule.anneal, fused=True)
    chance, positive = FreshChance(), SHIFTS[selection.positive]
    for step in progress(range(schedule.steps), description):
        if schedule.anneal:
            optimiser.param_groups[0]["lr"] = schedule.rate * min((step + 1) / 10, 2 - 2 * step / schedule.steps, 1)
        rows = torch.randperm(len(x), device=x.device)[: schedule.batch]
        batch = x[rows]
        shifted = torch.cat([batch, *(SHIFTS[name](batch, chance) for name in selection.negatives)])
        first = positive(shifted, chance) if schedule.both_views else shifted
        views = torch.cat([first, positive(shifted, chance)])
        with torch.autocast(x.device.type, torch.bfloat16, schedule.half_precision):
            features, z, logits = (output.float() for output in model(views))
        losses = [contrastive_loss(z, schedule.temperature)] if schedule.contrast else []
        losses += [shift_loss(logits)] if schedule.classify else []
        if classes > 1:
            unshifted = features.unflatten(0, (2, -1))[:, : len(rows)].flatten(0, 1)
            each = F.cross_entropy(labeller(unshifted), activity[rows].repeat(2), ignore_index=-1, reduction="none")
            losses.append(schedule.label_weight * each.mean())
        optimiser.zero_grad()
        torch.stack(losses).sum().backward()
        optimiser.step()
    model.eval()
