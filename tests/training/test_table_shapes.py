"""Tables as devices and hubs write them."""

import re
import shlex
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clan_training
from clan_cli.reading import Data
from clan_model import InputError
from clan_model.core.times import MINUTE_MS, to_ms
from clan_training.data.readers.takes import INVENTED_START_MS
from clan_training.data.recording import Label, SensorHints

T = to_ms(datetime(2025, 1, 13, 7, 0, tzinfo=UTC))


@pytest.fixture
def read(tmp_path):
    def reading(text, name="data.csv", **options):
        (tmp_path / name).write_text(text)
        return clan_training.read(tmp_path / name, **options)

    return reading


def table(header, *rows, times=1):
    """A row a minute, with its time first."""
    return f"{header}\n" + "".join(f"2025-01-13 07:{at:02d}:00,{row}\n" for at, row in enumerate(rows * times))


def readings(recording):
    return [(sensor, value) for _, sensor, _, value in recording.events.tolist()]


def moments(recording):
    return [(sensor, (ms - T) / MINUTE_MS, value) for _, sensor, ms, value in recording.events.tolist()]


@pytest.mark.parametrize(
    "header",
    [
        "Date/Time,Device,Event Name,Event Value",
        "timestamp,device_name,attribute,value",
        "created_at,sensor,property,state",
        "date,deviceId,name,value",
        "time,sensor,type,value",
        "time,sensor,Messgroesse,value",
        "timestamp,node,reading,value",
    ],
)
def test_each_thing_that_a_device_reports_is_a_sensor(read, header):
    recording = read(table(header, "Stairs,pir,on", "Stairs,lux,40", "Stairs,pir,off"))
    assert readings(recording) == [("Stairs.pir", "on"), ("Stairs.lux", 40), ("Stairs.pir", "off")]


def test_a_hubs_own_columns_do_not_split_a_device(read):
    header = "date,location,device,name,value,unit,type"
    rows = "Home,Lamp,switch,on,,physical", "Home,Lamp,switch,off,,digital", "Home,Hob,power,9,W,"
    assert readings(read(table(header, *rows))) == [("Lamp", "on"), ("Lamp", "off"), ("Hob", 9)]


def test_a_name_that_several_rooms_use_is_a_sensor_in_each(read):
    recording = read(table("time,room,sensor,value", "hall,motion,on", "bath,motion,on", "bath,tap,on"))
    assert [sensor for sensor, _ in readings(recording)] == ["hall.motion", "bath.motion", "tap"]
    assert recording.hints["tap"] == SensorHints(place="bath")


def test_a_name_that_several_devices_use_is_a_sensor_of_each(read):
    recording = read(table("time,node_id,sensor,value", "1,heat,20", "2,heat,18"))
    assert readings(recording) == [("1.heat", 20), ("2.heat", 18)]


def test_what_a_table_says_of_its_sensors_is_kept(read):
    header = "time,entity_id,state,friendly_name,device_class,state_class,unit_of_measurement,area"
    recording = read(table(header, "sensor.t,20,Warmth,temperature,measurement,°C,Lounge", "light.a,on,,,,,"))
    hints = SensorHints("Warmth", "Lounge", None, "temperature", "measurement", "°C")
    assert (recording.hints, recording.notes) == ({"sensor.t": hints}, [])


@pytest.mark.parametrize("name", ["message", "payload", "event", "Zustand", "val", "signal", "description", "activity"])
def test_a_value_column_is_known_by_its_cells(read, name):
    recording = read(table(f"time,sensor,battery,{name}", "M1,90,ON", "D1,80,OPEN", "M1,89,OFF"))
    assert readings(recording) == [("M1", "on"), ("D1", "open"), ("M1", "off")]


def test_sensors_that_only_fire_take_no_value_from_their_housekeeping(read):
    recording = read(table("time,sensor,rssi,event_id,shift", "a,-60,1,day", "b,-71,2,day", "a,-62,3,day"))
    assert readings(recording) == [("a", None), ("b", None), ("a", None)]
    assert recording.notes == ["ignored the columns rssi, event_id, shift"]


