"""Trains an encoder under a softmax layer on labels."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.networks import MlstmFcnDesign, SequenceRecogniser
from clan_training.fit.augment import vary
from clan_training.fit.confidence import Rehearsal
from clan_training.fit.config import LabellerConfig
from clan_training.fit.head import LABEL_SMOOTHING
from clan_training.fit.recognisers.training_set import Learnt, TrainingSet, batches, descend
from clan_training.progress import Progress

_LAST_SHARE, _LAST_PACE = 0.2, 1 / 3
"""The share of the steps, and of the rate, with which the validation windows are learnt at the end."""
_MLSTM_FCN_RATE = 6e-3

Loss = Callable[[SequenceRecogniser, Tensor, Tensor, Tensor], Tensor]
"""Takes a batch's steps, context and labels."""


def label_loss(recogniser: SequenceRecogniser, steps: Tensor, context: Tensor, activity: Tensor) -> Tensor:
    return F.cross_entropy(recogniser.classify(steps, context), activity, label_smoothing=LABEL_SMOOTHING)


@dataclass(frozen=True)
class SupervisedTrainer:
    recogniser: SequenceRecogniser
    data: TrainingSet
    rate: float
    progress: Progress
    loss: Loss = label_loss

    def fit(self, activity: Tensor, steps: int, pace: float = 1.0) -> None:
        def loss(rows: Tensor) -> Tensor:
            front = self.recogniser.input_layer
            return self.loss(self.recogniser, *front.sequence(vary(front, self.data.windows[rows])), activity[rows])

        draws = batches(activity, max(steps, 1))
        descend(self.recogniser, draws, loss, self.rate * pace, self.progress, "Learning activities")

    def finish(self, activity: Tensor, steps: int) -> Rehearsal:
        """Learns without the validation windows, answers them, and then learns briefly from them too."""
        self.fit(activity.masked_fill(self.data.held, -1), steps)
        rehearsal = self.data.rehearse(self.recogniser)
        everything = torch.where(self.data.held, self.data.activity, activity)
        self.fit(everything, round(_LAST_SHARE * steps), _LAST_PACE)
        return rehearsal


def learn_mlstm_fcn(data: TrainingSet, config: LabellerConfig, progress: Progress) -> Learnt:
    design = MlstmFcnDesign()
    recogniser = data.ready(design.build(data.layout, len(data.activities)))
    return Learnt(
        recogniser,
        design,
        SupervisedTrainer(recogniser, data, _MLSTM_FCN_RATE, progress).finish(data.activity, config.steps),
    )
