"""Rewrites numbers as people spell them, and refuses to guess what a comma means."""

import polars as pl

from clan_model.events import role_of
from clan_training.data.readers.source import Source

_GROUPED = r"[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+"
_EITHER = r"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"
_SPACES = " '\u2019\u00a0\u202f"
_NEGATIVE = r"^(?:\u2212(\d.*)|\((\d[\d.,]*)\)|(\d[\d.,]*)-)$"


def _spelt_with(mark: str) -> str:
    """Numbers whose decimal mark is `mark`, with their thousands set off in any other way."""
    grouped = _GROUPED.format(marks=_SPACES + ",.".replace(mark, ""))
    return rf"^[+-]?(?:\d+|{grouped})(?:[{mark}]\d+(?:[eE][+-]?\d+)?)?$"


def as_number(column: str) -> pl.Expr:
    """For columns that never mark thousands, so that a comma can only be a decimal one. Null where there is none."""
    return pl.col(column).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(None)


def with_plain_numbers(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    """A number such as `1,234` or `1.234` is read with the decimal mark that the file's other numbers show."""
    value = pl.col("value")
    distinct = rows.select(text=value.unique()).with_columns(value=pl.col("text").str.replace(_NEGATIVE, "-$1$2$3"))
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
    return rows.with_columns(value.replace(distinct["text"], plain.to_series()))


def _refuse_either(source: Source, rows: pl.DataFrame) -> None:
    if rows.height:
        line, sensor, value = rows.select("line", "sensor", "value").row(0)
        shown = "a coordinate" if role_of(sensor) not in (None, "speed") else repr(value)
        raise source.error(f"line {line}: {shown} may be a decimal or a thousand; give --decimal comma or point")
