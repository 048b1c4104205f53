"""What each home learns on top of a bundle: its own bank, its threshold, and carers' lessons."""

from clan_model.adaptation.exemplars import Evidence, Exemplar
from clan_model.adaptation.home_bank import Memory
from clan_model.adaptation.threshold import LEARNING_DAYS

__all__ = ["LEARNING_DAYS", "Evidence", "Exemplar", "Memory"]
