"""Trains an encoder under a softmax layer on labels."""

import math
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
from clan_training.fit.recognisers.training_set import BATCH, Learnt, TrainingSet, batches, descend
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

    def fit(self, steps: int, pace: float = 1.0, guesses: Tensor | None = None) -> None:
        """Learns without the validation windows. `guesses` are labels for unlabelled windows, and -1 for the rest."""
        self._descend(self.data.activity.masked_fill(self.data.held, -1), guesses, steps, pace)

    def finish(self, steps: int, guesses: Tensor | None = None) -> Rehearsal:
        """After `steps` in all, answers the validation windows, and then learns briefly from them too."""
        rehearsal = self.data.rehearse(self.recogniser)
        self._descend(self.data.activity, guesses, round(_LAST_SHARE * steps), _LAST_PACE)
        return rehearsal

    def _descend(self, activity: Tensor, guesses: Tensor | None, steps: int, pace: float) -> None:
        steps = max(steps, 1)
        if guesses is None:
            draws = batches(activity, steps)
        else:
            # Guesses never outnumber the labels in a batch, or a few labels would be lost among them.
            guessed = math.ceil(BATCH * min(float((~self.data.labelled).float().mean()), 0.5))
            draws = torch.cat([batches(activity, steps, BATCH - guessed), batches(guesses, steps, guessed)], 1)
            activity = torch.maximum(activity, guesses)

        def loss(rows: Tensor) -> Tensor:
            varied = vary(self.recogniser.input_layer, self.data.windows[rows])
            return self.loss(self.recogniser, *self.recogniser.read(varied), activity[rows])

        descend(self.recogniser, draws, loss, self.rate * pace, self.progress, "Learning activities")


def learn_mlstm_fcn(data: TrainingSet, config: LabellerConfig, progress: Progress) -> Learnt:
    design = MlstmFcnDesign(summary=True)
    recogniser = data.ready(design.build(data.layout, len(data.activities)))
    trainer = SupervisedTrainer(recogniser, data, _MLSTM_FCN_RATE, progress)
    trainer.fit(config.steps)
    return Learnt(recogniser, design, trainer.finish(config.steps))
