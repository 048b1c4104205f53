"""When the service trains, on which homes, and which of their times it must not learn from."""

import asyncio
import io
from collections.abc import Mapping
from typing import NamedTuple, get_args

import msgspec
import polars as pl
from msgspec.structs import replace

from clan_model.adaptation import HomeBank
from clan_model.core import DAY_MS, HOUR_MS, LATEST_MS, Alert, AlertState, Span, content_id, to_ms
from clan_model.engine import Profile, TrainingHome
from clan_model.events import IGNORED, SensorMap, SensorRow
from clan_model.scoring import FIRST_DAYS
from clan_service.inference.library import HomeSnapshot, Ledger
from clan_service.storage import queries
from clan_service.storage.keys import key
from clan_service.storage.staging import find_events
from clan_service.storage.stores.base import Store
from clan_service.storage.views import HomeView
from clan_service.stream.context import Context

MOST_HOMES = 40
MOST_DAYS = 28

_MILESTONES = (FIRST_DAYS, 13, MOST_DAYS)
"""A home's whole days. The threshold is rough on the first week, and settles on two."""
_MOST_EVENTS = 4_000_000
_MOST_HOME_EVENTS = 1_000_000
_RETRY_DAYS = 3
_NEW_SENSOR_DAYS = 7
_DRIFT_DAYS = 14
_DRIFT = 1.3
_LESSONS = 5
_LEAD_MS = {"inactivity": 3 * HOUR_MS, "not_returned": 3 * HOUR_MS, "sensor_fault": 6 * HOUR_MS}
"""These open only after their cause has lasted about this long."""
_PAGE = 1_000


class ChosenHome(NamedTuple):
    profile: Profile
    bank: HomeBank
    last_ms: int

    def snapshot(self, archived_days: int) -> HomeSnapshot:
        profile, bank = self.profile, self.bank
        settings = content_id(profile.timezone, *map(repr, profile.sensors.corrections))
        sensors, lessons = len(profile.other_sensors), len(bank.lessons)
        return HomeSnapshot(bank.days_seen, archived_days, settings, sensors, lessons, bank.threshold.level)


class TrainingData(NamedTuple):
    """What one training is given."""

    homes: list[TrainingHome]
    sensors: list[SensorRow]
    events: bytes
    snapshots: dict[str, HomeSnapshot]


async def choose_homes(store: Store, model: str) -> tuple[dict[str, ChosenHome], int]:
    """Those with enough days, or the same sample of them each time. Also gives how many homes there are."""
    views, cursor = [], ""
    while True:
        page = await queries.list_homes(store, cursor, _PAGE)
        views += page.homes
        if page.next is None:
            break
        cursor = page.next
    chosen: dict[str, ChosenHome] = {}
    for view in sorted(views, key=lambda view: content_id(view.home)):
        if len(chosen) < MOST_HOMES and model in view.models and view.last_event and view.status != "set_aside":
            profile = await queries.find_profile(store, view.home)
            if (bank := profile.banks.get(model)) and bank.days_seen >= FIRST_DAYS:
                chosen[view.home] = ChosenHome(profile, bank, to_ms(view.last_event))
    return chosen, len(views)


def with_new_sensors(ledger: Ledger, chosen: Mapping[str, ChosenHome]) -> dict[str, HomeSnapshot]:
    """The snapshots of the homes in which a further sensor has just been heard, with the day noted."""
    return {
        home: replace(then, new_sensor_day=now.bank.days_seen)
        for home, then in ledger.snapshots.items()
        if (now := chosen.get(home)) and then.new_sensor_day is None and len(now.profile.other_sensors) > then.sensors
    }


def cause_to_train(ledger: Ledger, chosen: Mapping[str, ChosenHome]) -> str | None:
    if ledger.wanted or ledger.run:
        return ledger.run.cause if ledger.run else ledger.wanted
    causes = (_cause_in(ledger, ledger.snapshots.get(home), now.snapshot(0)) for home, now in chosen.items())
    return next(filter(None, causes), None)


