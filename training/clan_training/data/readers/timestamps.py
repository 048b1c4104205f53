"""Reads a column of times, however people spell them, and refuses to guess where they are ambiguous."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import polars as pl

from clan_model.core import DAY_MS, EARLIEST_MS, HOUR_MS, LATEST_MS, MINUTE_MS, TIME_RANGE, to_ms, zone_named
from clan_training.data.readers.numbers import as_number
from clan_training.data.readers.source import Source

_PARTS = (
    r"(?i)^(?<date>.+?)[T\s,_]+(?<hour>\d{1,2}):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d)(?:[.,](?<fraction>\d+))?)?"
    r"\s*(?<half>[AP]M)?\s*(?<zone>Z|UTC|GMT)?(?:(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?)?$"
)
SERIAL_DAYS = (30_000, 80_000)
"""Spreadsheets count days from 1900. These are the years 1982 to 2119."""
_SERIAL_OF_1970 = 25_569
_CLEAR_DATES = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_ORDERED_DATES = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
_WEEKDAY_OR_ORDINAL = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b")


def read_times(source: Source, rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """Replaces a text column by Unix milliseconds. Rows whose time cannot be read are left out and noted."""
    text = rows[column]
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    # Spreadsheets write midnight as a bare date. Dates alone are too coarse to be events.
    if parts["date"].is_not_null().any():
        parts = parts.with_columns(
            date=pl.coalesce("date", text),
            hour=pl.col("hour").fill_null("0"),
            minute=pl.col("minute").fill_null("0"),
        )
    dates = _read_dates(source, parts["date"].drop_nulls().unique(maintain_order=True).to_list())

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    afternoon = (pl.col("half").str.to_uppercase() == "PM").cast(pl.Int64)
    hour = pl.when(pl.col("half").is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * afternoon)
    offset = (number("hours") * HOUR_MS + number("minutes") * MINUTE_MS) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    clock = parts.select(
        wall=pl.col("date").replace_strict(dates, default=None, return_dtype=pl.Int64)
        + pl.when(hour <= 24).then(hour) * HOUR_MS
        + number("minute") * MINUTE_MS
        + number("second") * 1_000
        + pl.col("fraction").fill_null("").str.pad_end(3, "0").str.head(3).cast(pl.Int64)
        - offset,
        zoned=pl.col("zone").is_not_null() | pl.col("sign").is_not_null(),
    )
    plain = rows.select(as_number(column)).to_series()
    serial = pl.when(plain.is_between(*SERIAL_DAYS)).then((plain - _SERIAL_OF_1970) * DAY_MS).round()
    naive = clock.select(pl.coalesce(pl.when(~pl.col("zoned")).then("wall"), serial.cast(pl.Int64))).to_series()
    zoned = clock.select(pl.coalesce(pl.when("zoned").then("wall"), pl.when(naive.is_null()).then(_unix(text, plain))))
    source.zones_named.update(naive.is_null().filter(naive.is_not_null() | zoned.to_series().is_not_null()).unique())
    times = zoned.select(pl.coalesce(pl.first(), _localise(source, rows, naive)))
    rows = rows.with_columns(milliseconds=times.to_series())
    cause = f"the {column} is not a date with a time of day that exists in {source.options.timezone}"
    rows = source.drop(rows, pl.col("milliseconds").is_null(), cause, column)
    outside = ~pl.col("milliseconds").is_between(EARLIEST_MS, LATEST_MS, "left")
    rows = source.drop(rows, outside, f"the {column} {TIME_RANGE}", column)
    return rows.with_columns(pl.col("milliseconds").alias(column)).drop("milliseconds")


def _unix(text: pl.Series, value: pl.Series) -> pl.Series:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by size."""
    per_ms = pl.when(value > 1e17).then(1e6).when(value > 1e14).then(1e3).when(value > 1e11).then(1.0).otherwise(1e-3)
    # A float cannot hold nanoseconds, so whole numbers are divided as they are.
    whole = pl.when(per_ms >= 1).then(text.cast(pl.Int64, strict=False) // per_ms.cast(pl.Int64).clip(1))
    return pl.select(pl.coalesce(whole, (value / per_ms + 1e-3).floor().cast(pl.Int64, strict=False))).to_series()


def _read_date(text: str, formats: tuple[str, ...]) -> int | None:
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