@pytest.mark.parametrize("options", [{}, {"format": "wide"}])
def test_a_kits_id_and_fixed_place_are_no_channels(read, options):
    header = "timestamp,sensor_id,sensor_type,location,lat,lon,dust,spare,noise"
    recording = read(table(header, "7,X1,3,1.5,2.5,10.5,,40", "7,X1,3,1.5,2.5,11.5,,41"), **options)
    assert readings(recording) == [("dust", 10.5), ("noise", 40), ("dust", 11.5), ("noise", 41)]
    assert recording.modality == "crowdsensing"


@pytest.mark.parametrize("name", ["node", "Station", "kit_id", "Serial Number", "sensor_index", "moteid"])
def test_a_kits_id_is_known_by_many_names(read, name):
    header = f"time,{name},firmware,state,dust,noise"
    assert readings(read(table(header, "17,2.1,Ohio,10.5,40"))) == [("dust", 10.5), ("noise", 40)]
    several = read(table(header, "17,2.1,Ohio,10.5,40", "18,2.1,Ohio,11.5,41"))
    assert readings(several) == [("17.dust", 10.5), ("17.noise", 40), ("18.dust", 11.5), ("18.noise", 41)]


def test_a_row_of_totals_or_one_bad_coordinate_does_not_move_a_kit(read):
    text = table("time,sensor_id,lat,lon,dust", "7,1.5,2.5,10.5", "7,n/a,2.5,10.5", times=2) + ",28,3,10,42\n"
    assert readings(read(text)) == [("dust", 10.5)] * 4


def test_another_spelling_of_a_room_a_sensor_or_a_state_is_the_same_one(read):
    recording = read(table("time,room,sensor,value", "Hall,door,open", "HALL,door.,closed", "hall.,door,Open."))
    assert readings(recording) == [("door", "open"), ("door", "closed"), ("door", "open")]


def test_the_subjects_of_a_study_are_homes(read):
    events = read(table("time,subject_id,dust", "1,10.5", "2,11.5")).events.tolist()
    assert [event[:2] for event in events] == [("1", "dust"), ("2", "dust")]


def test_what_is_fixed_about_a_sensor_is_not_its_value(read):
    recording = read(table("time,sensor,x,y", "a,1.5,2.5", "b,3.5,0.5", times=4))
    assert set(readings(recording)) == {("a", None), ("b", None)}


def test_a_value_may_be_written_with_its_unit(read):
    recording = read(table("time,sensor,value", "heat,20.5 °C", "damp,40%", "tv,channel 4"))
    assert readings(recording) == [("heat", 20.5), ("damp", 40), ("tv", "channel 4")]
    assert recording.hints == {"damp": SensorHints(unit="%"), "heat": SensorHints(unit="°C")}
    log = read("2025-01-13 07:00:00 heat 20.5 °C\n", "log.txt")
    assert (readings(log), log.labels) == ([("heat", 20.5)], [])


def test_a_wrist_loggers_activity_counts_are_no_labels(read):
    recording = read(table("time,Line,Activity", *(f"{at},{7 * at}" for at in range(20))))
    assert (recording.events.sensor.names, recording.labels) == (["Activity"], [])


def test_a_hubs_label_of_a_device_is_its_name(read):
    recording = read(table("time,device,label,attribute,value", "4,Porch,motion,on", "9,Stairs,motion,on"))
    assert (recording.hints["4.motion"], recording.labels) == (SensorHints(name="Porch", type="motion"), [])


def test_a_meters_periods_are_readings_at_their_start(read):
    assert moments(read("from,to,energy\n2025-01-13 07:00,2025-01-13 07:30,0.25\n")) == [("energy", 0, 0.25)]


def test_a_row_of_units_is_not_the_header(read):
    text = table("TIMESTAMP,heat\nTS,Deg C", "20.5", times=8)
    assert set(readings(read(text))) == {("heat", 20.5)}


