"""Which room the resident is in, whether they are at home, and the plain activity that follows from those.

It follows one person, from the sensors' rooms and types alone. A sensor that fires once and alone may be a draught, a
pet or the sun, so it casts doubt and moves nobody.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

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
    "bedroom": "Living",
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
_DAYTIME = range(9, 21)
"""In these hours, quiet in the bedroom is rest, unless the night's sleep goes on."""
_LONGEST_STAY_MS: dict[Room | None, int] = dict.fromkeys(("bathroom", "kitchen", "hall"), 30 * MINUTE_MS)
_LONGEST_QUIET_MS = 14 * HOUR_MS
"""After a longer quiet at home, or `_LONGEST_STAY_MS` where nobody rests, what the resident is doing cannot be told."""

_SURE, _LIKELY, _DOUBTFUL = 0.9, 0.7, 0.5


class Use(NamedTuple):
    """What one sensor did in one minute."""

    sensor: SensorInfo
    starts: int
    """How often it fired or came on."""
    first_ms: int
    last_ms: int
    """Of its last start, or for what is opened or sat on, of its last change."""
    is_on: bool

    @property
    def is_sign(self) -> bool:
        """Whether it shows where someone is. Much goes off by itself, after they have left."""
        return self.sensor.shows_life and bool(self.starts or self.sensor.type in ("exit", "door", "bed", "seat"))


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
        """Takes one minute's signs of life, in the order of their `last_ms`."""
        first, last = uses[0], uses[-1]
        is_alone = len(uses) == 1 and first.starts <= 1 and first.sensor.type in ("motion", "presence", "appliance")
        is_elsewhere = self.door_ms or (self.room and first.sensor.room != self.room)
        if is_alone and is_elsewhere and not self._follows_another(first):
            self.stray_ms, self.stray_room = last.last_ms, first.sensor.room
            return
        was_out = bool(self.door_ms) and min(use.first_ms for use in uses) - self.seen_ms > _SURELY_GONE_MS
        for use in uses:
            self._follow(use, was_out)
        self.seen_ms, self.stray_ms, self.stray_room = last.last_ms, 0, None

    def _follows_another(self, use: Use) -> bool:
        if use.sensor.room == self.stray_room and use.first_ms - self.stray_ms <= _AGAIN_MS:
            return True
        return use.first_ms - max(self.seen_ms, self.stray_ms) <= _TRAIL_MS

    def _follow(self, use: Use, was_out: bool) -> None:
        sensor = use.sensor
        if sensor.type == "exit" or sensor.may_be_exit:
            self.door_ms, self.is_door_sure = use.last_ms, sensor.is_front_door and not was_out
        elif use.last_ms - self.door_ms > _LEAVING_MS:
            self.door_ms = 0
        if sensor.type == "bed":
            self.is_in_bed = use.is_on
        if sensor.has_room and (sensor.room != self.room or was_out):
            self.room, self.entered_ms = sensor.room, use.first_ms

    def at(self, time_ms: int) -> Whereabouts:
        quiet_ms = time_ms - self.seen_ms
        if not self.seen_ms or quiet_ms < 0:
            return Whereabouts("unknown", None, 0, 0.0)
        if self.door_ms and quiet_ms >= _GONE_MS:
            if not self.is_door_sure or self.stray_ms:
                return Whereabouts("out", None, self.door_ms, _DOUBTFUL)
            return Whereabouts("out", None, self.door_ms, _SURE if quiet_ms >= _SURELY_GONE_MS else _LIKELY)
        if self.stray_ms or self.door_ms or self._has_overstayed(quiet_ms):
            return Whereabouts("in", self.room, self.entered_ms, _DOUBTFUL)
        return Whereabouts("in", self.room, self.entered_ms, _SURE)

    def _has_overstayed(self, quiet_ms: int) -> bool:
        return quiet_ms > _LONGEST_STAY_MS.get(self.room, _LONGEST_QUIET_MS)

    def activity(self, time_ms: int, local_ms: int) -> tuple[str | None, float]:
        """One of `PLAIN_ACTIVITIES`, or None where that cannot be told; and the confidence."""
        place, room, _, confidence = self.at(time_ms)
        if place == "out":
            return "Out", confidence
        if self._has_overstayed(time_ms - self.seen_ms):
            return None, 0.0
        if room == "bedroom" and self.is_in_bed:
            return "Sleep", confidence
        if room == "bedroom" and self.is_in_bed is None and self._is_bedtime(time_ms, local_ms):
            return "Sleep", min(confidence, _LIKELY)
        return _ACTIVITY_IN.get(room), confidence

    def _is_bedtime(self, time_ms: int, local_ms: int) -> bool:
        hour, stay_ms = local_ms % DAY_MS // HOUR_MS, time_ms - self.entered_ms
        return hour not in _DAYTIME or (local_ms - stay_ms) % DAY_MS // HOUR_MS not in _DAYTIME
