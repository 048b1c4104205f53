"""Tables with a row for each time that a sensor was on."""

import polars as pl

from clan_model.core import DAY_MS
from clan_model.events import is_on, read_value
from clan_training.data.readers.numbers import as_number, stopwatch_ms
from clan_training.data.readers.roles import UNIT_MS, unit_ms
from clan_training.data.readers.source import Source
from clan_training.data.readers.timestamps import read_times
from clan_training.data.recording import Label

BY_THE_CLOCK = "ends by the clock"
"""A column that is true where the end has no day of its own, so that it may lie past midnight."""

_WITH_UNIT = r"^([0-9]+(?:\.[0-9]+)?)\s?([a-z]+)$"
_LONGEST_MS = 365 * DAY_MS


def with_bounds(source: Source, rows: pl.DataFrame, duration: str | None) -> pl.DataFrame:
    """With `start` and `end` in Unix milliseconds. `duration` is the file's name for that column, if it has one."""
    rows = read_times(source, rows, "start")
    rows = _ended_by_duration(source, rows, duration) if duration else _with_read_ends(source, rows)
    return source.drop(rows, (pl.col("end") < pl.col("start")).fill_null(False), "it ends before it starts", "sensor")


def _ended_by_duration(source: Source, rows: pl.DataFrame, name: str) -> pl.DataFrame:
    unit = unit_ms(name)
    if unit is None and rows.select(as_number("duration").is_not_null().any()).item():
        raise source.error(f"the column {name} names no unit; rename it `duration (s)`, `(ms)` or `(min)`")
    number, word = (pl.col("duration").str.extract(_WITH_UNIT, group) for group in (1, 2))
    worded_ms = number.cast(pl.Float64) * word.replace_strict(UNIT_MS, default=None)
    length_ms = pl.coalesce(stopwatch_ms("duration"), worded_ms, as_number("duration") * (unit or 0))
    unread = pl.col("duration").is_not_null() & ~(length_ms.abs() <= _LONGEST_MS).fill_null(False)
    rows = source.drop(rows, unread, "the duration is not a number, or is over a year", "duration")
    return rows.with_columns(end=pl.col("start") + length_ms.round().cast(pl.Int64))


def _with_read_ends(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    ended = read_times(source, rows.drop_nulls("end"), "end")
    past_midnight = pl.col(BY_THE_CLOCK) & (pl.col("end") < pl.col("start"))
    ended = ended.with_columns(end=pl.when(past_midnight).then(pl.col("end") + DAY_MS).otherwise("end"))
    return pl.concat([ended, rows.filter(pl.col("end").is_null()).cast({"end": pl.Int64})]).sort("line")


def labels_of_spans(rows: pl.DataFrame) -> list[Label]:
    if "activity" not in rows.columns:
        return []
    return [Label(*row) for row in rows.select("home", "start", "end", "activity").drop_nulls().iter_rows()]


def events_of_spans(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    """A sensor is on from each start to its end. One with no end is still on."""
    sensor = "home", "sensor"
    on_words = [text for text in rows["value"].drop_nulls().unique() if is_on(read_value(text))]
    switches = pl.col("value").is_in(on_words).fill_null(True).all().over(sensor)
    rows = rows.sort("start", maintain_order=True).with_columns(switches=switches)
    if not rows["switches"].all():
        source.note("took the rows that have a value of their own for readings at their start")
    # Where spans overlap, the sensor stays on until the last of them ends.
    reach, following = pl.col("end").cum_max().over(sensor), pl.col("start").shift(-1).over(sensor)
    rows = rows.with_row_index("span").with_columns(reach=reach, last=(following >= reach).fill_null(True))
    starts = rows.select("span", *sensor, time="start", value=pl.when("switches").then(pl.lit("on")).otherwise("value"))
    ends = rows.filter("switches", "last").select("span", *sensor, time="reach", value=pl.lit("off")).drop_nulls("time")
    return pl.concat([starts, ends]).sort("span", maintain_order=True).drop("span")
