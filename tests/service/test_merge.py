import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clan_model.core.times import DAY_MS
from clan_model.events.blocks import Block
from clan_service.backends.kafka.merge import INDEX_BITS, Merger
from clan_service.stream.positions import Positions
from clan_service.stream.records import Delivery, decode_record, encode_record
from clan_service.stream.rows import Rows
from tests.support.homes import NOW_MS, START_MS


def add(merger, partition, offset, time_ms, key=None, now_ms=NOW_MS, value=None):
    delivery = Delivery(0, [("a", "door", START_MS + time_ms, value)], [(partition, offset << INDEX_BITS, 0)])
    merger.add(Rows.of(delivery), set() if key else {"a"}, now_ms)


def times(rows):
    return (rows.events.time_ms - START_MS).tolist() if rows else []


def test_a_keyed_home_leaves_at_once_in_its_own_order_but_not_during_a_backlog():
    merger = Merger(5_000)
    for offset, time_ms in enumerate((5, 3, 9), 40):
        add(merger, 1, offset, time_ms, b"a")
    assert (merger.release(NOW_MS, caught_up=False), merger.first_held) == (None, {1: 40})
    assert (times(merger.release(NOW_MS, caught_up=True)), merger.first_held) == ([5, 3, 9], {})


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
        out += times(merger.release(NOW_MS, caught_up=False))
    assert out + times(merger.release(NOW_MS + 60_000, caught_up=True)) == list(range(1, 600))


def test_blocks_fill_the_buffer_by_their_size():
    merger, block = Merger(0, capacity=100), Block.even(np.zeros((1_000, 3)), 50)
    for at in range(4):
        add(merger, 0, at, at, b"a", value=block)
    assert times(merger.release(NOW_MS, caught_up=False)) == [0, 1]
    assert not merger.release(NOW_MS, caught_up=False)


def test_a_full_buffer_waits_until_the_other_routers_have_read_as_far():
    merger = Merger(0, capacity=4)
    for at in range(5):
        add(merger, 0, at, at * 10, b"a")
    assert not merger.release(NOW_MS, caught_up=False, read_until_ms=START_MS + 19)
    assert times(merger.release(NOW_MS, caught_up=False, read_until_ms=START_MS + 20)) == [0, 10, 20]
    assert merger.first_held == {0: 3}


@given(st.lists(st.lists(st.tuples(st.sampled_from("ab"), *[st.integers(0, top) for top in (1, 6, 2)]), min_size=1)))
def test_a_shard_takes_an_event_only_at_a_new_position_or_with_a_newer_stamp(deliveries):
    positions, reached, block = Positions(0), {}, Block.even([[1, 2]], 50)
    for own in deliveries:
        events = [(home, f"s{at % 3}", at, (None, 1.5, "on", block)[at % 4]) for at, (home, *_) in enumerate(own)]
        expected = []
        for event, (home, partition, position, stamp) in zip(events, own, strict=True):
            last = reached.get((home, partition), (-1, -1))
            if position > last[0] or stamp > last[1]:
                reached[home, partition] = position, max(stamp, last[1])
                expected.append(event)
        record = encode_record(Rows.of(Delivery(0, events, [each[1:] for each in own])).as_record(0))
        assert positions.unseen(Rows.of(decode_record(record))).tolist() == expected
