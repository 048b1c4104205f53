"""Tables of events: a row for each reading, a column for each sensor, or a row for each time that a sensor was on."""

import re
from collections.abc import Mapping

import polars as pl

from clan_model.core import DAY_MS
from clan_model.events import MAX_NAME_LENGTH, ON_WORDS
from clan_training.data.readers.elapsed import read_elapsed
from clan_training.data.readers.home_assistant import is_history_export, without_statistics
from clan_training.data.readers.numbers import as_number, with_plain_numbers
from clan_training.data.readers.roles import ROLES, column_key, find_column, split_unit, unit_ms
from clan_training.data.readers.shapes import Shape, check_wide, missing_column, shape_of
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.tables import read_table
from clan_training.data.readers.timestamps import read_times
from clan_training.data.recording import Label, SensorHints

_CONTROL = r"[\x00-\x1f\x7f]"
_CLOCK = r"^\d{1,2}:"
_ZONE_IN_NAME = re.compile(r"(?i)(?:utc|gmt) ?(?:([+-])(\d\d?):?(\d\d)?)?(?![a-z])")
_NAMES_ITS_ZONE = r"(?i):\d\d(?:[.,]\d+)?\s*(?:[AP]M)?\s*(?:Z|UTC|GMT|[+-]\d\d)"


def read_event_table(source: Source) -> Part:
    table = read_table(source, "time", "start")
    shape = shape_of(source, table)
    channels = {f"channel {at}": column for at, column in enumerate(shape.channels)}
    rows = _named(source, _by_role(source, table, shape, channels), "home")
    if "start" in shape.roles:
        return _read_spans(source, rows, shape)

    elapsed = read_elapsed(source, rows, shape.roles["time"])
    rows = read_times(source, rows, "time") if elapsed is None else elapsed
    marks = rows.select("home", "time", "activity") if "activity" in shape.roles else None
    if channels:
        if "sensor" not in shape.roles:
            check_wide(source, rows, channels)
        rows = _a_row_for_each_cell(rows, shape, channels, tidy_names=elapsed is not None)
    else:
        rows = _with_full_names(source, rows, shape)
    rows = with_plain_numbers(source, _named(source, rows, "sensor"))
    if source.options.format == "auto" and is_history_export(table.columns):
        rows = without_statistics(source, rows)
    events = rows.select("home", "sensor", "time", "value")
    return Part(
        events, marks=marks, hints=_hints(rows), device=shape.device, dated=elapsed is None, folder=source.path.parent
    )


def _by_role(source: Source, table: pl.DataFrame, shape: Shape, channels: Mapping[str, str]) -> pl.DataFrame:
    """The table with its columns named after their roles."""
    columns = {"home": pl.lit(source.options.home), "sensor": pl.lit(source.stem), "value": pl.lit(None, pl.String)}
    columns |= {role: pl.col(column) for role, column in (shape.roles | dict(channels)).items()}
    if shape.qualifier:
        columns["qualifier"] = pl.col(shape.qualifier)
    for role in shape.roles.keys() & {"time", "start", "end"}:
        columns[role] = _moment(shape.roles[role], shape.roles.get("date"))
    if "end" in shape.roles:
        columns["ends by the clock"] = _clock(shape.roles["end"]).str.contains(_CLOCK)
    return table.select("line", **columns)


def _clock(column: str) -> pl.Expr:
    """A spreadsheet gives a time of day with its own first day."""
    return pl.col(column).str.replace(r"^1899-12-3[01] ", "")


def _moment(column: str, date: str | None) -> pl.Expr:
    """A column of times, with the day that another column holds, and the zone that its name gives."""
    time = pl.col(column)
    if date:
        day, clock = pl.col(date).str.strip_suffix(" 00:00:00"), _clock(column)
        time = pl.when(clock.str.contains(_CLOCK)).then(pl.concat_str(day, clock, separator=" ")).otherwise(time)
    if zone := _ZONE_IN_NAME.search(column):
        sign, hours, minutes = zone.groups()
        offset = f" {sign}{hours:0>2}:{minutes or '00'}" if sign else " UTC"
        bare = time.str.contains(":") & ~time.str.contains(_NAMES_ITS_ZONE)
        time = pl.when(bare).then(time + offset).otherwise(time)
    return time


def _a_row_for_each_cell(
    rows: pl.DataFrame, shape: Shape, channels: Mapping[str, str], tidy_names: bool
) -> pl.DataFrame:
    """`tidy_names` takes their units off, so that `Acceleration x (m/s^2)` is an axis."""
    names = dict(channels)
    if tidy_names:
        tidy = {key: split_unit(name)[0] for key, name in channels.items()}
        names = tidy if len(set(tidy.values())) == len(tidy) else names
    kept = [column for column in rows.columns if column not in ("value", *channels)]
    cells = rows.drop("value").unpivot(list(channels), index=kept, variable_name="channel").drop_nulls("value")
    sensor = pl.col("channel").replace_strict(names)
    units = {key: unit for key, name in channels.items() if (unit := split_unit(name)[1]) and not unit.isdecimal()}
    if units:
        cells = cells.with_columns(unit=pl.col("channel").replace_strict(units, default=None))
    if "sensor" in shape.roles:
        sensor = pl.concat_str("sensor", sensor, separator=".")
    return cells.with_columns(sensor=sensor)


