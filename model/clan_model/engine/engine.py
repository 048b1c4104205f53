"""The one engine behind every door: events in; results, alerts and rejections out."""

from collections.abc import Iterable, Iterator
from zoneinfo import ZoneInfo

import numpy as np

from clan_model.adaptation.home_bank import Memory, Score
from clan_model.alerts.manager import Author, Desk
from clan_model.alerts.outage import FACILITY, Census, Pulse, censuses
from clan_model.core.arrays import Ints, group_rows
from clan_model.core.messages import Cause, Rejection
from clan_model.engine.batches import Batch, Run
from clan_model.engine.home_stream import Track
from clan_model.engine.output import Output
from clan_model.engine.pipeline import Observer, Scored
from clan_model.engine.state import Home
from clan_model.events.events import Event, Events
from clan_model.events.readings import Readings, read_events
from clan_model.events.rejections import reject
from clan_model.scoring.detector import Detector
from clan_model.scoring.registry import ModelRegistry
from clan_model.windows.grid import grid_offset_ms
from clan_model.windows.log import EventLog
from clan_model.windows.watermark import Timing

BATCH_WINDOWS = 1_024
MAX_HOMES = 20_000
MAX_UNKNOWN_SENSORS = 50
"""Per home. Further names are counted together."""

_FEED_EVENTS = 20_000
_FEED_BLOCKS = 1_000


