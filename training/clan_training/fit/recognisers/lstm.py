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
_TRUSTED = (0.4, 0.6, 0.8)
"""For each round of self-training, the share of each activity's guesses that is learnt from."""
_ROUND_PACE = 0.6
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


def surest_guesses(logits: Tensor, share: float) -> Tensor:
    """The surest `share` of each activity's guesses, and -1 for the rest. One bar for all would starve the rare."""
    confidence, guesses = logits.softmax(1).max(1)
    bars = logits.new_zeros(logits.shape[1])
    for activity in guesses.unique():
        bars[activity] = confidence[guesses == activity].quantile(1 - share)
    return guesses.masked_fill(confidence < bars[guesses], -1)


def learn_lstm(data: TrainingSet, config: LabellerConfig, progress: Progress) -> Learnt:
    design = LstmDesign(summary=True)
    recogniser = data.ready(design.build(data.layout, len(data.activities)))
    trainer = SupervisedTrainer(
        recogniser, data, _RATE, progress, adversarial_loss if config.adversarial else label_loss
    )
    unlabelled = ~data.labelled & ~data.held
    if not config.unlabelled or not unlabelled.any():
        trainer.fit(config.steps)
        return Learnt(recogniser, design, trainer.finish(config.steps))

    trainer.fit(config.steps // 2)
    guesses = torch.full_like(data.activity, -1)
    for share in _TRUSTED:
        guesses[unlabelled] = surest_guesses(answers(recogniser, data.windows[unlabelled]), share)
        trainer.fit(config.steps // 2 // len(_TRUSTED), _ROUND_PACE, guesses)
    return Learnt(recogniser, design, trainer.finish(config.steps, guesses))
