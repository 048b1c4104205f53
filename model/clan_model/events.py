"""Sensor events as columns, and what their values mean."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from clan_model.arrays import Flags, Floats, Ints

MAX_NAME_LENGTH = 200
MAX_MAGNITUDE = 1e30

ON_WORDS = frozenset({"on", "open", "opened", "true", "yes", "present", "detected", "occupied", "start"})
OFF_WORDS = frozenset({"off", "close", "closed", "false", "no", "absent", "clear", "vacant", "stop", "end"})
MISSING_WORDS = frozenset({"unavailable", "unknown", "null", "none", "nan", "na", "n/a"})

Value = float | str | None
"""A number, a state word, or nothing for a sensor that only reports firing."""

Event = tuple[str, str, int, Value]
"""Home, sensor, time in milliseconds, value."""


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, or in how Unicode composes their characters."""
    return unicodedata.normalize("NFKC", name).casefold()


def read_value(text: str) -> Value:
    """Text as a number if it spells one, otherwise as a lower-case word."""
    word = name_key(text.strip())
    try:
        number = float(word)
    except ValueError:
        return word or None
    return number if math.isfinite(number) else word


@dataclass(frozen=True)
class Names:
    """A column of repeated text: row `i` holds `names[codes[i]]`."""

    names: Sequence[str]
    codes: Ints

    @classmethod
    def of(cls, column: Iterable[str]) -> Self:
        seen: dict[str, int] = {}
        codes = np.array([seen.setdefault(name, len(seen)) for name in column], np.int64)
        return cls(list(seen), codes)

    def take(self, rows: Ints | Flags | slice) -> "Names":
        return Names(self.names, self.codes[rows])

    def tolist(self) -> list[str]:
        return [self.names[code] for code in self.codes.tolist()]


@dataclass(frozen=True)
class Events:
    """A row has a finite `number` and an empty `word`, or NaN and a word, or neither."""

    home: Names
    sensor: Names
    time_ms: Ints
    number: Floats
    word: Names

    @classmethod
    def of(cls, rows: Sequence[Event]) -> Self:
        homes, sensors, times, values = zip(*rows, strict=True) if rows else ((), (), (), ())
        return cls(
            Names.of(homes),
            Names.of(sensors),
            np.array(times, np.int64),
            np.array([None if isinstance(value, str) else value for value in values], np.float64),
            Names.of([value if isinstance(value, str) else "" for value in values]),
        )

    def __len__(self) -> int:
        return len(self.time_ms)

    def take(self, rows: Ints | Flags | slice) -> "Events":
        return Events(
            self.home.take(rows),
            self.sensor.take(rows),
            self.time_ms[rows],
            self.number[rows],
            self.word.take(rows),
        )

    def tolist(self) -> list[Event]:
        values: list[Value] = [
            word or (None if math.isnan(number) else number)
            for number, word in zip(self.number.tolist(), self.word.tolist(), strict=True)
        ]
        return list(zip(self.home.tolist(), self.sensor.tolist(), self.time_ms.tolist(), values, strict=True))
