"""What every reader is given, and what it gives back."""

import gzip
import io
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from clan_model.core import Floats, InputError
from clan_model.events import MAX_MAGNITUDE, without_coordinates
from clan_training.data.readers.takes import Take
from clan_training.data.recording import Label, SensorHints

Format = Literal[
    "auto",
    "casas",
    "aras",
    "long",
    "wide",
    "hapt",
    "dsads",
    "weda",
    "npz",
    "rows",
    "sensor-logger",
    "openhab",
    "smartfall",
    "empatica",
]

MAX_FILE_BYTES = 2**29
"""Of one file, once it is unpacked."""

_TOO_LARGE = f"holds more than {MAX_FILE_BYTES >> 20} MiB, unpacked; split it"
_TYPED_SUFFIXES = (".parquet", ".jsonl", ".ndjson", ".json")
_HEAD_CHARACTERS = 200_000
_HEAD_LINES = 200
_LINES_NAMED = 5
_QUOTED = 200


@dataclass(frozen=True)
class ReadOptions:
    format: Format = "auto"
    labels: Path | pl.DataFrame | None = None
    timezone: str = "UTC"
    """The zone of times that name none."""
    home: str = "home"
    """The name of the home where the data gives none."""
    columns: dict[str, str] = field(default_factory=dict)
    """Role to column name, for columns that are not recognised."""
    date_order: Literal["dmy", "mdy"] | None = None
    repeated_hour: Literal["first", "second"] | None = None
    decimal: Literal["point", "comma"] | None = None

    def __post_init__(self) -> None:
        choices = {
            "format": get_args(Format),
            "date_order": (None, "dmy", "mdy"),
            "repeated_hour": (None, "first", "second"),
            "decimal": (None, "point", "comma"),
        }
        for option, allowed in choices.items():
            if getattr(self, option) not in allowed:
                raise InputError(
                    f"{option} is one of {', '.join(filter(None, allowed))}, not {getattr(self, option)!r}"
                )


@dataclass
class Part:
    """One file's content. `events` has home, sensor, time (ms), value (text), and perhaps residents."""

    events: pl.DataFrame | None = None
    labels: list[Label] = field(default_factory=list)
    marks: pl.DataFrame | None = None
    """Home, time and activity of rows that each carry a label, which lasts until the next differs."""
    takes: list[Take] = field(default_factory=list)
    hints: dict[str, SensorHints] = field(default_factory=dict)
    device: str | None = None
    """The id of the one device that all the events come from, where their sensors' names do not have it."""
    dated: bool = True
    """If not, its times count from when it began, and `folder` says which other files began with it."""
    folder: Path | None = None


@dataclass
class Source:
    path: Path
    options: ReadOptions
    notes: list[str]
    zones_named: set[bool] = field(default_factory=set)
    """Holds True once a time has named its zone, and False once one has not."""
    passed_over: set[Path] = field(default_factory=set)
    """Files in the given folders that no reader has used."""
    content: bytes | None = None
    """Of a file inside another, whose `path` is then only a name."""
    title: str = ""
    frame: pl.DataFrame | None = None
    """Of a table that was given in memory, whose `path` is then only a name."""

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        return self.path.name.partition(".")[0] or self.path.name

    @property
    def is_typed(self) -> bool:
        """Its columns have names of their own, so there is no header to find."""
        return self.frame is not None or self.suffix in _TYPED_SUFFIXES

    @cached_property
    def text(self) -> str:
        try:
            if (data := self.content) is None:
                with (gzip.open if self.path.suffix.lower() == ".gz" else open)(self.path, "rb") as file:
                    data = file.read(MAX_FILE_BYTES + 1) if self.path.stat().st_size <= MAX_FILE_BYTES else None
            if data is None or len(data) > MAX_FILE_BYTES:
                raise self.error(_TOO_LARGE)
            return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
        except UnicodeDecodeError:
            raise self.error("is not UTF-8 text; if it holds a table, export that as CSV in UTF-8") from None
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(f"cannot be read: {error}") from None

    @cached_property
    def head(self) -> list[str]:
        return self.text[:_HEAD_CHARACTERS].split("\n", _HEAD_LINES)[:_HEAD_LINES]

    def starts_with(self, signature: bytes) -> bool:
        """Whether it is a file on disk that begins with these bytes."""
        if self.content is not None or not self.path.is_file():
            return False
        try:
            with self.path.open("rb") as file:
                return file.read(len(signature)) == signature
        except OSError as error:
            raise self.error(f"cannot be read: {error}") from None

    def beside(self, path: Path) -> "Source":
        """A file that goes with this one, such as its labels."""
        self.passed_over.difference_update([file for file in self.passed_over if file.absolute() == path.absolute()])
        return replace(self, path=path)

    def inside(self, name: str, content: bytes, title: str = "") -> "Source":
        return replace(self, path=self.path / name, content=content, title=title)

    def unpack(self, archive: zipfile.ZipFile, name: str, size: int = -1) -> bytes:
        try:
            with archive.open(name) as member:
                return member.read(size)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise self.error(f"cannot be unpacked: {error}") from None

    def archive(self) -> zipfile.ZipFile:
        try:
            archive = zipfile.ZipFile(self.path)
        except zipfile.BadZipFile:
            raise self.error(f"is damaged, or is not a {self.suffix} file") from None
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            archive.close()
            raise self.error(_TOO_LARGE)
        return archive

    def numbers(self, columns: int | None = None, *, header: bool = False, whole: bool = False) -> Floats:
        """Rows x columns, from a file that holds only numbers between commas or spaces."""
        text = self.text.partition("\n")[2] if header else self.text
        del self.text
        if not text.strip():
            raise self.error("has no rows")
        try:
            table = np.loadtxt(
                io.StringIO(text), int if whole else float, delimiter="," if "," in text else None, ndmin=2
            )
        except ValueError as error:
            raise self.error(
                f"is not a table of numbers: {without_coordinates(str(error).partition(';')[0])}"
            ) from None
        if columns and table.shape[1] != columns:
            raise self.error(f"has {table.shape[1]} numbers in a row, where this format has {columns}")
        return self.finite(table)

    def finite(self, values: NDArray[Any]) -> Floats:
        """Numbers that no sensor gives become missing."""
        wild = np.abs(values) > np.float64(MAX_MAGNITUDE)
        if wild.any():
            self.note(f"read {wild.sum()} values beyond {MAX_MAGNITUDE:g} as missing")
        return np.where(wild, np.nan, values)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.title or self.path}: {message}")

    def note(self, remark: str) -> None:
        self.notes.append(f"{self.title or self.path}: {remark}")

    def drop(self, rows: pl.DataFrame, bad: pl.Expr | pl.Series, cause: str, shown: str | None = None) -> pl.DataFrame:
        """Leaves out the `bad` rows and says so. When they are many, the file has been misunderstood."""
        dropped = rows.filter(bad)
        if dropped.is_empty():
            return rows
        dropped = dropped.sort("line")
        lines = ", ".join(map(str, dropped["line"].head(_LINES_NAMED)))
        more = ", ..." if dropped.height > _LINES_NAMED else ""
        quoted = without_coordinates((dropped[shown][0] or "")[:_QUOTED]) if shown else ""
        example = f", such as {quoted!r}" if quoted.strip("-#") else ""
        account = f"{dropped.height} of {rows.height} rows: {cause}{example} (line {lines}{more})"
        if dropped.height > rows.height / 4:
            raise self.error(account)
        self.note(f"left out {account}")
        return rows.filter(~bad)
