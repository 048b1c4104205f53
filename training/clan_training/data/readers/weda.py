"""WEDA-FALL: `F01/U01_R01_accel.csv` is one wrist sensor in one activity, person and trial, timed in seconds."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from clan_model.core import DAY_MS, SECOND_MS
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.tables import read_table
from clan_training.data.readers.takes import Signal, Take

ACTIVITIES = {
    "D01": "Walking",
    "D02": "Jogging",
    "D03": "Stairs",
    "D04": "Sit_And_Rise",
    "D05": "Collapse_Into_Chair",
    "D06": "Crouch",
    "D07": "Stumble",
    "D08": "Jump",
    "D09": "Hit_Table",
    "D10": "Clap",
    "D11": "Open_Door",
    "F01": "Fall_Forward_Slip",
    "F02": "Fall_Sideways_Slip",
    "F03": "Fall_Backward_Slip",
    "F04": "Fall_Forward_Trip",
    "F05": "Fall_Backward_Sitting_Down",
    "F06": "Fall_Forward_Seated",
    "F07": "Fall_Backward_Seated",
    "F08": "Fall_Sideways_Seated",
}

_PATH = re.compile(rf"/({'|'.join(ACTIVITIES)})/(U\d+)_(R\d+)_(\w+)\.csv(\.gz)?$")
_SPANS = "fall_timestamps.csv"


def looks_like_weda(source: Source) -> bool:
    return bool(_PATH.search(source.path.absolute().as_posix()))


def read_weda(sources: list[Source]) -> list[Part]:
    trials: dict[tuple[str, str, str], dict[str, Signal]] = defaultdict(dict)
    unordered = []
    for source in sources:
        path = _PATH.search(source.path.absolute().as_posix())
        if path is None:
            raise source.error("a WEDA-FALL file has a path such as F01/U01_R01_accel.csv")
        signals, sensor = trials[path[1], path[2], path[3]], "acc" if path[4] == "accel" else path[4]
        if sensor in signals:
            raise source.error("repeats a trial of another folder; give the folder of one rate, such as 50Hz")
        table = source.numbers(header=True)
        if table.shape[1] < 2 or not (np.abs(table[:, 0]) < DAY_MS / SECOND_MS).all():
            raise source.error("a WEDA-FALL row has the seconds since the trial began, then a number for each axis")
        times = np.rint(table[:, 0] * SECOND_MS).astype(np.int64)
        unordered += [source.path] if (np.diff(times) < 0).any() else []
        order = np.argsort(times, kind="stable")
        signals[sensor] = Signal(sensor, table[order, 1:], times_ms=times[order])
    notes, spans, takes = sources[0].notes, _fall_spans(sources[0]), []
    for (code, home, trial), signals in trials.items():
        take = Take(home, list(signals.values()))
        span = spans.get(f"{code}/{home}_{trial}") if code.startswith("F") else take.span_ms
        takes.append(replace(take, labels=[(*span, ACTIVITIES[code])] if span else []))
    if unordered:
        notes.append(f"time runs backwards in {len(unordered)} files, such as {unordered[0]}; sorted their samples")
    if unlabelled := sum(not take.labels for take in takes):
        notes.append(f"{unlabelled} falls have no label, since no {_SPANS} in a folder above them gives their times")
    return [Part(takes=takes)]


def _fall_spans(near: Source) -> dict[str, tuple[int, int]]:
    path = next((path for folder in near.path.absolute().parents[1:3] if (path := folder / _SPANS).exists()), None)
    if path is None:
        return {}
    source = near.beside(path)
    milliseconds = (pl.col("start_time", "end_time").cast(pl.Float64) * SECOND_MS).round().cast(pl.Int64)
    try:
        rows = read_table(source, "start").select("filename", milliseconds).drop_nulls()
    except pl.exceptions.PolarsError:
        raise source.error("needs the columns filename, start_time and end_time, in seconds") from None
    return {name: (start, end) for name, start, end in rows.iter_rows()}
