import json
import zipfile
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model import InputError
from clan_training.data.readers import ReadOptions, read_recording
from clan_training.data.readers.takes import INVENTED_START_MS as T
from clan_training.data.readers.takes import Signal, Take, lay_out
from clan_training.data.recording import Label
from tests.support.exports import phone_readings, write_phone_zip
from tests.support.homes import START_MS


def read(path, **options):
    return read_recording([path], ReadOptions(**options))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def samples(recording, sensor):
    """Time and values of each."""
    return [
        (time + offset, *row)
        for _, name, time, block in recording.events.tolist()
        if name == sensor
        for offset, row in zip(block.offsets_ms.tolist(), block.values.tolist(), strict=True)
    ]


def test_smartfall_trials_are_read_at_the_watchs_rate_wherever_their_times_are(tmp_path):
    files = {
        "S28A10T01.csv": "2022-08-04 16:11:02.281,1,2,3\n2022-08-04 16:10:02,4,5,6\n",
        "S29A01T01.csv": "-7.5,13.50.22.969,8,9\n",
    }
    recording = read(write(tmp_path, files))
    assert sorted(samples(recording, "acc")) == [(T, -7.5, 8, 9), (T, 1, 2, 3), (T + 31, 4, 5, 6)]
    assert recording.labels == [Label("S28", T, T + 62, "Fall_Backward"), Label("S29", T, T + 31, "Drink")]


def test_an_empatica_file_keeps_its_times_and_is_read_in_metres_a_second_squared(tmp_path):
    text = "1594298975.0, 1594298975.0, 1594298975.0\n32.0, 32.0, 32.0\n64,0,0\n0,-128,0\n"
    recording = read(write(tmp_path, {"5C_1594298975.csv": text}))
    expected = [(1_594_298_975_000, 9.807, 0, 0), (1_594_298_975_031, 0, -19.613, 0)]
    assert np.allclose(samples(recording, "acc"), expected, rtol=0, atol=1e-3)
    assert recording.events.home.names == ["5C"]


def test_hapt_experiments_follow_each_other_with_a_label_for_each_segment(tmp_path):
    rows = "".join(f"{at} 0 1\n" for at in range(120))
    files = {f"{sensor}_exp0{number}_user01.txt": rows for sensor in ("acc", "gyro") for number in (1, 2)}
    recording = read(write(tmp_path, files | {"labels.txt": "1 1 5 11 60\n2 1 1 1 120\n"}))
    second = T + 63_000
    assert samples(recording, "acc")[119:121] == [(T + 2_380, 119, 0, 1), (second, 0, 0, 1)]
    assert recording.labels == [
        Label("user01", T + 200, T + 1_200, "STANDING"),
        Label("user01", second, second + 2_400, "WALKING"),
    ]
    assert (recording.modality, recording.window_ms, recording.notes) == ("wearable", None, [])


def test_weda_sorts_its_samples_and_labels_a_fall_over_its_span(tmp_path):
    rows = "t,x,y,z\n0.0,1,0,0\n2.5,3,0,0\n1.25,2,0,0\n"
    spans = "\ufefffilename,start_time,end_time\nF01/U01_R01,1.0,2.0\n"
    files = {f"50Hz/{code}/U01_R01_accel.csv": rows for code in ("D01", "F01", "F02")}
    recording = read(write(tmp_path, files | {"fall_timestamps.csv": spans}))
    assert samples(recording, "acc")[:3] == [(T, 1, 0, 0), (T + 1_250, 2, 0, 0), (T + 2_500, 3, 0, 0)]
    assert recording.labels == [
        Label("U01", T, T + 2_501, "Walking"),
        Label("U01", T + 64_000, T + 65_000, "Fall_Forward_Slip"),
    ]
    assert "backwards in 3 files" in recording.notes[0] and "1 falls have no label" in recording.notes[1]


def test_pre_cut_windows_are_one_block_for_each_sensor(tmp_path):
    windows = np.arange(2 * 4 * 30.0).reshape(2, 4, 30)
    np.savez(
        tmp_path / "cut.npz",
        windows=windows,
        rate_hz=20,
        channels=["a_z", "a_y", "a_x", "pulse"],
        activity=["sit", "sit"],
    )
    recording = read(tmp_path / "cut.npz")
    assert [event[1:3] for event in recording.events.tolist()] == [
        ("a", T),
        ("pulse", T),
        ("a", T + 4_000),
        ("pulse", T + 4_000),
    ]
    assert samples(recording, "a")[1] == (T + 50, 61, 31, 1)
    assert (recording.window_ms, recording.labels[1]) == (1_500, Label("home", T + 4_000, T + 5_500, "sit"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"windows": np.zeros((2, 3))}, "windows x channels x steps"),
        ({"rate_hz": 0}, "rate_hz"),
        ({"home": ["a"]}, r"`home` must have the shape \(2,\)"),
        ({"channels": ["a", "a", "b"]}, "must differ"),
        ({"activity": np.array([{}, {}])}, "pickle"),
    ],
)
def test_an_unfit_archive_gets_a_message_that_names_the_cause(tmp_path, change, message):
    np.savez(tmp_path / "cut.npz", **{"windows": np.zeros((2, 3, 20)), "rate_hz": 20} | change)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "cut.npz")


