"""Whatever a decoder lets in, the engine can take: it raises nothing, and says nothing that is not a number."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from clan_model import Detector, InputError
from clan_model.core import DAY_MS, EARLIEST_MS, HOUR_MS, LATEST_MS, MINUTE_MS, to_datetime
from clan_model.events import MAX_MAGNITUDE, Events, Speedometer
from clan_model.scoring import ModelRegistry
from clan_service.core.errors import NotFound
from clan_service.http.score_bodies import decode_score_body, read_binary_body, read_score_body
from clan_service.inputs import HomeAssistant, JsonEvents, Message, SensorLogger
from clan_service.inputs.decoding import messages_by_home
from clan_service.stream.records import Delivery, decode_record, encode_record
from tests.support.homes import START_MS, drain, new_engine

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BUNDLES = Path(__file__).parents[1] / "fixtures/bundles/format-1"
MODALITIES = ("ambient", "wearable", "crowdsensing")
NOW_MS = START_MS + 5 * MINUTE_MS
APP_SENSORS = {"accelerometer": "wrist.acc", "gyroscope": "wrist.gyro", "light": "kit.no2", "speed": "kit.humidity"}
"""So that Sensor Logger's readings reach these bundles."""


def mostly(usual, odd):
    """A message must be nearly right to get past its decoder."""
    return st.integers(0, 7).flatmap(lambda die: odd if die == 7 else usual)


EXTREMES = [0.0, 5e-324, 1e-310, 1e-30, 1 / 3_600, 1e4, 1e6, 1e19, MAX_MAGNITUDE, -MAX_MAGNITUDE, 1e308, 2**63]
NUMBERS = st.floats(-20, 20) | st.sampled_from(EXTREMES)
WORDS = st.sampled_from(["on", "off", "unavailable", "1e30", "-1e30", "1e999", "48.85,2.29", "", "\ufdfa" * 99])
JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["x", "lux"]), inner),
    max_leaves=4,
)
TIMES_MS = mostly(
    st.integers(START_MS, START_MS + 5_000) | st.integers(START_MS, NOW_MS),
    st.sampled_from([EARLIEST_MS, START_MS - DAY_MS, START_MS + HOUR_MS, LATEST_MS - 1]),
)
ISO_TIMES = mostly(
    TIMES_MS.map(lambda time_ms: to_datetime(time_ms).isoformat()),
    st.sampled_from(["0001-01-01T00:00", "9999-12-31T23:59:59-23:59", "2025-03-30 01:30"]),
)
TIMES = TIMES_MS.map(lambda time_ms: time_ms / 1_000) | ISO_TIMES


@pytest.fixture(scope="module")
def registry():
    return ModelRegistry(Detector.load(BUNDLES / modality / "bundle", "cpu") for modality in MODALITIES)


def sensors(registry):
    known = st.one_of(st.sampled_from(sorted(each.layout.sensor_keys)) for each in registry.detectors.values())
    return mostly(known, st.sampled_from(["heartbeat", "gps", "lat", "lon", "speed", "attic"]))


@st.composite
def spoilt(draw, messages):
    message = draw(messages)
    return message | draw(mostly(st.just({}), st.dictionaries(st.sampled_from(sorted(message)), JUNK, max_size=1)))


@st.composite
def blocks(draw):
    axes = draw(mostly(st.just(3), st.integers(0, 17)))
    rows = draw(st.lists(st.lists(mostly(NUMBERS, st.none()), min_size=axes, max_size=axes), min_size=1, max_size=3))
    rows = rows * draw(st.sampled_from([1, 1, 150]))
    if draw(st.booleans()):
        return {"values": rows, "rate_hz": draw(st.just(50) | NUMBERS)}
    step_ms = draw(st.sampled_from([20, 0, 0.001, 7_000, HOUR_MS]))
    return {"values": rows, "offsets_ms": [at * step_ms for at in range(len(rows))]}


@st.composite
def json_events(draw, registry):
    fields = {"home": "a", "sensor": draw(sensors(registry)), "time": draw(TIMES)}
    if any(each.layout.axes(fields["sensor"], 3) for each in registry.detectors.values()) or not draw(
        st.integers(0, 7)
    ):
        return fields | draw(blocks())
    return fields | {"value": draw(NUMBERS | WORDS | st.none() | st.booleans())}


