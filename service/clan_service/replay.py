"""Sends a recording to a service, over HTTP or through Kafka."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from urllib.parse import quote, urlsplit

import httpx
import numpy as np
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from clan_model.core import InputError
from clan_model.events import Event, Events, SensorTable
from clan_service.backends.kafka.broker import Send, connect
from clan_service.core.errors import Unavailable
from clan_service.core.settings import KafkaSettings
from clan_service.inputs.decoding import MAX_HOME_DAYS, batches, encode_events, messages_by_home

_BATCH = MAX_HOME_DAYS
"""An event adds a day to a message's span at most, so no batch is too long."""
_PACE_S = 0.1
_PASSING = (429, 502, 503, 504)
"""The service is busy or away, or so says a proxy before it."""
_retried = retry(
    retry=retry_if_exception_type(Unavailable), stop=stop_after_delay(30), wait=wait_fixed(1), reraise=True
)
"""Sending an event twice does no harm."""

Sender = Callable[[list[Event]], Awaitable[int]]
"""Returns how many of the events are known to have been rejected."""


def _base(url: str) -> str:
    return url.rstrip("/").removesuffix("/events")


def _headers(content_type: str, token: str | None) -> dict[str, str]:
    return {"Content-Type": content_type} | ({"Authorization": f"Bearer {token}"} if token else {})


@asynccontextmanager
async def _http_sender(url: str, token: str | None, zoneless: bool) -> AsyncIterator[Sender]:
    headers, address = _headers("application/json", token), f"{_base(url)}/events"

    @_retried
    async def send(events: list[Event]) -> int:
        refusal = f"{urlsplit(url).hostname} did not take the events"
        try:
            response = await client.post(address, content=encode_events(events, zoneless))
        except httpx.TransportError as error:
            raise Unavailable(f"{refusal}: {str(error) or type(error).__name__}") from error
        if response.is_success or (response.status_code == 422 and "rejected" in response.json()):
            return int(response.json()["rejected"])
        failure = Unavailable if response.status_code in _PASSING else InputError
        raise failure(f"{refusal}: {response.status_code} {response.text[:300]}")

    async with httpx.AsyncClient(headers=headers, timeout=300) as client:
        yield send


@asynccontextmanager
async def _kafka_sender(address: str, zoneless: bool) -> AsyncIterator[Sender]:
    @_retried
    async def send(events: list[Event]) -> int:
        await broker.send(Send("events", key, value) for key, value in messages_by_home(events, zoneless=zoneless))
        return 0

    async with connect(KafkaSettings.read(kafka=address)) as broker:
        yield send


def put_sensors(table: SensorTable, homes: Iterable[str], url: str, token: str | None) -> None:
    """Gives each home its rows, in place of its earlier corrections."""
    if not url.startswith(("http://", "https://")):
        raise InputError("--sensors needs an HTTP address; with Kafka, give the table to `clan serve --sensors`")
    body = table.as_csv()
    with httpx.Client(base_url=_base(url), headers=_headers("text/csv", token), timeout=30) as client:
        for home in homes:
            try:
                response = client.put(f"/homes/{quote(home, safe='')}/sensors", content=body)
            except httpx.TransportError as error:
                raise Unavailable(f"{client.base_url.host} did not take the sensor map: {error}") from error
            if not response.is_success:
                raise InputError(f"the map of {home} was refused: {response.status_code} {response.text[:300]}")


async def replay(
    events: Events, url: str, speed: float | None, token: str | None = None, zoneless: bool = False
) -> AsyncIterator[tuple[int, int]]:
    """Yields how many events each step sent, and how many of them were rejected. Times are sent unchanged."""
    scheme, _, address = url.partition("://")
    if scheme not in ("http", "https", "kafka") or not address:
        raise InputError("--to takes http://HOST:PORT, https://HOST:PORT or kafka://HOST:PORT")
    async with (
        _kafka_sender(address.rstrip("/"), zoneless)
        if scheme == "kafka"
        else _http_sender(url, token, zoneless) as send
    ):
        began, sent = time.monotonic(), 0
        while sent < len(events):
            due = len(events)
            if speed:
                reached_ms = events.time_ms[0] + (time.monotonic() - began) * speed * 1_000
                due = int(np.searchsorted(events.time_ms, reached_ms, "right"))
            rows = events.take(slice(sent, min(due, sent + _BATCH))).tolist()
            for batch in batches(rows, _BATCH):
                yield len(rows[batch]), await send(rows[batch])
            sent += len(rows)
            if sent == due < len(events):
                await asyncio.sleep(_PACE_S)
