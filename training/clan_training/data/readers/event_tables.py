"""Long and wide event tables, and tables of labels."""

import polars as pl

from clan_model.events import MAX_NAME_LENGTH
from clan_training.data.readers.numbers import with_plain_numbers
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.tables import column_key, find_column, read_table
from clan_training.data.readers.timestamps import read_times
from clan_training.data.recording import Label

_REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments")
_CONTROL = r"[\x00-\x1f\x7f]"


def read_event_table(source: Source) -> Part:
    table = read_table(source, "time")
    found = _roles(source, table, ("time", "home", "sensor", "value", "activity"), required=("time",))
    others = [column for column in table.columns if column not in {"line", *found.values()}]
    time = pl.col(found["time"])
    if date := next((column for column in others if column_key(column) == "date"), None):
        others.remove(date)
        # A spreadsheet gives a date with its midnight, and a time of day with its own first day.
        day, clock = pl.col(date).str.strip_suffix(" 00:00:00"), time.str.replace(r"^1899-12-3[01] ", "")
        time = pl.when(clock.str.contains(r"^\d{1,2}:")).then(pl.concat_str(day, clock, separator=" ")).otherwise(time)
    # `id` may as well number the rows, so it names the home only if it repeats.
    for column in others:
        if "home" not in found and column_key(column) == "id":
            others.remove(column)
            found |= {"home": column} if table[column].n_unique() * 2 <= table.height else {}

    wide = source.options.format == "wide" or (source.options.format == "auto" and "sensor" not in found)
    if wide and source.options.format == "auto" and column_key(found.get("value", "")) == "value":
        wide = False  # A long table whose sensor column has a name that is not recognised.
    if wide:
        others += [found.pop(role) for role in ("sensor", "value") if role in found]
    elif "sensor" not in found:
        raise source.error("has no sensor column; name it with --columns sensor=NAME")
    if ignored := [column for column in others if not wide or column_key(column) in _REMARKS]:
        source.notes.append(f"ignored the columns {', '.join(ignored)}")
    sensors = {f"sensor {at}": column for at, column in enumerate(others) if column not in ignored}
    if wide and not sensors:
        raise source.error("has neither a sensor column nor a column for each sensor")

    columns = {"home": pl.lit(source.options.home), "value": pl.lit(None, pl.String)}
    columns |= {name: pl.col(column) for name, column in (found | sensors).items()} | {"time": time}
    rows = read_times(source, _named(source, table.select("line", **columns), "home"), "time")
    marks = rows.select("home", "time", "activity") if "activity" in found else None
    if wide:
        rows = rows.select("line", "home", "time", *sensors).unpivot(
            index=["line", "home", "time"], variable_name="sensor"
        )
        rows = rows.drop_nulls("value").with_columns(pl.col("sensor").replace_strict(sensors))
    events = with_plain_numbers(source, _named(source, rows, "sensor"))
    return Part(events.select("home", "sensor", "time", "value"), marks=marks)


def read_label_table(source: Source, homes: list[str]) -> list[Label]:
    """Without a home column, the labels are those of the data's only home."""
    table = read_table(source, "start")
    found = _roles(source, table, ("start", "end", "activity", "home"), required=("start", "end", "activity"))
    if "home" not in found and len(homes) > 1:
        raise source.error(f"needs a home column, because the data has {len(homes)} homes")
    columns = {"home": pl.lit(homes[0])} | {role: pl.col(column) for role, column in found.items()}
    rows = _named(source, table.select("line", **columns), "activity")
    rows = source.drop(rows, ~pl.col("home").is_in(homes).fill_null(False), "the data has no such home", "home")
    rows = read_times(source, read_times(source, rows, "start"), "end")
    rows = source.drop(rows, pl.col("end") < pl.col("start"), "the label ends before it starts", "activity")
    return [Label(*row) for row in rows.select("home", "start", "end", "activity").iter_rows()]


def _roles(source: Source, table: pl.DataFrame, roles: tuple[str, ...], required: tuple[str, ...]) -> dict[str, str]:
    found = {role: column for role in roles if (column := find_column(source, table.columns, role))}
    for role in roles:
        if role not in found and (role in required or (role in source.options.columns and role != "home")):
            raise source.error(
                f"has no {role} column among {', '.join(table.columns[1:])}; name it with --columns {role}=NAME"
            )
    return found


def _named(source: Source, rows: pl.DataFrame, column: str) -> pl.DataFrame:
    bad = pl.col(column).is_null() | (pl.col(column).str.len_chars() > MAX_NAME_LENGTH)
    rows = source.drop(rows, bad, f"the {column} is empty or over {MAX_NAME_LENGTH} characters", column)
    # The service refuses such names, so a bundle that had one could not be fed.
    unsendable = pl.col(column).str.contains(_CONTROL) & (column != "activity")
    return source.drop(rows, unsendable, f"the {column} holds a control character", column)
