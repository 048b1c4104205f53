"""The last sign of life in a home, and the last sign of someone who is up and about.

Someone on the floor can set off the sensor above them, and a pet or a relay can set off any one. Only going from room
to room, opening a door, or keeping busy shows a person on their feet.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, MINUTE_MS
from clan_model.events.sensor_map import SensorInfo
from clan_model.events.sensor_names import Room

Place = Room | Literal["door", "out"]
"""`out` is through the front door. `door` is at another that may lead outside."""

_WALK_MS = 3 * MINUTE_MS
"""Signs in two rooms within this time are one person walking."""
_SETTLING_MS = 8 * MINUTE_MS
"""A second sign in a new room within this time shows that they have gone there."""
_BUSY_MINUTES = 8
"""So many signs, each within `_SETTLING_MS` of the last, are more than stirring."""
_LEAVING_MS = 2 * MINUTE_MS
"""Movement this soon after a door is its own room's sensor seeing the resident go."""
ABSENCE_MS = 15 * MINUTE_MS
_UNDETECTED_MS = 3 * DAY_MS
_SWITCHED_BY_HAND = ("kettle", "microwave", "toaster", "coffee")
_FAR_FROM_DOORS = ("bedroom", "bathroom")


def needs_a_person(sensor: SensorInfo) -> bool:
    """A fridge or a lamp may switch by itself."""
    return sensor.type != "appliance" or sensor.thing in _SWITCHED_BY_HAND


def shows_kitchen_use(sensor: SensorInfo) -> bool:
    return sensor.room == "kitchen" and sensor.shows_life and needs_a_person(sensor)


class Mark(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    time_ms: int = 0
    hour: int = 0
    """Local."""
    place: Place = "other"


class Movement(Stored):
    last: Mark = Mark()
    up: Mark = Mark()
    area: str = ""
    """Of the last sign: its room, or its sensor where that has none."""
    up_area: str = ""
    busy_minutes: int = 0
    door_ms: int = 0
    """When an exit was last used by someone who had been in."""
    returned_ms: int = 0
    detected_ms: int = 0
    """When a detector of movement last fired."""

    def take(self, time_ms: int, hour: int, people: Sequence[SensorInfo]) -> None:
        """Takes what `of_people` gave for one minute."""
        if time_ms <= self.last.time_ms or not people:
            return
        areas = [sign.room if sign.has_room else sign.sensor for sign in people]
        self.busy_minutes = self.busy_minutes + 1 if time_ms - self.last.time_ms <= _SETTLING_MS else 0
        place = self.up.place
        if self._is_up(time_ms, people, areas):
            place = self._place(time_ms, people)
            self.up, self.up_area = Mark(time_ms, hour, place), areas[-1]
        self.last, self.area = Mark(time_ms, hour, place), areas[-1]

    def of_people(self, time_ms: int, signs: Sequence[SensorInfo]) -> list[SensorInfo]:
        """Takes one minute's signs, the latest last. What may switch by itself counts only with no detectors."""
        if time_ms > self.last.time_ms and any(sign.type in ("motion", "presence") for sign in signs):
            self.detected_ms = time_ms
        if time_ms - self.detected_ms > _UNDETECTED_MS:
            return list(signs)
        return list(filter(needs_a_person, signs))

    def _is_up(self, time_ms: int, signs: Sequence[SensorInfo], areas: list[str]) -> bool:
        since_ms = time_ms - self.last.time_ms
        if any(sign.type in ("door", "exit") for sign in signs) or len(set(areas)) > 1 or not self.area:
            return True
        if areas[0] != self.area:
            return since_ms <= _WALK_MS
        has_moved = areas[0] != self.up_area or self.up.place in ("out", "door")
        return (has_moved and since_ms <= _SETTLING_MS) or self.busy_minutes >= _BUSY_MINUTES

    def _place(self, time_ms: int, signs: Sequence[SensorInfo]) -> Place:
        was_away = self.up.place in ("out", "door")
        if was_away and time_ms - self.up.time_ms >= ABSENCE_MS:
            self.returned_ms = time_ms
        if signs[-1].room in _FAR_FROM_DOORS and signs[-1].type != "exit":
            return signs[-1].room
        # Someone who falls on coming home has used the door too.
        exits = [sign for sign in signs if sign.type == "exit" or sign.may_be_exit]
        if exits and time_ms - self.returned_ms > _LEAVING_MS:
            self.door_ms = time_ms
            return "out" if any(sign.is_front_door for sign in exits) else "door"
        if was_away and time_ms - self.door_ms <= _LEAVING_MS:
            return self.up.place
        return next((sign.room for sign in reversed(signs) if sign.has_room), "other")
