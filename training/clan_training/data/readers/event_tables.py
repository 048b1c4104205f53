"""Tables of events: a row for each reading, a column for each sensor, or a row for each time that a sensor was on."""

import re
from collections.abc import Mapping

import polars as pl

from clan_model.events import MAX_NAME_LENGTH
from clan_training.data.readers.elapsed import read_elapsed
from clan_training.data.readers.headers import find_header
from clan_training.data.readers.home_assistant import hints_in, is_history_export, without_statistics
from clan_training.data.readers.infer_shape import shape_of
from clan_training.data.readers.numbers import with_plain_numbers
from clan_training.data.readers.roles import ROLES, column_key, find_column, names_a_device, split_unit
from clan_training.data.readers.shapes import Shape, missing_column
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.spans import BY_THE_CLOCK, events_of_spans, labels_of_spans, with_bounds
from clan_training.data.readers.tables import read_table
from clan_training.data.readers.timestamps import read_times
from clan_training.data.readers.wide_tables import check_wide
from clan_training.data.recording import Label, SensorHints

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_CLOCK = r"^\d{1,2}:"
_ZONE_IN_NAME = re.compile(r"(?i)(?:utc|gmt|\((?=[+-]\d\d:)) ?(?:([+-])(\d\d?):?(\d\d)?)?(?![a-z])")
_NAMES_ITS_ZONE = r"(?i):\d\d(?:[.,]\d+)?\s*(?:[AP]M)?\s*(?:Z|UTC|GMT|[+-]\d\d)"


def read_event_table(source: Source) -> Part:
    table = read_table(source, "time", "start")
    shape = shape_of(source, table)
    channels = {f"channel {at}": column for at, column in enumerate(shape.channels)}
    rows = _with_full_names(source, _named(source, _by_role(shape, channels), "home"), shape)
    if "start" in shape.roles:
        rows = with_bounds(source, _named(source, rows, "sensor"), shape.roles.get("duration"))
        rows = with_plain_numbers(source, rows)
        return Part(events_of_spans(source, rows), labels_of_spans(rows), hints=_hints(rows))

    elapsed = read_elapsed(source, rows, shape.roles["time"])
    rows = read_times(source, rows, "time") if elapsed is None else elapsed
    marks = rows.select("home", "time", "activity") if "activity" in shape.roles else None
    hints = {}
    if channels and "sensor" not in shape.roles:
        check_wide(shape, rows, channels)
    if channels:
        names = _without_units(channels) if elapsed is not None else channels
        hints = {names[key]: SensorHints(unit=unit) for key, name in channels.items() if (unit := _unit_in(name))}
        rows = _a_row_for_each_cell(rows, names, of_devices="sensor" in shape.roles)
    rows = with_plain_numbers(source, _named(source, rows, "sensor"))
    if shape.is_guessed and is_history_export(table.columns):
        rows = without_statistics(source, rows)
    return Part(
        rows.select("home", "sensor", "time", "value"),
        marks=marks,
        hints=hints | _hints(rows),
        device=shape.device,
        dated=elapsed is None,
        folder=source.path.parent,
    )


def _by_role(shape: Shape, channels: Mapping[str, str]) -> pl.DataFrame:
    """The table with its columns named after their roles."""
    source, roles = shape.source, shape.roles
    columns = {"home": pl.lit(source.options.home), "sensor": pl.lit(source.stem), "value": pl.lit(None, pl.String)}
    columns |= {role: pl.col(column) for role, column in (roles | dict(channels)).items()}
    if shape.qualifier:
        columns["qualifier"] = pl.col(shape.qualifier)
    for role in roles.keys() & {"time", "start"}:
        columns[role] = _moment(roles[role], roles.get("date"))
    if "end" in roles:
        columns["end"] = _moment(roles["end"], roles.get("end date") or roles.get("date"))
        columns[BY_THE_CLOCK] = _clock(roles["end"]).str.contains(_CLOCK) & pl.lit("end date" not in roles)
    return shape.table.select("line", **columns)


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


def _unit_in(column: str) -> str | None:
    """A number in brackets only counts the columns of one name."""
    unit = split_unit(column)[1]
    return None if unit is None or unit.isdecimal() else unit


def _without_units(channels: Mapping[str, str]) -> Mapping[str, str]:
    """So that `Acceleration x (m/s^2)` is an axis."""
    names = {key: split_unit(name)[0] for key, name in channels.items()}
    return names if len(set(names.values())) == len(names) else channels


def _a_row_for_each_cell(rows: pl.DataFrame, names: Mapping[str, str], of_devices: bool) -> pl.DataFrame:
    kept = ["line", "home", "time"]
    if of_devices:
        kept += [column for column in ("sensor", *SensorHints._fields) if column in rows.columns]
    cells = rows.select(*kept, *names).unpivot(list(names), index=kept, variable_name="channel").drop_nulls("value")
    channel = pl.col("channel").replace_strict(names)
    return cells.with_columns(sensor=pl.concat_str("sensor", channel, separator=".") if of_devices else channel)


