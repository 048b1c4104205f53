"""Finds the files, gives each to its reader, and joins what they hold into one recording."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from clan_model.errors import InputError
from clan_model.events import MAX_MAGNITUDE, Events, Names, read_value
from clan_model.windows import MAX_SILENCE_MS
from clan_training.readers.aras import looks_like_aras, read_aras
from clan_training.readers.casas import looks_like_casas, read_casas
from clan_training.readers.event_tables import read_event_table, read_label_table
from clan_training.readers.source import Part, ReadOptions, Source
from clan_training.readers.tables import TYPED_SUFFIXES, find_header
from clan_training.recording import Label, Recording, activity_key

_NOT_DATA = re.compile(r"(?i)^(\.|~\$|readme|licen[cs]e|labels?\b)|\.(md|pdf|png|jpe?g|html)$")
_READERS: dict[str, Callable[[Source], Part]] = {
    "casas": read_casas,
    "aras": read_aras,
    "long": read_event_table,
    "wide": read_event_table,
}


def read_recording(paths: Sequence[Path], options: ReadOptions) -> Recording:
    """Reads files, and the data files in folders. Labels from `options.labels` replace the files' own."""
    notes: list[str] = []
    zones_named: set[bool] = set()
    parts = [_read_file(Source(path, options, notes, zones_named)) for path in _files(paths, options, notes)]
    if not any(part.events.height for part in parts):
        raise InputError(f"no events in {', '.join(map(str, paths))}")
    table = pl.concat([part.events for part in parts], how="diagonal").sort("time", maintain_order=True)
    events = _columns(table)
    if options.labels:
        labels = read_label_table(Source(options.labels, options, notes), list(events.home.names))
    else:
        marks = [part.marks for part in parts if part.marks is not None]
        labels = [label for part in parts for label in part.labels] + (_runs(pl.concat(marks)) if marks else [])
    residents = table["residents"].fill_null(0).to_numpy() if "residents" in table.columns else None
    return Recording(events, _tidy(labels), list(dict.fromkeys(notes)), residents, frozenset(zones_named))


def _files(paths: Sequence[Path], options: ReadOptions, notes: list[str]) -> Iterator[Path]:
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if not path.is_dir():
            yield path
            continue
        for file in sorted(file for file in path.rglob("*") if file.is_file()):
            if options.labels and file.resolve() == options.labels.resolve():
                continue
            if any(_NOT_DATA.search(name) for name in file.relative_to(path).parts):
                notes.append(f"{file}: passed over, since its name says that it holds no events")
            else:
                yield file


def _read_file(source: Source) -> Part:
    if source.options.format != "auto":
        return _READERS[source.options.format](source)
    if source.suffix in TYPED_SUFFIXES or find_header(source, "time"):
        return read_event_table(source)
    if looks_like_aras(source):
        return read_aras(source)
    if looks_like_casas(source) and source.suffix not in (".csv", ".tsv"):
        return read_casas(source)
    raise source.error(
        "has no header row with a time column; name that column with --columns time=NAME, "
        "or give --format casas for a CASAS file"
    )


def _names(column: pl.Series) -> Names:
    names = column.unique(maintain_order=True)
    return Names(names.to_list(), column.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64))


def _columns(table: pl.DataFrame) -> Events:
    texts = _names(table["value"].fill_null(""))
    values = [read_value(text) for text in texts.names]
    values = [f"{value:g}" if isinstance(value, float) and abs(value) > MAX_MAGNITUDE else value for value in values]
    numbers = np.array([None if isinstance(value, str) else value for value in values], np.float64)
    words = Names.of(value if isinstance(value, str) else "" for value in values)
    time_ms = table["time"].to_numpy()
    return Events(
        _names(table["home"]), _names(table["sensor"]), time_ms, numbers[texts.codes], words.take(texts.codes)
    )


def _runs(marks: pl.DataFrame) -> list[Label]:
    """A row's label lasts until the home's next row, unless the recording breaks off between them."""
    following = pl.col("time").shift(-1).over("home")
    end = pl.when(following - pl.col("time") <= MAX_SILENCE_MS).then(following).otherwise(pl.col("time") + 1)
    rows = marks.sort("home", "time", maintain_order=True).with_columns(end=end).drop_nulls("activity")
    return [Label(*row) for row in _joined(rows.rename({"time": "start"}).with_columns(resident=1)).iter_rows()]


def _joined(labels: pl.DataFrame) -> pl.DataFrame:
    """Joins labels of one activity where one starts as the last ends."""
    same = [pl.col(name) == pl.col(name).shift() for name in ("home", "resident", "activity")]
    continues = pl.all_horizontal(*same, pl.col("start") == pl.col("end").shift()).fill_null(False)
    runs = labels.sort("home", "resident", "start", maintain_order=True).group_by(
        run=(~continues).cum_sum(), maintain_order=True
    )
    firsts = runs.agg(pl.col("home", "start").first(), pl.col("end").last(), pl.col("activity", "resident").first())
    return firsts.drop("run").filter(pl.col("end") > pl.col("start"))


def _tidy(labels: list[Label]) -> list[Label]:
    """Gives each activity the first spelling that was seen, and joins labels that a new file split."""
    spellings: dict[str, str] = {}
    rows = [
        label._replace(activity=spellings.setdefault(activity_key(label.activity), label.activity)) for label in labels
    ]
    table = pl.DataFrame(rows, ["home", "start", "end", "activity", "resident"], orient="row")
    return [Label(*row) for row in _joined(table).iter_rows()] if rows else []
