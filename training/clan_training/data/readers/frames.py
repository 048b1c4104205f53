"""Takes data frames as well as paths."""

import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import polars as pl

from clan_model.core import InputError


@runtime_checkable
class PandasFrame(Protocol):
    """As much of one as is used, so that pandas need not be installed."""

    @property
    def index(self) -> Any: ...
    @property
    def columns(self) -> Any: ...
    def to_csv(self, *, index: bool) -> str: ...


Input: TypeAlias = str | PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame


def as_inputs(data: Input | Sequence[Input]) -> list[Path | pl.DataFrame]:
    several = isinstance(data, Sequence) and not isinstance(data, str)
    return [_as_input(each) for each in data] if several else [_as_input(data)]  # type: ignore[union-attr]


def _as_input(data: object) -> Path | pl.DataFrame:
    if isinstance(data, str | PathLike):
        return Path(data)
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    if isinstance(data, PandasFrame):
        return _from_pandas(data)
    raise InputError(f"data must be paths, or a polars or pandas data frame, not a {type(data).__name__}")


def _from_pandas(frame: PandasFrame) -> pl.DataFrame:
    """Through text, which needs no pyarrow and takes a column that mixes numbers with words."""
    holds_times = frame.index.dtype.kind == "M"
    text = frame.to_csv(index=holds_times or any(frame.index.names))
    table = pl.read_csv(io.StringIO(text), infer_schema=False, raise_if_empty=False)
    if holds_times and not frame.index.name and "time" not in table.columns:
        return table.rename({table.columns[0]: "time"})
    return table
