"""What one home has learnt for one model: its own bank rows, its threshold, its last week, and what carers have taught.

A window's score falls as it is nearer to those rows than to the bundle's bank, and rises as it is nearer to that week.
"""

from collections.abc import Callable

import numpy as np
from msgspec import field

from clan_model.adaptation.exemplars import as_windows
from clan_model.adaptation.groups import Group
from clan_model.adaptation.lessons import Lesson, in_force
from clan_model.adaptation.marks import Rows, distances, mark_of, no_rows
from clan_model.adaptation.recent import KEPT_MS, Recent
from clan_model.adaptation.threshold import LEARNING_DAYS, ScoredDay, Threshold
from clan_model.core.arrays import Floats
from clan_model.core.stored import Stored
from clan_model.events.sensor_map import SensorMap
from clan_model.scoring.detector import Detector, Scores

Score = Callable[[Detector, Floats], Scores]

OWN_ROWS = 96
FLOOR = 0.7
"""A home's rows lower no novelty below this, so most windows need no search of them."""


class Candidate(Stored):
    end_ms: int
    score: float
    row: Rows


class HomeBank(Stored):
    is_new: bool
    """Whether the bundle knew nothing of this home's resident."""
    version: str = ""
    """Of the bundle that the threshold and all rows belong to."""
    threshold: Threshold = field(default_factory=Threshold)
    rows: Rows = field(default_factory=no_rows)
    lessons: list[Lesson] = []
    groups: list[Group] = []
    days_seen: int = 0
    recent: Recent = field(default_factory=Recent)
    waiting: list[Candidate] = []
    """Rows that join `rows` after a week. Sooner, they would excuse a new activity before it has come back."""

    @property
    def learning_days_left(self) -> int:
        return max(0, LEARNING_DAYS - self.days_seen) if self.is_new else 0

    def adapts(self, detector: Detector) -> bool:
        """A bundle that was trained on this home alone knows it better than its first few days can."""
        return self.is_new or len(detector.homes) != 1 or self.threshold.days_scored >= LEARNING_DAYS

    def remembers_from(self, detector: Detector) -> float:
        """The least novelty that is remembered. All the habits of a stranger's home come back, so it has none."""
        manifest = detector.manifest
        if self.is_new or not manifest.recurrence:
            return np.inf
        return manifest.recurrence.least_score / manifest.calibration.threshold

    def adopt(self, detector: Detector, score: Score, sensors: SensorMap | None = None) -> bool:
        """Brings it up to date with the model and the lessons, and says whether that changed anything."""
        if retrained := self.version != detector.version:
            self.version, self.rows, self.groups = detector.version, no_rows(), []
            self.recent, self.waiting = Recent(), []
            # The level is a multiple of the bundle's threshold, so it carries over. The old bundle's scores do not.
            self.threshold = Threshold(self.threshold.level, days_scored=self.threshold.days_scored)
        stale = [lesson for lesson in self.lessons if retrained or not len(lesson.rows)]
        for lesson in stale:
            windows = as_windows(lesson.exemplars, detector.layout, sensors)
            lesson.embed(windows, score(detector, windows), detector.layout)
        return retrained or bool(stale)

    def judge(
        self, window: Floats, scores: Scores, row: int, detector: Detector, end_ms: int | None = None
    ) -> tuple[float, Lesson | None, float]:
        """A window's score in this home; the lesson that explains it, if one does; and how well, from 0 to 1."""
        score, threshold = scores.novelty.item(row), self.threshold.level
        may_concern = bool(self.lessons) and score > min(FLOOR * min(threshold, 1), self.remembers_from(detector))
        if may_concern and (concern := self._concern(window, scores, row)):
            return min(score, FLOOR * threshold), *concern
        gain = 0.0
        if end_ms and (recurrence := detector.manifest.recurrence) and score > self.remembers_from(detector):
            gain = recurrence.weight * self.recent.gain(scores.embedding[row], scores.distance.item(row), end_ms)
        if (raised := score * max(1, gain)) <= FLOOR * threshold:
            return raised, None, 0.0
        embedding, own, taught, nearest = scores.embedding[row], 1.0, 1.0, None
        if len(self.rows) > len(embedding):  # One row may be an oddity; two are a habit.
            two_nearest = np.partition(distances(self.rows, embedding), 1)[:2]
            own = min(own, float(two_nearest.mean()) / scores.distance.item(row))
        # A lesson names only windows that would otherwise open or prolong an alert.
        if self.lessons and raised >= detector.manifest.alert_rule.release * threshold:
            mark = mark_of(scores, row)
            for lesson in in_force(self.lessons):
                if not lesson.always_tell and (share := lesson.share_left(mark, window, scores, row)) < taught:
                    taught, nearest = share, lesson
        unexplained = min(own, taught)
        score = max(FLOOR * threshold, score * unexplained * max(1, gain * unexplained))
        return score, nearest if taught <= own and score < threshold else None, 1 - taught

    def _concern(self, window: Floats, scores: Scores, row: int) -> tuple[Lesson, float] | None:
        """It goes before all else that the home has learnt, so that no other lesson, row or threshold can hide it."""
        if not (concerns := [lesson for lesson in in_force(self.lessons) if lesson.always_tell]):
            return None
        mark = mark_of(scores, row)
        alike = [
            (each, 1 - each.share_left(mark, window, scores, row))
            for each in concerns
            if each.is_like(mark, scores, row)
        ]
        return max(alike, key=lambda pair: pair[1], default=None)

    def keep(self, row: Rows) -> None:
        self.rows = np.concatenate([self.rows[-(OWN_ROWS - 1) * len(row) :], row])

    def admit(self, candidate: Candidate, detector: Detector) -> None:
        wait_ms = 0 if self.remembers_from(detector) == np.inf else KEPT_MS
        self.waiting.append(candidate)
        while self.waiting and candidate.end_ms - self.waiting[0].end_ms >= wait_ms:
            self.keep(self.waiting.pop(0).row)
        del self.waiting[:-OWN_ROWS]

    def end_day(self, day: ScoredDay, detector: Detector) -> None:
        self.days_seen += 1
        self.threshold.add(day)
        if self.adapts(detector):
            self.threshold.follow_budget(detector.manifest.calibration.alerts_per_day, detector.layout)
