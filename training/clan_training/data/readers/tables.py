"""The one way in for tables: finds the header, and gives every cell as trimmed text."""

import csv
import io
import re
from collections import Counter

import polars as pl

from clan_model.events import without_coordinates
from clan_training.data.readers.source import Source

ROLES = {
    "time": ("time", "timestamp", "datetime", "eventtime", "lastchanged", "ts", "date"),
    "home": ("home", "homeid", "house", "flat", "patientid", "residentid"),
    "sensor": ("sensor", "sensorid", "sensorname", "entityid", "location", "locationname"),
    "value": ("value", "state", "reading", "sensorvalue", "status"),
    "activity": ("activity", "label", "activitylabel", "activityname"),
    "start": ("start", "starttime", "begin", "from"),
    "end": ("end", "endtime", "stop", "to"),
}

_SEPARATORS = ",;\t| "


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def find_column(source: Source, columns: list[str], role: str) -> str | None:
    by_key = {column_key(column): column for column in columns}
    given = source.options.columns.get(role)
    return next((by_key[key] for key in ((column_key(given),) if given else ROLES[role]) if key in by_key), None)


def find_header(source: Source, role: str) -> tuple[int, str, list[str]] | None:
    """The line, separator and names of the first row that has a column for `role`, and as many as the next."""
    lines = [(number, line) for number, line in enumerate(source.head) if line.strip(_SEPARATORS)]
    for (number, line), (_, following) in zip(lines, [*lines[1:], *lines[-1:]], strict=True):
        for separator in _SEPARATORS:
            names, cells = (_cells(text, separator) for text in (line, following))
            fits = len(names) == len(cells) if separator == " " else len(cells) > 1
            if sum(map(bool, names)) > 1 and fits and find_column(source, names, role):
                return number, separator, names
    return None


def _cells(line: str, separator: str) -> list[str]:
    reader = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]


def read_table(source: Source, role: str) -> pl.DataFrame:
    """Text cells, null where empty, with each row's number in `line`. Empty rows and columns are gone."""
    try:
        table, first_line = (_read_typed(source), 1) if source.is_typed else _read_text(source, role)
        table = table.select(pl.all().cast(pl.String).str.strip_chars().replace("", None))
    except (pl.exceptions.PolarsError, csv.Error, OSError) as error:
        raise source.error(f"cannot be read as a table: {without_coordinates(str(error).splitlines()[0])}") from None
    if "line" in table.columns:
        table = table.rename({"line": "Line"})
    used = pl.any_horizontal(pl.col(table.columns).is_not_null()) if table.width else pl.lit(False)
    table = table.with_row_index("line", first_line).filter(used)
    if table.is_empty():
        raise source.error("has no rows")
    return table


def _read_typed(source: Source) -> pl.DataFrame:
    if source.frame is not None:
        return source.frame
    if source.suffix == ".parquet":
        return pl.read_parquet(source.path, glob=False)
    data = io.BytesIO(source.text.encode())
    reader = pl.read_json if source.text.lstrip().startswith("[") else pl.read_ndjson
    return reader(data, infer_schema_length=None)


def _read_text(source: Source, role: str) -> tuple[pl.DataFrame, int]:
    header = find_header(source, role)
    if header is None:
        raise source.error(f"has no header row with a {role} column; name that column with --columns {role}=NAME")
    line, separator, names = header
    if twice := [name for name, count in Counter(name.casefold() for name in names if name).items() if count > 1]:
        raise source.error(f"line {line + 1} names the column {twice[0]!r} twice")
    body = source.text.split("\n", line + 1)[line + 1 :] or [""]
    schema = {f"{at}": pl.String() for at in range(len(names) + 1)}
    table = pl.read_csv(
        io.BytesIO(f"{separator.join(schema)}\n{body[0]}".encode()),
        separator=separator,
        schema=schema,
        truncate_ragged_lines=True,
    )
    spill = table.to_series(len(names)).str.strip_chars().fill_null("") != ""
    if spill.any():
        raise source.error(
            f"line {line + 2 + spill.arg_true()[0]} has more cells than the header; "
            f"put quotes around values that contain {separator!r}"
        )
    return table.select(pl.col(f"{at}").alias(name) for at, name in enumerate(names) if name), line + 2
