"""Gives one home its share of a delivery: logs the events, rejects what it must, and tells the home's rules."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from clan_model.adaptation.home_bank import HomeBank
from clan_model.alerts.arrived import Arrived
from clan_model.alerts.context import Arrival, HomeContext, Refusal
from clan_model.care.hearing import Gap
from clan_model.core.arrays import Ints
from clan_model.core.messages import Cause
from clan_model.core.times import LATEST_MS
from clan_model.engine.facility import Facility
from clan_model.engine.home_stream import HomeStream
from clan_model.engine.output import Output
from clan_model.engine.scheduler import Scheduler
from clan_model.engine.state import Home
from clan_model.events.events import Event, Events, Names
from clan_model.events.kit import MAX_OWN_SENSORS
from clan_model.events.readings import OWN, Readings, read_events
from clan_model.events.rejections import reject
from clan_model.events.sensor_map import MAX_OWN_ROWS
from clan_model.scoring.detector import Detector
from clan_model.scoring.registry import ModelRegistry, judges
from clan_model.windows.modality import modality_of
from clan_model.windows.watermark import FUTURE_TOLERANCE_MS, Timing

MAX_UNKNOWN_SENSORS = 50
"""Per home. Further names are counted together."""

_BEFORE_RESET = "is from before the home was reset for a new resident"
_TOO_MANY_SENSORS = f"is past the limit of {MAX_OWN_SENSORS} in one home that the model does not know by name"


@dataclass
class Intake:
    """For one delivery, at the wall time `now_ms`."""

    registry: ModelRegistry
    timing: Timing
    facility: Facility
    scheduler: Scheduler
    output: Output
    now_ms: int
    _arrivals: dict[str, list[Arrival]] = field(default_factory=dict)

    def report(self, home: Home, events: Events, rows: Ints) -> list[int]:
        """Gives the rules the home's events as they came. Says which sensors are of use even if no model reads them."""
        until_ms = self.now_ms + FUTURE_TOLERANCE_MS if self.timing.live else LATEST_MS
        arrived = Arrived(events, rows, home.sensors, home.since_ms, self.now_ms, until_ms)
        context = self._context(home)
        for rule in home.rules.having("on_events"):
            rule.on_events(context, arrived)
        if arrived.read:
            home.wake(self.registry)
        # Where no model reads a detector of movement, part of the home is not watched, which carers must be told.
        infos = {
            code: arrived.sensors[code] for code in arrived.read if arrived.sensors[code].sensor not in arrived.unclear
        }
        return [code for code, info in infos.items() if not info.has_type or info.type not in ("motion", "presence")]

    def take(self, home: Home, detector: Detector, read: Readings, rows: Ints) -> None:
        """Takes the home's events for one model, in their order of arrival."""
        layout = detector.layout
        if home.since_ms:
            earlier = read.events.time_ms[rows] < home.since_ms
            for event in read.events.take(rows[earlier]).tolist():
                self._count_rejection(home, "late", event, _BEFORE_RESET)
            rows = rows[~earlier]
        if not len(rows) or not (stream := self._stream_for(home, detector, read, rows)):
            return
        if stream.held:
            events, stream.held = Events.of(stream.held + read.events.take(rows).tolist()), []
            read = read_events(events, layout, lambda _: home.sensors)
            rows = read.heard
        if read.has_own and not len(rows := self._number_own(home, stream, read, rows)):
            return
        if layout.is_open:  # Its own sensors may be those of other homes.
            heard = set(read.sensor[rows].tolist()).intersection(range(len(layout.sensors)))
            self._list_sensors(home, (layout.sensors[at].name for at in sorted(heard)))
        if self.timing.live and modality_of(layout).is_dense:
            while (step := stream.find_step_back(read, rows)) is not None:
                if step:
                    self._log(home, stream, read, rows[:step])
                self.scheduler.finish(home, stream, detector)
                rows = rows[step:]
                stream.step_back(int(read.events.time_ms[rows[0]]), layout)
        self._log(home, stream, read, rows)
        self.scheduler.note(home, stream, detector)

    def _number_own(self, home: Home, stream: HomeStream, read: Readings, rows: Ints) -> Ints:
        known = len(stream.kit.own)
        stream.number_own(read, rows)
        self._list_sensors(home, (signature[0] for signature in stream.kit.own[known:]))
        is_surplus = read.sensor[rows] == OWN
        for event in read.events.take(rows[is_surplus]).tolist():
            self.reject(home, "unknown_sensor", event, _TOO_MANY_SENSORS)
        return np.compress(~is_surplus, rows)

    def _list_sensors(self, home: Home, names: Iterable[str]) -> None:
        listed = home.profile.other_sensors
        for name in names:
            if name not in listed and len(listed) < MAX_OWN_ROWS:
                listed.append(name)
                self.output.profiles.add(home.name)

    def ignore(self, home: Home, events: Events) -> None:
        """They are not rejected, but the rules must know of a home that has sent nothing else."""
        self._list_sensors(home, dict.fromkeys(events.sensor.tolist()))
        context = self._context(home)
        for rule in home.rules.having("on_ignored"):
            rule.on_ignored(context, events)
        if self.timing.live and not home.hearing.usable_ms:
            for _, sensor, time_ms, _ in events.tolist():
                self._refuse(home, Refusal(self.now_ms, time_ms, sensor, "unknown_sensor", is_from_hub=False))

    def _stream_for(self, home: Home, detector: Detector, read: Readings, rows: Ints) -> HomeStream | None:
        if detector.name not in home.streams:
            if read.is_beat[rows].all() and len(self.registry.models_for(home.name, "heartbeat")) > 1:
                return None  # A heartbeat does not say which kit the home has.
            home.streams[detector.name] = HomeStream.of(home.name, detector.layout, home.sensors)
            home.streams[detector.name].is_judged = judges(detector, home.name)
        if detector.name not in home.profile.banks:
            home.profile.banks[detector.name] = HomeBank(home.profile.is_reset or home.name not in detector.homes)
            self.output.profiles.add(home.name)
        return home.streams[detector.name]

    def _log(self, home: Home, stream: HomeStream, read: Readings, rows: Ints) -> None:
        downtime = self.facility.downtimes[-1] if self.facility.downtimes else (0, 0)
        rows, refused, skipped = stream.take(read, rows, self.now_ms, self.timing, downtime)
        is_from_hub = modality_of(read.layout).is_installed
        for cause, own in refused:
            for event in read.events.take(own).tolist():
                self.reject(home, cause, event, is_from_hub=is_from_hub)
        if not len(rows):
            return
        time_ms, is_beat = read.events.time_ms[rows], read.is_beat[rows]
        kit = stream.kit
        is_all_read = not kit.own or read.layout.is_open
        if not is_beat.all() and (is_all_read or (kit.matches[read.sensor[rows[~is_beat]]] >= 0).any()):
            home.hearing.usable_ms = self.now_ms
        if is_from_hub and home.hearing.gaps:
            is_movement = np.isin(read.sensor[rows], kit.moving) & (read.reading[rows] >= 0)
            home.hearing.fill(time_ms, int(time_ms[is_movement].max(initial=0)))
        if is_from_hub:
            for start_ms, end_ms in skipped:
                home.hearing.add(Gap(start_ms, end_ms, "clock"))
        allowance_ms = stream.clock.delay.interval_ms + self.timing.grace_ms if self.timing.live else None
        arrival = Arrival(self.now_ms, time_ms, read.events.sensor.take(rows), is_beat, is_from_hub, allowance_ms)
        self._arrivals.setdefault(home.name, []).append(arrival)

    def announce(self, home: Home) -> HomeContext:
        """Tells the rules what was accepted. A hub's events come as one, whichever models took them."""
        context, arrivals = self._context(home), self._arrivals.pop(home.name, [])
        if len(from_hub := [arrival for arrival in arrivals if arrival.is_from_hub]) > 1:
            arrivals = [_joined(from_hub), *(arrival for arrival in arrivals if not arrival.is_from_hub)]
        for rule in home.rules.having("on_arrival"):
            for arrival in arrivals:
                rule.on_arrival(context, arrival)
        return context

    def reject(self, home: Home, cause: Cause, event: Event, reason: str = "", is_from_hub: bool = False) -> None:
        self._count_rejection(home, cause, event, reason)
        if self.timing.live:
            self._refuse(home, Refusal(self.now_ms, event[2], event[1], cause, is_from_hub))

    def _refuse(self, home: Home, refusal: Refusal) -> None:
        context = self._context(home)
        for rule in home.rules.having("on_refusal"):
            rule.on_refusal(context, refusal)

    def _count_rejection(self, home: Home, cause: Cause, event: Event, reason: str) -> None:
        self.output.rejections.append(reject(cause, event, reason))
        home.rejected[cause] = home.rejected.get(cause, 0) + 1
        if cause == "unknown_sensor":
            counts, sensor = home.unknown_sensors, event[1]
            name = sensor if sensor in counts or len(counts) < MAX_UNKNOWN_SENSORS else "(others)"
            counts[name] = counts.get(name, 0) + 1
            if name == sensor:
                self._list_sensors(home, [sensor])

    def _context(self, home: Home) -> HomeContext:
        return home.context(home.main_model(self.registry), self.facility, self.output.alerts)


def _joined(arrivals: list[Arrival]) -> Arrival:
    return arrivals[0]._replace(
        time_ms=np.concatenate([arrival.time_ms for arrival in arrivals]),
        sensor=Names.of(name for arrival in arrivals for name in arrival.sensor.tolist()),
        is_beat=np.concatenate([arrival.is_beat for arrival in arrivals]),
    )
