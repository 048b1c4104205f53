import json
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from clan_model.core.times import EARLIEST_MS, HOUR_MS, LATEST_MS, to_ms
from clan_model.events.blocks import MAX_AXES, Block
from clan_service.core.errors import TooLarge
from clan_service.inputs.decoding import MAX_BLOCK_VALUES, MAX_EVENTS, decode_events, encode_events, messages_by_home
from clan_service.inputs.source import Message
from clan_service.inputs.sources.json_events import JsonEvents

GOOD = {"home": "a", "sensor": "door", "time": 1_736_121_600.5, "value": "ON"}
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(list(GOOD)), inner),
)


def decode(body, now_ms=0):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return decode_events(data, lambda *_: ZoneInfo("Europe/London"), now_ms, "body")


@given(st.integers(EARLIEST_MS, LATEST_MS - 1), st.none() | st.floats(-1e9, 1e9) | st.sampled_from(["on", "warm"]))
def test_an_event_survives_the_wire_to_the_millisecond(time_ms, value):
    assert decode(encode_events([("é", "door", time_ms, value)])) == ([("é", "door", time_ms, value)], [])


SENT = st.fixed_dictionaries(
    {
        "home": st.sampled_from(["a", " a", "b", "b", "b", " "]),
        "sensor": st.sampled_from(["door", "door ", "bed"]),
        "time": st.floats(1.7e9, 1.8e9) | st.sampled_from([1_736_121_600, "2025-07-01T08:00", 1e12]),
    },
    optional={"value": st.sampled_from([None, True, 1, 0, 2.5, "ON", "on", "7", "", 1e31])},
) | st.just({"home": "a", "sensor": "acc", "time": 1_736_121_600, "rate_hz": 50, "values": [[1, 2]]})


@given(st.lists(SENT | st.lists(SENT, max_size=3), min_size=1, max_size=3))
def test_a_fetch_that_is_read_at_once_gives_what_each_of_its_messages_does(bodies):
    messages = [Message(json.dumps(body).encode(), "body") for body in bodies]
    zone_for, each = lambda *_: ZoneInfo("Europe/London"), [decode(body) for body in bodies]
    events, sizes, rejections = JsonEvents().read_all([message.data for message in messages], messages, zone_for, 0)
    assert (events.tolist(), sizes.tolist()) == ([one for own, _ in each for one in own], [len(own) for own, _ in each])
    assert rejections == [one for _, own in each for one in own]


@given(st.binary() | JSON.map(lambda body: json.dumps(body).encode()))
def test_no_message_raises_and_every_rejection_names_a_field(data):
    assert all(rejection.field and rejection.reason for rejection in decode(data)[1])


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"time": "yesterday"}, "time"),
        ({"time": "2025-01-06"}, "time"),
        ({"time": 1_736_121_600_000}, "time"),
        ({"time": True}, "time"),
        ({"home": ""}, "home"),
        ({"home": "(facility)"}, "home"),
        ({"value": "\ufdfa" * 200}, "value"),
        ({"home": "x" * 201}, "home"),
        ({"sensor": "a\x00b"}, "sensor"),
        ({"value": [1]}, "value"),
        ({"value": 1e99}, "value"),
    ],
)
def test_a_bad_event_is_named_and_its_neighbours_go_on(change, field):
    events, (rejection,) = decode([GOOD, GOOD | change, GOOD])
    assert (len(events), rejection.field, rejection.source) == (2, field, "body[1]")


def test_a_missing_field_is_named():
    assert decode({"home": "a", "time": 1e9})[1][0].field == "sensor"


def test_a_time_with_no_zone_is_read_in_the_bundles_and_by_the_wall_clock_in_autumn():
    first_ms = to_ms(datetime.fromisoformat("2025-10-26T00:30Z"))
    for now_ms in (first_ms, first_ms + HOUR_MS):
        assert decode(GOOD | {"time": "2025-10-26 01:30"}, now_ms + 2_000)[0][0][2] == now_ms


def test_deep_nesting_and_too_many_events_are_refused_but_brackets_in_text_are_text():
    assert "nested" in decode(b'{"x":' + b"[" * 100_000 + b"]" * 100_000 + b"}")[1][0].reason
    assert decode(GOOD | {"home": '"' + "[" * 99})[0]
    with pytest.raises(TooLarge):
        decode([0] * (MAX_EVENTS + 1))
    with pytest.raises(TooLarge, match="values"):
        decode([[0] * 2_000_000])
    with pytest.raises(TooLarge, match="spans 2999 days"):
        decode([GOOD | {"time": 1e9 + day * 86_400} for day in range(3_000)])


