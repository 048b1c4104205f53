"""Pieces of the sentences that carers read."""

from collections.abc import Iterable

from clan_model.care.movement import Place
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from clan_model.events.sensor_map import SensorInfo
from clan_model.events.sensor_names import Room, SensorType, guess, readable

_UNITS = ((365 * DAY_MS, "year"), (DAY_MS, "day"), (HOUR_MS, "hour"), (MINUTE_MS, "minute"))

_PLACES: dict[Place, str] = {
    "bedroom": "the bedroom",
    "bathroom": "the bathroom",
    "kitchen": "the kitchen",
    "living": "the living room",
    "hall": "the hall",
}
_CLIMATES = {
    "temperature": ("warmer", "colder"),
    "humidity": ("more humid", "drier"),
    "co2": ("stuffier", "fresher"),
    "brightness": ("brighter", "darker"),
    "noise": ("noisier", "quieter"),
}
_DEPARTURES: dict[SensorType, tuple[str, str]] = {
    "bed": ("is occupied more than usual", "is occupied less than usual"),
    "seat": ("is occupied more than usual", "is occupied less than usual"),
    "water": ("is running more than usual", "is running less than usual"),
    "hob": ("is on more than usual", "is on less than usual"),
    "appliance": ("is on more than usual", "is on less than usual"),
    "alarm": ("has gone off", "is quieter than usual"),
    "door": ("is used more than usual", "is used less than usual"),
    "exit": ("is used more than usual", "is used less than usual"),
}
_READINGS = ("reads higher than usual", "reads lower than usual")


def _is_named(sensor: SensorInfo) -> bool:
    """By a person or a hub, and not merely by its id."""
    return sensor.name != readable(sensor.sensor)


def place(room: Room) -> str:
    return _PLACES.get(room) or ("the outside" if room == "outside" else "another room")


def called(sensor: SensorInfo) -> str:
    """What a sentence calls a sensor."""
    if _is_named(sensor):
        return sensor.name
    if sensor.type == "exit":
        return f"the {sensor.thing or 'outer'} door"
    if sensor.type in ("motion", "presence") and sensor.has_type and sensor.room in _PLACES:
        return _PLACES[sensor.room]
    if sensor.type == "alarm" and sensor.thing:
        return f"the {sensor.thing} alarm"
    if sensor.type in _DEPARTURES and sensor.thing:
        is_implied = sensor.room not in _PLACES or guess(sensor.thing).room == sensor.room
        return f"{'the' if is_implied else _PLACES[sensor.room]} {'TV' if sensor.thing == 'tv' else sensor.thing}"
    return f"the {sensor.name}" if sensor.has_type else sensor.name


def whereabouts(place: Place) -> str:
    """A sentence on where someone who has not gone out by the front door was last seen."""
    if place == "door":
        return " The last sign was at a door that may lead outside."
    return f" The resident was last seen in {_PLACES[place]}." if place in _PLACES else ""


def the_sensor(sensor: SensorInfo) -> str:
    """The device itself, for someone who must go and look at it."""
    name = called(sensor)
    if name in _PLACES.values():
        return f"the {sensor.type} sensor in {name} ({sensor.sensor})"
    return name if name == sensor.sensor else f"{name} ({sensor.sensor})"


def departures(sensors: Iterable[tuple[SensorInfo, bool]]) -> list[str]:
    """Clauses that say how these sensors differ from what is usual. Each comes with whether it shows more."""
    places: dict[str, list[str]] = {}
    clauses: list[str] = []
    for sensor, is_more in sensors:
        amount, side = "more" if is_more else "less", 0 if is_more else 1
        if sensor.type in ("motion", "presence"):
            where = called(sensor)
            at = f"in {where}" if where in _PLACES.values() else f"at {where}"
            places.setdefault(f"{amount} {'movement' if sensor.has_type else 'activity'}", []).append(at)
        elif sensor.thing in _CLIMATES and sensor.room in _PLACES and sensor.type == "climate":
            clauses.append(f"{_PLACES[sensor.room]} is {_CLIMATES[sensor.thing][side]} than usual")
        else:
            clauses.append(f"{called(sensor)} {_DEPARTURES.get(sensor.type, _READINGS)[side]}")
    moves = [f"there is {what} than usual {listed(list(dict.fromkeys(own)))}" for what, own in places.items()]
    return list(dict.fromkeys([*moves, *clauses]))


def listed(names: list[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def duration(length_ms: int) -> str:
    """In the largest unit that it holds twice, or just about once."""
    for unit_ms, noun in _UNITS:
        if length_ms >= 2 * unit_ms or abs(length_ms - unit_ms) <= unit_ms / 20:
            return counted(round(length_ms / unit_ms), noun)
    return counted(round(length_ms / SECOND_MS), "second")
