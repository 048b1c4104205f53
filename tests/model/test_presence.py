import random

import pytest

from clan_model.alerts.wording import departures
from clan_model.care import Behaviour, Use
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS
from clan_model.events import SensorMap, SensorRow, SensorTable


class Flat:
    """Times are hours since a midnight."""

    def __init__(self):
        self.sensors, self.behaviour = SensorMap("flat"), Behaviour()

    def use(self, hour, *names, starts=2, is_on=False):
        time_ms = DAY_MS + round(hour * HOUR_MS)
        uses = [Use(self.sensors[name], starts, time_ms + at, time_ms + at, is_on) for at, name in enumerate(names)]
        self.behaviour.take(uses, self.sensors)
        return self

    def at(self, hour):
        return self.behaviour.presence.at(DAY_MS + round(hour * HOUR_MS))

    def activity(self, hour):
        time_ms = DAY_MS + round(hour * HOUR_MS)
        return self.behaviour.presence.activity(time_ms, time_ms)[0]


def test_before_any_sign_nothing_is_claimed():
    assert (Flat().at(9).place, Flat().activity(9)) == ("unknown", None)


def test_the_resident_is_out_after_the_front_door_and_more_surely_as_the_quiet_goes_on():
    flat = Flat().use(9, "kitchen_pir").use(10, "hall_pir", "front_door")
    assert flat.at(10.001).place == "in"
    assert flat.activity(10.02) == "Out" and flat.at(10.02).confidence < flat.at(11).confidence
    assert flat.use(12, "front_door", "hall_pir").use(12.02, "kitchen_pir").at(12.1)[:2] == ("in", "kitchen")


@pytest.mark.parametrize("uses", [[(10, "back_door")], [(8, "front_door"), (10, "front_door")]])
def test_quiet_after_a_garden_door_or_after_coming_in_is_doubtful(uses):
    flat = Flat().use(7, "kitchen_pir")
    for hour, door in uses:
        flat.use(hour, door)
    assert flat.at(11).confidence == 0.5


def test_one_stray_firing_casts_doubt_and_a_second_moves_the_resident():
    flat = Flat().use(23, "bedroom_pir").use(26, "kitchen_pir", starts=1)
    assert (flat.activity(26.05), flat.at(26.05).confidence) == ("Sleep", 0.5)
    assert flat.use(26.08, "kitchen_pir", starts=1).activity(26.1) == "Kitchen"


def test_the_bedroom_is_sleep_at_night_and_into_a_late_morning_but_not_by_day():
    assert [Flat().use(hour, "bedroom_pir").activity(later) for hour, later in ((23, 24), (5, 11), (14, 15))] == [
        "Sleep",
        "Sleep",
        "Living",
    ]


def test_where_the_bed_has_a_sensor_it_decides():
    flat = Flat().use(14, "bed", is_on=True)
    assert flat.activity(15) == "Sleep"
    assert flat.use(23, "bed", starts=0).activity(23.1) == "Living"


def test_a_long_quiet_in_the_bathroom_keeps_the_room_and_names_no_activity():
    flat = Flat().use(9, "bathroom_pir")
    assert (flat.activity(9.2), flat.activity(11), flat.at(11).room) == ("Bathroom", None, "bathroom")


def test_a_door_that_begins_and_ends_outings_is_found_to_be_an_exit_and_a_cupboard_is_not():
    flat = Flat()
    for day in range(3):
        assert flat.sensors["Hall.D002"].type == "door"
        flat.use(24 * day + 8, "Hall.D001").use(24 * day + 8.1, "lounge_pir").use(24 * day + 9, "Hall.D001")
        flat.use(24 * day + 9.1, "lounge_pir").use(24 * day + 10, "Hall.D002").use(24 * day + 12, "Hall.D002")
        flat.use(24 * day + 12.1, "lounge_pir")
    assert (flat.sensors["Hall.D002"].is_front_door, flat.sensors["Hall.D001"].type) == (True, "door")


@pytest.mark.parametrize("seed", range(5))
def test_timers_are_no_sign_of_life_and_a_kettle_stays_one(seed):
    chance, flat = random.Random(seed), Flat()
    starts = [(0.7 * cycle + chance.uniform(-0.1, 0.1), "plug_3") for cycle in range(200)]
    starts += [(24 * day + hour, "lounge_lamp") for day in range(6) for hour in (6.5, 18)]
    starts += [(24 * day + hour + chance.gauss(0, 0.2), "kettle") for day in range(6) for hour in range(7, 23, 2)]
    for hour, name in sorted(starts):
        flat.use(hour, name, starts=1)
    assert [flat.sensors[name].shows_life for name in ("plug_3", "lounge_lamp", "kettle")] == [False, False, True]


def test_a_plug_that_is_taken_off_its_timer_counts_again():
    flat = Flat()
    for minute in range(0, 2_000, 40):
        flat.use(minute * MINUTE_MS / HOUR_MS, "plug_3", starts=1)
    assert not flat.sensors["plug_3"].shows_life
    assert flat.use(42, "plug_3").use(55, "plug_3").sensors["plug_3"].shows_life


@pytest.mark.parametrize(
    ("sensor", "is_more", "words"),
    [
        ("sensor.bathroom_temperature", False, "the bathroom is colder than usual"),
        ("kitchen_fridge_temperature", True, "the kitchen fridge temperature reads higher than usual"),
        ("binary_sensor.lounge_motion", False, "there is less movement than usual in the living room"),
        ("bed_occupancy", True, "the bed is occupied more than usual"),
        ("binary_sensor.kitchen_smoke", True, "the smoke alarm has gone off"),
        ("s1", True, "Gran's kettle is on more than usual"),
        ("s2", True, "there is more activity than usual at s2"),
    ],
)
def test_a_summary_uses_words_that_suit_the_sensor(sensor, is_more, words):
    sensors = SensorMap("flat", [SensorTable([SensorRow("s1", type="appliance", name="Gran's kettle")])])
    assert departures([(sensors[sensor], is_more)]) == [words]
