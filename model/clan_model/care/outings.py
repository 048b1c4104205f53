"""Finds the times out in a home's signs of life. Times and lengths are in minutes."""

from clan_model.care.signs import BATHROOM, BEDROOM, EXIT, LONE, Signs
from clan_model.core.times import Span

_LEAST = 5
_UNCONFIRMED = 15
"""So long a quiet after the door is taken for an outing, until a sign without the door shows that it was none."""
_AT_THE_DOOR = 3
"""Movement this near a use of the door is its own room's sensor seeing the resident go or come."""
_STRAYS, _STRAY_EVERY = 3, 20
"""An empty home may have a few lone firings, and one more in so many minutes."""
_WALK = 2
"""Firings that are no further apart are someone moving about."""


def find_outings(signs: Signs, until: int) -> list[Span]:
    """An outing is a quiet with an exit at each end. The last may go on."""
    outings = []
    door = left = strays = 0
    for at, (minute, bits) in enumerate(signs):
        if not door and not bits & EXIT:
            continue
        soon = signs[at : at + _AT_THE_DOOR + 1]
        if any(later - minute <= _AT_THE_DOOR and seen & EXIT for later, seen in soon):
            if door and minute - left >= _LEAST:
                outings.append((left, minute))
            door, left, strays = minute, minute, 0
        elif minute - door <= _AT_THE_DOOR and not bits & (BEDROOM | BATHROOM):
            left = minute
        elif bits & LONE and minute - signs[at - 1][0] > _WALK and strays < _STRAYS + (minute - left) // _STRAY_EVERY:
            strays += 1
        else:
            door = 0
    if door and until - left >= _UNCONFIRMED:
        outings.append((left, until))
    return outings
