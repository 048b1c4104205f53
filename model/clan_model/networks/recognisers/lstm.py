"""*Semi-Supervised Adversarial Learning Using LSTM for Human Activity Recognition*, section 3.2."""

import torch
from torch import Tensor, nn

from clan_model.events.layout import Layout
from clan_model.networks.recognisers.base import SequenceBlueprint, SequenceRecogniser


class LstmDesign(SequenceBlueprint, frozen=True, tag="lstm"):
    width: int = 48
    streams: int = 3
    """The sensors are dealt, in order of name, into at most this many."""

    def build(self, layout: Layout, activities: int) -> "SyncLstm":
        return SyncLstm(layout, activities, self)


class SyncLstm(SequenceRecogniser):
    """A bidirectional LSTM for each stream (equations 1 to 6). Their outputs are summed for equation 7."""

    def __init__(self, layout: Layout, activities: int, design: LstmDesign) -> None:
        super().__init__(layout, 6 * design.width, activities, design)
        sensors = max(self.input_layer.sensor_of_row) + 1
        count = min(design.streams, sensors)
        stream_of_row = [sensor * count // sensors for sensor in self.input_layer.sensor_of_row]
        self.streams = [[row for row, own in enumerate(stream_of_row) if own == stream] for stream in range(count)]
        self.lstms = nn.ModuleList(
            nn.LSTM(len(rows) * self.stride, design.width, batch_first=True, bidirectional=True)
            for rows in self.streams
        )
        self.read_context = nn.Sequential(nn.Linear(self.context_size, 2 * design.width), nn.ReLU())

    def encode(self, steps: Tensor, context: Tensor) -> Tensor:
        outputs = [lstm(self.tokens(steps[:, rows]))[0] for lstm, rows in zip(self.lstms, self.streams, strict=True)]
        summed = torch.stack(outputs).sum(0)
        return torch.cat([summed.mean(1), summed[:, -1], self.read_context(context)], 1)