def _with_full_names(source: Source, rows: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    """A device that reports several things, or a name that is used in several rooms, is several sensors."""
    sensor = pl.col("sensor")
    if "attribute" in shape.roles:
        kind = pl.coalesce("attribute", *(["type"] if "type" in shape.roles else []))
        rows = rows.with_columns(sensor=pl.coalesce(sensor + "." + pl.col("attribute"), sensor), type=kind)
    if not shape.qualifier:
        return rows
    source.note(f"told apart the sensors that share a name by the column {shape.qualifier}; --format long does not")
    qualifier = pl.col("qualifier")
    comes_first = column_key(shape.qualifier) in ROLES["place"] or names_a_device(shape.qualifier)
    full = qualifier + "." + sensor if comes_first else sensor + "." + qualifier
    shared = qualifier.is_not_null() & (qualifier.drop_nulls().n_unique().over("home", "sensor") > 1)
    return rows.with_columns(sensor=pl.when(shared).then(full).otherwise(sensor))


def _hints(rows: pl.DataFrame) -> dict[str, SensorHints]:
    """The last that is said of each sensor."""
    fields = [name for name in (*SensorHints._fields, "attributes") if name in rows.columns]
    if not fields:
        return {}
    hints = {}
    for row in rows.group_by("sensor").agg(pl.col(fields).drop_nulls().last()).iter_rows(named=True):
        sensor, own = row.pop("sensor"), hints_in(row.pop("attributes", None))
        hints[sensor] = own._replace(**{field: text for field, text in row.items() if text})
    return {sensor: hints[sensor] for sensor in sorted(hints) if any(hints[sensor])}


def read_label_table(source: Source, homes: list[str]) -> list[Label]:
    table = read_table(source, "start")
    found = {role: find_column(source, table.columns, role) for role in ("start", "end", "activity")}
    if not (start := found["start"]) or not (end := found["end"]) or not (activity := found["activity"]):
        raise missing_column(source, table, next(role for role, column in found.items() if not column))
    return _labels(source, table, homes, _moment(start, None), _moment(end, None), pl.col(activity))


def read_incident_table(source: Source, homes: list[str]) -> list[Label]:
    """A time for each, perhaps as a date and a time of day, or a start and an end. A bare list will do."""
    if source.is_typed or find_header(source, "time", "start"):
        table = read_table(source, "time", "start")
    else:
        lines = pl.DataFrame({"time": source.text.split("\n")}).with_row_index("line", 1)
        table = lines.with_columns(pl.col("time").str.strip_chars()).filter(pl.col("time").str.contains(r"\d"))
    time = find_column(source, table.columns, "start") or find_column(source, table.columns, "time")
    if not time:
        raise missing_column(source, table, "time")
    date = next((column for column in table.columns if column_key(column) == "date" and column != time), None)
    start, end = _moment(time, date), find_column(source, table.columns, "end")
    return _labels(source, table, homes, start, pl.coalesce(_moment(end or time, date), start), pl.lit("incident"))


def _labels(
    source: Source, table: pl.DataFrame, homes: list[str], start: pl.Expr, end: pl.Expr, activity: pl.Expr
) -> list[Label]:
    """Without a home column, they are those of the data's only home."""
    home = find_column(source, table.columns, "home")
    if not home and len(homes) > 1:
        raise source.error(f"needs a home column, because the data has {len(homes)} homes")
    rows = table.select(
        "line", home=pl.col(home) if home else pl.lit(homes[0]), start=start, end=end, activity=activity
    )
    rows = _named(source, rows, "activity")
    rows = source.drop(rows, ~pl.col("home").is_in(homes).fill_null(False), "the data has no such home", "home")
    rows = read_times(source, read_times(source, rows, "start"), "end")
    rows = source.drop(rows, pl.col("end") < pl.col("start"), "the label ends before it starts", "activity")
    return [Label(*row) for row in rows.select("home", "start", "end", "activity").iter_rows()]


def _named(source: Source, rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """Leaves out the rows whose name is unusable. A full stop after a known name is dropped."""
    names = set(rows[column].unique())
    if bad := [name for name in names if name is None or len(name) > MAX_NAME_LENGTH]:
        unusable = pl.col(column).is_in(bad, nulls_equal=True)
        rows = source.drop(rows, unusable, f"the {column} is empty or over {MAX_NAME_LENGTH} characters", column)
    if stopped := {name: name[:-1] for name in names if name and name.endswith(".") and name[:-1] in names}:
        rows = rows.with_columns(pl.col(column).replace(stopped))
    # The service refuses such names, so a bundle that had one could not be fed.
    if column != "activity" and (bad := [name for name in names if name and _CONTROL.search(name)]):
        rows = source.drop(rows, pl.col(column).is_in(bad), f"the {column} holds a control character", column)
    return rows
