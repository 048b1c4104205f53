"""Novel episodes that are alike, which a carer teaches together."""

import numpy as np

from clan_model.adaptation.marks import Rows, mark_of, no_rows, unlikeness
from clan_model.core.stored import Stored
from clan_model.scoring.detector import Scores

_KEPT_GROUPS = 12
_KEPT_ALERTS = 4
_KEPT_ROWS = 6
SAME_GROUP = 0.8
"""Of a window's distance to the bank."""


class Group(Stored, eq=False):
    name: str
    alerts: list[str]
    rows: Rows
    count: int = 1


def join_group(groups: list[Group], alert: str, scores: Scores, row: int) -> Group:
    """Takes an episode's first window and each new peak. It joins an earlier group as soon as one is alike."""
    mark = mark_of(scores, row)
    own = next((group for group in groups if alert in group.alerts), None) or Group(alert, [alert], no_rows())
    others = [group for group in groups if group is not own]
    gaps = [unlikeness(group.rows, mark, scores) for group in others]
    if own.count == 1 and gaps and min(gaps) < SAME_GROUP * scores.distance[row]:
        like = others.pop(int(np.argmin(gaps)))
        own = Group(like.name, [*like.alerts[1 - _KEPT_ALERTS :], alert], like.rows, like.count + 1)
    own.rows = np.concatenate([own.rows[-(_KEPT_ROWS - 1) * len(mark) :], mark])
    groups[:] = [*others[1 - _KEPT_GROUPS :], own]
    return own
