"""The rules that carers write: five templates, each for a home, a ward or all."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta
from functools import cached_property
from os import PathLike
from pathlib import Path
from time import strptime
from typing import Annotated, Any, Literal, TypeAlias
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta, Struct, field

from clan_model.core.errors import InputError
from clan_model.core.messages import Severity, content_id
from clan_model.core.plain_errors import in_plain_words
from clan_model.core.stored import Stored
from clan_model.core.times import MINUTE_MS, Span, to_datetime, to_ms
from clan_model.events.events import MAX_MAGNITUDE, MAX_NAME_LENGTH, is_heartbeat, name_key
from clan_model.events.sensor_map import IGNORED, SensorInfo, SensorMap
from clan_model.events.sensor_names import Room, SensorType

MAX_RULES = 1_000
"""In a file, and again in a service."""

Template = Literal["unused", "used", "lasts", "below", "above"]

_Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
_WEEK_MINUTES = 7 * 24 * 60
_NO_READINGS: tuple[SensorType, ...] = ("motion", "presence", "exit", "door")
_READINGS_ONLY: tuple[SensorType, ...] = ("climate", "meter")


def _time_of_day(name: str, text: str) -> time:
    try:
        return time() if text == "24:00" else time(*strptime(text, "%H:%M")[3:5])
    except ValueError:
        raise InputError(f"{name}: must be a time of day such as 06:00, not {text[:20]!r}") from None


class CarerRule(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, dict=True):
    """Names a `room` or a `sensor`. With neither a `home` nor a `ward`, it holds in every home."""

    when: Template
    room: Room | None = None
    sensor: _Name | None = None
    start: Annotated[str | None, Meta(description="A time of day in the home, such as 06:00.")] = field(
        default=None, name="from"
    )
    until: str | None = None
    minutes: Annotated[float, Meta(ge=0, le=_WEEK_MINUTES)] | None = None
    value: Annotated[float, Meta(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)] | None = None
    severity: Severity = "warning"
    home: _Name | None = None
    ward: _Name | None = None

    @cached_property
    def id(self) -> str:
        """The same rule has the same id, wherever it is given."""
        return content_id(*(getattr(self, name) for name in CarerRule.__struct_fields__))

    @property
    def compares(self) -> bool:
        return self.when in ("below", "above")

    @property
    def length_ms(self) -> int:
        return round((self.minutes or 0) * MINUTE_MS)

    @cached_property
    def hours(self) -> tuple[time, time] | None:
        if self.start is None or self.until is None:
            return None
        return _time_of_day("from", self.start), _time_of_day("until", self.until)

    def period(self, time_ms: int, zone: ZoneInfo) -> Span:
        """The stretch of its hours that holds this time, or else the next."""
        assert self.hours
        start, until = self.hours
        day = to_datetime(time_ms).astimezone(zone).date()
        while (end_ms := to_ms(datetime.combine(day, until), zone)) <= time_ms:
            day += timedelta(1)
        return to_ms(datetime.combine(day if start < until else day - timedelta(1), start), zone), end_ms

    def next_in_hours(self, time_ms: int, zone: ZoneInfo) -> int:
        return max(time_ms, self.period(time_ms, zone)[0]) if self.hours else time_ms

    def watches(self, sensor: SensorInfo) -> bool:
        """A room's readings are those of its thermometers."""
        if self.sensor:
            return name_key(self.sensor) in (name_key(sensor.sensor), name_key(sensor.was or ""))
        if sensor.known_room != self.room:
            return False
        if self.compares:
            return (sensor.type, sensor.thing) == ("climate", "temperature")
        return sensor.type not in (*IGNORED, "climate", "alarm")

    def check(self) -> None:
        """Refuses one that could never fire, or whose fields do not belong together."""
        if bool(self.room) == bool(self.sensor):
            raise InputError("room: a rule names either a room or a sensor")
        if self.home and self.ward:
            raise InputError("home: a rule is for a home or for a ward, not both")
        if self.sensor and is_heartbeat(self.sensor):
            raise InputError("sensor: a heartbeat says nothing about the resident, and a lost one is an outage")
        if (self.start is None) != (self.until is None) or (self.when == "unused" and not self.hours):
            missing = "from" if self.start is None else "until"
            raise InputError(f"{missing}: is missing; give both `from` and `until`")
        if self.hours and self.hours[0] == self.hours[1] and (self.start, self.until) != ("00:00", "24:00"):
            raise InputError("until: is the same as `from`; for a whole day give 00:00 and 24:00")
        if self.compares != (self.value is not None):
            raise InputError(f"value: `{self.when}` {'needs one' if self.compares else 'takes none'}")
        if self.when == "lasts" and not self.length_ms:
            raise InputError("minutes: `lasts` needs more than 0")
        if self.when in ("used", "unused") and self.minutes is not None:
            raise InputError(f"minutes: `{self.when}` takes none")
        if self.when == "lasts" and self.room == "outside":
            raise InputError("room: no sensor follows a resident outside; a long absence raises `not_returned`")

    def check_sensor(self, sensor: SensorInfo) -> None:
        """Takes what the map says of the sensor that it names."""
        if sensor.has_type and sensor.type in (_NO_READINGS if self.compares else _READINGS_ONLY):
            gives = "gives no readings to compare" if self.compares else "is never on or off; use `below` or `above`"
            raise InputError(f"sensor: the sensor map gives {self.sensor!r} the type `{sensor.type}`, which {gives}")


