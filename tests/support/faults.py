"""Replays homes through a group of workers while parts of the system are killed, paused and wiped.

The output must equal that of an undisturbed run, byte for byte.
"""

import json
import random
import signal
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np
import redis

from clan_model.core.times import DAY_MS
from clan_model.engine.engine import Engine
from clan_model.scoring.detector import Detector
from clan_model.scoring.registry import ModelRegistry
from clan_model.windows.watermark import Timing
from clan_service.inputs.decoding import messages_by_home
from clan_service.outputs.sink import outgoing
from tests.support.processes import CLAN, KafkaCluster, RedisPair, Service, read_topic, wait_for, write_topic

SESSION_S = 3
SHARDS = 4
BROKER_KINDS = ("broker_crash", "broker_freeze", "kill_while_publishing")
KINDS = ("kill", "pause", "add", "remove", "redis_restart", "redis_flush", "redis_failover", *BROKER_KINDS)

# Each of these starts a worker with one safeguard taken out, to show that the run notices.
SABOTAGE = {
    "fencing": "import clan_service.storage.stores.redis as store; store.FENCE = ''",
    "pending": (
        "from clan_service.storage.stores.redis import RedisStore as S\n"
        "from dataclasses import replace; claim = S.claim\n"
        "async def forgetful(*given): return replace(await claim(*given), pending=b'')\n"
        "S.claim = forgetful"
    ),
}


@dataclass
class Verdict:
    faults: list[str] = field(default_factory=list)
    expected: int = 0
    alerts: int = 0
    repeats: int = 0
    missing: int = 0
    unexpected: int = 0
    differing: int = 0
    """Ids with a body other than the undisturbed run's, which covers ids with two bodies."""
    examples: list[tuple[bytes, set[bytes]]] = field(default_factory=list)
    """The first few of those: the body that was expected, and the others that came."""
    stale_writes: int = 0
    learning_homes: int = 0
    """Those whose threshold is no longer the bundle's."""
    longest_recovery_s: dict[str, float] = field(default_factory=dict)
    """By kind: from a fault until every worker is ready."""

    @property
    def passed(self):
        return not (self.missing or self.unexpected or self.differing or self.stale_writes)