def as_messages(source, registry):
    if source is JsonEvents:
        return st.lists(spoilt(json_events(registry)), min_size=1, max_size=6)
    if source is HomeAssistant:
        state = {"entity_id": sensors(registry), "state": WORDS | NUMBERS.map(str), "last_changed": ISO_TIMES}
        return spoilt(st.fixed_dictionaries(state))
    reading = {
        "name": st.sampled_from(["accelerometer", "gyroscope", "light", "location", "wrist motion"]),
        "time": TIMES_MS.map(lambda time_ms: time_ms * 10**6),
        "values": st.fixed_dictionaries(dict.fromkeys(["x", "y", "z", "lux", "latitude", "longitude"], NUMBERS)),
    }
    payload = st.lists(spoilt(st.fixed_dictionaries(reading)), max_size=6)
    return spoilt(st.fixed_dictionaries({"deviceId": st.just("a"), "payload": payload}))


def run_through_engine(registry, source, messages, live):
    """By the longest way: from a request to the events topic, to the shards topic, and to the engine."""
    engine, speedometer = new_engine(*registry.detectors.values(), live=live), Speedometer()
    for message in messages:
        events, rejections, _ = source().read(
            Message(json.dumps(message).encode(), "body", "a"), registry.zone_for, NOW_MS
        )
        assert not [each.reason for each in rejections if not each.field or "could not be decoded" in each.reason]
        events = [(home, APP_SENSORS.get(sensor, sensor), *rest) for home, sensor, *rest in speedometer.convert(events)]
        for _, value in messages_by_home(events):
            events, rejections, _ = JsonEvents().read(Message(value, "topic"), registry.zone_for, NOW_MS)
            assert not rejections
            engine.feed(Events.of(decode_record(encode_record(Delivery(NOW_MS, events))).events), NOW_MS)
    engine.tick(NOW_MS + 5 * MINUTE_MS)
    return drain(engine)


def are_numbers(results):
    return all(math.isfinite(result.novelty) and math.isfinite(result.confidence or 0) for result in results)


@pytest.mark.parametrize("source", [JsonEvents, HomeAssistant, SensorLogger])
@settings(max_examples=60)
@given(data=st.data(), live=st.booleans())
def test_no_message_that_a_source_lets_in_harms_the_engine(registry, source, data, live):
    messages = data.draw(st.lists(as_messages(source, registry), min_size=1, max_size=4))
    assert are_numbers(run_through_engine(registry, source, messages, live).results)


@given(st.sampled_from(MODALITIES), NUMBERS, NUMBERS)
@example("wearable", MAX_MAGNITUDE, -MAX_MAGNITUDE)
@example("crowdsensing", MAX_MAGNITUDE, -MAX_MAGNITUDE)
def test_whole_windows_of_extreme_readings_score_as_numbers(registry, modality, one, other):
    (layout,) = [each.layout for each in registry.detectors.values() if each.layout.modality == modality]
    names, start_s = [sensor.name for sensor in layout.sensors], START_MS / 1_000
    if modality == "wearable":
        fields = [{"time": start_s, "rate_hz": 50, "values": [one, other, 1] * 100}]
    else:
        fields = [{"time": start_s + 30 * at, "value": value} for at, value in enumerate([one, other, 1] * 3)]
    events = [{"home": "a", "sensor": name} | each for name in names for each in fields]
    assert are_numbers(run_through_engine(registry, JsonEvents, [events], live=True).results)


def score(read, *arguments):
    try:
        asked = read(*arguments)
    except (InputError, NotFound):
        return
    for each in asked if isinstance(asked, list) else [asked]:
        novelty = each.detector.score_checked(each.window, False).novelty
        assert np.isfinite(novelty).all()


@settings(max_examples=100)
@given(st.data())
def test_a_score_body_that_has_its_clock_is_scored_as_a_number_or_refused(registry, data):
    detector = data.draw(st.sampled_from(list(registry.detectors.values())))
    cells = np.array(data.draw(st.lists(NUMBERS | st.none(), min_size=1, max_size=3)))
    contents = st.just({"window": np.resize(cells, detector.shape).tolist()}) | st.fixed_dictionaries(
        {"events": as_messages(JsonEvents, registry)}
    )
    one = data.draw(contents) | data.draw(st.fixed_dictionaries({}, optional={"end": TIMES, "home": st.just("a")}))
    body = data.draw(spoilt(st.sampled_from([one, one | {"model": detector.name}, {"windows": [one]}])))
    score(lambda data: read_score_body(decode_score_body(data), registry, {}), json.dumps(body).encode())


@given(st.sampled_from(range(len(MODALITIES))), st.lists(st.floats(width=32), min_size=1, max_size=3), st.booleans())
def test_a_binary_body_that_has_its_clock_is_scored_as_a_number_or_refused(registry, at, cells, whole):
    detector = list(registry.detectors.values())[at]
    data = np.resize(np.array(cells, "<f4"), detector.shape).tobytes()
    score(read_binary_body, data if whole else data[1:], {"model": detector.name}, registry)
