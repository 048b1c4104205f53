"""The many ways in which hubs say on and off."""

import re

from clan_model.events.events import OFF_WORDS, ON_WORDS, Value

_PAIRS = (
    "active:inactive,idle motion:still movement: moving:stationary presence:away occupancy:empty triggered:normal,ok "
    "tripped:reset,restored alarm: alert: wet:dry leak: smoke: unlocked:locked pressed:released running:stopped "
    "in_bed:out_of_bed high:low :shut,free an:aus ein: offen:geschlossen,zu ja:nein,nee aan:uit oui:non ouvert:ferme"
)
"""Words for on, and after the colon those for off."""

_NEGATION = re.compile(r"^(?:not|non|no|un|in)_?")


def _words(side: int) -> frozenset[str]:
    return frozenset(word for pair in _PAIRS.split() for word in pair.split(":")[side].split(",") if word)


_ON, _OFF = ON_WORDS | _words(0), OFF_WORDS | _words(1) | {"cleared"}


def is_on(value: Value) -> bool | None:
    """None for a value that is neither on nor off."""
    if not isinstance(value, str):
        return {0.0: False, 1.0: True}.get(value) if isinstance(value, float | int) else None
    word = re.sub(r"[\s-]+", "_", value)
    if word in _ON or word in _OFF:
        return word in _ON
    # As in `no motion`, `unoccupied`, `motion_detected` and `motion cleared`.
    if (positive := _NEGATION.sub("", word)) != word and _ON.issuperset(positive.split("_")):
        return False
    subject, _, state = word.rpartition("_")
    return state in _ON if subject in _ON and (state in _ON or state in _OFF) else None
