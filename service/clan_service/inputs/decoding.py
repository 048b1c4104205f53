"""Events as JSON, on Kafka and over HTTP."""

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain, count, repeat, starmap
from operator import itemgetter
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import astuple

from clan_model.core import (
    DAY_MS,
    EARLIEST_MS,
    FACILITY,
    HOUR_MS,
    LATEST_MS,
    SECOND_MS,
    TIME_RANGE,
    Floats,
    InputError,
    Ints,
    Rejection,
    content_id,
    in_plain_words,
    seconds_to_ms,
    to_datetime,
    to_ms,
)
from clan_model.events import (
    MAX_AXES,
    MAX_MAGNITUDE,
    MAX_NAME_LENGTH,
    MIN_RATE_HZ,
    Block,
    Event,
    Events,
    Names,
    Value,
    read_value,
    without_coordinates,
)
from clan_model.windows import MAX_SILENCE_MS
from clan_service.core.errors import TooLarge

MAX_BODY_BYTES = 16 * 2**20
MAX_EVENTS = 100_000
MAX_VALUES = 1_600_000
MAX_NESTING = 32
MAX_HOME_DAYS = 2_000
"""The time that one message may span, summed over its homes. Each day of it is 1,440 windows to score."""
MAX_BLOCK_VALUES = 20_000
MAX_BLOCK_MS = HOUR_MS
MAX_RATE_HZ = 10_000
INLINE_BYTES = 64 * 2**10
"""A message is large past this. It is then read on a thread, so that it holds up no heartbeat or other request."""

_LARGEST_SAMPLE = float(np.float32(MAX_MAGNITUDE))
"""As a block rounds it. A block that was accepted is decoded again on its way through Kafka."""
_QUOTED_BYTES = 1_000
_WEIGHED_BYTES = 400
"""Of a block. As JSON they take no more room than a plain event with the longest names."""
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BRACKETS = bytes.maketrans(b"{}", b"[]"), bytes(set(range(256)) - set(b"[]{}"))

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Time = Annotated[float | str, Meta(description="ISO 8601 or Unix seconds. With no zone, the bundle's is used.")]
ZoneFor = Callable[[str, str], ZoneInfo]
Decoded = tuple[list[Event], list[Rejection]]
"""The good events of a message in time order, and why each of the rest is not."""


class SensorEvent(Struct, omit_defaults=True, gc=False):
    """One reading in `value`, or a block of samples in `values` with `rate_hz` or `offsets_ms`."""

    home: Name
    sensor: Name
    time: Time
    value: Annotated[
        float | bool | Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] | None,
        Meta(description="A number, a boolean or a state word. A sensor that only fires may omit it."),
    ] = None
    rate_hz: Annotated[float, Meta(gt=0, le=MAX_RATE_HZ, description="Samples a second, from `time` on.")] | None = None
    values: Annotated[
        list[list[float | None] | float | None] | None,
        Meta(description="Samples x axes, or a number for each sample. null is missing."),
    ] = None
    offsets_ms: Annotated[list[float] | None, Meta(description="Each sample's milliseconds after `time`.")] = None


class _ExactEvent(SensorEvent, forbid_unknown_fields=True):
    """With no other fields, decoding itself bounds the nesting."""


class FieldError(InputError):
    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field = field

    @classmethod
    def unforeseen(cls, error: Exception) -> "FieldError":
        """The error's own text may quote the input."""
        return cls("body", f"could not be decoded: {type(error).__name__}: {without_coordinates(str(error)[:200])}")


UNREADABLE = (FieldError, msgspec.DecodeError, UnicodeDecodeError)

_WHOLE: msgspec.json.Decoder[list[_ExactEvent] | _ExactEvent] = msgspec.json.Decoder(
    Annotated[list[_ExactEvent], Meta(max_length=MAX_EVENTS)] | _ExactEvent
)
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
    return FieldError(*in_plain_words(error))


@lru_cache(maxsize=2**16)
def read_name(field: str, name: str) -> str:
    if not (trimmed := name.strip()) or (not trimmed.isprintable() and _CONTROL.search(trimmed)):
        raise FieldError(field, "must not be blank or hold control characters")
    if field == "home" and trimmed == FACILITY:
        raise FieldError(field, f"{FACILITY} is kept for alerts about the whole facility; give the home another name")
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


_read_word = lru_cache(maxsize=4_096)(read_value)


@lru_cache(maxsize=64)
def _row_packer(length: int) -> Callable[..., bytes]:
    return struct.Struct(f"{length}d").pack


def as_table(rows: Sequence[Any]) -> Floats:
    """Rows of numbers or nulls. Packing them takes a third of the time that NumPy takes to walk them."""
    try:
        return np.frombuffer(b"".join(starmap(_row_packer(len(rows[0])), rows))).reshape(len(rows), -1)
    except (struct.error, TypeError, IndexError):
        return np.array(rows, np.float64).reshape(len(rows), -1)


