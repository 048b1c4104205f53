"""One worker with thousands of month-old homes, in real time."""

import asyncio
import random
import subprocess
import tempfile
import time
import uuid
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from os import environ, getloadavg
from pathlib import Path

import msgspec
import numpy as np
from redis import Redis as Client

from benchmarks.measuring import cpu_seconds, resident_megabytes, row
from benchmarks.recorded import record
from benchmarks.speed.inputs import bundle_of
from benchmarks.speed.seeding import month_old, seed
from benchmarks.streaming import recording
from clan_model import Detector
from clan_model.core.messages import Result
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, to_ms
from clan_model.engine.state import Home
from clan_model.windows.watermark import Timing
from clan_service.backends.kafka.broker import Send, connect
from clan_service.core.clock import now_ms
from clan_service.core.settings import KafkaSettings
from clan_service.inputs.decoding import encode_events
from clan_service.storage.keys import parts_of
from clan_service.storage.stores.base import entries
from clan_service.storage.stores.redis import RedisStore
from tests.support.processes import Redis, Service
from tests.support.wall_clock import ClockedShard

_EVENTS_A_MINUTE = 1.5
"""Each home's; `casas_month` has 1.4."""
_SETTLE_S, _MEASURED_S = 100, 120
_SHARDS = 6


async def _feed(settings: KafkaSettings, names: list[str], sent: dict[str, list[int]], seconds: int) -> None:
    rows, chance, began = recording("casas_month").events.tolist(), random.Random(0), time.monotonic()
    # Each home goes on from this time of day on one of the month's days.
    times = [each[2] for each in rows]
    first_ms = times[0] // DAY_MS * DAY_MS + now_ms() % DAY_MS
    turn = {name: bisect_left(times, first_ms + chance.randrange(28) * DAY_MS) for name in names}
    async with connect(settings) as broker:
        for step in range(seconds * 10):
            await asyncio.sleep(began + step / 10 - time.monotonic())
            waking = (
                names[step::300] if step < 300 else chance.choices(names, k=round(len(names) * _EVENTS_A_MINUTE / 600))
            )
            messages, now = [], now_ms()
            for name in waking:
                turn[name] += 1
                _, sensor, _, value = rows[turn[name]]
                sent.setdefault(name, []).append(now)
                messages.append(Send("events", name.encode(), encode_events([(name, sensor, now, value)])))
            await broker.send(messages)


def may_close_ms(end_ms: int, sent: list[int]) -> int:
    """The end of the grace period or, if the home had only just been heard, its next event or its idle timeout."""
    timing = Timing()
    due_ms = end_ms + timing.grace_ms
    at = bisect_left(sent, due_ms)
    idle_ms = sent[at - 1] // SECOND_MS * SECOND_MS + timing.idle_ms
    return min([max(due_ms, idle_ms), *sent[at : at + 1]])


def _run(bundle: Path, home: Home, count: int, measured_s: int, folder: Path) -> dict[str, float]:
    names, sent, prefix = [f"home-{at}" for at in range(count)], {}, f"fleet-{uuid.uuid4().hex[:8]}"
    settings = KafkaSettings(kafka=environ["CLAN_TEST_KAFKA"], prefix=prefix)
    folder.mkdir()
    with Redis(folder) as redis:

        async def fill() -> None:
            store = RedisStore(redis.url, prefix)
            for lease in await seed(store, names, _SHARDS, lambda name: Home(name, home.profile, heard_ms=now_ms())):
                await store.backed_up(lease)
            await store.close()

        asyncio.run(fill())
        with Service([bundle], folder, kafka=settings.kafka, redis=redis.url, prefix=prefix) as service:
            service.ready(600)
            began_ms, used_s = now_ms(), cpu_seconds(service.process.pid)
            asyncio.run(_feed(settings, names, sent, _SETTLE_S + measured_s))
            busy = (cpu_seconds(service.process.pid) - used_s) / (_SETTLE_S + measured_s)
            megabytes, stopped_ms = resident_megabytes(service.process.pid, "VmHWM"), now_ms()
    command = ["kcat", "-C", "-b", settings.kafka, "-t", f"{prefix}.activities", "-e", "-q", "-f", "%T %s\\n"]
    delays = []
    for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines():
        stamp, body = line.split(b" ", 1)
        result = msgspec.json.decode(body, type=Result)
        if (
            began_ms + _SETTLE_S * SECOND_MS
            <= (due_ms := may_close_ms(to_ms(result.end), sent[result.home]))
            < stopped_ms
        ):
            delays.append(int(stamp) - due_ms)
    median, p99, most = np.quantile(delays or [np.nan], [0.5, 0.99, 1]).round()
    found = {"homes": count, "results": len(delays), "expected": count * measured_s * SECOND_MS // MINUTE_MS}
    found |= {"median_ms": median, "p99_ms": p99, "most_ms": most, "peak_mb": megabytes, "core": busy}
    row(*found.values())
    return found | {"load": getloadavg()[0]}


def fleet(folder: Path, counts: Sequence[int] = (1_000, 10_000, 50_000), measured_s: int = _MEASURED_S) -> None:
    home, _ = month_old(Detector.load(bundle := bundle_of("casas_month", folder)))
    record("kafka_fleet", [_run(bundle, home, count, measured_s, folder / f"fleet-{count}") for count in counts])


def redis_memory(folder: Path) -> None:
    """What Redis holds of `casas_month` after its month, with the wall clock moving as its events do."""
    rows = recording("casas_month").events.tolist()
    hours = [((hour + 1) * HOUR_MS, list(own)) for hour, own in groupby(rows, lambda each: each[2] // HOUR_MS)]

    async def live(url: str) -> Counter[str]:
        store, detector = RedisStore(url, "clan"), Detector.load(bundle_of("casas_month", folder))
        shard = ClockedShard(store, [detector], hours[0][0], is_on_kafka=True, score=Detector.score, clock="event")
        shard.send(hours)
        await shard.run_until(hours[-1][0], tick_ms=DAY_MS // 2)
        await store.backed_up(shard.shard.lease)
        sizes = Counter[str]()
        async for name, value in entries(store, "", "~"):
            sizes[parts_of(name)[0]] += len(value)
        await store.close()
        return sizes

    with Redis(Path(tempfile.mkdtemp(dir=folder))) as redis, Client.from_url(redis.url) as client:
        sizes = asyncio.run(live(redis.url))
        sizes["all"] = sum(client.memory_usage(name, samples=0) for name in client.scan_iter())
    record("kafka_redis", [{"kind": kind, "bytes": size} for kind, size in sizes.most_common()])
    row(*sizes.most_common())
