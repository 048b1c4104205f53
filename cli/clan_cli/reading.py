"""From a command's data options to a recording."""

from datetime import datetime

from clan_cli.options import Data
from clan_cli.terminal import note
from clan_model.core import InputError, seconds_to_ms, to_datetime, to_ms, zone_named
from clan_training.data import ROLES, ReadOptions, Recording, holds_bundle, read_recording


def option_time_ms(option: str, text: str | None, zone: str) -> int | None:
    if text is None:
        return None
    if text.replace(".", "", 1).isdecimal() and len(text) > len("20270102"):
        return seconds_to_ms(float(text))
    try:
        return to_ms(datetime.fromisoformat(text), zone_named(zone))
    except ValueError:
        raise InputError(f"{option} takes a time such as 2027-01-02 or 2027-01-02T07:15, not {text!r}") from None


def read(data: Data, zone: str, *, with_history: bool = False, quiet: bool = False) -> Recording:
    """`with_history` keeps what came before `--from`. `quiet` leaves the notes for the caller to show."""
    if bundle := next((path for path in data.paths if holds_bundle(path)), None):
        raise InputError(f"{bundle} is a bundle, where recordings were expected")
    pairs = [pair.partition("=") for pair in data.columns.split(",") if pair]
    columns = {role.strip(): name for role, _, name in pairs}
    if not all(role in ROLES and name for role, name in columns.items()):
        raise InputError(f"--columns takes ROLE=NAME pairs; the roles are {', '.join(ROLES)}")
    start_ms, end_ms = option_time_ms("--from", data.start, zone), option_time_ms("--until", data.until, zone)
    options = ReadOptions(
        data.format, data.labels, zone, data.home, columns, data.date_order, data.repeated_hour, data.decimal
    )
    recording = read_recording(data.paths, options)
    note([] if quiet else recording.notes)
    if not len(recording.between(start_ms, end_ms).events):
        first, last = (to_datetime(int(recording.events.time_ms[at])) for at in (0, -1))
        raise InputError(f"--from and --until leave no events; the data runs from {first} to {last}")
    return recording.between(None if with_history else start_ms, end_ms)
