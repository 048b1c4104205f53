"""Takes one home through its scored windows in order: results, alerts, and what it learns from them.

It learns as each window passes, so how windows are batched changes nothing.
"""

from collections.abc import Sequence

import numpy as np

from clan_model.adaptation.exemplars import Evidence, Exemplar
from clan_model.adaptation.home_bank import FLOOR, Lesson, Score, as_rows
from clan_model.adaptation.threshold import LEARNING_DAYS, STRETCH_WINDOWS, follow_budget, note_peak
from clan_model.alerts.manager import Span
from clan_model.care.daily_stats import Day
from clan_model.core.arrays import Floats
from clan_model.core.messages import Result
from clan_model.core.times import DAY_MS, HOUR_MS, to_ms
from clan_model.engine.batches import Batch, Run
from clan_model.engine.output import Output
from clan_model.engine.results import result_of
from clan_model.engine.vigil import Vigil
from clan_model.scoring.detector import Scores

_SETTLING_MS = 2 * HOUR_MS
"""A window joins the home's rows only if nothing is flagged within this time of it."""
_DENSE_EVIDENCE = 32
"""After this many of an episode's windows, ever fewer are kept."""
NO_SCORES = Scores(np.zeros(0), [], np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0, int))


class Scored:
    def __init__(self, batch: Batch, score: Score) -> None:
        self.batch, self.score = batch, score
        self.windows: Floats = np.concatenate([np.zeros((0, *batch.detector.shape), np.float32), *batch.arrays])
        self.scores: Scores = score(batch.detector, self.windows) if len(self.windows) else NO_SCORES


