"""What is said of a home says no more than was heard."""

from dataclasses import replace

import pytest

from clan_service.storage import queries
from clan_service.storage.views import view_of
from tests.support.wall_clock import at, beating, plain_score, use, walking


def naming(activity):
    def score(detector, windows):
        return replace(plain_score(detector, windows), activity=[activity] * len(windows))

    return score


def status(service):
    view = view_of(service.shard.engine.homes["a"])
    return view.activity, view.doubt, view.presence


async def test_a_dead_hub_has_no_activity_and_its_ended_outage_is_in_the_past(clocked, monkeypatch):
    service = clocked(at(9), score=naming("Watch_TV"))
    events = [*walking("a", at(9), at(10)), *beating("a", at(9), at(10)), *beating("a", at(11), at(12))]
    service.send(service.hub().deliveries(events))
    await service.run_until(at(9, 59))
    assert status(service) == ("Watch_TV", None, "in")
    for now_ms, doubt in ((at(10, 5), None), (at(10, 15), "unheard")):  # As if the service had stopped then.
        monkeypatch.setattr(queries, "now_ms", lambda now_ms=now_ms: now_ms)
        assert (await queries.find_view(service.store, "a")).doubt == doubt

    (outage,) = (await service.run_until(at(10, 30))).alerts
    assert status(service) == (None, "unheard", None) and "not being watched" in outage.summary
    await service.act("a", "dismiss", alert=outage.alert)
    ended = (await service.run_until(at(11, 20))).alerts[-1]
    assert (ended.outcome, status(service)[1]) == ("dismissed", None) and "is watched again" in ended.summary


@pytest.mark.parametrize(("has_left", "shown"), [(False, (None, "no_movement", "in")), (True, ("Out", None, "out"))])
async def test_a_still_resident_is_out_only_after_the_door(clocked, has_left, shown):
    service = clocked(at(9), score=naming("Out"))
    leaving = use("a", "hall.front_door", at(9, 57)) if has_left else []
    service.send(service.hub().deliveries(walking("a", at(9), at(9, 57)) + leaving))
    await service.run_until(at(10, 30))
    assert status(service) == shown
