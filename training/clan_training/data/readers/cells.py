"""What a column's cells look like, for columns whose names say nothing."""

import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from clan_model.events import MISSING_WORDS, OFF_WORDS, ON_WORDS

STATE_WORDS = frozenset(
    ON_WORDS | OFF_WORDS | {"active", "inactive", "wet", "dry", "locked", "unlocked", "pressed", "released"}
)
"""Words that can only be states. Others that a sensor may report, such as `ok` and `high`, fill other columns too."""
UNITS = r"°\s?[CFcf]|%(?:\s?RH)?|[mk]?W|k?Wh|m?V|mA|[Ll]u?x|pp[mb]|[hk]?Pa|mbar|dB[Am]?|[\u00b5\u03bcu]g/m[³3]|bpm|kg"
NUMBER = re.compile(rf"[-+\u2212(]?[\d.,' \u00a0\u202f]*\d[.,]?\)?-?(?:[eE][-+]?\d+)?\s?(?:{UNITS})?")
MOMENT = re.compile(r"(?<![\w:+-])\d\d?:\d\d|\d{4}[-/.]\d\d?[-/.]\d|\d[-/.]\d\d?[-/.]\d{4}")
"""A date or a time of day, anywhere in a text."""
MOST_WORDS = 50
"""A column with more different texts than this is prose."""

_A_MOMENT = re.compile(r"[\w ,./-]{6,30}[T _]\d\d?:\d\d.{0,20}|\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?")
_SAMPLED_CELLS = 250
_MOSTLY = 0.8


class Cells(NamedTuple):
    """Shares of the cells that are not missing."""

    numbers: float
    states: float
    """Words such as on and open."""
    moments: float
    distinct: int
    counts: bool
    """Whether its numbers are whole and not only 0 and 1, as those of an id or a counter are."""

    @property
    def are_readings(self) -> bool:
        return self.numbers + self.states >= _MOSTLY

    @property
    def are_states(self) -> bool:
        return self.states >= _MOSTLY

    @property
    def are_moments(self) -> bool:
        return self.moments >= _MOSTLY

    @property
    def are_names(self) -> bool:
        """A few different words that are no readings."""
        return 1 < self.distinct <= MOST_WORDS and not self.are_readings and not self.are_moments


def cells_of(column: pl.Series) -> Cells:
    filled = column.drop_nulls()
    sample = filled.sample(_SAMPLED_CELLS, seed=0) if len(filled) > _SAMPLED_CELLS else filled
    texts = {text: count for text, count in Counter(sample.to_list()).items() if text.lower() not in MISSING_WORDS}
    total = max(sum(texts.values()), 1)
    return Cells(
        numbers=sum(count for text, count in texts.items() if NUMBER.fullmatch(text)) / total,
        states=sum(count for text, count in texts.items() if text.lower() in STATE_WORDS) / total,
        moments=sum(count for text, count in texts.items() if is_moment(text)) / total,
        distinct=len(texts),
        counts=all(map(str.isdecimal, texts)) and not texts.keys() <= {"0", "1"},
    )


def is_moment(text: str) -> bool:
    return ":" in text and bool(_A_MOMENT.fullmatch(text))
