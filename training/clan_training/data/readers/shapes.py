"""Works out what each column of an event table is for, and refuses where it would only be guessing."""

import re
from dataclasses import dataclass, field

import polars as pl

from clan_model.events import MAX_CHANNELS, role_of
from clan_training.data.readers.cells import NUMBER, STATE_WORDS, Cells, cells_of
from clan_training.data.readers.roles import ROLES, column_key, find_column, named, names_a_time
from clan_training.data.readers.source import Source

HINT_COLUMNS = {
    "name": ("friendlyname", "displayname"),
    "device_class": ("deviceclass",),
    "state_class": ("stateclass",),
    "unit": ("unit", "units", "unitofmeasurement"),
}

_DEVICES = ("location", "locationname", "device", "devicename", "devicelabel", "deviceid", "entity", "item", "itemname")
"""These name the sensor where no column is called that."""
_MAYBE_ATTRIBUTES = ("name", "key", "channel", "eventtype", "event", *ROLES["type"], *HINT_COLUMNS["unit"])
_MAYBE_VALUES = ("message", "msg", "payload", "data", "event", "eventtype", "action", "output", "result", "measurement")
_REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments", "description", "descriptiontext")
_ABOUT_THE_DEVICE = ("serial", "serialnumber", "mac", "macaddress", "model", "firmware", "sensortype", "devicetype")
_ROW_NUMBERS = ("", "index", "row", "no", "nr", "seq", "sequence", "unnamed0")
_HOUSEKEEPING = re.compile(
    r"batt.*|rssi.*|snr|lqi|linkquality|signal.*|duration.*|count(er)?|year|month|week|day|weekday|dayofweek|hour"
)
_ID = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$")
_MOST_WORDS = 50
"""A column with more different texts than this is prose."""
_OFTEN = 0.5
"""A sensor's value changes from most of its rows to the next. The part of the day, or who was on duty, does not."""
_RESTLESS = 0.25
"""In more of its rows than this, no state changes, but the sensor that a row is about does."""
_LEAST_ROWS = 8


@dataclass
class Shape:
    """A row's sensor is named by `names`, joined. It has one value, or one for each of the `channels`, or none."""

    roles: dict[str, str]
    """Columns by role: those of `ROLES` and `HINT_COLUMNS`, and `date` and `duration`."""
    others: list[str]
    """Columns that have no use yet."""
    channels: list[str] = field(default_factory=list)
    qualifier: str | None = None
    """Tells apart the sensors that share a name, and leaves the other names as they are."""
    device: str | None = None
    """The id of the one device that all the rows come from."""

    def take(self, role: str, column: str | None) -> None:
        if column in self.others:
            self.others.remove(column)
            self.roles[role] = column


def shape_of(source: Source, table: pl.DataFrame) -> Shape:
    shape = _named_roles(source, table)
    wide = source.options.format == "wide" or ("sensor" not in shape.roles and source.options.format != "long")
    if "start" in shape.roles and "sensor" not in shape.roles:
        _refuse_spans_of_nothing(source, shape)
    elif wide or (source.options.format == "auto" and "start" not in shape.roles and _is_a_kit(source, table, shape)):
        _make_wide(source, table, shape)
    elif "sensor" not in shape.roles:
        raise missing_column(source, table, "sensor")
    else:
        _make_long(source, table, shape)
    if shape.others:
        source.notes.append(f"ignored the columns {', '.join(shape.others)}")
    return shape


def missing_column(source: Source, table: pl.DataFrame, role: str) -> Exception:
    return source.error(
        f"has no {role} column among {', '.join(table.columns[1:])}; name it with --columns {role}=NAME"
    )


def _named_roles(source: Source, table: pl.DataFrame) -> Shape:
    shape = Shape({}, table.columns[1:])
    for role in source.options.columns.keys() - {"start", "end"}:
        shape.take(role, find_column(source, shape.others, role))
        if role not in shape.roles and role != "home":
            raise missing_column(source, table, role)
    for role in ("time", "home", "sensor", "value", "activity"):
        if role not in shape.roles:
            shape.take(role, find_column(source, shape.others, role))
    _find_times(source, table, shape)
    if "sensor" not in shape.roles and (devices := named(shape.others, _DEVICES)):
        shape.take("sensor", max(devices, key=lambda column: table[column].n_unique()))
    if "sensor" not in shape.roles and "value" in shape.roles:
        shape.take("sensor", next(iter(named(shape.others, ROLES["attribute"])), None))
    # `id` may as well number the rows, so it names the home only if it repeats.
    for column in named(shape.others, ["id"]):
        if "start" in shape.roles and "sensor" not in shape.roles:
            shape.take("sensor", column)
        elif "home" not in shape.roles and table[column].n_unique() * 2 <= table.height:
            shape.take("home", column)
        elif "home" not in shape.roles:
            shape.others.remove(column)
    return shape


