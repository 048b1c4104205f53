import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model import InputError
from clan_model.events import OwnSensors, SensorMap, SensorRow, SensorTable, guess, is_on

NAMES = {
    (
        "kitchen",
        "motion",
    ): "binary_sensor.kitchen_motion|Kitchen PIR|kitchenpir|KüchePIR|Kitchen.M007|"
    "wifi_motion_kitchen|kitchen_counter_motion",
    ("living", "motion"): "LivingRoom.MA013|front room motion|sitting-room/movement|sun_room_pir",
    ("living", "presence"): "zigbee2mqtt/Living_Room/occupancy",
    ("bathroom", "motion"): "PIR_WC|en-suite motion|bath_room_motion",
    ("hall", "motion"): "hallway|OutsideDoor.Entry",
    ("hall", None): "hall_x7",
    ("hall", "exit"): "binary_sensor.front_door|frontdoor|Main-Door-Contact|Haustür|Co1.house_door|back door|"
    "OutsideDoor.FrontDoor|door.entrance|front_door_access_control_window_door_is_open",
    ("outside", "motion"): "front_door_motion|front_door_person|doorbell|Front Door Ding|porch_camera_motion|"
    "front_door_occupancy|frontdoor_cam|front_door_button|main_door_knock",
    ("kitchen", "door"): "fridge-door|Kitchen.D005|kitchen_window",
    ("living", "door"): "front_room_door",
    (None, "door"): "front_door_lock",
    ("bedroom", "bed"): "bed_occupancy|bed pressure mat",
    ("kitchen", "hob"): "gas_hob",
    ("kitchen", "appliance"): "sensor.kettle_power|light.kitchen",
    ("bathroom", "water"): "bathroom.tap",
    ("hall", "alarm"): "landing_smoke_alarm",
    ("bathroom", "climate"): "sensor.bathroom_motion_temperature",
    (None, "meter"): "sensor.flat_energy|gas_meter",
    ("hall", "ignore"): "sensor.hall_motion_battery|hall_motion_linkquality|hall pir RSSI",
    (None, None): "sensor_17|0x00158d0001",
}


@pytest.mark.parametrize(("meaning", "names"), NAMES.items(), ids=str)
def test_room_and_type_are_guessed_from_the_usual_spellings(meaning, names):
    assert {name: guess(name)[:2] for name in names.split("|")} == dict.fromkeys(names.split("|"), meaning)


@given(st.text(max_size=200))
def test_any_name_has_a_meaning_and_a_display_name(name):
    info = SensorMap("flat")[name or "x"]
    assert info.name and info.room and info.type


@pytest.mark.parametrize(
    "pair",
    ["active/inactive", "motion/no motion", "motion_detected/motion cleared", "occupied/unoccupied", "wet/dry",
     "present/not_present", "unlocked/locked", "open/shut", "detected/not detected", "in bed/out of bed"],
)  # fmt: skip
def test_state_words_are_read_in_pairs(pair):
    assert [is_on(word) for word in pair.split("/")] == [True, False]


def test_other_values_are_neither_on_nor_off():
    assert {is_on(value) for value in ("heat", "paused", "november", 21.5, None)} == {None}


def test_a_homes_row_overrides_the_one_for_all_and_its_corrections_override_both():
    table = SensorTable.parse("sensor;home;room;name\ns1;;Kitchen;Cooker corner\nS1;flat-2;hall;\n")
    own = OwnSensors()
    own.correct([SensorRow("s1", "living", "seat")])
    first, second = SensorMap("flat-1", [table])["s1"], SensorMap("flat-2", [table])["s1"]
    assert (first.room, second.room, second.name) == ("kitchen", "hall", "Cooker corner")
    assert SensorMap("flat-2", [table], own)["s1"].room == "living"


def test_behaviour_never_overrides_what_a_person_has_said():
    own = OwnSensors(learnt={"hall_door": "exit"})
    assert SensorMap("flat", own=own)["hall_door"].type == "exit"
    assert SensorMap("flat", [SensorTable([SensorRow("hall_door", type="door")])], own)["hall_door"].type == "door"


def test_a_sensor_that_is_renamed_twice_keeps_its_first_meaning_and_takes_its_latest_display_name():
    table = SensorTable.parse("sensor,name,was\nb,,lounge_motion\nc,By the sofa,b\n")
    sensors = SensorMap("flat", [table])
    assert (sensors.first_name("C"), sensors["c"].room) == ("lounge_motion", "living")
    assert sensors["lounge_motion"].name == "By the sofa"


def test_a_map_that_is_written_out_reads_back_the_same():
    rows = [SensorMap("flat")[name].as_row("flat") for name in ("front_door", 'odd, "name"', "=1+1", "'a")]
    assert SensorTable.parse(text := SensorTable(rows).as_csv()).rows == tuple(rows)
    assert ",=" not in text


def test_a_title_above_a_map_and_separators_after_its_rows_change_nothing():
    saved = "Sensors of the east wing;;\r\n\r\nSensor;Room;\r\np1;hall;\r\n;;\r\n"
    assert SensorTable.parse(saved).rows == (SensorRow("p1", "hall"),)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", "has the column `sensor`"),
        ("sensor,place\na,b", "not sensor, place"),
        ("sensor,room\na,lounge", "line 2: there is no room 'lounge'; choose from bedroom"),
        ("sensor,type\n,motion", "line 2 names no sensor"),
        ("sensor\na,b", "line 2 has 2 cells"),
        ("sensor\na\nA", "two rows"),
        ("sensor,was\na,b\nb,a", "circle"),
    ],
)
def test_a_bad_map_is_refused_with_the_cause(text, error):
    with pytest.raises(InputError, match=error):
        SensorTable.parse(text)