GivenRules: TypeAlias = str | PathLike[str] | Sequence[CarerRule | Mapping[str, Any]] | None


def read_rules(given: GivenRules) -> list[CarerRule]:
    """Takes a file with a JSON array, or such a list."""
    where = f"{given}: " if isinstance(given, str | PathLike) else ""
    try:
        listed = given or []
        if isinstance(given, str | PathLike):
            listed = msgspec.json.decode(Path(given).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{where}{error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{where}rules must be JSON in UTF-8, and this {in_plain_words(error)[1]}") from None
    if not isinstance(listed, list | tuple) or len(listed) > MAX_RULES:
        raise InputError(f"{where}rules must be an array of at most {MAX_RULES}")
    rules = []
    for number, each in enumerate(listed, 1):
        try:
            rules.append(rule := msgspec.convert(msgspec.to_builtins(each), CarerRule))
            rule.check()
        except msgspec.ValidationError as error:
            raise InputError(f"{where}rule {number}: {': '.join(in_plain_words(error))}") from None
        except (TypeError, InputError) as error:
            raise InputError(f"{where}rule {number}: {error}") from None
    return list(dict.fromkeys(rules))


def check_sensors(rules: Iterable[CarerRule], map_of: Callable[[str], SensorMap]) -> None:
    """`map_of` gives a home's map, or for no name the one that all homes share."""
    for rule in rules:
        if rule.sensor:
            rule.check_sensor(map_of(rule.home or "")[rule.sensor])


class SavedRule(Stored):
    rule: CarerRule
    time: datetime
    by: str | None


class RuleBook:
    """All the rules that are in force."""

    def __init__(self, given: Sequence[CarerRule] = ()) -> None:
        self.given = given
        self.keep(())

    def keep(self, saved: Iterable[SavedRule]) -> None:
        """These hold beside the given ones, in place of those that were saved before."""
        self._by_scope: dict[tuple[str | None, str | None], dict[str, CarerRule]] = {}
        for rule in (*self.given, *(each.rule for each in saved)):
            self._by_scope.setdefault((rule.home, rule.ward), {})[rule.id] = rule

    def of(self, home: str, ward: str | None) -> dict[str, CarerRule]:
        """By their ids."""
        if not (scopes := self._by_scope):
            return {}
        return scopes.get((None, None), {}) | scopes.get((None, ward), {}) | scopes.get((home, None), {})
