"""Sensor events as columns, and what their values mean."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from clan_model.core.arrays import Flags, Floats, Ints
from clan_model.events.blocks import Block

MAX_NAME_LENGTH = 200
MAX_MAGNITUDE = 1e30

ON_WORDS = frozenset({"on", "open", "opened", "true", "yes", "present", "detected", "occupied", "start"})
OFF_WORDS = frozenset({"off", "close", "closed", "false", "no", "absent", "clear", "vacant", "stop", "end"})
MISSING_WORDS = frozenset({"unavailable", "unknown", "null", "none", "nan", "na", "n/a"})

ARCHIVE_MARK = {"clan.archive": "1"}
"""In the metadata of each Parquet file of a service's archive."""

ModalityName = Literal["ambient", "wearable", "crowdsensing"]

Value = float | str | Block | None
"""A number, a state word, samples, or nothing for a sensor that only reports firing."""

Event = tuple[str, str, int, Value]
"""Home, sensor, time in milliseconds, value."""


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, or in how Unicode composes their characters."""
    return unicodedata.normalize("NFKC", name).casefold()


def is_heartbeat(sensor: str) -> bool:
    """`heartbeat`, or a name that ends in that word, says only that the hub is up."""
    return name_key(sensor).endswith("heartbeat") and not sensor[: -len("heartbeat")][-1:].isalnum()


def read_value(text: str) -> float | str | None:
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
    block: NDArray[np.object_] | None = None
    """Where any row has samples: each row's `Block`, or None. Such a row has no number and no word."""

    @classmethod
    def of(cls, rows: Sequence[Event]) -> Self:
        homes, sensors, times, values = zip(*rows, strict=True) if rows else ((), (), (), ())
        block = None
        if Block in set(map(type, values)):
            block = np.fromiter((value if isinstance(value, Block) else None for value in values), object)
        return cls(
            Names.of(homes),
            Names.of(sensors),
            np.array(times, np.int64),
            np.array([None if isinstance(value, (str, Block)) else value for value in values], np.float64),
            Names.of([value if isinstance(value, str) else "" for value in values]),
            block,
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
            None if self.block is None else self.block[rows],
        )

    def tolist(self) -> list[Event]:
        values: list[Value] = [
            word or (None if math.isnan(number) else number)
            for number, word in zip(self.number.tolist(), self.word.tolist(), strict=True)
        ]
        if self.block is not None:
            values = [block or value for block, value in zip(self.block.tolist(), values, strict=True)]
        return list(zip(self.home.tolist(), self.sensor.tolist(), self.time_ms.tolist(), values, strict=True))
