"""Trains the parallel LSTMs with adversarial perturbations (algorithm 1) and on their own labels (algorithm 2)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.networks import LstmDesign, SequenceRecogniser
from clan_training.fit.config import LabellerConfig
from clan_training.fit.recognisers.supervised import SupervisedTrainer, label_loss
from clan_training.fit.recognisers.training_set import Learnt, TrainingSet, answers
from clan_training.progress import Progress

_EPSILON = 0.05
"""A perturbation's length, as a share of the batch's mean length."""
_CONFIDENT = 0.8
_RATE = 8e-3


def adversarial_loss(recogniser: SequenceRecogniser, steps: Tensor, context: Tensor, activity: Tensor) -> Tensor:
    """Equation 8, with the worst perturbation taken to first order."""
    inputs = [steps.detach().requires_grad_(), context.detach().requires_grad_()]
    clean = label_loss(recogniser, inputs[0], inputs[1], activity)
    steps, context = (
        x.detach() + _EPSILON * x.detach().flatten(1).norm(dim=1).mean() * F.normalize(slope.flatten(1)).view_as(x)
        for x, slope in zip(inputs, torch.autograd.grad(clean, inputs, retain_graph=True), strict=True)
    )
    return (clean + label_loss(recogniser, steps, context, activity)) / 2


def learn_lstm(data: TrainingSet, config: LabellerConfig, progress: Progress) -> Learnt:
    design = LstmDesign()
    recogniser = data.ready(design.build(data.layout, len(data.activities)))
    trainer = SupervisedTrainer(
        recogniser, data, _RATE, progress, adversarial_loss if config.adversarial else label_loss
    )
    activity, unlabelled = data.activity.masked_fill(data.held, -1), ~data.labelled & ~data.held
    trainer.fit(activity, config.steps // 2)
    if config.unlabelled and unlabelled.any():
        confidence, guess = answers(recogniser, data.windows[unlabelled]).softmax(1).max(1)
        activity[unlabelled] = guess.masked_fill(confidence < _CONFIDENT, -1)
    return Learnt(recogniser, design, trainer.finish(activity, config.steps // 2))
