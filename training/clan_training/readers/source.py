"""What every reader is given, and what it gives back."""

import gzip
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import polars as pl

from clan_model.errors import InputError
from clan_training.recording import Label

Format = Literal["auto", "casas", "aras", "long", "wide"]

_HEAD_CHARACTERS = 200_000
_HEAD_LINES = 100
_LINES_NAMED = 5


@dataclass(frozen=True)
class ReadOptions:
    format: Format = "auto"
    labels: Path | None = None
    timezone: str = "UTC"
    """The zone of times that name none."""
    home: str = "home"
    """The name of the home where the data gives none."""
    columns: dict[str, str] = field(default_factory=dict)
    """Role to column name, for columns that are not recognised."""
    date_order: Literal["dmy", "mdy"] | None = None
    repeated_hour: Literal["first", "second"] | None = None


@dataclass
class Part:
    """One file's content. `events` has home, sensor, time (ms), value (text), and perhaps residents."""

    events: pl.DataFrame
    labels: list[Label] = field(default_factory=list)
    marks: pl.DataFrame | None = None
    """Home, time and activity of rows that each carry a label, which lasts until the next differs."""


@dataclass
class Source:
    path: Path
    options: ReadOptions
    notes: list[str]
    zones_named: set[bool] = field(default_factory=set)
    """Holds True once a time has named its zone, and False once one has not."""

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def text(self) -> str:
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rt", encoding="utf-8-sig") as file:
                return str(file.read())
        except UnicodeDecodeError:
            raise self.error("is not UTF-8 text; save it as UTF-8") from None
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(f"cannot be read: {error}") from None

    @cached_property
    def head(self) -> list[str]:
        return self.text[:_HEAD_CHARACTERS].split("\n")[:_HEAD_LINES]

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}: {message}")

    def drop(self, rows: pl.DataFrame, bad: pl.Expr | pl.Series, cause: str, shown: str) -> pl.DataFrame:
        """Leaves out the `bad` rows and says so. When they are many, the file has been misunderstood."""
        dropped = rows.filter(bad)
        if dropped.is_empty():
            return rows
        lines = ", ".join(map(str, dropped["line"].head(_LINES_NAMED)))
        more = ", ..." if dropped.height > _LINES_NAMED else ""
        account = f"{dropped.height} of {rows.height} rows: {cause}, such as {dropped[shown][0]!r} (line {lines}{more})"
        if dropped.height > rows.height / 4:
            raise self.error(account)
        self.notes.append(f"{self.path}: left out {account}")
        return rows.filter(~bad)