def test_people_with_a_kit_each_share_its_channels(read):
    recording = read(table("time,home,device,dust,status", "ann,k1,10.5,1", "bob,k2,11.5,0"))
    assert sorted(recording.events.sensor.names) == ["dust", "status"]


def test_several_devices_in_one_home_are_kept_apart_in_one_file_or_several(read, tmp_path):
    together = read(table("time,sensor_id,status,heat,damp", "a,OK,20.5,40", "b,OK,18.5,60"), "both.txt")
    assert readings(together) == [("a.heat", 20.5), ("a.damp", 40), ("b.heat", 18.5), ("b.damp", 60)]
    for device, row in (("a", "20.5,40"), ("b", "18.5,60")):
        read(table("time,sensor_id,heat,damp", f"{device},{row}"), f"{device}.csv")
    assert readings(clan_training.read(sorted(tmp_path.glob("*.csv")))) == readings(together)


def test_a_file_of_one_sensor_is_named_after_it(read):
    assert readings(read(table("time,value", "on", "off"), "porch.csv")) == [("porch", "on"), ("porch", "off")]


def test_columns_of_one_name_are_numbered_unless_they_are_copies(read):
    recording = read("time,heat,time,Heat\n2025-01-13 07:00,20,2025-01-13 07:00,18\n")
    assert readings(recording) == [("heat", 20), ("Heat (2)", 18)]


@pytest.mark.parametrize(
    "preamble",
    [
        "Made by a logger, date format yyyy-MM-dd,,\nStart Time 07:00:00,,\nStart Date 2025-01-13,,\n------,,\n",
        "Date,2025-01-13\nTime,07:00\nSerial,4411\n\n",
        "Operator,Date\nann,13 January\n\n",
        "# time of export unknown\n# time of setup unknown\n",
        "".join(f"setting {at},1\n" for at in range(150)),
    ],
)
def test_a_devices_preamble_is_passed_over(read, preamble):
    recording = read(preamble + table("TimeStamp,tilt,steps", "3,5", "4,6"))
    assert (readings(recording), recording.notes) == ([("tilt", 3), ("steps", 5), ("tilt", 4), ("steps", 6)], [])


def test_rows_above_a_repeated_header_are_not_taken_for_a_preamble(read):
    assert len(read(table("time,sensor", "a", "b", "c") * 2).events) == 6


@pytest.mark.parametrize(("name", "minutes"), [("Time (UTC)", 0), ('"Date Time, GMT+01:00"', -60), ("Local time", 300)])
def test_a_zone_in_the_header_is_that_of_the_times(read, name, minutes):
    assert moments(read(table(f"{name},sensor", "a"), timezone="America/New_York")) == [("a", minutes, None)]


@pytest.mark.parametrize(
    "text",
    [
        "Start time\tEnd time\tLocation\tType\tPlace\n"
        "2025-01-13 07:00:00\t2025-01-13 07:02:00\tKettle\tElectric\tKitchen\n",
        "Start time     \tEnd time   \tLocation\tType\t\tPlace\n-------\t-----\t---\t---\t---\n"
        "2025-01-13 07:00:00\t\t2025-01-13 07:02:00\t\tKettle\t\tElectric\tKitchen\n",
        "begin                end                  sensor\n2025-01-13 07:00:00  2025-01-13 07:02:00  Kettle\n",
        "Start time,End time,ID,Val\n13-Jan-2025 07:00:00,13-Jan-2025 07:02:00,Kettle,1\n",
        "date,from,to,device\n2025-01-13,07:00,07:02,Kettle\n",
        "start,duration_s,sensor\n2025-01-13 07:00,120,Kettle\n",
        "timestamp,sensor,duration (min)\n2025-01-13 07:00,Kettle,2\n",
        "start,duration,sensor\n2025-01-13 07:00,0:02:00,Kettle\n",
        "timestamp,start,end,sensor\n2025-01-14 03:00,2025-01-13 07:00,2025-01-13 07:02,Kettle\n",
        "start,duration,sensor\n2025-01-13 07:00,2 min,Kettle\n",
        "date,from,to,device\n45670,07:00,07:02,Kettle\n",
        "timestamp,until,sensor\n2025-01-13 07:00,2025-01-13 07:02,Kettle\n",
        "name,on_time_utc,off_time_utc\nKettle,2025-01-13 07:00,2025-01-13 07:02\n",
        "Device,Start Date,Start Time,End Date,End Time\nKettle,2025-01-13,07:00,2025-01-13,07:02\n",
    ],
)
def test_a_sensor_is_on_from_its_start_to_its_end(read, text):
    recording = read(text, "sensors.txt")
    assert (moments(recording), recording.labels) == ([("Kettle", 0, "on"), ("Kettle", 2, "off")], [])
    assert recording.hints == ({"Kettle": SensorHints(place="Kitchen", type="Electric")} if "Place" in text else {})


