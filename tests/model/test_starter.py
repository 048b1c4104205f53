"""A home with no bundle, and the first bundle's taking over."""

from copy import copy

import numpy as np
from msgspec.structs import asdict

from clan_model.adaptation.exemplars import Exemplar, as_windows
from clan_model.core.messages import Action
from clan_model.core.times import DAY_MS, HOUR_MS
from clan_model.engine import settle
from clan_model.events import Events, Layout, OpenLayout, Sensor
from clan_model.scoring import ModelRegistry, Starter
from tests.support.homes import NOW_MS, START_MS, WATCHED_MS, answers, drain, motion, new_engine, renamed, restored

STARTER = Starter("Europe/London")


def as_successor(detector):
    own = copy(detector)
    own.name, own.layout = STARTER.name, OpenLayout(**asdict(detector.layout))
    return own


def test_with_no_bundle_a_first_day_has_plain_activities_and_nothing_is_novel_or_rejected(facility):
    output = answers(STARTER, facility.recording.between(None, START_MS + DAY_MS).events)
    assert {result.activity for result in output.results} >= {"Sleep", "Bathroom", "Kitchen", "Living", "Out"}
    assert {result.novelty for result in output.results} == {0}
    assert not output.rejections and not output.alerts


def test_with_no_bundle_a_collapse_on_the_first_day_alerts_even_where_no_name_says_a_room():
    start_ms = START_MS + 9 * HOUR_MS
    events = motion("flat", start_ms, 20, "pir 1") + motion("flat", start_ms + HOUR_MS, 20, "M002")
    events += [("flat", "heartbeat", start_ms + hour * HOUR_MS, None) for hour in range(2, 14)]
    output = answers(STARTER, events)
    assert [(alert.kind, alert.severity) for alert in output.alerts] == [("inactivity", "urgent")]
    assert not output.rejections


def test_the_first_bundle_judges_only_its_own_homes_and_keeps_an_open_alert(facility, detector, watched):
    before = facility.recording.between(WATCHED_MS - DAY_MS, WATCHED_MS).events.tolist()
    engine = new_engine(STARTER)
    engine.feed(Events.of([*before, ("flat-2", "kitchen.smoke", WATCHED_MS - 1, "on")]), NOW_MS)
    (alarm,) = drain(engine).alerts

    engine = restored(engine)
    engine.use(ModelRegistry([as_successor(detector)]))
    newcomer = [row for row in renamed(watched, "flat-1", "newcomer") if row[1] in ("hall.motion", "kitchen.motion")]
    engine.feed(Events.of(watched.tolist() + newcomer), NOW_MS)
    output = drain(engine)
    assert engine.homes["newcomer"].sensor_names(engine.registry.detectors.values()) == [
        "hall.motion",
        "kitchen.motion",
    ]
    novel = [alert for alert in output.alerts if alert.kind == "novel_activity" and alert.is_opening]
    assert {alert.home for alert in novel} == {label.home for label in facility.planted}
    assert all(alert.start.timestamp() * 1_000 > WATCHED_MS + HOUR_MS for alert in novel)
    assert alarm.alert in engine.homes["flat-2"].open
    assert {result.novelty for result in output.results if result.home == "newcomer"} == {0}


def test_a_homes_threshold_and_lessons_carry_over_to_the_next_bundle(detector, watched):
    night = [row for row in renamed(watched, "flat-1", "flat-1") if row[2] < WATCHED_MS + 6 * HOUR_MS]
    engine, successor = new_engine(detector), copy(detector)
    engine.feed(Events.of(night), NOW_MS)
    output, home = drain(engine), engine.homes["flat-1"]
    alert = next(alert for alert in output.alerts if alert.kind == "novel_activity")
    action = Action("1", "flat-1", "teach", alert.time, None, alert.alert, "Pacing")
    settle(home, [alert], [each.observed for each in output.evidence], action, engine.registry)
    home.profile.banks["flats"].threshold.level = 1.2

    successor.version = "next"
    engine.use(ModelRegistry([successor]))
    engine.feed(Events.of([(name, sensor, at + DAY_MS, value) for name, sensor, at, value in night]), NOW_MS)
    again = [result for result in drain(engine).results if result.activity == "Pacing"]
    assert again and again[0].model_version == "next" and home.profile.banks["flats"].threshold.level == 1.2


def test_a_lesson_is_read_by_room_and_type_when_a_bundle_of_several_kits_takes_over(detector):
    window = np.zeros(detector.shape, np.float32)
    window[detector.layout.channels.index("lounge.motion")] = 1
    pools = (Sensor(f"{room} motion", "binary", room=room, type="motion") for room in ("kitchen", "living"))
    by_rooms = Layout(tuple(pools), by_rooms=True)
    (pooled,) = as_windows([Exemplar.of(window, detector.layout)], by_rooms)
    assert pooled[:2].mean(1).tolist() == [0, 1]
    assert (as_windows([Exemplar.of(pooled, by_rooms)], detector.layout)[0] == window).all()
