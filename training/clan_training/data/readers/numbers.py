"""Rewrites numbers as people spell them, and refuses to guess what a comma means."""

import polars as pl

from clan_model.core import SECOND_MS
from clan_model.events import role_of
from clan_training.data.readers.cells import UNITS
from clan_training.data.readers.source import Source

STOPWATCH = r"^([0-9]+):([0-5][0-9]):([0-5][0-9])(?:[.,:]([0-9]+))?$"

_PLAIN = r"^(?:-?[0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?|[^0-9{]*)$"
_GROUPED = r"[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+"
_EITHER = r"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"
_SPACES = " '\u2019\u00a0\u202f"
_NEGATIVE = r"^(?:\u2212(\d.*)|\((\d[\d.,]*)\)|(\d[\d.,]*)-)$"
_WITH_UNIT = rf"^([-+\u2212]?\d(?:[\d.,]*\d)?)\s?({UNITS})$"
_OBJECT = r'^\{\s*"'
_NOT_ONE_VALUE = "the value is a JSON object, each of whose fields needs a row or a column of its own"


def _spelt_with(mark: str) -> str:
    """Numbers whose decimal mark is `mark`, with their thousands set off in any other way."""
    grouped = _GROUPED.format(marks=_SPACES + ",.".replace(mark, ""))
    return rf"^[+-]?(?:\d+|{grouped})(?:[{mark}]\d+(?:[eE][+-]?\d+)?)?$"


def as_number(column: str) -> pl.Expr:
    """For columns that never mark thousands, so that a comma can only be a decimal one. Null where there is none."""
    return pl.col(column).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(None)


def stopwatch_ms(column: str) -> pl.Expr:
    """Of a length of time such as `0:01:30.5`. Null where there is none."""
    hours, minutes, seconds, fraction = (pl.col(column).str.extract(STOPWATCH, group) for group in range(1, 5))
    whole = (hours.cast(pl.Float64) * 60 + minutes.cast(pl.Float64)) * 60 + seconds.cast(pl.Float64)
    return (whole + ("0." + fraction.fill_null("0")).cast(pl.Float64)) * SECOND_MS


def with_plain_numbers(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    """A number such as `1,234` or `1.234` is read with the decimal mark that the file's other numbers show."""
    value = pl.col("value")
    distinct = rows.select(text=value.unique())
    texts = distinct["text"]
    if source.options.decimal != "comma" and texts.str.contains(_PLAIN).all():
        return rows
    distinct = distinct.with_columns(
        value=pl.col("text").str.replace(_WITH_UNIT, "$1").str.replace(_NEGATIVE, "-$1$2$3"),
        unit=pl.col("text").str.extract(_WITH_UNIT, 2),
    )
    if distinct["unit"].null_count() < distinct.height:
        rows = _with_units(source, rows, distinct)
    if texts.str.contains(_OBJECT).any():
        rows = source.drop(rows, value.str.contains(_OBJECT).fill_null(False), _NOT_ONE_VALUE)
    point, comma = value.str.contains(_spelt_with(".")), value.str.contains(_spelt_with(","))
    has_mark = value.str.contains(r"^[^.]*\.[^.]*$"), value.str.contains(r"^[^,]*,[^,]*$")
    shows_point, shows_comma = distinct.select(
        point=(point & ~comma & has_mark[0]).any(), comma=(comma & ~point & has_mark[1]).any()
    ).row(0)
    decimal = source.options.decimal or {(True, False): "point", (False, True): "comma"}.get((shows_point, shows_comma))
    if decimal is None:
        _refuse_either(source, rows.filter(value.str.contains(_EITHER.format(mark=","))))
    as_point = value.str.replace_all(f"[{_SPACES},]", "")
    as_comma = value.str.replace_all(f"[{_SPACES}.]", "").str.replace(",", ".")
    # An address such as 192.168.100.200 looks like thousands, so only a file of decimal commas has those.
    is_comma = comma & (pl.lit(decimal == "comma") | (~point & has_mark[1]))
    plain = distinct.select(pl.when(is_comma).then(as_comma).when(point).then(as_point).otherwise("value"))
    changed = distinct.with_columns(plain=plain.to_series()).filter(pl.col("plain") != pl.col("text"))
    return rows.with_columns(value.replace(changed["text"], changed["plain"])) if changed.height else rows


def _with_units(source: Source, rows: pl.DataFrame, distinct: pl.DataFrame) -> pl.DataFrame:
    unit = pl.col("value").replace_strict(distinct["text"], distinct["unit"], default=None)
    rows = rows.with_columns(unit=pl.coalesce(unit, "unit") if "unit" in rows.columns else unit)
    units = rows.group_by("home", "sensor", maintain_order=True).agg(unit.drop_nulls().unique(maintain_order=True))
    for _, sensor, own in units.iter_rows():
        if len(own) > 1:
            raise source.error(f"{sensor} reports in {' and in '.join(own)}; convert its values to one unit")
    return rows


def _refuse_either(source: Source, rows: pl.DataFrame) -> None:
    if rows.height:
        line, sensor, value = rows.select("line", "sensor", "value").row(0)
        shown = "a coordinate" if role_of(sensor) not in (None, "speed") else repr(value)
        raise source.error(f"line {line}: {shown} may be a decimal or a thousand; give --decimal comma or point")
