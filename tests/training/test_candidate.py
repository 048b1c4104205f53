"""What a service's training leaves out, and the trial that a candidate must pass."""

import io

import numpy as np
import pytest

from clan_model.bundle import Bundle
from clan_model.core.times import DAY_MS, HOUR_MS, LATEST_MS
from clan_model.engine import Figures, TrainingHome, TrainingJob
from clan_model.events import Events
from clan_service.storage.staging import Page, as_table
from clan_training.evaluation.candidate import objection
from clan_training.fit import config
from clan_training.self_training import carry_out
from tests.support.homes import QUICK, START_MS, WATCHED_MS

TRIED_MS = WATCHED_MS - 1.5 * DAY_MS


@pytest.fixture
def train(facility, bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(config, "preset_named", lambda *_: QUICK)
    rows = [row for row in facility.recording.between(None, WATCHED_MS).events.tolist() if row[0] == "flat-1"]

    def run(noisy_days, excused=(), novel=()):
        """In those first days a faulty hub makes up a firing every few seconds."""
        chance, sensors = np.random.default_rng(0), sorted({row[1] for row in rows if row[3] == "on"})
        times = chance.integers(START_MS, START_MS + noisy_days * DAY_MS, int(4_000 * noisy_days)).tolist()
        made_up = [(str(chance.choice(sensors)), at) for at in times]
        noise = [
            ("flat-1", name, at + lag, state) for name, at in made_up for lag, state in ((0, "on"), (4_000, "off"))
        ]
        as_table([Page.of(Events.of(sorted(rows + noise, key=lambda row: row[2])))]).write_parquet(file := io.BytesIO())
        home = TrainingHome("flat-1", "Europe/London", 1, int(TRIED_MS), list(excused), list(novel))
        job = TrainingJob("auto", "Europe/London", 1, "cpu", [home], [], file.getvalue(), str(bundle), str(tmp_path))
        return carry_out(job)

    return run


def test_a_candidate_that_was_trained_on_spoilt_days_is_refused_and_not_written(train, tmp_path):
    result = train(noisy_days=3.4)
    assert not result.is_fit and result.present.caught > result.candidate.caught
    assert not list(tmp_path.iterdir())


def test_times_that_were_silenced_or_alerted_are_not_learnt(train, tmp_path):
    noon_ms = START_MS + 12 * HOUR_MS
    result = train(1, excused=[(START_MS, noon_ms), (WATCHED_MS, LATEST_MS)], novel=[(noon_ms, START_MS + DAY_MS)])
    assert result.is_fit and result.days == pytest.approx(2.5 - 1 / 24, abs=0.02)
    assert Bundle.load(tmp_path).manifest.calibration.alerts_per_day == 1


def test_a_home_that_was_away_for_most_of_its_days_is_not_trained_on(train):
    result = train(0.001, excused=[(START_MS + DAY_MS, LATEST_MS)])
    assert not result.is_fit and not result.homes and "three days" in result.reason


@pytest.mark.parametrize(
    ("candidate", "present", "days", "reason"),
    [
        (Figures(2, 41, 48), Figures(1, 45, 48), 2, None),
        (Figures(1, 38, 48), Figures(1, 45, 48), 2, "present bundle 45"),
        (Figures(9, 48, 48), None, 2, "alerts a day"),
        (Figures(2.5, 48, 48), None, 24, "alerts a day"),
        (Figures(0, 5, 48), None, 2, "too few"),
        (Figures(0, 25, 48), Figures(1, 45, 48), 2, "present bundle 45"),
        (Figures(1, 25, 48), Figures(20, 45, 48), 2, None),
        (Figures(0, 48, 48), None, 0.5, "too little"),
    ],
)
def test_a_candidate_must_keep_the_budget_and_catch_about_as_much(candidate, present, days, reason):
    found = objection(candidate, present, days, 1)
    assert reason in found if reason else found is None
