"""The one engine behind every door: events in; results, alerts and rejections out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from clan_model.arrays import Floats, Ints, group_rows
from clan_model.catalogue import Catalogue
from clan_model.clock import Timing
from clan_model.detector import Detector, Scores
from clan_model.eventlog import EventLog
from clan_model.events import Event, Events
from clan_model.homes import Home, Track
from clan_model.messages import Alert, Cause, Rejection, Result
from clan_model.readings import read_events
from clan_model.rejections import reject
from clan_model.results import describe
from clan_model.windows import Signals, grid_offset_ms

BATCH_WINDOWS = 1_024
MAX_HOMES = 20_000
MAX_UNKNOWN_SENSORS = 50
"""Per home. Further names are counted together."""

_FEED_EVENTS = 20_000

Score = Callable[[Detector, Floats], Scores]


@dataclass
class Output:
    results: list[Result] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)
    """The homes whose state must be saved."""


@dataclass
class _Cut:
    """Windows that await their scores: a run of each track's, one after another."""

    arrays: list[Floats] = field(default_factory=list)
    runs: list[tuple[Track, Ints, list[int]]] = field(default_factory=list)


class Engine:
    """Call `feed` or `tick`, then `collect` while `busy`. When the engine is not busy, `collect` may wait.

    The output is the same however often it is collected. The homes may be saved after any `collect`.
    """

    def __init__(
        self, catalogue: Catalogue, timing: Timing, score: Score = Detector.score, max_homes: int = MAX_HOMES
    ) -> None:
        self.homes: dict[str, Home] = {}
        self.catalogue = catalogue
        self._timing, self._score, self._max_homes = timing, score, max_homes
        self._due: dict[str, dict[str, Track]] = {}
        self._cuts: dict[str, _Cut] = {}
        self._room = BATCH_WINDOWS
        self._output = Output()

    @property
    def busy(self) -> bool:
        """Whether closed windows are waiting for room in the batch."""
        return any(self._due.values())

    def restore(self, home: Home) -> None:
        self.homes[home.name] = home
        for model, track in home.tracks.items():
            if detector := self.catalogue.detectors.get(model):
                track.adopt(detector.layout)
                self._note_if_due(detector, track)

    def use(self, catalogue: Catalogue) -> None:
        """Changes models, straight after a `collect`. Histories and open alerts carry over."""
        self.catalogue, self._due = catalogue, {}
        for home in self.homes.values():
            self.restore(home)

    def forget(self, names: Iterable[str]) -> None:
        """Straight after a `collect` that left the engine idle."""
        for name in names:
            self.homes.pop(name, None)

    def feed(self, events: Events, now_ms: int) -> list[Rejection]:
        """Takes events in their order of arrival, at the wall time `now_ms`. Returns what it refused."""
        earlier = len(self._output.rejections)
        unknown = np.ones(len(events), bool)
        for model, own in self.catalogue.route(events).items():
            unknown &= ~own
            self._feed_model(self.catalogue.detectors[model], events.take(own), now_ms)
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
        for model, detector in self.catalogue.detectors.items():
            for home in self.homes.values():
                if (track := home.tracks.get(model)) and track.idle(now_ms, self._timing, detector.layout):
                    self._note_if_due(detector, track)
        self._cut_due()

    def collect(self) -> Output:
        """Scores one batch of windows, and hands over all output since the last call."""
        self._cut_due()
        output = self._output
        for model, cut in self._cuts.items():
            detector = self.catalogue.detectors[model]
            windows = [
                (track.home, end, revision)
                for track, ends, revisions in cut.runs
                for end, revision in zip(ends.tolist(), revisions, strict=True)
            ]
            results = describe(detector, self._score(detector, np.concatenate(cut.arrays)), windows)
            output.results += results
            at = 0
            for track, ends, _ in cut.runs:
                own, at = results[at : at + len(ends)], at + len(ends)
                track.latest = own[-1]
                output.alerts += track.watch.advance(ends, own, detector.manifest.alert_rule, detector.layout)
        self._output, self._cuts, self._room = Output(), {}, BATCH_WINDOWS
        return output

    def run(self, events: Events, now_ms: int) -> Iterator[Output]:
        """Streams a whole recording."""
        for start in range(0, len(events), _FEED_EVENTS):
            self.feed(events.take(slice(start, start + _FEED_EVENTS)), now_ms)
            yield self.collect()
            while self.busy:
                yield self.collect()

    def _home(self, name: str) -> Home | None:
        if name not in self.homes:
            if len(self.homes) >= self._max_homes:
                return None
            self.homes[name] = Home(name)
        self._output.changed.add(name)
        return self.homes[name]

    def _feed_model(self, detector: Detector, events: Events, now_ms: int) -> None:
        layout = detector.layout
        read = read_events(events, layout)
        for event in events.take(read.refused).tolist():
            self._reject("bad_value", event, layout.sensors[layout.find(event[1])].expects)
        usable = np.flatnonzero(~np.isnan(read.reading))
        for code, group in group_rows(events.home.codes[usable]):
            rows = usable[group]
            if (home := self._home(events.home.names[code])) is None:
                self._output.rejections += [reject("limit", event) for event in events.take(rows).tolist()]
                continue
            if (track := home.tracks.get(detector.name)) is None:
                offset_ms, log = grid_offset_ms(home.name, layout.window), EventLog.empty(len(layout.sensors))
                track = home.tracks[detector.name] = Track(home.name, offset_ms, layout.signatures, log)
            readings = read.sensor[rows], events.time_ms[rows], read.reading[rows]
            for cause, event in track.take(*readings, now_ms, self._timing, layout):
                self._reject(cause, event)
            self._note_if_due(detector, track)

    def _reject(self, cause: Cause, event: Event, detail: str = "") -> None:
        self._output.rejections.append(reject(cause, event, detail))
        if home := self._home(event[0]):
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
            detector, runs = self.catalogue.detectors[model], []
            while due and self._room:
                _, track = due.popitem()
                ends, revisions = track.close(self._room, detector.layout)
                self._room -= len(ends)
                self._note_if_due(detector, track)
                self._output.changed.add(track.home)
                if len(ends):
                    runs.append((track, ends, revisions))
            if runs:
                tracks, all_ends, _ = zip(*runs, strict=True)
                log = np.repeat(np.arange(len(runs)), [len(ends) for ends in all_ends])
                signals = Signals([track.log for track in tracks], detector.layout)
                cut = self._cuts.setdefault(model, _Cut())
                cut.arrays.append(signals.cut(log, np.concatenate(all_ends)))
                cut.runs += runs
                for track in tracks:
                    track.prune(self._timing, detector.layout)
