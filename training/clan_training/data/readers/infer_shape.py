"""Works out the shape of an event table, and refuses where it would only be guessing."""

import polars as pl

from clan_training.data.readers.cells import MOST_WORDS
from clan_training.data.readers.long_tables import make_long
from clan_training.data.readers.roles import (
    ROLES,
    column_key,
    find_column,
    named,
    names_a_device,
    names_a_time,
    names_no_reading,
    unit_ms,
)
from clan_training.data.readers.shapes import LEAST_ROWS, Shape, columns_option, missing_column
from clan_training.data.readers.source import Source
from clan_training.data.readers.wide_tables import is_a_kit, make_wide

_SURE_TIMES = set(ROLES["time"]) - {"date"}
_PERHAPS_SENSORS = (*ROLES["attribute"], "name", "topic", *ROLES["type"][1:3], *ROLES["place"])


def shape_of(source: Source, table: pl.DataFrame) -> Shape:
    shape = Shape(source, table, table.columns[1:])
    _take_named(shape)
    _take_times(shape)
    _drop_footer(shape)
    _take_sensor(shape)
    _check_activity(shape)
    if "start" in shape.roles and "sensor" not in shape.roles:
        _start_is_the_time(shape)
    if "start" not in shape.roles and _is_wide(shape):
        make_wide(shape)
    elif "sensor" in shape.roles:
        _check_second_clock(shape)
        make_long(shape)
    else:
        raise missing_column(source, table, "sensor")
    if shape.others:
        source.notes.append(f"ignored the columns {', '.join(shape.others)}")
    return shape


def _is_wide(shape: Shape) -> bool:
    if shape.is_guessed:
        return "sensor" not in shape.roles or is_a_kit(shape)
    return shape.source.options.format == "wide"


def _take_named(shape: Shape) -> None:
    """The same options serve every file and the table of labels, so a home, a start or an end may be absent."""
    source = shape.source
    for role in source.options.columns:
        if role not in ("start", "end"):
            shape.take(role, [find_column(source, shape.others, role)])
        if role not in (*shape.roles, "home", "activity", "start", "end"):
            raise missing_column(source, shape.table, role)
    for role in ("time", "home", "sensor", "value", "activity"):
        shape.take(role, [find_column(source, shape.others, role)])


def _take_times(shape: Shape) -> None:
    """Gives the shape a `time`, or else a `start` with an `end` or a `duration`. Either may have a `date`."""
    if _time_yields_to_start(shape):
        shape.release("time")
    start, end = (find_column(shape.source, shape.others, role) for role in ("start", "end"))
    duration = next((column for column in shape.others if column_key(column).startswith("duration")), None)
    if start and (end or duration) and "time" not in shape.roles:
        shape.take("start", [start])
    elif "time" in shape.roles and not start and _lasts(shape, end, duration):
        shape.roles["start"] = shape.roles.pop("time")
    else:
        shape.take("time", [start])
    if "start" in shape.roles:
        shape.take("end" if end else "duration", [end or duration])
        shape.take("end date", named(shape.others, ["enddate"]))
    elif "time" not in shape.roles:
        raise missing_column(shape.source, shape.table, "time")
    shape.take("date", named(shape.others, ["date", "startdate"]))


def _time_yields_to_start(shape: Shape) -> bool:
    """Beside a start, the `time` may be only the day, how long it took, or when the row was written."""
    time = shape.roles.get("time")
    if time is None or shape.is_given("time"):
        return False
    start, end = (find_column(shape.source, [*shape.others, time], role) for role in ("start", "end"))
    if start is None or shape.is_given("start"):
        return start is not None
    if not shape.cells(start).are_moments:
        return False
    is_span = end is not None and shape.cells(end).are_moments and "value" not in shape.roles
    return is_span or (not shape.cells(time).are_moments and shape.key("time") not in _SURE_TIMES)


