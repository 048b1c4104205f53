"""SmartFallMM's watch: `S28A10T01.csv` is one person, activity and trial. A row is a time, then x, y and z in m/s²."""

import re

from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.takes import Signal, Take

ACTIVITIES = [
    "Drink",
    "Pick_Up",
    "Jacket",
    "Step_Up",
    "Sweep",
    "Wash_Hands",
    "Wave",
    "Walk",
    "Sit_And_Stand",
    "Fall_Backward",
    "Fall_Forward",
    "Fall_Left",
    "Fall_Right",
    "Fall_Turning",
]

_NAME = re.compile(r"(S\d+)A(0[1-9]|1[0-4])T\d+")
_TIME = re.compile(r"(?m)^[^,\n]*:[^,\n]*,|(?<=,)\d+(\.\d+){3},")
"""A few files have it second, with full stops."""
_RATE_HZ = 32
"""The times are those at which a phone received each burst, and some run backwards, so the watch's rate is used."""


def looks_like_smartfall(source: Source) -> bool:
    return bool(_NAME.fullmatch(source.stem)) and source.head[0].count(",") == 3 and bool(_TIME.search(source.head[0]))


def read_smartfall(source: Source) -> Part:
    if not (name := _NAME.fullmatch(source.stem)):
        raise source.error("a SmartFallMM file has a name such as S28A10T01.csv")
    source.text = _TIME.sub("", source.text)
    signal = Signal("acc", source.numbers(3), _RATE_HZ)
    return Part(takes=[Take(name[1], [signal], [(*signal.span_ms, ACTIVITIES[int(name[2]) - 1])])])
