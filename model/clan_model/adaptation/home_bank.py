"""What one home has learnt for one model: its own bank rows, its threshold, and what carers have taught.

A window's score is scaled by how much nearer it is to those rows than to the bundle's bank.
"""

from collections.abc import Callable

import msgspec
import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace
from numpy.typing import NDArray

from clan_model.adaptation.exemplars import Exemplar, as_windows
from clan_model.care.daily_stats import KEPT_DAYS, Day
from clan_model.core.arrays import Floats
from clan_model.scoring.detector import Detector, Scores

Score = Callable[[Detector, Floats], Scores]
Rows = NDArray[np.int16]
"""Embeddings in fixed point, end to end."""

OWN_ROWS = 96
TAUGHT_ROWS = 512
MAX_LESSONS = 100
FLOOR = 0.7
"""A home's rows lower no novelty below this, so most windows need no search of them."""

_UNIT = 256
_REACH = 0.55
"""A taught window counts as this much nearer than it is, since an activity is taught from few episodes."""
_HEADROOM = 1.5
"""Teaching trips to the bathroom must not excuse an hour on its floor."""
_GROUPS = 12
_GROUP_ALERTS = 4
_GROUP_ROWS = 6
_SAME_GROUP = 0.8
_SAME_EPISODE = 0.6
_UNUSUAL = 0.9
"""A lesson names only windows that would otherwise open or prolong an alert."""

_read_days = msgspec.msgpack.Decoder(list[Day]).decode


def no_rows() -> Rows:
    return np.zeros(0, np.int16)


def as_rows(embeddings: Floats) -> Rows:
    return np.rint(embeddings * _UNIT).clip(-32_767, 32_767).astype(np.int16).ravel()


def _distances(rows: Rows, embedding: Floats) -> Floats:
    gaps = rows.reshape(-1, len(embedding)) - embedding * np.float32(_UNIT)
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", gaps, gaps)) / _UNIT)


def marks(scores: Scores, rows: slice) -> Rows:
    """Each window's embedding, and then the direction of its blame."""
    blame = scores.blame[rows]
    return as_rows(np.hstack([scores.embedding[rows], blame / np.linalg.norm(blame, axis=1, keepdims=True).clip(1e-9)]))


def _unlikeness(marked: Rows, mark: Rows, size: int) -> float:
    """The least distance to the marked windows, stretched where other sensors are to blame.

    Two activities may be odd in many of the same ways, such as their hour, and differ in what is most odd.
    """
    table = marked.reshape(-1, len(mark))
    agreement = table[:, size:] @ (mark[size:] / _UNIT**2)
    return float((_distances(table[:, :size], mark[:size] / np.float32(_UNIT)) / agreement.clip(1e-3, 1)).min())


class Lesson(Struct, eq=False):
    action: str
    alert: str
    activity: str | None
    """None for an alert that was dismissed."""
    exemplars: list[Exemplar]
    rows: Rows = field(default_factory=no_rows)
    """Empty until the exemplars have been through the model in use."""
    ceiling: float = 0.0
    """Up to this score the lesson reaches further than its rows. Above it, or for a watch, it does not."""


class Group(Struct, eq=False):
    """Novel episodes that are alike."""

    name: str
    alerts: list[str]
    rows: Rows
    count: int = 1