def test_a_span_may_pass_midnight_have_a_label_or_not_have_ended(read):
    recording = read("date,start,end,sensor,activity\n2025-01-12,23:00,07:00,bed,Sleep\n2025-01-13,07:05,,sofa,\n")
    assert moments(recording) == [("bed", -480, "on"), ("bed", 0, "off"), ("sofa", 5, "on")]
    assert recording.labels == [Label("home", T - 480 * MINUTE_MS, T, "Sleep")]


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 8)), min_size=1, max_size=6))
def test_a_sensor_is_on_exactly_while_any_of_its_spans_lasts(tmp_path_factory, spans):
    path = tmp_path_factory.getbasetemp() / "spans.csv"
    rows = (f"{T + start * MINUTE_MS},{T + (start + length) * MINUTE_MS},bed\n" for start, length in spans)
    path.write_text("start,end,sensor\n" + "".join(rows))
    events = moments(clan_training.read(path))
    for minute in range(30):
        state = ["off", *(value for _, at, value in events if at <= minute)][-1]
        assert (state == "on") == any(start <= minute < start + length for start, length in spans)


def samples(name, step, first=0, columns="Acc x (m/s^2),Acc y (m/s^2)"):
    return f"{name},{columns}\n" + "".join(f"{first + at * step:.10g},{at}.5,2.5\n" for at in range(60))


@pytest.mark.parametrize(
    "text",
    [
        samples("Time (s)", 0.02),
        samples("Time (s)", 0.02).replace(",", ";").replace(".", ","),
        samples("time", 0.02),
        samples("seconds_elapsed", 0.02),
        samples("elapsed_ms", 20, 45_000),
        samples("Timestamp [ms]", 20, 500_000_000),
        samples("timeNs", 20_000_000),
        samples("t", 0.02),
        samples("millis", 20, 5_000),
        re.sub(r"(?m)^([\d.]+),", lambda match: f"0:00:{float(match[1]):06.3f},", samples("Elapsed time", 0.02)),
    ],
)
def test_elapsed_times_are_laid_out_from_the_year_2000(read, text):
    recording = read(text)
    times = sorted({ms - INVENTED_START_MS for ms in recording.events.time_ms.tolist()})
    assert (times, recording.modality) == (list(range(0, 1_200, 20)), "wearable")
    assert recording.hints == {"Acc x": SensorHints(unit="m/s^2"), "Acc y": SensorHints(unit="m/s^2")}


def test_undated_files_share_a_clock_until_a_sensor_comes_again(tmp_path):
    for name, columns in (("1 acc", "ax,ay"), ("1 gyro", "gx,gy"), ("2 acc", "ax,ay")):
        (tmp_path / f"{name}.csv").write_text(samples("Time (s)", 0.02, columns=columns))
    events = clan_training.read(tmp_path).events.tolist()
    starts = [(sensor, ms - INVENTED_START_MS) for _, sensor, ms, value in events if value == 0.5]
    assert starts == [("ax", 0), ("gx", 0), ("ax", 62_000)]


