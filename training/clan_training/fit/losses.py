"""CLAN's losses. Rows are ordered view x shift x window: all of one view, then all of the other."""

import torch
import torch.nn.functional as F
from torch import Tensor


def contrastive_loss(z: Tensor, temperature: float) -> Tensor:
    """Equations 3 and 4, averaged over both views: the other view is the positive, all else negative."""
    z = F.normalize(z)
    similarity = z @ (z.T / temperature)
    similarity.fill_diagonal_(-torch.inf)
    return F.cross_entropy(similarity, torch.arange(len(z), device=z.device).roll(len(z) // 2))


def shift_loss(logits: Tensor) -> Tensor:
    """Equation 5: which shift, or none, was applied."""
    shifts = logits.shape[1]
    truth = torch.arange(shifts, device=logits.device).repeat_interleave(len(logits) // (2 * shifts))
    return F.cross_entropy(logits, truth.repeat(2))
