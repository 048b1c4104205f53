"""Keeps the broker's retained states in line with the store, and passes on each alert."""

import time
from collections import defaultdict
from functools import partial
from typing import NamedTuple, Self

import msgspec

from clan_model.core import FACILITY, Alert
from clan_service.core.mqtt import Broker, Connection, Publication
from clan_service.core.settings import Settings
from clan_service.outputs.mqtt.discovery import Topics, state_of
from clan_service.outputs.news import POLL_S, NewsSink
from clan_service.storage import queries
from clan_service.storage.keys import parts_of, under
from clan_service.storage.stores.base import entries
from clan_service.storage.views import HomeView

_REFRESH_S = 2
_REST = 20
"""Times as long as reading every home took, so that a large facility's costs its worker little."""
_LONGEST_REST_S = 20
_PAGE = 500


class _Shown(NamedTuple):
    name: str | None
    state: bytes


class MqttWriter(NewsSink):
    name = "mqtt_output"

    def __init__(self, broker: Broker, topics: Topics) -> None:
        self._broker, self._topics = broker, topics

    @classmethod
    def from_settings(cls, settings: Settings) -> Self | None:
        if not settings.mqtt:
            return None
        return cls(Broker(settings.mqtt.get_secret_value(), settings), Topics(settings.prefix, settings.mqtt_discovery))

    async def run(self) -> None:
        will = Publication(self._topics.status, b"offline")
        await self._broker.stay_connected("writer", self._write, partial(setattr, self, "problem"), will=will)

    async def _write(self, connection: Connection) -> None:
        shown: dict[str, _Shown | None] = {}
        """None for a home that the broker has kept from before, which may since have been deleted."""
        status, refresh_s, rested_s = b"", 0.0, 0.0
        await connection.subscribe([self._topics.every_state])
        while True:
            if (now := b"offline" if self.service.health.problems else b"online") != status:
                await connection.publish([Publication(self._topics.status, status := now)])
            if await self._pass_on_alerts(connection):
                refresh_s = 0
            if (started_s := time.monotonic()) >= max(refresh_s, rested_s):
                wanted = await self._read_homes()
                rest_s = min(_REST * (time.monotonic() - started_s), _LONGEST_REST_S)
                refresh_s, rested_s = started_s + _REFRESH_S, started_s + rest_s
                await connection.publish(self._changes(shown, wanted))
                shown = dict(wanted)
            self.problem = None
            connection.acknowledge(kept := await connection.take(POLL_S))
            shown = {self._topics.home_of(packet.topic): None for packet in kept if packet.payload} | shown
            connection.check()

    async def _pass_on_alerts(self, connection: Connection) -> bool:
        if not (news := await self.read_news()).episodes:
            return False
        alerts = await queries.find_alerts(self.service.store, sorted(news.episodes, key=news.episodes.__getitem__))
        await connection.publish(
            [Publication(self._topics.alerts, msgspec.json.encode(each), False) for each in alerts]
        )
        await self.service.store.put(news.taken)
        return True

    async def _read_homes(self) -> dict[str, _Shown]:
        store = self.service.store
        alerts: dict[str, list[Alert]] = defaultdict(list)
        episodes = [parts_of(name)[-1] async for name, _ in entries(store, *under("current", "attention", ""))]
        for alert in await queries.find_alerts(store, episodes):
            alerts[alert.home].append(alert)

        def shown(home: str, view: HomeView | None) -> _Shown:
            return _Shown(view.name if view else None, state_of(home, view, alerts[home], self.service.console))

        homes, cursor = {FACILITY: shown(FACILITY, None)}, ""
        while True:
            page = await queries.list_homes(store, cursor, _PAGE)
            homes |= {view.home: shown(view.home, view) for view in page.homes}
            if not (cursor := page.next or ""):
                return homes

    def _changes(self, shown: dict[str, _Shown | None], wanted: dict[str, _Shown]) -> list[Publication]:
        changes = [each for home in shown.keys() - wanted.keys() for each in self._topics.withdraw(home)]
        for home, now in wanted.items():
            before = shown.get(home)
            if not before or before.state != now.state:
                changes.append(Publication(self._topics.state(home), now.state))
            if not before or before.name != now.name:
                changes += self._topics.announce(home, now.name)
        return changes
