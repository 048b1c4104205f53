"""Says what a recording's sensor map leaves out, and what it cannot tell."""

from collections import defaultdict
from functools import cache

from clan_model.events import (
    IGNORED,
    Events,
    Layout,
    Reader,
    Router,
    SensorInfo,
    SensorRow,
    homes_and_sensors,
    is_heartbeat,
    match,
)

_NAMED = 5
_REASONS = {
    "battery": "a battery says nothing about the resident",
    "link": "the quality of a link says nothing about the resident",
    "timer": "it switches on a timer, whether or not anyone is about",
}


def some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (", ..." if len(names) > _NAMED else "")


def meanings(events: Events, layout: Layout) -> list[tuple[str, SensorInfo]]:
    """Each home with each of its sensors."""
    map_of = cache(Router([Reader("", layout, ())]).sensor_map)
    pairs = sorted(homes_and_sensors(events)[0])
    return [(home, map_of(home)[sensor]) for home, sensor in pairs if not is_heartbeat(sensor)]


def shared_rows(found: list[tuple[str, SensorInfo]]) -> list[SensorRow]:
    """One row for a sensor that means the same in every home that has it, and otherwise one for each home."""
    rows: dict[str, dict[str, SensorInfo]] = defaultdict(dict)
    for home, info in found:
        rows[info.sensor][home] = info
    shared: list[SensorRow] = []
    for _, infos in sorted(rows.items()):
        alike = {info.as_row() for info in infos.values()}
        # What behaviour shows in one home says nothing of a namesake in another.
        is_local = any(
            (info.type == "exit" and info.source == "behaviour") or info.thing == "timer" for info in infos.values()
        )
        shared += alike if len(alike) == 1 and not is_local else [info.as_row(home) for home, info in infos.items()]
    return shared


def map_notes(events: Events, layout: Layout) -> list[str]:
    found, reasons = meanings(events, layout), defaultdict[str, dict[str, None]](dict)
    for _, info in found:
        if reason := _why_left_out(info, layout):
            reasons[reason][info.sensor] = None
    notes = [f"left out {some(list(names))}: {reason}" for reason, names in reasons.items()]
    unplaced = {info.sensor for _, info in found if not info.has_room and info.type in ("motion", "presence")}
    if unplaced := {name for name in unplaced if layout.knows(name)}:
        notes.append(f"the rooms of {some(sorted(unplaced))} are not known; give them with --sensors")
    homes = {home for home, _ in found}
    if shut_in := sorted(homes - {home for home, info in found if info.is_front_door}):
        where = f" in {some(shut_in)}" if len(homes) > 1 else ""
        notes.append(
            f"no sensor is a front door{where}, so a long outing will raise `inactivity`; name it with --front-door"
        )
    return notes


def _why_left_out(info: SensorInfo, layout: Layout) -> str | None:
    if info.type == "meter":
        return "a meter only rises, and says nothing about the resident"
    if info.type in IGNORED:
        return (
            "the map says to ignore it"
            if info.source == "person"
            else _REASONS.get(info.thing, "it says nothing about the resident")
        )
    if info.sensor in layout.barely_seen:
        return "too little was seen of it to learn what is usual"
    if layout.by_rooms and match(info, layout) < 0:
        return "few homes have its like" if info.has_room else "its room is not known; give it with --sensors"
    return None
