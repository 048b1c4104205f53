"""What is said of a home says no more than was heard."""

from dataclasses import replace
from operator import itemgetter

import pytest

from clan_model.core import HOUR_MS, to_datetime
from clan_model.events import Events
from clan_service.storage import queries
from clan_service.storage.days import find_recent
from clan_service.storage.views import view_of
from tests.support.homes import NOW_MS, drain, new_engine
from tests.support.wall_clock import at, beating, plain_score, use, walking


def naming(activity):
    def score(detector, windows):
        return replace(plain_score(detector, windows), activity=[activity] * len(windows))

    return score


def status(engine):
    view = view_of(engine.homes["a"])
    return view.activity, view.doubt, view.presence


async def test_a_dead_hub_has_no_activity_and_its_ended_outage_is_in_the_past(clocked, monkeypatch):
    service = clocked(at(9), score=naming("Watch_TV"))
    events = [*walking("a", at(9), at(10)), *beating("a", at(9), at(10)), *beating("a", at(11), at(12))]
    service.send(service.hub().deliveries(events + walking("a", at(11, 5), at(12))))
    await service.run_until(at(9, 59))
    assert status(service.shard.engine) == ("Watch_TV", None, "in")
    for now_ms, doubt in ((at(10, 5), None), (at(10, 15), "unheard")):  # As if the service had stopped then.
        monkeypatch.setattr(queries, "now_ms", lambda now_ms=now_ms: now_ms)
        assert (await queries.find_view(service.store, "a")).doubt == doubt

    (outage,) = (await service.run_until(at(10, 30))).alerts
    assert status(service.shard.engine) == (None, "unheard", None) and "not being watched" in outage.summary
    await service.act("a", "dismiss", alert=outage.alert)
    ended = (await service.run_until(at(11, 20))).alerts[-1]
    assert ended.outcome == "dismissed" and "is watched again" in ended.summary
    assert status(service.shard.engine) == ("Watch_TV", None, "in")


@pytest.mark.parametrize(
    ("activity", "has_left", "minutes", "shown"),
    [
        ("Out", False, 15, (None, "no_movement", "in")),
        ("Out", True, 15, ("Out", None, "out")),
        ("Watch_TV", False, 15, ("Watch_TV", None, "in")),
        ("Watch_TV", False, 65, (None, "no_movement", "in")),
    ],
)
def test_a_label_is_shown_only_while_the_sensors_bear_it_out(detector, activity, has_left, minutes, shown):
    leaving = use("a", "hall.front_door", at(9, 57)) if has_left else []
    engine = new_engine(detector, score=naming(activity))
    later = ("a", "kitchen.temperature", at(10, minutes), 20.0)
    engine.feed(Events.of(sorted([*walking("a", at(9), at(9, 57)), *leaving, later], key=itemgetter(2))), NOW_MS)
    drain(engine)
    assert status(engine) == shown


async def test_a_home_whose_resident_is_away_keeps_its_days_past_the_retention(clocked):
    service = clocked(at(9), retention_days=1)
    service.send(service.hub().deliveries([*walking("a", at(9), at(9, 8)), *walking("b", at(9), at(9, 8))]))
    await service.run_until(at(9, 10))
    await service.act("a", "silence", silence="away", until=to_datetime(at(72)))
    await service.run_until(at(80), 30 * HOUR_MS)
    assert list(service.shard.engine.homes) == ["a"] and (await find_recent(service.store, "a"))
    await service.run_until(at(100), 30 * HOUR_MS)
    assert not service.shard.engine.homes
