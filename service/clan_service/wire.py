"""Events as JSON, on Kafka and over HTTP."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from operator import itemgetter
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta, Struct

from clan_model.errors import InputError
from clan_model.events import MAX_MAGNITUDE, MAX_NAME_LENGTH, Event, Value, read_value
from clan_model.messages import Rejection, content_id
from clan_model.times import DAY_MS, EARLIEST_MS, LATEST_MS, SECOND_MS, TIME_RANGE, seconds_to_ms, to_datetime, to_ms
from clan_model.windows import MAX_SILENCE_MS
from clan_service.errors import TooLarge

MAX_BODY_BYTES = 16 * 2**20
MAX_EVENTS = 100_000
MAX_VALUES = 1_600_000
MAX_NESTING = 32
MAX_HOME_DAYS = 2_000
"""The time that one message may span, summed over its homes. Each day of it is 1,440 windows to score."""

_QUOTED_BYTES = 1_000
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BRACKETS = bytes.maketrans(b"{}", b"[]"), bytes(set(range(256)) - set(b"[]{}"))

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Time = Annotated[float | str, Meta(description="ISO 8601 or Unix seconds. With no zone, the bundle's is used.")]
ZoneFor = Callable[[str, str], ZoneInfo]


class SensorEvent(Struct, omit_defaults=True, gc=False):
    home: Name
    sensor: Name
    time: Time
    value: Annotated[
        float | bool | Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] | None,
        Meta(description="A number, a boolean or a state word. A sensor that only fires may omit it."),
    ] = None


class FieldError(InputError):
    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field = field


_ONE = msgspec.json.Decoder(SensorEvent)
_PIECES = msgspec.json.Decoder(list[msgspec.Raw])


def check_size(data: bytes) -> None:
    """A tiny JSON value takes many times its size to decode, so values are counted first."""
    if len(data) > MAX_VALUES and data.count(b",") > MAX_VALUES:
        raise TooLarge(f"body: holds over {MAX_VALUES} values")


def check_nesting(data: bytes) -> None:
    if data.count(b"[") + data.count(b"{") <= MAX_NESTING:
        return
    brackets = _STRING.sub(b"", data).translate(*_BRACKETS)
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")
    if b"[]" in brackets or b"[" * MAX_NESTING in brackets:
        raise FieldError("body", f"JSON is nested more than {MAX_NESTING} deep")


def as_field_error(error: ValueError | msgspec.DecodeError) -> FieldError:
    """msgspec gives the field's path, or its name in backquotes, inside its message."""
    text = str(error)
    if not isinstance(error, msgspec.ValidationError):
        return FieldError("body", f"not valid JSON: {text}")
    reason, _, path = text.partition(" - at `$")
    named = re.findall(r"field `(.+)`", reason)
    return FieldError(".".join([*filter(None, [path.strip(".`")]), *named]) or "body", reason)


def read_name(field: str, name: str) -> str:
    if not (trimmed := name.strip()) or (not trimmed.isprintable() and _CONTROL.search(trimmed)):
        raise FieldError(field, "must not be blank or hold control characters")
    return trimmed


def read_time(field: str, time: float | str, zone: Callable[[], ZoneInfo], now_ms: int) -> int:
    if isinstance(time, str):
        try:
            moment = datetime.fromisoformat(time.strip().upper() if ":" in time else "")
        except ValueError:
            raise FieldError(
                field, "expected ISO 8601, as in 2027-01-02T07:15:01Z, or a number of Unix seconds"
            ) from None
        time_ms = to_ms(moment) if moment.tzinfo else to_ms(moment, zone(), now_ms)
    else:
        time_ms = seconds_to_ms(time) if 0 < time < LATEST_MS else 0
    if not EARLIEST_MS <= time_ms < LATEST_MS:
        raise FieldError(field, f"{TIME_RANGE}; a number is read as Unix seconds")
    return time_ms


def read_event(event: SensorEvent, zone_for: ZoneFor, now_ms: int) -> Event:
    home, sensor = read_name("home", event.home), read_name("sensor", event.sensor)
    value: Value = read_value(event.value) if isinstance(event.value, str) else event.value
    if isinstance(value, float | bool) and not abs(value := float(value)) <= MAX_MAGNITUDE:
        raise FieldError("value", f"must be at most {MAX_MAGNITUDE:g} in size")
    return home, sensor, read_time("time", event.time, lambda: zone_for(home, sensor), now_ms), value


def decode_events(data: bytes, zone_for: ZoneFor, now_ms: int, source: str) -> tuple[list[Event], list[Rejection]]:
    """One event or an array of them. Gives the good ones in time order, and why each of the rest is not."""
    check_size(data)
    try:
        check_nesting(data)
        many = data.lstrip()[:1] == b"["
        pieces: Sequence[bytes | msgspec.Raw] = _PIECES.decode(data) if many else [data]
    except (FieldError, msgspec.DecodeError) as error:
        return [], [malformed(error, data, source)]
    if len(pieces) > MAX_EVENTS:
        raise TooLarge(f"body: holds {len(pieces)} events; the limit is {MAX_EVENTS}")
    events, rejections = [], []
    for at, piece in enumerate(pieces):
        try:
            events.append(read_event(_ONE.decode(piece), zone_for, now_ms))
        except (FieldError, msgspec.DecodeError, UnicodeDecodeError) as error:
            rejections.append(malformed(error, bytes(piece), f"{source}[{at}]" if many else source))
    events.sort(key=itemgetter(2))
    if len(events) > MAX_HOME_DAYS and (days := _span_ms(events) // DAY_MS) > MAX_HOME_DAYS:
        raise TooLarge(f"body: spans {days} days, summed over its homes; the limit is {MAX_HOME_DAYS}")
    return events, rejections


def _span_ms(events: list[Event]) -> int:
    last_ms: dict[str, int] = {}
    total_ms = 0
    for home, _, time_ms, _ in events:
        total_ms += min(time_ms - last_ms.get(home, time_ms), MAX_SILENCE_MS)
        last_ms[home] = time_ms
    return total_ms


def malformed(error: FieldError | msgspec.DecodeError | UnicodeDecodeError, data: bytes, source: str) -> Rejection:
    named = error if isinstance(error, FieldError) else as_field_error(error)
    text = data[:_QUOTED_BYTES].decode(errors="replace")
    return Rejection(content_id(source, text), "malformed", named.field, str(named), text=text, source=source)


def encode_events(events: Sequence[Event], zoneless: bool = False) -> bytes:
    """With `zoneless`, each time is a local clock's reading, and is written with no zone."""

    def time(ms: int) -> float | str:
        return to_datetime(ms).replace(tzinfo=None).isoformat() if zoneless else ms / SECOND_MS

    return msgspec.json.encode([SensorEvent(home, sensor, time(ms), value) for home, sensor, ms, value in events])


def messages_by_home(events: Sequence[Event], size: int = 300, zoneless: bool = False) -> Iterator[tuple[bytes, bytes]]:
    """Kafka keys and values. With the longest names, `size` events still fit a broker's default 1 MB."""
    homes: dict[str, list[Event]] = {}
    for event in events:
        homes.setdefault(event[0], []).append(event)
    for home, own in homes.items():
        for start in range(0, len(own), size):
            yield home.encode(), encode_events(own[start : start + size], zoneless)
