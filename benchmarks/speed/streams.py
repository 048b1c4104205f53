"""From Kafka to published results, with state saved, beside Quix Streams."""

import asyncio
import re
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import environ, getloadavg
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import REPEATS, cpu_seconds, row
from benchmarks.recorded import record
from benchmarks.speed.inputs import Peer, bundle_of
from benchmarks.streaming import recording
from clan_model import Detector
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS
from clan_model.events.events import Event, Events
from clan_service.backends.kafka.broker import connect
from clan_service.core.settings import KafkaSettings
from clan_service.inputs.decoding import encode_events
from tests.support.homes import START_MS, answers
from tests.support.processes import Process, Redis, Service, wait_for, write_topic

_PARTITIONS = 12
"""One, two and four workers share them evenly."""
_PATIENCE_S = 600
_IDLE_S = 5
_ALL = 0.99
"""The share of the results that ends a run. The peer closes each stream's last window later than we do."""


def _tihm() -> list[Event]:
    """Three days of the homes that were then taking part."""
    whole = recording("tihm")
    start_ms = int(whole.events.time_ms[-1]) - 5 * DAY_MS
    return whole.between(start_ms, start_ms + 3 * DAY_MS).events.tolist()


def _dense() -> list[Event]:
    """Simulated from `casas_month`: 50 homes that each play part of it at an event a second, for two hours."""
    rows, length = recording("casas_month").events.tolist(), 2 * HOUR_MS // 1_000
    return [
        (f"home-{home}", rows[at][1], START_MS + second * 1_000 + home, rows[at][3])
        for second in range(length)
        for home in range(50)
        for at in [home * 1_000 + second]
    ]


def _watches() -> list[Event]:
    """The 30 people of `hapt`, all at once."""
    events = recording("hapt").events
    first = {home: int(events.time_ms[events.home.codes == code][0]) for code, home in enumerate(events.home.names)}
    rows = [(home, sensor, START_MS + time - first[home], block) for home, sensor, time, block in events.tolist()]
    return sorted((each for each in rows if each[2] < START_MS + 30 * MINUTE_MS), key=lambda each: each[2])


def published(topic: str) -> int:
    asked = [word for partition in range(_PARTITIONS) for word in ("-t", f"{topic}:{partition}:-1")]
    said = subprocess.run(["kcat", "-Q", "-b", environ["CLAN_TEST_KAFKA"], *asked], capture_output=True, text=True)
    return sum(map(int, re.findall(r"offset (\d+)", said.stdout)))


@contextmanager
def ours(bundle: Path, prefix: str, folder: Path, workers: int = 1) -> Iterator[list[Process]]:
    """The workers, and then their Redis."""
    with Redis(folder) as redis, ExitStack() as stack:
        cluster = {"kafka": environ["CLAN_TEST_KAFKA"], "redis": redis.url, "prefix": prefix, "partitions": _PARTITIONS}
        services = [stack.enter_context(Service([bundle], folder, clock="event", **cluster)) for _ in range(workers)]
        for _ in ("each has joined", "the last rebalance is over"):
            for service in services:
                service.ready(_PATIENCE_S)
            time.sleep(2)
        yield [*services, redis]


@contextmanager
def quix(bundle: Path, prefix: str, folder: Path) -> Iterator[list[Process]]:
    async def create_topics() -> None:
        async with connect(KafkaSettings(kafka=environ["CLAN_TEST_KAFKA"], prefix=prefix, partitions=_PARTITIONS)):
            pass

    asyncio.run(create_topics())
    with Peer("quix_stream", [bundle, environ["CLAN_TEST_KAFKA"], prefix, folder / "state"], folder / "log") as peer:
        wait_for(lambda: len(list(folder.glob("state/**/CURRENT"))) >= _PARTITIONS, f"Quix: {peer.log}", _PATIENCE_S)
        time.sleep(2)
        yield [peer]


class Work(NamedTuple):
    bundle: Path
    lines: list[bytes]
    results: int

    @classmethod
    def of(cls, stream: str, share: float, folder: Path) -> "Work":
        """The first `share` of a stream."""
        source, make = STREAMS[stream]
        bundle, rows = bundle_of(source, folder), make()
        rows = rows[: round(len(rows) * share)]
        return cls(bundle, as_lines(rows), len(answers(Detector.load(bundle), Events.of(rows)).results))


def _cpu_of(processes: list[Process]) -> np.ndarray:
    return np.array([cpu_seconds(each.process.pid) for each in processes])


def _run(work: Work, prefix: str, processes: list[Process]) -> tuple[float, np.ndarray]:
    """Seconds until the results are out, and each process's CPU seconds."""
    began, before = time.perf_counter(), _cpu_of(processes)
    write_topic(environ["CLAN_TEST_KAFKA"], f"{prefix}.events", work.lines, "-K", "\t")
    wait_for(lambda: published(f"{prefix}.activities") >= _ALL * work.results, "the results", _PATIENCE_S)
    return time.perf_counter() - began, _cpu_of(processes) - before


def as_lines(rows: list[Event]) -> list[bytes]:
    """One event a message, with no more digits than a sensor would send."""
    return [each[0].encode() + b"\t" + re.sub(rb"(\.\d{4})\d+", rb"\1", encode_events([each])[1:-1]) for each in rows]


STREAMS = {"tihm": ("tihm", _tihm), "dense": ("casas_month", _dense), "watches": ("hapt", _watches)}


def streams(folder: Path, share: float = 1, repeats: int = REPEATS) -> None:
    rows = []
    for stream in STREAMS:
        work = Work.of(stream, share, folder)
        for _ in range(repeats):
            found = {"stream": stream, "events": len(work.lines), "windows": work.results}
            for name, system in (("clan", ours), ("quix", quix)):
                prefix = f"speed-{uuid.uuid4().hex[:8]}"
                with system(work.bundle, prefix, Path(tempfile.mkdtemp(dir=folder))) as processes:
                    seconds, cpu = _run(work, prefix, processes)
                found |= {f"{name}_s": seconds, f"{name}_cpu_s": cpu.sum()}
            rows.append(found | {"load": getloadavg()[0]})
            row(*rows[-1].values())
    record("kafka_streams", rows)


def scale(folder: Path, share: float = 1, counts: Sequence[int] = (1, 2, 4)) -> None:
    """The dense stream, which has the most events for a router."""
    work, rows = Work.of("dense", share, folder), []
    for workers in counts:
        prefix = f"scale-{uuid.uuid4().hex[:8]}"
        with ours(work.bundle, prefix, Path(tempfile.mkdtemp(dir=folder)), workers) as processes:
            before = _cpu_of(processes)
            time.sleep(_IDLE_S)
            idle = (_cpu_of(processes) - before) / _IDLE_S
            seconds, cpu = _run(work, prefix, processes)
            for at, service in enumerate(processes[:workers]):
                counted = {name: service.metric(f"clan_{name}_total") for name in ("routed_events", "events")}
                timed = {"seconds": seconds, "cpu_s": cpu[at], "idle_cpu_s": idle[at] * seconds}
                rows.append({"workers": workers} | counted | timed | {"load": getloadavg()[0]})
                row(*rows[-1].values())
    record("kafka_scale", rows)