def _find_times(source: Source, table: pl.DataFrame, shape: Shape) -> None:
    """Gives the shape a `time`, or else a `start` with an `end` or a `duration`. Either may have a `date`."""
    start, end = (find_column(source, shape.others, role) for role in ("start", "end"))
    duration = next((column for column in shape.others if column_key(column).startswith("duration")), None)
    time_key = column_key(shape.roles.get("time", ""))
    if start and (end or duration) and time_key in ("", "date"):
        if time_key:
            shape.roles["date"] = shape.roles.pop("time")
        shape.take("start", start)
        shape.take("end" if end else "duration", end or duration)
        return
    if not time_key:
        shape.take("time", start)
    if "time" not in shape.roles:
        raise missing_column(source, table, "time")
    shape.take("date", next(iter(named(shape.others, ["date"])), None))


def _refuse_spans_of_nothing(source: Source, shape: Shape) -> None:
    if "activity" in shape.roles:
        raise source.error("is a table of labels, not of sensors; give it with --labels")
    raise source.error("has a start and an end, but no sensor column; name it with --columns sensor=NAME")


def _make_wide(source: Source, table: pl.DataFrame, shape: Shape) -> None:
    value = shape.roles.get("value")
    if source.options.format == "auto" and value and "sensor" not in shape.roles:
        if all(map(_is_no_reading, shape.others)):
            source.note(f"has no sensor column, so its sensor is named after the file: {source.stem}")
            return
        if column_key(value).endswith("value"):
            raise missing_column(source, table, "sensor")
    sensor = shape.roles.get("sensor")
    labels_device = sensor and _has_one_device(table, shape)
    if sensor and table[sensor].n_unique() == 1:
        shape.device = table[sensor][0]
    shape.others += [shape.roles.pop(role) for role in ("sensor", "value") if role in shape.roles]
    for column in list(shape.others):
        about_device = labels_device and (column == sensor or _is_fixed_place(table, column))
        if not about_device and not _is_no_reading(column):
            shape.channels.append(column)
            shape.others.remove(column)
    if not shape.channels:
        raise source.error("has neither a sensor column nor a column for each sensor")


def _has_one_device(table: pl.DataFrame, shape: Shape) -> bool:
    """In each home."""
    keys = [shape.roles[role] for role in ("home", "sensor") if role in shape.roles]
    homes = table[shape.roles["home"]].n_unique() if "home" in shape.roles else 1
    return table.select(keys).n_unique() == homes


def _is_a_kit(source: Source, table: pl.DataFrame, shape: Shape) -> bool:
    """Whether the columns are the sensors, and the sensor column is only the id of their kit, or where it was."""
    value = column_key(shape.roles.get("value", ""))
    if value.endswith("value") or source.options.columns.keys() & {"sensor", "value"}:
        return False
    cells = cells_of(table, _candidates(table, shape))
    readings = [column for column, own in cells.items() if own.are_readings and column_key(column) not in _MAYBE_VALUES]
    if not any(cells[column].numbers for column in readings):
        return False
    return _has_one_device(table, shape) or (
        len(readings) > 1 and table[shape.roles["sensor"]].n_unique() > MAX_CHANNELS
    )


def _is_no_reading(column: str) -> bool:
    key = column_key(column)
    return key in (*_REMARKS, *_ABOUT_THE_DEVICE, *_ROW_NUMBERS) or names_a_time(column) or bool(_ID.search(column))


def _is_fixed_place(table: pl.DataFrame, column: str) -> bool:
    is_place = column_key(column) in ROLES["place"] or role_of(column) in ("latitude", "longitude")
    return is_place and table[column].n_unique() == 1


def _make_long(source: Source, table: pl.DataFrame, shape: Shape) -> None:
    guessing = source.options.format == "auto" and "start" not in shape.roles
    if guessing and _lacks_value(source, table, shape):
        _find_values(source, table, shape)
    if "value" in shape.roles and "attribute" not in shape.roles:
        shape.take("attribute", find_column(source, shape.others, "attribute"))
    if not shape.channels and "attribute" not in shape.roles and source.options.format == "auto":
        shape.qualifier = _qualifier(table, shape)
    hints = {"place": ROLES["place"], "type": ROLES["type"], **HINT_COLUMNS}
    for role, keys in hints.items():
        if role not in shape.roles:
            shape.take(role, next(iter(named(shape.others, keys)), None))
    if shape.qualifier in shape.others:
        shape.others.remove(shape.qualifier)


def _lacks_value(source: Source, table: pl.DataFrame, shape: Shape) -> bool:
    """A `status` such as OK may be about the device, whose readings are in other columns."""
    value = shape.roles.get("value")
    if value is None:
        return True
    if "value" in source.options.columns or column_key(value) != "status":
        return False
    cells = cells_of(table, [value, *_candidates(table, shape)])
    if cells.pop(value).are_readings or not any(each.are_readings for each in cells.values()):
        return False
    shape.others.append(shape.roles.pop("value"))
    return True


