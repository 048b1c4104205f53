"""Reads the body of `POST /score` into windows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
from msgspec import Meta, Struct

from clan_model.care import Presence, behaviour_in
from clan_model.core import SECOND_MS, Floats, InputError, local_ms
from clan_model.events import Event, Events, OwnSensors, Speedometer, is_heartbeat, read_events
from clan_model.scoring import Detector, ModelRegistry
from clan_model.windows import cutter_of, grid_offset_ms, has_data, log_of, modality_of, next_on_grid
from clan_service.core.clock import now_ms
from clan_service.core.errors import NotFound
from clan_service.inputs.decoding import (
    MAX_EVENTS,
    FieldError,
    Name,
    SensorEvent,
    Time,
    ZoneFor,
    as_field_error,
    as_table,
    check_nesting,
    check_size,
    read_event,
    read_name,
    read_time,
)

MAX_WINDOWS = 1_024


class WindowBody(Struct, forbid_unknown_fields=True):
    """Either `window` or `events`."""

    window: Annotated[
        list[list[float | None]] | None, Meta(description="Channels x steps, as `/models` gives them. null is missing.")
    ] = None
    events: Annotated[list[SensorEvent], Meta(min_length=1, max_length=MAX_EVENTS)] | None = None
    model: Name | None = None
    home: Name | None = None
    end: Time | None = None


class ScoreBody(WindowBody, forbid_unknown_fields=True):
    """One of `window`, `events` and `windows`. Beside `windows`, the other fields are each one's default."""

    windows: Annotated[list[WindowBody], Meta(max_length=MAX_WINDOWS)] | None = None


@dataclass(slots=True)
class Asked:
    detector: Detector
    window: Floats
    """1 x channels x steps."""
    home: str | None
    """Whose own bank and threshold to use."""
    end_ms: int | None
    sender: str | None = None
    """The home of the events, if it was cut from events."""
    unknown_sensors: tuple[str, ...] = ()
    presence: Presence | None = None
    """What its events show, for a model that names no activities."""
    zone: ZoneInfo | None = None
    """The home's own."""

    @property
    def plain_activity(self) -> tuple[str | None, float] | None:
        if not self.presence or not self.end_ms:
            return None
        local = local_ms(np.array([self.end_ms - 1]), self.zone or self.detector.layout.zone)
        return self.presence.activity(self.end_ms, local.item())


_DECODER = msgspec.json.Decoder(ScoreBody)


def decode_score_body(data: bytes) -> ScoreBody:
    check_size(data)
    if b"events" in data:  # All else has a fixed depth, which decoding checks.
        check_nesting(data)
    try:
        return _DECODER.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise as_field_error(error) from None
    except RecursionError:
        raise FieldError("body", "JSON is nested too deeply") from None


def homes_with_events(body: ScoreBody) -> set[str]:
    """Those whose own sensor maps are needed to read it."""
    homes = (each.home or body.home for each in body.windows or [body] if each.events)
    return {read_name("home", home) for home in homes if home}


def read_score_body(body: ScoreBody, registry: ModelRegistry, maps: Mapping[str, OwnSensors]) -> Asked | list[Asked]:
    if body.windows is None:
        return _read(body, registry, maps)
    if body.window is not None or body.events is not None:
        raise FieldError("windows", "cannot be sent with `window` or `events`")
    asked = []
    for at, each in enumerate(body.windows):
        shared: dict[str, Any] = {name: getattr(each, name) or getattr(body, name) for name in ("model", "home", "end")}
        try:
            asked.append(_read(msgspec.structs.replace(each, **shared), registry, maps))
        except InputError as error:
            raise InputError(f"windows[{at}].{error}") from None
    return asked


def read_binary_body(data: bytes, query: Mapping[str, str], registry: ModelRegistry) -> list[Asked]:
    """Windows x channels x steps of little-endian float32. `model` and `home` come in the query."""
    home = read_name("home", query["home"]) if "home" in query else None
    detector = _choose(WindowBody(model=query.get("model")), [], registry)
    count, rest = divmod(len(data), 4 * detector.shape[0] * detector.shape[1])
    if rest or not 0 < count <= MAX_WINDOWS:
        wanted = f"1 to {MAX_WINDOWS} windows of {detector.shape[0]} x {detector.shape[1]} float32"
        raise FieldError("body", f"expected {wanted}, not {len(data)} bytes")
    windows = detector.check(np.frombuffer(data, "<f4").reshape(count, *detector.shape))
    return [Asked(detector, windows[at : at + 1], home, None) for at in range(count)]


