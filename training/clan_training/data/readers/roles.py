"""The parts that a table's columns can play, and the names that say which."""

import re
from collections.abc import Sequence
from functools import lru_cache

from clan_training.data.readers.source import Source

ROLES = {
    "time": (
        *("time", "timestamp", "datetime", "eventtime", "lastchanged", "ts", "date"),
        *("lastupdated", "lastupdatedts", "createdat", "recordedat"),
    ),
    "home": ("home", "homeid", "house", "flat", "patientid", "residentid"),
    "sensor": ("sensor", "sensorid", "sensorname", "entityid"),
    "attribute": (
        *("attribute", "attributename", "eventname", "property", "capability", "metric", "measurement"),
        *("parameter", "variable", "field", "quantity", "datapoint", "reading"),
    ),
    "value": ("value", "state", "reading", "sensorvalue", "eventvalue", "newstate", "newvalue", "val", "status"),
    "activity": ("activity", "label", "activitylabel", "activityname"),
    "start": ("start", "starttime", "begin", "from", "started", "ontime", "timeon", "opened", "activated"),
    "end": (
        *("end", "endtime", "stop", "to", "ended", "stopped", "finish", "finished", "until"),
        *("offtime", "timeoff", "closed", "deactivated"),
    ),
    "place": ("place", "room", "area", "zone", "location", "locationname"),
    "type": ("type", "sensortype", "devicetype", "kind"),
}
"""By `column_key`, the likeliest first."""

_HINTS = {
    "name": ("friendlyname", "displayname"),
    "device_class": ("deviceclass",),
    "state_class": ("stateclass",),
    "unit": ("unit", "units", "unitofmeasurement"),
    "attributes": ("attributes", "sharedattrs"),
}
HINT_COLUMNS = {"place": ROLES["place"], "type": ROLES["type"], **_HINTS}
"""These say what a sensor is. `attributes` are Home Assistant's, in JSON."""
PEOPLE = ("subject", "subjectid", "participant", "participantid", "user", "userid", "personid", "wearer")

_DEVICE = re.compile(
    r"(device|node|mote|kit|station|logger|entity|item)(name|label)?|location(name)?|serial(number|no)?|mac(address)?"
    r"|(device|sensor|node|mote|kit|station|logger|monitor|module|unit|meter|feed)(id|index|number|no|serial)"
)
_REMARK = re.compile(r"(note|remark|comment)s?|description(text)?")
_ABOUT_THE_DEVICE = re.compile(r"model|(firmware|hardware)(ver|version)?|(sensor|device|location)type|units?")
_ROW_NUMBERS = ("", "index", "row", "line", "record", "no", "nr", "seq", "sequence", "unnamed0")
_ID = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$")

UNIT_MS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1e3),
    **dict.fromkeys(("ms", "millis", "milliseconds"), 1.0),
    **dict.fromkeys(("us", "\u03bcs", "micros", "microseconds"), 1e-3),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-6),
    **dict.fromkeys(("min", "mins", "minutes"), 6e4),
    **dict.fromkeys(("h", "hrs", "hours"), 3.6e6),
}
_UNIT = "|".join(UNIT_MS)
_QUALIFIER = rf"({_UNIT}|local|iso|unix|epoch|(utc|gmt)\d*|[ymdhs]{{6,}}a?)"
_QUALIFIED_TIME = re.compile(
    rf"(local|utc|unix|epoch|elapsed|relative)?(time|timestamp|datetime)(elapsed)?(in)?{_QUALIFIER}?|timestampfor.*"
    rf"|elapsed({_UNIT})?|(seconds|milliseconds|millis)elapsed|(t|epoch|uptime)({_UNIT})|unix"
)
_PERHAPS_TIME = ("t", "seconds", "secs", "millis", "milliseconds", "micros")
"""Beside any other time, `T` is a temperature."""
_WORDS = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+")
_BRACKETED = re.compile(r"(.+?)\s*[(\[\uff08]([^()\[\]]+)[)\]\uff09]")


@lru_cache(maxsize=4_096)
def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def named(columns: Sequence[str], keys: Sequence[str]) -> list[str]:
    """The columns that have one of these keys, in the order of the keys."""
    by_key = {column_key(column): column for column in reversed(columns)}
    return [by_key[key] for key in keys if key in by_key]


def find_column(source: Source, columns: Sequence[str], role: str) -> str | None:
    if given := source.options.columns.get(role):
        return given if given in columns else next(iter(named(columns, [column_key(given)])), None)
    found = named(columns, ROLES[role])
    if role == "time":
        found = _times(columns, found)
    elif role in ("start", "end"):
        found += _bounds(columns, role)
    return next(iter(found), None)


def _times(columns: Sequence[str], plain: list[str]) -> list[str]:
    qualified = [column for column in columns if names_a_time(column) and column not in plain]
    qualified.sort(key=lambda column: "local" in column_key(column))
    clocks = [column for column in qualified if not counts_elapsed(column)]
    # Beside a time of day such as `Time (UTC)`, a `date` is only the day.
    if plain and column_key(plain[0]) == "date":
        return [*clocks, *plain]
    return [*plain, *clocks, *qualified, *named(columns, _PERHAPS_TIME)]


def _bounds(columns: Sequence[str], role: str) -> list[str]:
    """Such as `started_at` and `End time (UTC)`. A date comes last, since another column may have its time of day."""
    pattern = rf"({'|'.join(ROLES[role])})(at|ts|time|timestamp|datetime|date)?{_QUALIFIER}?"
    found = [column for column in columns if re.fullmatch(pattern, column_key(column))]
    return sorted(found, key=lambda column: column_key(column).endswith("date"))


def names_a_time(column: str) -> bool:
    """Also with its unit, zone or format, as in `Time (s)` and `timestamp_utc`."""
    key = column_key(column)
    return column_key(split_unit(column)[0]) in ROLES["time"] or bool(_QUALIFIED_TIME.fullmatch(key))


def counts_elapsed(column: str) -> bool:
    return "elapsed" in column_key(column) or unit_ms(column) is not None


def names_a_device(column: str) -> bool:
    return bool(_DEVICE.fullmatch(column_key(column)))


def names_a_remark(column: str) -> bool:
    return bool(_REMARK.fullmatch(column_key(column)))


def names_no_reading(column: str) -> bool:
    """Remarks, ids, row numbers, second clocks, and what a device says of itself."""
    key = column_key(column)
    about = key in _ROW_NUMBERS or _ABOUT_THE_DEVICE.fullmatch(key) or _ID.search(column)
    return bool(about) or names_a_remark(column) or names_a_time(column)


def unit_ms(column: str) -> float | None:
    """Of the unit of time that a column's name has among its words."""
    if ":" in column or column_key(column).startswith("timestampfor"):  # A format such as h:mm:ss, or a period.
        return None
    return next((UNIT_MS[word] for word in map(str.casefold, _WORDS.findall(column)) if word in UNIT_MS), None)


def split_unit(column: str) -> tuple[str, str | None]:
    """`Pressure (hPa)` is `Pressure` and `hPa`."""
    match = _BRACKETED.fullmatch(column)
    return (match[1], match[2]) if match else (column, None)
