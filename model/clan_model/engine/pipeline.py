"""Takes one home through its scored windows in order: results, rules, and what it learns from them.

It learns as each window passes, so how windows are batched changes nothing.
"""

from collections import deque

import numpy as np

from clan_model.adaptation.exemplars import Evidence, Exemplar
from clan_model.adaptation.groups import SAME_GROUP, join_group
from clan_model.adaptation.recent import Sketch
from clan_model.alerts.context import Activity, Sighting
from clan_model.alerts.novel_activity import LISTED_TIMES
from clan_model.care.presence import PLAIN_ACTIVITIES, Use
from clan_model.core.arrays import Floats
from clan_model.core.messages import Alert, Result
from clan_model.core.times import DAY_MS, LATEST_MS, to_ms
from clan_model.engine.batches import Run, Scored
from clan_model.engine.facility import Facility
from clan_model.engine.output import Output
from clan_model.engine.results import doubtful_channels, judge, without_channels
from clan_model.engine.timeline import Timeline
from clan_model.events.layout import SWITCHES
from clan_model.scoring.registry import ModelRegistry, judges
from clan_model.windows.modality import modality_of
from clan_model.windows.signals import Used

_DENSE_EVIDENCE = 32
"""After this many of an episode's windows, ever fewer are kept."""
_KEPT_SILENCES = 100
_TRUSTED_HOPS = 2
"""So many windows after a gap begins still show what happened just before it."""


