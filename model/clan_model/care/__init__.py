"""What is known of a resident's days."""

from clan_model.care.behaviour import Behaviour, behaviour_in
from clan_model.care.carer_rules import MAX_RULES, CarerRule, GivenRules, SavedRule, check_sensors, read_rules
from clan_model.care.presence import PLAIN_ACTIVITIES, Presence, Use

__all__ = [
    "MAX_RULES",
    "PLAIN_ACTIVITIES",
    "Behaviour",
    "CarerRule",
    "GivenRules",
    "Presence",
    "SavedRule",
    "Use",
    "behaviour_in",
    "check_sensors",
    "read_rules",
]
