"""Reads a column of times, however people spell them, and refuses to guess where they are ambiguous."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import polars as pl

from clan_model.core import DAY_MS, EARLIEST_MS, HOUR_MS, LATEST_MS, MINUTE_MS, SECOND_MS, TIME_RANGE, to_ms, zone_named
from clan_training.data.readers.numbers import as_number
from clan_training.data.readers.source import Source

_PARTS = (
    r"(?i)^(?<date>.+?)[T\s,_]+(?<hour>\d{1,2}):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d)(?:[.,:](?<fraction>\d+))?)?"
    r"\s*(?<half>[AP]M)?\s*(?<zone>Z|UTC|GMT)?(?:(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?)?$"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.\d+)?(Z?)")
SERIAL_DAYS = (30_000, 80_000)
"""Spreadsheets count days from 1900. These are the years 1982 to 2119."""
UNIX_UNITS_MS = (1e3, 1.0, 1e-3, 1e-6)
UNIX_UNTIL_MS = 1e14
"""A Unix time is in the largest unit that keeps it below this."""
_SERIAL_OF_1970 = 25_569
_CLEAR_DATES = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_ORDERED_DATES = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
_WEEKDAY_OR_ORDINAL = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b")


def read_times(source: Source, rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """Replaces a text column by Unix milliseconds. Rows whose time cannot be read are left out and noted.

    Rows that were newest first are turned round, since those with the same time count in their order.
    """
    text, number = rows[column], rows.select(as_number(column)).to_series()
    if not number.null_count():
        clock = _counted(text, number)
    else:
        clock = _spelt(source, text)
        if number.null_count() < len(number):
            counted = _counted(text, number)
            clock = clock.with_columns(pl.coalesce(name, counted[name]) for name in clock.columns)
    if _is_newest_first(clock["zoned"].fill_null(clock["naive"])):
        rows, clock = rows.reverse(), clock.reverse()
    naive, times = clock["naive"], clock["zoned"]
    if times.null_count() < len(times):
        source.zones_named.add(True)
    if naive.null_count() < len(naive):
        source.zones_named.add(False)
        times = times.fill_null(_localise(source, rows, naive))
    usable = times.is_between(EARLIEST_MS, LATEST_MS, "left")
    if not usable.null_count() and usable.all():
        return rows.with_columns(times.alias(column))
    rows = rows.with_columns(milliseconds=times)
    cause = f"the {column} is not a date with a time of day that exists in {source.options.timezone}"
    rows = source.drop(rows, times.is_null(), cause, column)
    rows = source.drop(rows, ~usable.drop_nulls(), f"the {column} {TIME_RANGE}", column)
    return rows.with_columns(pl.col("milliseconds").alias(column)).drop("milliseconds")


def _is_newest_first(times: pl.Series) -> bool:
    """One step back may only be autumn's."""
    steps = times.diff()
    return (steps < 0).sum() > max((steps > 0).sum(), 1)


def _spelt(source: Source, text: pl.Series) -> pl.DataFrame:
    """Milliseconds: `zoned` where the text names its zone, and `naive`, by the wall clock, where it does not."""
    # Most files are in ISO 8601 throughout, which polars reads faster than any pattern.
    if iso := _ISO.fullmatch(text[0] or ""):
        times = text.str.to_datetime(f"%Y-%m-%d{iso[1]}%H:%M:%S%.f{iso[2]}", time_unit="ms", strict=False, cache=False)
        if not times.null_count():
            wall, none = times.dt.epoch("ms"), pl.lit(None, pl.Int64)
            return pl.select(naive=none, zoned=wall) if iso[2] else pl.select(naive=wall, zoned=none)
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    # Spreadsheets write midnight as a bare date. Dates alone are too coarse to be events.
    if 0 < parts["date"].null_count() < len(text):
        parts = parts.with_columns(date=pl.coalesce("date", text))
    dates = _read_dates(source, parts["date"].drop_nulls().unique(maintain_order=True).to_list())

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    afternoon = (pl.col("half").str.to_uppercase() == "PM").cast(pl.Int64)
    hour = pl.when(pl.col("half").is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * afternoon)
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    clock = parts.select(
        wall=pl.col("date").replace_strict(dates, default=None, return_dtype=pl.Int64)
        + pl.when(hour <= 24).then(hour) * HOUR_MS
        + number("minute") * MINUTE_MS
        + number("second") * SECOND_MS
        + pl.col("fraction").fill_null("").str.pad_end(3, "0").str.head(3).cast(pl.Int64)
        - sign * (number("hours") * HOUR_MS + number("minutes") * MINUTE_MS),
        names_zone=pl.col("zone").is_not_null() | pl.col("sign").is_not_null(),
    )
    return clock.select(naive=pl.when(~pl.col("names_zone")).then("wall"), zoned=pl.when("names_zone").then("wall"))