class Observer:
    def __init__(self, run: Run, scored: Scored, outages: Sequence[Span], output: Output) -> None:
        self._run, self._scored, self._outages, self._output = run, scored, outages, output
        self._detector = detector = scored.batch.detector
        self._track = run.track
        self._memory = run.home.profile.memories[detector.name]
        self._desk = run.home.desk(detector, output.alerts)
        self._last_unusual: int | None = None
        if self._memory.version != detector.version:
            self._track.candidate, self._track.peak = None, (0, 0.0)
            self._track.today.windows, self._track.today.peaks = 0, []
        if self._memory.adopt(detector, scored.score):
            output.profiles.add(run.home.name)
        # The bank has seen the days that it was trained on, so their scores say nothing about other days.
        self._fresh_ms = 0 if self._memory.is_new else to_ms(detector.manifest.training.end)

    def observe(self, first: int) -> None:
        """The run's windows are the batch's from row `first` on."""
        track, memory, desk, detector, scored = self._track, self._memory, self._desk, self._detector, self._scored
        batch, scores, watch, ongoing = scored.batch, scored.scores, track.watch, track.ongoing
        rule, layout, hop_ms = detector.manifest.alert_rule, detector.layout, detector.layout.window.hop_ms
        ends, vigil = self._run.ends.tolist(), Vigil(track, memory, layout, desk, self._outages)
        if ends:
            watch.begin_at(ends[0], desk, hop_ms)
            if not track.first_ms:
                track.first_ms = ends[0]
                vigil.begin(ends[0], batch.local_ms[first])
        for row, (end_ms, revision) in enumerate(zip(ends, self._run.revisions, strict=True), first):
            local_ms = batch.local_ms[row] - 1
            if local_ms // DAY_MS > track.today.number and (diary := vigil.turn_day(end_ms, local_ms)):
                self._follow_budget(diary)
            if row in batch.used and end_ms > track.stillness.moved_ms:
                vigil.note_use(batch.used[row], end_ms, local_ms)
            silenced = bool(desk.silences) and layout.modality != "wearable" and desk.is_silenced(end_ms)

            if track.following:
                self._follow(track.following, row)
            score, activity, confidence, lesson = memory.judge(scores, row)
            ongoing.take(activity, confidence, end_ms, lesson is not None)
            novelty = score / memory.threshold
            result = result_of(
                detector, track.home, end_ms, revision, novelty, activity, confidence, scores, row, ongoing
            )
            self._output.results.append(result)
            track.latest = result

            if silenced:
                track.today.ordinary = False
            elif result.novelty >= rule.release and self._may_alert(result, end_ms, row):
                self._unusual(result, end_ms, row)
            if not silenced and not revision and end_ms > self._fresh_ms and row not in batch.motionless:
                self._learn(score, end_ms, row, lesson)
        if ends:
            watch.seen_ms = ends[-1]
        if watch.tracker.is_open:
            watch.pass_time(self._run.closed_ms, desk, rule, hop_ms)
        if not watch.tracker.is_open:
            track.last_unusual = None
        elif self._last_unusual is not None:
            track.last_unusual = Exemplar.of(scored.windows[self._last_unusual], layout)
        vigil.pass_time(self._run.closed_ms)

    def _may_alert(self, result: Result, end_ms: int, row: int) -> bool:
        """Not for a watch that lies still, nor for too little activity in a look-back that is yet to fill."""
        layout = self._detector.layout
        filling = layout.modality == "ambient" and end_ms < self._track.first_ms + layout.window.lookback_ms
        too_little = any(part.direction == "less" for part in result.sensors[:1])
        return row not in self._scored.batch.motionless and not (filling and too_little)

    def _unusual(self, result: Result, end_ms: int, row: int) -> None:
        track, memory, detector, scores = self._track, self._memory, self._detector, self._scored.scores
        layout, watch = detector.layout, track.watch

        def grouping(alert: str) -> dict[str, object]:
            self._output.profiles.add(track.home)
            group = memory.file(alert, scores, row)
            return {"group": group.name, "recurrences": group.count - 1}

        peak = watch.unusual(result, end_ms, self._desk, detector.manifest.alert_rule, layout, grouping)
        if (alert := self._desk.current("novel_activity")) is None:
            return
        self._last_unusual, watch.shown = row, watch.shown + 1
        is_kept = watch.shown % (1 << (watch.shown // _DENSE_EVIDENCE).bit_length()) == 0
        if not peak and not is_kept:
            return
        observed = Exemplar.of(self._scored.windows[row], layout)
        if peak:
            self._output.peaked.add(track.home)
            known = detector.known(int(scores.nearest[row]))
            details = Exemplar.of(known, layout), result.activity, layout.window.step_ms, len(layout.context)
            self._output.evidence.append(Evidence(track.home, alert.alert, 0, observed, *details))
        if is_kept:
            self._output.evidence.append(Evidence(track.home, alert.alert, end_ms, observed))

    def _follow(self, action: str, row: int) -> None:
        """An episode goes on changing after it is taught, so its lesson grows until it ends or jumps."""
        scored, memory = self._scored, self._memory
        exemplar = Exemplar.of(scored.windows[row], self._detector.layout)
        if scored.scores.novelty[row] > FLOOR * memory.threshold and memory.follow(
            action, exemplar, scored.scores, row
        ):
            self._output.profiles.add(self._track.home)
        else:
            self._track.following = None

    def _learn(self, score: float, end_ms: int, row: int, lesson: Lesson | None) -> None:
        track, memory, manifest = self._track, self._memory, self._detector.manifest
        track.today.windows += 1
        stretch = end_ms // (STRETCH_WINDOWS * manifest.layout.window.hop_ms)
        if stretch != track.peak[0]:
            note_peak(track.today, track.peak[1], manifest.calibration.alerts_per_day)
        if stretch != track.peak[0] or score > track.peak[1]:
            track.peak = stretch, score

        if score >= memory.threshold or lesson:  # A lesson must leave nothing behind when it is undone.
            track.candidate, track.flagged_ms = None, end_ms
        elif track.candidate and end_ms - track.candidate[0] >= _SETTLING_MS:
            memory.keep(track.candidate[2])
            track.candidate = None
            self._output.profiles.add(track.home)
        elif (
            score > (track.candidate[1] if track.candidate else FLOOR * memory.threshold)
            and end_ms - track.flagged_ms >= _SETTLING_MS
            and self._adapts
        ):
            track.candidate = end_ms, score, as_rows(self._scored.scores.embedding[row])

    @property
    def _adapts(self) -> bool:
        """A bundle that was trained on this home alone knows it better than its first few days can."""
        memory = self._memory
        alone = not memory.is_new and len(self._detector.homes) == 1
        return not alone or memory.days_scored >= LEARNING_DAYS

    def _follow_budget(self, diary: list[Day]) -> None:
        memory, layout, budget = self._memory, self._detector.layout, self._detector.manifest.calibration.alerts_per_day
        self._output.profiles.add(self._track.home)
        if self._adapts:
            memory.threshold = follow_budget(memory.threshold, diary, budget, layout.window.hop_ms, layout.modality)
