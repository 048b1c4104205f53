"""What training makes of sensors as they really are."""

import random

import numpy as np
import pytest
from typer.testing import CliRunner

import clan_training
from clan_cli.main import app
from clan_model import InputError
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS
from clan_model.events import Events, SensorMap, SensorRow, SensorTable
from clan_training.data.dataset import sliding_windows
from clan_training.data.device_hints import row_from
from clan_training.data.map_notes import map_notes
from clan_training.data.mapped_layout import without_rare_states
from clan_training.data.recording import Recording, SensorHints
from clan_training.fit.train import TrainOptions, layout_for
from tests.support.homes import START_MS, motion

DAYS = 8
HOURS = range(START_MS, START_MS + DAYS * DAY_MS, HOUR_MS)
USUAL = [row for day in range(DAYS) for row in motion("a", START_MS + day * DAY_MS + 8 * HOUR_MS, 5)]


def recorded(rows):
    return Recording(Events.of(sorted(rows, key=lambda row: row[2])))


def layout_with(rows, **options):
    return layout_for(recorded(USUAL + rows), TrainOptions(**options))


def sensor_from(name, on, off):
    rows = [(*row[:1], name, row[2], random.Random(row[2]).choice(on if row[3] == "on" else off)) for row in USUAL]
    layout = layout_with(rows)
    return layout.sensors[layout.find(name)]


@pytest.mark.parametrize(
    ("on", "off"),
    [(["active"], ["inactive"]), (["on", "motion", 1.0, "true"], ["off", "no motion", 0.0]), (["rorelse"], ["stilla"])],
)
def test_any_pair_of_words_and_any_mixture_of_known_ones_is_a_switch(on, off):
    sensor = sensor_from("hall_pir", on, off)
    assert (sensor.kind, sensor.rest) == ("binary", 0)
    assert [sensor.reading(value) for value in on + off] == [1] * len(on) + [0] * len(off)


def test_two_modes_of_a_thermostat_stay_named_states():
    assert sensor_from("hall_thermostat", ["heat"], ["cool"]).states == ("cool", "heat")


@pytest.mark.parametrize(("name", "kind"), [("hall_pir", "firing"), ("hall_occupancy", "firing"), ("bed", "binary")])
def test_a_detector_that_seldom_says_off_fires_and_a_bed_that_repeats_itself_does_not(name, kind):
    rows = [("a", name, time, "on") for _, _, time, value in USUAL if value == "on"]
    layout = layout_with([*rows, ("a", name, START_MS + 9 * HOUR_MS, "off")])
    assert layout.sensors[layout.find(name)].kind == kind


def test_an_off_that_was_lost_in_training_does_not_stretch_the_hold():
    lost = [("a", "kitchen.motion", START_MS + hour * HOUR_MS, value) for hour, value in ((9, "on"), (22, "off"))]
    assert layout_with(lost).sensors[0].hold_ms == MINUTE_MS


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (lambda hour: 500 + hour * 0.3, "only rises"),
        (lambda hour: hour % 24 * 0.3, "only rises"),
        (lambda hour: 100.0 - hour // 40, "a battery"),
        (lambda hour: 3_000.0 - hour // 9, "a battery"),
        (lambda hour: 20 + np.sin(hour / 4), None),
    ],
)
def test_meters_and_batteries_are_known_by_their_readings_whatever_their_names(values, reason):
    rows = [("a", "0x4a", time, float(values(hour))) for hour, time in enumerate(HOURS)]
    layout = layout_with(rows)
    notes = [note for note in map_notes(recorded(USUAL + rows).events, layout) if "0x4a" in note]
    assert layout.knows("0x4a") == (reason is None)
    assert [reason in note for note in notes] == ([True] if reason else [])


def test_a_relay_that_cycles_is_left_out_unless_a_person_says_what_it_is():
    rows = [row for time in HOURS for row in (("a", "relay", time, "on"), ("a", "relay", time + 900_000, "off"))]
    assert not layout_with(rows).knows("relay")
    assert layout_with(rows, sensors=SensorTable([SensorRow("relay", type="appliance")])).knows("relay")


@pytest.mark.parametrize(
    ("name", "day", "values"),
    [
        ("kitchen_temperature", 6, [20.0, 21.5, 20.5]),
        ("kitchen_temperature", 1, [20.0, 21.5, 20.5]),
        ("kitchen_pir_2", 6.5, ["on", "off", "on"]),
        ("hall_window", 2, ["on", "off", "on"]),
        ("mode", 3, ["eco", "boost", "night"]),
        ("smoke", 3, ["on", "off", "on"]),
    ],
)
def test_three_rows_of_a_new_sensor_change_no_window_that_is_learnt(name, day, values):
    rows = [("a", name, START_MS + int(day * DAY_MS) + at * MINUTE_MS, value) for at, value in enumerate(values)]
    recording, layout = recorded(USUAL + rows), layout_with(rows)
    found = sliding_windows(without_rare_states(recording, layout), layout).windows()
    if name == "smoke":
        assert not found[:, layout.find(name)].any()
        found = np.delete(found, layout.find(name), 1)
    assert np.array_equal(found, sliding_windows(recorded(USUAL), layout_with([])).windows())