def _read_block(event: SensorEvent) -> Block:
    if event.values is None or event.value is not None:
        raise FieldError("values", "a block has `values`, and no `value`")
    if (event.rate_hz is None) == (event.offsets_ms is None):
        raise FieldError("rate_hz", "a block has exactly one of `rate_hz` and `offsets_ms`")
    try:
        values = as_table(event.values)
    except ValueError:
        raise FieldError("values", "expected one or more samples, each with the same number of axes") from None
    if not 0 < values.size <= MAX_BLOCK_VALUES or values.shape[1] > MAX_AXES:
        raise FieldError("values", f"a block holds 1 to {MAX_BLOCK_VALUES} numbers, on at most {MAX_AXES} axes")
    if np.fmax.reduce(np.abs(values), None) > _LARGEST_SAMPLE:
        raise FieldError("values", f"each must be at most {MAX_MAGNITUDE:g} in size")
    if event.rate_hz:
        if event.rate_hz < MIN_RATE_HZ:
            raise FieldError("rate_hz", "must be a sample an hour or more; send rarer readings singly, in `value`")
        if (len(values) - 1) * SECOND_MS > MAX_BLOCK_MS * event.rate_hz:
            raise FieldError("rate_hz", "a block spans an hour at most")
        return Block.even(values, event.rate_hz)
    offsets = np.array(event.offsets_ms)
    if len(offsets) != len(values) or offsets.min() < 0 or offsets.max() > MAX_BLOCK_MS:
        raise FieldError("offsets_ms", f"expected one for each of the {len(values)} samples, from 0 to {MAX_BLOCK_MS}")
    order = np.argsort(offsets, kind="stable")
    return Block.uneven(values[order], np.rint(offsets[order]))


def _read_single(sent: float | bool | str | None) -> float | str | None:
    if sent is None:
        return None
    # Adding turns -0.0 into 0.0. They are equal, so a batch that holds both could otherwise keep either.
    value = _read_word(sent) if isinstance(sent, str) else sent + 0.0
    if isinstance(value, float) and not abs(value) <= MAX_MAGNITUDE:
        raise FieldError("value", f"must be at most {MAX_MAGNITUDE:g} in size")
    if isinstance(value, str) and len(value) > MAX_NAME_LENGTH:
        raise FieldError("value", f"must be at most {MAX_NAME_LENGTH} characters with its ligatures spelt out")
    return value


def read_event(event: SensorEvent, zone_for: ZoneFor, now_ms: int) -> Event:
    """It may hold a coordinate: pass it through a `Speedometer` before it is stored, sent on or quoted."""
    home, sensor = read_name("home", event.home), read_name("sensor", event.sensor)
    is_block = event.values is not None or event.rate_hz or event.offsets_ms
    value = _read_block(event) if is_block else _read_single(event.value)
    return home, sensor, read_time("time", event.time, lambda: zone_for(home, sensor), now_ms), value


def _distinct(column: Sequence[Any]) -> tuple[list[Any], Ints]:
    codes = dict(zip(dict.fromkeys(column), count(), strict=False))
    return list(codes), np.fromiter(map(codes.__getitem__, column), np.int64, len(column))


def _read_names(field: str, column: Sequence[str]) -> Names:
    names, codes = _distinct(column)
    return Names.of([read_name(field, name) for name in names]).take(codes)


def _read_columns(sent: Sequence[SensorEvent], zone_for: ZoneFor, now_ms: int) -> Events:
    """As `read_event` reads each, but every distinct name and value only once."""
    homes, sensors, times, values, *of_blocks = zip(*map(astuple, sent), strict=True)
    if any(column.count(None) < len(sent) for column in of_blocks):
        return Events.of([read_event(event, zone_for, now_ms) for event in sent])
    home, sensor, (distinct, codes) = _read_names("home", homes), _read_names("sensor", sensors), _distinct(values)
    read = Events.of([("", "", 0, _read_single(value)) for value in distinct]).take(codes)
    if str in set(map(type, times)):
        zones = map(partial, repeat(zone_for), home.tolist(), sensor.tolist())
        times_ms = map(read_time, repeat("time"), times, zones, repeat(now_ms))
    else:
        for extreme in (min(times), max(times)):
            read_time("time", extreme, partial(zone_for, "", ""), now_ms)
        times_ms = map(seconds_to_ms, times)
    return Events(home, sensor, np.fromiter(times_ms, np.int64, len(sent)), read.number, read.word)


def decode_together(messages: Sequence[bytes], zone_for: ZoneFor, now_ms: int) -> tuple[Events, Ints]:
    """The events that `decode_events` gives for each, and how many. It raises unless all are sound and small."""
    if max(map(len, messages)) > MAX_VALUES:
        raise TooLarge("body: its values must be counted")
    sent: list[Any] = list(map(_WHOLE.decode, messages))
    if list not in set(map(type, sent)):
        return _read_columns(sent, zone_for, now_ms), np.ones(len(sent), np.int64)
    arrays = [each if isinstance(each, list) else [each] for each in sent]
    if (sizes := np.array(list(map(len, arrays)))).max() > MAX_HOME_DAYS:
        raise TooLarge("body: its span must be measured")
    events = _read_columns(list(chain.from_iterable(arrays)), zone_for, now_ms)
    return events.take(np.lexsort((events.time_ms, np.repeat(np.arange(len(sizes)), sizes)))), sizes


