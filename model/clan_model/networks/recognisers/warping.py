"""Nearest neighbours under dynamic time warping."""

from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

_BAND = 2
"""Sakoe and Chiba's: how many steps apart two matched readings may be."""
_MOST_STEPS = 12
_CHUNK = 64


def shortened(steps: Tensor) -> Tensor:
    """Warping costs a pass over all references for each pair of steps, so long windows are averaged down."""
    return F.adaptive_avg_pool1d(steps, warped_steps(steps.shape[2]))


def warped_steps(steps: int) -> int:
    return min(steps, _MOST_STEPS)


def warping_distances(queries: Tensor, references: Tensor) -> Tensor:
    """Batch x channels x steps and references x channels x steps give the squared distances, batch x references."""
    against = references.permute(2, 1, 0).contiguous()
    return torch.cat([_warp(chunk.permute(2, 1, 0)[..., None], against[:, :, None]) for chunk in queries.split(_CHUNK)])


def _warp(queries: Tensor, references: Tensor) -> Tensor:
    steps = len(queries)
    above: dict[int, Tensor] = {}
    for i in range(steps):
        row: dict[int, Tensor] = {}
        for j in range(max(i - _BAND, 0), min(i + _BAND + 1, steps)):
            squares = (queries[i] - references[j]).square_()
            row[j] = squares[0] if len(squares) == 1 else squares.sum(0)
            if ways := [way for way in (above.get(j - 1), above.get(j), row.get(j - 1)) if way is not None]:
                row[j] += reduce(torch.minimum, ways)
        above = row
    return above[steps - 1]


def neighbour_votes(distances: Tensor, activity: Tensor, activities: int, neighbours: int) -> Tensor:
    """Batch x activities: each one's share of the nearest references. Those at infinity have no vote."""
    nearest, rows = distances.topk(min(neighbours, distances.shape[1]), largest=False)
    votes = distances.new_zeros(len(distances), activities).scatter_add_(1, activity[rows], nearest.isfinite().float())
    return F.normalize(votes, p=1)
