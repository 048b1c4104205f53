"""A service that was given no bundle, from its first event to a deleted home. On Kafka it has two workers."""

import io
from contextlib import ExitStack, suppress

import polars as pl

import clan_training
from clan_model.core.times import DAY_MS, HOUR_MS, to_datetime
from clan_training.simulation.flats import simulate
from tests.support.homes import START_MS, post
from tests.support.processes import Service, wait_for
from tests.support.quick_clan import QUICK_CLAN

FLAT, OTHER = "flat-1", "flat-2"


def traces(folder, text):
    """The files that hold it, unpacked."""
    found = []
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):  # The service is at work.
            content = file.read_bytes()
            if file.suffix == ".parquet":
                content = pl.read_parquet(content).write_csv().encode()
            if text.encode() in content:
                found.append(file)
    return found


def test_it_watches_at_once_trains_itself_through_a_crash_goes_back_and_erases_a_home(back_end, tmp_path):
    recording, state = simulate(START_MS, days=9, flats=2, plant_on_day=8).recording, tmp_path / "state"
    settings = {"command": QUICK_CLAN, "clock": "event", "timezone": "Europe/London", **back_end}
    with ExitStack() as stack:
        workers = [stack.enter_context(Service([], tmp_path, **settings)) for _ in range(2 if back_end else 1)]
        first, last = workers[0].ready(), workers[-1].ready()

        def send(start_ms, end_ms):
            rows = recording.between(start_ms, end_ms).events.tolist()
            assert post(first, rows).json()["accepted"] == len(rows)
            for home, newest_ms in {row[0]: row[2] for row in rows}.items():
                wait_for(lambda home=home, at=newest_ms: has_reached(home, at), "the events to be scored")

        def has_reached(home, time_ms):
            reached = last.http.get(f"/homes/{home}").json().get("last_window")
            return reached and reached >= to_datetime(time_ms - HOUR_MS).isoformat()

        def models(worker=last):
            return worker.http.get("/models").json()

        def checks():
            return {each.pop("kind"): each for each in last.http.get(f"/homes/{FLAT}/checks").json()["checks"]}

        assert models()["models"] == [] and first.http.post("/score", json={"window": [[0]]}).status_code == 404
        send(None, START_MS + 20 * HOUR_MS)
        view, found = last.http.get(f"/homes/{FLAT}").json(), checks()
        assert (view["status"], view["activity"], view["novelty"]) == ("learning", "Living", None)
        assert found["novel_activity"] == {"state": "learning", "days_left": 7, "until": "2025-01-13"}
        states = [found[kind]["state"] for kind in ("night_exit", "inactivity", "alarm")]
        assert states == ["watching", "adapting", "no_sensor"]

        send(START_MS + 20 * HOUR_MS, START_MS + 8 * DAY_MS)
        wait_for(lambda: models()["training"]["state"] == "training", "training to begin")
        for worker in workers:
            worker.stop()
            worker.start()
        for worker in workers:
            worker.ready()
        decision = wait_for(lambda: models()["training"]["decisions"], "a decision", 240)[0]
        assert decision["outcome"] == "adopted" and decision["candidate"]["caught"] > 0 and decision["present"] is None
        wait_for(lambda: all(models(each)["training"]["in_use"] for each in workers), "the change-over")
        assert checks()["novel_activity"]["state"] != "learning"

        send(START_MS + 8 * DAY_MS, None)
        alerts = last.http.get("/alerts", params={"home": FLAT}).json()["alerts"]
        assert ("novel_activity", "2025-01-14T02") in {(alert["kind"], alert["start"][:13]) for alert in alerts}
        exported = clan_training.read(pl.read_csv(io.BytesIO(last.http.get(f"/homes/{FLAT}/events").content)))
        assert set(exported.events.tolist()) == {row for row in recording.events.tolist() if row[0] == FLAT}

        assert first.http.delete(f"/homes/{OTHER}").status_code == 200
        assert not traces(state, OTHER) and not list(state.glob("models/*/*.safetensors"))
        assert models()["training"]["in_use"] and models()["training"]["state"] == "training"
        assert last.http.post("/models/back").json()["training"]["decisions"][0]["outcome"] == "went_back"
        wait_for(lambda: not any(models(each)["models"] for each in workers), "every worker to go back")
        assert first.http.post("/models/back").status_code == 422
        for worker in workers:
            worker.stop(15)
    assert set(clan_training.read(state / "archive").events.tolist()) == set(exported.events.tolist())
