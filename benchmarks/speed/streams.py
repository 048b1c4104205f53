"""From Kafka to published results, with state saved, beside Quix Streams."""

import asyncio
import re
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import environ
from pathlib import Path

import numpy as np

from benchmarks.measuring import REPEATS, row, spread
from benchmarks.speed.inputs import Peer, bundle_of
from benchmarks.streaming import recording
from clan_model import Detector
from clan_model.events import Event, Events
from clan_model.times import DAY_MS, HOUR_MS, MINUTE_MS
from clan_service.kafka.broker import connect
from clan_service.settings import KafkaSettings
from clan_service.wire import encode_events
from tests.support.homes import START_MS, answers
from tests.support.processes import Redis, Service, wait_for, write_topic

_PARTITIONS = 6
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
def ours(bundle: Path, prefix: str, folder: Path) -> Iterator[Service]:
    with Redis(folder) as redis:
        cluster = {"kafka": environ["CLAN_TEST_KAFKA"], "redis": redis.url, "prefix": prefix, "clock": "event"}
        with Service([bundle], folder, **cluster) as service:
            yield service.ready()


@contextmanager
def quix(bundle: Path, prefix: str, folder: Path) -> Iterator[Peer]:
    async def create_topics() -> None:
        async with connect(KafkaSettings(kafka=environ["CLAN_TEST_KAFKA"], prefix=prefix)):
            pass

    asyncio.run(create_topics())
    with Peer("quix_stream", [bundle, environ["CLAN_TEST_KAFKA"], prefix, folder / "state"], folder / "log") as peer:
        wait_for(lambda: len(list(folder.glob("state/**/CURRENT"))) >= _PARTITIONS, f"Quix; see {peer.log}")
        time.sleep(2)
        yield peer


def seconds_for(system, bundle: Path, lines: list[bytes], results: int, folder: Path) -> float:
    prefix = f"speed-{uuid.uuid4().hex[:8]}"
    with system(bundle, prefix, Path(tempfile.mkdtemp(dir=folder))):
        began = time.perf_counter()
        write_topic(environ["CLAN_TEST_KAFKA"], f"{prefix}.events", lines, "-K", "\t")
        while published(f"{prefix}.activities") < _ALL * results:
            if time.perf_counter() - began > 600:
                raise RuntimeError(f"{system.__name__} published too few results")
            time.sleep(0.1)
        return time.perf_counter() - began


def as_lines(rows: list[Event]) -> list[bytes]:
    """One event a message, with no more digits than a sensor would send."""
    return [each[0].encode() + b"\t" + re.sub(rb"(\.\d{4})\d+", rb"\1", encode_events([each])[1:-1]) for each in rows]


STREAMS = {"`tihm` homes": ("tihm", _tihm), "dense ambient": ("casas_month", _dense), "watches": ("hapt", _watches)}


def streams(folder: Path) -> None:
    row("stream", "events", "windows", "CLAN, events a second", "Quix Streams", "ratio")
    for name, (source, make) in STREAMS.items():
        bundle, rows = bundle_of(source, folder), make()
        results, lines = len(answers(Detector.load(bundle), Events.of(rows)).results), as_lines(rows)
        seconds = [[seconds_for(each, bundle, lines, results, folder) for each in (ours, quix)] for _ in range(REPEATS)]
        own, theirs = len(rows) / np.transpose(seconds)
        row(name, f"{len(rows):,}", f"{results:,}", spread(own), spread(theirs), spread(own / theirs, 1))