def test_trials_that_each_count_from_nothing_are_not_mixed_up(read):
    with pytest.raises(InputError, match="steps back at line 62"):
        read(samples("Time (s)", 0.02) + samples("Time (s)", 0.02).partition("\n")[2])


def logger_file(columns):
    rows = (f"{(T + 20 * at) * 10**6},{at / 50},{','.join(['0.5'] * len(columns))}\n" for at in range(9))
    return f"time,seconds_elapsed,{','.join(columns)}\n" + "".join(rows)


WRIST = [part + axis for part in ("rotationRate", "gravity", "acceleration") for axis in "XYZ"] + ["quaternionW"]


@pytest.mark.parametrize(
    ("own", "renamed", "columns"),
    [
        ("WristMotion.csv", "monday.csv", WRIST),
        ("Headphone.csv", "headphone_walk.csv", WRIST),
        ("Gyroscope.csv", "Gyroscope (2).csv", "zyx"),
        ("AccelerometerUncalibrated.csv", "2025.01 accelerometer uncalibrated.csv", "zyx"),
        ("Accelerometer.csv", "walkAcc_2.csv", "zyx"),
        ("HeartRate.csv", "pulse.csv", ["bpm"]),
    ],
)
def test_a_renamed_sensor_logger_file_reads_as_under_its_own_name(read, own, renamed, columns):
    assert read(logger_file(columns), renamed).events.tolist() == read(logger_file(columns), own).events.tolist()


@pytest.mark.parametrize("row", ["1.5,2,1", "1,5;2;1;", '"1.5"\t"2"\t"1"'])
def test_bare_rows_may_have_been_through_a_spreadsheet(read, row):
    assert readings(read(f"{row}\n \n")) == [("column1", 1.5), ("column2", 2)]


def test_a_second_clock_is_no_sensor(read):
    assert read(logger_file(["yaw", "roll"])).events.sensor.names == ["yaw", "roll"]
    assert readings(read(table("time,unix,uploaded,heat", "1736751600,2025-01-14 03:00,20"))) == [("heat", 20)]


@pytest.mark.parametrize(
    "line",
    [
        "[openhab.event.ItemStateChangedEvent ] - Item '{}' changed from {}",
        "[vent.ItemStateChangedEvent] - {} changed from {}",
    ],
)
def test_openhabs_log_gives_its_items_changes(read, line):
    changes = [("Pir", "NULL to ON"), ("Heat", "18 °C to 18.5 °C"), ("Pir", "ON to UNDEF (source: org.openhab.core)")]
    lines = [line.format(*change) for change in changes]
    lines.append("[openhab.event.ItemCommandEvent] - Item 'Lamp' received command ON")
    recording = read(
        "".join(f"2025-01-13 07:0{at}:00.120 [INFO ] {text}\n" for at, text in enumerate(lines)), "events.log"
    )
    assert readings(recording) == [("Pir", "on"), ("Heat", 18.5), ("Pir", "unknown")]
    assert recording.hints == {"Heat": SensorHints(unit="°C")}
    assert "passed over 1 lines" in recording.notes[0]


