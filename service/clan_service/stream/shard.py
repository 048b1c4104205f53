"""A share of the homes: applies its records to an engine, and checkpoints.

A checkpoint has three steps:

1. Save the homes that changed, the next offset and the output, in one fenced write.
2. Publish the output, and wait until every sink has taken it.
3. Clear the saved output.

The next owner begins at step 2, so a crash at any point repeats output byte for byte and loses none.
"""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec

from clan_model.alerts import FACILITY
from clan_model.core import MINUTE_MS, Action, Alert, Rejection, Result, to_datetime
from clan_model.engine import Engine, Home, Output, Profile, close_all
from clan_model.events import Event, Events
from clan_service.core.errors import NotFound
from clan_service.inputs.decoding import messages_by_home
from clan_service.outputs.publisher import Publisher
from clan_service.outputs.sink import Outgoing, Topic, outgoing
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.stores.base import Lease, Store
from clan_service.storage.writer import StoreWriter
from clan_service.stream.actions import carry_out
from clan_service.stream.context import Context
from clan_service.stream.records import Act, Delivery, Forget, Headcount, Record, Tick

_PAGE = 200
_read_pending = msgspec.msgpack.Decoder(list[Outgoing]).decode


class Shard:
    """After any error this object is stale: open a new one from the store."""

    def __init__(
        self,
        context: Context,
        store: Store,
        lease: Lease,
        leads: bool,
        publisher: Publisher | None = None,
        published: int = -1,
    ) -> None:
        """The one that `leads` speaks for the facility. Records before `published` only rebuild the store."""
        self.lease, self.leads = lease, leads
        self._context, self._store, self._published = context, store, published
        self._publisher = publisher or Publisher(())
        self._delivered: list[Event] = []
        """Since the last checkpoint, if a sink wants events."""
        settings = context.settings
        self.engine = Engine(
            context.models.registry, settings.timing, context.batcher.score_from_thread, settings.max_homes
        )
        self._writer = StoreWriter(store, lease.shard, settings)
        self._offset = lease.offset
        self._now_ms = self._swept_ms = 0

    @property
    def published(self) -> int:
        """Between calls, the offset before which every record's output is on Kafka."""
        return max(self._published, self.lease.offset)

    @property
    def size(self) -> int:
        return len(self.engine.homes) - (FACILITY in self.engine.homes)

    async def open(self) -> None:
        await self._publish_pending()
        above, below = under("state", self.lease.shard)
        while page := await self._store.scan(above, below, _PAGE):
            above, names = page[-1][0], [key("profile", parts_of(name)[-1]) for name, _ in page]
            for (_, state), profile in zip(page, await self._store.get(names), strict=True):
                self.engine.restore(home := Home.load(state, profile))
                self._now_ms = max(self._now_ms, home.heard_ms)
        await self._catch_up()

    async def apply(self, records: Iterable[tuple[int, Record]]) -> list[list[Rejection]]:
        """Takes each record with the offset that follows it. All is saved and published on return."""
        if self.engine.registry is not self._context.models.registry:
            self.engine.use(self._context.models.registry)
            await self._catch_up()
        refused = []
        for offset, record in records:
            if offset > self._published >= self._offset > self.lease.offset:
                await self._checkpoint()
            self._now_ms = record.now_ms
            refused.append(await self._apply(record, offset))
            await self._catch_up()
        await self._checkpoint()
        return refused

    async def _apply(self, record: Record, offset: int) -> list[Rejection]:
        if isinstance(record, Delivery):
            self._offset = offset
            return await asyncio.to_thread(self._deliver, record)
        sweep = isinstance(record, Tick) and abs(record.now_ms - self._swept_ms) >= MINUTE_MS
        if sweep or not isinstance(record, Tick):
            await self._checkpoint()  # These read the store, which must hold all that went before.
        self._offset = offset
        if isinstance(record, Act):
            await self._act(record.action)
        elif isinstance(record, Forget):
            await self._save(Output(), await self._forget({record.home}))
        elif isinstance(record, Headcount):
            self.engine.census(record.now_ms, record.heard, self.leads)
        else:
            if sweep:
                await self._sweep()
            await asyncio.to_thread(self.engine.tick, record.now_ms)
        return []

    def _deliver(self, delivery: Delivery) -> list[Rejection]:
        events, homes = delivery.events, self.engine.homes
        positions: dict[str, dict[int, tuple[int, int]]] = {}
        if delivery.sources:
            events = list[Event]()
            for event, (partition, position, stamp) in zip(delivery.events, delivery.sources, strict=True):
                if (seen := positions.get(event[0])) is None:
                    seen = positions[event[0]] = homes[event[0]].positions if event[0] in homes else {}
                last_position, last_stamp = seen.get(partition, (-1, -1))
                # A newer stamp at an older position means that the topic was deleted and made again.
                if position > last_position or stamp > last_stamp:
                    seen[partition] = position, max(stamp, last_stamp)
                    events.append(event)
        refused = self.engine.feed(Events.of(events), delivery.now_ms)
        self._context.metrics.events.inc(len(events))
        if "events" in self._publisher.topics:
            self._delivered += events
        for name in positions.keys() & homes.keys():
            homes[name].positions = positions[name]
        return refused

    async def _act(self, action: Action) -> None:
        old, farewells = self.engine.homes.get(action.home), list[Alert]()
        (is_repeat,) = await self._store.get([key("action", action.id)])  # Kafka may hold a record twice.
        if is_repeat or (old is None and action.kind != "configure"):
            return
        if old and action.kind == "reset":
            farewells = await self._forget({old.name})
            profile = Profile(old.profile.ward, old.profile.timezone, is_reset=True)
            self.engine.restore(Home(old.name, profile, positions=old.positions))
        if home := self.engine.home(action.home):
            home.heard_ms = max(home.heard_ms, self._now_ms)
            with suppress(NotFound):  # Its alert has expired, or its home has been reset, since it was asked for.
                alerts, actions = await carry_out(action, home, self._store, self.engine.registry)
                for each in actions:
                    self._writer.add_action(each, self._now_ms)
                await self._save(
                    Output(alerts=alerts, changed={home.name}, profiles={home.name}, peaked={home.name}), farewells
                )

    async def _forget(self, names: set[str]) -> list[Alert]:
        """Gives the messages that end their open alerts, which are to be published and not stored."""
        homes = [self.engine.homes[name] for name in sorted(names & self.engine.homes.keys())]
        self.engine.forget(names)
        await self._writer.delete_homes(names)
        return [alert for home in homes for alert in close_all(home, to_datetime(self._now_ms))]

    async def _sweep(self) -> None:
        self._swept_ms, oldest_ms = self._now_ms, self._now_ms - self._writer.retention_ms
        await self._writer.delete_expired(self._now_ms)
        if gone := {home.name for home in self.engine.homes.values() if home.heard_ms < oldest_ms}:
            await self._save(Output(), await self._forget(gone))

    async def _catch_up(self) -> None:
        while self.engine.busy:
            await self._checkpoint()

    async def _checkpoint(self) -> None:
        await self._save(await asyncio.to_thread(self.engine.collect))

    async def _save(self, output: Output, farewells: Sequence[Alert] = ()) -> None:
        writer, homes = self._writer, self.engine.homes
        writer.save_homes((homes[name] for name in output.changed if name in homes), output.profiles)
        peaks = [alert for name in output.peaked for alert in homes[name].open.values()]
        writer.add_alerts(output.alerts, peaks, self._now_ms)
        writer.add_evidence(output.evidence, self._now_ms)
        await writer.add_results(output.results, self.engine.registry, self._now_ms)
        output.alerts += farewells
        changes, is_new = writer.take(), self._offset > self._published
        pending = self._pending(output) if is_new else b""
        self._delivered = []
        if not changes and not pending and not output.rejections and self._offset == self.lease.offset:
            return
        await self._store.commit(self.lease, self._offset, changes, pending)
        await self._publish_pending()
        self._context.health.turned("stream")
        if is_new:
            self._count(output)

    def _pending(self, output: Output) -> bytes:
        made: dict[Topic, Sequence[Alert | Result | Rejection]] = {
            "alerts": output.alerts,
            "activities": output.results,
            "rejected": output.rejections,
        }
        batch = [each for topic in made if topic in self._publisher.topics for each in outgoing(topic, made[topic])]
        batch += [("events", home.decode(), body) for home, body in messages_by_home(self._delivered)]
        return msgspec.msgpack.encode(batch) if batch else b""

    async def _publish_pending(self) -> None:
        if self.lease.pending:
            await self._publisher.publish(_read_pending(self.lease.pending))
            await self._store.commit(self.lease, self.lease.offset, {}, b"")

    def _count(self, output: Output) -> None:
        metrics = self._context.metrics
        for metric, labels in (
            (metrics.results, [result.model for result in output.results]),
            (metrics.alerts, [alert.state for alert in output.alerts]),
            (metrics.rejected, [rejection.cause for rejection in output.rejections]),
        ):
            for label, count in Counter(labels).items():
                metric.labels(label).inc(count)
