"""The protocols that measure what a user gets: `families`, and `incidents` for a site with no labels."""

from dataclasses import replace

import pytest

from clan_model import InputError
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS
from clan_model.events import Events
from clan_training.data import load_incidents
from clan_training.data.recording import Label, Recording
from clan_training.evaluation import Study, as_table, evaluate
from clan_training.evaluation.methods import METHODS, preset
from clan_training.evaluation.protocols.families import family_of, plan_families
from clan_training.fit.train import TrainOptions
from clan_training.simulation.flats import simulate
from tests.support.homes import QUICK, START_MS, motion

HOME = "flat-1"
OPTIONS = TrainOptions(config=QUICK, device="cpu")


def with_nights_in_the_kitchen(days, nights):
    usual = simulate(START_MS, days=days, flats=1).recording.events.tolist()
    starts = [START_MS + night * DAY_MS + 3 * HOUR_MS for night in nights]
    rows = usual + [event for start_ms in starts for event in motion(HOME, start_ms, 20, every_ms=8_000)]
    labels = [Label(HOME, start_ms, start_ms + 20 * MINUTE_MS, "Cook_Supper") for start_ms in starts]
    return Recording(Events.of(sorted(rows, key=lambda row: row[2])), labels)


def test_a_label_belongs_to_the_first_family_that_it_matches():
    labels = ("Sleep_Out_Of_Bed", "Bed_Toilet_Transition", "Wash_Dinner_Dishes", "Sleep", "Phone")
    assert [family_of(label) for label in labels] == ["nap", "night_toilet", "dishes", "sleep", None]


def test_a_family_is_kept_out_of_training_and_the_engines_alerts_are_counted(monkeypatch):
    seen = []

    def quick(train, test, options, calibrate):
        seen.append(train)
        return preset(QUICK, train, test, options, calibrate)

    monkeypatch.setitem(METHODS, "default", quick)
    recording = with_nights_in_the_kitchen(15, range(1, 15, 2))
    ours, ceiling = evaluate(recording, Study("families", ["default", "ceiling"], options=OPTIONS)).rows
    (train,) = seen
    assert not train.touching(recording.labels, HOUR_MS).any() and not train.activities
    assert train.end_ms.max() <= START_MS + 10 * DAY_MS
    assert ours.mean["episodes"] == ceiling.mean["episodes"] == 2
    assert ours.mean["recall_calibrated"] == ours.mean["first_time_calibrated"] == 100


def test_families_says_what_it_needs():
    with pytest.raises(InputError, match="14 days or more"):
        plan_families(with_nights_in_the_kitchen(4, [3]), Study("families"))


def test_incidents_are_set_against_alerts_and_against_chance():
    recording = with_nights_in_the_kitchen(10, [2, 6, 8])
    uneventful = Label(HOME, START_MS + 7 * DAY_MS + 2 * HOUR_MS, START_MS + 7 * DAY_MS + 2 * HOUR_MS, "incident")
    study = Study("incidents", options=OPTIONS, incidents=[*recording.labels, uneventful])
    (row,) = evaluate(replace(recording, labels=[]), study).rows
    assert [row.mean[f"incidents{part}"] for part in ("", "_untested", "_alerted")] == [3, 1, 2]
    assert 0 < row.mean["incidents_by_chance"] < 2 and row.mean["delay_minutes"] <= 5
    assert "Expected by chance" in as_table([row])[0]


@pytest.mark.parametrize(
    "text",
    [
        "16 Jan 2025 03:10\n\n",
        "time\n2025-01-16 03:10\n",
        "Falls log\n\nDate;Time;What happened\n16/01/2025;03:10;Found on the floor\n;;\n",
        "HOME\tStart\tEnd\nflat-1\t2025-01-16T03:10:00Z\t\n",
    ],
)
def test_an_incident_log_is_read_as_people_save_it(text, tmp_path):
    (tmp_path / "log.csv").write_text(text)
    incidents, notes = load_incidents(tmp_path / "log.csv", Recording(Events.of(motion(HOME, START_MS, 1))), {})
    time_ms = START_MS + 10 * DAY_MS + 190 * MINUTE_MS
    assert (incidents, notes) == ([Label(HOME, time_ms, time_ms, "incident")], [])
