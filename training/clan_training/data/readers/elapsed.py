"""Times that count from the start of a recording, or from when a device was switched on."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from statistics import median_low

import polars as pl

from clan_model.core import EARLIEST_MS, LATEST_MS, SECOND_MS, TIME_RANGE, to_datetime
from clan_training.data.readers.numbers import STOPWATCH, as_number, stopwatch_ms
from clan_training.data.readers.roles import counts_elapsed, unit_ms
from clan_training.data.readers.shapes import LEAST_ROWS
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.takes import BETWEEN_TAKES_MS, INVENTED_START_MS
from clan_training.data.readers.timestamps import SERIAL_DAYS, UNIX_UNITS_MS, UNIX_UNTIL_MS

_ROWS_TRIED = 100
_SAMPLING_STEPS_S = (0.001, 0.5)
"""Steps of this size can only be seconds. In milliseconds they would be faster than any wearable."""
_COARSEST_SERIAL_DIGITS = 3
"""A spreadsheet's date needs more decimals than these to hold a minute."""
_COUNT = re.compile(r"[-+]?[0-9]{1,20}([.,][0-9]*)?([eE][-+]?[0-9]{1,2})?")
_RENAME = "rename it `time (s)`, `time (ms)`, `time (us)`, `time (ns)` or `time (min)`"


def read_elapsed(source: Source, rows: pl.DataFrame, name: str) -> pl.DataFrame | None:
    """With `time` in milliseconds since the count began, or None if the column called `name` holds dates."""
    texts = rows["time"].head(_ROWS_TRIED).drop_nulls().to_list()
    if texts and all(re.match(STOPWATCH, text) for text in texts):
        if not counts_elapsed(name):
            raise source.error(
                f"the column {name} holds times of day with no date; add a column `date`, "
                "or rename it `elapsed` if the day does not matter"
            )
        elapsed_ms = stopwatch_ms("time")
    elif unit := _unit_of_count(source, texts, name):
        elapsed_ms = as_number("time") * unit
    else:
        return None
    rows = rows.with_columns(elapsed=elapsed_ms.round().cast(pl.Int64, strict=False))
    usable = pl.col("elapsed").abs() < LATEST_MS - INVENTED_START_MS - EARLIEST_MS
    rows = source.drop(rows, ~usable.fill_null(False), "the elapsed time is not a number", "time")
    source.note("has elapsed times, so it was laid out from the year 2000")
    source.zones_named.add(True)
    return _without_restarts(source, rows.with_columns(time="elapsed").drop("elapsed"))


def _unit_of_count(source: Source, texts: list[str], name: str) -> float | None:
    """In milliseconds. None if the texts are no count, but dates, Unix times or a spreadsheet's days."""
    numbers = sorted(float(text.replace(",", ".")) for text in texts if _COUNT.fullmatch(text))
    if 2 * len(numbers) <= len(texts):
        return None
    middle, unit = median_low(numbers), unit_ms(name)
    if unit:
        return unit if middle * unit < EARLIEST_MS else None
    if middle * SECOND_MS >= EARLIEST_MS:
        _check_unix_time(source, middle, name)
        return None
    if SERIAL_DAYS[0] <= middle <= SERIAL_DAYS[1]:
        if len(numbers) < LEAST_ROWS or any(round(number, _COARSEST_SERIAL_DIGITS) != number for number in numbers):
            return None
        raise source.error(
            f"the column {name} may count elapsed time or a spreadsheet's days; {_RENAME}, or save it as dates"
        )
    steps = [later - earlier for earlier, later in pairwise(numbers) if later > earlier]
    if not steps or not _SAMPLING_STEPS_S[0] <= round(median_low(steps), 6) <= _SAMPLING_STEPS_S[1]:
        raise source.error(f"the column {name} seems to count elapsed time, and names no unit; {_RENAME}")
    source.note(f"took the column {name} for seconds")
    return SECOND_MS


def _check_unix_time(source: Source, number: float, name: str) -> None:
    """A device that has been on for days counts as high as a Unix time of the last century."""
    unix_ms = number * next((unit for unit in UNIX_UNITS_MS if number * unit <= UNIX_UNTIL_MS), 0)
    if not EARLIEST_MS <= unix_ms < LATEST_MS:
        raise source.error(f"the column {name} is no Unix time, which {TIME_RANGE}; if it is elapsed, {_RENAME}")
    if unix_ms < INVENTED_START_MS:
        source.note(f"the column {name} gives the year {to_datetime(int(unix_ms)):%Y}; if it is elapsed, {_RENAME}")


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
