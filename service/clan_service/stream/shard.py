"""A share of the homes: applies its records to an engine, and checkpoints.

A checkpoint has three steps:

1. Save the homes that changed, the next offset and the output, in one fenced write.
2. Publish the output, and wait until every sink has taken it.
3. Clear the saved output.

The next owner begins at step 2, so a crash at any point repeats output byte for byte and loses none.
"""

import asyncio
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec
import numpy as np

from clan_model.alerts import unsettled
from clan_model.core import FACILITY, MINUTE_MS, Action, Alert, Rejection, Result, to_datetime
from clan_model.engine import Engine, Facility, Home, Output, close_all, load_facility, load_home, reset
from clan_model.events import Event, Events, SensorRow
from clan_service.core.errors import Fenced, NotFound, Unavailable
from clan_service.core.health import cause_of
from clan_service.inputs.decoding import messages_by_home
from clan_service.outputs.publisher import Publisher
from clan_service.outputs.sink import Outgoing, Topic, outgoing
from clan_service.storage.damage import Damaged, read_or_report
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.migrations import migrate
from clan_service.storage.stores.base import Lease, Store
from clan_service.storage.writer import StoreWriter
from clan_service.stream.actions import carry_out
from clan_service.stream.archiving import Archiving
from clan_service.stream.context import Context
from clan_service.stream.positions import Positions
from clan_service.stream.records import Act, Columns, Delivery, Forget, Headcount, Record, RuleChange, Tick
from clan_service.stream.rows import Rows
from clan_service.stream.set_aside import SetAside

_PAGE = 200
_MAX_BACKLOGS = 16
"""With more streams waiting than this, records wait too. That bounds memory."""
_read_pending = msgspec.msgpack.Decoder(list[Outgoing]).decode