def _with_full_names(source: Source, rows: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    """A device that reports several things, or a name that is used in several rooms, is several sensors."""
    sensor = pl.col("sensor")
    if "attribute" in shape.roles:
        kind = pl.coalesce("attribute", *(["type"] if "type" in shape.roles else []))
        return rows.with_columns(sensor=pl.coalesce(sensor + "." + pl.col("attribute"), sensor), type=kind)
    if not shape.qualifier:
        return rows
    source.note(f"told apart the sensors that share a name by the column {shape.qualifier}")
    qualifier = pl.col("qualifier")
    is_place = column_key(shape.qualifier) in ROLES["place"]
    full = qualifier + "." + sensor if is_place else sensor + "." + qualifier
    shared = qualifier.is_not_null() & (qualifier.drop_nulls().n_unique().over("home", "sensor") > 1)
    return rows.with_columns(sensor=pl.when(shared).then(full).otherwise(sensor))


def _hints(rows: pl.DataFrame) -> dict[str, SensorHints]:
    fields = [name for name in SensorHints._fields if name in rows.columns]
    if not fields:
        return {}
    latest = rows.group_by("sensor", maintain_order=True).agg(pl.col(fields).drop_nulls().last())
    hints = {row.pop("sensor"): SensorHints(**row) for row in latest.iter_rows(named=True)}
    return {sensor: own for sensor, own in hints.items() if any(own)}


def _read_spans(source: Source, rows: pl.DataFrame, shape: Shape) -> Part:
    """A sensor is on from each start to its end. One with no end is still on."""
    rows = _named(source, _with_full_names(source, rows, shape), "sensor")
    rows = with_plain_numbers(source, _with_ends(source, read_times(source, rows, "start"), shape))
    rows = source.drop(rows, (pl.col("end") < pl.col("start")).fill_null(False), "it ends before it starts", "sensor")
    labelled = (
        rows.drop_nulls(["activity", "end"]) if "activity" in shape.roles else rows.clear().with_columns(activity=None)
    )
    labels = [Label(*row) for row in labelled.select("home", "start", "end", "activity").iter_rows()]

    sensor = "home", "sensor"
    switches = pl.col("value").fill_null("on").str.to_lowercase().is_in([*ON_WORDS, "1"]).all().over(sensor)
    rows = rows.sort("start", maintain_order=True).with_columns(switches=switches)
    if not rows["switches"].all():
        source.note("took the rows that have a value of their own for readings at their start")
    # Where spans overlap, the sensor stays on until the last of them ends.
    reach, following = pl.col("end").cum_max().over(sensor), pl.col("start").shift(-1).over(sensor)
    rows = rows.with_row_index("span").with_columns(reach=reach, last=(following >= reach).fill_null(True))
    starts = rows.select("span", *sensor, time="start", value=pl.when("switches").then(pl.lit("on")).otherwise("value"))
    ends = rows.filter("switches", "last").select("span", *sensor, time="reach", value=pl.lit("off")).drop_nulls("time")
    events = pl.concat([starts, ends]).sort("span", maintain_order=True).drop("span")
    return Part(events, labels, hints=_hints(rows))


def _with_ends(source: Source, rows: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    if duration := shape.roles.get("duration"):
        if (unit := unit_ms(duration)) is None:
            raise source.error(f"the column {duration} names no unit; rename it `duration (s)`, `(ms)` or `(min)`")
        rows = source.drop(rows, as_number("duration").is_null(), "the duration is not a number", "duration")
        return rows.with_columns(
            end=pl.col("start") + (as_number("duration") * unit).round().cast(pl.Int64, strict=False)
        )
    ended = read_times(source, rows.drop_nulls("end"), "end")
    past_midnight = pl.col("ends by the clock") & (pl.col("end") < pl.col("start"))
    ended = ended.with_columns(end=pl.when(past_midnight).then(pl.col("end") + DAY_MS).otherwise("end"))
    return pl.concat([ended, rows.filter(pl.col("end").is_null()).cast({"end": pl.Int64})]).sort("line")


def read_label_table(source: Source, homes: list[str]) -> list[Label]:
    """Without a home column, the labels are those of the data's only home."""
    table = read_table(source, "start")
    columns = {"home": pl.lit(homes[0])}
    for role in ("start", "end", "activity", "home"):
        if column := find_column(source, table.columns, role):
            columns[role] = _moment(column, None) if role in ("start", "end") else pl.col(column)
        elif role != "home":
            raise missing_column(source, table, role)
        elif len(homes) > 1:
            raise source.error(f"needs a home column, because the data has {len(homes)} homes")
    rows = _named(source, table.select("line", **columns), "activity")
    rows = source.drop(rows, ~pl.col("home").is_in(homes).fill_null(False), "the data has no such home", "home")
    rows = read_times(source, read_times(source, rows, "start"), "end")
    rows = source.drop(rows, pl.col("end") < pl.col("start"), "the label ends before it starts", "activity")
    return [Label(*row) for row in rows.select("home", "start", "end", "activity").iter_rows()]


def _named(source: Source, rows: pl.DataFrame, column: str) -> pl.DataFrame:
    bad = pl.col(column).is_null() | (pl.col(column).str.len_chars() > MAX_NAME_LENGTH)
    rows = source.drop(rows, bad, f"the {column} is empty or over {MAX_NAME_LENGTH} characters", column)
    if column == "activity":
        return rows
    # The service refuses such names, so a bundle that had one could not be fed.
    return source.drop(rows, pl.col(column).str.contains(_CONTROL), f"the {column} holds a control character", column)