class Pipeline:
    """For one run. To the rules it is the `Window` that is passing."""

    result: Result
    end_ms: int
    _row: int
    _score: float

    def __init__(self, run: Run, scored: Scored, registry: ModelRegistry, facility: Facility, output: Output) -> None:
        self._run, self._scored, self._output = run, scored, output
        self._home, self._stream = run.home, run.stream
        self._detector = detector = scored.batch.detector
        self._bank = run.home.profile.banks[detector.name]
        self._context = run.home.context(detector, facility, output.alerts)
        self.modality = modality_of(detector.layout)
        self.release = detector.manifest.alert_rule.release
        self._motions = deque(run.motions)
        self._last_unusual: int | None = None
        self._overtaken_ms = LATEST_MS
        self._timeline = self._open_timeline(registry) if self.modality.is_installed else None
        self._gaps = run.home.hearing.gaps if self.modality.is_installed else []

    def _open_timeline(self, registry: ModelRegistry) -> Timeline:
        kits, until_ms = [self._stream.kit], LATEST_MS
        for model, other in self._home.streams.items():
            if other is not self._stream and model in registry.ambient:
                kits.append(other.kit)
                if other.last_event_ms >= other.told_ms:
                    until_ms = min(until_ms, other.told_ms)
                if other.last_event_ms > self._stream.last_event_ms:
                    self._overtaken_ms = self._stream.last_event_ms
        return Timeline(self._home, self._context, kits, until_ms, self._output)

    def observe(self, first_row: int) -> None:
        """The run's windows are the batch's from this row on."""
        run, stream, rules, context = self._run, self._stream, self._home.rules, self._context
        self._adopt()
        ends = run.ends.tolist()
        if run.has_stepped_back or (ends and ends[0] <= stream.seen_ms):
            for rule in rules.having("on_reopen"):
                rule.on_reopen(context, ends[0] if ends else run.closed_ms, run.has_stepped_back)
        if ends:
            if not stream.first_ms:
                self._start(ends[0], first_row)
            self._observe_windows(ends, first_row)
            stream.seen_ms, stream.latest = ends[-1], self._output.results[-1]
        self._pass_motions(LATEST_MS)

        stream.told_ms, stream.has_timers = run.closed_ms, rules.pass_time(context, "windows", run.closed_ms)
        if not stream.has_timers:
            stream.last_unusual = None
        elif self._last_unusual is not None:
            stream.last_unusual = self._exemplar(self._last_unusual)
        if self._timeline:
            stream.has_timers |= self._timeline.pass_time(run.closed_ms)

    def _adopt(self) -> None:
        self._stream.is_judged = judges(self._detector, self._home.name)
        if not self._stream.is_judged:
            return
        if self._bank.version != self._detector.version:
            self._stream.learner.start_over()
            if self._detector.layout.is_open:  # It was trained on whoever lives there now, or not on this home.
                self._bank.is_new = self._home.name not in self._detector.homes
        if self._bank.adopt(self._detector, self._scored.score, self._home.sensors):
            self._output.profiles.add(self._home.name)

    def _start(self, end_ms: int, row: int) -> None:
        self._stream.first_ms = end_ms
        if self._timeline and self._stream.kit.moving:
            for rule in self._home.rules.having("on_start"):
                rule.on_start(self._context, end_ms, self._scored.batch.local_ms[row])

    def _observe_windows(self, ends: list[int], first_row: int) -> None:
        home, stream, bank, detector, context = self._home, self._stream, self._bank, self._detector, self._context
        batch, learner = self._scored.batch, stream.learner
        scores = self._scored.scores if stream.is_judged else self._scored.calm
        listeners, results = home.rules.having("on_result"), self._output.results
        may_be_silenced = bool(home.silences) and not self.modality.shows_falls
        may_be_unheard = bool(self._gaps) or self._overtaken_ms != LATEST_MS
        presence = stream.behaviour.presence if detector.names_plain_activities else None
        # The bank has seen the days that it was trained on, so their scores say nothing about other days.
        unseen_ms = 0 if bank.is_new else to_ms(detector.manifest.training.end)
        remembers_from = bank.remembers_from(detector)

        for row, (end_ms, revision) in enumerate(zip(ends, self._run.revisions, strict=True), first_row):
            local_ms = batch.local_ms[row] - 1
            if local_ms // DAY_MS > stream.day:
                self._turn_day(end_ms, local_ms)
            if row in batch.used:
                self._note_use(batch.used[row], end_ms, local_ms)
            window = self._scored.windows[row]
            if learner.growing and learner.grow_lesson(bank, detector, window, scores, row):
                self._output.profiles.add(home.name)

            is_unseen = stream.is_judged and end_ms > unseen_ms
            is_remembered = is_unseen and scores.novelty.item(row) > remembers_from
            if is_remembered and learner.recall(bank, end_ms):
                self._output.profiles.add(home.name)

            is_unheard = may_be_unheard and self._is_unheard(end_ms)
            plain = presence.activity(end_ms, local_ms) if presence and not is_unheard else None
            result, score, lesson = judge(
                detector,
                window,
                scores,
                row,
                bank,
                home.name,
                end_ms,
                revision,
                stream.ongoing,
                plain,
                stream.stand_ins,
            )
            results.append(result)
            self.result, self.end_ms, self._row, self._score = result, end_ms, row, score
            if self._motions and self._pass_motions(end_ms):
                continue
            if is_unheard or row in batch.motionless:
                continue
            if lesson and lesson.activity and lesson.always_tell:
                # The carer has just seen the episode that the lesson is growing with.
                if learner.growing == lesson.action or self._sight(lesson.activity, is_taught=True):
                    continue
            elif (concern := detector.concern_of.get(scores.activity[row])) and self._sight(concern):
                continue
            if result.novelty >= self.release and not self._discount_faults(row):
                continue
            for rule in listeners:
                rule.on_result(context, self)

            if may_be_silenced and context.is_silenced(end_ms):
                if self._timeline:
                    home.today.ordinary = False
                continue
            if is_remembered and not lesson and not (revision and bank.recent.has_passed(end_ms)):
                learner.note(detector, window, scores.embedding[row], end_ms)
            is_fresh = is_unseen and not revision
            if is_fresh and learner.learn(bank, detector, end_ms, score, lesson is not None, scores, row):
                self._output.profiles.add(home.name)

    def _sight(self, concern: str, is_taught: bool = False) -> bool:
        """Tells the rules that the window shows it. Says whether that is all that there is to say of the window."""
        confidence = self._scored.scores.confidence.item(self._row)
        sighting = Sighting(concern, self.end_ms, confidence, self.result.revision, self.modality, is_taught)
        answers = [rule.on_sighting(self._context, sighting) for rule in self._home.rules.having("on_sighting")]
        return any(answers)

    def _pass_motions(self, until_ms: int) -> bool:
        """Like `_sight`, for a watch's seconds up to then. The answer is that for the last."""
        answers = []
        while self._motions and self._motions[0].end_ms <= until_ms:
            motion = self._motions.popleft()
            answers = [rule.on_motion(self._context, motion) for rule in self._home.rules.having("on_motion")]
        return any(answers)

    def _turn_day(self, end_ms: int, local_ms: int) -> None:
        stream, home = self._stream, self._home
        if self._timeline:
            self._timeline.add(Activity(end_ms, local_ms, [], is_front_door=False))
        for silence in [silence for silence in home.silences if to_ms(silence.until) <= end_ms - DAY_MS]:
            home.silences.remove(silence)
            home.profile.silenced = [
                *home.profile.silenced[-_KEPT_SILENCES:],
                (to_ms(silence.start), to_ms(silence.until)),
            ]
            self._output.profiles.add(home.name)
        ended = stream.learner.tally.end_day()
        if stream.day:
            self._bank.end_day(ended, self._detector)
            self._output.profiles.add(home.name)
        stream.day = local_ms // DAY_MS

    def _note_use(self, used: list[Used], end_ms: int, local_ms: int) -> None:
        assert self._timeline
        kit, sensors = self._stream.kit, self._home.sensors
        names, uses, switches, faults = [], [], {}, self._home.hearing.faults
        for _, at, starts, first_ms, last_ms, is_on in used:
            sensor = kit.sensors[at]
            names.append(sensor.name)
            if kit.own and not kit.layout.by_rooms:
                self._note_stand_in(at)
            if sensor.kind in SWITCHES:
                switches[sensor.name] = sensor.kind == "binary" and is_on != bool(sensor.rest)
                if faults.get(sensor.name) != "chattering":
                    uses.append(Use(sensors[sensor.name], starts, first_ms, last_ms, is_on))
        alive = [use.sensor for use in uses if use.sensor.shows_life]
        is_front_door, rooms = any(info.is_front_door for info in alive), tuple(sorted({info.room for info in alive}))
        if uses and self._stream.behaviour.take(uses, sensors):
            self._output.profiles.add(self._home.name)
        signs = tuple(use.sensor.sensor for use in uses if use.is_sign())
        self._timeline.add(Activity(end_ms, local_ms, names, is_front_door, rooms, signs, switches))

    def _note_stand_in(self, at: int) -> None:
        kit, stand_ins = self._stream.kit, self._stream.stand_ins
        if (match := kit.matches.item(at)) == at:
            stand_ins.pop(kit.sensors[at].name, None)
        elif match >= 0:
            stand_ins[kit.sensors[match].name] = kit.sensors[at].name

    def _discount_faults(self, row: int) -> bool:
        """Takes out of the result that the rules see what faulty sensors add. Says whether it is still unusual."""
        if not self.modality.is_installed or not (self._home.hearing.faults or self._home.sensors.redirects):
            return True
        blame = self._scored.scores.blame[row]
        dropped = doubtful_channels(self._stream.kit, self._home.hearing.faults, blame)
        self.result = without_channels(self.result, self._detector, blame, dropped, self._stream.stand_ins)
        return self.result.novelty >= self.release

    def _is_unheard(self, end_ms: int) -> bool:
        """Such a window shows our own deafness, or sensors that the home has left for those of another model."""
        spec = self._detector.layout.window
        if end_ms > self._overtaken_ms + spec.lookback_ms:
            return True
        return any(gap.start_ms + _TRUSTED_HOPS * spec.hop_ms < end_ms <= gap.end_ms for gap in self._gaps)

    @property
    def is_partial(self) -> bool:
        lookback_ms, end_ms = self._detector.layout.window.lookback_ms, self.end_ms
        if not self.modality.is_installed:
            return False
        if end_ms < max(self._stream.first_ms, self._stream.widened_ms) + lookback_ms or end_ms > self._overtaken_ms:
            return True
        return any(0 < end_ms - gap.end_ms < min(lookback_ms, gap.end_ms - gap.start_ms) for gap in self._gaps)

    @property
    def first_time_share(self) -> float:
        return min(1, self._scored.scores.novelty.item(self._row) / self._score)

    @property
    def closest_activity(self) -> str | None:
        activity = self.result.activity
        is_plain = self._detector.names_plain_activities and activity in PLAIN_ACTIVITIES
        return None if is_plain else activity

    def _earlier(self, start_ms: int) -> list[Sketch]:
        scores, row = self._scored.scores, self._row
        return self._bank.recent.like(scores.embedding[row], SAME_GROUP * scores.distance.item(row), start_ms)

    def earlier_times(self, start_ms: int) -> list[int]:
        return [sketch.end_ms for sketch in self._earlier(start_ms)]

    def join_group(self, alert: str) -> tuple[str, int]:
        self._output.profiles.add(self._home.name)
        group = join_group(self._bank.groups, alert, self._scored.scores, self._row)
        return group.name, group.count - 1

    def keep_as_evidence(self, alert: Alert, is_new: bool, is_peak: bool) -> None:
        stream, home, detector, row = self._stream, self._home.name, self._detector, self._row
        stream.unusual_windows = 1 if is_new else stream.unusual_windows + 1
        if not alert.sensor:
            self._last_unusual = row
        stride = 1 << (stream.unusual_windows // _DENSE_EVIDENCE).bit_length()
        is_kept = stream.unusual_windows % stride == 0
        if not is_peak and not is_kept:
            return
        observed, layout = self._exemplar(row), detector.layout
        if is_peak:
            known = detector.known(nearest := int(self._scored.scores.nearest[row]))
            self._output.peaked.add(home)
            peak = Evidence(
                home,
                alert.alert,
                end_ms=0,
                observed=observed,
                known=Exemplar.of(known, layout),
                known_activity=self._activity_in(nearest, known),
                step_ms=layout.window.step_ms,
                context=len(layout.context),
                window_end_ms=self.end_ms,
                earlier=self._earlier(to_ms(alert.start))[-LISTED_TIMES:],
            )
            self._output.evidence.append(peak)
        if is_kept:
            self._output.evidence.append(Evidence(home, alert.alert, self.end_ms, observed))

    def _activity_in(self, row: int, known: Floats) -> str | None:
        if not self._detector.manifest.activities or np.isnan(known).all():
            return None
        if row not in (named := self._detector.known_activities):
            named[row] = self._scored.score(self._detector, known[None]).activity[0]
        return named[row]

    def _exemplar(self, row: int) -> Exemplar:
        return Exemplar.of(self._scored.windows[row], self._detector.layout)
