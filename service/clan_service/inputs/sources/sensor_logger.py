"""The messages that the Sensor Logger app pushes over HTTP."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from clan_model.core import LATEST_MS, SECOND_MS
from clan_model.events import sensors_of
from clan_service.inputs.decoding import (
    MAX_EVENTS,
    UNREADABLE,
    Name,
    SensorEvent,
    ZoneFor,
    check_nesting,
    check_size,
    in_order,
    malformed,
    read_event,
)
from clan_service.inputs.source import Contents, Message, Route, Source

_NS_IN_MS = 1_000_000
_BLOCK_SAMPLES = 500


class SensorLoggerReading(Struct):
    name: Name
    time: Annotated[int, Meta(ge=0, le=LATEST_MS * _NS_IN_MS, description="Unix nanoseconds.")] = 0
    values: dict[str, Any] | list[Any] = {}


class SensorLoggerPush(Struct, rename="camel"):
    device_id: Name
    payload: Annotated[list[SensorLoggerReading], Meta(max_length=MAX_EVENTS)]


_DECODER = msgspec.json.Decoder(SensorLoggerPush)


class SensorLogger(Source):
    name = "sensor_logger"
    route = Route(
        "/events/sensor-logger",
        "post_sensor_logger",
        "Feeds the stream from the Sensor Logger app's HTTP push.",
        SensorLoggerPush,
        default_home="`deviceId`",
    )

    def decode(self, message: Message, zone_for: ZoneFor, now_ms: int) -> Contents:
        check_size(message.data)
        check_nesting(message.data)
        push = _DECODER.decode(message.data)
        kinds: dict[str, list[SensorLoggerReading]] = defaultdict(list)
        for reading in sorted(push.payload, key=attrgetter("time")):
            kinds[reading.name].append(reading)
        events, rejections = [], []
        for kind, readings in kinds.items():
            for fields in _as_events(message.home or push.device_id, kind, readings):
                try:
                    events.append(read_event(msgspec.convert(fields, SensorEvent), zone_for, now_ms))
                except UNREADABLE as error:
                    rejections.append(malformed(error, msgspec.json.encode(fields), f"{message.origin}.payload"))
        unused = ", ".join(kind for kind in kinds if not sensors_of(kind))
        return Contents(in_order(events), rejections, f"passed over the readings {unused}" if unused else "")


def _as_events(home: str, kind: str, readings: list[SensorLoggerReading]) -> Iterator[dict[str, object]]:
    times = [reading.time // _NS_IN_MS for reading in readings]
    named = [reading.values if isinstance(reading.values, dict) else {} for reading in readings]
    for sensor, axes in sensors_of(kind).items():
        size = 1 if len(axes) == 1 else _BLOCK_SAMPLES
        for at in range(0, len(times), size):
            event: dict[str, object] = {"home": home, "sensor": sensor, "time": times[at] / SECOND_MS}
            rows = [[values.get(axis) for axis in axes] for values in named[at : at + size]]
            if len(axes) == 1:
                yield event | {"value": "unknown" if rows[0][0] is None else rows[0][0]}
            else:
                yield event | {"values": rows, "offsets_ms": [time - times[at] for time in times[at : at + size]]}
