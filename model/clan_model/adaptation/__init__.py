"""What each home learns on top of a bundle: its own bank, its threshold, and carers' lessons."""

from clan_model.adaptation.exemplars import Evidence, Exemplar
from clan_model.adaptation.home_bank import HomeBank
from clan_model.adaptation.lessons import in_force
from clan_model.adaptation.recent import Noted, Recent, Sketch
from clan_model.adaptation.threshold import CHARGE_MS, LEARNING_DAYS, cost_of

__all__ = [
    "CHARGE_MS",
    "LEARNING_DAYS",
    "Evidence",
    "Exemplar",
    "HomeBank",
    "Noted",
    "Recent",
    "Sketch",
    "cost_of",
    "in_force",
]