class Engine:
    """Call `feed` or `tick`, then `collect` while `busy`. When the engine is not busy, `collect` may wait.

    The output is the same however often it is collected. The homes may be saved after any `collect`.
    """

    def __init__(
        self, registry: ModelRegistry, timing: Timing, score: Score = Detector.score, max_homes: int = MAX_HOMES
    ) -> None:
        self.homes: dict[str, Home] = {}
        self.registry = registry
        self._timing, self._score, self._max_homes = timing, score, max_homes
        self._due: dict[str, dict[str, Track]] = {}
        self._batches: dict[str, Batch] = {}
        self._room = BATCH_WINDOWS
        self._output = Output()

    @property
    def busy(self) -> bool:
        """Whether closed windows are waiting for room in the batch."""
        return any(self._due.values())

    def restore(self, home: Home) -> None:
        self.homes[home.name] = home
        for model, track in home.tracks.items():
            if detector := self.registry.detectors.get(model):
                track.adopt(detector.layout)
                self._note_if_due(detector, track)

    def use(self, registry: ModelRegistry) -> None:
        """Changes models, straight after a `collect`. Histories, lessons and open alerts carry over."""
        self.registry, self._due = registry, {}
        for home in self.homes.values():
            self.restore(home)

    def forget(self, names: Iterable[str]) -> None:
        """Straight after a `collect` that left the engine idle."""
        for name in names:
            self.homes.pop(name, None)

    def home(self, name: str) -> Home | None:
        """The home, to be changed and then saved. None if it is new and there is no room."""
        if name not in self.homes:
            if len(self.homes) - (FACILITY in self.homes) >= self._max_homes and name != FACILITY:
                return None
            self.homes[name] = Home(name)
        self._output.changed.add(name)
        return self.homes[name]

    def feed(self, events: Events, now_ms: int) -> list[Rejection]:
        """Takes events in their order of arrival, at the wall time `now_ms`. Returns what it refused."""
        earlier = len(self._output.rejections)
        unknown = np.ones(len(events), bool)
        for model, own in self.registry.route(events).items():
            if own.any():
                unknown &= ~own
                self._feed_model(self.registry.detectors[model], events.take(own), now_ms)
        if unknown.any():
            for event in events.take(unknown).tolist():
                self._reject("unknown_sensor", event)
        for code in np.unique(events.home.codes).tolist():
            if home := self.homes.get(events.home.names[code]):
                home.heard_ms = now_ms
        self._cut_due()
        return self._output.rejections[earlier:]

    def tick(self, now_ms: int) -> None:
        """Says that every event which arrived by `now_ms` has been fed, so that silence is real."""
        if not self._timing.live:
            return
        for model, detector in self.registry.detectors.items():
            hop_ms, latest_ms = detector.layout.window.hop_ms, now_ms - self._timing.grace_ms
            for home in self.homes.values():
                # Most homes have closed their latest window already, and this is a tenth of the cost of asking.
                if (
                    (track := home.tracks.get(model))
                    and track.clock.closed_ms < latest_ms - (latest_ms - track.offset_ms) % hop_ms
                    and track.idle(now_ms, self._timing, detector.layout)
                ):
                    self._note_if_due(detector, track)
        self._cut_due()

    def census(self, time_ms: int, heard: int, announce: bool = True) -> None:
        """Takes how many of the whole facility's homes were heard lately. Of several engines, one announces."""
        facility = self.home(FACILITY)
        assert facility
        facility.census, facility.heard_ms = facility.census or Census(), time_ms
        zone: ZoneInfo = next(iter(self.registry.detectors.values())).layout.zone
        desk = Desk(Author(FACILITY, None, zone, "", ""), facility.open, [], self._output.alerts if announce else [])
        facility.census.count(time_ms, heard, desk)

    def collect(self) -> Output:
        """Scores one batch of windows, and hands over all output since the last call."""
        self._cut_due()
        output, facility = self._output, self.homes.get(FACILITY)
        outages = facility.census.spans if facility and facility.census else []
        for batch in self._batches.values():
            scored, first = Scored(batch, self._score), 0
            for run in batch.runs:
                Observer(run, scored, outages, output).observe(first)
                first += len(run.ends)
        self._output, self._batches, self._room = Output(), {}, BATCH_WINDOWS
        return output

    def run(self, events: Events, now_ms: int) -> Iterator[Output]:
        """Streams a whole recording, in time order."""
        fixed = np.zeros(len(events), bool)
        for model, own in self.registry.route(events).items():
            fixed |= own & (model in self.registry.ambient)
        homes = events.home.codes[fixed]
        pending = censuses(homes, events.time_ms[fixed])[::-1] if len(homes) and np.ptp(homes) else []
        size = _FEED_EVENTS if events.block is None else _FEED_BLOCKS
        for start in range(0, len(events), size):
            part = events.take(slice(start, start + size))
            while pending and pending[-1][0] <= part.time_ms[-1]:
                self.census(*pending.pop())
            self.feed(part, now_ms)
            yield self.collect()
            while self.busy:
                yield self.collect()

    def _feed_model(self, detector: Detector, events: Events, now_ms: int) -> None:
        read = read_events(events, detector.layout)
        for row in np.flatnonzero(read.refused).tolist():
            self._reject("bad_value", events.take(slice(row, row + 1)).tolist()[0], read.expected(row))
        heard = np.flatnonzero(~np.isnan(read.reading) | read.is_beat)
        for code, group in group_rows(events.home.codes[heard]):
            if home := self.home(events.home.names[code]):
                self._feed_home(detector, home, read, heard[group], now_ms)
            else:
                self._output.rejections += [reject("limit", event) for event in events.take(heard[group]).tolist()]

    def _feed_home(self, detector: Detector, home: Home, read: Readings, rows: Ints, now_ms: int) -> None:
        layout = detector.layout
        if (track := home.tracks.get(detector.name)) is None:
            if read.is_beat[rows].all() and len(self.registry.models_for(home.name, "heartbeat")) > 1:
                return  # It does not say which kit the home has.
            offset_ms, log = grid_offset_ms(home.name, layout.window), EventLog.empty(len(layout.sensors))
            track = home.tracks[detector.name] = Track(home.name, offset_ms, layout.signatures, log)
        if detector.name not in home.profile.memories:
            home.profile.memories[detector.name] = Memory(home.profile.is_reset or home.name not in detector.homes)
            self._output.profiles.add(home.name)
        if track.held:
            read, track.held = read_events(Events.of(track.held + read.events.take(rows).tolist()), layout), []
            rows = np.flatnonzero(~np.isnan(read.reading) | read.is_beat)
        rows, refused = track.take(read, rows, now_ms, self._timing)
        for cause, own in refused:
            for event in read.events.take(own).tolist():
                self._reject(cause, event)
        if track.pulse or (read.has_beats and read.is_beat[rows].any()):
            track.pulse = track.pulse or Pulse()
            track.pulse.hear(read.events.time_ms[rows], read.is_beat[rows], home.desk(detector, self._output.alerts))
        self._note_if_due(detector, track)

    def _reject(self, cause: Cause, event: Event, detail: str = "") -> None:
        self._output.rejections.append(reject(cause, event, detail))
        if home := self.home(event[0]):
            home.rejected[cause] = home.rejected.get(cause, 0) + 1
            if cause == "unknown_sensor":
                counts = home.unknown_sensors
                name = event[1] if event[1] in counts or len(counts) < MAX_UNKNOWN_SENSORS else "(others)"
                counts[name] = counts.get(name, 0) + 1

    def _note_if_due(self, detector: Detector, track: Track) -> None:
        if track.next_end_ms(detector.layout) <= track.clock.watermark_ms:
            self._due.setdefault(detector.name, {})[track.home] = track
            self._output.changed.add(track.home)

    def _cut_due(self) -> None:
        for model, due in self._due.items():
            detector, runs = self.registry.detectors[model], []
            while due and self._room:
                name, track = due.popitem()
                ends, revisions = track.close(self._room, detector.layout)
                self._room -= len(ends)
                self._note_if_due(detector, track)
                self._output.changed.add(name)
                runs.append(Run(self.homes[name], track, ends, revisions, track.clock.closed_ms))
            if runs:
                self._batches.setdefault(model, Batch(detector)).add(runs)
                for run in runs:
                    run.track.prune(self._timing, detector.layout)