def _lasts(shape: Shape, end: str | None, duration: str | None) -> bool:
    """Whether the time is a start: the rows have a sensor and no value, but say how long they lasted."""
    has_sensor = "sensor" in shape.roles or any(map(names_a_device, shape.others))
    if not shape.is_guessed or not has_sensor or "value" in shape.roles:
        return False
    if end:
        return shape.is_given("end") or shape.cells(end).are_moments
    return duration is not None and (unit_ms(duration) is not None or shape.cells(duration).are_moments)


def _drop_footer(shape: Shape) -> None:
    """A row of totals would make a kit's id, or its place, seem to change."""
    column = shape.roles.get("time") or shape.roles["start"]
    if not any(map(str.isdigit, shape.table[column][-1] or "")):
        timeless = ~pl.col(column).str.contains(r"\d").fill_null(False)
        shape.table = shape.source.drop(shape.table, timeless, "it has no time", column)


def _take_sensor(shape: Shape) -> None:
    table = shape.table
    if "sensor" not in shape.roles:
        devices = [column for column in shape.others if names_a_device(column) and not _is_a_reading(shape, column)]
        # Of a device's id and its name, which are as many, people know the name.
        shape.take("sensor", sorted(devices, key=lambda own: (-table[own].n_unique(), shape.cells(own).numbers)))
    if "sensor" not in shape.roles and ("start" in shape.roles or shape.key("value") not in ("", "status")):
        # Another column of names might as well be the sensor's.
        words = [column for column in shape.others if not names_no_reading(column) and shape.cells(column).are_names]
        likely = [column for column in named(shape.others, _PERHAPS_SENSORS) if not shape.cells(column).are_readings]
        if set(words) <= set(likely):
            shape.take("sensor", likely)
    # `id` may as well number the rows, so it names the home only if it repeats.
    for column in named(shape.others, ["id"]):
        if "start" in shape.roles and "sensor" not in shape.roles and "activity" not in shape.roles:
            shape.take("sensor", [column])
        elif "home" not in shape.roles and table[column].n_unique() * 2 <= table.height:
            shape.take("home", [column])
        elif "home" not in shape.roles:
            shape.others.remove(column)


def _is_a_reading(shape: Shape, column: str) -> bool:
    """A wide table may have a sensor that is called `item` or `station`."""
    cells = shape.cells(column)
    return cells.are_states or not cells.distinct


def _check_activity(shape: Shape) -> None:
    """A wrist logger's `activity` counts movements, and a hub's may be a sensor's state."""
    column = shape.roles.get("activity")
    if column is None or shape.is_given("activity") or "value" in shape.roles:
        return
    cells = shape.cells(column)
    is_measured = cells.are_readings and cells.distinct > max(LEAST_ROWS, min(MOST_WORDS, shape.table.height / 2))
    if is_measured or (cells.are_states and "sensor" in shape.roles):
        shape.release("activity")
        shape.source.note(f"took the column {column} for readings; {columns_option(activity=column)} makes it labels")


def _start_is_the_time(shape: Shape) -> None:
    """As in a meter's table of periods."""
    if "activity" in shape.roles:
        raise shape.source.error("is a table of labels, not of sensors; give it with --labels")
    rest = [column for column in shape.others if not names_no_reading(column)] + shape.columns("value")
    if not rest or not all(shape.cells(column).are_readings for column in rest):
        raise missing_column(shape.source, shape.table, "sensor")
    shape.roles["time"] = shape.roles.pop("start")
    for role in ("end", "end date", "duration"):
        shape.roles.pop(role, None)


def _check_second_clock(shape: Shape) -> None:
    if not shape.is_guessed or shape.roles.keys() & {"value", "start"}:
        return
    for column in shape.others:
        if not names_a_time(column) and shape.cells(column).are_moments and shape.cells(column).distinct > 1:
            raise shape.source.error(
                f"has a second column of times; give {columns_option(start=shape.roles['time'], end=column)} "
                "if a sensor is on between the two, or else --format long"
            )
