import subprocess
import sys
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import clan_training
from clan_model import Detector, InputError
from clan_model.core.times import to_datetime
from tests.support.homes import WATCHED_MS, answers, assert_same, by_id

TABLE = """when,sensor,value
2025-07-01 12:00:00,kitchen.fridge,open
2025-07-01 12:00:30.250,heat,"21,5"
2025-07-01 12:01:00,kitchen.fridge,
"""
NOON_MS = 1_751_367_600_000
EVENTS = [
    ("home", "kitchen.fridge", NOON_MS, "open"),
    ("home", "heat", NOON_MS + 30_250, 21.5),
    ("home", "kitchen.fridge", NOON_MS + 60_000, None),
]


def test_the_package_exports_the_whole_job_and_nothing_else():
    names = ["Recording", "Scored", "Windows", "cut_windows", "read", "score", "score_in_batches", "train"]
    assert clan_training.__all__ == names


def test_reading_imports_neither_torch_nor_pandas(tmp_path):
    (tmp_path / "a.csv").write_text(TABLE.replace("when", "time"))
    program = "import sys, clan_training; clan_training.read('a.csv'); print({'torch', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "set()\n"


@pytest.mark.parametrize(
    "given",
    [
        str,
        lambda path: [path],
        pl.read_csv,
        pl.scan_csv,
        lambda path: pl.read_csv(path, try_parse_dates=True),
        pd.read_csv,
        lambda path: pd.read_csv(path, index_col="when", parse_dates=True, date_format="ISO8601"),
    ],
)
def test_a_frame_is_read_as_its_file_is(tmp_path, given):
    (path := tmp_path / "a.csv").write_text(TABLE)
    recording = clan_training.read(given(path), columns={"time": "when"}, timezone="Europe/London")
    assert recording.events.tolist() == EVENTS


def test_a_wide_pandas_frame_takes_its_times_from_its_index_and_its_labels_from_a_frame():
    times = pd.date_range("2025-07-01 12:00", periods=2, freq="min", tz="Europe/London")
    frame = pd.DataFrame({"door": [True, False], "heat": [21.5, np.nan]}, times)
    labels = pl.DataFrame({"start": [NOON_MS], "end": [NOON_MS + 9], "activity": ["Cook"]})
    recording = clan_training.read(frame, labels=labels)
    assert [event[1:3] for event in recording.events.tolist()] == [
        ("door", NOON_MS),
        ("heat", NOON_MS),
        ("door", NOON_MS + 60_000),
    ]
    assert recording.activities == ["Cook"]


@pytest.mark.parametrize("start", ["2025-07-01T12:00:10", datetime(2025, 7, 1, 11, 0, 10, tzinfo=UTC), 1_751_367_610])
def test_a_span_is_given_as_text_a_datetime_or_unix_seconds(start):
    frame = pl.read_csv(TABLE.replace("when", "time").encode())
    recording = clan_training.read(frame, timezone="Europe/London", start=start, until=date(2025, 7, 2))
    assert recording.events.tolist() == EVENTS[1:]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (3, {}, "not a int"),
        ([], {}, "no events"),
        (pl.DataFrame(), {}, "has no rows"),
        (pd.DataFrame(), {}, "has no rows"),
        (pl.DataFrame({"time": [[1]]}), {}, "cannot be read as a table"),
        ("a.csv", {"zone": "UTC"}, "no option 'zone'"),
        ("a.csv", {"date_order": "ymd"}, "one of dmy, mdy"),
        ("a.csv", {"columns": {"when": "time"}}, "the roles are time"),
    ],
)
def test_a_mistake_is_an_input_error_that_names_it(data, options, message):
    with pytest.raises(InputError, match=message):
        clan_training.read(data, **options)


def test_a_recording_that_was_read_in_another_zone_than_the_bundles_is_refused(detector):
    frame = pl.read_csv(TABLE.replace("when", "time").encode())
    with pytest.raises(InputError, match="give timezone='Europe/London' to `read`"):
        clan_training.score(detector, clan_training.read(frame))


def test_score_gives_the_engines_answers_for_the_windows_that_are_cut(bundle, detector, facility):
    rows = [row for row in facility.recording.between(WATCHED_MS, None).events.tolist() if row[0] == "flat-1"]
    frame = pd.DataFrame(rows, columns=["home", "sensor", "time", "value"])
    scored, expected = clan_training.score(bundle, frame), answers(detector, rows)
    assert_same(by_id(scored.results), by_id(expected.results))
    assert_same(by_id(scored.alerts), by_id(expected.alerts))
    assert scored.alerts

    start = to_datetime(WATCHED_MS).replace(hour=22)
    windows = clan_training.cut_windows(detector, frame, start=start)
    assert windows.end == [result.end for result in scored.results if result.end >= start]
    assert detector.score(windows.values).novelty.shape == (len(windows.end),)


def test_a_frame_trains_a_bundle_that_scores_at_once(kit_days, tmp_path):
    rows = kit_days[0].events.tolist()
    frame = pd.DataFrame([*rows, ("flat-1", "door", "soon", 1)], columns=["home", "sensor", "time", "value"])
    trained = clan_training.train(frame, tmp_path / "kit", timezone="Europe/Paris", alerts_per_day=0.5, device="cpu")
    manifest = Detector.load(tmp_path / "kit").manifest
    assert (manifest.name, manifest.modality, manifest.layout.timezone) == ("kit", "crowdsensing", "Europe/Paris")
    assert "such as 'soon'" in trained.notes[0]
    assert any(alert.kind == "novel_activity" for alert in clan_training.score(trained, kit_days[1]).alerts)