@pytest.mark.parametrize(
    "rest",
    [
        "INFO (MainThread) [homeassistant.core] Starting",
        "INFO 4411 door opened",
        "[info] door ON",
        "Status: EventSystem: reset all events",
        "hub zigbee: the time is right",
        "Node 4 reported ON",
        "Door opened by a visitor",
        "sensor=hall state=ON",
        "0.512 0.250 9.81",
        "kit 20 50 400",
        "2025-01-13 07:05:00 Sofa Pressure Lounge",
    ],
)
def test_another_programs_log_is_not_taken_for_casas(read, rest):
    with pytest.raises(InputError, match="is no event table"):
        read(f"2025-01-13 07:00:00 {rest}\n" * 3, "hub.log")


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (table("time,sensor,meldung", "a,an", "a,aus", "b,an", "b,aus"), ("a", "an")),
        (table("time,sensor,n", "a,17", "b,3", "a,12"), ("a", 17)),
        (table("time,sensor,count", "a,0", "a,2"), ("a", 0)),
        (table("time,sensor,Art,value", "a,heat,20", "a,damp,55", "a,heat,21", "a,damp,50", times=2), ("a.heat", 20)),
        (table("time,sensor,bis", "a,2025-01-13 08:00", "b,2025-01-13 08:01"), ("a", "on")),
        (table("time,ding,wert", "a,on", "b,20.5", times=5), ("a", "on")),
        (table("time,Geraet,Art,Wert", "a,pir,on", "b,lux,3", times=5), ("a.pir", "on")),
    ],
)
def test_an_unclear_table_is_refused_with_advice_that_works(read, text, first):
    with pytest.raises(InputError) as refusal:
        read(text)
    _, columns = shlex.split(re.search(r"--columns ('.*?'|\S+)", str(refusal.value))[0])
    assert readings(read(text, columns=Data([], columns=columns).reading()["columns"]))[0] == first
    assert len(read(text, format=re.search(r"--format (\w+)", str(refusal.value))[1]).events)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (samples("time", 20), r"names no unit; rename it `time \(s\)`"),
        (samples("time", 20, 45_000), "elapsed time or a spreadsheet's days"),
        (samples("timestamp", 10**9, 5 * 10**13), "is no Unix time"),
        ("1.252;30;1\n", "no header row"),
        ("time,x\n07:00:00,1\n", "times of day with no date"),
        ("".join(f"{at / 50},0.5,1\n" for at in range(30)), "no header row"),
        (table("time,sensor,value", "hob,900 W", "hob,1.2 kW"), "hob reports in W and in kW"),
        (table("time,sensor,value", 'hall,"{""occupancy"": true}"'), "is a JSON object"),
        (table("time,thing,name,value", "a,pir,on", "b,pir,on"), "has no sensor column"),
        (logger_file("zyx"), "put Accelerometer, Gyroscope"),
        ("start,duration,sensor\n2025-01-13 07:00,5,bed\n", "names no unit"),
        ("start,end,activity\n2025-01-13 07:00,2025-01-13 07:05,Cook\n", "give it with --labels"),
        ("start,end,sensor\n2025-01-13 07:05,2025-01-13 07:00,bed\n", "ends before it starts"),
    ],
)
def test_what_cannot_be_told_from_the_file_is_refused_by_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_column_with_a_comma_in_its_name_can_be_named():
    assert Data([], columns="time=Read at, local,sensor=Thing").reading()["columns"] == {
        "time": "Read at, local",
        "sensor": "Thing",
    }


NAMES = [
    *("time", "date", "start", "end", "duration_s", "sensor", "device", "attribute", "value", "status", "room"),
    *("type", "id", "home", "activity", "line", "a", "A", "Time (s)", "unit", "lat"),
    *("label", "state", "name", "subject", "node", "attributes", "end date", "start date", "t", "message", "*"),
]
CELLS = ["2025-01-13 07:00", "2025-01-13", "07:05", "on", "off", "1", "2.5", "1e400", "", "word", "other"]


@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5), st.data())
def test_no_choice_of_columns_crashes_the_reader(tmp_path_factory, names, data):
    row = st.lists(st.sampled_from(CELLS), min_size=len(names), max_size=len(names)).map(",".join)
    path, clock = tmp_path_factory.getbasetemp() / "any.csv", data.draw(st.sampled_from(["time", "start"]))
    path.write_text(table(",".join([clock, *names]), *data.draw(st.lists(row, min_size=1, max_size=9))))
    try:
        outcome = clan_training.read(path)
    except InputError as error:
        outcome = str(error)
    assert str(path) in outcome if isinstance(outcome, str) else len(outcome.events)
