"""Simulated falls, learnt with `--alert-on`, on wearers and devices that training never saw."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clan_model import Detector
from clan_model.core.messages import Silence
from clan_model.core.times import to_datetime, to_ms
from clan_model.engine.output import Output
from clan_model.events.blocks import Block
from clan_model.events.events import Events
from clan_training.simulation.devices import simulate_watch
from tests.support.homes import NOW_MS, START_MS, answers, by_id, drain, new_engine, restored

WORN = simulate_watch("anna", [START_MS], 3, seed=9, fall=True)
ROWS = WORN.recording.events.tolist()
FALL_MS = WORN.planted[0].start_ms


@pytest.fixture(scope="module")
def watch(fall_bundle):
    return Detector.load(fall_bundle, "cpu")


def between(start_s, stop_s, shift_s=0):
    """Seconds from the fall."""
    own = [row for row in ROWS if start_s * 1_000 <= row[2] - FALL_MS < stop_s * 1_000]
    return [(*row[:2], row[2] + shift_s * 1_000, row[3]) for row in own]


def of_concern(output):
    return [alert for alert in output.alerts if alert.kind == "activity_of_concern"]


def test_a_fall_is_one_urgent_alert_within_three_seconds_through_any_silence(watch):
    engine = new_engine(watch)
    engine.home("anna").silences.append(Silence("s", "away", to_datetime(START_MS), to_datetime(NOW_MS)))
    engine.feed(Events.of(between(-100, 10)), NOW_MS)
    found = drain(engine)
    (alert,) = of_concern(found)
    assert {each.alert for each in found.alerts} == {alert.alert}
    assert (alert.severity, alert.closest_activity) == ("urgent", "Fall") and 0 < to_ms(alert.time) - FALL_MS <= 3_500


@pytest.mark.parametrize(("rate_hz", "unit"), [(25, 9.81), (32, 1), (100, 0.00981)])
def test_a_device_with_another_rate_other_units_and_axes_and_no_gyroscope_gives_the_alert_at_once(watch, rate_hz, unit):
    turn, times = Rotation.random(random_state=rate_hz), np.arange(rate_hz) / rate_hz
    rows = []
    for home, sensor, time_ms, block in between(-6, 4):
        samples = np.stack([np.interp(times, np.arange(50) / 50, axis) for axis in block.values.T], 1)
        rows += [(home, sensor, time_ms, Block.even(turn.apply(samples) / unit, rate_hz))] if "acc" in sensor else []
    assert [alert.state for alert in of_concern(answers(watch, rows))] == ["open"]


def test_a_knock_that_changes_no_posture_is_no_fall(watch):
    rows = between(-38, -22)
    samples = rows[16][3].values.copy()
    samples[10:14] += 25
    rows[16] = (*rows[16][:3], Block.even(samples, 50))
    assert not of_concern(answers(watch, rows))


def test_stillness_is_said_and_the_alert_stays_open_until_the_wearer_is_up(watch):
    lying = [row for turn in range(15) for row in between(10, 20, 10 * turn)]
    walking = between(-20, 0, 180) + between(-20, 0, 200)
    _, still, over = of_concern(answers(watch, between(-6, 10) + lying + walking))
    assert still.state == "open" and still.summary.endswith("has now been still for 30 seconds.")
    assert over.state == "resolved" and over.summary.endswith("was still for 3 minutes, and is moving again.")
    assert to_ms(over.time) > FALL_MS + 160_000


def test_a_watch_that_goes_silent_after_a_fall_leaves_its_alert_open(watch):
    engine = new_engine(watch, live=True)
    engine.feed(Events.of(between(-6, 4)), FALL_MS + 4_000)
    found = drain(engine)
    engine.tick(FALL_MS + 3_600_000)
    assert [alert.state for alert in of_concern(drain(engine, found))] == ["open"]


def test_a_second_fall_is_a_new_alert(watch):
    alerts = of_concern(answers(watch, between(-6, 8) + between(-6, 8, 14)))
    assert [alert.state for alert in alerts] == ["open", "resolved", "open"] and alerts[0].alert != alerts[2].alert


def test_a_gap_at_the_impact_hides_no_fall_and_filling_it_raises_no_second_alert(watch):
    engine, found = new_engine(watch, live=True), Output()
    for row in between(-8, -1) + between(0, 8) + between(-1, 0):
        engine.feed(Events.of([row]), max(row[2] + 1_000, engine.home("anna").heard_ms))
        drain(engine, found)
    assert any(result.revision for result in found.results) and len(of_concern(found)) == 1


@settings(max_examples=5)
@given(st.integers(1, 30))
def test_batches_and_restores_change_no_alert(watch, size):
    rows, engine, found = between(-8, 20) + between(5, 20, 15), new_engine(watch), Output()
    for start in range(0, len(rows), size):
        engine.feed(Events.of(rows[start : start + size]), NOW_MS)
        drain(engine, found)
        engine = restored(engine)
    assert by_id(found.alerts) == by_id(answers(watch, rows).alerts) and len(of_concern(found)) == 2