def _read(body: WindowBody, registry: ModelRegistry, maps: Mapping[str, OwnSensors]) -> Asked:
    home = body.home and read_name("home", body.home)
    if body.events is not None and body.window is None:
        return _from_events(body, body.events, home, registry, maps.get(home or ""))
    if body.window is None or body.events is not None:
        raise FieldError("window", "send exactly one of `window`, `events` and `windows`")
    shape = len(body.window), len(body.window[0]) if body.window else 0
    fitting = [detector for detector in registry.detectors.values() if detector.shape == shape]
    detector = _choose(body, [each for each in fitting if home in each.homes] or fitting, registry)
    return Asked(detector, detector.check(_as_array(body.window)), home, _end_ms(body, detector))


def _as_array(window: list[list[float | None]]) -> Floats:
    try:
        return as_table(window)[None]
    except ValueError:
        raise FieldError("window", "expected rows of numbers, of equal length") from None


def _choose(body: WindowBody, candidates: list[Detector], registry: ModelRegistry) -> Detector:
    if body.model is not None:
        if body.model not in registry.detectors:
            raise NotFound(f"model: none is named {body.model!r}; there are {', '.join(registry.detectors)}")
        return registry.detectors[body.model]
    candidates = candidates or list(registry.detectors.values())
    if len(candidates) > 1:
        raise FieldError("model", f"name one of {', '.join(detector.name for detector in candidates)}")
    return candidates[0]


def _end_ms(body: WindowBody, detector: Detector) -> int | None:
    return None if body.end is None else read_time("end", body.end, lambda: detector.layout.zone, now_ms())


def _from_events(
    body: WindowBody, sent: list[SensorEvent], home: str | None, registry: ModelRegistry, corrections: OwnSensors | None
) -> Asked:
    def read(zone_for: ZoneFor) -> list[Event]:
        rows, now = [], now_ms()
        for at, event in enumerate(sent):
            try:
                rows.append(read_event(event, zone_for, now))
            except FieldError as error:
                raise InputError(f"events[{at}].{error}") from None
        return Speedometer().convert(rows)

    named = registry.detectors.get(body.model or "")
    events = Events.of(read((lambda *_: named.layout.zone) if named else registry.zone_for))
    if len(events.home.names) > 1:
        raise FieldError("events", "must all be of one home; send several homes as `windows`")
    sender, names = events.home.names[0], events.sensor.tolist()
    sensors = registry.router.sensor_map(home or sender, corrections)
    routes = registry.router.route(events, lambda _: sensors, lambda _: [named.name] if named else [])
    is_sensor = ~np.array([is_heartbeat(name) for name in events.sensor.names])[events.sensor.codes]
    reading = [registry.detectors[model] for model, own in routes.own.items() if (own & is_sensor).any()]
    detector = _choose(body, reading, registry)
    layout = detector.layout
    known = np.array([layout.knows(name) for name in routes.events.sensor.names])[routes.events.sensor.codes]
    own = np.flatnonzero(is_sensor & ~routes.ignored & (routes.own[detector.name] | known))
    if not len(own):
        raise FieldError("events[0].sensor", f"model {detector.name!r} knows none of these sensors; see /models")
    readings = read_events(routes.events.take(own), layout, lambda _: sensors)
    if readings.refused.any():
        at = int(readings.refused.argmax())
        raise FieldError(f"events[{own[at]}].value", f"expected {readings.expected(at)}")
    passed_over = np.setdiff1d(np.flatnonzero(is_sensor & ~routes.ignored), own)
    unknown = tuple(dict.fromkeys(names[row] for row in passed_over.tolist()))

    log, kit = log_of(readings, readings.usable, sensors)
    last_ms = int(max(events.time_ms[own].max(), log.time_ms.max()))
    end_ms = _end_ms(body, detector) or (
        last_ms + layout.window.step_ms
        if modality_of(layout).is_dense
        else next_on_grid(last_ms, grid_offset_ms(home or sender, layout.window), layout.window)
    )
    window = cutter_of([log], layout, [kit]).cut(np.zeros(1, np.int64), np.array([end_ms]))
    if not has_data(window, layout).all():
        raise FieldError("events", f"do not fill a window of {layout.window.length_ms / SECOND_MS:g} s, or are frozen")
    presence = behaviour_in(log, kit, end_ms).presence if detector.names_plain_activities else None
    return Asked(detector, window, home, end_ms, sender, unknown, presence)
