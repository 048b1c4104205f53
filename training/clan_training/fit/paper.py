"""Fits the `paper` preset as section 4 and appendix D describe."""

import math
from functools import partial

import numpy as np
import torch

from clan_model.bundle import Selection
from clan_model.networks import (
    DOMAINS,
    PAPER_AUGMENTATIONS,
    Domain,
    PaperBranch,
    PaperDesign,
    PaperNetwork,
    PaperTower,
    Shape,
    standardised,
)
from clan_model.networks import deviation as deviation_of
from clan_training.data.dataset import Dataset
from clan_training.fit.config import Fitted, PaperConfig
from clan_training.fit.predict import predict
from clan_training.fit.selector import choose, measure_shifts
from clan_training.fit.towers import Schedule, has_bfloat16, train_tower
from clan_training.progress import Progress

_RATE = 3e-4
_TEMPERATURE = 0.5
_HELD_OUT_SHARE = 0.25


def fit_paper(
    dataset: Dataset, config: PaperConfig, device: torch.device, progress: Progress, hold_out: bool
) -> Fitted:
    """With `hold_out`, the last quarter of the time is kept back for the threshold."""
    held = (dataset.end_ms > np.quantile(dataset.end_ms, 1 - _HELD_OUT_SHARE)) & hold_out
    known = dataset.take(~held)
    windows = torch.from_numpy(known.take(torch.randperm(len(known))[: config.sample].numpy()).windows()).to(device)
    shape = Shape.of(dataset.layout, 0)
    readings = shape.fine(windows).transpose(0, 1).flatten(1)
    mean, deviation = readings.nanmean(1)[:, None].nan_to_num(), deviation_of(readings, 1)[:, None]
    deviation = torch.where(deviation > 1e-6, deviation, 1)
    x = standardised(shape.fine(windows), mean, deviation)

    domains: tuple[Domain, ...] = {"T": DOMAINS[:1], "F": DOMAINS[1:]}.get(config.ablation or "", DOMAINS)
    selections: dict[str, Selection] = {}
    for domain in domains:
        new_tower = partial(PaperTower, domain, x.shape[1], x.shape[2])
        auroc: dict[str, float] = {}
        for name in progress(list(PAPER_AUGMENTATIONS), f"Choosing the {domain} tower's negatives"):
            auroc |= measure_shifts(x, [name], new_tower, config.selector_steps, config.batch, _RATE)
        selections[domain] = choose(auroc)

    negatives = {domain: selections[domain].negatives for domain in domains}
    design = PaperDesign(len(x), negatives, contrast=config.ablation != "CLS", classify=config.ablation != "CON")
    network = PaperNetwork(shape, design).to(device)
    network.mean, network.deviation = mean, deviation
    count = config.epochs * math.ceil(len(x) / config.batch)
    schedule = Schedule(
        count,
        config.batch,
        _RATE,
        _TEMPERATURE,
        anneal=False,
        both_views=False,
        contrast=design.contrast,
        classify=design.classify,
        half_precision=has_bfloat16(device),
    )
    for name, branch in network.branches.items():
        assert isinstance(branch, PaperBranch)
        train_tower(
            branch.model,
            x,
            x.new_zeros(1),
            selections[name],
            schedule,
            progress,
            f"Training the {name} tower",
        )
        with torch.no_grad():
            branch.remember(*branch.encode(x))
    held_out = dataset.take(held)
    scores = predict(network, held_out)[0]
    return Fitted(network.eval(), design, selections, np.full(len(x), -1), windows[:0].cpu().numpy(), held_out, scores)
