"""Times that count from the start of a recording, or from when a device was switched on."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from clan_model.core import EARLIEST_MS, LATEST_MS, SECOND_MS
from clan_training.data.readers.numbers import as_number
from clan_training.data.readers.roles import unit_ms
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.takes import BETWEEN_TAKES_MS, INVENTED_START_MS
from clan_training.data.readers.timestamps import SERIAL_DAYS

_ROWS_TRIED = 100
_SAMPLING_STEPS_S = (0.001, 0.5)
"""Steps of this size can only be seconds. In milliseconds they would be faster than any wearable."""


def read_elapsed(source: Source, rows: pl.DataFrame, name: str) -> pl.DataFrame | None:
    """With `time` in milliseconds since the count began, or None if the column called `name` holds dates."""
    numbers = rows.head(_ROWS_TRIED).select(as_number("time")).to_series().drop_nulls()
    if 2 * len(numbers) <= min(rows.height, _ROWS_TRIED):
        return None
    middle, unit = numbers.sort()[len(numbers) // 2], unit_ms(name)
    if middle * (unit or SECOND_MS) >= EARLIEST_MS or (unit is None and SERIAL_DAYS[0] <= middle <= SERIAL_DAYS[1]):
        return None
    step = numbers.unique().sort().diff().median()
    if unit is None and not (
        isinstance(step, float) and _SAMPLING_STEPS_S[0] <= round(step, 6) <= _SAMPLING_STEPS_S[1]
    ):
        raise source.error(
            f"the column {name} seems to count elapsed time, and names no unit; "
            "rename it `time (s)`, `time (ms)` or `time (min)`"
        )
    rows = rows.with_columns(elapsed=(as_number("time") * (unit or SECOND_MS)).round().cast(pl.Int64, strict=False))
    usable = pl.col("elapsed").abs() < LATEST_MS - INVENTED_START_MS - EARLIEST_MS
    rows = source.drop(rows, ~usable.fill_null(False), "the time is not a number of the elapsed time", "time")
    source.note(f"has elapsed times{'' if unit else ', taken for seconds'}, so it was laid out from the year 2000")
    source.zones_named.add(True)
    return _without_restarts(source, rows.with_columns(time="elapsed").drop("elapsed"))


def _without_restarts(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    """Trials that share a file each count from nothing. Sorted by time, they would be mixed up."""
    back = pl.col("time").diff().over("home", "sensor") < -SECOND_MS
    if (restarts := rows.filter(back)).height:
        raise source.error(
            f"the elapsed time steps back at line {restarts['line'][0]}; put each recording in a file of its own, "
            "or name the column that tells people apart with --columns home=NAME"
        )
    return rows


@dataclass
class _Recording:
    """Files that were recorded at the same time."""

    zero_ms: int = 0
    free_ms: int = INVENTED_START_MS
    folder: Path | None = None
    sensors: set[str] = field(default_factory=set)


def one_after_another(parts: list[Part]) -> list[Part]:
    """Gives dates to each home's undated files. Those of one folder share a clock until a sensor comes again."""
    recordings: dict[str, _Recording] = defaultdict(_Recording)
    laid = []
    for part in parts:
        if part.dated or part.events is None:
            laid.append(part)
            continue
        spans = part.events.group_by("home").agg(pl.col("sensor").unique(), first=pl.min("time"), last=pl.max("time"))
        for home, sensors, first_ms, last_ms in spans.iter_rows():
            own = recordings[home]
            if not own.sensors or own.folder != part.folder or own.sensors.intersection(sensors):
                own.zero_ms = (own.free_ms // SECOND_MS - first_ms // SECOND_MS) * SECOND_MS
                own.folder, own.sensors = part.folder, set()
            own.sensors.update(sensors)
            own.free_ms = max(own.free_ms, own.zero_ms + last_ms + BETWEEN_TAKES_MS + SECOND_MS)
        zeros = {home: recordings[home].zero_ms for home in spans["home"]}
        dated = pl.col("time") + pl.col("home").replace_strict(zeros, default=None, return_dtype=pl.Int64)
        marks = None if part.marks is None else part.marks.with_columns(dated).drop_nulls("time")
        laid.append(replace(part, events=part.events.with_columns(dated), marks=marks))
    return laid
