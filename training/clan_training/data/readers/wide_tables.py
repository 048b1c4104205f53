"""The shape of a table that has a column for each sensor."""

from collections.abc import Mapping

import polars as pl

from clan_model.events import MAX_CHANNELS
from clan_training.data.readers.cells import is_moment
from clan_training.data.readers.long_tables import lacks_value, perhaps_values, possible_values
from clan_training.data.readers.roles import PEOPLE, named, names_a_device, names_no_reading
from clan_training.data.readers.shapes import LEAST_ROWS, Shape, columns_option, missing_column

_RESTLESS = 0.25
"""No state changes in more of its rows than this, but the sensor that a row is about does."""


def is_a_kit(shape: Shape) -> bool:
    """Whether the columns are the sensors, and the sensor column is only the id of their kit, or where it was."""
    if shape.key("sensor") == "entityid" or shape.is_given("sensor") or shape.is_given("value"):
        return False
    if shape.key("value") != "status" and not lacks_value(shape):
        return False
    readings = [own for own in possible_values(shape) if shape.cells(own).are_readings and not perhaps_values(own)]
    if not any(shape.cells(column).numbers for column in readings):
        return False
    if not shape.varies(shape.roles["sensor"], "home"):
        return len(readings) > 1 or shape.key("sensor") not in ("sensor", "sensorname")
    return len(readings) > 1 and shape.table[shape.roles["sensor"]].n_unique() > MAX_CHANNELS


def make_wide(shape: Shape) -> None:
    source, table = shape.source, shape.table
    filled = [column for column in shape.others if table[column].null_count() < table.height]
    if shape.is_guessed and "value" in shape.roles and "sensor" not in shape.roles:
        if all(map(names_no_reading, filled)):
            source.note(f"has no sensor column, so its sensor is named after the file: {source.stem}")
            shape.take("unit", named(shape.others, ["unit"]))
            return
        if shape.key("value").endswith("value") or shape.is_given("value"):
            raise missing_column(source, table, "sensor")
    people = [column for column in named(shape.others, PEOPLE) if not shape.cells(column).are_states]
    shape.take("home", [column for column in people if shape.varies(column)])
    unused = people + _about_the_kit(shape)
    shape.release("sensor")
    shape.release("value")
    shape.take_channels([own for own in shape.others if own not in unused and _may_be_a_sensor(table[own])])
    if not shape.channels:
        raise source.error("has neither a sensor column nor a column for each sensor")


def _about_the_kit(shape: Shape) -> list[str]:
    """Where each home has one kit, the columns that only say which it is, or where it stands."""
    sensor = shape.roles.get("sensor")
    if sensor is None or shape.varies(sensor, "home"):
        return []
    if not shape.varies(sensor):
        shape.device = shape.table[sensor][0]
    ids = [column for column in shape.others if names_a_device(column) and not shape.varies(column, "home")]
    if shape.is_guessed:
        ids += [column for column in shape.columns("value") if not shape.cells(column).are_readings]
    return [sensor, *ids, *filter(shape.is_fixed_place, shape.others)]


def _may_be_a_sensor(column: pl.Series) -> bool:
    return not names_no_reading(column.name) and not is_moment(column[0] or "")


def check_wide(shape: Shape, rows: pl.DataFrame, channels: Mapping[str, str]) -> None:
    """Refuses a long table whose columns have unknown names. `channels` are the names of the columns of `rows`."""
    if not shape.is_guessed or len(channels) == 1 or rows.height < LEAST_ROWS:
        return
    texts, readings = [], []
    for key, column in channels.items():
        if shape.cells(column).are_readings:
            readings.append(key)
        elif shape.cells(column).distinct > 1 and not rows[key].null_count():
            texts.append(key)
        if len(readings) > 1:
            return
    ordered = rows.sort("home", "time", maintain_order=True)
    if restless := [key for key in texts if (ordered[key] != ordered[key].shift()).sum() > _RESTLESS * rows.height]:
        value = (readings or texts)[-1]
        names = [channels[key] for key in restless if key != value]
        roles = dict(zip(("sensor", "attribute"), names, strict=False)) | {"value": channels[value]}
        advice = columns_option(**roles) if names else columns_option(sensor=channels[value])
        raise shape.source.error(
            f"seems to name a sensor in each row, not in each column; give {advice} if so, or else --format wide"
        )
