"""Chooses each tower's negatives, and trains it. The two share no parameters (section 4.3.6), so each learns alone."""

from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clan_model.bundle import Selection
from clan_model.networks import AUGMENTATIONS, ConvTower, FreshChance, HeadedTower, Towers
from clan_training.fit.config import DefaultConfig
from clan_training.fit.losses import contrastive_loss, shift_loss
from clan_training.fit.selector import choose, measure_shifts
from clan_training.progress import Progress

_POOL = 8_192
"""Windows that the default towers draw their batches from."""
_LEAST_TO_POOL = 1_024
"""Fewer windows than this are all used, since drawing would only repeat them."""
_RATE = 2e-3
_SELECTOR_RATE = 3e-3
_TEMPERATURE = 0.2
_WEIGHT_DECAY = 0.01
_WARM_UP_STEPS = 10


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    temperature: float
    anneal: bool
    """Whether the rate warms up and then falls through the second half, with weight decay."""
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
    decay = _WEIGHT_DECAY if schedule.anneal else 0.0
    optimiser = torch.optim.AdamW(parameters, schedule.rate, weight_decay=decay, fused=True)
    chance, positive = FreshChance(), AUGMENTATIONS[selection.positive]
    for step in progress(range(schedule.steps), description):
        if schedule.anneal:
            warming, cooling = (step + 1) / _WARM_UP_STEPS, 2 - 2 * step / schedule.steps
            optimiser.param_groups[0]["lr"] = schedule.rate * min(warming, cooling, 1)
        rows = torch.randperm(len(x), device=x.device)[: schedule.batch]
        batch = x[rows]
        shifted = torch.cat([batch, *(AUGMENTATIONS[name](batch, chance) for name in selection.negatives)])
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


def tower_pool(weights: Tensor) -> Tensor | slice:
    """The windows that the towers learn from."""
    return torch.multinomial(weights, _POOL, replacement=True) if len(weights) > _LEAST_TO_POOL else slice(None)


def train_towers(
    towers: Towers, x: Tensor, activity: Tensor, config: DefaultConfig, progress: Progress, half_precision: bool = False
) -> dict[str, Selection]:
    """`x` is windows x channels x steps."""
    schedule = Schedule(
        config.tower_steps,
        config.batch,
        _RATE,
        _TEMPERATURE,
        anneal=True,
        both_views=True,
        label_weight=1,
        half_precision=half_precision,
    )
    selections: dict[str, Selection] = {}
    for tower in towers:
        assert isinstance(tower, ConvTower)
        selection = Selection({}, 0, (), "crop")
        if config.negatives:
            new_tower = partial(ConvTower, tower.domain, x.shape[1], x.shape[2], towers.width)
            auroc = measure_shifts(
                x, config.candidates, new_tower, config.selector_steps, config.batch // 2, _SELECTOR_RATE
            )
            selection = choose(auroc, "crop", config.negatives)
        model = HeadedTower(tower, len(selection.negatives), tower.size).to(x.device)
        train_tower(model, x, activity, selection, schedule, progress, f"Training the {tower.domain} tower")
        selections[tower.domain] = selection
    return selections
