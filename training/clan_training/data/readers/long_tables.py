"""The shape of a table whose rows each name their sensor: where its values are, and what else names the sensor."""

import re

import polars as pl

from clan_training.data.readers.cells import MOST_WORDS, NUMBER, STATE_WORDS
from clan_training.data.readers.roles import (
    HINT_COLUMNS,
    ROLES,
    column_key,
    named,
    names_a_device,
    names_a_remark,
    names_no_reading,
    split_unit,
)
from clan_training.data.readers.shapes import LEAST_ROWS, Shape, columns_option

_PERHAPS_ATTRIBUTES = ("name", "key", "channel", "eventtype", "event", *ROLES["type"], *HINT_COLUMNS["unit"])
_PERHAPS_VALUES = (
    *("message", "msg", "payload", "data", "event", "eventtype", "action", "output", "result", "measurement"),
    *("to", "tostate", "new", *ROLES["value"]),
)
_HOUSEKEEPING = re.compile(
    r"batt.*|rssi.*|snr|lqi|linkquality|signal.+|duration.*|counter|year|month|week|day|weekday|dayofweek|hour"
)
_OFTEN = 0.5
"""A sensor's value changes from most of its rows to the next. The part of the day, or who was on duty, does not."""
_IN_TURN = 0.8
"""A device that measures several things reports them in turn."""


def make_long(shape: Shape) -> None:
    if shape.is_guessed and "start" not in shape.roles and lacks_value(shape):
        shape.release("value")
        _take_values(shape)
    if "value" in shape.roles and shape.key("sensor") != "entityid":
        words = [column for column in named(shape.others, ROLES["attribute"]) if not shape.cells(column).are_readings]
        shape.take("attribute", sorted(words, key=lambda column: -shape.cells(column).distinct))
    if shape.key("activity") == "label" and not shape.is_given("activity") and _labels_devices(shape):
        shape.roles["name"] = shape.roles.pop("activity")
    # Home Assistant's ids are unique.
    if shape.is_guessed and shape.key("sensor") != "entityid":
        shape.qualifier = _qualifier(shape)
    for role, keys in HINT_COLUMNS.items():
        shape.take(role, named(shape.others, keys))
    if shape.qualifier in shape.others:
        shape.others.remove(shape.qualifier)


def perhaps_values(column: str) -> bool:
    return column_key(split_unit(column)[0]) in _PERHAPS_VALUES


def possible_values(shape: Shape) -> list[str]:
    """The columns that might hold what the sensors report."""

    def is_possible(column: str) -> bool:
        key = column_key(column)
        if names_a_remark(column):
            return shape.cells(column).are_states
        if names_no_reading(column) or names_a_device(column) or key in ROLES["place"] or _HOUSEKEEPING.fullmatch(key):
            return False
        return not shape.is_fixed_place(column)

    return list(filter(is_possible, shape.others))


def _labels_devices(shape: Shape) -> bool:
    """In a hub's table, a `label` is what people call the device."""
    return "attribute" in shape.roles and not shape.varies(shape.roles["activity"], "sensor")


def lacks_value(shape: Shape) -> bool:
    """A `status` such as OK, or a `state` such as Ohio, is about the device, whose readings are in other columns."""
    if (value := shape.roles.get("value")) is None:
        return True
    if shape.key("value") not in ("status", "state") or shape.is_given("value") or shape.key("sensor") == "entityid":
        return False
    if shape.cells(value).are_readings or (shape.key("value") == "state" and shape.varies(value, "home", "sensor")):
        return False
    return any(shape.cells(column).are_readings for column in possible_values(shape))


def _take_values(shape: Shape) -> None:
    """With no column called `value`, the readings are in one other column, or in several, or there are none."""
    possible = possible_values(shape)
    readings = [column for column in possible if shape.cells(column).are_readings]
    likely = list(filter(perhaps_values, readings))
    if not likely and readings and _only_describe_sensors(shape, readings):
        readings = []
    worded = [column for column in named(possible, _PERHAPS_VALUES) if shape.cells(column).are_names]
    if len(readings) > 1 and len(likely) != 1:
        shape.take_channels(readings)
    elif clear := likely or [column for column in readings if not shape.cells(column).counts] or worded:
        shape.take("value", clear)
        shape.source.note(f"took the column {clear[0]} for the sensors' values")
    elif unclear := [column for column in possible if _may_be_values(shape, column)]:
        raise shape.source.error(
            f"has no value column, but {unclear[0]} may be one; give {columns_option(value=unclear[0])} if it is, "
            "or --format long if the sensors only fire"
        )


def _only_describe_sensors(shape: Shape, columns: list[str]) -> bool:
    """As a floor or a position does, which stays the same in all of a sensor's many rows."""
    if shape.table.height < LEAST_ROWS or any(shape.cells(column).are_states for column in columns):
        return False
    repeats = shape.table[shape.roles["sensor"]].n_unique() * 2 <= shape.table.height
    return repeats and not any(shape.varies(column, "home", "sensor") for column in columns)


def _may_be_values(shape: Shape, column: str) -> bool:
    cells = shape.cells(column)
    if cells.are_readings or perhaps_values(column):
        return shape.varies(column, "home", "sensor")
    return cells.are_names and column_key(column) not in ROLES["type"][1:] and _changes(shape, column) > _OFTEN


def _changes(shape: Shape, column: str) -> float:
    """The share of a sensor's rows in which it differs from the row before."""
    changed = (pl.col(column) != pl.col(column).shift()).over(shape.columns("home", "sensor", "attribute"))
    return float(shape.table.select(changed.mean()).item() or 0)


def _qualifier(shape: Shape) -> str | None:
    """A column that shows one name to stand for several sensors: in other rooms, or measuring other things."""
    telling = named(shape.others, ROLES["place"]) + list(filter(names_a_device, shape.others))
    unnamed = []
    if "value" in shape.roles and "attribute" not in shape.roles:
        # Only the likeliest counts: beside a `name`, a hub's `type` says how the change came about.
        telling += [own for own in named(shape.others, _PERHAPS_ATTRIBUTES) if not shape.cells(own).are_readings][:1]
        unnamed = [own for own in possible_values(shape) if own not in telling and shape.cells(own).are_names]
    for column in telling:
        if 1 < shape.cells(column).distinct <= MOST_WORDS:
            shape.spell_alike(column)
            if shape.varies(column, "home", "sensor", "attribute"):
                return column
    return next((column for column in unnamed if _names_attributes(shape, column)), None)


def _names_attributes(shape: Shape, column: str) -> bool:
    """It does if it parts a sensor's numbers from its states. If it only alternates among numbers, it might."""
    sensor, value = shape.columns("home", "sensor"), pl.col(shape.roles["value"])
    rows = shape.table.filter(pl.col(column).drop_nulls().n_unique().over(sensor) > 1)
    number = value.str.contains(f"^(?:{NUMBER.pattern})$").any()
    mixed = (number & value.str.to_lowercase().is_in(list(STATE_WORDS)).any()).alias("line")
    before, after = (rows.group_by(keys).agg(mixed)["line"].any() for keys in (sensor, [*sensor, column]))
    if before:
        return not after
    values = shape.cells(shape.roles["value"])
    if rows.height >= LEAST_ROWS and not values.states and values.distinct > 2 and _changes(shape, column) > _IN_TURN:
        raise shape.source.error(
            f"its sensors seem to report several things each; give {columns_option(attribute=column)} "
            "if that column says which, or else --format long"
        )
    return False
