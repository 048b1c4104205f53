"""Offers ten times the load that the service sustains, under a memory cap, and watches its memory.

    CLAN_TEST_KAFKA=HOST:PORT python -m benchmarks.overload [http] [kafka]

The homes are simulated, and so sparse that each event closes a window. That makes an event dear to
process and cheap to send, so that one small machine can offer the load.
"""

import asyncio
import os
import resource
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path

import httpx

from benchmarks.measuring import resident_megabytes, row
from clan_model.core.times import MINUTE_MS
from clan_service.backends.kafka.broker import Send, connect
from clan_service.core.settings import KafkaSettings
from clan_service.inputs.decoding import encode_events
from clan_training.fit.train import TrainOptions, train_bundle
from clan_training.simulation.flats import simulate
from tests.support.homes import START_MS
from tests.support.processes import Redis, Service, wait_for

CAP_MB = 1_500
BATCH = 2_000
HOMES = 400
OVERLOAD_S = {"http": 30, "kafka": 8}
"""Kafka accepts everything, so the service then needs ten times as long to catch up."""

Sender = Callable[[str, bytes], Awaitable[int]]


def batch(number: int) -> tuple[str, bytes]:
    home, start_ms = f"flat-{number % HOMES}", START_MS - 10**11 + number // HOMES * BATCH * MINUTE_MS
    return home, encode_events([(home, "kitchen.fridge", start_ms + at * MINUTE_MS, None) for at in range(BATCH)])


async def overload(door: str, service: Service, send: Sender) -> None:
    def caught_up(batches: int) -> bool:
        return service.metric("clan_results_total") >= batches * (BATCH - 2)

    began, warm = time.monotonic(), 30
    await asyncio.gather(*(send(*batch(number)) for number in range(warm)))
    wait_for(lambda: caught_up(warm), "the first batches")
    sustained = warm * BATCH / (time.monotonic() - began)
    resource.prlimit(service.process.pid, resource.RLIMIT_DATA, (CAP_MB * 2**20,) * 2)

    memory: list[float] = []

    async def watch() -> None:
        while await asyncio.sleep(0.5, True):
            memory.append(resident_megabytes(service.process.pid))

    bodies = [batch(warm + number) for number in range(round(10 * sustained * OVERLOAD_S[door] / BATCH))]
    watcher, began, sends = asyncio.create_task(watch()), time.monotonic(), []
    for number, body in enumerate(bodies):
        await asyncio.sleep(began + number * BATCH / (10 * sustained) - time.monotonic())
        sends.append(asyncio.create_task(send(*body)))
    offered = len(bodies) * BATCH / (time.monotonic() - began)
    statuses = Counter(await asyncio.gather(*sends))
    accepted = (warm + statuses[200]) * BATCH
    await asyncio.to_thread(wait_for, lambda: caught_up(accepted // BATCH), "the backlog", 900)
    watcher.cancel()
    quarter = len(memory) // 4
    peaks = ", ".join(f"{max(memory[at * quarter : (at + 1) * quarter]):.0f}" for at in range(4))
    processed = service.metric("clan_events_total") - service.metric("clan_rejected_total")
    row(door, f"{sustained:,.0f}", f"{offered:,.0f}", dict(statuses), f"{accepted:,}", f"{processed:,.0f}", peaks)


async def over_http(bundle: Path) -> None:
    async def send(home: str, body: bytes) -> int:
        return (await client.post("/events", content=body)).status_code

    with Service([bundle], bundle.parent, clock="event") as service:
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        async with httpx.AsyncClient(
            base_url=service.ready().url, timeout=300, limits=limits, trust_env=False
        ) as client:
            await overload("http", service, send)


async def over_kafka(bundle: Path) -> None:
    async def send(home: str, body: bytes) -> int:
        await broker.send([Send("events", home.encode(), body)])
        return 200

    topics = {"kafka": os.environ["CLAN_TEST_KAFKA"], "prefix": f"overload-{uuid.uuid4().hex[:8]}"}
    with (
        Redis(bundle.parent) as redis,
        Service([bundle], bundle.parent, clock="event", redis=redis.url, **topics) as service,
    ):
        async with connect(KafkaSettings.read(**topics)) as broker:
            await overload("kafka", service.ready(), send)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        train_bundle(simulate(START_MS, 5, 2).recording, TrainOptions()).bundle.save(Path(scratch, "flats"))
        row("door", "sustained events/s", "offered events/s", "answers", "accepted", "processed", "peak MB by quarter")
        for name in sys.argv[1:] or OVERLOAD_S:
            asyncio.run({"http": over_http, "kafka": over_kafka}[name](Path(scratch, "flats")))
