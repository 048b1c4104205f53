"""Homes whose sensors a bundle does not know by name, and sensors that misbehave."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model import Detector
from clan_model.core.times import HOUR_MS, MINUTE_MS, SECOND_MS, to_ms
from clan_model.engine import Engine, Output
from clan_model.events import Events, SensorRow, SensorTable
from clan_model.events.kit import MAX_OWN_SENSORS
from clan_model.scoring import ModelRegistry
from clan_model.windows import Timing
from clan_training.data.dataset import sliding_windows
from clan_training.data.recording import Recording
from clan_training.fit.train import TrainOptions, train_bundle
from tests.model.test_engine import fingerprint
from tests.support.homes import (
    NOW_MS,
    QUICK,
    START_MS,
    WATCHED_MS,
    answers,
    by_id,
    drain,
    motion,
    new_engine,
    restored,
)
from tests.support.wall_clock import walking

OTHER_NAMES = {
    "bedroom.bed": "binary_sensor.bed_occupancy",
    "bedroom.motion": "Schlafzimmer PIR",
    "bathroom.motion": "binary_sensor.en_suite_occupancy",
    "bathroom.tap": "WC basin",
    "hall.motion": "LandingMotion",
    "hall.front_door": "main-door-contact",
    "kitchen.motion": "Kitchen.M007",
    "kitchen.fridge": "refrigerator",
    "kitchen.chair": "kitchen_seat",
    "kitchen.temperature": "sensor.kitchen_temp",
    "lounge.sofa": "couch",
    "lounge.tv": "switch.telly",
    "lounge.motion": "living room movement",
}


def under(names, rows):
    return [(home, names.get(sensor, sensor), *rest) for home, sensor, *rest in rows]


def novelties(output):
    return {result.id: result.novelty for result in output.results}


def windows(detector, rows):
    recording = Recording(Events.of(sorted(rows, key=lambda row: row[2])))
    return sliding_windows(recording, detector.layout).windows()


def seconds_on(detector, rows, channel, minutes=20):
    """In the half hour before the last window."""
    last = windows(detector, [*rows, ("a", "kitchen.temperature", START_MS + minutes * MINUTE_MS, 20.0)])[-1]
    return round(last[detector.layout.channels.index(channel), 1] * 1_800)


@pytest.fixture(scope="module")
def by_rooms(facility):
    """Trained with no labels on two flats that have no name in common."""
    rows = facility.recording.between(None, WATCHED_MS).events.tolist()
    rows = [(home, f"{home}.{sensor}".replace(".", "_"), *rest) for home, sensor, *rest in rows if home != "flat-1"]
    options = TrainOptions("rooms", "Europe/London", config=replace(QUICK, sample=3_000), device="cpu")
    return Detector(train_bundle(Recording(Events.of(rows)), options).bundle, "cpu")


@pytest.fixture(scope="module")
def day(watched):
    return [row for row in watched.tolist() if row[0] == "flat-1"]


def test_a_kit_under_other_names_scores_as_under_its_own_and_alerts_name_the_homes_sensors(detector, day):
    own, other = answers(detector, day), answers(detector, under(OTHER_NAMES, day))
    assert not other.rejections
    assert novelties(other) == novelties(own)
    assert [alert.id for alert in other.alerts] == [alert.id for alert in own.alerts] != []
    assert other.alerts[0].sensors[0].sensor == OTHER_NAMES[own.alerts[0].sensors[0].sensor]


def test_one_bundle_of_several_kits_watches_a_flat_that_it_never_saw(by_rooms, facility, day):
    assert by_rooms.layout.by_rooms
    found, planted = answers(by_rooms, under(OTHER_NAMES, day)), facility.planted[0]
    assert not found.rejections
    alert = next(alert for alert in found.alerts if planted.start_ms <= to_ms(alert.start) < planted.end_ms)
    assert "movement than usual in the" in alert.summary and alert.closest_activity is None


def test_with_no_labels_results_name_the_plain_activities(by_rooms, facility, day):
    plain = {"Sleep": "Sleep", "Wash": "Bathroom", "Cook": "Kitchen", "Watch_TV": "Living"}
    results = answers(by_rooms, under(OTHER_NAMES, day)).results
    for label, activity in plain.items():
        spans = [each for each in facility.recording.labels if (each.home, each.activity) == ("flat-1", label)]
        named = [r.activity for r in results if any(each.start_ms < to_ms(r.end) < each.end_ms for each in spans)]
        assert named.count(activity) > 0.8 * len(named) > 0, label


def test_a_room_looks_the_same_through_one_sensor_as_through_three(by_rooms):
    one = motion("a", START_MS, 30, "kitchen_pir")
    three = [
        row for name in ("kitchen_pir", "kitchen_pir_2", "Kitchen.M003") for row in motion("a", START_MS, 30, name)
    ]
    assert np.array_equal(windows(by_rooms, one), windows(by_rooms, three))


SENSORS = ["kitchen.motion", "kitchen_pir", "kitchen_pir_2", "lounge.tv", "couch", "main door", "hall_window"]
TROUBLE = st.lists(
    st.tuples(st.sampled_from(SENSORS), st.integers(0, 400), st.sampled_from(["on", "on", "off", "unavailable"])),
    min_size=1,
    max_size=50,
    unique_by=lambda row: row[:2],
)


@pytest.mark.parametrize("model", ["detector", "by_rooms"])
def test_batching_and_restores_change_no_window_of_a_home_with_its_own_troubled_sensors(request, model):
    detector = request.getfixturevalue(model)

    @given(TROUBLE, st.integers())
    def check(drawn, seed):
        rows = [("a", sensor, START_MS + at // 8 * 200_000 + at % 8 * 7_000, value) for sensor, at, value in drawn]
        rows, chance = sorted(rows, key=lambda row: row[2]), random.Random(seed)
        engine = new_engine(detector, score=fingerprint)
        engine.feed(Events.of(rows), NOW_MS)
        expected, engine, found = drain(engine), new_engine(detector, score=fingerprint), Output()
        while rows:
            engine.feed(Events.of(rows[: (size := chance.randint(1, 4))]), NOW_MS)
            del rows[:size]
            drain(engine, found)
            engine = restored(engine, score=fingerprint)
        assert by_id(found.results) == by_id(expected.results)

    check()


def test_a_correction_holds_from_the_next_window_with_the_sensors_history_and_is_saved(by_rooms):
    rows = motion("a", START_MS, 40, "bedroom_pir")
    early = [row for row in rows if row[2] < START_MS + 30 * MINUTE_MS]
    engine = new_engine(by_rooms)
    engine.feed(Events.of(early), NOW_MS)
    drain(engine)
    engine.home("a").correct_sensors([SensorRow("bedroom_pir", room="kitchen")])
    engine = restored(engine)
    engine.feed(Events.of(rows[len(early) :]), NOW_MS)
    later = drain(engine)
    expected = novelties(answers(by_rooms, under({"bedroom_pir": "kitchen_pir"}, rows)))
    assert novelties(later).items() <= expected.items() and later.results[-1].activity == "Kitchen"


def test_a_renamed_sensor_takes_over_from_its_former_name_whatever_it_is_called(detector):
    rows = motion("a", START_MS, 40)
    renamed = rows[:100] + under({"kitchen.motion": "0x00158d01"}, rows[100:])
    table = SensorTable([SensorRow("0x00158d01", was="kitchen.motion", home="a")])
    engine = Engine(ModelRegistry([detector], table), Timing())
    engine.feed(Events.of(renamed), NOW_MS)
    assert by_id(drain(engine).results) == by_id(answers(detector, rows).results)


def test_history_of_a_homes_own_sensors_survives_a_change_of_bundle(detector, by_rooms):
    rows = motion("a", START_MS, 40)
    engine = new_engine(detector)
    engine.feed(Events.of(rows[:150]), NOW_MS)
    drain(engine)
    engine.homes["a"].streams["rooms"] = engine.homes["a"].streams.pop("flats")
    engine.use(ModelRegistry([by_rooms]))
    engine.feed(Events.of(rows[150:]), NOW_MS)
    assert {}.items() < novelties(drain(engine)).items() <= novelties(answers(by_rooms, rows)).items()


def test_meters_and_batteries_are_neither_scored_nor_rejected(detector):
    rows = motion("a", START_MS, 20)
    others = [("a", name, START_MS + HOUR_MS, 97.0) for name in ("kitchen_motion_battery", "flat_energy", "hall_rssi")]
    found = answers(detector, others + rows)
    assert by_id(found.results) == by_id(answers(detector, rows).results) and not found.rejections


def test_a_home_cannot_grow_sensors_without_limit(detector):
    rows = [("a", f"kitchen_pir_{number}", START_MS + number, "on") for number in range(MAX_OWN_SENSORS + 2)]
    assert [("past the limit" in each.reason) for each in answers(detector, rows).rejections] == [True, True]


@pytest.mark.parametrize(
    ("sensors", "severity"),
    [(["s1", "s2"], "urgent"), (["hall_battery"], "urgent"), (["pir_1", "main_door"], "warning")],
)
def test_a_home_that_is_not_watched_says_so_with_the_remedy(detector, sensors, severity):
    engine = new_engine(detector, live=True)
    for now_ms in range(START_MS, START_MS + 3 * MINUTE_MS, 20 * SECOND_MS):
        engine.feed(Events.of([("a", name, now_ms, "on") for name in sensors]), now_ms)
        engine.tick(now_ms)
    (alert,) = [alert for alert in engine.homes["a"].open.values() if alert.kind == "unheard"]
    assert alert.severity == severity and sensors[0] in alert.summary and "sensor map" in alert.summary


def test_a_repeated_state_just_before_a_change_in_the_same_second_changes_nothing(detector):
    rows = motion("a", START_MS, 15)
    repeated = [each for row in rows for each in [(*row[:3], "off" if row[3] == "on" else "on"), row]]
    assert np.array_equal(windows(detector, repeated)[..., 5:], windows(detector, rows)[..., 5:])


@pytest.mark.parametrize(("values", "seconds"), [("on off", 0), ("off on off", 0), ("off off on", 300)])
def test_the_last_of_several_states_in_one_second_holds(detector, values, seconds):
    rows = [
        *(("a", "lounge.tv", START_MS, value) for value in values.split()),
        ("a", "lounge.tv", START_MS + 300_000, "off"),
    ]
    assert seconds_on(detector, rows, "lounge.tv") == seconds


def test_a_motion_sensor_whose_off_is_lost_goes_off_by_itself_and_a_bed_does_not(detector):
    rows = [("a", "kitchen.motion", START_MS, "on"), ("a", "bedroom.bed", START_MS, "on")]
    assert seconds_on(detector, rows, "kitchen.motion") == 60
    assert seconds_on(detector, rows, "bedroom.bed") > 1_100


@pytest.mark.parametrize(("sensor", "seconds"), [("kitchen.motion", 5), ("bathroom.tap", 605)])
def test_a_sensor_that_becomes_unavailable_while_on_does_not_stay_on(detector, sensor, seconds):
    rows = [("a", sensor, START_MS, "on"), ("a", sensor, START_MS + 5_000, "unavailable")]
    assert seconds_on(detector, [*rows, ("a", sensor, START_MS + 400_000, "unknown")], sensor) == seconds


def first_inactivity_hour(detector, rows):
    rows = [*motion("a", START_MS + 8 * HOUR_MS, 5), *rows, ("a", "kitchen.temperature", START_MS + 16 * HOUR_MS, 20.0)]
    alerts = answers(detector, sorted(rows, key=lambda row: row[2])).alerts
    return next((alert.start.hour for alert in alerts if alert.kind == "inactivity"), None)


@pytest.mark.parametrize("sensor", ["front_door_motion", "doorbell", "Front Door Camera Person"])
def test_someone_who_passes_the_front_door_is_neither_the_resident_nor_their_leaving(detector, sensor):
    assert first_inactivity_hour(detector, motion("a", START_MS + 9 * HOUR_MS, 1, sensor)) == 10


def test_a_relay_that_has_been_found_to_cycle_hides_no_stillness(detector):
    cycles = range(START_MS - 20 * HOUR_MS, START_MS + 16 * HOUR_MS, 40 * MINUTE_MS)
    rows = [("a", "kitchen_relay", at + by, value) for at in cycles for by, value in ((0, "on"), (600_000, "off"))]
    awake = walking("a", START_MS - 20 * HOUR_MS, START_MS + 8 * HOUR_MS, HOUR_MS)
    assert first_inactivity_hour(detector, rows + awake) == 10


def test_each_on_is_movement_once_a_sensor_has_stopped_sending_off(detector):
    ons = [("a", "hall.motion", START_MS + hour * HOUR_MS, "on") for hour in (9, 10)]
    assert first_inactivity_hour(detector, ons) == 11


def test_a_hub_that_loses_and_finds_its_sensors_shows_no_movement(detector):
    states = [(9, "unavailable"), (10, "off"), (12, "unavailable"), (12.5, "off")]
    rows = [("a", "kitchen.motion", START_MS + int(hour * HOUR_MS), value) for hour, value in states]
    assert first_inactivity_hour(detector, rows) == 10
