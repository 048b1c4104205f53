"""Trains an encoder under a softmax layer on labels."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.networks import MlstmFcnDesign, SequenceRecogniser
from clan_training.fit.augment import vary
from clan_training.fit.confidence import Rehearsal
from clan_training.fit.config import LabellerRecipe
from clan_training.fit.recognisers.lessons import Learnt, Lessons, batches, descend
from clan_training.progress import Progress

_LAST_SHARE = 0.2

Loss = Callable[[SequenceRecogniser, Tensor, Tensor, Tensor], Tensor]
"""Takes a batch's steps, context and labels."""


def label_loss(recogniser: SequenceRecogniser, steps: Tensor, context: Tensor, activity: Tensor) -> Tensor:
    return F.cross_entropy(recogniser.classify(steps, context), activity, label_smoothing=0.05)


@dataclass(frozen=True)
class Course:
    recogniser: SequenceRecogniser
    lessons: Lessons
    rate: float
    progress: Progress
    loss: Loss = label_loss

    def study(self, activity: Tensor, steps: int, pace: float = 1.0) -> None:
        def loss(rows: Tensor) -> Tensor:
            front = self.recogniser.front
            return self.loss(self.recogniser, *front.sequence(vary(front, self.lessons.windows[rows])), activity[rows])

        draws = batches(activity, max(steps, 1))
        descend(self.recogniser, draws, loss, self.rate * pace, self.progress, "Learning activities")

    def finish(self, activity: Tensor, steps: int) -> Rehearsal:
        """Learns without the validation windows, answers them, and then learns briefly from them too."""
        self.study(activity.masked_fill(self.lessons.held, -1), steps)
        rehearsal = self.lessons.rehearse(self.recogniser)
        everything = torch.where(self.lessons.held, self.lessons.activity, activity)
        self.study(everything, round(_LAST_SHARE * steps), 1 / 3)
        return rehearsal


def learn_mlstm_fcn(lessons: Lessons, recipe: LabellerRecipe, progress: Progress) -> Learnt:
    design = MlstmFcnDesign()
    recogniser = lessons.ready(design.build(lessons.layout, len(lessons.activities)))
    return Learnt(
        recogniser, design, Course(recogniser, lessons, 6e-3, progress).finish(lessons.activity, recipe.steps)
    )
