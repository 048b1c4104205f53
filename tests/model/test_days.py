"""The resident's days, from simulated homes whose days are known to the minute."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clan_model.care import measures_of
from clan_model.core import Action
from clan_model.core.times import HOUR_MS, MINUTE_MS, to_datetime, to_ms
from clan_model.engine import configure, dump_state
from clan_model.scoring import Starter
from clan_training.simulation.flats import simulate
from tests.model.test_facility import calm, run, use, without
from tests.support.homes import NOW_MS, START_MS, answers, new_engine, restored

LONDON = ZoneInfo("Europe/London")
FIRST = date(2025, 1, 6)


def clock(day, text):
    return to_ms(datetime.fromisoformat(f"{day} {text}"), LONDON)


def lived(count, first=FIRST, trips=lambda day: 1, home="a"):
    """Up at 07:00, three meals, out from 14:00 to 15:30, and in bed at 22:30."""
    rows = []
    for number in range(count):
        day = first + timedelta(days=number)
        plan = [(f"0{3 + trip}:10", ["bedroom", "bathroom"]) for trip in range(trips(number))]
        plan += [(f"0{3 + trip}:14", ["bathroom", "bedroom"]) for trip in range(trips(number))]
        plan += [("07:00", ["bedroom", "bathroom"]), ("22:20", ["bathroom"]), ("22:30", ["hall", "bedroom"])]
        plan += [(f"{hour:02}:30", ["hall", "kitchen"]) for hour in (7, 12, 18)]
        plan += [(f"{hour:02}:45", ["hall", "lounge"]) for hour in range(7, 22) if hour != 14]
        plan += [("14:00", ["hall", "hall.front_door"]), ("15:30", ["hall.front_door", "hall"])]
        for time, places in plan:
            for turn, place in enumerate(places):
                rows += use(place if "." in place else f"{place}.motion", clock(day, time) + 500 * turn + 20_000, home)
    return sorted(rows, key=lambda row: row[2])


def days_of(detector, rows):
    engine = new_engine(detector, score=calm)
    return run(detector, rows, engine).days + engine.homes["a"].recent_days()


def is_near(moment, time_ms):
    return abs(to_ms(moment) - time_ms) <= MINUTE_MS


def test_a_day_is_measured_as_it_was_lived(detector):
    first, day, today = days_of(detector, lived(3, trips=lambda day: 2))
    assert (day.home, day.date, day.timezone, day.is_complete) == ("a", date(2025, 1, 7), "Europe/London", True)
    assert is_near(day.went_to_bed, clock(FIRST, "22:30")) and is_near(day.got_up, clock(day.date, "07:00"))
    assert (day.sleep_minutes, day.night_bathroom_visits, day.bathroom_visits, day.kitchen_visits) == (502, 2, 4, 3)
    assert (day.outings, day.minutes_out, day.covered_minutes) == (1, 90, 1_440)
    assert day.quarter_hours[:28].replace("B", "S") == "S" * 28 and day.quarter_hours[57:61] == "OOOO"
    assert day.quarter_hours.endswith("SSSSS") and day.quarter_hours.count("K") == 3
    assert first.went_to_bed is first.night_bathroom_visits is None and first.quarter_hours.startswith("?" * 12)
    assert not today.is_complete and today.quarter_hours.endswith("-----") and today.sleep_minutes == 502


@pytest.mark.parametrize(("day", "minutes", "skipped"), [(date(2025, 3, 30), 1_380, 4), (date(2025, 10, 26), 1_500, 0)])
def test_a_change_of_the_clocks_changes_the_sleep_and_not_its_times(detector, day, minutes, skipped):
    before, changed, after, _ = days_of(detector, lived(5, day - timedelta(days=2)))[1:]
    assert (changed.date, changed.covered_minutes, changed.quarter_hours.count("-")) == (day, minutes, skipped)
    assert changed.sleep_minutes == before.sleep_minutes + minutes - 1_440
    assert changed.quarter_hours[8:] == before.quarter_hours[8:]
    assert len({(each["went_to_bed"], each["got_up"]) for each in map(measures_of, (before, changed, after))}) == 1


@pytest.mark.parametrize(
    ("missing", "untold"),
    [
        ("kitchen.motion", {"kitchen_visits"}),
        ("hall.front_door", {"outings", "minutes_out"}),
        ("bathroom.motion", {"bathroom_visits", "night_bathroom_visits"}),
        ("bedroom.motion", {"went_to_bed", "got_up", "sleep_minutes", "night_bathroom_visits"}),
    ],
)
def test_what_no_sensor_can_tell_is_null(detector, missing, untold):
    day = days_of(detector, [row for row in lived(3) if row[1] != missing])[1]
    assert {name for name in day.__struct_fields__ if getattr(day, name) is None} == untold


@pytest.mark.parametrize("has_heartbeat", [False, True])
def test_days_that_went_unheard_have_rows_with_nothing_in_them(detector, has_heartbeat):
    rows = lived(8)
    beats = [("a", "hub.heartbeat", at, None) for at in range(rows[0][2], rows[-1][2], 10 * MINUTE_MS)]
    lost = clock(date(2025, 1, 8), "10:00"), clock(date(2025, 1, 11), "05:00")
    days = days_of(detector, without(rows + beats * has_heartbeat, *lost))
    assert [day.date.day for day in days] == list(range(6, 14))
    for day in days[3:5]:
        assert (day.covered_minutes, day.quarter_hours, day.kitchen_visits, day.outings) == (0, "?" * 96, None, None)
    assert (days[2].kitchen_visits, days[2].outings, days[5].sleep_minutes, days[5].kitchen_visits) == (
        1,
        None,
        None,
        3,
    )


def test_a_holiday_is_one_outing_though_a_curtain_moves(detector):
    left, back = clock(date(2025, 1, 7), "14:01"), clock(date(2025, 1, 12), "15:29")
    curtain = [row for at in range(left + 600 * MINUTE_MS, back, 600 * MINUTE_MS) for row in use("lounge.motion", at)]
    days = days_of(detector, without(lived(8), left, back) + curtain)
    assert [(day.outings, day.minutes_out, day.active_minutes) for day in days[2:6]] == [(0, 1_440, 0)] * 4
    assert all(day.sleep_minutes is None for day in days[2:7])


def test_a_pet_in_the_night_wakes_nobody(detector):
    pet = [row for time in ("00:40", "01:50", "05:20") for row in use("lounge.motion", clock(date(2025, 1, 7), time))]
    assert days_of(detector, lived(3) + pet)[1] == days_of(detector, lived(3))[1]


def test_stray_firings_and_lost_events_leave_a_simulated_flats_days_as_they_were_lived():
    """With no bundle. The first night began before the recording."""
    recording = simulate(START_MS, days=14, flats=1).recording
    first_day, *days = answers(Starter("UTC"), recording.events).days
    assert (first_day.date, first_day.got_up) == (FIRST, None)
    for day in days:
        midnight_ms = clock(day.date, "00:00")
        near = [label for label in recording.labels if -6 <= (label.start_ms - midnight_ms) / HOUR_MS < 9]
        first, *_, last = [label for label in near if label.activity == "Sleep"]
        trips = sum(label.activity == "Toilet" and first.start_ms < label.start_ms < last.end_ms for label in near)
        assert abs(to_ms(day.went_to_bed) - first.start_ms) + abs(to_ms(day.got_up) - last.end_ms) < 5 * MINUTE_MS
        assert day.night_bathroom_visits == trips
    assert sum(day.outings == 1 for day in days) >= 9  # Of 11, on two of which the door's every event was lost.


def test_nobody_has_got_up_while_they_may_go_back_to_bed(detector):
    rows = [row for row in lived(2) if row[2] < clock(date(2025, 1, 7), "03:13")]
    today = days_of(detector, [*rows, ("a", "kitchen.temperature", rows[-1][2] + 2 * MINUTE_MS, 20.0)])[-1]
    assert today.went_to_bed and today.got_up is today.sleep_minutes is None


@settings(max_examples=5)
@given(st.lists(st.integers(0, len(lived(4))), max_size=4))
def test_restarts_change_no_day(detector, cuts):
    rows, engine, days = lived(4), new_engine(detector, score=calm), []
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        days += run(detector, rows[start:end], engine).days if rows[start:end] else []
        engine = restored(engine, score=calm)
    assert days + engine.homes["a"].recent_days() == days_of(detector, rows)


def test_a_change_of_zone_loses_and_repeats_no_date_and_the_state_does_not_grow(detector):
    rows, engine, days, sizes = lived(9), new_engine(detector, score=calm), [], []
    for part, zone in enumerate(("Pacific/Kiritimati", "Pacific/Pago_Pago", None)):
        days += run(detector, rows[part * len(rows) // 3 : (part + 1) * len(rows) // 3], engine).days
        action = Action("zone", "a", "configure", to_datetime(NOW_MS), None, settings={"timezone": zone})
        configure(engine.homes["a"], action, engine.registry)
        sizes.append(len(dump_state(engine.homes["a"])))
    assert [day.date.day for day in days + engine.homes["a"].recent_days()] == list(range(6, 15))
    assert sizes[-1] < 1.2 * sizes[0]


def test_a_change_of_routine_is_said_in_the_days_measures(detector):
    (alert,) = run(detector, lived(23, trips=lambda day: 1 + 2 * (day >= 15))).alerts
    assert "up to the bathroom three times a night for the last week; usually once." in alert.summary


def test_a_hub_that_is_off_from_the_morning_is_no_unused_kitchen(detector):
    lost = clock(date(2025, 1, 15), "07:20"), clock(date(2025, 1, 16), "06:00")
    assert {alert.kind for alert in run(detector, without(lived(12), *lost)).alerts} == {"inactivity"}


@pytest.mark.parametrize("kitchen", [["kitchen.motion"], ["kitchen.motion", "kitchen.fridge_door"]], ids=len)
def test_a_day_with_no_kitchen_use_is_said_once_and_blames_no_battery(detector, kitchen):
    rows = [row for row in lived(12) if row[1] != "kitchen.motion"]
    for _, sensor, at, value in lived(12):
        if sensor == "kitchen.motion" and value == "on" and to_datetime(at).day not in (15, 16):
            rows += [row for name in kitchen for minute in (0, 1) for row in use(name, at + minute * MINUTE_MS)]
    found = run(detector, rows)
    opened, resolved = found.alerts
    assert (opened.kind, opened.room, resolved.end.day) == ("kitchen_unused", "kitchen", 17)
    assert opened.summary.startswith("The kitchen of a was not used on Wed 15 Jan") and "batter" not in opened.summary
    assert [day.kitchen_visits for day in found.days[-2:]] == [3, 0]