def decode_events(data: bytes, zone_for: ZoneFor, now_ms: int, source: str) -> Decoded:
    """One event or an array of them."""
    check_size(data)
    try:
        sent = _WHOLE.decode(data)
        if not isinstance(sent, list):
            return [read_event(sent, zone_for, now_ms)], []
        return in_order([read_event(event, zone_for, now_ms) for event in sent]), []
    except UNREADABLE:
        return _decode_pieces(data, zone_for, now_ms, source)


def _decode_pieces(data: bytes, zone_for: ZoneFor, now_ms: int, source: str) -> Decoded:
    try:
        check_nesting(data)
        many = data.lstrip()[:1] == b"["
        pieces: Sequence[bytes | msgspec.Raw] = _PIECES.decode(data) if many else [data]
    except UNREADABLE as error:
        return [], [malformed(error, data, source)]
    if len(pieces) > MAX_EVENTS:
        raise TooLarge(f"body: holds {len(pieces)} events; the limit is {MAX_EVENTS}")
    events, rejections = [], []
    for at, piece in enumerate(pieces):
        try:
            events.append(read_event(_ONE.decode(piece), zone_for, now_ms))
        except UNREADABLE as error:
            rejections.append(malformed(error, bytes(piece), f"{source}[{at}]" if many else source))
    return in_order(events), rejections


def in_order(events: list[Event]) -> list[Event]:
    """Sorts one message's events by time, and refuses too long a span."""
    events.sort(key=itemgetter(2))
    if len(events) > MAX_HOME_DAYS and (days := _span_ms(events) // DAY_MS) > MAX_HOME_DAYS:
        raise TooLarge(f"body: spans {days} days, summed over its homes; the limit is {MAX_HOME_DAYS}")
    return events


def _span_ms(events: list[Event]) -> int:
    last_ms: dict[str, int] = {}
    total_ms = 0
    for home, _, time_ms, _ in events:
        total_ms += min(time_ms - last_ms.get(home, time_ms), MAX_SILENCE_MS)
        last_ms[home] = time_ms
    return total_ms


def malformed(error: FieldError | msgspec.DecodeError | UnicodeDecodeError, data: bytes, source: str) -> Rejection:
    named = error if isinstance(error, FieldError) else as_field_error(error)
    text = without_coordinates(data[:_QUOTED_BYTES].decode(errors="replace"), data.decode(errors="replace"))
    return Rejection(content_id(source, text), "malformed", named.field, str(named), text=text, source=source)


def encode_events(events: Sequence[Event], zoneless: bool = False) -> bytes:
    """With `zoneless`, each time is a local clock's reading, and is written with no zone."""

    def time(ms: int) -> float | str:
        return to_datetime(ms).replace(tzinfo=None).isoformat() if zoneless else ms / SECOND_MS

    return msgspec.json.encode([_as_sent(home, sensor, time(ms), value) for home, sensor, ms, value in events])


def _as_sent(home: str, sensor: str, time: float | str, value: Value) -> SensorEvent:
    if not isinstance(value, Block):
        return SensorEvent(home, sensor, time, value)
    offsets = None if value.rate_hz else value.offsets_ms.tolist()
    return SensorEvent(home, sensor, time, None, value.rate_hz or None, value.values.tolist(), offsets)


def _weight(value: Value) -> int:
    return 2 + (len(value.data) + len(value.offsets)) // _WEIGHED_BYTES if isinstance(value, Block) else 1


def weights(events: Events) -> Ints:
    """The room that each event takes, counted in plain events."""
    if events.block is None:
        return np.ones(len(events), np.int64)
    return np.fromiter(map(_weight, events.block), np.int64, len(events))


def batches(events: Sequence[Event], size: int) -> Iterator[slice]:
    """Runs that each weigh `size` at most. An event that is heavier than that goes alone."""
    if Block not in set(map(type, map(itemgetter(3), events))):
        yield from (slice(start, start + size) for start in range(0, len(events), size))
        return
    start = held = 0
    for at, own in enumerate(_weight(event[3]) for event in events):
        if held and held + own > size:
            yield slice(start, at)
            start, held = at, 0
        held += own
    if held:
        yield slice(start, len(events))


def messages_by_home(events: Sequence[Event], size: int = 300, zoneless: bool = False) -> Iterator[tuple[bytes, bytes]]:
    """Kafka keys and values. A weight of `size`, or the largest block, fits a broker's default 1 MB."""
    homes: dict[str, list[Event]] = {}
    for event in events:
        homes.setdefault(event[0], []).append(event)
    for home, own in homes.items():
        for batch in batches(own, size):
            yield home.encode(), encode_events(own[batch], zoneless)
