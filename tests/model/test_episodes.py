import numpy as np

from clan_model.core.hysteresis import AlertRule, alert_spans

RULE = AlertRule(calm=3, release=0.9)


def spans(*novelty):
    return alert_spans(np.arange(1, len(novelty) + 1), np.array(novelty), RULE, 1).tolist()


def test_windows_just_under_the_threshold_open_nothing():
    assert spans(0, 0.95, 0.99, 0.95, 0) == []


def test_a_dip_shorter_than_the_calm_does_not_split_an_episode():
    assert spans(0, 2, 2, 0, 0, 0.95, 2, 2, 0, 0, 0, 0, 2, 2) == [[2, 11], [13, 14]]
