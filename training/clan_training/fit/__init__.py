"""From windows to a bundle."""

from clan_training.fit.config import DefaultConfig, LabellerConfig
from clan_training.fit.train import TrainOptions, train_bundle, window_to_ms

__all__ = ["DefaultConfig", "LabellerConfig", "TrainOptions", "train_bundle", "window_to_ms"]
