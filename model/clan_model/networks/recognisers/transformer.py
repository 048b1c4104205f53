"""Hicks et al., *Self-Supervised Transformers for Activity Classification using Ambient Sensors*, section 2."""

import math

import torch
from torch import Tensor, nn

from clan_model.events.layout import Layout
from clan_model.networks.recognisers.base import SequenceBlueprint, SequenceRecogniser
from clan_model.networks.towers import EncoderLayer


class TransformerDesign(SequenceBlueprint, frozen=True, tag="transformer"):
    width: int = 64
    layers: int = 2

    def build(self, layout: Layout, activities: int) -> "Transformer":
        return Transformer(layout, activities, self)


class Transformer(SequenceRecogniser):
    """An encoder alone, with a linear layer in place of word embeddings. The context is its first token."""

    def __init__(self, layout: Layout, activities: int, design: TransformerDesign) -> None:
        super().__init__(layout, 3 * design.width, activities, design)
        self.embed = nn.Linear(self.input_layer.rows * self.stride, design.width)
        self.embed_context = nn.Linear(self.context_size, design.width)
        self.position = nn.Parameter(0.1 * torch.randn(math.ceil(self.input_layer.steps / self.stride), design.width))
        self.layers = nn.ModuleList(EncoderLayer(design.width) for _ in range(design.layers))

    def hidden(self, steps: Tensor, context: Tensor) -> Tensor:
        """Batch x (1 + tokens) x width."""
        tokens = torch.cat([self.embed_context(context)[:, None], self.embed(self.tokens(steps)) + self.position], 1)
        for layer in self.layers:
            tokens, _ = layer(tokens)
        return tokens

    @staticmethod
    def pool(hidden: Tensor) -> Tensor:
        return torch.cat([hidden[:, 0], hidden[:, 1:].mean(1), hidden[:, -1]], 1)

    def encode(self, steps: Tensor, context: Tensor) -> Tensor:
        return self.pool(self.hidden(steps, context))
