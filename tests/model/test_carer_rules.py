"""The five templates of carers' rules, from a file or a list."""

import json
from zoneinfo import ZoneInfo

import pytest

import clan_training
from clan_model.care import read_rules
from clan_model.core import HOUR_MS, InputError, to_datetime, to_ms
from tests.model.test_facility import at, calm, days, run, silence, without
from tests.support.homes import START_MS, by_id, motion, new_engine, restored

BREAKFAST = {"when": "unused", "room": "kitchen", "from": "06:00", "until": "11:00"}
BALCONY = {"when": "used", "sensor": "balcony_door", "from": "22:00", "until": "06:00", "severity": "urgent"}
BATH = {"when": "lasts", "room": "bathroom", "minutes": 45}
FRIDGE = {"when": "lasts", "sensor": "Freezer_door", "minutes": 10}
COLD = {"when": "below", "sensor": "lounge_temperature", "value": 16, "minutes": 60}
STUFFY = {"when": "above", "sensor": "kit.co2", "value": 2000, "minutes": 15}
NO_BREAKFAST = without(days(3), at(1, 6), at(1, 12), "kitchen.motion")


def readings(sensor, *steps):
    return [("a", sensor, at(1, hour), value) for hour, value in steps]


def hours(messages):
    """Of each message, counted from the start of the second day."""
    own = [alert for alert in messages if alert.kind == "rule"]
    return [round((to_ms(alert.end or alert.start) - at(1, 0)) / HOUR_MS, 2) for alert in own]


def staying(minutes):
    end_ms = at(1, 14 + minutes / 60)
    rows = without(days(3, trips=lambda day: 0), at(1, 14), end_ms + 1) + motion("a", end_ms, 1, "hall.motion", 5_000)
    return rows + motion("a", at(1, 14), 5, "bathroom.motion")


@pytest.mark.parametrize(
    ("rule", "rows", "expected"),
    [
        (BREAKFAST, NO_BREAKFAST, [11, 12]),
        (BREAKFAST | {"home": "b"}, NO_BREAKFAST, []),
        (BREAKFAST | {"room": "outside"}, days(3), []),
        (BALCONY, days(3) + readings("balcony_door", (15, "open"), (23, "open"), (23.1, "open")), [23, 23.1]),
        (BALCONY, days(3) + readings("balcony_door", (5.5, None), (6, None), (23, "closed")), [5.5, 5.5]),
        (BATH, staying(30), []),
        (BATH, staying(90), [14.75, 15.5]),
        (BATH, staying(90) + readings("lounge.motion", (14.04, "on")), [14.75, 15.5]),
        (FRIDGE, days(3) + readings("freezer_door", (9, "on"), (9.1, "off"), (10, "on"), (11, "off")), [10.17, 11]),
        (COLD, days(3) + readings("lounge_temperature", (2, 15.0), (2.5, 17.0), (3, 15.5), (8, 16.0)), [4, 8]),
        (
            {"when": "below", "room": "living", "value": 16},
            days(3) + readings("lounge_temperature", (3, 15.5)) + readings("lounge_humidity", (1, 10.0)),
            [3],
        ),
        (STUFFY, days(3) + readings("kit.co2", (9, 2500.0), (9.1, "unavailable"), (9.5, 900.0)), [9.25, 9.5]),
    ],
)
def test_a_rule_fires_when_it_says_whatever_the_batches_and_restarts(detector, rule, rows, expected):
    options = {"score": calm, "rules": read_rules([rule])}
    whole = run(detector, rows, new_engine(detector, **options))
    assert hours(whole.alerts) == expected and not [
        each for each in whole.rejections if each.sensor == rule.get("sensor")
    ]
    assert {alert.severity for alert in whole.alerts if alert.rule} <= {rule.get("severity", "warning")}

    rows, engine, messages = sorted(rows, key=lambda row: row[2]), new_engine(detector, **options), []
    for start in range(0, len(rows), 19):
        messages += run(detector, rows[start : start + 19], engine).alerts
        engine = restored(engine, **options)
    assert by_id(messages) == by_id(whole.alerts)


@pytest.mark.parametrize(("kind", "expected"), [("away", []), ("visitors", [11, 12])])
def test_only_an_absence_excuses_a_room_that_is_not_used(detector, kind, expected):
    engine = new_engine(detector, score=calm, rules=read_rules([BREAKFAST]))
    run(detector, without(NO_BREAKFAST, at(1, 0), at(3, 0)), engine)
    silence(engine, kind, at(2, 0))
    assert hours(run(detector, without(NO_BREAKFAST, 0, at(1, 0)), engine).alerts) == expected


def test_a_rules_hours_are_those_of_the_homes_clock_even_when_it_changes():
    (rule,), night_ms = read_rules([BALCONY]), START_MS + (82 * 24 + 23) * HOUR_MS
    start, end = map(to_datetime, rule.period(night_ms, ZoneInfo("Europe/London")))
    assert (start.isoformat(), end.isoformat()) == ("2025-03-29T22:00:00+00:00", "2025-03-30T05:00:00+00:00")


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (BREAKFAST | {"room": "attic"}, "attic"),
        (BREAKFAST | {"sensor": "kettle"}, "either a room or a sensor"),
        (BREAKFAST | {"until": "06:00"}, "same as `from`"),
        (BREAKFAST | {"until": "25:00"}, "time of day"),
        (BREAKFAST | {"home": "a", "ward": "East"}, "not both"),
        (BREAKFAST | {"untill": "11:00"}, "untill"),
        ({"when": "unused", "room": "kitchen"}, "from: is missing"),
        (BATH | {"minutes": 0}, "more than 0"),
        (BATH | {"minutes": -5}, "minutes"),
        (COLD | {"value": None}, "needs one"),
        (COLD | {"sensor": "kitchen.motion"}, "no readings"),
        (BALCONY | {"sensor": "kitchen.temperature"}, "never on or off"),
    ],
)
def test_an_impossible_rule_is_refused_with_the_reason(detector, tmp_path, rule, reason):
    (file := tmp_path / "rules.json").write_text(json.dumps([BATH, rule]))
    with pytest.raises(InputError, match=reason):
        clan_training.score(detector, tmp_path, rules=file)
