"""The encoders. CLAN has two of a kind: one reads a window over time, the other its spectrum."""

import math
from abc import ABC, abstractmethod
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Domain = Literal["time", "frequency"]
DOMAINS: tuple[Domain, ...] = ("time", "frequency")
PROJECTION_SIZE = 128
_LEAST_STEPS = 10
"""Fewer leave the frequency tower's convolutions nothing to read."""


def fourier_basis(steps: int) -> Tensor:
    """At a window's length a product with this is several times quicker than an FFT call."""
    return torch.view_as_real(torch.fft.rfft(torch.eye(steps))).permute(2, 1, 0).flatten(0, 1).contiguous()


def power_spectrum(x: Tensor, basis: Tensor) -> Tensor:
    """Batch x channels x steps gives batch x channels x frequencies."""
    power: Tensor = F.linear(x, basis).square_().unflatten(2, (2, -1)).sum(2)
    return power


class EncoderLayer(nn.Module):
    """A Transformer layer with one head (Vaswani et al.), whose attention can be read."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attended = nn.Linear(width, width)
        self.expand, self.contract = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.norm_attended, self.norm_out = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Batch x tokens x width gives the same, and the attention, batch x tokens x tokens."""
        # On slices that are not contiguous, a batched product falls back to a loop over the batch.
        query, key, value = self.query_key_value(tokens).unflatten(2, (3, -1)).permute(2, 0, 1, 3).contiguous()
        attention = (query @ key.transpose(1, 2) / math.sqrt(tokens.shape[2])).softmax(2)
        tokens = self.norm_attended(tokens + self.attended(attention @ value))
        return self.norm_out(tokens + self.contract(self.expand(tokens).relu())), attention


class Tower(nn.Module, ABC):
    """Batch x channels x steps to batch x `size` features."""

    size: int

    @abstractmethod
    def attend(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The features, and the last layer's attention."""

    def forward(self, x: Tensor) -> Tensor:
        return self.attend(x)[0]


class ConvTower(Tower):
    """The default preset's: two strided convolutions, a Transformer layer, mean and max pooling."""

    def __init__(self, domain: Domain, channels: int, steps: int, width: int) -> None:
        super().__init__()
        self.domain, self.size, self.padding = domain, 2 * width, max(_LEAST_STEPS - steps, 0)
        steps += self.padding
        positions = steps if domain == "time" else steps // 2 + 1
        self.first, self.second = nn.Linear(4 * channels, width), nn.Linear(3 * width, width)
        self.position = nn.Parameter(0.1 * torch.randn((positions // 2 - 1) // 2, width))
        self.layer = EncoderLayer(width)
        self.basis: Tensor
        self.register_buffer("basis", fourier_basis(steps), persistent=False)

    def attend(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.padding:
            x = F.pad(x, (self.padding, 0))
        if self.domain == "frequency":
            power = power_spectrum(x, self.basis) + 1e-12
            x = (power * power.rsqrt()).log1p_()
        tokens = self.first(_patches(x.transpose(1, 2), 4)).relu_()
        if tokens.shape[1] % 2 == 0:
            tokens = F.pad(tokens, (0, 0, 0, 1))
        tokens = self.second(_patches(tokens, 3)).relu_()
        tokens, attention = self.layer(tokens + self.position)
        return torch.cat([tokens.mean(1), tokens.amax(1)], 1), attention


class Towers(nn.ModuleList):
    """A `ConvTower` for each domain. Their features are normalised and joined."""

    def __init__(self, channels: int, steps: int, width: int) -> None:
        super().__init__(ConvTower(domain, channels, steps, width) for domain in DOMAINS)
        self.width, self.size = width, 2 * width * len(DOMAINS)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([F.normalize(tower(x)) for tower in self], 1)


def _patches(x: Tensor, size: int) -> Tensor:
    """Batch x positions x channels, cut for a convolution of stride 2 that is then one matrix product."""
    return x.flatten(1).unfold(1, size * x.shape[2], 2 * x.shape[2]).contiguous()


class PaperTower(Tower):
    """Section 4.3.5 and appendix D: sensors are the tokens of two layers as wide as the window is long."""

    def __init__(self, domain: Domain, channels: int, steps: int) -> None:
        super().__init__()
        self.domain, self.size = domain, channels * steps
        self.layers = nn.ModuleList([EncoderLayer(steps), EncoderLayer(steps)])

    def attend(self, x: Tensor) -> tuple[Tensor, Tensor]:
        tokens = torch.fft.fft(x).abs() if self.domain == "frequency" else x
        for layer in self.layers:
            tokens, attention = layer(tokens)
        return tokens.flatten(1), attention


class HeadedTower(nn.Module):
    """A tower with the paper's projection layer R_P and its linear layer R_L over the augmentations."""

    def __init__(self, tower: Tower, negatives: int, hidden: int) -> None:
        super().__init__()
        self.tower = tower
        self.project = nn.Sequential(
            nn.Linear(tower.size, hidden),
            nn.BatchNorm1d(hidden),
            nn.ReLU(),
            nn.Linear(hidden, PROJECTION_SIZE),
        )
        self.classify = nn.Linear(tower.size, negatives + 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features, their projection z and the logits s of each augmentation."""
        features = self.tower(x)
        return features, self.project(features), self.classify(features)