class Memory(Struct):
    is_new: bool
    """Whether the bundle knew nothing of this home's resident."""
    version: str = ""
    threshold: float = 1.0
    """As a multiple of the bundle's."""
    rows: Rows = field(default_factory=no_rows)
    lessons: list[Lesson] = []
    groups: list[Group] = []
    diary: bytes = b"\x90"
    """The last days, encoded: as objects they would be most of a home's memory, and they are seldom read."""
    days_scored: int = 0
    """By the model in use."""
    days_seen: int = 0
    routine_changed: bool = False

    def days(self) -> list[Day]:
        return _read_days(self.diary)

    def add_day(self, day: Day) -> list[Day]:
        self.diary = msgspec.msgpack.encode(days := [*self.days()[1 - KEPT_DAYS :], day])
        self.days_seen, self.days_scored = self.days_seen + 1, self.days_scored + (day.windows > 0)
        return days

    def adopt(self, detector: Detector, score: Score) -> bool:
        """Brings it up to date with the model and the lessons, and says whether that changed anything."""
        if retrained := self.version != detector.version:
            self.version, self.threshold, self.rows, self.groups = detector.version, 1.0, no_rows(), []
            self.days_scored = 0
            self.diary = msgspec.msgpack.encode([replace(day, windows=0, peaks=[]) for day in self.days()])
        stale = [lesson for lesson in self.lessons if retrained or not len(lesson.rows)]
        for lesson in stale:
            scores = score(detector, as_windows(lesson.exemplars, detector.layout))
            lesson.rows = marks(scores, slice(None))
            lesson.ceiling = _HEADROOM * float(scores.novelty.max()) * (detector.layout.modality != "wearable")
        return retrained or bool(stale)

    def judge(self, scores: Scores, row: int) -> tuple[float, str | None, float, Lesson | None]:
        """A window's score, activity and confidence in this home, and the lesson that explains it."""
        score, activity, confidence = scores.novelty.item(row), scores.activity[row], scores.confidence.item(row)
        if score <= FLOOR * self.threshold:
            return score, activity, confidence, None
        embedding, found = scores.embedding[row], None
        distance, own, taught = scores.distance.item(row), 1.0, 1.0
        if len(self.rows) > len(embedding):  # One row may be an oddity; two are a habit.
            own = min(own, float(np.partition(_distances(self.rows, embedding), 1)[:2].mean()) / distance)
        lessons = self.lessons if score >= _UNUSUAL * self.threshold else []
        mark = marks(scores, slice(row, row + 1)) if lessons else self.rows
        for lesson in lessons:
            share = _unlikeness(lesson.rows, mark, len(embedding)) / distance
            if (share := (_REACH * share) ** 2 if score <= lesson.ceiling else share) < taught:
                taught, found = share, lesson
        score = max(FLOOR * self.threshold, score * min(own, taught))
        if found is None or taught > own or score >= self.threshold:
            return score, activity, confidence, None
        return (score, found.activity, 1 - taught, found) if found.activity else (score, activity, confidence, found)

    def keep(self, row: Rows) -> None:
        self.rows = np.concatenate([self.rows[-(OWN_ROWS - 1) * len(row) :], row])

    def learn(self, lesson: Lesson) -> None:
        self.lessons = [*(old for old in self.lessons if old.alert != lesson.alert), lesson]
        if len(self.lessons) > MAX_LESSONS:
            names = [old.activity for old in self.lessons]
            self.lessons.pop(names.index(None if None in names[:-1] else max(names, key=names.count)))
        self.thin()

    def thin(self) -> None:
        while sum(len(lesson.exemplars) for lesson in self.lessons) > TAUGHT_ROWS:
            longest = max(self.lessons, key=lambda lesson: len(lesson.exemplars))
            longest.rows = longest.rows.reshape(len(longest.exemplars), -1)[::-2].ravel()
            longest.exemplars = longest.exemplars[::-2]

    def follow(self, action: str, exemplar: Exemplar, scores: Scores, row: int) -> bool:
        """Adds a window to the lesson that this action gave, if it goes on from that lesson's windows."""
        lesson, mark = (
            next((each for each in self.lessons if each.action == action), None),
            marks(scores, slice(row, row + 1)),
        )
        if (
            not lesson
            or _unlikeness(lesson.rows, mark, scores.embedding.shape[1]) >= _SAME_EPISODE * scores.distance[row]
        ):
            return False
        lesson.exemplars.append(exemplar)
        lesson.rows = np.concatenate([lesson.rows, mark])
        self.thin()
        return True

    def file(self, alert: str, scores: Scores, row: int) -> Group:
        """Takes an episode's first window and each new peak. It joins an earlier group as soon as one is alike."""
        mark = marks(scores, slice(row, row + 1))
        own = next((group for group in self.groups if alert in group.alerts), None) or Group(alert, [alert], no_rows())
        self.groups = [group for group in self.groups if group is not own]
        gaps = [_unlikeness(group.rows, mark, scores.embedding.shape[1]) for group in self.groups]
        if own.count == 1 and gaps and min(gaps) < _SAME_GROUP * scores.distance[row]:
            like = self.groups.pop(int(np.argmin(gaps)))
            own = Group(like.name, [*like.alerts[1 - _GROUP_ALERTS :], alert], like.rows, like.count + 1)
        own.rows = np.concatenate([own.rows[-(_GROUP_ROWS - 1) * len(mark) :], mark])
        self.groups = [*self.groups[1 - _GROUPS :], own]
        return own
