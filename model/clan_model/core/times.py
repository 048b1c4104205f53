"""Times are whole Unix milliseconds everywhere but at the edges, where these convert them."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from clan_model.core.arrays import Ints
from clan_model.core.errors import InputError

SECOND_MS = 1_000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

Span = tuple[int, int]
"""A start and an end."""

# An unset clock reports 1970, and event logs keep a time in 43 bits.
EARLIEST_MS = 365 * DAY_MS
LATEST_MS = 7_258_118_400_000
TIME_RANGE = "must lie between the years 1971 and 2199"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_ZONE_CHANGE_GRID_MS = 15 * MINUTE_MS
_NOT_PLACES = ("localtime", "posixrules", "factory", "posix", "right")
"""Files and folders among a machine's zones that mean something else on the next machine, and nothing to a browser."""


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise _unknown_zone(name) from None


def is_place(zone: str) -> bool:
    return zone.partition("/")[0].lower() not in _NOT_PLACES


def check_zone(name: str) -> None:
    """For a name that is being given. One that was stored before need only open."""
    if not is_place(zone_named(name).key):
        raise _unknown_zone(name)


def _unknown_zone(name: str) -> InputError:
    return InputError(f"unknown time zone {name!r}; use an IANA name such as Europe/London")


def to_ms(moment: datetime, zone: ZoneInfo | None = None, near_ms: int = 0) -> int:
    """A moment with no zone is read in `zone`. In autumn's repeated hour, the reading nearer `near_ms`."""
    if moment.tzinfo is not None:
        return (moment - _EPOCH) // _MILLISECOND
    first, second = (to_ms(moment.replace(tzinfo=zone or UTC, fold=fold)) for fold in (0, 1))
    return second if abs(second - near_ms) < min(abs(first - near_ms), HOUR_MS) else first


def seconds_to_ms(seconds: float) -> int:
    """Rounds down as `to_ms` does, allowing for the error of a binary fraction."""
    return int(seconds * SECOND_MS + 1e-3)


def to_datetime(time_ms: int) -> datetime:
    return _EPOCH + time_ms * _MILLISECOND


def local_ms(time_ms: Ints, zone: ZoneInfo) -> Ints:
    """What a wall clock in `zone` reads at each time, as milliseconds since its own 1970."""
    slots, slot_of = np.unique(time_ms // _ZONE_CHANGE_GRID_MS, return_inverse=True)
    offsets = [
        (to_datetime(slot * _ZONE_CHANGE_GRID_MS).astimezone(zone).utcoffset() or timedelta()) // _MILLISECOND
        for slot in slots.tolist()
    ]
    shifted: Ints = time_ms + np.array(offsets, np.int64)[slot_of]
    return shifted
