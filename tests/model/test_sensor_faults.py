"""Sensors that die, stick or run flat give one warning, and then no false alert and no false calm."""

import pytest

from clan_model.core.times import HOUR_MS, MINUTE_MS, to_ms
from tests.model.test_facility import at, changes, days, run, scores_of, use, without
from tests.support.homes import new_engine


def opened(output):
    return [(alert.kind, alert.sensor) for alert in output.alerts if alert.state == "open"]


def missing(detector, sensor):
    """In place of the model: an hour without this sensor is novel by day, and a running tap more so."""
    channels = detector.layout.channels
    own, tap = channels.index(sensor), channels.index("bathroom.tap")

    def score(_, windows):
        is_missed = (windows[:, own, 4] == 0) & (windows[:, channels.index("kitchen.motion"), 3] > 0)
        is_running = windows[:, tap, 3] > 0
        scores = scores_of(0.1 + 2 * is_missed + 3 * is_running)
        scores.blame[:] = 0.01
        scores.blame[:, own], scores.blame[:, tap] = -2 * is_missed, 3 * is_running
        return scores

    return score


def test_a_dead_sensors_absence_alerts_no_more_once_it_is_reported_and_hides_nothing_else(detector):
    rows = without(days(13), at(9, 0), at(13, 0), "lounge.motion") + use("bathroom.tap", at(11, 12))
    found = run(detector, rows, score=missing(detector, "lounge.motion"))
    (silent,) = [alert for alert in found.alerts if alert.kind == "sensor_silent"]
    later = [alert for alert in found.alerts if alert.state == "open" and alert.start > silent.start]
    assert [[part.sensor for part in alert.sensors] for alert in later] == [["bathroom.tap"]]


def test_a_sensor_that_is_stuck_on_gives_one_fault_until_it_changes(detector):
    rows = [*without(days(6), at(3, 9), at(5, 12), "lounge.motion"), ("a", "lounge.motion", at(3, 9), "on")]
    found = run(detector, rows)
    assert changes(found) == [("sensor_fault", "open"), ("sensor_fault", "resolved")]
    assert "living room" in found.alerts[0].summary and to_ms(found.alerts[0].start) < at(4, 6)


def test_a_sensor_that_seldom_sends_off_and_a_long_night_in_bed_are_no_faults(detector):
    rows = [row for turn, row in enumerate(days(6)) if row[3] == "on" or row[1] != "lounge.motion" or turn % 50 == 0]
    rows = without(rows, at(4, 9), at(4, 22), "lounge.motion")
    for day in range(6):
        rows += [("a", "bedroom.bed", at(day, 22), "on"), ("a", "bedroom.bed", at(day + 1, 9), "off")]
    assert not run(detector, rows).alerts


def test_a_sensor_that_fires_without_a_break_is_reported_and_stops_hiding_a_collapse(detector):
    ghost = [row for time_ms in range(at(1, 2), at(1, 20), 2 * MINUTE_MS) for row in use("bathroom.motion", time_ms)]
    found = run(detector, without(days(3), at(1, 10.1), at(2, 0)) + ghost)
    assert opened(found) == [("sensor_fault", "bathroom.motion"), ("inactivity", None)]
    assert to_ms(found.alerts[1].start) == pytest.approx(at(1, 12), abs=5 * MINUTE_MS)
    assert changes(found)[2] == ("sensor_fault", "resolved")


@pytest.mark.parametrize(
    ("sensor", "values", "expected"),
    [
        ("sensor.hall_motion_battery", [97.0, 60.0, 16.0, 14.0, 17.0, 9.0, 100.0], ["open", "resolved"]),
        ("sensor.hall_motion_battery", [10.0], ["open"]),
        ("sensor.hall_motion_battery", [40.0, 1.0, 0.0], ["open"]),
        ("binary_sensor.door_battery_low", ["off", "on", "unavailable", "on", "off"], ["open", "resolved"]),
        ("Door LowBat", [0.0, 1.0], ["open"]),
        ("sensor.door_battery_state", ["normal", "low"], ["open"]),
        ("sensor.hall_motion_battery", [3.0, 2.9, 2.85], []),
        ("sensor.hall_motion_battery_voltage", [3000.0, 12.0], []),
        ("sensor.pixel_battery_level", [80.0, 5.0], []),
        ("sensor.hall_motion_linkquality", [90.0, 5.0], []),
    ],
)
def test_a_low_battery_is_one_fault_however_it_is_reported(detector, sensor, values, expected):
    readings = [("a", sensor, at(0, 8) + turn * HOUR_MS, value) for turn, value in enumerate(values)]
    engine = new_engine(detector, score=lambda _, windows: scores_of([0.1] * len(windows)))
    found = run(detector, days(1) + readings, engine)
    assert changes(found) == [("sensor_fault", state) for state in expected] and not found.rejections
    assert not run(detector, readings[:-1], engine).alerts
