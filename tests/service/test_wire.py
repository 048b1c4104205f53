import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model.times import EARLIEST_MS, HOUR_MS, LATEST_MS, to_ms
from clan_service.errors import TooLarge
from clan_service.wire import MAX_EVENTS, decode_events, encode_events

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
