"""A shard on a real store, with the wall time passed in, and hubs that send to it."""

from bisect import bisect_left
from copy import copy
from dataclasses import dataclass, field
from itertools import count, pairwise
from operator import itemgetter
from types import SimpleNamespace

import msgspec
import numpy as np
from msgspec.structs import replace

from clan_model.core.messages import Action, Alert, Rejection, Result
from clan_model.core.times import MINUTE_MS, SECOND_MS, to_datetime
from clan_model.events.blocks import Block
from clan_model.events.layout import Layout, Sensor, WindowSpec
from clan_model.events.sensor_map import SensorTable
from clan_model.scoring.detector import Scores
from clan_model.scoring.registry import ModelRegistry
from clan_service.core.health import Health
from clan_service.core.metrics import Metrics
from clan_service.core.settings import Settings
from clan_service.outputs.publisher import Publisher
from clan_service.outputs.sink import Sink
from clan_service.stream.context import Context
from clan_service.stream.records import Act, Delivery, Tick
from clan_service.stream.shard import Shard
from tests.support.homes import START_MS


def as_watch(detector, parts=("acc",)):
    """A model for a watch, whose scores must come from elsewhere."""
    sensors = tuple(Sensor(f"{part}.{axis}", "numeric", -1, 1, period_ms=20) for part in parts for axis in "xyz")
    layout = Layout(sensors, window=WindowSpec(20, 128, 1_000, 0, 0, 2_810, 250), modality="wearable")
    watch = copy(detector)
    watch.name, watch.layout, watch.shape = "watch", layout, (len(layout.sensors), 128)
    watch.manifest = replace(detector.manifest, name="watch", layout=layout)
    return watch


def plain_score(detector, windows):
    """In place of the networks, so that what must alert is known: a tap that runs, or a jolt on a watch."""
    if detector.layout.modality == "wearable":
        novelty = np.nanmax(np.abs(windows), (1, 2)) / 10
    else:
        novelty = np.where(windows[:, detector.layout.channels.index("bathroom.tap"), -4:].max(1) > 0, 3, 0.1)
    novelty, ones = novelty.astype(np.float32), np.ones(len(windows), np.float32)
    blame = np.ones((len(windows), len(detector.layout.sensor_channels)), np.float32)
    return Scores(novelty, [None] * len(ones), ones, blame, novelty[:, None], ones, -ones.astype(int))


def use(home, sensor, time_ms):
    return [(home, sensor, time_ms, "on"), (home, sensor, time_ms + 3_000, "off")]


def moving(home, start_ms, end_ms, every_ms=4 * MINUTE_MS, sensor="kitchen.motion"):
    return [event for time_ms in range(start_ms, end_ms, every_ms) for event in use(home, sensor, time_ms)]


def walking(home, start_ms, end_ms, every_ms=7 * MINUTE_MS):
    """Through the hall into the kitchen, which shows someone who is up and about."""
    times = range(start_ms, end_ms, every_ms)
    return [event for at in times for event in [*use(home, "hall.motion", at - 1), *use(home, "kitchen.motion", at)]]


def beating(home, start_ms, end_ms, every_ms=MINUTE_MS):
    return [(home, "hub.heartbeat", time_ms, None) for time_ms in range(start_ms, end_ms, every_ms)]


def worn(home, start_ms, seconds, fall_ms=None):
    """A block a second. The one that holds `fall_ms` has a jolt."""
    events, chance = [], np.random.default_rng(start_ms)
    for time_ms in range(start_ms, start_ms + seconds * SECOND_MS, SECOND_MS):
        values = chance.normal(0, 0.3, (50, 3))
        if fall_ms and 0 <= fall_ms - time_ms < SECOND_MS:
            values[20:25] = 30
        events.append((home, "acc", time_ms, Block.even(values, 50)))
    return events


@dataclass
class Hub:
    """Says when each event reaches the service, and how it is dated."""

    upload_ms: int = 0
    """It sends what has gathered this often; or with 0, each event as it happens."""
    phase_ms: int = 0
    retry_ms: int = 20 * SECOND_MS
    is_newest_first: bool = False
    offline: list = field(default_factory=list)
    """Spans in which it cannot deliver, and keeps its events."""
    errors: list = field(default_factory=list)
    """Start, end and how far ahead its clock is."""

    def error_ms(self, time_ms):
        return sum(error for start, end, error in self.errors if start <= time_ms < end)

    def sent_ms(self, time_ms):
        return time_ms + (self.phase_ms - time_ms) % self.upload_ms if self.upload_ms else time_ms

    def arrival_ms(self, time_ms):
        arrival_ms = self.sent_ms(time_ms)
        for start, end in sorted(self.offline):
            if start <= arrival_ms < end + self.retry_ms:
                arrival_ms = end + self.retry_ms
        return arrival_ms

    def deliveries(self, events):
        """Takes events with their true times."""
        by_arrival = {}
        for home, sensor, time_ms, value in sorted(events, key=itemgetter(2)):
            ready_ms = time_ms + (SECOND_MS if isinstance(value, Block) else 0)
            dated = home, sensor, time_ms + self.error_ms(time_ms), value
            by_arrival.setdefault(self.arrival_ms(ready_ms), []).append(dated)
        deliveries = []
        for arrival_ms, own in by_arrival.items():
            own = own[::-1] if self.is_newest_first else own
            # A long buffer goes in parts, with its newest event alone before them if it goes backwards.
            edges = sorted({0, int(self.is_newest_first), *range(0, len(own), 200), len(own)})
            parts = [own[start:end] for start, end in pairwise(edges)]
            deliveries += [(arrival_ms + 20 * turn, part) for turn, part in enumerate(parts)]
        return deliveries