def _cause_in(ledger: Ledger, then: HomeSnapshot | None, now: HomeSnapshot) -> str | None:
    if then is None:
        return f"a home has {FIRST_DAYS} days"
    days = now.days_seen - then.days_seen
    if days < 1:
        return None
    for milestone in _MILESTONES:
        if then.archived_days < milestone <= then.archived_days + days:
            return f"a home has {milestone} days"
    last = ledger.decisions[0]
    if last.outcome in ("refused", "failed") and days >= (_RETRY_DAYS if ledger.kept else 1):
        return last.cause
    if now.settings != then.settings:
        return "a home's sensor map or time zone has changed"
    if then.new_sensor_day is not None and now.days_seen - then.new_sensor_day >= _NEW_SENSOR_DAYS:
        return "a home has a new sensor"
    has_drifted = now.level >= _DRIFT or now.level <= 1 / _DRIFT or now.lessons - then.lessons >= _LESSONS
    return "a home's routines have changed" if has_drifted and days >= _DRIFT_DAYS else None


async def gather(context: Context, store: Store, chosen: Mapping[str, ChosenHome], timezone: str) -> TrainingData:
    registry, homes, tables, snapshots = context.models.registry, list[TrainingHome](), list[pl.DataFrame](), {}
    rows = list(context.models.sensors.rows)
    for home, now in chosen.items():
        start_ms, snapshots[home] = now.last_ms - MOST_DAYS * DAY_MS, now.snapshot(MOST_DAYS)
        if sum(map(len, tables)) >= _MOST_EVENTS:
            continue
        table = await find_events(store, context.archive, home, _MOST_HOME_EVENTS, start_ms, now.last_ms + 1)
        days = max(table["time"].dt.date().n_unique() - 1, 0)
        snapshots[home] = now.snapshot(days)
        if days >= FIRST_DAYS - 1:  # Its own days need not begin when UTC's do.
            sensors = registry.router.sensor_map(home, now.profile.sensors)
            excused, novel = await _not_to_learn(store, home, now.profile, sensors)
            tried_ms = now.last_ms - (2 if days < 21 else 3) * DAY_MS
            zone = now.profile.timezone or timezone
            homes.append(TrainingHome(home, zone, now.bank.threshold.level, tried_ms, excused, novel))
            rows += [replace(row, home=home) for row in now.profile.sensors.corrections]
            tables.append(table)
    events = io.BytesIO()
    if tables:
        await asyncio.to_thread(pl.concat(tables).write_parquet, events)
    return TrainingData(homes, rows, events.getvalue(), snapshots)


async def _not_to_learn(store: Store, home: str, profile: Profile, sensors: SensorMap) -> tuple[list[Span], list[Span]]:
    (view,) = await store.get([key("view", home)])  # As it is stored, with the silences that have just ended.
    silences = msgspec.json.decode(view, type=HomeView).silences if view else []
    excused = [*profile.silenced, *((to_ms(each.start), to_ms(each.until)) for each in silences)]
    novel: list[Span] = []
    for state in get_args(AlertState):
        for alert in (await queries.list_alerts(store, home, state, "", _PAGE)).alerts:
            if alert.outcome != "taught" and _spoils_its_time(alert, sensors):
                span = to_ms(alert.start) - _LEAD_MS.get(alert.kind, 0), to_ms(alert.end) if alert.end else LATEST_MS
                (novel if alert.kind == "novel_activity" else excused).append(span)
    return excused, novel


def _spoils_its_time(alert: Alert, sensors: SensorMap) -> bool:
    """A low battery, a cold room or one lost sensor may last for weeks, in which the resident lives as usual."""
    if alert.kind in ("sensor_silent", "unheard", "set_aside"):
        return alert.severity == "urgent"
    return not (alert.sensor and sensors[alert.sensor].type in (*IGNORED, "climate"))
