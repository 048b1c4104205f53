"""CASAS text files: `date time [area] sensor value`, then labels in any of three styles.

- `Activity` on each event, lasting until an event has another.
- `Activity begin` and `Activity end` on the events that bound it.
- `resident task` in numbers, once or more, on the events that the resident caused.
"""

import re
from datetime import timedelta
from itertools import groupby, islice

import polars as pl

from clan_model.core import MINUTE_MS, SECOND_MS
from clan_training.data.readers.cells import STATE_WORDS, UNITS
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.timestamps import read_times
from clan_training.data.recording import Label

_GAP = r'[\s,;|"]+'
_CLOCK = r"\d\d?:\d\d[\d:.]*(?: ?[AP]M)?\S*?"
_ROW = rf'(?i)^[\s"]*(?P<date>\d[\w./-]{{5,}})(?:{_GAP}|T)(?P<clock>{_CLOCK}){_GAP}(?P<rest>.+)$'
_WORD = r'[^\s,;|"]+'
_BOUND = r"(?i)^(.+?)[ =]+(begin|end)$"
_NAME = re.compile(r"\w[\w./-]*")
_NO_NAME = re.compile(r"(?i)trace|debug|info|notice|warn|warning|error|critical|fatal|\d+[-/.]\w+[-/.]\d+.*|\d+\.\d+")
"""A log's levels, dates and readings."""
_NUMBER = re.compile(r"-?[\d.]+")
_TASKS = re.compile(r"\d+|\d \d+( \d \d+)*")
_UNIT = rf"^(?:{UNITS}|[CF])$"
_ROWS_TRIED = 50
_MOST = 0.5


def looks_like_casas(source: Source) -> bool:
    """Any program's log starts its lines with a time. Only CASAS follows that with a sensor and its value."""
    timed = filter(None, map(re.compile(_ROW).match, source.head))
    rows = [re.findall(_WORD, match["rest"]) for match in islice(timed, _ROWS_TRIED)]
    return any(sum(_is_event(words, names) for words in rows) > _MOST * len(rows) for names in (1, 2))


def _is_event(words: list[str], names: int) -> bool:
    """`names` is 2 where an area comes before the sensor."""
    if len(words) <= names or not all(_NAME.fullmatch(word) and not _NO_NAME.fullmatch(word) for word in words[:names]):
        return False
    value, *label = words[names:]
    is_number = bool(_NUMBER.fullmatch(value))
    if is_number and words[names - 1].isdecimal() and value not in ("0", "1"):
        return False
    if not label:
        return is_number or value.lower() in STATE_WORDS or (names == 1 and bool(_NAME.fullmatch(value)))
    if all(map(_NUMBER.fullmatch, label)):
        is_label = bool(_TASKS.fullmatch(" ".join(label)))
    elif label[-1].lower() in ("begin", "end"):
        is_label = True
    else:
        is_sentence = len(label) > 1 and label[0].islower()
        is_label = not is_sentence and label[-1].lower() not in STATE_WORDS
    return is_label and (is_number or value.lower() in STATE_WORDS)


def read_casas(source: Source) -> Part:
    lines = pl.DataFrame({"text": source.text.split("\n")}).with_row_index("line", 1)
    rows = lines.filter(pl.col("text").str.contains(r"\w")).with_columns(
        pl.col("text").str.extract_groups(_ROW).alias("parts")
    )
    rows = rows.unnest("parts").with_columns(words=pl.col("rest").str.extract_all(_WORD))
    rows = source.drop(rows, pl.col("words").list.len().fill_null(0) < 2, "not `date time sensor value`", "text")
    if rows.is_empty():
        raise source.error("has no rows")

    def word(at: int) -> pl.Expr:
        return pl.col("words").list.get(at, null_on_oob=True)

    def share_of_values(at: int) -> float:
        known = word(at).str.to_lowercase().is_in(list(STATE_WORDS)) | word(at).str.contains(r"^-?[\d.]+$")
        return float(rows.select(known.fill_null(False).mean()).item())

    has_area = share_of_values(1) < _MOST < share_of_values(2)
    rows = source.drop(rows, word(1 + has_area).is_null(), "no value", "text").select(
        "line",
        home=pl.lit(source.options.home),
        time=pl.concat_str("date", "clock", separator=" "),
        sensor=pl.concat_str(word(0), word(1), separator=".") if has_area else word(0),
        value=word(1 + has_area),
        activity=pl.col("words").list.slice(2 + has_area).list.join(" ").str.replace(_UNIT, "").replace("", None),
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
