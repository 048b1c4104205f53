"""Runs a network that is not yet in a bundle."""

import numpy as np
import torch
from torch import nn

from clan_model.core import Floats, Ints
from clan_training.data.dataset import Dataset
from clan_training.fit.config import Fitted
from clan_training.fit.recurrence import Stream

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


@torch.no_grad()
def predict_in_turn(fitted: Fitted, dataset: Dataset) -> Floats:
    """Each window's score, where each home remembers the windows before it."""
    if fitted.recurrence is None:
        return predict(fitted.network, dataset)[0]
    device = next(fitted.network.parameters()).device
    verdicts = [fitted.network(torch.from_numpy(chunk).to(device)) for chunk in dataset.chunks()]
    scores, _, _, embeddings, distances, _ = (torch.cat(column).cpu().numpy() for column in zip(*verdicts, strict=True))
    stream = Stream(dataset.home, dataset.end_ms, scores, embeddings, distances)
    return stream.raised(stream.gains(fitted.recurrence.least_score), fitted.recurrence.weight)
