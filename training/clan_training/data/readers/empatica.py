"""An Empatica E4's acceleration: a line of the start in Unix seconds, a line of the rate, then x, y and z in 1/64 g."""

import re

import numpy as np

from clan_model.core import SECOND_MS
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.takes import Signal, Take

_HEAD = re.compile(r"(1\d{9}(?:\.\d+)?), *\1, *\1\s*\n([1-9]\d{0,2}(?:\.\d+)?), *\2, *\2\s*\n")
_UNIT = 9.80665 / 64
"""In m/s²."""


def looks_like_empatica(source: Source) -> bool:
    return bool(_HEAD.match(source.text))


def read_empatica(source: Source) -> Part:
    """A file named as in `5C_1593006542.csv` is of the wearer `5C`."""
    if not (head := _HEAD.match(source.text)):
        raise source.error("an Empatica file begins with its start in Unix seconds and its rate, three times each")
    source.text = source.text[head.end() :]
    values, start_s, rate_hz = source.numbers(3) * _UNIT, float(head[1]), float(head[2])
    times_ms = np.rint((start_s + np.arange(len(values)) / rate_hz) * SECOND_MS).astype(np.int64)
    named = re.fullmatch(r"(.+)_\d{10}", source.stem)
    signal = Signal("acc", values, times_ms=times_ms)
    return Part(takes=[Take(named[1] if named else source.options.home, [signal], dated=True)])
