"""The stream on Kafka and Redis. It waits for either for as long as it is away."""

import asyncio
from collections.abc import Callable, Sequence

from clan_model.core import Rejection
from clan_model.events import Event
from clan_service.backends.kafka.broker import Broker, Send, connect_to
from clan_service.backends.kafka.cluster import Cluster
from clan_service.backends.kafka.router import Router
from clan_service.backends.kafka.worker import Worker
from clan_service.core.errors import Overloaded, Unavailable
from clan_service.inputs.decoding import MAX_EVENTS, messages_by_home
from clan_service.outputs.publisher import Publisher
from clan_service.outputs.sink import Outgoing, Sink
from clan_service.storage.stores.redis import RedisStore
from clan_service.stream.context import Context
from clan_service.stream.records import Command, Headcount, RuleChange, encode_record, shard_of

_PROBE_S = 1
_READERS = ("router", "stream")
_AWAY = "Kafka is away; try again"


class KafkaTopics(Sink):
    name = "kafka"
    topics = frozenset({"alerts", "activities", "rejected"})

    def __init__(self, broker: Callable[[], Broker]) -> None:
        self._broker = broker

    async def publish(self, batch: Sequence[Outgoing]) -> None:
        await self._broker().publish(batch)


class KafkaStream:
    def __init__(self, context: Context, redis_url: str) -> None:
        self.store = RedisStore(redis_url, context.settings.prefix)
        self._context = context
        self._broker: Broker | None = None
        self._worker: Worker | None = None
        self._publisher = Publisher([KafkaTopics(self._started), *context.sinks])
        self._waiting = 0
        self._cluster = Cluster(context.settings)
        for part in ("kafka", "redis", *_READERS):
            context.health.report(part, "starting")

    def _started(self) -> Broker:
        if self._broker is None:
            raise Unavailable(_AWAY)
        return self._broker

    def _connected(self) -> Broker:
        """For requests, which are better refused at once than left to time out."""
        if not self._cluster.answering:
            raise Unavailable(_AWAY)
        return self._started()

    async def ingest(self, events: list[Event]) -> list[Rejection]:
        if self._waiting + len(events) > MAX_EVENTS:
            raise Overloaded(f"over {MAX_EVENTS} events are waiting for Kafka")
        self._waiting += len(events)
        try:
            await self._connected().send(Send("events", key, value) for key, value in messages_by_home(events))
        finally:
            self._waiting -= len(events)
        return []

    async def publish(self, batch: Sequence[Outgoing]) -> None:
        await self._publisher.publish(batch)

    async def command(self, command: Command) -> None:
        broker = self._connected()
        await broker.send([Send("shards", None, encode_record(command), shard_of(command.home, broker.shards))])

    @property
    def leads(self) -> bool:
        return self._worker is not None and self._worker.leads and "stream" not in self._context.health.problems

    async def broadcast(self, record: Headcount | RuleChange) -> int:
        broker = self._connected()
        await broker.send(Send("shards", None, encode_record(record), shard) for shard in range(broker.shards))
        return broker.shards

    async def run(self) -> None:
        await asyncio.gather(self._probe_redis(), self._context.health.keep_running("kafka", self._session))
        await self._cluster.aclose()
        await self.store.close()

    async def _session(self) -> None:
        """Watches the brokers while the work goes on. New clients are the quick way past one that has frozen."""
        health, cluster = self._context.health, self._cluster
        await cluster.find()
        work = asyncio.create_task(self._work())
        try:
            while not (await asyncio.wait([work], timeout=_PROBE_S))[0]:
                cluster.survey()
                cluster.check_none_froze()
                health.turned("kafka")
                if self._broker:
                    health.report("kafka", cluster.problem)
                if self._broker and cluster.problem:  # aiokafka retries a commit for as long as Kafka is away.
                    for part in _READERS:
                        health.turned(part)
            work.result()
        finally:
            if self._broker:
                self._broker.abandon()
            work.cancel()
            await asyncio.wait([work])
            self._broker = None
            for part in _READERS:
                health.report(part, "starting")

    async def _work(self) -> None:
        context = self._context
        async with connect_to(self._cluster, context.source_topics) as self._broker, asyncio.TaskGroup() as parts:
            context.health.report("kafka", self._cluster.problem)
            self._worker = Worker(context, self._broker, self.store, self._publisher)
            router = Router(context, self._broker, self._publisher)
            parts.create_task(context.health.keep_running("router", router.session))
            parts.create_task(context.health.keep_running("stream", self._worker.session))

    async def _probe_redis(self) -> None:
        health = self._context.health
        while not health.stopping.is_set():
            health.turned("redis")
            try:
                await self.store.ping()
                health.report("redis")
            except Unavailable as error:
                health.report("redis", str(error))
            await health.pause(_PROBE_S)
