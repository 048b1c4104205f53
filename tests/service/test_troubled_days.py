"""A short run of `python -m benchmarks.wall_clock`."""

import pytest

from tests.support.troubled_days import live_through


@pytest.mark.parametrize("seed", range(4))
async def test_every_planted_danger_alerts_in_time_and_nothing_else_does(clocked, detector, seed):
    service = clocked(0)
    day, _, faults = await live_through(2 * seed + service.is_on_kafka, service.store, detector)
    assert day.due and not faults
