"""Runs bundles over windows."""

from clan_model.scoring.detector import Detector, Scores, choose_device
from clan_model.scoring.registry import ModelRegistry, judges
from clan_model.scoring.starter import FIRST_DAYS, Starter

__all__ = ["FIRST_DAYS", "Detector", "ModelRegistry", "Scores", "Starter", "choose_device", "judges"]