@given(st.lists(st.lists(st.integers(-2_000, 9_000), min_size=1).map(sorted), min_size=1, max_size=4))
def test_a_timeline_keeps_every_sample_and_a_minute_between_takes(takes):
    timeline = lay_out(
        [
            Take("a", [Signal(f"s{at}", np.zeros((len(own), 1)), times_ms=np.array(own))])
            for at, own in enumerate(takes)
        ],
        [],
    )
    laid = [[] for _ in takes]
    for _, sensor, time, block in timeline.events.iter_rows():
        laid[int(sensor[1:])] += (time + timeline.blocks[block].offsets_ms).tolist()
    assert [np.diff(own).tolist() for own in laid] == [np.diff(own).tolist() for own in takes]
    assert all(later[0] - earlier[-1] >= 60_000 for earlier, later in pairwise(laid))


def table(header, row, every_ms, count=20):
    return "\n".join([header, *(f"{START_MS + at * every_ms},{row.format(at + 2)}" for at in range(count))])


@pytest.mark.parametrize(
    ("text", "modality"),
    [
        (table("time,PM10,NO2,on_wifi", "{},4.5,1", 60_000), "crowdsensing"),
        (table("time,acc_x,acc_y", "{},4.5", 20), "wearable"),
        (table("time,door,bed,heat", "1,0,{}", 60_000), "ambient"),
        (table("time,sensor,value", "power,{}", 1_000), None),
    ],
)
def test_the_rhythm_of_rows_suggests_a_modality(tmp_path, text, modality):
    assert read(write(tmp_path, {"data.csv": text})).modality == modality


def test_a_kits_label_does_not_go_stale_across_a_gap(tmp_path):
    text = table("time,PM10,NO2,activity", "{},4.5,bus", 60_000, 5) + f"\n{START_MS + 3_600_000},3,4.5,home"
    assert read(write(tmp_path, {"kit.csv": text})).labels[0] == Label("home", START_MS, START_MS + 300_000, "bus")


def test_columns_of_coordinates_become_a_speed_and_are_quoted_nowhere(tmp_path):
    rows = [f"2025-01-13 07:0{at};48,85{at}61;2,35222;{at + 2}" for at in range(8)]
    recording = read(write(tmp_path, {"kit.csv": "\n".join(["time;Latitude;Longitude;PM10", *rows, "48.85661;;;"])}))
    assert sorted(recording.events.sensor.names) == ["PM10", "speed"]
    assert {value for _, sensor, _, value in recording.events.tolist() if sensor == "speed"} == {"unknown", 1.85}
    assert len(recording.notes) == 2 and "8566" not in repr(recording)


def test_sensor_loggers_zip_folder_and_json_read_alike(tmp_path):
    readings = phone_readings(START_MS, 3)
    write_phone_zip(tmp_path / "walk.zip", readings)
    with zipfile.ZipFile(tmp_path / "walk.zip") as archive:
        archive.extractall(tmp_path / "walk")
    records = [
        {"sensor": each["name"].title(), "time": str(each["time"]), "seconds_elapsed": "0"}
        | {name: str(value) for name, value in each["values"].items()}
        for each in readings
    ]
    (tmp_path / "walk.json").write_text(json.dumps(records))
    packed, *others = (read(tmp_path / name) for name in ("walk.zip", "walk", "walk.json"))
    assert all(set(other.events.tolist()) == set(packed.events.tolist()) for other in others)
    first = readings[0]
    assert samples(packed, "accelerometer")[0] == pytest.approx(
        (first["time"] // 10**6, *map(first["values"].get, "xyz")), rel=0, abs=1e-6
    )
    assert sorted(packed.events.sensor.names) == ["accelerometer", "gyroscope", "speed"]
    assert packed.notes[0] == "passed over Sensor Logger's Annotation, Battery, Metadata"


@pytest.mark.parametrize(
    ("name", "homes", "sensors", "labels", "activities", "modality", "window_ms"),
    [
        ("hapt", 30, 2, 1_214, 12, "wearable", None),
        ("dsads", 8, 2, 9_120, 19, "wearable", 4_000),
        ("dsads/raw_examples", 2, 15, 4, 2, "wearable", 5_000),
        ("weda_fall", 25, 2, 969, 19, "wearable", None),
        ("extrasensory", 25, 12, 2_864, 8, "crowdsensing", None),
        ("air_quality", 1, 6, 57, 4, "crowdsensing", None),
    ],
)
def test_public_recordings_load_as_they_are(data, name, homes, sensors, labels, activities, modality, window_ms):
    found = read(data / name)
    assert (len(found.events.home.names), len(found.events.sensor.names)) == (homes, sensors)
    assert (len(found.labels), len(found.activities)) == (labels, activities)
    assert (found.modality, found.window_ms) == (modality, window_ms)
