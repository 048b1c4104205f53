"""The parts that a table's columns can play, and the names that say which."""

import re
from collections.abc import Sequence

from clan_training.data.readers.source import Source

ROLES = {
    "time": (
        *("time", "timestamp", "datetime", "eventtime", "lastchanged", "ts", "date"),
        *("lastupdated", "createdat", "recordedat"),
    ),
    "home": ("home", "homeid", "house", "flat", "patientid", "residentid"),
    "sensor": ("sensor", "sensorid", "sensorname", "entityid"),
    "attribute": (
        *("attribute", "attributename", "eventname", "property", "capability", "metric", "measurement"),
        *("parameter", "variable", "field", "quantity", "datapoint"),
    ),
    "value": ("value", "state", "reading", "sensorvalue", "eventvalue", "newstate", "newvalue", "val", "status"),
    "activity": ("activity", "label", "activitylabel", "activityname"),
    "start": ("start", "starttime", "begin", "from", "begintime", "starttimestamp", "startedat", "startdate"),
    "end": ("end", "endtime", "stop", "to", "stoptime", "endtimestamp", "endedat", "enddate"),
    "place": ("place", "room", "area", "zone", "location", "locationname"),
    "type": ("type", "sensortype", "devicetype", "kind"),
}
"""By `column_key`, the likeliest first."""

_UNIT_MS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1e3),
    **dict.fromkeys(("ms", "millis", "milliseconds"), 1.0),
    **dict.fromkeys(("us", "\u03bcs", "micros", "microseconds"), 1e-3),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-6),
    **dict.fromkeys(("min", "mins", "minutes"), 6e4),
}
_UNIT = "|".join(_UNIT_MS)
_QUALIFIED_TIME = re.compile(
    rf"(local|utc|unix|epoch|elapsed|relative)?(time|timestamp|datetime)(elapsed)?(in)?"
    rf"({_UNIT}|local|iso|unix|epoch|(utc|gmt)\d*|[ymdhs]{{10,}})?"
    rf"|elapsed({_UNIT})?|(seconds|milliseconds|millis)elapsed|(t|epoch|uptime)({_UNIT})"
)
_WORDS = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+")
_BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def named(columns: Sequence[str], keys: Sequence[str]) -> list[str]:
    """The columns that have one of these keys, in the order of the keys."""
    by_key = {column_key(column): column for column in reversed(columns)}
    return [by_key[key] for key in keys if key in by_key]


def find_column(source: Source, columns: Sequence[str], role: str) -> str | None:
    if given := source.options.columns.get(role):
        return next(iter(named(columns, [column_key(given)])), None)
    found = named(columns, ROLES[role])
    if role == "time":
        qualified = [column for column in columns if names_a_time(column) and column not in found]
        # Beside a time of day such as `Time (UTC)`, a `date` is only the day.
        clocks = [column for column in qualified if not _counts_elapsed(column)]
        found = [*clocks, *found] if found and column_key(found[0]) == "date" else [*found, *clocks, *qualified]
    return next(iter(found), None)


def names_a_time(column: str) -> bool:
    """Also with its unit, zone or format, as in `Time (s)` and `timestamp_utc`."""
    key = column_key(column)
    return key in ROLES["time"] or bool(_QUALIFIED_TIME.fullmatch(key))


def _counts_elapsed(column: str) -> bool:
    return "elapsed" in column_key(column) or unit_ms(column) is not None


def unit_ms(column: str) -> float | None:
    """Of the unit of time that a column's name has among its words."""
    if ":" in column:  # A format, such as hh:mm:ss.
        return None
    return next((_UNIT_MS[word] for word in map(str.casefold, _WORDS.findall(column)) if word in _UNIT_MS), None)


def split_unit(column: str) -> tuple[str, str | None]:
    """`Pressure (hPa)` is `Pressure` and `hPa`."""
    match = _BRACKETED.fullmatch(column)
    return (match[1], match[2]) if match else (column, None)
