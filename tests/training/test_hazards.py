"""The `hazards` protocol, on a simulated flat."""

from dataclasses import replace

from clan_training.evaluation import Study, evaluate
from clan_training.evaluation.protocols import dangers
from clan_training.fit.train import TrainOptions
from clan_training.simulation.flats import simulate
from tests.support.homes import START_MS


def test_every_danger_is_caught_with_no_labels_and_one_that_ends_by_itself_counts_as_missed(monkeypatch):
    def recovers(scene):
        return [event for sensor in scene.detectors for event in scene.fire(sensor, scene.moment_ms + 86_000_000)]

    monkeypatch.setitem(dangers.DANGERS, "recovers", dangers.Danger(range(8, 20), recovers))
    recording = replace(simulate(START_MS, days=5, flats=1).recording, labels=[])
    study = Study("hazards", draws=2, options=TrainOptions(timezone="Europe/London", device="cpu"))
    rows = {f"{row.method} {row.split}".strip(): row.mean for row in evaluate(recording, study).rows}
    assert {name: rows[name]["missed"] for name in dangers.DANGERS} == dict.fromkeys(dangers.DANGERS, 0) | {
        "recovers": 100
    }
    assert 15 <= rows["night exit"]["delay_minutes"] <= 20 and rows["no return"]["planted"] == 2
    assert "untouched: all urgent" in rows
