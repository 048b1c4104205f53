"""From Kafka to published results, with state saved, beside Quix Streams."""

import asyncio
import re
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from os import environ
from pathlib import Path

import numpy as np

from benchmarks.measuring import REPEATS, row, spread
from benchmarks.speed.inputs import Peer, bundle_of
from benchmarks.streaming import recording
from clan_model import Detector
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS
from clan_model.events.events import Event, Events
from clan_service.backends.kafka.broker import connect
from clan_service.core.settings import KafkaSettings
from clan_service.inputs.decoding import encode_events
from tests.support.homes import START_MS, answers
from tests.support.processes import Redis, Service, wait_for, write_topic

_PARTITIONS = 6
_SETTLED_S = 3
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
def quix(style: str, bundle: Path, prefix: str, folder: Path) -> Iterator[Peer]:
    async def create_topics() -> None:
        async with connect(KafkaSettings(kafka=environ["CLAN_TEST_KAFKA"], prefix=prefix)):
            pass

    asyncio.run(create_topics())
    with Peer(
        "quix_stream", [bundle, environ["CLAN_TEST_KAFKA"], prefix, folder / "state", style], folder / "log"
    ) as peer:
        wait_for(lambda: len(list(folder.glob("state/**/CURRENT"))) >= _PARTITIONS, f"Quix; see {peer.log}")
        time.sleep(2)
        yield peer


def seconds_for(system: Callable, bundle: Path, lines: list[bytes], results: int | None, folder: Path) -> float:
    """Until that many results are out or, where their number is not known, until the last one."""
    prefix = f"speed-{uuid.uuid4().hex[:8]}"
    with system(bundle, prefix, Path(tempfile.mkdtemp(dir=folder))):
        began = grew = time.perf_counter()
        write_topic(environ["CLAN_TEST_KAFKA"], f"{prefix}.events", lines, "-K", "\t")
        count = 0
        while not results or count < _ALL * results:
            time.sleep(0.1)
            if (now := published(f"{prefix}.activities")) > count:
                count, grew = now, time.perf_counter()
            elif time.perf_counter() - grew > (_SETTLED_S if count and not results else 60):
                if results or not count:
                    raise RuntimeError(f"{system} published {count} results")
                break
        return grew - began


def as_lines(rows: list[Event]) -> list[bytes]:
    """One event a message, with no more digits than a sensor would send."""
    return [each[0].encode() + b"\t" + re.sub(rb"(\.\d{4})\d+", rb"\1", encode_events([each])[1:-1]) for each in rows]


STREAMS = {"`tihm` homes": ("tihm", _tihm), "dense ambient": ("casas_month", _dense), "watches": ("hapt", _watches)}


def streams(folder: Path) -> None:
    row("stream", "events", "windows", "CLAN, events a second", "Quix, packed", "ratio", "Quix, its windows", "ratio")
    for name, (source, make) in STREAMS.items():
        bundle, rows = bundle_of(source, folder), make()
        results, lines = len(answers(Detector.load(bundle), Events.of(rows)).results), as_lines(rows)
        turns = [(ours, lines, results), (partial(quix, "packed"), lines, results)]
        turns.append((partial(quix, "windows"), lines[: len(lines) // 10], None))
        own, *peers = np.transpose(
            [
                [len(sent) / seconds_for(each, bundle, sent, count, folder) for each, sent, count in turns]
                for _ in range(REPEATS)
            ]
        )
        cells = [cell for theirs in peers for cell in (spread(theirs), spread(own / theirs, 1))]
        row(name, f"{len(rows):,}", f"{results:,}", spread(own), *cells)