class Heard(Sink):
    """Keeps what is published, and the wall time by which each alert was."""

    name = "heard"
    topics = frozenset({"alerts", "activities", "rejected"})

    def __init__(self):
        self.alerts, self.results, self.rejections = [], [], []
        self.raised_ms, self.now_ms = {}, 0

    async def publish(self, batch):
        for topic, _, body in batch:
            if topic == "alerts":
                self.alerts.append(alert := msgspec.json.decode(body, type=Alert))
                self.raised_ms.setdefault(alert.id, self.now_ms)
            elif topic == "activities":
                self.results.append(msgspec.json.decode(body, type=Result))
            else:
                self.rejections.append(msgspec.json.decode(body, type=Rejection))

    def opened(self, kind=None):
        return [alert for alert in self.alerts if alert.is_opening and kind in (None, alert.kind)]

    def changes(self):
        return [(alert.home, alert.kind, alert.state) for alert in self.alerts]


class ClockedShard:
    """With `is_on_kafka`, records have offsets, and what is sent while it is down waits for it."""

    def __init__(self, store, detectors, now_ms, is_on_kafka=False, score=plain_score, **settings):
        self.store, self.now_ms, self.is_on_kafka, self.heard = store, now_ms, is_on_kafka, Heard()
        metrics, self.models = Metrics(), SimpleNamespace(registry=ModelRegistry(detectors), sensors=SensorTable())
        batcher = SimpleNamespace(score_from_thread=score)
        settings = Settings.read(**{"archive_days": 0} | settings)
        self.context = Context(settings, self.models, batcher, Health(metrics), metrics)
        self._pending, self._offsets, self._positions = [], count(1), count()
        self.shard = None

    def send(self, deliveries):
        self._pending = sorted(self._pending + deliveries, key=itemgetter(0))

    async def restart(self):
        lease = await self.store.claim(0, await self.store.epoch(0) + 1)
        self.shard = Shard(self.context, self.store, lease, leads=True, publisher=Publisher([self.heard]))
        await self.shard.open()

    async def stay_down_until(self, end_ms):
        """Embedded, the hubs must know of it and send later."""
        missed = self._take(end_ms)
        assert self.is_on_kafka or not missed
        self._pending[:0] = [(end_ms, events) for _, events in missed]
        self.now_ms, self.shard = end_ms, None

    def _take(self, until_ms):
        due = bisect_left(self._pending, until_ms, key=itemgetter(0))
        taken, self._pending = self._pending[:due], self._pending[due:]
        return taken

    def _delivery(self, arrival_ms, events):
        sources = [(0, next(self._positions), arrival_ms) for _ in events] if self.is_on_kafka else []
        return Delivery(arrival_ms, events, sources)

    async def apply(self, records):
        if self.shard is None:
            await self.restart()
        self.heard.now_ms = self.now_ms
        await self.shard.apply([(next(self._offsets) if self.is_on_kafka else 0, record) for record in records])
        while self.shard.engine.busy:
            await self.shard.apply([])

    async def run_until(self, end_ms, tick_ms=MINUTE_MS):
        """Ticks at once if it has been down, then at these intervals, and at the end."""
        while self.shard is None or self.now_ms < end_ms:
            if self.shard:
                self.now_ms = min(end_ms, self.now_ms + tick_ms)
            await self.apply([*(self._delivery(*each) for each in self._take(self.now_ms + 1)), Tick(self.now_ms)])
        return self.heard

    async def act(self, home, kind, **fields):
        action = Action(f"action-{next(self._positions)}", home, kind, to_datetime(self.now_ms), None, **fields)
        await self.apply([Act(self.now_ms, action)])
        return action.id

    def hub(self, *downtimes, **habits):
        """One that keeps what it cannot deliver. Kafka takes its events even while the service is down."""
        return Hub(offline=[] if self.is_on_kafka else list(downtimes), **habits)

    async def go_down(self, start_ms, end_ms):
        await self.run_until(start_ms)
        await self.stay_down_until(end_ms)


def at(hour, minute=0, second=0):
    """On the first simulated day, in London."""
    return START_MS + (hour * 60 + minute) * MINUTE_MS + second * SECOND_MS
