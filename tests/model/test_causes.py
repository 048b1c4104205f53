"""No alert hides another, and what carers do weakens no rule."""

from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clan_model.alerts import unsettled
from clan_model.core.messages import Action
from clan_model.core.times import MINUTE_MS, to_datetime, to_ms
from clan_model.engine import actions
from tests.model.test_facility import at, calm, days, run, scores_of, use, without
from tests.support.homes import NOW_MS, motion, new_engine, restored

WEIGHTS = {"lounge.tv": 1.4, "bathroom.motion": 3.0, "kitchen.chair": 1.2}


def blaming(detector):
    """In place of the model: each of a few sensors adds its own novelty while it is in use."""
    channels = [detector.layout.channels.index(sensor) for sensor in WEIGHTS]

    def score(_, windows):
        parts = (windows[:, channels, -4:].max(2) > 0) * np.array(list(WEIGHTS.values()), np.float32)
        scores = scores_of(0.1 + parts.sum(1), 10 * parts)
        scores.blame[:] = 0.001
        scores.blame[:, channels] += parts
        return scores

    return score


class Carer:
    """Streams a home's days a stretch at a time, and acts in between."""

    def __init__(self, detector, rows, score=None):
        self.detector, self.rows, self.score = detector, rows, score or blaming(detector)
        self.engine, self.messages, self.evidence = new_engine(detector, score=self.score), [], []
        self.history, self._sent_ms, self._serial = [], 0, count()

    @property
    def home(self):
        return self.engine.homes["a"]

    @property
    def open(self):
        return unsettled(self.home.open)

    def wait(self, until_ms):
        """Gives the new messages."""
        rows = [row for row in self.rows if self._sent_ms <= row[2] < until_ms]
        found = run(self.detector, [*rows, ("a", "kitchen.temperature", until_ms, 20.5)], self.engine)
        self.engine, self._sent_ms = restored(self.engine, score=self.score), until_ms
        self.messages += found.alerts
        self.evidence += found.evidence
        return found.alerts

    def latest(self, name):
        return next(alert for alert in reversed(self.messages) if alert.alert == name)

    def _action(self, kind, **fields):
        turn = next(self._serial)
        return Action(f"action-{turn}", "a", kind, to_datetime(NOW_MS + turn), "Sam", **fields)

    def do(self, kind, alert, **fields):
        alert, action = self.latest(alert.alert), self._action(kind, alerts=(alert.alert,), **fields)
        if kind == "acknowledge":
            self.messages += actions.acknowledge(self.home, alert, action)
        else:
            exemplars = [each.observed for each in self.evidence if each.alert == alert.alert]
            self.messages += actions.settle(self.home, [alert], exemplars, action, self.engine.registry)
            self.history.insert(0, action)
        return action

    def undo(self, action):
        alerts = list(map(self.latest, action.alerts))
        self.messages += actions.undo(self.home, action, alerts, self.history, self._action("undo"))
        self.history.remove(action)
        return self.latest(action.alerts[0])


def awake(*rows):
    return [*days(3, trips=lambda day: 0), *rows]


def tv(day, start, end):
    return [("a", "lounge.tv", at(day, start), "on"), ("a", "lounge.tv", at(day, end), "off")]


def test_a_new_cause_in_an_episode_that_was_acknowledged_is_a_new_alert_with_its_own_end(detector):
    carer = Carer(detector, awake(*tv(0, 9, 20), *motion("a", at(0, 14), 20, "bathroom.motion")))
    (stuck,) = carer.wait(at(0, 10))
    carer.do("acknowledge", stuck)
    opened, ended = carer.wait(at(0, 16))
    assert (opened.is_opening, opened.severity, opened.room) == (True, "urgent", "bathroom")
    assert "bathroom" in opened.summary and "TV" not in opened.summary
    assert (ended.alert, ended.state) == (opened.alert, "resolved")
    assert [(alert.alert, alert.severity, alert.state) for alert in carer.open] == [
        (stuck.alert, "warning", "acknowledged")
    ]


def test_a_rise_to_urgent_is_sent_at_once_and_asks_again(detector):
    carer = Carer(detector, awake(*tv(0, 9, 10), *motion("a", at(0, 9.06), 20, "kitchen.chair")))
    (warning,) = carer.wait(at(0, 9.05))
    carer.do("acknowledge", warning)
    (risen,) = carer.wait(at(0, 9.12))
    assert (risen.alert, risen.state, risen.severity, risen.acknowledged_at) == (warning.alert, "open", "urgent", None)
    assert to_ms(risen.time) <= at(0, 9.06) + MINUTE_MS and not risen.is_opening
    carer.do("acknowledge", risen)
    assert [alert.state for alert in carer.messages] == ["open", "acknowledged", "open", "acknowledged"]
    assert len({alert.id for alert in carer.messages}) == 4


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("novel_activity", awake(*tv(1, 16, 20))),
        ("alarm", awake(("a", "smoke", at(1, 16), "on"), ("a", "smoke", at(1, 20), "off"))),
        ("inactivity", without(awake(), at(1, 10.1), at(1, 20))),
    ],
)
def test_undoing_a_dismissal_reopens_an_alert_only_while_its_cause_goes_on(detector, kind, rows):
    carer = Carer(detector, rows)
    (alert,) = [alert for alert in carer.wait(at(1, 17)) if alert.kind == kind]
    dismissal = carer.do("dismiss", alert)
    assert not carer.wait(at(1, 17.5)) and not carer.open
    again = carer.undo(dismissal)
    assert (again.state, again.end, again.outcome, again.acknowledged_at) == ("open", None, None, None)
    assert not carer.wait(at(1, 18)) and [each.alert for each in carer.open] == [alert.alert]

    dismissal = carer.do("dismiss", alert)
    assert not carer.wait(at(1, 21))
    over = carer.undo(dismissal)
    assert (over.state, over.outcome, over.acknowledged_at) == ("resolved", None, None) and not carer.open


