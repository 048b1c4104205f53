"""CASAS text files: `date time [area] sensor value`, then labels in any of three styles.

- `Activity` on each event, lasting until an event has another.
- `Activity begin` and `Activity end` on the events that bound it.
- `resident task` in numbers, once or more, on the events that the resident caused.
"""

import re
from datetime import timedelta
from itertools import groupby

import polars as pl

from clan_model.core import MINUTE_MS, SECOND_MS
from clan_model.events import without_coordinates
from clan_training.data.readers.cells import STATE_WORDS
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.timestamps import read_times
from clan_training.data.recording import Label

_GAP = r'[\s,;|"]+'
_ROW = rf'(?i)^[\s"]*(?<date>\d[\w./-]{{5,}})(?:{_GAP}|T)(?<clock>\d\d?:\d\d[\d:.]*(?: ?[AP]M)?\S*?){_GAP}(?<rest>.+)$'
_LOOKS_LIKE = re.compile(rf'^[\s"]*\d[\w./-]{{5,}}({_GAP}|T)\d\d?:\d\d')
_BOUND = r"(?i)^(.+?)[ =]+(begin|end)$"
_NAME = r"^\w[\w./-]*$"
_NO_NAME = r"(?i)^(trace|debug|info|notice|warn|warning|error|critical|fatal|\d+[-/.]\w+[-/.]\d+.*)$"
"""A log's levels, and dates."""
_QUOTED = 60


def looks_like_casas(source: Source) -> bool:
    return any(_LOOKS_LIKE.match(line) for line in source.head)


def read_casas(source: Source) -> Part:
    lines = pl.DataFrame({"text": source.text.split("\n")}).with_row_index("line", 1)
    rows = lines.filter(pl.col("text").str.contains(r"\w")).with_columns(
        pl.col("text").str.extract_groups(_ROW).alias("parts")
    )
    rows = rows.unnest("parts").with_columns(words=pl.col("rest").str.extract_all(r'[^\s,;|"]+'))
    rows = source.drop(rows, pl.col("words").list.len().fill_null(0) < 2, "not `date time sensor value`", "text")
    if rows.is_empty():
        raise source.error("has no rows")

    def word(at: int) -> pl.Expr:
        return pl.col("words").list.get(at, null_on_oob=True)

    def share_of_values(at: int) -> float:
        known = word(at).str.to_lowercase().is_in(STATE_WORDS) | word(at).str.contains(r"^-?[\d.]+$")
        return float(rows.select(known.fill_null(False).mean()).item())

    has_area = share_of_values(1) < 0.5 < share_of_values(2)
    if source.options.format == "auto":
        only_values = bool(rows.select((pl.col("words").list.len() == 2).all()).item())
        _refuse_other_logs(source, rows, 1 + has_area, only_values or share_of_values(1 + has_area) > 0.5)
    rows = source.drop(rows, word(1 + has_area).is_null(), "no value", "text").select(
        "line",
        home=pl.lit(source.options.home),
        time=pl.concat_str("date", "clock", separator=" "),
        sensor=pl.concat_str(word(0), word(1), separator=".") if has_area else word(0),
        value=word(1 + has_area),
        activity=pl.col("words").list.slice(2 + has_area).list.join(" ").replace("", None),
    )
    rows = read_times(source, rows, "time")
    back = rows.select("line", back_ms=-pl.col("time").diff()).filter(pl.col("back_ms") > MINUTE_MS)
    if back.height:
        line, back_ms = back.sort("back_ms").row(-1)
        most = timedelta(seconds=back_ms // SECOND_MS)
        source.note(f"time steps back {back.height} times, at most by {most} (line {line}); sorted the rows")
    events, labelled = rows.select("home", "sensor", "time", "value"), rows["activity"].drop_nulls()
    if labelled.is_empty():
        return Part(events)
    if labelled.str.contains(r"^\d+( \d+)+$").sum() > len(labelled) / 2:
        return _with_residents(source, rows, events)
    if labelled.str.contains(_BOUND).sum() > len(labelled) / 2:
        return Part(events, _bounded(source, rows))
    return Part(events, marks=rows.select("home", "time", "activity"))


def _refuse_other_logs(source: Source, rows: pl.DataFrame, names: int, has_values: bool) -> None:
    """Any program's log starts its lines with a time. Only CASAS follows that with `names` names and a value."""
    words = [pl.col("words").list.get(at) for at in range(names)]
    odd = rows.filter(pl.any_horizontal(~word.str.contains(_NAME) | word.str.contains(_NO_NAME) for word in words))
    if 2 * odd.height > rows.height or not has_values:
        line, text = (odd if odd.height else rows).select("line", "rest").row(0)
        raise source.error(
            f"is no event table: it has no header, and line {line} goes on with "
            f"{without_coordinates(text[:_QUOTED])!r}, not with a sensor and its value; "
            "make it a table with the columns time, sensor and value"
        )


def _bounded(source: Source, rows: pl.DataFrame) -> list[Label]:
    labels, unmatched = [], []
    begun: dict[str, tuple[int, int]] = {}
    for line, time, text in rows.drop_nulls("activity").select("line", "time", "activity").iter_rows():
        match = re.match(_BOUND, text)
        if match and match[2].lower() == "begin":
            unmatched += [begun[match[1]][0]] if match[1] in begun else []
            begun[match[1]] = (line, time)
        elif match and match[1] in begun and (start := begun.pop(match[1])[1]) <= time:
            labels.append(Label(source.options.home, start, time + 1, match[1]))
        else:
            unmatched.append(line)
    if unmatched := sorted(unmatched + [line for line, _ in begun.values()]):
        source.note(f"left out {len(unmatched)} labels with no matching begin or end (line {unmatched[0]})")
    return labels


def _tasks(text: str | None) -> dict[int, int]:
    """Resident to task. `211` is `2 11` with its space lost."""
    words = (text or "").split()
    if len(words) == 1:
        words = [words[0][:1], words[0][1:]]
    pairs = zip(words[::2], words[1::2], strict=False)
    return {int(who): int(task) for who, task in pairs if len(who) == 1 and who.isdecimal() and task.isdecimal()}


def _with_residents(source: Source, rows: pl.DataFrame, events: pl.DataFrame) -> Part:
    tasks, times = [_tasks(text) for text in rows["activity"]], rows["time"].to_list()
    odd = rows.filter(~pl.col("activity").str.contains(r"^\d \d+( \d \d+)*$"))
    if odd.height:
        line, text = odd.select("line", "activity").row(0)
        source.note(f"{odd.height} labels are not pairs of resident and task, such as {text!r} (line {line})")
    labels = []
    for resident in sorted({who for row in tasks for who in row}):
        own = sorted((time, row[resident]) for time, row in zip(times, tasks, strict=True) if resident in row)
        starts = [next(run) for _, run in groupby(own, key=lambda mark: mark[1])]
        ends = [time for time, _ in starts[1:]] + [own[-1][0] + 1]
        labels += [
            Label(source.options.home, start, end, f"Task_{task}", resident)
            for (start, task), end in zip(starts, ends, strict=True)
        ]
    residents = pl.Series([sum(1 << who for who in row) for row in tasks], dtype=pl.Int64)
    return Part(events.with_columns(residents=residents), labels)
