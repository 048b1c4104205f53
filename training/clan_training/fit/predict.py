"""Runs a network that is not yet in a bundle."""

import numpy as np
import torch
from torch import nn

from clan_model.core import Floats, Ints
from clan_training.data.dataset import Dataset

_BATCH = 256


@torch.no_grad()
def predict(network: nn.Module, dataset: Dataset) -> tuple[Floats, Ints]:
    """Each window's score, and the index of its likeliest activity (0 without labels)."""
    device = next(network.parameters()).device
    scores, activities = [np.zeros(0, np.float32)], [np.zeros(0, np.int64)]
    for chunk in dataset.chunks():
        for batch in torch.from_numpy(chunk).to(device).split(_BATCH):
            score, logits, *_ = network(batch)
            scores.append(score.cpu().numpy())
            activities.append((logits if logits.shape[1] else score[:, None]).argmax(1).cpu().numpy())
    return np.concatenate(scores), np.concatenate(activities)
