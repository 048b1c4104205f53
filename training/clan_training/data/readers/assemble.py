"""Finds the files, gives each to its reader, and joins what they hold into one recording."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from clan_model.core import FACILITY, SECOND_MS, Floats, InputError
from clan_model.events import MAX_MAGNITUDE, SPEED, Block, Events, Names, Speedometer, is_on, read_value, role_of
from clan_model.windows import MAX_SILENCE_MS
from clan_training.data.readers.cadence import cadence_of
from clan_training.data.readers.elapsed import one_after_another
from clan_training.data.readers.event_tables import read_incident_table, read_label_table
from clan_training.data.readers.formats import read_parts
from clan_training.data.readers.roles import ROLES
from clan_training.data.readers.source import Part, ReadOptions, Source
from clan_training.data.readers.takes import lay_out
from clan_training.data.readers.workbooks import tables_in
from clan_training.data.recording import Label, Recording, activity_key

_NOT_DATA = re.compile(
    r"(?i)^(\.|~\$|readme|licen[cs]e|(activity_)?labels?\b|fall_timestamps\b|meta$)"
    r"|\.(md|pdf|png|jpe?g|html)$|-(wal|shm|journal)$"
)
_STALE_AFTER_ROWS = 5


def read_incidents(table: Path | pl.DataFrame, options: ReadOptions, homes: list[str], notes: list[str]) -> list[Label]:
    """Adds to `notes` the rows that were left out."""
    sheets = tables_in(_source(Source(Path(), replace(options, columns={}), notes), table), "time", "start")
    return sorted({incident for sheet in sheets for incident in read_incident_table(sheet, homes)})


def read_recording(inputs: Sequence[Path | pl.DataFrame], options: ReadOptions) -> Recording:
    """Reads frames, files, and the data files in folders. Labels from `options.labels` replace the files' own."""
    if not all(role in ROLES and name for role, name in options.columns.items()):
        raise InputError(f"--columns takes ROLE=NAME pairs; the roles are {', '.join(ROLES)}")
    notes: list[str] = []
    zones_named: set[bool] = set()
    passed_over: set[Path] = set()
    blank = Source(Path(), options, notes, zones_named, passed_over)
    files = list(_files(inputs, options, passed_over))
    parts = read_parts(_source(blank, file) for file in files)
    parts = one_after_another(_with_devices_apart(parts))
    notes += [f"{file}: passed over, since its name says that it holds no events" for file in sorted(passed_over)]
    timeline = lay_out([take for part in parts for take in part.takes], notes)
    zones_named |= {True} if timeline.blocks else set()
    tables = [timeline.events.with_columns(value=pl.lit(None, pl.String))]
    table = pl.concat(tables + [part.events for part in parts if part.events is not None], how="diagonal")
    if table.is_empty():
        raise InputError(
            f"no events in {', '.join(str(_source(blank, each).path) for each in inputs) or 'an empty list of paths'}"
        )
    table = table.sort("time", maintain_order=True)
    events = _with_speeds(events_in(table, timeline.blocks), notes)
    if FACILITY in events.home.names:
        raise InputError(f"no home can be called {FACILITY}, which names the whole facility in alerts")
    cadence = cadence_of(events)
    if options.labels is not None:
        sheets = tables_in(_source(Source(Path(), options, notes), options.labels), "start")
        labels = _tidy([label for sheet in sheets for label in read_label_table(sheet, list(events.home.names))])
    else:
        marks = [part.marks for part in parts if part.marks is not None]
        labels = [label for part in parts for label in part.labels]
        labels = _tidy(labels + (_runs(pl.concat(marks), cadence.step_ms) if marks else []) + timeline.labels)
    residents = table["residents"].fill_null(0).to_numpy() if "residents" in table.columns else None
    sensors = set(events.sensor.names)
    return Recording(
        events,
        labels,
        list(dict.fromkeys(notes)),
        residents,
        frozenset(zones_named),
        cadence.modality,
        timeline.window_ms,
        hints={sensor: hints for part in parts for sensor, hints in part.hints.items() if sensor in sensors},
    )


def holds_bundle(folder: Path) -> bool:
    return (folder / "manifest.json").is_file()


def _source(blank: Source, data: Path | pl.DataFrame) -> Source:
    if isinstance(data, Path):
        return replace(blank, path=data)
    return replace(blank, path=Path("the data frame"), frame=data)


