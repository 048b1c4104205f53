"""What a reader gives: events in time order, labels, and an account of every row that was left out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from clan_model.core import Flags, InputError, Ints
from clan_model.events import Events, ModalityName, name_key


class Label(NamedTuple):
    """An activity from `start_ms` up to `end_ms`. Resident 1's labels are the ones that are learnt."""

    home: str
    start_ms: int
    end_ms: int
    activity: str
    resident: int = 1


class SensorHints(NamedTuple):
    """What a file says that a sensor is, in the file's own words."""

    name: str | None = None
    """What people call it, such as Home Assistant's `friendly_name`."""
    place: str | None = None
    type: str | None = None
    """From a column of types, or the attribute that a device reports."""
    device_class: str | None = None
    state_class: str | None = None
    unit: str | None = None


def activity_key(name: str) -> str:
    """Spellings of one activity differ only in case, spaces, hyphens, underscores and a full stop."""
    return re.sub(r"[\s_-]+", "_", name_key(name).strip(" ."))


@dataclass(frozen=True)
class Recording:
    events: Events
    labels: list[Label] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Rows, columns and files that were not used, by cause."""
    residents: Ints | None = None
    """Where the data says who caused each event: bit `r` is set for resident `r`."""
    zones_named: frozenset[bool] = frozenset([True])
    """Whether the events' times named their zone: all, none, or some of each."""
    modality: ModalityName | None = None
    """What the files suggest, if anything."""
    window_ms: int | None = None
    """The length of the windows, where the files hold them already cut."""
    timezone: str | None = None
    """The home's zone, if one was given when it was read."""
    hints: dict[str, SensorHints] = field(default_factory=dict)
    """By sensor name, for the sensors of which the files say anything."""

    @property
    def activities(self) -> list[str]:
        return sorted({label.activity for label in self.labels})

    def named(self, names: Iterable[str]) -> list[str]:
        """The recording's own spelling of each activity."""
        known = {activity_key(activity): activity for activity in self.activities}
        try:
            return [known[activity_key(name)] for name in names]
        except KeyError as error:
            choices = ", ".join(known.values()) or "it has no labels"
            raise InputError(f"the data has no activity {error}: {choices}") from None

    def between(self, start_ms: int | None, end_ms: int | None) -> "Recording":
        times = self.events.time_ms
        start, end = start_ms or 0, np.iinfo(np.int64).max if end_ms is None else end_ms
        keep: Flags = (times >= start) & (times < end)
        labels = [
            label._replace(start_ms=max(label.start_ms, start), end_ms=min(label.end_ms, end))
            for label in self.labels
            if label.end_ms > start and label.start_ms < end
        ]
        residents = None if self.residents is None else self.residents[keep]
        return replace(self, events=self.events.take(keep), labels=labels, residents=residents)
