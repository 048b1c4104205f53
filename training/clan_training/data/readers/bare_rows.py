"""A kit's readings with no header and no times: a row a minute, whose last number is the activity's."""

import re
from itertools import pairwise

import numpy as np
import polars as pl

from clan_model.core import HOUR_MS, MINUTE_MS
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.takes import INVENTED_START_MS
from clan_training.data.recording import Label

_ROW = re.compile(r"(-?\d{1,8}(\.\d+)?([eE][-+]?0?[0-7]|[eE]-\d+)?\s*,\s*){2,}\d{1,2}(\.0+)?(?:[eE]\+?0+)?")
"""A number of nine digits or more may be a time, so a table that has one has only lost its header."""
_DECIMAL_POINT = re.compile(r"\.(?!\d{3}\b)|\b0\.")
"""No mark between thousands looks like this."""
_LEAST_TICKS = 20


def _with_commas(text: str) -> list[str]:
    """The lines that are not empty, as they were before a spreadsheet saved them."""
    is_unclear = ";" in text and "." in text and "," not in text and not _DECIMAL_POINT.search(text)
    if (";" in text or "\t" in text) and not is_unclear:
        if "," in text:
            text = text.replace(".", "").replace(",", ".")
        text = text.replace(";", ",").replace("\t", ",")
    return list(filter(None, (line.rstrip(", ").lstrip() for line in text.replace('"', "").split("\n"))))


def looks_like_bare_rows(source: Source) -> bool:
    lines = _with_commas("\n".join(source.head[:-1]))
    if not lines or not all(_ROW.fullmatch(line) for line in lines):
        return False
    # A first column that only ever rises is a clock.
    firsts = [float(line.partition(",")[0]) for line in lines]
    return len(lines) < _LEAST_TICKS or any(later <= earlier for earlier, later in pairwise(firsts))


def read_bare_rows(sources: list[Source]) -> list[Part]:
    parts, start = [], INVENTED_START_MS
    for source in sources:
        source.text = "\n".join(_with_commas(source.text))
        table, home = source.numbers(), source.options.home
        readings, codes = table[:, :-1], table[:, -1]
        if not readings.size or (codes != codes.round()).any():
            raise source.error("each row needs its readings, then a whole number for the activity")
        source.note(
            "has no header or times, so it was read as a row a minute from the year 2000, "
            "with the activity in the last column"
        )
        source.zones_named.add(True)
        times = start + np.arange(len(table) + 1) * MINUTE_MS
        wide = pl.DataFrame(readings, [f"column{at + 1}" for at in range(readings.shape[1])], orient="row")
        events = wide.cast(pl.String).with_columns(home=pl.lit(home), time=times[:-1])
        runs = [0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), len(codes)]
        labels = [Label(home, int(times[a]), int(times[b]), f"{codes[a]:.0f}") for a, b in pairwise(runs)]
        parts.append(Part(events.unpivot(index=["home", "time"], variable_name="sensor"), labels))
        start = int(times[-1]) + HOUR_MS
    return parts