BLOCK = {"home": "a", "sensor": "acc", "time": 1_736_121_600, "rate_hz": 50, "values": [[1, 2, 3], [4, None, 6]]}


@given(
    arrays(
        np.float32, st.tuples(st.integers(1, 20), st.integers(1, MAX_AXES)), elements=st.floats(-1e6, 1e6, width=32)
    ),
    st.none() | st.floats(0.01, 1_000),
)
def test_a_block_survives_the_wire_bit_for_bit(values, rate_hz):
    block = Block.even(values, rate_hz) if rate_hz else Block.uneven(values, np.arange(len(values)) ** 2)
    assert decode(encode_events([("a", "acc", EARLIEST_MS, block)])) == ([("a", "acc", EARLIEST_MS, block)], [])


def test_null_is_missing_and_one_axis_needs_no_inner_lists():
    uneven = BLOCK | {"rate_hz": None, "values": [7, 8], "offsets_ms": [20, 0]}
    first, second = (event[3] for event in decode([BLOCK, uneven])[0])
    assert np.isnan(first.values).tolist() == [[False] * 3, [False, True, False]]
    assert (second.values.tolist(), second.offsets_ms.tolist()) == ([[8], [7]], [0, 20])


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"values": []}, "values"),
        ({"values": [[]]}, "values"),
        ({"values": [[1, 2], [3]]}, "values"),
        ({"values": [[1], 2]}, "values"),
        ({"values": [["1"]]}, "values[0][0]"),
        ({"values": [[0] * 17]}, "values"),
        ({"values": [0] * (MAX_BLOCK_VALUES + 1)}, "values"),
        ({"values": [1e38]}, "values"),
        ({"values": None}, "values"),
        ({"value": 1}, "values"),
        ({"rate_hz": None}, "rate_hz"),
        ({"rate_hz": 0}, "rate_hz"),
        ({"rate_hz": 1e-9}, "rate_hz"),
        ({"rate_hz": 1e-310, "values": [[1, 2, 3]]}, "rate_hz"),
        ({"rate_hz": 1e-9, "values": [[1, 2, 3]]}, "rate_hz"),
        ({"offsets_ms": [0, 20]}, "rate_hz"),
        ({"rate_hz": None, "offsets_ms": [0]}, "offsets_ms"),
        ({"rate_hz": None, "offsets_ms": [-1, 0]}, "offsets_ms"),
    ],
)
def test_a_bad_block_is_named_and_its_neighbours_go_on(change, field):
    events, (rejection,) = decode([BLOCK, BLOCK | change])
    assert (len(events), rejection.field) == (1, field)


def test_a_stored_block_of_one_sample_is_at_its_events_time_whatever_its_rate():
    assert Block.even([[1, 2, 3]], 1e-310).offsets_ms.tolist() == [0]


def test_fields_that_are_not_ours_change_nothing():
    assert decode([GOOD | {"unit": {"of": ["measure"]}}]) == decode(GOOD)


def test_kafka_messages_stay_under_a_megabyte_and_lose_nothing():
    name, chance = "\U0001f3e0" * 200, np.random.default_rng(0)
    blocks = [
        Block.uneven(chance.normal(0, 1e-20, (samples, 1)), np.full(samples, HOUR_MS))
        for samples in [MAX_BLOCK_VALUES] * 3 + [49] * 700
    ]
    events = [(name, name, EARLIEST_MS + at, value) for at, value in enumerate([*blocks, *[name] * 700])]
    messages = [value for _, value in messages_by_home(events)]
    assert max(map(len, messages)) < 1_000_000
    assert [event for message in messages for event in decode(message)[0]] == events


@pytest.mark.parametrize(
    "body",
    [
        GOOD | {"sensor": "lat", "value": 48.85661, "time": "noon"},
        {"values": [[48.85661, 2.35222]] * 500, "sensor": "gps"},
        b'{"home": "a", "value": 48.85661',
    ],
)
def test_a_rejection_quotes_no_coordinate(body):
    (rejection,) = decode(body)[1]
    assert "8566" not in repr(rejection) and rejection.text