def undisturbed(bundle, events):
    """By id, what the engine says when nothing goes wrong. Workers score on one thread, so this does too."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    bodies = {}
    for output in Engine(ModelRegistry([Detector.load(bundle, "cpu")]), Timing()).run(
        events, round(time.time() * 1_000)
    ):
        messages = [*output.results, *output.alerts, *output.rejections]
        bodies |= {message.id: body for message, (*_, body) in zip(messages, outgoing("", messages), strict=True)}
    torch.set_num_threads(threads)
    return bodies


class FaultRun:
    def __init__(self, bundle, folder, seed, sabotage=None):
        self.bundle, self.folder, self.chance = bundle, folder, random.Random(seed)
        program = f"{SABOTAGE[sabotage]}\nfrom clan_cli.main import main; main()" if sabotage else None
        self.command = (sys.executable, "-c", program) if program else CLAN
        self.workers, self.verdict, self.stack = [], Verdict(), ExitStack()

    def run(self, events, kinds, tell=lambda *_: None):
        expected = undisturbed(self.bundle, events)
        rows = events.tolist()
        size = -(-len(rows) // len(kinds))
        with self.stack:
            self.kafka = self.stack.enter_context(KafkaCluster(self.folder))
            self.kafka.add(3)
            self.redis = self.stack.enter_context(RedisPair(self.folder))
            self.add()
            self.add()
            self.settle()
            for at, kind in enumerate(kinds):
                if kind in BROKER_KINDS:
                    self.kafka.heal()
                elif kind == "redis_failover":
                    self.redis.wait_for_replica()
                self.feed(rows[at * size : (at + 1) * size])
                time.sleep(self.chance.uniform(0, 0.5))
                began, longest = time.monotonic(), self.verdict.longest_recovery_s
                getattr(self, kind)()
                self.settle()
                seconds = round(time.monotonic() - began, 1)
                longest[kind] = max(seconds, longest.get(kind, 0))
                self.verdict.faults.append(kind)
                tell(at + 1, kind, seconds)
            self.compare(expected)
            homes = self.workers[0].http.get("/homes", params={"limit": 1_000}).json()["homes"]
            self.verdict.learning_homes = sum(home["threshold"] != 1 for home in homes)
            return self.verdict

    def feed(self, rows):
        lines = [key + b"\t" + value for key, value in messages_by_home(rows, size=20)]
        write_topic(self.kafka.address, "clan.events", lines, "-K", "\t", "-X", "enable.idempotence=true")

    def settle(self):
        for worker in self.workers:
            worker.ready(180)

    def shards(self):
        with redis.Redis.from_url(self.redis.url) as store:
            fields = [store.hmget(f"clan:shard:{shard}", "epoch", "offset", "output") for shard in range(SHARDS)]
        return [(int(epoch or 0), int(offset or 0), pending) for epoch, offset, pending in fields]

    def add(self):
        settings = {"session_timeout_s": SESSION_S, "backup_s": 4, "partitions": SHARDS, "device": "cpu"}
        service = Service(
            [self.bundle],
            self.folder,
            self.command,
            kafka=self.kafka.address,
            redis=self.redis.url,
            clock="event",
            **settings,
        )
        self.workers.append(self.stack.enter_context(service))
        if len(self.workers) > 3:
            assert self.workers.pop(0).stop(signal.SIGTERM) == 0

    def remove(self):
        assert self.workers.pop(self.chance.randrange(len(self.workers))).stop(signal.SIGTERM) == 0
        if len(self.workers) < 2:
            self.add()

    def kill(self):
        worker = self.chance.choice(self.workers)
        worker.stop()
        worker.start()

    def kill_while_publishing(self):
        """With the brokers gone, a busy worker is left holding output that is saved and not published."""
        for broker in self.kafka.brokers:
            broker.stop()
        time.sleep(1)
        for worker in self.workers:
            worker.stop()
        time.sleep(KafkaCluster.SESSION_S - 2)
        for broker in self.kafka.brokers:
            broker.start()
        self.kafka.ready()
        for worker in self.workers:
            worker.start()

    def pause(self):
        """Stops a worker past the group's timeout, then wakes it alone, to see whether it can still write."""
        sleeper = max(
            self.workers, key=lambda worker: worker.metric("clan_lag_records") + worker.metric("clan_homes") / 1e3
        )
        others = [worker for worker in self.workers if worker is not sleeper]
        sleeper.send(signal.SIGSTOP)
        epochs = [epoch for epoch, *_ in self.shards()]
        wait_for(lambda: all(now[0] > then for now, then in zip(self.shards(), epochs, strict=True)), "a takeover", 180)
        time.sleep(1.5)
        for worker in others:
            worker.send(signal.SIGSTOP)
        time.sleep(0.1)
        before = self.shards()
        sleeper.send(signal.SIGCONT)
        time.sleep(1)
        # It may rejoin and be given shards again, and then the epoch rises.
        self.verdict.stale_writes += sum(
            now != then and now[0] == then[0] for now, then in zip(self.shards(), before, strict=True)
        )
        for worker in others:
            worker.send(signal.SIGCONT)

    def broker_crash(self):
        broker = self.chance.choice(self.kafka.brokers)
        broker.stop()
        self.go_on_without(broker)
        broker.start()

    def broker_freeze(self):
        broker = self.chance.choice(self.kafka.brokers)
        broker.send(signal.SIGSTOP)
        self.go_on_without(broker)
        broker.send(signal.SIGCONT)

    def go_on_without(self, broker):
        """Until the cluster has dropped the broker, and every shard has moved on since."""
        self.kafka.wait_until_dropped(broker)
        before = self.shards()
        wait_for(lambda: all(now[1] > then[1] for now, then in zip(self.shards(), before, strict=True)), "ticks", 180)

    def redis_restart(self):
        self.redis.primary.stop()
        time.sleep(self.chance.uniform(0, 2))
        self.redis.primary.start()

    def redis_flush(self):
        with redis.Redis.from_url(self.redis.url) as store:
            store.flushall()

    def redis_failover(self):
        """The old primary takes writes for a while after the replica is promoted. Then it dies, or is demoted."""
        self.redis.promote()
        time.sleep(self.chance.uniform(0, 1))
        self.redis.lead_to_primary()
        if self.chance.random() < 0.5:
            self.redis.other.stop()
            self.redis.other.start()
        self.redis.demote()

    def compare(self, expected):
        seen, quiet_since = [], time.monotonic()
        while True:
            lines = [
                line
                for name in ("activities", "alerts", "rejected")
                for line in read_topic(self.kafka.address, f"clan.{name}")
            ]
            if len(lines) != len(seen):
                seen, quiet_since = lines, time.monotonic()
            bodies = defaultdict(set)
            for line in seen:
                bodies[json.loads(line)["id"]].add(line)
            if time.monotonic() - quiet_since > (2 if bodies.keys() >= expected.keys() else 30):
                break
            time.sleep(1)
        verdict = self.verdict
        verdict.expected, verdict.repeats = len(expected), len(seen) - len(bodies)
        verdict.alerts = sum(b'"novel_activity"' in body for body in expected.values())
        verdict.missing, verdict.unexpected = len(expected.keys() - bodies.keys()), len(bodies.keys() - expected.keys())
        differing = [(body, others) for name, body in expected.items() if (others := bodies.get(name, set()) - {body})]
        verdict.differing, verdict.examples = len(differing), differing[:6]


def as_new_homes(events):
    """A bundle's own homes learn nothing from the days that it was trained on."""
    return replace(events, home=replace(events.home, names=[f"new-{name}" for name in events.home.names]))


def first_days(recording, days):
    """Each home's first days, moved by whole days so that all homes run side by side."""
    events = recording.events
    first_ms = np.full(len(events.home.names), events.time_ms[-1])
    np.minimum.at(first_ms, events.home.codes, events.time_ms)
    moved_ms = events.time_ms - (first_ms // DAY_MS - first_ms.min() // DAY_MS)[events.home.codes] * DAY_MS
    order = np.argsort(moved_ms, kind="stable")
    return replace(events, time_ms=moved_ms).take(order[moved_ms[order] < first_ms.min() + days * DAY_MS])
