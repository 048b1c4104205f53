"""Pre-trains the Transformer on windows alone (Hicks et al., section 2.1), and then fine-tunes it on labels."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clan_model.networks import FreshChance, Transformer, TransformerDesign, crop
from clan_training.fit.config import LabellerConfig
from clan_training.fit.recognisers.supervised import SupervisedTrainer
from clan_training.fit.recognisers.training_set import BATCH, Learnt, TrainingSet, descend
from clan_training.progress import Progress

_GAMMA = 1.0
_MASKED = 0.15
_RATE = 3e-3


class Pretext(nn.Module):
    """The decoder and the binary classifier, which are thrown away afterwards."""

    def __init__(self, encoder: Transformer, width: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.decode = nn.Linear(width, encoder.embed.in_features)
        self.decode_context = nn.Linear(width, encoder.embed_context.in_features)
        self.match = nn.Sequential(nn.Linear(6 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))

    def forward(self, steps: Tensor, context: Tensor) -> Tensor:
        """L = gamma L_a + L_c. Both views are decoded to the original, and half of the pairs are mismatched."""
        chance, steps, context = FreshChance(), steps.repeat(2, 1, 1), context.repeat(2, 1)
        views = crop(steps, chance, 0.8) * (chance.uniform(steps, steps.shape[1], 1) > _MASKED)
        hidden = self.encoder.hidden(views, context * (torch.rand_like(context) > _MASKED))
        rebuilt = _relative_error(self.decode(hidden[:, 1:]), self.encoder.tokens(steps))
        rebuilt += _relative_error(self.decode_context(hidden[:, 0]), context)

        first, second = self.encoder.pool(hidden).chunk(2)
        same = torch.arange(len(first), device=steps.device) % 2 == 0
        logits = self.match(torch.cat([first, torch.where(same[:, None], second, second.roll(1, 0))], 1))
        return _GAMMA * rebuilt / 2 + F.binary_cross_entropy_with_logits(logits[:, 0], same.float())


def _relative_error(rebuilt: Tensor, original: Tensor) -> Tensor:
    """Most of a home's readings are 0, so a plain mean square would be lost beside the other loss."""
    return F.mse_loss(rebuilt, original) / original.square().mean().clamp_min(0.01)


def learn_transformer(data: TrainingSet, config: LabellerConfig, progress: Progress) -> Learnt:
    design = TransformerDesign(summary=True)
    recogniser = data.ready(design.build(data.layout, len(data.activities)))
    if config.unlabelled:
        pretext, rows = Pretext(recogniser, design.width).to(data.held.device), (~data.held).nonzero()[:, 0]

        def loss(rows: Tensor) -> Tensor:
            total: Tensor = pretext(*recogniser.read(data.windows[rows]))
            return total

        descend(
            pretext, rows[torch.randint(len(rows), (config.steps, BATCH // 2))], loss, _RATE, progress, "Pre-training"
        )
    trainer = SupervisedTrainer(recogniser, data, _RATE, progress)
    trainer.fit(config.steps)
    return Learnt(recogniser, design, trainer.finish(config.steps))