def _candidates(table: pl.DataFrame, shape: Shape) -> list[str]:
    """The columns that might hold what the sensors report."""
    about = (*ROLES["place"], *_DEVICES)
    return [
        column
        for column in shape.others
        if not (_is_no_reading(column) or _is_fixed_place(table, column) or column_key(column) in about)
        and not _HOUSEKEEPING.fullmatch(column_key(column))
    ]


def _find_values(source: Source, table: pl.DataFrame, shape: Shape) -> None:
    """With no column called `value`, the readings are in one other column, or in several, or there are none."""
    sensor, cells = shape.roles["sensor"], cells_of(table, _candidates(table, shape))
    readings = [column for column, own in cells.items() if own.are_readings]
    worded = [column for column in named(list(cells), _MAYBE_VALUES) if 1 < cells[column].distinct <= _MOST_WORDS]
    likely = [column for column in readings if column_key(column) in _MAYBE_VALUES]
    if len(readings) > 1 and len(likely) == 1:
        readings = likely
    if len(readings) > 1:
        shape.channels = readings
        shape.others = [column for column in shape.others if column not in shape.channels]
    elif clear := [column for column in readings if likely or not cells[column].counts] or worded:
        shape.take("value", clear[0])
        source.note(f"took the column {clear[0]} for the sensors' values")
    elif unclear := [column for column, own in cells.items() if _may_be_values(table, sensor, column, own)]:
        raise source.error(
            f"has no value column, but {unclear[0]} may be one; give --columns 'value={unclear[0]}' if it is, "
            "or --format long if the sensors only fire"
        )


def _may_be_values(table: pl.DataFrame, sensor: str, column: str, cells: Cells) -> bool:
    if cells.are_readings:
        return bool(table.select((pl.col(column).n_unique().over(sensor) > 1).any()).item())
    if cells.distinct > _MOST_WORDS or column_key(column) in ROLES["type"][1:]:
        return False
    changes = table.select((pl.col(column) != pl.col(column).shift()).over(sensor).mean()).item()
    return bool(changes and changes > _OFTEN)


def _qualifier(table: pl.DataFrame, shape: Shape) -> str | None:
    """A column that shows one name to stand for several sensors: in other rooms, or measuring other things."""
    if column_key(shape.roles["sensor"]) == "entityid":  # Home Assistant's are unique.
        return None
    sensor = [shape.roles[role] for role in ("home", "sensor") if role in shape.roles]
    value = shape.roles.get("value")
    telling, unnamed = named(shape.others, ROLES["place"]), []
    if value:
        # Only the likeliest counts: beside a `name`, a hub's `type` says how the change came about.
        telling += named(shape.others, _MAYBE_ATTRIBUTES)[:1]
        unnamed = [column for column in _candidates(table, shape) if column not in telling]
    for column, cells in cells_of(table, telling + unnamed).items():
        if not 1 < cells.distinct <= _MOST_WORDS or cells.states or (cells.numbers and column in unnamed):
            continue
        shared = table.filter(pl.col(column).drop_nulls().n_unique().over(sensor) > 1)
        if shared.height and (column in telling or _parts_numbers_from_states(shared, sensor, column, value or "")):
            return column
    return None


def _parts_numbers_from_states(rows: pl.DataFrame, sensor: list[str], column: str, value: str) -> bool:
    number, state = pl.col(value).str.contains(NUMBER).any(), pl.col(value).str.to_lowercase().is_in(STATE_WORDS).any()
    mixed = (number & state).alias("mixed cells")
    before, after = (rows.group_by(keys).agg(mixed)["mixed cells"].any() for keys in (sensor, [*sensor, column]))
    return before and not after


def check_wide(source: Source, rows: pl.DataFrame, channels: dict[str, str]) -> None:
    """Refuses a long table whose columns have unknown names. `channels` are the names of the columns of `rows`."""
    if source.options.format != "auto" or len(channels) < 2 or rows.height < _LEAST_ROWS:
        return
    cells = cells_of(rows, list(channels))
    texts = [column for column, own in cells.items() if not own.are_readings and own.filled == 1 and own.distinct > 1]
    readings = [column for column, own in cells.items() if own.are_readings]
    if not texts or len(readings) > 1:
        return
    ordered = rows.sort("home", "time", maintain_order=True)
    if restless := [
        column for column in texts if (ordered[column] != ordered[column].shift()).sum() > _RESTLESS * rows.height
    ]:
        value = (readings or texts)[-1]
        names = [column for column in restless if column != value] or restless
        pairs = zip(("sensor", "attribute"), names, strict=False)
        advice = [f"{role}={channels[column]}" for role, column in pairs] + [f"value={channels[value]}"]
        raise source.error(
            f"seems to name a sensor in each row, not in each column; give --columns '{','.join(advice)}' "
            "if so, or else --format wide"
        )
