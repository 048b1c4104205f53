"""Calls an outside service each minute while alerts are raised and sent, so that silence can alarm someone."""

import asyncio
import time
from collections.abc import Sequence
from typing import Self

import httpx

from clan_service.core.settings import Settings
from clan_service.outputs.sink import Outgoing, Sink

_EVERY_S = 60
_CHECK_S = 0.5
_LINKS = ("notifications", "mqtt", "mqtt_output")
_LINK_PATIENCE_S = 300
"""While one of those fails for longer, somebody may be missing alerts."""


class Watchdog(Sink):
    name = "watchdog"
    topics = frozenset()

    def __init__(self, url: str) -> None:
        self._url = url

    @classmethod
    def from_settings(cls, settings: Settings) -> Self | None:
        return cls(settings.watchdog_url.get_secret_value()) if settings.watchdog_url else None

    async def publish(self, batch: Sequence[Outgoing]) -> None:
        """It tells of no alert."""

    async def run(self) -> None:
        health, linked_s = self.service.health, time.monotonic()
        async with httpx.AsyncClient(timeout=10, follow_redirects=True) as client:
            while True:
                started_s = time.monotonic()
                if health.warnings.keys().isdisjoint(_LINKS):
                    linked_s = started_s
                if health.problems or started_s - linked_s > _LINK_PATIENCE_S:
                    await asyncio.sleep(_CHECK_S)
                else:
                    self.problem = await self._call(client)
                    await asyncio.sleep(started_s + _EVERY_S - time.monotonic())

    async def _call(self, client: httpx.AsyncClient) -> str | None:
        try:
            response = await client.get(self._url)
        except (httpx.HTTPError, httpx.InvalidURL) as error:  # Its text may quote the URL.
            return f"the call failed: {type(error).__name__}"
        return None if response.is_success else f"it answered {response.status_code}"