def _earliest(events: Events) -> Iterator[Event]:
    """Each home's."""
    by_time = np.argsort(events.time_ms, kind="stable")
    yield from events.take(by_time[np.unique(events.home.codes[by_time], return_index=True)[1]]).tolist()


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
        self._farewells: list[Alert] = []
        """The messages that end the open alerts of deleted homes. They are published, and not stored."""
        settings = context.settings
        score = context.batcher.score_from_thread
        self.engine = Engine(context.models.registry, settings.timing, score, settings.max_homes, leads, context.rules)
        self._writer, self._positions = StoreWriter(store, lease.shard, settings), Positions(lease.shard)
        self._aside = SetAside(self.engine, store, self._writer, lease.shard)
        self._archiving = Archiving(context, store, lease)
        self._homes = ChainMap(self.engine.homes, self._aside.stand_ins)
        self._offset = lease.offset
        self._now_ms = self._swept_ms = 0
        self.published = published
        """Between calls, the offset before which every record's output is on Kafka."""

    @property
    def size(self) -> int:
        return len(self.engine.homes)

    async def open(self) -> None:
        await self._publish_pending()
        await migrate(self._store, self.lease)
        await self._positions.load(self._store)
        await self._aside.load()
        await self._archiving.load()
        (facility,) = await self._store.get([name := key("facility", self.lease.shard)])
        self.engine.facility = read_or_report(load_facility, name, facility) or Facility()
        above, below = under("state", self.lease.shard)
        while page := await self._store.scan(above, below, _PAGE):
            above, names = page[-1][0], [key("profile", parts_of(name)[-1]) for name, _ in page]
            for (name, state), profile in zip(page, await self._store.get(names), strict=True):
                self._restore(parts_of(name)[-1], state, profile)

    def _restore(self, name: str, state: bytes, profile: bytes | None) -> None:
        if name in self._aside.stand_ins:
            return
        try:
            home = load_home(state, profile)
        except Exception as error:
            self.engine.fail(name, error)
        else:
            self.engine.restore(home)
            self._now_ms = max(self._now_ms, home.heard_ms)

    async def apply(self, records: Iterable[tuple[int, Record | None]]) -> list[list[Rejection]]:
        """Takes each record with the offset that follows it. All is saved on return, and what it gave is published.

        A few homes may be left with a backlog of windows, so that other homes' records need not wait for those. Call it
        again, with no records if there are none, while the engine is busy.
        """
        engine = self.engine
        if engine.registry is not self._context.models.registry:
            engine.use(self._context.models.registry)
        refused = []
        for offset, record in records:
            if offset > self._published >= self._offset:  # What follows is new, and must not be mixed with the old.
                await self._checkpoint()
                await self._work_until(lambda: not engine.busy)
            if record is None:  # It could not be read, and has been reported.
                self._offset = offset
                continue
            refused.append(await self._apply(record, offset))
            await self._work_until(lambda: engine.waiting <= _MAX_BACKLOGS)
        await self._checkpoint()
        if refused and self._offset > self._published:  # Only now is the time known, and will an alert be published.
            for name in sorted(self._aside.untried):
                await self._take_back(name)
        if not engine.busy:
            self.published = max(self.published, self.lease.offset)
        self._archiving.write_if_due(self._now_ms)
        return refused

    async def close(self) -> None:
        """As the service stops."""
        await self._archiving.write_all(self._now_ms)
        await self._checkpoint()

    async def _apply(self, record: Record, offset: int) -> list[Rejection]:
        engine = self.engine
        if isinstance(record, Delivery | Columns):
            rows = Rows.of(record)
            await self._work_until(lambda: engine.is_ready_for(_earliest(rows.events)))
            self._now_ms, self._offset = record.now_ms, offset
            return await asyncio.to_thread(self._deliver, rows)

        is_sweep = isinstance(record, Tick) and abs(record.now_ms - self._swept_ms) >= MINUTE_MS
        if is_sweep or not isinstance(record, Tick):
            await self._checkpoint()  # These read the store, which must hold all that went before.
        self._now_ms = record.now_ms
        if isinstance(record, Act):
            if record.home in self._aside.untried:
                await self._take_back(record.home)
            await self._work_until(lambda: not engine.is_busy_with(record.home))
        elif isinstance(record, RuleChange):
            await self._work_until(lambda: not engine.busy)

        self._offset = offset
        if isinstance(record, Act):
            await self._act(record)
        elif isinstance(record, Forget):
            self._positions.forget([record.home])
            await self._forget({record.home})
            if any(each.rule.home == record.home for each in engine.facility.rules):
                engine.save_rules([each for each in engine.facility.rules if each.rule.home != record.home])
            await self._checkpoint()
        elif isinstance(record, RuleChange):
            others = [each for each in engine.facility.rules if each.rule != record.saved.rule]
            engine.save_rules(others if record.is_deleted else [*others, record.saved])
        elif isinstance(record, Headcount):
            engine.census(record.now_ms, record.heard)
        else:
            if is_sweep:
                await self._sweep()
            engine.listen(record.now_ms, has_caught_up=True)
            await asyncio.to_thread(engine.tick, record.now_ms)
        return []

    def _deliver(self, rows: Rows) -> list[Rejection]:
        events = self._positions.unseen(rows)
        self.engine.listen(self._now_ms)
        taken = self._aside.divert(events, self._now_ms)
        refused = self.engine.feed(taken, self._now_ms)
        self._archiving.add(taken, refused, self.engine.homes)
        self._context.metrics.events.inc(len(events))
        if "events" in self._publisher.topics:
            self._delivered += events.tolist()
        return refused

    async def _act(self, act: Act) -> None:
        action = act.action
        if any(await self._store.get([key("action", action.id), key("refusal", action.id)])):
            return  # Kafka may hold a record twice.
        try:
            refusal = await self._try_action(action, act.sensors)
        except NotFound as error:  # Its alert has expired, or its home has been reset, since it was asked for.
            refusal = str(error)
        except Exception as error:
            if isinstance(error, Unavailable | Fenced) and not isinstance(error, Damaged):
                raise
            refusal = f"action: it raised an error, and was not carried out: {cause_of(error)}"
            if action.home in self.engine.homes:  # It may be half changed, so it goes back to its checkpoint.
                self.engine.fail(action.home, error)
        if refusal:
            self._writer.add_refusal(action, refusal, self._now_ms)
        await self._checkpoint()

    async def _try_action(self, action: Action, sensors: list[SensorRow]) -> str | None:
        """Gives the reason, if it is refused."""
        engine, name = self.engine, action.home
        if name == FACILITY:
            engine.output.facility_changed = True
            await self._carry_out(action, engine.facility)
        elif name not in self._homes and action.kind not in ("configure", "map_sensors"):
            return f"home: no home is named {name!r}"
        elif action.kind == "take_back":
            if cause := await self._take_back(name, may_drop_logs=True):
                return f"home: the fault is still there: {cause}"
            self._writer.add_action(action, self._now_ms)
        elif action.kind == "reset":
            await self._reset(self._homes[name], action)
        elif name in self._aside.stand_ins:
            if not action.changes_only_an_alert:
                return "home: it has been set aside; take it back or reset it first"
            await self._carry_out(action, self._homes[name])
            self._aside.save(name)
        elif home := engine.home(name):
            if action.kind == "map_sensors":
                home.correct_sensors(sensors)
            await self._change(home, action)
        else:
            return f"home: there is no room for another; the limit is {self._context.settings.max_homes}"
        return None

    async def _reset(self, old: Home, action: Action) -> None:
        await self._forget({old.name})
        self._positions.keep(old.name)
        self.engine.restore(home := reset(old, action, self._context.settings.timing))
        await self._change(home, action)

    async def _change(self, home: Home, action: Action) -> None:
        await self._carry_out(action, home)
        self.engine.review_rules(home)  # It may have moved to another ward.
        home.heard_ms, output = max(home.heard_ms, self._now_ms), self.engine.output
        for names in (output.changed, output.profiles, output.peaked):
            names.add(home.name)

    async def _carry_out(self, action: Action, subject: Home | Facility) -> None:
        alerts, actions = await carry_out(action, subject, self._store, self.engine.registry)
        self.engine.output.alerts += alerts
        for each in actions:
            self._writer.add_action(each, self._now_ms)

    async def _take_back(self, name: str, may_drop_logs: bool = False) -> str | None:
        async def finish() -> None:
            await self._checkpoint()
            await self._work_until(lambda: not self.engine.is_busy_with(name))

        cause = await self._aside.take_back(name, self._now_ms, finish, may_drop_logs)
        await self._checkpoint()
        return cause

    async def _forget(self, names: set[str]) -> None:
        homes = [self._homes[name] for name in sorted(names) if name in self._homes]
        self.engine.forget(names)
        self._aside.forget(names)
        self._archiving.forget(names)
        await self._writer.delete_homes(names)
        self._farewells += [alert for home in homes for alert in close_all(home, to_datetime(self._now_ms))]

    async def _sweep(self) -> None:
        self._swept_ms, oldest_ms = self._now_ms, self._now_ms - self._writer.retention_ms
        await self._writer.delete_expired(self._now_ms)
        if gone := {home.name for home in self._homes.values() if home.expected_ms < oldest_ms}:
            self._positions.forget(gone)
            await self._forget(gone)
            await self._checkpoint()

    async def _work_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            await self._checkpoint()

    async def _checkpoint(self) -> None:
        output = await asyncio.to_thread(self.engine.collect)
        writer, homes = self._writer, self.engine.homes
        if unsaved := writer.save_homes((homes[name] for name in output.changed if name in homes), output.profiles):
            self.engine.forget(unsaved)
            output.failed |= unsaved
            output.drop_failed()
        await self._aside.take_in(output.failed, self._now_ms)
        if output.facility_changed:
            writer.save_facility(self.engine.facility)
        peaks = [alert for name in output.peaked for alert in unsettled(homes[name].open)]
        writer.add_alerts(output.alerts, peaks, self._now_ms)
        await writer.add_days(output.days)
        writer.add_evidence(output.evidence, self._now_ms)
        await writer.add_results(output.results, self.engine.registry, self._now_ms)
        output.alerts += self._farewells
        changes, is_new = writer.take(), self._offset > self._published
        changes.update(self._positions.take_changes(self._homes))
        changes.update(self._archiving.take_changes())
        pending = self._pending(output) if is_new else b""
        self._delivered, self._farewells = [], []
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
