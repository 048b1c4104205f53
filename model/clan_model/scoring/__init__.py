"""Runs bundles over windows."""

from clan_model.scoring.detector import Detector, Scores, choose_device
from clan_model.scoring.registry import ModelRegistry

__all__ = ["Detector", "ModelRegistry", "Scores", "choose_device"]
