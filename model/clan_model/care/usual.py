"""What is usual for one resident. The console's ranges and `routine_change` both come from here."""

from collections.abc import Iterable, Mapping
from datetime import datetime, time

import numpy as np
from msgspec import Struct

from clan_model.care.daily_stats import LEAST_DAYS
from clan_model.core.messages import DayRow
from clan_model.core.times import zone_named

MEASURES = (
    "night_bathroom_visits",
    "sleep_minutes",
    "went_to_bed",
    "got_up",
    "kitchen_visits",
    "bathroom_visits",
    "outings",
    "minutes_out",
    "active_minutes",
)

_WHOLE_DAY = 22 * 60
"""Minutes heard. The shortest day has 23 hours."""


class Usual(Struct, frozen=True):
    """The 10th, 50th and 90th percentiles."""

    low: int
    median: int
    high: int


def measures_of(row: DayRow) -> dict[str, int]:
    """Those of a whole day that could be told. A time is in minutes by the clock from the date's midnight."""
    if not row.is_complete or row.covered_minutes < _WHOLE_DAY:
        return {}
    found, zone = {}, zone_named(row.timezone)
    for name in MEASURES:
        value = getattr(row, name)
        if isinstance(value, datetime):
            # Two times in one zone are subtracted as its clocks read them.
            value = int((value.astimezone(zone) - datetime.combine(row.date, time(), zone)).total_seconds()) // 60
        if value is not None:
            found[name] = value
    return found


def usual_of(days: Iterable[Mapping[str, int]], measure: str) -> Usual | None:
    values = [day[measure] for day in days if measure in day]
    if len(values) < LEAST_DAYS:
        return None
    return Usual(*np.percentile(values, (10, 50, 90), method="nearest").tolist())
