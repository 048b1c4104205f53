"""The one engine behind every door: events in; results, alerts and rejections out."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import deepcopy

import numpy as np

from clan_model.adaptation.home_bank import Score
from clan_model.alerts.census import censuses
from clan_model.alerts.context import HomeContext
from clan_model.alerts.manager import AlertManager, Author
from clan_model.care.carer_rules import CarerRule, RuleBook, SavedRule
from clan_model.core.arrays import Flags, group_rows
from clan_model.core.errors import ClanError
from clan_model.core.messages import FACILITY, Cause, Rejection
from clan_model.core.times import SECOND_MS
from clan_model.engine.batches import Scored
from clan_model.engine.facility import Facility
from clan_model.engine.home_stream import HomeStream
from clan_model.engine.intake import Intake
from clan_model.engine.output import Output
from clan_model.engine.pipeline import Pipeline
from clan_model.engine.scheduler import Scheduler
from clan_model.engine.state import Home
from clan_model.events.events import Event, Events
from clan_model.events.readings import OWN, read_events
from clan_model.events.rejections import reject
from clan_model.events.routing import Routes
from clan_model.events.sensor_map import SensorMap
from clan_model.scoring.detector import Detector
from clan_model.scoring.registry import ModelRegistry
from clan_model.windows.watermark import Timing

MAX_HOMES = 20_000

RESEND_MS = 45 * SECOND_MS
"""After our own downtime, a hub has at least this long to send what it has kept, before its home counts as quiet."""

_BACKLOG_READINGS = 125_000
"""A stream with more than this in its log is worked through before it is fed again."""
_FEED_EVENTS = 20_000
_FEED_BLOCKS = 1_000


class Engine:
    """Call `feed` or `tick`, then `collect` while `busy`. A live service also calls `listen` before each of the two.

    The output is the same however often it is collected, so long as `feed` waits for `is_ready_for`. The homes may be
    saved after any `collect`. A home that raises an error is dropped and reported in the output, and the rest go on.
    """

    def __init__(
        self,
        registry: ModelRegistry,
        timing: Timing,
        score: Score = Detector.score,
        max_homes: int = MAX_HOMES,
        leads: bool = True,
        rules: Sequence[CarerRule] = (),
    ) -> None:
        """Of several engines, the one that `leads` sends the facility's alerts. `rules` hold beside the saved ones."""
        self.homes: dict[str, Home] = {}
        self._facility, self._rule_book = Facility(), RuleBook(rules)
        self.registry = registry
        self.timing, self._score, self._max_homes, self._leads = timing, score, max_homes, leads
        self._scheduler = Scheduler(timing, self.fail)
        self._wall_timers: dict[str, int] = {}
        """By home, when a rule is due. It may be too early, and is never too late."""
        self.output = Output()
        """What has gathered for the next `collect`."""

    @property
    def facility(self) -> Facility:
        return self._facility

    @facility.setter
    def facility(self, facility: Facility) -> None:
        self._facility = facility
        self._rule_book.keep(facility.rules)

    def save_rules(self, rules: list[SavedRule]) -> None:
        """In place of those that carers had saved, straight after a `collect`."""
        self.facility.rules, self.output.facility_changed = rules, True
        before = {name: home.rule_book.of(name, home.profile.ward) for name, home in self.homes.items()}
        self._rule_book.keep(rules)
        for name, home in list(self.homes.items()):
            if home.rule_book.of(name, home.profile.ward) != before[name]:
                try:
                    self.review_rules(home)
                except Exception as error:
                    self.fail(name, error)

    def review_rules(self, home: Home) -> None:
        """Starts the carers' rules that are new to this home, and ends those that hold there no more."""
        context = home.context(home.main_model(self.registry), self.facility, self.output.alerts)
        for rule in home.rules.having("on_carer_rules"):
            rule.on_carer_rules(context, home.passed_ms)
        if context.carer_rules:
            home.wake(self.registry)
        self.output.changed.add(home.name)

    def empty_copy(self) -> "Engine":
        """With the same models and settings, and no homes."""
        engine = Engine(self.registry, self.timing, self._score, leads=False, rules=self._rule_book.given)
        engine.facility = deepcopy(self.facility)
        return engine

    @property
    def busy(self) -> bool:
        """Whether closed windows are waiting for room in the batch."""
        return self.waiting > 0

    @property
    def waiting(self) -> int:
        """How many streams those windows belong to."""
        return self._scheduler.waiting

    @property
    def held(self) -> int:
        """How many events have jumped far ahead, and await something to confirm their time."""
        return sum(len(stream.held) for home in self.homes.values() for stream in home.streams.values())

    def is_busy_with(self, name: str) -> bool:
        """Whether this home has closed windows that have not been collected."""
        return name in self.homes and self._scheduler.has_work_for(self.homes[name])

    def is_ready_for(self, events: Iterable[Event]) -> bool:
        """False while a home must first be collected, since these events could change what its closed windows mean."""
        if not self.busy and not self._scheduler.unobserved:
            return True
        first_ms: dict[str, int] = {}
        for name, _, time_ms, _ in events:
            first_ms[name] = min(time_ms, first_ms.get(name, time_ms))
        return all(self._only_extend(self.homes[name], at) for name, at in first_ms.items() if self.is_busy_with(name))

    def _only_extend(self, home: Home, time_ms: int) -> bool:
        streams = [(self.registry.detectors[model], each) for model, each in self._streams(home)]
        if sum(detector.name in self.registry.ambient for detector, _ in streams) > 1:
            return False
        if any(len(stream.log.key) > _BACKLOG_READINGS for _, stream in streams):
            return False
        is_new = all(time_ms >= stream.clock.watermark_ms for _, stream in streams)
        may_fill_gap = any(gap.end_ms > time_ms or not gap.excuses for gap in home.hearing.gaps[-1:])
        return not self.timing.live or (is_new and not may_fill_gap)

    def _streams(self, home: Home) -> list[tuple[str, HomeStream]]:
        """Those whose model is in use. The others are kept for when it is back."""
        return [(model, stream) for model, stream in home.streams.items() if model in self.registry.detectors]

    def restore(self, home: Home) -> None:
        self.homes[home.name] = home
        self._wall_timers[home.name], home.rule_book = 0, self._rule_book
        try:
            home.sensors = self.registry.router.sensor_map(home.name, home.profile.sensors)
            for model, stream in self._streams(home):
                stream.adopt(self.registry.detectors[model].layout, home.sensors)
                self._scheduler.note(home, stream, self.registry.detectors[model])
        except Exception as error:
            self.fail(home.name, error)

    def use(self, registry: ModelRegistry) -> None:
        """Changes models, straight after a `collect`. Histories, lessons and open alerts carry over."""
        self.registry, self._scheduler = registry, Scheduler(self.timing, self.fail)
        for home in list(self.homes.values()):
            self.restore(home)

    def forget(self, names: Iterable[str]) -> None:
        """Straight after a `collect`."""
        for name in names:
            self._wall_timers.pop(name, None)
            if home := self.homes.pop(name, None):
                self._scheduler.forget(home)

    def fail(self, name: str, error: Exception) -> None:
        """Drops a home that can no longer be trusted, and reports it in the output."""
        self.output.failed.setdefault(name, error)
        self.forget([name])

    def home(self, name: str) -> Home | None:
        """The home, to be changed and then saved. None if it is new and there is no room."""
        if name not in self.homes:
            if len(self.homes) >= self._max_homes:
                return None
            self.homes[name] = home = Home(name)
            home.sensors = self.registry.router.sensor_map(name, home.profile.sensors)
            home.rule_book = self._rule_book
        self.output.changed.add(name)
        return self.homes[name]

    def listen(self, now_ms: int, has_caught_up: bool = False) -> None:
        """Says that the service is running. Any long wait since it last had caught up is its own downtime."""
        facility = self.facility
        if not self.timing.live:
            return
        if not facility.ticked_ms:
            facility.ticked_ms = max((home.heard_ms for home in self.homes.values()), default=now_ms)
            self.output.facility_changed = True
        if downtime := facility.come_back(now_ms):
            for home in self.homes.values():
                if own := [stream for model, stream in home.streams.items() if model in self.registry.ambient]:
                    offset_ms = min(stream.clock.delay.offset_ms for stream in own)
                    home.hearing.add_downtime(downtime[0] - offset_ms, downtime[1] - offset_ms)
                    self.output.changed.add(home.name)
        self.output.facility_changed |= facility.is_behind
        if has_caught_up and facility.wants_tick(now_ms):
            facility.catch_up(now_ms, self._facility_alerts())
            self.output.facility_changed = True

    def feed(self, events: Events, now_ms: int) -> list[Rejection]:
        """Takes events in their order of arrival, at the wall time `now_ms`. Returns what it refused."""
        earlier = len(self.output.rejections)
        intake = Intake(self.registry, self.timing, self.facility, self._scheduler, self.output, now_ms)
        is_used = self._report(intake, events)
        events, by_model, ignored = self._route(events)
        unknown = ~ignored
        for model, own in by_model.items():
            if own.any():
                unknown &= ~own
                self._feed_model(intake, self.registry.detectors[model], events.take(own), is_used[own])
        ignored, unknown = ignored | (unknown & is_used), unknown & ~is_used
        if ignored.any():
            self._pass_on_ignored(intake, events.take(ignored))
        if unknown.any():
            for event in events.take(unknown).tolist():
                self._reject(intake, "unknown_sensor", event)
        for code in np.unique(events.home.codes).tolist():
            if home := self.homes.get(events.home.names[code]):
                home.heard_ms = now_ms
                try:
                    self._set_wall_timer(home, intake.announce(home))
                except Exception as error:
                    self.fail(home.name, error)
        self._scheduler.fill()
        return self.output.rejections[earlier:]

    def _report(self, intake: Intake, events: Events) -> Flags:
        """Gives the events of which a rule has made use."""
        is_used = np.zeros(len(events), bool)
        for code, rows in group_rows(events.home.codes):
            if home := self.home(events.home.names[code]):
                try:
                    for sensor in intake.report(home, events, rows):
                        is_used[rows] |= events.sensor.codes[rows] == sensor
                except Exception as error:
                    self.fail(home.name, error)
        return is_used

    def _sensors_of(self, name: str) -> SensorMap:
        return self.homes[name].sensors if name in self.homes else self.registry.router.sensor_map(name)

    def _models_of(self, name: str) -> Collection[str]:
        return self.homes[name].streams if name in self.homes else ()

    def _route(self, events: Events) -> Routes:
        return self.registry.router.route(events, self._sensors_of, self._models_of)

    def _pass_on_ignored(self, intake: Intake, events: Events) -> None:
        for code, rows in group_rows(events.home.codes):
            if home := self.home(events.home.names[code]):
                try:
                    intake.ignore(home, events.take(rows))
                except Exception as error:
                    self.fail(home.name, error)

    def _feed_model(self, intake: Intake, detector: Detector, events: Events, is_used: Flags) -> None:
        try:
            read = read_events(events, detector.layout, self._sensors_of)
        except Exception as error:
            homes = list(group_rows(events.home.codes))
            if len(homes) == 1:
                self.fail(events.home.names[homes[0][0]], error)
            else:
                for _, rows in homes:
                    self._feed_model(intake, detector, events.take(rows), is_used[rows])
            return
        for row in np.flatnonzero(read.refused & ~(is_used & (read.sensor == OWN))).tolist():
            reason = f"is not one that this sensor reports; expected {read.expected(row)}"
            self._reject(intake, "bad_value", events.take(slice(row, row + 1)).tolist()[0], reason)
        heard = read.heard
        for code, group in group_rows(events.home.codes[heard]):
            if home := self.home(events.home.names[code]):
                try:
                    intake.take(home, detector, read, heard[group])
                except Exception as error:
                    self.fail(home.name, error)
            else:
                self.output.rejections += [reject("limit", event) for event in events.take(heard[group]).tolist()]

    def _reject(self, intake: Intake, cause: Cause, event: Event, reason: str = "") -> None:
        if not (home := self.home(event[0])):
            self.output.rejections.append(reject(cause, event, reason))
            return
        try:
            intake.reject(home, cause, event, reason)
        except Exception as error:
            self.fail(home.name, error)

    def _set_wall_timer(self, home: Home, context: HomeContext) -> None:
        if self.timing.live and (due_ms := home.rules.due_at(context, "wall")):
            self._wall_timers[home.name] = due_ms
        else:
            self._wall_timers.pop(home.name, None)

    def tick(self, now_ms: int) -> None:
        """Says that every event which arrived by `now_ms` has been fed, so that a quiet home is really quiet."""
        if not self.timing.live:
            return
        for name in [name for name, due_ms in self._wall_timers.items() if due_ms <= now_ms]:
            self._ring(self.homes[name], now_ms)
        for model, detector in self.registry.detectors.items():
            hop_ms, latest_ms = detector.layout.window.hop_ms, now_ms - self.timing.grace_ms
            # Most homes have closed their latest window already, and this is a tenth of the cost of asking.
            behind = [
                (home, stream)
                for home in self.homes.values()
                if (stream := home.streams.get(model))
                and stream.clock.closed_ms < latest_ms - (latest_ms - stream.offset_ms) % hop_ms
            ]
            for home, stream in behind:
                if not self._may_resend(home, stream, now_ms) and stream.idle(now_ms, self.timing, detector.layout):
                    self._scheduler.note(home, stream, detector)
                    self.output.changed.add(home.name)
        self._scheduler.fill()

    def _ring(self, home: Home, now_ms: int) -> None:
        try:
            context = home.context(home.main_model(self.registry), self.facility, self.output.alerts)
            if (home.rules.due_at(context, "wall") or now_ms + 1) <= now_ms:
                home.rules.pass_time(context, "wall", now_ms)
                self.output.changed.add(home.name)
            self._set_wall_timer(home, context)
        except Exception as error:
            self.fail(home.name, error)

    def _may_resend(self, home: Home, stream: HomeStream, now_ms: int) -> bool:
        """Whether the hub, unheard since our downtime, has yet to have its chance."""
        facility = self.facility
        if stream.clock.heard_ms >= facility.back_ms:
            return False
        chance_ms = max(RESEND_MS, home.hearing.patience_ms) + stream.clock.delay.interval_ms
        return now_ms < facility.downtimes[-1][1] + chance_ms

    def census(self, time_ms: int, heard: int) -> None:
        """Takes how many of the whole facility's homes were heard lately."""
        if self.facility.could_count(time_ms):
            self.facility.census.count(time_ms, heard, self._facility_alerts())
            self.output.facility_changed = True

    def _facility_alerts(self) -> AlertManager:
        zone = next(iter(self.registry.detectors.values())).layout.zone
        messages = self.output.alerts if self._leads else []
        return AlertManager(Author(FACILITY, None, zone, "", ""), self.facility.open, messages)

    def collect(self) -> Output:
        """Scores one batch of windows, and hands over all output since the last call."""
        self._scheduler.fill()
        output = self.output
        output.changed |= self._scheduler.unobserved
        for batch in self._scheduler.take_batches():
            scored, first_row = Scored(batch, self._score), 0
            for run in batch.runs:
                try:
                    Pipeline(run, scored, self.registry, self.facility, output).observe(first_row)
                except ClanError:  # The model's device is away, which is no fault of this home's.
                    raise
                except Exception as error:
                    self.fail(run.home.name, error)
                first_row += len(run.ends)
        if output.failed:
            self.forget(output.failed)
            output.drop_failed()
        self.output = Output()
        return output

    def run(self, events: Events, now_ms: int) -> Iterator[Output]:
        """Streams a whole recording, in time order. Here any home's error is raised."""
        installed = np.zeros(len(events), bool)
        for model, own in self._route(events).own.items():
            if model in self.registry.ambient:
                installed |= own
        homes = events.home.codes[installed]
        pending = censuses(homes, events.time_ms[installed])[::-1] if len(homes) and np.ptp(homes) else []
        size = _FEED_EVENTS if events.block is None else _FEED_BLOCKS
        for start in range(0, len(events), size):
            part = events.take(slice(start, start + size))
            while pending and pending[-1][0] <= part.time_ms[-1]:
                self.census(*pending.pop())
            self.feed(part, now_ms)
            yield self._collect_or_raise()
            while self.busy:
                yield self._collect_or_raise()

    def _collect_or_raise(self) -> Output:
        output = self.collect()
        for error in output.failed.values():
            raise error
        return output
