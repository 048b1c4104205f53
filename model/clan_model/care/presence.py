"""Which room the resident is in, whether they are at home, and the plain activity that follows from those.

It follows one person, from the sensors' rooms and types alone. A sensor that fires once and alone may be a draught, a
pet or the sun, so it casts doubt and moves nobody.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from clan_model.events.sensor_map import SensorInfo
from clan_model.events.sensor_names import Room

PLAIN_ACTIVITIES = ("Sleep", "Bathroom", "Kitchen", "Living", "Out")

Place = Literal["in", "out", "unknown"]

_ACTIVITY_IN: dict[Room | None, str] = {
    "bathroom": "Bathroom",
    "kitchen": "Kitchen",
    "living": "Living",
    "hall": "Living",
}

_TRAIL_MS = MINUTE_MS
"""A firing this soon after another is not alone."""
_AGAIN_MS = 10 * MINUTE_MS
"""Nor is one this soon after the last in its room, since some sensors rest for minutes after they fire."""
_LEAVING_MS = 20 * SECOND_MS
"""Movement this soon after an exit is its own room's sensor seeing the resident go."""
_GONE_MS = 30 * SECOND_MS
"""After the door and so long a quiet, the resident has more likely left than not."""
_SURELY_GONE_MS = 10 * MINUTE_MS
_DAYTIME_MS = range(9 * HOUR_MS, 21 * HOUR_MS)
"""In these hours, quiet in the bedroom is rest, unless the night's sleep goes on."""
_LONGEST_QUIET_MS: dict[Room | None, int] = {
    room: 30 * MINUTE_MS if room in ("bathroom", "kitchen", "hall") else 14 * HOUR_MS
    for room in (None, *get_args(Room))
}
"""After a longer quiet at home, what the resident is doing cannot be told."""
_WORKED_BY_HAND = ("exit", "door", "bed", "seat")

_SURE, _LIKELY, _DOUBTFUL = 0.9, 0.7, 0.5
"""Ranks, and not measured chances."""


class Use(Struct, gc=False):
    """What one sensor did in one minute."""

    sensor: SensorInfo
    starts: int
    """How often it fired or came on."""
    first_ms: int
    last_ms: int
    """Of its last start, or for what is opened or sat on, of its last change."""
    is_on: bool

    def is_sign(self) -> bool:
        """Whether it shows where someone is. Much goes off by itself, after they have left."""
        return self.sensor.shows_life and (self.starts > 0 or self.sensor.type in _WORKED_BY_HAND)


class Whereabouts(NamedTuple):
    place: Place
    room: Room | None
    """Where the resident was last seen, if they are in."""
    since_ms: int
    """When they came into that room, or left the home."""
    confidence: float
    """A rank of 0.9, 0.7 or 0.5, and 0 where the place is unknown. It is not a measured chance."""


class Presence(Stored, omit_defaults=True):
    room: Room | None = None
    entered_ms: int = 0
    seen_ms: int = 0
    """The last sign of the resident that was believed."""
    stray_ms: int = 0
    """The last that was not, if it came later."""
    stray_room: Room | None = None
    door_ms: int = 0
    """When an exit was used, if nothing but the resident's going has been seen since."""
    is_door_sure: bool = False
    """Otherwise that door may lead only to a garden or a cupboard, or was used by someone who was coming in."""
    is_in_bed: bool | None = None
    """None where no bed has a sensor."""

    def take(self, uses: Sequence[Use]) -> None:
        """Takes one minute's uses, in the order of their `last_ms`."""
        signs = [use for use in uses if use.is_sign()]
        if not signs:
            return
        if len(signs) == 1 and self._is_stray(signs[0]):
            self.stray_ms, self.stray_room = signs[0].last_ms, signs[0].sensor.room
            return
        was_out = self.door_ms > 0 and min(use.first_ms for use in signs) - self.seen_ms > _SURELY_GONE_MS
        for use in signs:
            sensor = use.sensor
            if sensor.type == "exit" or sensor.may_be_exit:
                self.door_ms, self.is_door_sure = use.last_ms, sensor.is_front_door and not was_out
            elif self.door_ms and use.last_ms - self.door_ms > _LEAVING_MS:
                self.door_ms = 0
            if sensor.type == "bed":
                self.is_in_bed = use.is_on
            if (sensor.room != self.room or was_out) and sensor.has_room:
                self.room, self.entered_ms = sensor.room, use.first_ms
        self.seen_ms, self.stray_ms, self.stray_room = signs[-1].last_ms, 0, None

    def _is_stray(self, use: Use) -> bool:
        sensor = use.sensor
        is_elsewhere = self.door_ms or (self.room and sensor.room != self.room)
        if not is_elsewhere or use.starts > 1 or sensor.type not in ("motion", "presence", "appliance"):
            return False
        if sensor.room == self.stray_room and use.first_ms - self.stray_ms <= _AGAIN_MS:
            return False
        return use.first_ms - max(self.seen_ms, self.stray_ms) > _TRAIL_MS

    def at(self, time_ms: int) -> Whereabouts:
        activity, confidence = self.activity(time_ms, time_ms)
        if not 0 < self.seen_ms <= time_ms:
            return Whereabouts("unknown", None, 0, 0.0)
        if activity == "Out":
            return Whereabouts("out", None, self.door_ms, confidence)
        is_doubtful = self.stray_ms or self.door_ms or time_ms - self.seen_ms > _LONGEST_QUIET_MS[self.room]
        return Whereabouts("in", self.room, self.entered_ms, _DOUBTFUL if is_doubtful else _SURE)

    def activity(self, time_ms: int, local_ms: int) -> tuple[str | None, float]:
        """One of `PLAIN_ACTIVITIES`, or None where that cannot be told; and the confidence."""
        room, quiet_ms = self.room, time_ms - self.seen_ms
        if self.door_ms and quiet_ms >= _GONE_MS:
            if not self.is_door_sure or self.stray_ms:
                return "Out", _DOUBTFUL
            return "Out", _SURE if quiet_ms >= _SURELY_GONE_MS else _LIKELY
        if not 0 <= quiet_ms <= _LONGEST_QUIET_MS[room]:
            return None, 0.0
        confidence = _DOUBTFUL if self.stray_ms or self.door_ms else _SURE
        if room != "bedroom":
            return _ACTIVITY_IN.get(room), confidence
        if self.is_in_bed is not None:
            return "Sleep" if self.is_in_bed else "Living", confidence
        if local_ms % DAY_MS in _DAYTIME_MS and (local_ms - time_ms + self.entered_ms) % DAY_MS in _DAYTIME_MS:
            return "Living", confidence
        return "Sleep", min(confidence, _LIKELY)