def _counted(text: pl.Series, number: pl.Series) -> pl.DataFrame:
    """As `_spelt`. A spreadsheet's days are `naive`, and Unix times `zoned`."""
    is_serial = number.is_between(*SERIAL_DAYS)
    serial = ((number - _SERIAL_OF_1970) * DAY_MS).round().cast(pl.Int64, strict=False)
    return pl.select(naive=pl.when(is_serial).then(serial), zoned=pl.when(~is_serial).then(_unix(text, number)))


def _unix(text: pl.Series, value: pl.Series) -> pl.Series:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by size."""
    per_ms = pl.coalesce(pl.when(value <= UNIX_UNTIL_MS / unit).then(round(1 / unit, 3)) for unit in UNIX_UNITS_MS)
    # A float cannot hold nanoseconds, so whole numbers are divided as they are.
    whole = pl.when(per_ms >= 1).then(text.cast(pl.Int64, strict=False) // per_ms.cast(pl.Int64).clip(1))
    return pl.select(pl.coalesce(whole, (value / per_ms + 1e-3).floor().cast(pl.Int64, strict=False))).to_series()


@lru_cache(maxsize=16_384)
def _read_date(text: str, formats: tuple[str, ...]) -> int | None:
    if text.isdecimal() and SERIAL_DAYS[0] <= int(text[:9]) <= SERIAL_DAYS[1]:
        return (int(text) - _SERIAL_OF_1970) * DAY_MS
    words = " ".join(re.split(r"[\s,./-]+", _WEEKDAY_OR_ORDINAL.sub("", text))).strip()
    for pattern in formats:
        with suppress(ValueError):
            return to_ms(datetime.strptime(words, pattern).replace(tzinfo=UTC))
    return None


def _read_dates(source: Source, texts: list[str]) -> dict[str, int]:
    """The whole column settles whether the day or the month comes first."""
    dates = {text: date for text in texts if (date := _read_date(text, _CLEAR_DATES)) is not None}
    readings = {
        order: {text: date for text in texts if text not in dates and (date := _read_date(text, formats)) is not None}
        for order, formats in _ORDERED_DATES.items()
    }
    if source.options.date_order:
        return dates | readings[source.options.date_order]
    day_first, month_first = readings.values()
    if day_first == month_first or day_first.keys() > month_first.keys():
        return dates | day_first
    if month_first.keys() > day_first.keys():
        return dates | month_first
    example = next(text for text in texts if day_first.get(text) != month_first.get(text))
    raise source.error(f"dates such as {example!r} may be day-first or month-first; give --date-order dmy or mdy")


def _localise(source: Source, rows: pl.DataFrame, wall: pl.Series) -> pl.Series:
    """In autumn's repeated hour, the place where a home's times step back tells the two passes apart."""
    zone, choice = zone_named(source.options.timezone).key, source.options.repeated_hour
    if zone == "UTC":
        return wall
    moments = wall.cast(pl.Datetime("ms"))
    first = moments.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").dt.epoch("ms")
    second = moments.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null").dt.epoch("ms")
    repeated = (first != second).fill_null(False)
    if not repeated.any():
        return first
    night = ["home", pl.col("first") // DAY_MS]
    back = (pl.col("first").diff() < -MINUTE_MS).fill_null(False)
    passes = (
        rows.select("home", "line", first=first, second=second)
        .filter(repeated)
        .with_columns(turns=back.sum().over(night), later=back.cum_sum().over(night) > 0)
    )
    unclear = passes.filter(pl.col("turns") != 1)
    if unclear.height and not choice:
        raise source.error(
            f"line {unclear['line'][0]} falls in the hour that {zone} repeats in autumn, and the order of the rows "
            "does not say in which pass; give --repeated-hour first or second"
        )
    later = pl.when(pl.col("turns") == 1).then("later").otherwise(choice == "second")
    return first.scatter(
        repeated.arg_true(), passes.select(pl.when(later).then("second").otherwise("first")).to_series()
    )
