"""The whole job from Python: read recordings, train a bundle, cut windows, and get results and alerts."""

from clan_training.api import Scored, Windows, cut_windows, read, score, score_in_batches, train
from clan_training.data.recording import Recording

__all__ = ["Recording", "Scored", "Windows", "cut_windows", "read", "score", "score_in_batches", "train"]
