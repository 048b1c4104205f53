"""The one way in for tables: gives every cell as trimmed text, under a name of its own."""

import csv
import io
import re

import polars as pl

from clan_model.events import without_coordinates
from clan_training.data.readers.headers import ALIGNED, RULE, Header, find_header, no_header
from clan_training.data.readers.home_assistant import history_table, is_history_answer
from clan_training.data.readers.roles import find_column
from clan_training.data.readers.source import Source

_RESERVED = re.compile(r"line|\*|\^.*\$")
"""The column of line numbers, and names that polars takes for patterns."""


def read_table(source: Source, *roles: str) -> pl.DataFrame:
    """Text cells, null where empty, with each row's number in `line`. The header has a column for one of `roles`."""
    try:
        table, first_line = (_read_typed(source), 1) if source.is_typed else _read_text(source, roles)
        objects = [name for name, kind in table.schema.items() if isinstance(kind, pl.Struct)]
        table = table.with_columns(table[name].struct.json_encode() for name in objects) if objects else table
        table.columns = [f"{name} " if _RESERVED.fullmatch(name) else name for name in table.columns]
        table = table.select(pl.all().cast(pl.String).str.strip_chars().replace("", None))
    except (pl.exceptions.PolarsError, csv.Error, OSError) as error:
        kind = "JSON" if "json" in source.suffix else "a table"
        raise source.error(f"cannot be read as {kind}: {without_coordinates(str(error).splitlines()[0])}") from None
    if table.is_empty():
        raise source.error("has no rows")
    used = pl.any_horizontal(pl.col(table.columns).is_not_null())
    rule = pl.nth(1).str.contains(RULE).fill_null(False)
    table = table.with_row_index("line", first_line).filter(used & ~rule)
    if table.is_empty():
        raise source.error("has no rows")
    return table


def _read_typed(source: Source) -> pl.DataFrame:
    if source.frame is not None:
        return source.frame
    if source.suffix == ".parquet":
        return pl.read_parquet(source.path, glob=False)
    if is_history_answer(source):
        return history_table(source)
    data = io.BytesIO(source.text.encode())
    reader = pl.read_json if source.text.lstrip().startswith("[") else pl.read_ndjson
    return reader(data, infer_schema_length=None)


def _read_text(source: Source, roles: tuple[str, ...]) -> tuple[pl.DataFrame, int]:
    header = find_header(source, *roles)
    if header is None:
        raise source.error(no_header(source, roles[0]))
    line, separator, names = header
    body = "".join(source.text.split("\n", line + 1)[line + 1 :])
    if separator == ALIGNED:
        lines = pl.Series(body.split("\n")).str.strip_chars().str.replace_all(ALIGNED, "\t")
        body, separator = "\n".join(lines), "\t"
    schema = {f"{at}": pl.String() for at in range(len(names) + 1)}
    table = pl.read_csv(
        io.BytesIO(f"{separator.join(schema)}\n{body}".encode()),
        separator=separator,
        schema=schema,
        truncate_ragged_lines=True,
    )
    spill = table.to_series(len(names)).str.strip_chars().fill_null("") != ""
    if spill.any():
        raise source.error(
            f"line {line + 2 + spill.arg_true()[0]} has more cells than the header on line {line + 1}; "
            f"put quotes around values that contain {separator!r}"
        )
    return _with_names(source, header, table), line + 2


def _with_names(source: Source, header: Header, table: pl.DataFrame) -> pl.DataFrame:
    """A name that comes again is numbered, as in `temperature (2)`, unless its cells are the same again too."""
    roles = ["time", "start", "end", "home", "sensor", "activity"]
    if find_column(source, header.names, "sensor"):
        roles.append("value")
    needed = {column.casefold() for role in roles if (column := find_column(source, header.names, role))}
    columns: dict[str, pl.Series] = {}
    for name, cells in zip(header.names, table, strict=False):
        first = columns.get(name.casefold())
        if not name or (first is not None and cells.equals(first)):
            continue
        if first is not None and name.casefold() in needed:
            raise source.error(f"line {header.line + 1} names the column {name!r} twice; rename or delete one")
        own, number = name, 1
        while own.casefold() in columns:
            number += 1
            own = f"{name} ({number})"
        columns[own.casefold()] = cells.alias(own)
    return pl.DataFrame(list(columns.values()))