def test_undoing_a_lesson_restores_the_dismissal_and_the_acknowledgement_before_it(detector):
    carer = Carer(detector, awake(*tv(0, 9, 10), *tv(1, 9, 10)))
    alert, _ = carer.wait(at(0, 11))
    seen = carer.do("acknowledge", alert)
    carer.do("dismiss", alert)
    restored = carer.undo(carer.do("teach", alert, activity="News"))
    assert (restored.outcome, restored.taught_as, restored.acknowledged_at) == ("dismissed", None, seen.time)
    assert not carer.wait(at(1, 11))


def test_always_tell_me_alerts_each_time_whatever_is_dismissed_later(detector):
    carer = Carer(detector, awake(*(row for day in range(3) for row in tv(day, 9, 10))))
    (alert,) = carer.wait(at(0, 9.5))
    carer.do("teach", alert, activity="Smoking indoors", always_tell=True)
    assert not carer.wait(at(0, 12))
    for day in (1, 2):
        (told,) = carer.wait(at(day, 9.5))
        assert (told.kind, told.severity) == ("activity_of_concern", "urgent") and "Smoking indoors" in told.summary
        carer.do("dismiss", told)


def test_a_second_call_for_help_asks_again_once_the_first_has_been_answered(detector):
    presses = [("a", "call_button", at(0, 12) + minutes * MINUTE_MS, None) for minutes in (0, 2, 5)]
    carer = Carer(detector, awake(*presses), calm)
    (first,) = carer.wait(at(0, 12.05))
    carer.do("acknowledge", first)
    assert [alert.is_opening for alert in carer.wait(at(0, 12.1))] == [False, True]


def plant(rows, danger, day):
    """Gives the events, the kind of alert that must follow, and a time at which it must be open."""
    if danger == "smoke":
        smoke = [("a", "kitchen.smoke", at(day, 11), "on"), ("a", "kitchen.smoke", at(day, 12), "off")]
        return rows + smoke, "alarm", at(day, 11) + 1
    if danger == "hob":
        hob = [("a", "kitchen.hob", at(day, 11), "on"), ("a", "kitchen.hob", at(day, 14), "off")]
        return rows + hob, "alarm", at(day, 12.6)
    if danger == "collapse":
        return without(rows, at(day, 9.1), at(day, 19)), "inactivity", at(day, 15)
    going = [*use("hall.motion", at(day, 2)), ("a", "hall.front_door", at(day, 2) + 10_000, None)]
    return rows + going, "night_exit", at(day, 2.6)


DANGERS = st.sampled_from(["smoke", "hob", "collapse", "night exit"])
ANSWERS = st.lists(st.sampled_from(["acknowledge", "dismiss", "teach", "always tell", "undo"]), max_size=4)


@settings(max_examples=16)
@given(DANGERS, DANGERS, st.booleans(), st.booleans(), ANSWERS, ANSWERS)
def test_whatever_is_open_taught_dismissed_or_acknowledged_a_danger_opens_its_own_urgent_alert(
    detector, earlier, danger, is_repeat, is_stuck, first_answers, later_answers
):
    rows = awake(*tv(0, 9, 80 if is_stuck else 10), *motion("a", at(1, 20), 30, "bathroom.motion"))
    rows, _, answered_ms = plant(rows, danger if is_repeat else earlier, 1)
    rows, kind, due_ms = plant(rows, danger, 2)
    carer = Carer(detector, rows)
    for until_ms, answers in ((answered_ms, first_answers), (at(2, 1), later_answers)):
        carer.wait(until_ms)
        for answer in answers:
            for alert in [alert for alert in carer.messages if alert.is_opening]:
                if answer == "undo" and carer.history:
                    carer.undo(carer.history[0])
                elif answer in ("acknowledge", "dismiss"):
                    carer.do(answer, alert)
                elif answer != "undo" and alert.kind == "novel_activity":
                    carer.do("teach", alert, activity="Usual", always_tell=answer == "always tell")
    # It is the very alert, at the very time, that it would be if nothing had ever been novel and nobody had acted.
    undisturbed = Carer(detector, rows, calm)
    undisturbed.wait(due_ms)
    (expected,) = [alert for alert in undisturbed.open if alert.kind == kind and to_ms(alert.start) > at(2, 1)]
    assert expected.is_unseen_and_urgent and expected in carer.wait(due_ms) and expected in carer.open
