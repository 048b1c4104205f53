"""A watch's blocks through the engine."""

import random
from copy import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from clan_model.core.times import to_ms
from clan_model.engine.output import Output
from clan_model.events.blocks import Block
from clan_model.events.events import Events
from clan_model.events.layout import Layout, Sensor, WindowSpec
from clan_model.scoring.detector import Scores
from tests.support.homes import NOW_MS, START_MS, by_id, drain, new_engine, restored

LAYOUT = Layout(
    tuple(Sensor(f"{name}.{axis}", "numeric", -1, 1, period_ms=20) for name in ("acc", "gyro") for axis in "xyz"),
    window=WindowSpec(20, 128, 1_000, 0, 0, 2_810, 250),
    modality="wearable",
)


def peak(_, windows):
    """In place of the model: novel for a large reading, and changed by any."""
    novelty = np.nanmax(windows, (1, 2)) / 10 + np.nansum(windows, (1, 2)) % 0.1
    ones = np.ones(len(windows), np.float32)
    return Scores(
        novelty, ["Walk"] * len(ones), ones, windows[..., 0] * 0 + 1, novelty[:, None], ones, -ones.astype(int)
    )


@pytest.fixture(scope="module")
def watch(detector):
    watch = copy(detector)
    watch.layout, watch.shape, watch.manifest = LAYOUT, (6, 128), replace(detector.manifest, layout=LAYOUT)
    return watch


def worn(seconds, sensors=("acc", "gyro"), size=0.3, offset=0.0):
    return [
        (
            "a",
            sensor,
            START_MS + 1_000 * second,
            Block.even(np.random.default_rng(second).normal(offset, size, (50, 3)), 50),
        )
        for second in seconds
        for sensor in sensors
    ]


def seconds_of(output):
    return [(to_ms(result.end) - START_MS) // 1_000 for result in output.results]


def run(watch, rows, live=False):
    engine, found = new_engine(watch, live=live, score=peak), Output()
    for row in rows:
        engine.feed(Events.of([row]), row[2] + 1_000 if live else NOW_MS)
        drain(engine, found)
    return engine, found


def test_a_window_closes_as_soon_as_every_sensor_has_filled_it(watch):
    assert seconds_of(run(watch, worn(range(5)))[1]) == [3, 4, 5]
    assert seconds_of(run(watch, worn(range(5))[:-1])[1]) == [3, 4]


def test_a_sensor_that_never_reports_is_not_waited_for_beyond_the_grace_period(watch):
    assert seconds_of(run(watch, worn(range(40), ["acc"]))[1]) == list(range(3, 41))


def test_a_silent_watch_yields_no_window_and_its_alert_ends(watch):
    engine, found = run(watch, worn(range(5)) + worn([5], size=9), live=True)
    engine.tick(START_MS + 3_600_000)
    assert seconds_of(drain(engine, found)) == [3, 4, 5, 6]
    assert [(alert.state, alert.severity) for alert in found.alerts] == [("open", "urgent"), ("resolved", "urgent")]


def test_a_watch_left_on_a_table_raises_no_alert_and_soon_gets_no_label(watch):
    found = run(watch, worn(range(5)) + worn(range(9, 200), size=0.002, offset=15))[1]
    assert not found.alerts and max(seconds_of(found)) < 130


def test_a_live_watch_does_not_wait_long_at_a_gap_and_revises_when_it_is_filled(watch):
    engine, found = run(watch, worn([*range(5), *range(6, 12)]), live=True)
    assert seconds_of(found) == [3, 4, 5, 9, 10, 11, 12]
    engine.feed(Events.of(worn([5], size=9)), START_MS + 12_100)
    revised = drain(engine)
    assert seconds_of(revised) == list(range(6, 13)) and revised.alerts[0].state == "open"


@given(st.lists(st.integers(0, 110), min_size=1, max_size=4), st.integers())
def test_order_repeats_batches_and_restores_give_the_same_windows(watch, starts, seed):
    chance = random.Random(seed)
    rows = worn(sorted({start + second for start in starts for second in range(7)})) + worn([200])
    engine = new_engine(watch, score=peak)
    engine.feed(Events.of(rows), NOW_MS)
    expected, found, engine = drain(engine), Output(), new_engine(watch, score=peak)
    mixed = sorted(rows + chance.choices(rows, k=5), key=lambda row: row[2] + chance.uniform(0, 2_500))
    while mixed:
        size = chance.randint(1, 5)
        engine.feed(Events.of(mixed[:size]), NOW_MS)
        del mixed[:size]
        drain(engine, found)
        engine = restored(engine, score=peak)
    assert by_id(found.results) == by_id(expected.results) and not found.rejections


def test_a_watch_with_one_sensor_is_believed_when_it_comes_back_after_days(watch):
    assert seconds_of(run(watch, worn([*range(40), *range(200_000, 200_040)], ["acc"]))[1])[-1] == 200_040


def test_first_blocks_that_come_last_are_examined(watch):
    found = run(watch, worn([*range(6, 12), 0, 1, 2, 3, 4, 5]))[1]
    assert set(seconds_of(found)) == set(range(3, 13)) and not found.rejections
