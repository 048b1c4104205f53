"""What is known of a resident's days."""

from clan_model.care.behaviour import Behaviour, behaviour_in
from clan_model.care.carer_rules import MAX_RULES, CarerRule, GivenRules, SavedRule, check_sensors, read_rules
from clan_model.care.diary import KEPT_ROWS
from clan_model.care.presence import PLAIN_ACTIVITIES, Presence, Use
from clan_model.care.usual import MEASURES, Usual, measures_of, usual_of

__all__ = [
    "KEPT_ROWS",
    "MAX_RULES",
    "MEASURES",
    "PLAIN_ACTIVITIES",
    "Behaviour",
    "CarerRule",
    "GivenRules",
    "Presence",
    "SavedRule",
    "Use",
    "Usual",
    "behaviour_in",
    "check_sensors",
    "measures_of",
    "read_rules",
    "usual_of",
]
