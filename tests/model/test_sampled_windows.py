import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model.events.blocks import Block
from clan_model.events.events import Events
from clan_model.events.layout import Layout, Sensor, WindowSpec
from clan_model.events.readings import read_events
from clan_model.windows.modality import cutter_of, has_data
from clan_model.windows.wearable import motionless, reached_ms
from clan_training.data.dataset import event_logs, sliding_windows
from clan_training.data.infer_layout import infer_layout
from clan_training.data.recording import Recording
from tests.support.homes import START_MS

WATCH = Layout(
    (
        *(Sensor(f"acc_{axis}", "numeric", -1, 1, period_ms=20) for axis in "xyz"),
        Sensor("pulse", "numeric", 50, 99, 70, period_ms=2_000),
    ),
    window=WindowSpec(20, 100, 1_000, 0, 0, 7_000, 250),
    modality="wearable",
)
KIT = Layout(
    (Sensor("no2", "numeric", 10, 50, 20), Sensor("pm10", "numeric", 0, 40, 9)),
    window=WindowSpec(60_000, 10, 60_000, 0, 0, 660_000, 120_000),
    modality="crowdsensing",
)
GRID_S = 2 + np.arange(100) / 50


def log_of(rows, layout):
    events = Events.of([("h", sensor, START_MS + time_ms, value) for sensor, time_ms, value in rows])
    return event_logs(Recording(events), layout)["h"]


def window(rows, layout=WATCH, end_ms=4_000):
    return cutter_of([log_of(rows, layout)], layout).cut(np.array([0]), np.array([START_MS + end_ms]))[0]


def wave(hz, seconds):
    return np.sin(2 * np.pi * hz * np.asarray(seconds))[:, None].repeat(3, 1)


def block(hz, rate_hz, start_s=0, stop_s=5):
    return (
        "acc",
        round(start_s * 1_000),
        Block.even(wave(hz, np.arange(start_s * rate_hz, stop_s * rate_hz) / rate_hz), rate_hz),
    )


@pytest.mark.parametrize("rate_hz", [25, 50, 62.5, 100, 200, 500])
def test_a_movement_looks_the_same_at_any_rate(rate_hz):
    assert window([block(2, rate_hz)])[0, 3:-3] == pytest.approx(wave(2, GRID_S)[3:-3, 0], abs=0.04)


@pytest.mark.parametrize(("hz", "rate_hz"), [(47, 100), (48, 200), (98, 250), (152, 500)])
def test_vibration_too_fast_for_the_grid_does_not_pass_for_slow_movement(hz, rate_hz):
    assert np.abs(window([block(hz, rate_hz)])[0, 6:-6]).max() < 0.05


def test_samples_that_arrive_in_bursts_are_spread_out_again():
    number = np.arange(250)
    bursts = Block.uneven(wave(3, number / 50), number // 5 * 100 + 76 + number % 5)
    assert window([("acc", 0, bursts)])[0, :-1] == pytest.approx(wave(3, GRID_S)[:-1, 0], abs=0.33)


def test_a_dropped_sample_is_bridged_and_a_gap_leaves_no_window():
    assert np.isfinite(window([block(1, 50, 0, 3), block(1, 50, 3.1, 5)])[:3]).all()
    broken = window([block(1, 50, 0, 3), block(1, 50, 3.5, 5), ("pulse", 1_500, 60.0)])
    assert np.isnan(broken[:3]).all() and (broken[3] == 60).all()
    assert not has_data(broken[None], WATCH)


def test_a_frozen_signal_is_no_data_and_noise_is_no_movement():
    noise = np.random.default_rng(0).normal(0, 0.003, (250, 3))
    windows = np.stack([window([("acc", 0, Block.even(values, 50))]) for values in (noise * 0, noise, noise * 50)])
    assert has_data(windows, WATCH).tolist() == [False, True, True]
    assert motionless(windows, WATCH).tolist() == [True, True, False]


def test_scalar_columns_and_blocks_give_the_same_window():
    samples = block(2, 50)
    scalars = [
        (f"ACC_{axis}", 20 * at, float(value))
        for at, row in enumerate(samples[2].values)
        for axis, value in zip("xyz", row, strict=True)
    ]
    np.testing.assert_array_equal(window(scalars), window([samples]))


def test_a_block_with_the_wrong_axes_is_told_the_right_number():
    read = read_events(
        Events.of([("h", "acc", START_MS, Block.even([[1, 2]], 50)), ("h", "acc", START_MS, 1.0)]), WATCH
    )
    assert read.refused.all() and "3 in each sample" in read.expected(0)


@given(st.integers(0, 2**32 - 1))
def test_a_wearable_window_has_the_same_bits_in_any_company(seed):
    chance = np.random.default_rng(seed)
    logs = [
        log_of(
            [("acc", 0, Block.uneven(chance.normal(size=(size, 3)), np.sort(chance.integers(9_000, size=size))))], WATCH
        )
        for size in chance.integers(100, 2_000, 3)
    ]
    log, end_ms = chance.integers(3, size=9), START_MS + 1_000 * chance.integers(1, 11, 9)
    alone = [
        cutter_of([logs[at]], WATCH).cut(np.array([0]), np.array([end])) for at, end in zip(log, end_ms, strict=True)
    ]
    np.testing.assert_array_equal(cutter_of(logs, WATCH).cut(log, end_ms), np.concatenate(alone))


def test_a_channel_has_reached_the_end_of_its_unbroken_samples():
    log = log_of([block(1, 50, 0, 2), block(1, 50, 3, 4)], WATCH)
    reached = [(reached_ms(log, START_MS + from_ms, WATCH) - START_MS).tolist()[2:] for from_ms in (0, 2_500, 2_900)]
    assert reached == [[2_000, 0], [2_500, 2_500], [4_000, 2_900]]


def test_each_pre_cut_window_comes_back_as_it_was():
    cut = np.random.default_rng(0).normal(size=(5, 100, 3)).astype(np.float32)
    events = Events.of([("h", "acc", START_MS + 6_000 * at, Block.even(values, 25)) for at, values in enumerate(cut)])
    windows = sliding_windows(Recording(events), infer_layout(events, "UTC", "wearable", 4_000)).windows()
    np.testing.assert_array_equal(windows, cut.transpose(0, 2, 1))


def minutes(values):
    return window([("no2", 60_000 * at + 5, value) for at, value in enumerate(values)], KIT, 600_000)


def test_a_kits_missing_minutes_and_channels_are_not_zero():
    cut = minutes([20.0] * 4 + ["null"] * 3 + [30.0] * 3)
    np.testing.assert_array_equal(cut[0], [20] * 4 + [np.nan] * 3 + [30] * 3)
    assert np.isnan(cut[1]).all()


def test_a_lone_wild_value_goes_and_a_lasting_rise_stays():
    cut = minutes([20.0, 900.0, 20.0, -99_999.0, -99_999.0, 20.0, 20.0, 800.0, 900.0, 950.0])
    np.testing.assert_array_equal(cut[0], [20, np.nan, 20, np.nan, np.nan, 20, 20, 800, 900, 950])


def test_a_minute_of_many_readings_gives_their_median():
    assert (
        window([("no2", 590_000 + at, value) for at, value in enumerate((11.0, 45.0, 12.0))], KIT, 600_000)[0, -1] == 12
    )
