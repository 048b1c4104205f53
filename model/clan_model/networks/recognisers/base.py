"""The one interface of the recognisers, and how one joins a novelty network."""

import math
from abc import ABC, abstractmethod

import torch
import torch.nn.functional as F
from msgspec import Struct
from torch import Tensor, nn

from clan_model.events.layout import Layout
from clan_model.networks.inputs import input_for
from clan_model.networks.verdict import Verdict

_MOST_TOKENS = 16


class Recogniser(nn.Module, ABC):
    """Batch x channels x steps, as the engine cuts them, to logits whose softmax is the confidence."""

    temperature: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.input_layer = input_for(layout)
        self.register_buffer("temperature", torch.ones(()))

    @abstractmethod
    def evidence(self, windows: Tensor) -> Tensor:
        """Batch x activities, before calibration."""

    def forward(self, windows: Tensor) -> Tensor:
        return self.evidence(windows) / self.temperature

    def set_temperature(self, temperature: float) -> None:
        self.temperature.fill_(temperature)


class Blueprint(Struct, frozen=True, tag_field="name"):
    """What the manifest needs to rebuild a recogniser before its weights are loaded."""

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)


class SequenceBlueprint(Blueprint, frozen=True):
    summary: bool = False
    """Whether the context is the input layer's whole summary, with the plain features."""


class SequenceRecogniser(Recogniser):
    """An encoder under a softmax layer. It reads long windows a few steps at a time."""

    def __init__(self, layout: Layout, size: int, activities: int, design: SequenceBlueprint) -> None:
        super().__init__(layout)
        self.reads_summary = design.summary
        self.context_size = self.input_layer.summary_size if design.summary else self.input_layer.context_size
        self.stride = math.ceil(self.input_layer.steps / _MOST_TOKENS)
        self.out = nn.Sequential(nn.Dropout(0.3), nn.Linear(size, activities))

    @abstractmethod
    def encode(self, steps: Tensor, context: Tensor) -> Tensor:
        """Batch x rows x steps and batch x context give batch x size."""

    def read(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The steps and the context."""
        inputs = self.input_layer(windows)
        return inputs.steps, self.input_layer.summary(inputs) if self.reads_summary else inputs.context

    def classify(self, steps: Tensor, context: Tensor) -> Tensor:
        logits: Tensor = self.out(self.encode(steps, context))
        return logits

    def evidence(self, windows: Tensor) -> Tensor:
        return self.classify(*self.read(windows))

    def tokens(self, steps: Tensor) -> Tensor:
        """Batch x rows x steps gives batch x tokens x (rows x `stride`)."""
        padded = F.pad(steps, (-steps.shape[2] % self.stride, 0))
        tokens: Tensor = padded.unflatten(2, (-1, self.stride)).transpose(1, 2).flatten(2)
        return tokens


class Labelled(nn.Module):
    """A novelty network whose activities come from a recogniser."""

    def __init__(self, network: nn.Module, recogniser: Recogniser) -> None:
        super().__init__()
        self.network, self.recogniser = network, recogniser

    def forward(self, windows: Tensor) -> Verdict:
        verdict: Verdict = self.network(windows)
        return verdict._replace(logits=self.recogniser(windows))
