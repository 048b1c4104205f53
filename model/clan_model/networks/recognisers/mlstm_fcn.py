"""MLSTM-FCN (Karim et al.), the best model in Abboud et al.'s study of micro-environments."""

import torch
from torch import Tensor, nn

from clan_model.events.layout import Layout
from clan_model.networks.recognisers.base import SequenceBlueprint, SequenceRecogniser

_LONG_STEPS = 32
_SQUEEZE = 8


class MlstmFcnDesign(SequenceBlueprint, frozen=True, tag="mlstm-fcn"):
    width: int = 48
    cells: int = 8

    def build(self, layout: Layout, activities: int) -> "MlstmFcn":
        return MlstmFcn(layout, activities, self)


class SqueezeExcite(nn.Module):
    """Weighs each filter by the whole window's mean responses."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.Linear(width, width // _SQUEEZE), nn.ReLU(), nn.Linear(width // _SQUEEZE, width), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        gate: Tensor = self.gate(x.mean(2))
        return x * gate[..., None]


def convolution(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv1d(inputs, outputs, kernel, stride, kernel // 2), nn.BatchNorm1d(outputs), nn.ReLU())


class MlstmFcn(SequenceRecogniser):
    """Three convolutions and their mean, beside an LSTM that takes one whole channel at each step."""

    def __init__(self, layout: Layout, activities: int, design: MlstmFcnDesign) -> None:
        super().__init__(layout, 3 * design.width + design.cells, activities, design)
        width, stride = design.width, 1 + (self.input_layer.steps > _LONG_STEPS)
        self.convolutions = nn.Sequential(
            convolution(self.input_layer.rows, width, 8, stride),
            SqueezeExcite(width),
            convolution(width, 2 * width, 5, stride),
            SqueezeExcite(2 * width),
            convolution(2 * width, width, 3, 1),
        )
        self.lstm = nn.LSTM(self.input_layer.steps, design.cells, batch_first=True)
        self.read_context = nn.Sequential(nn.Linear(self.context_size, 2 * width), nn.ReLU())

    def encode(self, steps: Tensor, context: Tensor) -> Tensor:
        return torch.cat([self.convolutions(steps).mean(2), self.lstm(steps)[0][:, -1], self.read_context(context)], 1)
