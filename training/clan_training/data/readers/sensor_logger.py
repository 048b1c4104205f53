"""The Sensor Logger app's exports: a zip or a folder with a CSV file for each sensor, or one JSON file."""

import re

import polars as pl

from clan_model.events import sensors_of
from clan_training.data.readers.headers import find_header
from clan_training.data.readers.roles import column_key, find_column, named
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.tables import read_table
from clan_training.data.readers.takes import Signal, Take
from clan_training.data.readers.timestamps import read_times

_OWN_COLUMN = "seconds_elapsed"
_KINDS = (
    *("AccelerometerUncalibrated", "GyroscopeUncalibrated", "MagnetometerUncalibrated", "TotalAcceleration"),
    *("Accelerometer", "Gyroscope", "Magnetometer", "Gravity", "WristMotion", "Headphone"),
    *("Barometer", "HeartRate", "Light", "Microphone", "Location"),
)
"""The names of the app's files. One that contains another comes before it."""
_SHORT_NAMES = {"acc": "Accelerometer", "accel": "Accelerometer", "gyro": "Gyroscope", "mag": "Magnetometer"}


def looks_like_sensor_logger(source: Source) -> bool:
    if source.suffix == ".zip":
        return True
    if source.suffix == ".json":
        return any(f'"{_OWN_COLUMN}"' in line for line in source.head)
    return source.suffix in (".csv", ".tsv", ".txt") and (_in_export(source) or _kind_of_lone_file(source) is not None)


def _in_export(source: Source) -> bool:
    return all((source.path.parent / name).exists() for name in ("Metadata.csv", "Annotation.csv"))


def _fields(kind: str) -> list[str]:
    return [axis for axes in sensors_of(kind).values() for axis in axes]


def _kind_of_lone_file(source: Source) -> str | None:
    """People rename the files that they keep, so its columns say what it is, and its name only settles a doubt."""
    if "elapsed" not in "".join(source.head).lower():
        return None
    header = find_header(source, "time")
    keys = set(map(column_key, header.names)) if header else set()
    if header is None or not {"time", column_key(_OWN_COLUMN)} <= keys:
        return None
    if sensors_of(source.stem):
        return source.stem
    if find_column(source, header.names, "activity") or find_column(source, header.names, "home"):
        return None  # Someone has made a table of their own from it.
    fitting = [kind for kind in _KINDS if keys.issuperset(map(column_key, _fields(kind)))]
    if called := [kind for kind in fitting if kind.lower() in column_key(source.path.name)]:
        return called[0]
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", source.stem).lower())
    if len(short := {_SHORT_NAMES[word] for word in words if _SHORT_NAMES.get(word) in fitting}) == 1:
        return short.pop()
    if "Accelerometer" in fitting:
        raise source.error(
            "is one of Sensor Logger's files of x, y and z, but its name does not say which; "
            "put Accelerometer, Gyroscope, Magnetometer, Gravity or TotalAcceleration in its name, "
            "or give --format wide"
        )
    return next(iter(fitting), None)


def read_sensor_logger(sources: list[Source]) -> list[Part]:
    parts, unused = [], set[str]()
    for source in sources:
        for file in _unzipped(source) if source.suffix == ".zip" else [source]:
            if file.is_typed:
                table = read_table(file, "time")
                if (column := find_column(file, table.columns, "sensor")) is None:
                    raise file.error("has no `sensor` field, which a Sensor Logger export has")
                tables = {str(kind): rows for (kind,), rows in table.group_by(column, maintain_order=True)}
            else:
                kind = file.stem
                if not sensors_of(kind) and file is source and not _in_export(file):
                    kind = _kind_of_lone_file(file) or kind
                    file.note(f"took it for Sensor Logger's {kind}")
                has_rows = sensors_of(kind) and file.text.strip().count("\n")
                tables = {kind: read_table(file, "time") if has_rows else pl.DataFrame()}
            for kind, rows in tables.items():
                if sensors_of(kind) and rows.height:
                    parts += _read_kind(file, kind, rows)
                else:
                    unused.add(kind)
    if unused:
        sources[0].notes.append(f"passed over Sensor Logger's {', '.join(sorted(unused))}")
    return parts


def _unzipped(source: Source) -> list[Source]:
    with source.archive() as archive:
        members = [source.inside(name, b"") for name in archive.namelist()]
        if not any(member.suffix == ".csv" and sensors_of(member.stem) for member in members):
            raise source.error("is not a Sensor Logger export; unpack any other zip, and give its folder")
        return [
            source.inside(name, source.unpack(archive, name) if sensors_of(member.stem) else b"")
            for name, member in zip(archive.namelist(), members, strict=True)
            if member.suffix == ".csv" and not member.stem.startswith(".")
        ]


def _read_kind(source: Source, kind: str, rows: pl.DataFrame) -> list[Part]:
    home, sensors = source.options.home, sensors_of(kind)
    fields = _fields(kind)
    rows = rows.rename(
        {column: name for name in ("time", *fields) for column in named(rows.columns, [column_key(name)])}
    )
    if lacking := [name for name in ("time", *fields) if name not in rows.columns]:
        raise source.error(f"Sensor Logger's {kind} needs the columns {', '.join(lacking)}")
    rows = read_times(source, rows.select("line", "time", *fields, home=pl.lit(home)), "time")
    unread = pl.any_horizontal(pl.col(fields).cast(pl.Float64, strict=False).is_null() & pl.col(fields).is_not_null())
    if rows.select(unread.any()).item():
        rows = rows.with_columns(pl.col(fields).str.replace(",", ".", literal=True).str.replace("\u2212", "-"))
        rows = source.drop(rows, unread, "a reading is not a number")
    rows = rows.sort("time", maintain_order=True)
    parts = []
    for sensor, axes in sensors.items():
        if len(axes) == 1:
            value = pl.col(axes[0]).fill_null("unknown")
            parts.append(Part(rows.select("home", sensor=pl.lit(sensor), time="time", value=value)))
        else:
            values = source.finite(rows.select(pl.col(axes).cast(pl.Float64)).to_numpy())
            signal = Signal(sensor, values, times_ms=rows["time"].to_numpy())
            parts.append(Part(takes=[Take(home, [signal], dated=True)]))
    return parts
