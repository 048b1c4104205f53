"""Tells the flats apart among files that have no place for a home's name."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from clan_model.core import DAY_MS, Ints
from clan_training.data.readers.source import Part, ReadOptions, Source

_LEAST_MS = 2 * DAY_MS
"""A shorter file may not have used all of its flat's sensors."""
_SAME_KIT = 0.75
"""Two long files of one flat share this much of the smaller one's sensors."""


@dataclass
class _File:
    source: Source
    sensors: set[str]
    times_ms: Ints

    @classmethod
    def of(cls, source: Source, events: pl.DataFrame) -> "_File":
        return cls(source, set(events["sensor"].unique()), np.sort(events["time"].to_numpy()))

    def is_of_another_flat(self, other: "_File") -> bool:
        if min(own.times_ms[-1] - own.times_ms[0] for own in (self, other)) < _LEAST_MS:
            return False
        start_ms, end_ms = max(self.times_ms[0], other.times_ms[0]), min(self.times_ms[-1], other.times_ms[-1])
        at_once = end_ms - start_ms > DAY_MS
        shared = len(self.sensors & other.sensors) / min(len(self.sensors), len(other.sensors))
        if at_once and not shared:  # A file for each kind of sensor.
            return False
        if shared < _SAME_KIT:
            return True
        if not at_once:
            return False
        # Two exports of one flat have the same events where they overlap.
        overlapping = self.times_ms[(self.times_ms >= start_ms) & (self.times_ms <= end_ms)]
        return bool(2 * np.isin(overlapping, other.times_ms).sum() < len(overlapping))


def in_their_flats(sources: list[Source], parts: list[Part]) -> list[Part]:
    """Files with different kits, or with different events at the same time, get homes that are named after them."""
    if len(parts) == 1 or sources[0].options.home != ReadOptions.home:
        return parts
    flats: list[list[_File]] = []
    flat_of_file = []
    for source, part in zip(sources, parts, strict=True):
        assert part.events is not None
        file = _File.of(source, part.events)
        at = next((at for at, flat in enumerate(flats) if not any(map(file.is_of_another_flat, flat))), len(flats))
        if at == len(flats):
            flats.append([])
        flats[at].append(file)
        flat_of_file.append(at)
    if len(flats) == 1:
        return parts
    names = _names([flat[0].source for flat in flats])
    sources[0].notes.append(f"took the files for {len(flats)} homes, {', '.join(names)}; --home NAME makes them one")
    return [_in_home(part, names[at]) for part, at in zip(parts, flat_of_file, strict=True)]


def _names(sources: list[Source]) -> list[str]:
    for names in ([source.stem for source in sources], [source.path.parent.name for source in sources]):
        if all(names) and len(set(names)) == len(names):
            return names
    return [f"{source.stem}-{number}" for number, source in enumerate(sources, 1)]


def _in_home(part: Part, home: str) -> Part:
    events, marks = (None if own is None else own.with_columns(home=pl.lit(home)) for own in (part.events, part.marks))
    return replace(part, events=events, marks=marks, labels=[label._replace(home=home) for label in part.labels])
