"""Finds a night's sleep in a home's signs of life. Its settings were chosen on the CASAS flats hh101 to hh105.

Times and lengths are in minutes.
"""

from collections.abc import Iterator
from itertools import pairwise

from clan_model.care.signs import (
    BATHROOM,
    BEDROOM,
    BEGINS_IN_BEDROOM,
    ENDS_AT_REST,
    ENDS_IN_BEDROOM,
    EXIT,
    KITCHEN,
    LONE,
    PLACES,
    Signs,
)
from clan_model.core.times import Span

_SETTLED = 3
"""A stay in the bedroom begins and ends with dressing. That is over at the first pause this long."""
_ASLEEP = 30
"""A stay with a pause this long is sleep."""
_DOZING = 10
"""Between two sleeps, so is a stay this long, however restless."""
AWAKE = 90
"""Sleeps further apart are not one night's."""
_LEAST_NIGHT = 90
_ABOUT = KITCHEN | EXIT | ENDS_AT_REST


def without_strays(signs: Signs) -> Signs:
    """Leaves out lone firings in the day rooms, where the resident was in the bedroom both before and after."""
    kept: Signs = []
    strays: Signs = []
    for sign in signs:
        bits = sign[1]
        if bits & LONE and not bits & (BEDROOM | BATHROOM) and kept and kept[-1][1] & ENDS_IN_BEDROOM:
            strays.append(sign)
            continue
        if strays and (not bits & BEGINS_IN_BEDROOM or _has_trail(kept[-1][0], strays)):
            kept += strays
        kept.append(sign)
        strays = []
    return kept + strays


def _has_trail(left: int, strays: Signs) -> bool:
    """Whether they begin as the bedroom's signs end, and go on as someone who sits up would."""
    return len(strays) > 2 and strays[0][0] - left <= _SETTLED


def _leading_to_bedroom(signs: Signs) -> list[bool]:
    """For each sign, whether the resident is next seen in the bedroom, but for the bathroom and the hall."""
    leads, is_leading = [], False
    for _, bits in reversed(signs):
        leads.append(is_leading)
        is_leading = bool(bits & BEGINS_IN_BEDROOM or (is_leading and not bits & _ABOUT))
    return leads[::-1]


def _stays(signs: Signs) -> Iterator[list[Span]]:
    """The pauses of each stay in the bedroom. Its sensor may miss someone who goes back to bed."""
    stay: list[Span] = []
    for ((start, bits), (end, _)), leads in zip(pairwise(signs), _leading_to_bedroom(signs), strict=False):
        if stay and bits & PLACES != BEDROOM:
            yield stay
            stay = []
        if bits & ENDS_IN_BEDROOM or (leads and end - start >= _ASLEEP and not bits & (ENDS_AT_REST | EXIT)):
            stay.append((start, end))
    if stay:
        yield stay


def find_night(signs: Signs, evening: int, noon: int) -> list[Span]:
    """The sleeps of the longest night that begins between these two, if there was one."""
    nights: list[list[Span]] = []
    dozes: list[Span] = []
    for stay in _stays(signs):
        still = [(start, end) for start, end in stay if end - start >= _SETTLED]
        if not still or not evening <= still[0][0] < noon:
            continue
        sleep = still[0][0], still[-1][1]
        if all(end - start < _ASLEEP for start, end in still):
            if minutes_of([sleep]) >= _DOZING:
                dozes.append(sleep)
            continue
        if nights and sleep[0] - nights[-1][-1][1] <= AWAKE:
            nights[-1] += [*dozes, sleep]
        else:
            nights.append([sleep])
        dozes = []
    longest = max(nights, key=minutes_of, default=[])
    return longest if minutes_of(longest) >= _LEAST_NIGHT else []


def minutes_of(spans: list[Span]) -> int:
    return sum(end - start for start, end in spans)
