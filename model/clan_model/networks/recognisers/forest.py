"""A random forest held as tensors, so that it needs no pickle and takes a batch at once."""

import torch
from msgspec import Struct
from torch import Tensor, nn


class ForestSize(Struct, frozen=True):
    trees: int
    nodes: int
    depth: int


class Forest(nn.Module):
    roots: Tensor
    feature: Tensor
    threshold: Tensor
    children_of: Tensor
    """Nodes x (at most the threshold, above it). A leaf is its own child."""
    shares: Tensor
    """Nodes x classes."""

    def __init__(self, size: ForestSize, classes: int) -> None:
        super().__init__()
        self.size = size
        self.register_buffer("roots", torch.zeros(size.trees, dtype=torch.long))
        self.register_buffer("feature", torch.zeros(size.nodes, dtype=torch.long))
        self.register_buffer("threshold", torch.zeros(size.nodes))
        self.register_buffer("children_of", torch.zeros(size.nodes, 2, dtype=torch.long))
        self.register_buffer("shares", torch.zeros(size.nodes, classes))

    def forward(self, features: Tensor) -> Tensor:
        """Batch x features gives batch x classes."""
        node = self.roots.expand(len(features), -1)
        for _ in range(self.size.depth):
            node = self.children_of[node, (features.gather(1, self.feature[node]) > self.threshold[node]).long()]
        return self.shares[node].mean(1)
