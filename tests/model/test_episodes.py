import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clan_model.episodes import AlertRule, EpisodeTracker, alert_spans

RULE = AlertRule(calm=3, release=0.9)


def spans(*novelty):
    return alert_spans(np.arange(1, len(novelty) + 1), np.array(novelty), RULE, 1).tolist()


def test_windows_just_under_the_threshold_open_nothing():
    assert spans(0, 0.95, 0.99, 0.95, 0) == []


def test_a_dip_shorter_than_the_calm_does_not_split_an_episode():
    assert spans(0, 2, 2, 0, 0, 0.95, 2, 2, 0, 0, 0, 0, 2, 2) == [[2, 11], [13, 14]]


@given(st.lists(st.sampled_from([0, 0.95, 1, 2, 3]), min_size=1, max_size=40), st.integers(1, 7))
def test_changes_do_not_depend_on_how_windows_are_batched(scores, size):
    ends, novelty = np.arange(1, len(scores) + 1), np.array(scores)

    def changes(step):
        tracker = EpisodeTracker()
        return [
            (change, at if change == "resolve" else at + start)
            for start in range(0, len(ends), step)
            for change, at in tracker.advance(ends[start : start + step], novelty[start : start + step], RULE, 1)
        ]

    assert changes(size) == changes(len(scores))
