from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model.core.arrays import pack
from clan_model.core.times import HOUR_MS, to_ms
from clan_model.events.events import Events
from clan_model.events.layout import CONTEXT_COLUMNS, Layout, Sensor
from clan_model.events.readings import read_events
from clan_model.windows.ambient import AmbientCutter
from clan_model.windows.grid import grid_offset_ms
from clan_model.windows.log import EventLog
from tests.support.homes import START_MS

FINE = len(CONTEXT_COLUMNS)
LAYOUT = Layout(
    (
        Sensor("door", "binary"),
        Sensor("heat", "numeric", 10, 30, 20),
        Sensor("button", "firing"),
        Sensor("mode", "state", rest=-1, states=("cool", "warm")),
    ),
    "Europe/London",
)


def window(rows, end_ms=START_MS):
    events = Events.of([("h", sensor, end_ms + round(second * 1_000), value) for sensor, second, value in rows])
    read, log = read_events(events, LAYOUT), EventLog.empty(len(LAYOUT.sensors))
    log.add(pack(read.sensor, events.time_ms), read.reading)
    cut = AmbientCutter([log], LAYOUT).cut(np.array([0]), np.array([end_ms]))[0]
    return dict(zip(LAYOUT.channels, cut, strict=True))


def test_a_step_holds_the_share_of_its_time_that_the_sensor_was_on():
    door = window([("door", -20, "open"), ("door", -12, "closed")])["door"]
    assert door[-3:] == pytest.approx([0, 5 / 15, 3 / 15])


def test_state_carries_into_windows_that_hold_no_event():
    assert (window([("door", -90_000, "on")])["door"][FINE:] == 1).all()


def test_an_event_at_the_very_end_belongs_to_the_next_window():
    assert not window([("door", 0, "on"), ("button", 0, None)])["button"].any()


def test_a_numeric_sensor_is_scaled_and_rests_at_its_usual_level_until_it_reports():
    assert window([("heat", -15, 35.0)])["heat"][-2:] == pytest.approx([0.5, 1.25])


def test_a_fire_only_sensor_marks_its_step_alone():
    assert window([("button", -20, None)])["button"][-3:] == pytest.approx([0, 1 / 3, 0])


def test_each_named_state_has_its_own_channel():
    cut = window([("mode", -30, "cool"), ("mode", -15, "warm")])
    assert (cut["mode=cool"][-3:].tolist(), cut["mode=warm"][-3:].tolist()) == ([0, 1, 0], [0, 0, 1])


@pytest.mark.parametrize("before", ["on", "off"])
def test_on_and_off_with_one_time_stamp_count_as_use_and_leave_the_state(before):
    door = window([("door", -9_000, before), ("door", -60, "off"), ("door", -60, "on")])["door"]
    assert door[-1] == (before == "on")
    assert door[CONTEXT_COLUMNS.index("changes_recent")] > 0


@given(st.lists(st.tuples(st.integers(-5_000, 50), st.booleans()), max_size=40, unique_by=lambda row: row[0]))
def test_windows_agree_with_a_second_by_second_account(changes):
    state = np.zeros(5_051)
    for second, on in sorted(changes):
        state[second + 5_000 :] = on
    door = window([("door", second, float(on)) for second, on in changes])["door"]
    assert door[FINE:] == pytest.approx(state[4_400:5_000].reshape(40, 15).mean(1), abs=1e-6)
    assert door[:2] == pytest.approx([state[1_400:5_000].mean(), state[3_200:5_000].mean()], abs=1e-6)


def test_daylight_saving_changes_nothing_but_the_local_hour():
    change_ms = to_ms(datetime.fromisoformat("2025-03-30T01:00Z"))
    rows = [("door", -2_500, "on"), ("door", -100, "off")]
    across, winter = window(rows, change_ms + HOUR_MS // 2), window(rows, change_ms - 22 * HOUR_MS - HOUR_MS // 2)
    assert all((across[channel] == winter[channel]).all() for channel in LAYOUT.channels)


def test_a_facilitys_windows_close_in_different_seconds():
    assert len({grid_offset_ms(f"flat-{number}", LAYOUT.window) for number in range(200)}) > 10
