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
    INTO_BED,
    KITCHEN,
    LONE,
    OUT_OF_BED,
    PLACES,
    Signs,
)
from clan_model.core.times import Span

_SETTLED = 3
"""A stay in the bedroom begins and ends with dressing. That is over at the first pause this long."""
_ASLEEP = 20
"""A stay with a pause this long is sleep."""
_DOZING = 10
"""Between two sleeps, so is a stay this long, however restless."""
AWAKE = 90
"""Sleeps further apart are not one night's."""
_LEAST_NIGHT = 90
_ON_THE_WAY, _IN_THERE = 3, 10
_ABOUT = KITCHEN | EXIT | ENDS_AT_REST


def _as_the_bed_says(signs: Signs) -> Signs:
    """Once a bed's sensor has spoken, only someone in that bed is asleep, and no stray firing gets them out of it."""
    kept, bed = [], 0
    for minute, bits in signs:
        bed = bits & (INTO_BED | OUT_OF_BED) or bed
        if bits & INTO_BED:
            kept.append((minute, bits | ENDS_IN_BEDROOM))
        elif bed == OUT_OF_BED:
            kept.append((minute, bits & ~(BEGINS_IN_BEDROOM | ENDS_IN_BEDROOM)))
        elif bed and bits & BEDROOM:
            kept.append((minute, BEDROOM | BEGINS_IN_BEDROOM | ENDS_IN_BEDROOM))
        elif not bed or not bits & LONE:
            kept.append((minute, bits))
    return kept


def without_strays(signs: Signs) -> Signs:
    """Leaves out lone firings in other rooms, where the resident was in the bedroom both before and after."""
    kept: Signs = []
    strays: Signs = []
    signs = _as_the_bed_says(signs)
    for at, sign in enumerate(signs):
        bits = sign[1]
        may_be_stray = bits & LONE and not bits & BEDROOM and kept and kept[-1][1] & ENDS_IN_BEDROOM
        if may_be_stray and not (bits & BATHROOM and _is_borne_out(signs, at)):
            strays.append(sign)
            continue
        is_in_bedroom = bits & BEGINS_IN_BEDROOM or (bits & BATHROOM and not bits & _ABOUT)
        if strays and (not is_in_bedroom or _has_trail(kept[-1][0], strays)):
            kept += strays
        kept.append(sign)
        strays = []
    return kept + strays


def _is_borne_out(signs: Signs, at: int) -> bool:
    """One firing in the bathroom may be all of a visit, but then someone is seen on the way there or back."""
    near = signs[max(0, at - 1) : at] + signs[at + 1 : at + 2]
    return any(abs(minute - signs[at][0]) <= (_IN_THERE if bits & BATHROOM else _ON_THE_WAY) for minute, bits in near)


def _has_trail(left: int, strays: Signs) -> bool:
    """Whether they begin as the bedroom's signs end, and come as often as those of someone who sits up."""
    first, last = strays[0][0], strays[-1][0]
    return len(strays) > 2 and first - left <= _SETTLED and last - first < _ASLEEP * len(strays)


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
