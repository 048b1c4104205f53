"""From windows to a bundle."""

from clan_training.fit.config import DefaultRecipe, LabellerRecipe, PaperRecipe
from clan_training.fit.train import TrainOptions, train_bundle

__all__ = ["DefaultRecipe", "LabellerRecipe", "PaperRecipe", "TrainOptions", "train_bundle"]
