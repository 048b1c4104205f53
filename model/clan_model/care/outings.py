"""Finds the times out in a home's signs of life. Times and lengths are in minutes."""

from clan_model.care.signs import BATHROOM, BEDROOM, EXIT, LONE, Signs
from clan_model.core.times import Span

_LEAST = 5
_UNCONFIRMED = 15
"""So long a quiet after the door is taken for an outing, until a sign without the door shows that it was none."""
_LEAVING = 1
"""Movement this soon after the door is its own room's sensor seeing the resident go."""
_STRAYS, _STRAY_EVERY, _STRAYS_APART = 3, 20, 2
"""An empty home may have a few lone firings, or one in so many minutes, but not in quick succession."""


def find_outings(signs: Signs, until: int) -> list[Span]:
    """An outing is a quiet with an exit at each end. The last may go on."""
    outings = []
    door = left = latest = strays = 0
    for minute, bits in signs:
        if bits & EXIT:
            if door and minute - left >= _LEAST:
                outings.append((left, minute))
            door, left, strays = minute, minute, 0
        elif door and minute - door <= _LEAVING and not bits & (BEDROOM | BATHROOM):
            left = minute
        elif door and bits & LONE and minute - latest > _STRAYS_APART:
            strays += 1
            if strays > max(_STRAYS, (minute - left) // _STRAY_EVERY):
                door = 0
        else:
            door = 0
        latest = minute
    if door and until - left >= _UNCONFIRMED:
        outings.append((left, until))
    return outings
