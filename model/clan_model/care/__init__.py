"""What is known of a resident's days."""

from clan_model.care.behaviour import Behaviour, behaviour_in
from clan_model.care.presence import PLAIN_ACTIVITIES, Presence, Use

__all__ = ["PLAIN_ACTIVITIES", "Behaviour", "Presence", "Use", "behaviour_in"]
