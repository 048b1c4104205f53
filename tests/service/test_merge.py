import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clan_model.core.times import DAY_MS
from clan_model.events.blocks import Block
from clan_service.backends.kafka.merge import Merger
from tests.support.homes import NOW_MS, START_MS


def add(merger, partition, offset, time_ms, key=None, now_ms=NOW_MS):
    merger.add(partition, offset, 0, key, [("a", "door", START_MS + time_ms, None)], now_ms)


def times(rows):
    return [row[0][2] - START_MS for row in rows]


def test_a_keyed_home_leaves_at_once_in_its_own_order_but_not_during_a_backlog():
    merger = Merger(5_000)
    for offset, time_ms in enumerate((5, 3, 9), 40):
        add(merger, 1, offset, time_ms, b"a")
    assert (merger.release(NOW_MS, caught_up=False), merger.first_held()) == ([], {1: 40})
    assert (times(merger.release(NOW_MS, caught_up=True)), merger.first_held()) == ([5, 3, 9], {})


def test_a_partition_that_is_a_day_behind_is_waited_for():
    merger = Merger(5_000)
    add(merger, 0, 0, DAY_MS)
    assert not merger.release(NOW_MS + 4_000, caught_up=True)
    add(merger, 1, 0, 7, now_ms=NOW_MS + 4_000)
    assert not merger.release(NOW_MS + 8_000, caught_up=True)
    assert times(merger.release(NOW_MS + 9_000, caught_up=True)) == [7, DAY_MS]


def test_a_fast_clock_holds_up_nothing_behind_it():
    merger = Merger(0)
    for offset, time_ms in enumerate((10, 20, DAY_MS, 30, 50, 70, 90)):
        add(merger, 0, offset, time_ms)
    for offset, time_ms in enumerate((40, 60, 80)):
        add(merger, 1, offset, time_ms)
    assert [time for time in times(merger.release(NOW_MS + 60_000, True)) if time < DAY_MS] == list(range(10, 100, 10))


@given(st.integers())
def test_a_backlog_larger_than_the_buffer_comes_out_in_order(seed):
    chance, merger, out = random.Random(seed), Merger(0, capacity=120), []
    lanes, reached = {0: [], 1: [], 2: []}, {0: 0, 1: 0, 2: 0}
    for time_ms in range(1, 600):
        lanes[chance.randrange(3)].append(time_ms)
    while behind := [partition for partition, lane in lanes.items() if lane]:
        partition = min(behind, key=reached.get)
        for _ in range(min(5, len(lanes[partition]))):
            reached[partition] = lanes[partition].pop(0)
            add(merger, partition, reached[partition], reached[partition])
        out += merger.release(NOW_MS, caught_up=False)
    assert times(out + merger.release(NOW_MS + 60_000, caught_up=True)) == list(range(1, 600))


def test_blocks_fill_the_buffer_by_their_size():
    merger, block = Merger(0, capacity=100), Block.even(np.zeros((1_000, 3)), 50)
    merger.add(0, 0, 0, b"a", [("a", "acc", START_MS + at, block) for at in range(4)], NOW_MS)
    assert times(merger.release(NOW_MS, caught_up=False)) == [0, 1]
    assert not merger.release(NOW_MS, caught_up=False)
