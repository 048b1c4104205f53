"""Abdu-Aguye and Gomaa, *Robust Human Activity Recognition based on Deep Metric Learning*, section 4."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clan_model.events.layout import Layout
from clan_model.networks.inputs.base import compress
from clan_model.networks.recognisers.base import Blueprint, Recogniser
from clan_model.networks.recognisers.mlstm_fcn import convolution
from clan_model.windows.modality import modality_of

EMBEDDING_SIZE = 128
_PYRAMID = (1, 2, 4)
_FAR = 1e3
_PEAK_WEIGHT = 0.3
"""Peaks, and the finer levels of the pyramid, depend on where a window happens to start."""
_SHORTCUT_WEIGHT = 12.0
_TREMOR_GAIN = 30.0


class TripletDesign(Blueprint, frozen=True, tag="triplet"):
    exemplars: int
    width: int = 64

    def build(self, layout: Layout, activities: int) -> "Triplet":
        return Triplet(layout, activities, self)


def lengths_of(windows: Tensor) -> Tensor:
    """A window shorter than its batch ends in steps that are NaN in every channel."""
    filled = ~windows.isnan().all(1)
    return (filled * torch.arange(1, windows.shape[2] + 1, device=windows.device)).amax(1).clamp_min(1)


class Encoder(nn.Module):
    """Figure 1: two convolutions, spatial pyramid pooling, and three layers with batch normalisation between.

    The `shortcut` adds a fixed projection of mean responses, levels and tremor. It keeps what the training
    activities gave no reason to keep, which activities from elsewhere may need.
    """

    projection: Tensor

    def __init__(self, rows: int, context: int, width: int, shortcut: bool) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(convolution(rows, width // 2, 7, 2), convolution(width // 2, width, 5, 2))
        self.layers = nn.Sequential(
            nn.Linear(2 * width * sum(_PYRAMID) + context, 4 * width),
            nn.BatchNorm1d(4 * width),
            nn.ReLU(),
            nn.Linear(4 * width, 4 * width),
            nn.BatchNorm1d(4 * width),
            nn.ReLU(),
            nn.Linear(4 * width, EMBEDDING_SIZE),
        )
        projection = nn.init.orthogonal_(torch.empty(width + 2 * rows, EMBEDDING_SIZE))
        self.register_buffer("projection", _SHORTCUT_WEIGHT * shortcut * projection)

    def forward(self, steps: Tensor, context: Tensor, filled: Tensor) -> Tensor:
        """`filled` is the share of each window's steps that are not padding."""
        maps = self.convolutions(steps)
        finest = _PYRAMID[-1]
        positions = maps.shape[2] + -maps.shape[2] % finest
        # Stretching each window's own part over all positions lets one pooling serve every length.
        spread = (torch.arange(positions, device=maps.device) + 0.5) * (maps.shape[2] / positions) * filled[:, None]
        maps = maps.gather(2, spread.long()[:, None].expand(-1, maps.shape[1], -1)).unflatten(2, (finest, -1))
        peaks, means = maps.max(3).values, maps.mean(3)
        levels = [F.max_pool1d(peaks, finest // bins) * _PEAK_WEIGHT / bins for bins in _PYRAMID]
        levels += [F.avg_pool1d(means, finest // bins) / bins for bins in _PYRAMID]
        embedding: Tensor = self.layers(torch.cat([torch.cat(levels, 2).flatten(1), context], 1))
        tremor = compress(_TREMOR_GAIN * steps.diff(dim=2).abs()).mean(2) / filled[:, None]
        return embedding + torch.cat([means.mean(2), 2 * steps.mean(2), tremor], 1) @ self.projection


class Triplet(Recogniser):
    """The nearest exemplar names the activity."""

    exemplars: Tensor
    exemplar_activity: Tensor

    def __init__(self, layout: Layout, activities: int, design: TripletDesign) -> None:
        super().__init__(layout)
        self.activities = activities
        shortcut = modality_of(layout).is_dense
        self.encoder = Encoder(self.input_layer.rows, self.input_layer.context_size, design.width, shortcut)
        self.register_buffer("exemplars", torch.zeros(design.exemplars, EMBEDDING_SIZE))
        self.register_buffer("exemplar_activity", torch.zeros(design.exemplars, dtype=torch.long))

    def embed(self, windows: Tensor) -> Tensor:
        """Batch x channels x steps gives batch x `EMBEDDING_SIZE`. A wearable's windows may have any length."""
        embedding: Tensor = self.encoder(*self.input_layer.sequence(windows), lengths_of(windows) / windows.shape[2])
        return embedding

    @torch.no_grad()
    def remember(self, windows: Tensor, activity: Tensor) -> None:
        """Adds exemplars, of known activities or of the next ones."""
        self.exemplars = torch.cat([self.exemplars, *map(self.eval().embed, windows.split(256))])
        self.exemplar_activity = torch.cat([self.exemplar_activity, activity])
        self.activities = max(self.activities, int(self.exemplar_activity.max()) + 1)

    def evidence(self, windows: Tensor) -> Tensor:
        distance = torch.cdist(self.embed(windows), self.exemplars, compute_mode="use_mm_for_euclid_dist")
        none = (distance.amax(1, keepdim=True) + _FAR).repeat(1, self.activities)
        return -none.scatter_reduce(1, self.exemplar_activity.expand_as(distance), distance, "amin")
