import json
import subprocess
import sys

import polars as pl
import pytest

from clan_model.core.times import DAY_MS, to_datetime
from tests.support.homes import START_MS, WATCHED_MS, answers, assert_same, by_id, timeline
from tests.support.processes import Service, clan, json_lines


@pytest.fixture(scope="module")
def files(facility, tmp_path_factory):
    """A long table and a labels table of one simulated flat."""
    folder, recording = tmp_path_factory.mktemp("files"), facility.recording
    rows = [
        (to_datetime(ms), home, sensor, value and str(value))
        for home, sensor, ms, value in recording.events.tolist()
        if home == "flat-1"
    ]
    pl.DataFrame(rows, ["time", "home", "sensor", "value"], orient="row").write_csv(folder / "events.csv")
    labels = [
        (to_datetime(each.start_ms), to_datetime(each.end_ms), f"<{each.activity}> $x")
        for each in recording.labels
        if each.home == "flat-1"
    ]
    pl.DataFrame(labels, ["start", "end", "activity"], orient="row").write_csv(folder / "labels.csv")
    return folder / "events.csv", folder / "labels.csv"


def test_the_demo_says_that_it_is_simulated_and_alerts_on_what_was_planted():
    shown = clan("demo", "--exit", "--port", 0, "--speed", 50_000, kafka="must-be-ignored").stdout
    assert "simulated" in shown
    assert all(f"ALERT  Something unusual in flat-{number}" in shown for number in (1, 2, 3))


def test_train_sums_up_and_writes_a_self_contained_report(files, tmp_path):
    until = to_datetime(START_MS + 2 * DAY_MS).date()
    done = clan(
        "train",
        files[0],
        "--labels",
        files[1],
        "--until",
        until,
        "--out",
        tmp_path / "b",
        "--report",
        tmp_path / "r.html",
    )
    assert "<Cook> $x" in done.stdout
    assert "1 numeric" in done.stdout
    assert json.loads((tmp_path / "b" / "manifest.json").read_text())["training"]["windows"] <= 2 * 1_440
    page = (tmp_path / "r.html").read_text()
    assert page.count("data:image/png") == page.count("src=") == 3


def test_score_prints_results_or_alerts_from_a_time(bundle, detector, facility, files):
    expected = answers(detector, [row for row in facility.recording.events.tolist() if row[0] == "flat-1"])
    start = to_datetime(WATCHED_MS)
    results, alerts = (
        by_id(json_lines(clan("score", bundle, files[0], "--from", start, *flag).stdout)) for flag in ([], ["--alerts"])
    )
    assert_same(results, by_id([result for result in expected.results if result.end >= start]))
    assert_same(alerts, by_id([alert for alert in expected.alerts if alert.time >= start]))
    assert alerts


def test_replay_and_score_both_read_times_with_no_zone_in_the_bundles(bundle, tmp_path):
    table = tmp_path / "summer.csv"
    table.write_text("time,sensor\n" + "".join(f"2025-07-01 12:{minute:02d},kitchen.fridge\n" for minute in range(9)))
    results = by_id(json_lines(clan("score", bundle, table).stdout))
    assert min(result["end"] for result in results.values()).startswith("2025-07-01T11:0")
    with Service([bundle], tmp_path, clock="event") as service:
        clan("replay", table, "--to", service.ready().url, "--speed", 1_000)
        assert_same(timeline(service, "home"), results)


def test_evaluate_prints_json_or_a_table_and_resumes(files, tmp_path):
    asked = (
        "evaluate",
        files[0],
        "--labels",
        files[1],
        "--protocol",
        "stream",
        "--method",
        "knn",
        "--activity",
        "<cook> $x",
    )
    found = json.loads(clan(*asked, "--json", "--resume", tmp_path / "kept").stdout)
    assert [row["split"] for row in found["rows"]] == ["forward", "mirror", "both"]
    assert found["rows"][-1]["mean"]["auroc"] > 90
    table = clan(*asked, "--resume", tmp_path / "kept", "--report", tmp_path / "r.html").stdout
    assert f"{found['rows'][-1]['mean']['auroc']:.1f}" in table
    assert "Recall against false alerts" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "missing.csv", "--out", "unused"), "missing.csv: no such file"),
        (("train", "x", "--out", "unused", "--until", "noon"), "--until takes a time"),
        (("serve", "missing"), "not a whole bundle"),
        (("serve", "missing", "--host", "0.0.0.0"), "without tokens"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(arguments, message):
    done = clan(*arguments, check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["--version"]])
def test_help_waits_for_no_numerical_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "clan_cli", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [name for name in ("numpy", "polars", "torch") if name in imported] == []
