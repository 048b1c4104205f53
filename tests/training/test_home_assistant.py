"""Home Assistant's recorder database and its History export, with simulated states."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import clan_training
from clan_model import InputError
from clan_model.core.times import DAY_MS, HOUR_MS, to_datetime
from clan_training.data.readers import home_assistant
from clan_training.data.recording import SensorHints
from tests.support.homes import START_MS

T = START_MS + 250
MOTION = {"friendly_name": "Stairs", "device_class": "motion"}
HEAT = {"device_class": "temperature", "state_class": "measurement", "unit_of_measurement": "°C", "latitude": 1.5}
STATES = [
    # Entity, state, changed, updated, attributes.
    ("binary_sensor.stairs", "on", T, T, MOTION),
    ("sensor.heat", "19.5", T + 1_000, T + 1_000, HEAT),
    ("binary_sensor.stairs", "on", T, T + 2_000, MOTION),
    ("automation.lights", "on", T + 3_000, T + 3_000, {}),
    ("sensor.next_dawn", "2025-01-14T07:00:00+00:00", T + 3_000, T + 3_000, {"device_class": "timestamp"}),
    ("binary_sensor.stairs", "off", T + 4_000, T + 4_000, MOTION),
    ("sensor.heat", "", T + 5_000, T + 5_000, {}),
    ("sensor.heat", "unavailable", T + 6_000, T + 6_000, {"restored": True}),
]
EVENTS = [
    ("home", "binary_sensor.stairs", T, "on"),
    ("home", "sensor.heat", T + 1_000, 19.5),
    ("home", "binary_sensor.stairs", T + 4_000, "off"),
    ("home", "sensor.heat", T + 5_000, "unavailable"),
    ("home", "sensor.heat", T + 6_000, "unavailable"),
]
FIRST = "entity_id TEXT, attributes TEXT, last_changed DATETIME, last_updated DATETIME"
SHARED = f"{FIRST}, attributes_id INTEGER"
LATEST = f"{SHARED}, last_changed_ts FLOAT, last_updated_ts FLOAT, metadata_id INTEGER"


def text(ms):
    return f"{to_datetime(ms):%Y-%m-%d %H:%M:%S.%f}"


def write_recorder(database, columns, old_rows):
    """The first `old_rows` are written as the oldest releases did, as in a database that was upgraded."""
    database.execute(f"CREATE TABLE states (state_id INTEGER PRIMARY KEY, state TEXT, {columns})")
    if "attributes_id" in columns:
        database.execute("CREATE TABLE state_attributes (attributes_id INTEGER PRIMARY KEY, shared_attrs TEXT)")
    if "metadata_id" in columns:
        database.execute("CREATE TABLE states_meta (metadata_id INTEGER PRIMARY KEY, entity_id TEXT)")
    for at, (entity, state, changed, updated, attributes) in enumerate(STATES):
        row = {"state": state, "entity_id": entity, "last_updated": text(updated)}
        if at < old_rows:
            row |= {"attributes": json.dumps(attributes), "last_changed": text(changed)}
        else:
            database.execute("INSERT INTO state_attributes VALUES (?, ?)", (at, json.dumps(attributes)))
            row |= {"attributes_id": at, "last_changed": None if changed == updated else text(changed)}
        if at >= old_rows and "metadata_id" in columns:
            number = [own[0] for own in STATES].index(entity)
            database.execute("INSERT OR IGNORE INTO states_meta VALUES (?, ?)", (number, entity))
            row = {"state": state, "attributes_id": at, "metadata_id": number, "last_updated_ts": updated / 1_000}
            row["last_changed_ts"] = None if changed == updated else changed / 1_000
        database.execute(f"INSERT INTO states ({','.join(row)}) VALUES ({','.join('?' * len(row))})", [*row.values()])
    database.commit()


@pytest.mark.parametrize(("columns", "old_rows"), [(FIRST, 99), (SHARED, 0), (LATEST, 0), (LATEST, 2)])
def test_a_recorder_of_any_age_gives_its_changes_of_state_and_is_left_as_it_was(tmp_path, columns, old_rows):
    path = tmp_path / "copy of #1?"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        write_recorder(database, columns, old_rows)
    before = path.read_bytes()
    recording = clan_training.read(path, timezone="Asia/Tokyo")
    assert recording.events.tolist() == EVENTS
    assert recording.hints == {
        "binary_sensor.stairs": SensorHints(name="Stairs", device_class="motion"),
        "sensor.heat": SensorHints(device_class="temperature", state_class="measurement", unit="°C"),
    }
    assert "passed over 2 entities" in recording.notes[0]
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_recorder_that_is_in_use_gives_the_rows_in_its_log(tmp_path):
    with closing(sqlite3.connect(tmp_path / "home-assistant_v2.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        write_recorder(database, LATEST, 0)
        assert clan_training.read(tmp_path).events.tolist() == EVENTS
        with pytest.raises(InputError, match="copy its -wal file"):
            clan_training.read(shutil.copy(tmp_path / "home-assistant_v2.db", tmp_path / "alone.db"))


def test_a_database_that_is_foreign_damaged_or_too_large_is_refused_by_name(tmp_path, monkeypatch):
    with closing(sqlite3.connect(path := tmp_path / "a.db")) as database:
        database.execute("CREATE TABLE readings (time, sensor)")
        with pytest.raises(InputError, match="SQLite database, but not Home Assistant's"):
            clan_training.read(path)
        write_recorder(database, LATEST, 0)
    monkeypatch.setattr(home_assistant, "MAX_STATES", 5)
    with pytest.raises(InputError, match="more than 5 states"):
        clan_training.read(path)
    path.write_bytes(path.read_bytes()[:5_000])
    with pytest.raises(InputError, match="cannot be read as a SQLite database"):
        clan_training.read(path)


def export(path, rows, header="entity_id,state,last_changed"):
    lines = (
        f"{entity},{state},{text(ms).replace(' ', 'T')[:-3]}Z{''.join(rest)}\n" for entity, state, ms, *rest in rows
    )
    path.write_text(f"{header}\n{''.join(lines)}")
    return path


BEGIN_MS = START_MS + 5 * DAY_MS
MEANS = [("sensor.heat", 19.123, ms) for ms in range(START_MS, BEGIN_MS, HOUR_MS)]
REAL = [
    ("sensor.heat", 19.5, BEGIN_MS + 1_234),
    ("binary_sensor.stairs", "on", BEGIN_MS + 5_678),
    ("sensor.heat", 20, BEGIN_MS + HOUR_MS),
    ("binary_sensor.stairs", "off", BEGIN_MS + HOUR_MS + 9),
]


@pytest.mark.parametrize(
    "older",
    [
        MEANS,
        MEANS[::2],
        [*MEANS, ("binary_sensor.stairs", "off", START_MS)],
        [("sensor.gone", *row[1:]) for row in MEANS],
    ],
)
def test_the_hourly_statistics_before_an_exports_states_are_left_out(tmp_path, older):
    recording = clan_training.read(export(tmp_path / "history.csv", older + REAL))
    assert recording.events.tolist() == [("home", entity, ms, state) for entity, state, ms in REAL]
    assert f"left out {len(older)} rows of hourly statistics" in recording.notes[0]


def test_a_sensor_that_reports_hourly_beside_real_states_is_kept(tmp_path):
    rows = [("binary_sensor.stairs", "on", START_MS - 77), ("binary_sensor.stairs", "off", START_MS + 99), *MEANS]
    recording = clan_training.read(export(tmp_path / "history.csv", rows))
    assert (len(recording.events), recording.notes) == (len(rows), [])


def test_an_export_of_statistics_alone_is_refused_unless_it_is_said_to_be_real(tmp_path):
    with pytest.raises(InputError, match=r"only Home Assistant's hourly statistics.*--format long"):
        clan_training.read(export(tmp_path / "history.csv", MEANS))
    assert len(clan_training.read(tmp_path / "history.csv", format="long").events) == len(MEANS)


def test_an_export_with_a_thermostat_and_a_boiler_repeats_column_names(tmp_path):
    header = "entity_id,state,last_changed,current_temperature,hvac_action,temperature,current_temperature,temperature"
    rows = [("climate.hall", "heat", T, ",19,idle,20"), ("water_heater.tank", "eco", T + 1, ",,,,50,55"), REAL[1]]
    recording = clan_training.read(export(tmp_path / "history.csv", rows, header))
    assert [event[3] for event in recording.events.tolist()] == ["heat", "eco", "on"]


def test_an_export_of_one_thermostat_is_no_kit(tmp_path):
    rows = [("climate.hall", "heat", T + at, f",{19 + at}") for at in range(2)]
    recording = clan_training.read(export(tmp_path / "history.csv", rows, "entity_id,state,last_changed,temperature"))
    assert recording.events.sensor.names == ["climate.hall"]


@pytest.mark.parametrize("name", ["answer.json", "minimal.json", "topic.jsonl"])
def test_states_in_json_keep_their_device_classes(tmp_path, name):
    stairs = {"entity_id": "binary_sensor.stairs", "attributes": MOTION}
    states = [
        {"state": "on", "last_changed": f"{text(T)}+00:00"} | stairs,
        {"state": "off", "last_changed": f"{text(T + 4_000)}+00:00"} | ({} if name == "minimal.json" else stairs),
    ]
    (tmp_path / name).write_text("\n".join(map(json.dumps, states if name == "topic.jsonl" else [[states]])))
    recording = clan_training.read(tmp_path / name)
    assert recording.events.tolist() == [EVENTS[0], EVENTS[2]]
    assert recording.hints == {"binary_sensor.stairs": SensorHints(name="Stairs", device_class="motion")}
