"""Activities that were named with `--alert-on` raise an urgent alert, whatever carers have done."""

from dataclasses import replace as changed

import numpy as np
import pytest
from msgspec.structs import replace

import clan_training
from clan_model import Detector, InputError
from clan_model.bundle import Bundle, Concern
from clan_model.core.messages import Action, Silence
from clan_model.core.times import DAY_MS, to_datetime, to_ms
from clan_model.engine import actions
from clan_model.engine.output import Output
from clan_model.events.events import Events
from clan_training.data.recording import Label, Recording
from clan_training.fit import config
from clan_training.fit.concerns import concerns_named
from tests.model.test_watch_stream import peak, watch, worn  # noqa: F401
from tests.support.homes import NOW_MS, QUICK, START_MS, WATCHED_MS, answers, by_id, drain, new_engine, restored

ALWAYS = Silence("s", "away", to_datetime(START_MS), to_datetime(NOW_MS))


def of_concern(output):
    return [alert for alert in output.alerts if alert.kind == "activity_of_concern"]


@pytest.fixture(scope="module")
def wary(bundle):
    loaded = Bundle.load(bundle)
    return Detector(changed(loaded, manifest=replace(loaded.manifest, concerns=(Concern("Cook", ("Cook",), "Cook"),))))


def test_each_episode_of_the_activity_gives_one_urgent_alert_that_ends(wary, facility, watched):
    cooked = [own for own in facility.recording.labels if own.activity == "Cook" and own.start_ms > WATCHED_MS]
    alerts = of_concern(answers(wary, watched))
    opened = [alert for alert in alerts if alert.state == "open"]
    for label in cooked:
        (alert,) = [
            own for own in opened if own.home == label.home and label.start_ms < to_ms(own.start) < label.end_ms
        ]
        assert alert.severity == "urgent" and alert.summary.startswith(f"Cook in {label.home} from")
    assert len(opened) == len(cooked) == len(alerts) / 2


def test_batches_and_restores_change_no_alert_and_a_dismissal_hides_no_later_one(wary, watched):
    expected, found, engine = of_concern(answers(wary, watched)), Output(), new_engine(wary)
    for part in np.array_split(np.arange(len(watched)), 60):
        engine.feed(watched.take(part), NOW_MS)
        drain(engine, found)
        for home in engine.homes.values():
            for alert in [alert for alert in home.open.values() if alert.kind == "activity_of_concern"]:
                action = Action(alert.id, home.name, "dismiss", alert.time, None, alert=alert.alert)
                actions.settle(home, [alert], [], action, engine.registry)
        engine = restored(engine)
    assert len(of_concern(found)) < len(expected)
    assert by_id([own for own in of_concern(found) if own.state == "open"]) == by_id(
        [own for own in expected if own.state == "open"]
    )


def test_a_silence_holds_it_back_for_ambient_sensors(wary, watched):
    engine = new_engine(wary)
    for name in watched.home.names:
        engine.home(name).silences.append(ALWAYS)
    engine.feed(watched, NOW_MS)
    assert not of_concern(drain(engine))


def test_a_watchs_unfamiliar_movement_that_is_then_recognised_is_one_alert_through_any_silence(watch):  # noqa: F811
    def score(detector, windows):
        scores = peak(detector, windows)
        return changed(scores, activity=["Fit" if novelty > 1 else "Walk" for novelty in scores.novelty])

    watch.concern_of = {"Fit": "Fit"}
    engine = new_engine(watch, score=score)
    engine.home("a").silences.append(ALWAYS)
    engine.feed(Events.of(worn(range(5)) + worn([5, 6], size=9) + worn(range(7, 30)) + worn([200])), NOW_MS)
    alerts = drain(engine).alerts
    assert [(alert.kind, alert.state) for alert in alerts] == [
        ("novel_activity", "open"),
        ("activity_of_concern", "open"),
        ("activity_of_concern", "resolved"),
    ]
    assert len({alert.alert for alert in alerts}) == 1 and len({alert.id for alert in alerts}) == 3


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["fall*"], ["Fall"]),
        (["F0[1-2]"], ["F01", "F02"]),
        (["F0?", "F01"], ["F01", "F02", "F03"]),
        (["walk"], ["Walk"]),
    ],
)
def test_activities_that_share_a_pattern_and_a_first_word_share_an_alert(patterns, names):
    labels = [Label("a", 0, 1, name) for name in ("Fall_Forward", "Fall back", "F01", "F02", "F03", "Walk")]
    assert [concern.name for concern in concerns_named(Recording(Events.of([]), labels), patterns)] == names


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alert_on": "Fall*"}, r"--alert-on: the data has no activity 'fall\*': Cook, Dress"),
        ({"alert_on": "Cook", "exclude_activity": "Cook"}, "'Cook' cannot be learnt"),
        ({"alert_on": "*"}, "names every activity"),
    ],
)
def test_a_concern_that_cannot_be_learnt_is_refused(facility, options, message):
    with pytest.raises(InputError, match=message):
        clan_training.train(facility.recording.between(None, START_MS + 2 * DAY_MS), **options)


def test_training_again_keeps_the_activities_of_concern(facility, tmp_path, monkeypatch):
    monkeypatch.setattr(config, "preset_named", lambda *_: changed(QUICK, tower_steps=2, head_steps=5, sample=500))
    recording = facility.recording.between(None, START_MS + DAY_MS)
    clan_training.train(recording, tmp_path, alert_on="coo?", device="cpu")
    assert "kept --alert-on coo?" in clan_training.train(recording, tmp_path, device="cpu").notes[-1]
    assert Detector.load(tmp_path, "cpu").concern_of == {"Cook": "Cook"}
