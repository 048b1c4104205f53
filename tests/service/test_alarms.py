"""Alarms need no model, wait for no window and pass any silence, on either back end."""

from clan_model.core.times import to_datetime, to_ms
from clan_service.stream.records import Delivery
from tests.support.wall_clock import Hub, at, moving


async def test_smoke_is_published_with_the_delivery_that_brought_it_even_while_the_resident_is_away(clocked):
    shard = clocked(at(9))
    shard.send(Hub().deliveries(moving("a", at(9), at(9, 10))))
    await shard.run_until(at(9, 10))
    await shard.act("a", "silence", silence="away", until=to_datetime(at(20)))
    await shard.apply([Delivery(at(9, 10, 1), [("a", "binary_sensor.kitchen_smoke", at(9, 10, 1), "on")])])
    (alert,) = shard.heard.alerts
    assert (alert.kind, alert.severity, alert.room) == ("alarm", "urgent", "kitchen")
    assert not shard.heard.rejections


async def test_a_hob_that_no_bundle_knows_is_caught_in_a_home_that_has_long_been_quiet(clocked):
    shard = clocked(at(0))
    shard.send(Hub().deliveries([*moving("a", at(0), at(0, 10)), ("a", "hob", at(3), "on")]))
    await shard.run_until(at(3, 10))
    await shard.restart()
    heard = await shard.run_until(at(3, 40))
    (alert,) = heard.opened("alarm")
    assert to_ms(alert.start) == at(3, 30) and heard.raised_ms[alert.id] <= at(3, 32)