def test_a_sensor_that_was_there_all_along_and_never_used_stays():
    assert layout_with([("a", "attic_window", START_MS, "off")]).knows("attic_window")


def test_homes_with_one_kit_keep_its_detail_and_homes_with_different_kits_are_read_by_rooms():
    def second_home(sensor):
        return [("b", sensor, *row[2:]) for row in USUAL]

    assert layout_with(second_home("kitchen.motion")).sensor_channels == ["kitchen.motion"]
    assert layout_with(second_home("Kitchen PIR")).sensor_channels == ["kitchen motion"]
    assert len(layout_with(second_home("Kitchen PIR"), by_rooms=False).sensors) == 2
    moved = SensorTable([SensorRow("kitchen.motion", "hall", home="b")])
    assert layout_with(second_home("kitchen.motion"), sensors=moved).sensor_channels == [
        "hall motion",
        "kitchen motion",
    ]


def test_what_flats_have_but_hardly_use_gets_no_channel_that_another_flats_use_would_swamp():
    rows = [("b", "Kitchen PIR", *row[2:]) for row in USUAL]
    doors = [(home, f"{home}_bathroom_door", START_MS, "off") for home in "ab"]
    assert layout_with(rows + doors).sensor_channels == ["kitchen motion"]


def test_a_renamed_sensor_is_trained_as_one():
    later = [("a", "new", time + HOUR_MS, value) for _, _, time, value in USUAL]
    layout = layout_with(later, sensors=SensorTable([SensorRow("new", was="kitchen.motion")]))
    windows = sliding_windows(recorded(later), layout).windows()
    assert layout.sensor_channels == ["kitchen.motion"] and windows[:, 0].any()


@pytest.mark.parametrize(
    ("sensor", "hints", "meaning"),
    [
        ("0x1", SensorHints(name="Lounge corner", device_class="motion"), ("living", "motion")),
        ("0x2", SensorHints(name="Front door", device_class="door"), ("hall", "exit")),
        ("binary_sensor.front_door", SensorHints(device_class="motion"), ("outside", "motion")),
        ("binary_sensor.bed", SensorHints(device_class="occupancy"), ("bedroom", "bed")),
        ("sensor.kitchen_2", SensorHints(device_class="battery"), ("kitchen", "ignore")),
        ("sensor.water", SensorHints(state_class="total_increasing"), ("other", "meter")),
        ("s7", SensorHints(place="Bathroom", type="PIR"), ("bathroom", "motion")),
    ],
)
def test_what_a_file_says_of_a_device_corrects_its_name(sensor, hints, meaning):
    info = SensorMap("a", [SensorTable([row_from(sensor, hints)])])[sensor]
    assert (info.room, info.type) == meaning


@pytest.mark.parametrize(
    ("names", "problem"),
    [(["hall_battery"], "no sensor says anything"), ([f"s{number}" for number in range(513)], "the type `ignore`")],
)
def test_data_that_training_would_refuse_can_still_be_inspected_and_mapped(names, problem):
    recording = recorded([row for name in names for row in motion("a", START_MS, 100, name, every_ms=3_000_000)])
    found = clan_training.data.inspect(recording, "UTC", None, START_MS + DAY_MS)
    assert (found.windows, len(found.sensor_map.rows)) == (0, len(names)) and problem in found.problems[0]


def test_a_map_is_written_corrected_and_then_lets_a_bundle_read_names_that_say_nothing(bundle, tmp_path):
    data, table = tmp_path / "events.csv", tmp_path / "sensors.csv"
    rows = motion("new", START_MS, 90, "s1")
    data.write_text("home,sensor,time,value\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    with pytest.raises(InputError, match="give their rooms and types with --sensors"):
        clan_training.score(bundle, data)

    shown = CliRunner().invoke(app, ["inspect", str(data), "--write-sensors", str(table)], catch_exceptions=False)
    assert "the rooms of s1 are not known" in shown.output
    assert table.read_text() == "home,sensor,room,type,name\n,s1,,,s1\n"
    table.write_text(table.read_text().replace(",,,s1", ",kitchen,motion,Cooker corner"))
    with pytest.raises(InputError, match="exists"):
        CliRunner().invoke(app, ["inspect", str(data), "--write-sensors", str(table)], catch_exceptions=False)

    command = ["score", str(bundle), str(data), "--sensors", str(table), "--alerts"]
    assert "at Cooker corner" in CliRunner().invoke(app, command, catch_exceptions=False).stdout
