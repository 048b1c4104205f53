"""openHAB's `events.log`, in which each change of an item's state is a line."""

import re

import polars as pl

from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.timestamps import read_times
from clan_training.data.recording import SensorHints

_LOGGER = re.compile(r"\[[\w.]*(Item|Thing)\w*Event *\] - ")
_IS_CHANGE = r"ItemStateChangedEvent\s*\]"
_CHANGE = (
    rf"^\s*(?<time>[^\[]+?)\s*\[.*{_IS_CHANGE}\s\W\s(?:Item\s)?\W?(?<sensor>\w{{1,200}})\W?\s"
    r"changed\sfrom\s.*?\sto\s(?<state>.*?)(?:\s\(source:.*\))?\s*$"
)
_QUANTITY = r"^(?<number>-?\d+(?:\.\d+)?(?:E-?\d+)?) (?<unit>\S+)$"
_MISSING = {"UNDEF": "unknown", "": "unknown"}


def looks_like_openhab(source: Source) -> bool:
    return any(_LOGGER.search(line) for line in source.head)


def read_openhab(source: Source) -> Part:
    """A group only repeats its members, so its lines are passed over, with those of commands and things."""
    lines = pl.DataFrame({"text": source.text.split("\n")}).with_row_index("line", 1)
    lines = lines.filter(pl.col("text").str.strip_chars() != "")
    rows = lines.filter(pl.col("text").str.contains(_IS_CHANGE))
    rows = rows.select("line", pl.col("text").str.extract_groups(_CHANGE)).unnest("text")
    rows = source.drop(rows, pl.col("sensor").is_null(), "not `Item 'NAME' changed from OLD to NEW`")
    rows = rows.filter(~pl.col("state").str.contains(r" through \w+$"))
    if rows.is_empty():
        raise source.error("has no line of openHAB's in which an item changes its state")
    if rows.height < lines.height:
        source.note(f"passed over {lines.height - rows.height:,} lines in which no item changes its state")
    rows = rows.with_columns(quantity=pl.col("state").str.extract_groups(_QUANTITY)).unnest("quantity")
    value = pl.coalesce("number", pl.col("state").replace(_MISSING))
    rows = read_times(source, rows.with_columns(home=pl.lit(source.options.home), value=value), "time")
    units = rows.drop_nulls("unit").unique("sensor", keep="last").select("sensor", "unit")
    hints = {sensor: SensorHints(unit=unit) for sensor, unit in units.iter_rows()}
    return Part(rows.select("home", "sensor", "time", "value"), hints=hints)