def _files(
    inputs: Sequence[Path | pl.DataFrame], options: ReadOptions, passed_over: set[Path]
) -> Iterator[Path | pl.DataFrame]:
    for path in inputs:
        if isinstance(path, pl.DataFrame):
            yield path
            continue
        if holds_bundle(path):
            raise InputError(f"{path} is a bundle, where recordings were expected")
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if not path.is_dir():
            yield path
            continue
        for file in sorted(file for file in path.rglob("*") if file.is_file()):
            if isinstance(options.labels, Path) and file.resolve() == options.labels.resolve():
                continue
            if any(_NOT_DATA.search(name) for name in file.relative_to(path).parts):
                passed_over.add(file)
            else:
                yield file


def _with_devices_apart(parts: list[Part]) -> list[Part]:
    """Where two devices of one home have a channel of the same name, each device's id goes before its channels."""
    devices = defaultdict(set)
    for part in parts:
        if part.device and part.events is not None:
            for channel in part.events.select("home", "sensor").unique().iter_rows():
                devices[channel].add(part.device)
    clashing = {device for own in devices.values() if len(own) > 1 for device in own}
    return [
        replace(
            part,
            events=part.events.with_columns(sensor=f"{part.device}." + pl.col("sensor")),
            hints={f"{part.device}.{sensor}": hints for sensor, hints in part.hints.items()},
        )
        if part.device in clashing and part.events is not None
        else part
        for part in parts
    ]


def _names(column: pl.Series) -> Names:
    names = column.unique(maintain_order=True)
    return Names(names.to_list(), column.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64))


def _without_full_stop(text: str) -> str:
    return text[:-1] if text.endswith(".") and is_on(text[:-1].lower()) is not None else text


def _values(texts: pl.Series) -> tuple[Floats, Names]:
    """Each text's number and word. A file may hold millions of different numbers, so those are read in bulk."""
    numbers = texts.cast(pl.Float64, strict=False).to_numpy(writable=True)
    rest = np.flatnonzero(~(np.abs(numbers) <= MAX_MAGNITUDE))
    values = [read_value(_without_full_stop(text)) for text in texts.gather(rest)]
    values = [f"{value:g}" if isinstance(value, float) and abs(value) > MAX_MAGNITUDE else value for value in values]
    numbers[rest] = np.array([None if isinstance(value, str) else value for value in values], np.float64)
    words = Names.of(["", *(value if isinstance(value, str) else "" for value in values)])
    codes = np.zeros(len(texts), np.int64)
    codes[rest] = words.codes[1:]
    return numbers, Names(words.names, codes)


def events_in(table: pl.DataFrame, blocks: Sequence[Block] = ()) -> Events:
    """The table is a `Part`'s."""
    texts = _names(table["value"].fill_null(""))
    numbers, words = _values(pl.Series(texts.names, dtype=pl.String))
    time_ms = table["time"].to_numpy()
    block = np.fromiter([*blocks, None], object)[table["block"].fill_null(-1).to_numpy()] if blocks else None
    return Events(
        _names(table["home"]), _names(table["sensor"]), time_ms, numbers[texts.codes], words.take(texts.codes), block
    )


def _with_speeds(events: Events, notes: list[str]) -> Events:
    if all(role_of(name) in (None, "speed") for name in events.sensor.names):
        return events
    rows = events.tolist()
    converted = Speedometer().convert(rows)
    if sensors := {before[1] for before, after in zip(rows, converted, strict=True) if before is not after}:
        notes.append(f"turned {', '.join(sorted(sensors))} into `{SPEED}`, and kept no coordinates")
    return Events.of(converted)


def _runs(marks: pl.DataFrame, step_ms: int | None) -> list[Label]:
    """A row's label lasts until the home's next row, unless the recording breaks off between them."""
    following = pl.col("time").shift(-1).over("home")
    broken_ms = max(_STALE_AFTER_ROWS * step_ms, SECOND_MS) if step_ms else MAX_SILENCE_MS
    end = pl.when(following - pl.col("time") <= broken_ms).then(following).otherwise(pl.col("time") + (step_ms or 1))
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
    if not labels:
        return []
    spellings: dict[str, str] = {}
    rows = [
        label._replace(activity=spellings.setdefault(activity_key(label.activity), label.activity)) for label in labels
    ]
    table = pl.DataFrame(rows, ["home", "start", "end", "activity", "resident"], orient="row")
    return [Label(*row) for row in _joined(table).iter_rows()]
