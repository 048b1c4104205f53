import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model.events.blocks import Block
from clan_model.events.gps import MAX_SPEED, NO_SPEED, Speedometer, role_of, without_coordinates
from tests.support.homes import START_MS

METRE = 1 / 111_195


def walk(norths, every_ms=60_000, home="a"):
    """A fix for each distance north, in metres."""
    return [
        (home, sensor, START_MS + at * every_ms, value)
        for at, north in enumerate(norths)
        for sensor, value in (("lat", 48.85 + north * METRE), ("lon", 2.35))
    ]


def speeds(events, speedometer=None):
    return [event[3] for event in (speedometer or Speedometer()).convert(events)][1::2]


def test_a_steady_walk_has_its_speed_from_the_second_fix():
    assert speeds(walk([0, 90, 180, 270])) == [NO_SPEED, 1.5, 1.5, 1.5]


@pytest.mark.parametrize("wild", [3_000, 4_000_000])
def test_one_wild_fix_raises_no_speed(wild):
    assert speeds(walk([0, 90, 180, wild, 360, 450, 540]))[1:] == [1.5] * 6


def test_a_receiver_with_no_fix_and_a_long_gap_give_no_speed():
    unfixed = [("a", "lat", START_MS + 1, 0.0), ("a", "lon", START_MS + 1, 0.0)]
    assert speeds(walk([0]) + unfixed) == speeds(walk([0, 90], every_ms=3_600_000)) == [NO_SPEED] * 2


def test_blocks_and_text_give_the_speed_that_columns_do():
    block = Block.even([(48.85 + north * METRE, 2.35) for north in (0, 90, 180)], 1 / 60)
    assert Speedometer().convert([("a", "gps", START_MS, block)])[0][3] == pytest.approx(1.5, abs=0.02)
    texts = [("a", "location", START_MS + at * 60_000, f"{48.85 + at * 90 * METRE:.7f}, 2.35") for at in range(2)]
    assert speeds(texts) == [1.5]


def test_the_date_line_is_no_jump():
    fixes = [("a", "gps", START_MS, "0.5,179.9999"), ("a", "gps", START_MS + 10_000, "0.5,-179.9999")]
    assert speeds(fixes) == [2.22]


def test_batching_and_a_repeated_batch_change_no_speed():
    events, speedometer = walk([0, 50, 200, 260, 400]), Speedometer()
    whole = Speedometer().convert(events)
    assert [speedometer.convert([event])[0] for event in events] == whole == speedometer.convert(events)


def test_a_kits_own_speed_is_not_mixed_with_a_derived_one():
    converted = Speedometer().convert([("a", "Speed", START_MS, 5.4), *walk([0, 90])])
    assert [event[3] for event in converted] == [5.4, *[NO_SPEED] * 4]


def test_only_the_latest_homes_are_remembered():
    speedometer, (a, b) = Speedometer(max_homes=1), (walk([0, 90], home=home) for home in "ab")
    assert speeds(a[:2] + b[:2], speedometer) + speeds(b[2:], speedometer) + speeds(a[2:], speedometer) == [
        NO_SPEED,
        NO_SPEED,
        1.5,
        NO_SPEED,
    ]


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("latitude", ["lat", "Latitude (deg)", "gps_lat", "GPSLat", "sensor.phone_latitude"]),
        ("longitude", ["lon", "LNG", "long", "gps.long", "GPSLongitude"]),
        ("fix", ["gps", "phone.location", "lat_lon", "latlng"]),
        (None, ["flat", "salon.motion", "latch", "button.long", "long_hall", "gps_accuracy", "wind_speed"]),
    ],
)
def test_a_name_says_whether_it_holds_coordinates(role, names):
    assert [role_of(name) for name in names] == [role] * len(names)


def test_a_sensor_that_names_a_room_or_a_blinds_position_is_left_alone():
    events = [("a", "location", START_MS, "kitchen"), ("a", "blind.position", START_MS, 40.0)]
    assert Speedometer().convert(events) == events


@given(
    st.lists(
        st.tuples(
            st.just("a"),
            st.sampled_from(["lat", "lon"]),
            st.integers(START_MS, START_MS + 3_000),
            st.floats(-200, 200) | st.text() | st.none() | st.just(Block.even([[48.85]], 1)),
        )
    )
)
def test_whatever_a_coordinate_sensor_sends_becomes_one_speed(events):
    converted = Speedometer().convert(events)
    assert [event[:3] for event in converted] == [("a", "speed", event[2]) for event in events]
    assert all(event[3] == NO_SPEED or 0 <= event[3] <= MAX_SPEED for event in converted)


def test_quoted_text_loses_its_coordinates_but_not_its_times():
    assert without_coordinates('{"lat": 488566140}') == '{"lat": #########}'
    assert without_coordinates("[48.8566,-2.3522] 13.01.2025 07:15:01.123") == "[#,-#] 13.01.2025 07:15:01.123"
