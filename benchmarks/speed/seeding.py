"""Fills a store with many copies of one home that has been watched for a month."""

from collections.abc import Callable

from msgspec.structs import replace

from benchmarks.streaming import recording
from clan_model import Detector
from clan_model.adaptation.home_bank import OWN_ROWS
from clan_model.adaptation.threshold import LEARNING_DAYS
from clan_model.core.messages import Alert, content_id
from clan_model.core.times import MINUTE_MS, to_datetime
from clan_model.engine.state import Home, Profile
from clan_service.core.clock import now_ms
from clan_service.core.settings import Settings
from clan_service.storage.stores.base import Lease, Store
from clan_service.storage.writer import StoreWriter
from clan_service.stream.records import shard_of
from tests.support.homes import NOW_MS, new_engine

_PAGE = 500


def month_old(detector: Detector) -> tuple[Home, Alert]:
    """With its own bank full, and one of its alerts."""
    engine, events = new_engine(detector), recording("casas_month").events
    events = type(events).of([("new", *event[1:]) for event in events.tolist()])
    alerts = [alert for output in engine.run(events, NOW_MS) for alert in output.alerts]
    (bank,) = engine.homes["new"].profile.banks.values()
    size = detector.network.bank.rows.shape[1]
    for _ in range(OWN_ROWS):
        bank.keep(bank.rows[:size])
    assert bank.days_seen > LEARNING_DAYS
    return engine.homes["new"], alerts[-1]


async def seed(store: Store, names: list[str], shards: int, home_of: Callable[[str], Home]) -> list[Lease]:
    leases = []
    for shard in range(shards):
        leases.append(lease := await store.claim(shard, 1))
        own, writer = [name for name in names if shard_of(name, shards) == shard], StoreWriter(store, shard, Settings())
        for start in range(0, len(own), _PAGE):
            writer.save_homes(map(home_of, page := own[start : start + _PAGE]), set(page))
            await store.commit(lease, 0, writer.take(), b"")
    return leases


async def seed_alerts(store: Store, lease: Lease, names: list[str], alert: Alert, count: int) -> None:
    writer, now = StoreWriter(store, lease.shard, Settings()), now_ms()
    for start in range(0, count, 10 * _PAGE):
        alerts = []
        for at in range(start, min(count, start + 10 * _PAGE)):
            name, time = content_id(at), to_datetime(now - (count - at) * MINUTE_MS // 10)
            alerts.append(replace(alert, id=name, alert=name, home=names[at % len(names)], start=time, time=time))
        writer.add_alerts(alerts, [], now)
        await store.commit(lease, 0, writer.take(), b"")


def copy_of(home: Home, name: str) -> Home:
    return replace(home, name=name, profile=Profile(), heard_ms=now_ms())
