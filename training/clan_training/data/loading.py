"""From whatever a caller gives as data, and the options for reading it, to a recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict

from clan_model.core import InputError, seconds_to_ms, to_datetime, to_ms, zone_named
from clan_training.data.readers.assemble import read_incidents, read_recording
from clan_training.data.readers.frames import Input, as_inputs
from clan_training.data.readers.source import Format, ReadOptions
from clan_training.data.recording import Label, Recording

Data: TypeAlias = Recording | Input | Sequence[Input]
Moment: TypeAlias = str | date | float
"""ISO 8601, a date or datetime, or Unix seconds."""

_SPAN = {"start", "until"}


class Reading(TypedDict, total=False):
    """The options that every command has for its data. `start` is `--from`."""

    format: Format
    labels: Input | None
    timezone: str | None
    start: Moment | None
    until: Moment | None
    home: str
    columns: Mapping[str, str]
    date_order: Literal["dmy", "mdy"] | None
    repeated_hour: Literal["first", "second"] | None
    decimal: Literal["point", "comma"] | None


@dataclass(frozen=True)
class Loaded:
    chosen: Recording
    with_history: Recording
    """Also has what came before the start."""
    start_ms: int
    timezone: str
    notes: list[str]
    """Of this reading. Whoever gives a recording has had its notes already."""


def load(data: Data, reading: Reading, bundle_zone: str | None = None) -> Loaded:
    """Times that name no zone are in the one that was asked for, or else the bundle's, or else UTC."""
    if unknown := sorted(reading.keys() - Reading.__optional_keys__):
        raise InputError(f"there is no option {unknown[0]!r}")
    read_in = data.timezone if isinstance(data, Recording) else None
    zone = reading.get("timezone") or read_in or bundle_zone or "UTC"
    start_ms, end_ms = _time_ms("--from", reading.get("start"), zone), _time_ms("--until", reading.get("until"), zone)
    if isinstance(data, Recording):
        _check_already_read(data, reading, zone)
        recording, notes = data, []
    else:
        recording = read_recording(as_inputs(data), _options(reading, zone))
        recording = replace(recording, timezone=reading.get("timezone") or bundle_zone)
        notes = recording.notes
    with_history = recording.between(None, end_ms) if end_ms is not None else recording
    chosen = with_history.between(start_ms, None) if start_ms is not None else with_history
    if not len(recording.events):
        raise InputError("the recording has no events")
    if not len(chosen.events):
        first, last = (to_datetime(int(recording.events.time_ms[at])) for at in (0, -1))
        raise InputError(f"--from and --until leave no events; the data runs from {first} to {last}")
    return Loaded(chosen, with_history, start_ms or 0, zone, notes)


def load_incidents(table: Path, recording: Recording, reading: Reading) -> tuple[list[Label], list[str]]:
    """With notes on the rows that were left out. Their times are read as the recording's are."""
    notes: list[str] = []
    options = _options(reading, recording.timezone or "UTC")
    return read_incidents(table, options, list(recording.events.home.names), notes), notes


def _options(reading: Reading, zone: str) -> ReadOptions:
    labels = reading.get("labels")
    return ReadOptions(
        format=reading.get("format", "auto"),
        labels=None if labels is None else as_inputs([labels])[0],
        timezone=zone,
        home=reading.get("home", "home"),
        columns=dict(reading.get("columns", {})),
        date_order=reading.get("date_order"),
        repeated_hour=reading.get("repeated_hour"),
        decimal=reading.get("decimal"),
    )


def _check_already_read(recording: Recording, reading: Reading, zone: str) -> None:
    if late := sorted(reading.keys() - _SPAN - {"timezone"}):
        raise InputError(f"the recording has been read already; give `{late[0]}` to `read`")
    read_in = recording.timezone or "UTC"
    if False in recording.zones_named and zone != read_in:
        raise InputError(
            f"the recording's times name no zone, and were read in {read_in}; give timezone={zone!r} to `read`"
        )


def _time_ms(option: str, moment: Moment | None, zone: str) -> int | None:
    if moment is None:
        return None
    text = moment.isoformat() if isinstance(moment, date) else str(moment)
    if text.replace(".", "", 1).isdecimal() and len(text) > len("20270102"):
        return seconds_to_ms(float(text))
    try:
        return to_ms(datetime.fromisoformat(text), zone_named(zone))
    except ValueError:
        raise InputError(f"{option} takes a time such as 2027-01-02 or 2027-01-02T07:15, not {text!r}") from None
