"""Episodes that carers have taught or dismissed."""

import numpy as np
from msgspec import field

from clan_model.adaptation.exemplars import Exemplar
from clan_model.adaptation.groups import SAME_GROUP
from clan_model.adaptation.marks import Rows, mark_of, marks, no_rows, unlikeness
from clan_model.core.arrays import Floats
from clan_model.core.stored import Stored
from clan_model.events.layout import Layout
from clan_model.scoring.detector import Scores
from clan_model.windows.modality import modality_of

TAUGHT_ROWS = 512
MAX_LESSONS = 100

_REACH = 0.55
"""A taught window counts as this much nearer than it is, since an activity is taught from few episodes."""
_HEADROOM = 1.5
_LONGER, _BRIEF_USE = 3, 0.03
"""Teaching trips to the bathroom must not excuse an hour on its floor: not a much higher score, nor much longer use."""
_SAME_EPISODE = 0.6
"""Of a window's distance to the bank. Any further from the lesson, and something else has begun."""


class Lesson(Stored, eq=False):
    action: str
    alert: str
    activity: str | None
    """None for an alert that was dismissed."""
    exemplars: list[Exemplar]
    rows: Rows = field(default_factory=no_rows)
    """Empty until the exemplars have been through the model in use."""
    ceiling: float = 0.0
    """Up to this score the lesson reaches further than its rows. Above it, or for a watch, it does not."""
    always_tell: bool = False
    """Windows like it are an activity of concern."""
    most_use: list[float] = []
    """For ambient sensors: the largest share of the hour before an exemplar for which each channel was on."""

    def embed(self, windows: Floats, scores: Scores, layout: Layout) -> None:
        """Takes its exemplars as windows, and their scores."""
        self.most_use = windows[:, : len(layout.sensor_channels), 0].max(0).round(3).tolist() if layout.context else []
        self.rows = marks(scores, slice(None))
        self.ceiling = 0.0 if modality_of(layout).shows_falls else _HEADROOM * float(scores.novelty.max())

    def share_left(self, mark: Rows, window: Floats, scores: Scores, row: int) -> float:
        """How much of a window's score this lesson does not explain."""
        share: float = unlikeness(self.rows, mark, scores) / scores.distance.item(row)
        blamed = int(scores.blame[row].argmax())
        if self.most_use and window.item(blamed, 0) > _LONGER * abs(self.most_use[blamed]) + _BRIEF_USE:
            return share
        return (_REACH * share) ** 2 if scores.novelty.item(row) <= self.ceiling else share

    def is_like(self, mark: Rows, scores: Scores, row: int) -> bool:
        """As alike as the episodes of one group are."""
        return unlikeness(self.rows, mark, scores) < SAME_GROUP * scores.distance.item(row)

    def extend(self, exemplar: Exemplar, scores: Scores, row: int) -> bool:
        """Adds a window, if it goes on from those of the lesson."""
        mark = mark_of(scores, row)
        if unlikeness(self.rows, mark, scores) >= _SAME_EPISODE * scores.distance[row]:
            return False
        self.exemplars.append(exemplar)
        self.rows = np.concatenate([self.rows, mark])
        self.most_use = np.maximum(self.most_use, exemplar.window[: len(self.most_use), 0]).round(3).tolist()
        return True


def in_force(lessons: list[Lesson]) -> list[Lesson]:
    """Each episode's last. An earlier one is kept in case the last is undone."""
    return list({lesson.alert: lesson for lesson in lessons}.values())


def add_lesson(lessons: list[Lesson], lesson: Lesson) -> None:
    """Past the limit the oldest dismissal goes, or else the oldest lesson of the activity that has most.

    One that says "always tell me" goes only if all do.
    """
    lessons.append(lesson)
    if len(lessons) > MAX_LESSONS:
        spare = [old for old in lessons if not old.always_tell] or lessons
        names = [old.activity for old in spare]
        lessons.remove(spare[names.index(None if None in names[:-1] else max(names, key=names.count))])
    thin(lessons)


def thin(lessons: list[Lesson]) -> None:
    while sum(len(lesson.exemplars) for lesson in lessons) > TAUGHT_ROWS:
        longest = max(lessons, key=lambda lesson: len(lesson.exemplars))
        longest.rows = longest.rows.reshape(len(longest.exemplars), -1)[::-2].ravel()
        longest.exemplars = longest.exemplars[::-2]
