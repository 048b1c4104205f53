"""Smoke, gas, leaks, call buttons, and hobs and taps that are left running."""

from copy import copy

import pytest
from msgspec.structs import replace

from clan_model.core.times import MINUTE_MS, to_ms
from clan_model.scoring import Detector
from clan_training.fit import TrainOptions, train_bundle
from clan_training.simulation import simulate_kit
from tests.model.test_facility import at, calm, days, run, silence, use, without
from tests.support.homes import QUICK, WATCHED_MS, by_id, new_engine, restored

NOON = at(0, 12)


def series(sensor, *steps):
    """Each step is minutes after noon, and a value."""
    return [("a", sensor, NOON + round(minutes * MINUTE_MS), value) for minutes, value in steps]


def alarms(output):
    own = [alert for alert in output.alerts if alert.kind == "alarm"]
    return [(alert.state, round((to_ms(alert.end or alert.start) - NOON) / MINUTE_MS)) for alert in own]


@pytest.fixture
def roomless(detector):
    """As a bundle of format 1, it reads only the names that it was trained on."""
    old = copy(detector)
    sensors = tuple(replace(sensor, room=None, type=None) for sensor in detector.layout.sensors)
    old.layout = replace(detector.layout, sensors=sensors)
    assert not old.layout.knows_rooms
    return old


@pytest.mark.parametrize(
    ("sensor", "steps", "expected"),
    [
        ("kitchen.smoke", [(0, "on"), (2, "on"), (5, "off")], [("open", 0), ("resolved", 5)]),
        ("binary_sensor.bathroom_leak", [(0, "dry"), (1, "wet"), (2, "unavailable")], [("open", 1)]),
        ("gas_detector", [(0, 1.0), (3, 0.0), (4, 1.0)], [("open", 0), ("resolved", 3), ("open", 4)]),
        ("call_button", [(0, None), (1, None)], [("open", 0), ("resolved", 11)]),
        ("sensor.sos_action", [(0, "single")], [("open", 0), ("resolved", 10)]),
        ("smoke", [(0, "on"), (90, "on")], [("open", 0), ("resolved", 90), ("open", 90)]),
        ("carbon_monoxide", [(0, 3.0), (1, 1.0), (2, 70.0), (30, 45.0), (31, 9.0)], [("open", 2), ("resolved", 31)]),
        ("kit.co2", [(0, 1_800.0), (1, 6_000.0)], [("open", 1)]),
        ("smoke", [(0, "off"), (1, "unavailable"), (2, "off")], []),
        ("light.kitchen_pendant", [(0, "on")], []),
        ("media_player.fire_tv", [(0, "on")], []),
        ("garden_flood_light", [(0, "on")], []),
        ("smoke_alarm_battery", [(0, 1.0)], []),
    ],
)
def test_a_detector_raises_one_alarm_each_time_that_it_goes_off(detector, roomless, sensor, steps, expected):
    for model in (detector, roomless):
        found = run(model, days(1) + series(sensor, *steps))
        assert alarms(found) == expected
        assert not expected or not found.rejections


def test_a_detectors_value_that_means_nothing_is_rejected(detector, roomless):
    for model in (detector, roomless):
        assert [each.value for each in run(model, days(1) + series("smoke", (0, "purple"))).rejections] == ["purple"]


def test_an_alarm_whose_end_arrives_first_is_told_once_however_often_it_is_delivered(detector):
    engine, (on, off) = new_engine(detector, score=calm), series("smoke", (0, "on"), (3, "off"))
    found = [alarms(run(detector, rows, engine)) for rows in ([off], [on], [on, off], [on])]
    assert found == [[], [("open", 0), ("resolved", 3)], [], []]


@pytest.mark.parametrize(
    ("sensor", "steps", "is_attended", "expected"),
    [
        ("kitchen.hob", [(0, "on"), (200, "off")], False, [("open", 30), ("resolved", 200)]),
        ("kitchen.hob", [(0, "on"), (80, "off")], True, []),
        ("kitchen.hob", [(0, "on")], True, [("open", 90)]),
        ("hob_power", [(turn, 3.0 if turn % 2 else 1_500.0) for turn in range(41)], False, [("open", 30)]),
        ("hob_power", [(0, 3.0)], False, []),
        ("oven", [(0, "on"), (100, "off")], False, []),
        ("kitchen_tap", [(0, "on"), (10, "on"), (25, "off")], False, [("open", 20), ("resolved", 25)]),
        ("kitchen_tap", [(turn / 2, "off" if turn % 2 else "on") for turn in range(100)], False, []),
        ("garden_tap", [(0, "on")], False, []),
        ("toilet_flush", [(0, "on")], False, []),
    ],
)
def test_a_hob_or_tap_that_is_left_running_is_an_alarm(roomless, sensor, steps, is_attended, expected):
    rows = without(days(1), NOON - 1, at(1, 0), "kitchen.motion") + series(sensor, *steps)
    if is_attended:
        rows += [row for turn in range(20) for row in use("kitchen.motion", NOON + turn * 10 * MINUTE_MS)]
    whole = run(roomless, rows)
    assert alarms(whole) == expected

    rows, engine, messages = sorted(rows, key=lambda row: row[2]), new_engine(roomless, score=calm), []
    for start in range(0, len(rows), 7):
        messages += run(roomless, rows[start : start + 7], engine).alerts
        engine = restored(engine, score=calm)
    assert by_id(messages) == by_id(whole.alerts)


def test_smoke_in_a_kits_air_alerts_through_visitors_but_not_while_the_resident_is_away(facility):
    plan = [label for label in facility.recording.labels if label.home == "flat-1"]
    kit = simulate_kit([label._replace(home="a") for label in plan], smoke_ms=at(5, 20)).recording
    options = TrainOptions("kit", "Europe/London", config=QUICK, device="cpu")
    detector = Detector(train_bundle(kit.between(None, WATCHED_MS), options).bundle, "cpu")
    for kind, expected in (("visitors", ["urgent"]), ("away", [])):
        engine = new_engine(detector)
        run(detector, kit.between(WATCHED_MS, at(5, 19)).events.tolist(), engine)
        silence(engine, kind, at(6, 0))
        found = run(detector, kit.between(at(5, 19), None).events.tolist(), engine)
        assert [alert.severity for alert in found.alerts if alert.is_opening] == expected
