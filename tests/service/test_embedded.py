import random
import shutil
import sqlite3
import threading
import time
from contextlib import suppress
from dataclasses import replace

import httpx
import msgspec
import pytest

from clan_model.bundle import Bundle
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, to_ms
from clan_model.events.events import Events
from clan_service.core.health import Health
from clan_service.core.metrics import Metrics
from clan_service.core.settings import Settings
from clan_service.inference.batcher import Batcher
from clan_service.inference.reloader import Reloader
from clan_service.storage.stores.sqlite import SqliteStore
from clan_service.stream.context import Context
from clan_service.stream.records import Delivery, Tick
from clan_service.stream.shard import Shard
from clan_training.fit.train import TrainOptions, train_bundle
from tests.support.homes import (
    NOW_MS,
    QUICK,
    START_MS,
    WATCHED_MS,
    answers,
    assert_same,
    by_id,
    motion,
    post,
    renamed,
    timeline,
)
from tests.support.processes import Service, wait_for


def test_kill_9_at_any_moment_loses_no_accepted_event(bundle, detector, watched, tmp_path):
    rows, chance = watched.tolist(), random.Random(0)
    expected, batches = answers(detector, rows), [rows[at : at + 60] for at in range(0, len(rows), 60)]
    with Service([bundle], tmp_path, clock="event") as service:
        for kills_left in (3, 2, 1, 0):
            service.ready()
            if kills_left:
                threading.Timer(chance.uniform(0.05, 0.25), service.stop).start()
            with suppress(httpx.TransportError):
                while batches:
                    post(service, batches[0]).raise_for_status()
                    del batches[0]
            if kills_left:
                service.process.wait()
                service.start()
        found = {name: moment for home in watched.home.names for name, moment in timeline(service, home).items()}
        assert_same(found, by_id(expected.results))
        assert_same(by_id(service.http.get("/alerts").json()["alerts"]), by_id(expected.alerts))


def test_bundles_reload_without_dropping_a_request_or_an_open_alert(bundle, detector, facility, watched, tmp_path):
    served, rows = shutil.copytree(bundle, tmp_path / "flats"), renamed(watched, "flat-1", "a")
    cut_ms = facility.planted[0].start_ms + 15 * MINUTE_MS
    # The new bundle has one sensor fewer, so every later channel moves.
    days = facility.recording.between(None, WATCHED_MS)
    days = replace(days, events=Events.of([row for row in days.events.tolist() if row[1] != "bathroom.tap"]))
    newer = train_bundle(days, TrainOptions("flats", "Europe/London", config=QUICK)).bundle
    with Service([served], tmp_path, clock="event") as service:

        def model():
            body = {"events": [{"home": "a", "sensor": "lounge.tv", "time": 1e9, "value": "on"}]}
            assert service.http.post("/score", json=body).status_code == 200
            return service.http.get("/models").json()["models"][0]

        post(service.ready(), [row for row in rows if row[2] < cut_ms])
        (opened,) = service.http.get("/alerts", params={"state": "open"}).json()["alerts"]
        next(served.glob("*.safetensors")).write_bytes(b"cut short")
        assert "truncated" in wait_for(lambda: model()["reload_error"], "the refusal")
        assert model()["version"] == detector.version

        newer.save(served)
        wait_for(lambda: model()["version"] == newer.manifest.version, "the reload")
        post(service, [row for row in rows if cut_ms <= row[2] < cut_ms + 3 * HOUR_MS])
        alerts = service.http.get("/alerts").json()["alerts"]
        last, *earlier = [alert["state"] for alert in alerts if alert["alert"] == opened["alert"]]
        assert (last, set(earlier)) == ("resolved", {"open"})
        fresh = answers(type(detector)(newer), [row for row in rows if row[2] < cut_ms + 3 * HOUR_MS]).results
        fresh, found = by_id([result for result in fresh if to_ms(result.end) > cut_ms]), timeline(service, "a")
        assert_same({name: found[name] for name in fresh}, fresh)


def test_several_bundles_each_get_the_homes_that_they_were_trained_on(bundle, tmp_path):
    first = Bundle.load(bundle)
    training = msgspec.structs.replace(first.manifest.training, homes=("annex",))
    Bundle.of(
        msgspec.structs.replace(first.manifest, name="annex", training=training),
        first.network(),
        first.weights["known"].float().numpy(),
    ).save(tmp_path / "annex")
    with Service([bundle, tmp_path / "annex"], tmp_path, clock="event") as service:
        post(service.ready(), [row for home in ("annex", "flat-1", "new") for row in motion(home, START_MS, 3)])
        homes = {home["home"]: home["models"] for home in service.http.get("/homes").json()["homes"]}
        assert homes == {"annex": ["annex"], "flat-1": ["flats"], "new": ["flats", "annex"]}
        window = [[0] * 45] * 15
        assert "name one of" in service.http.post("/score", json={"window": window}).json()["detail"]
        assert service.http.post("/score", json={"window": window, "home": "annex"}).json()["model"] == "annex"


@pytest.mark.parametrize(
    ("days", "kinds"), [(1, {"alerts", "state", "timeline"}), (3, {"alerts", "state"}), (91, set())]
)
async def test_history_is_deleted_when_its_retention_ends(bundle, watched, tmp_path, days, kinds):
    metrics, store = Metrics(), SqliteStore(tmp_path)
    health = Health(metrics)
    settings = Settings.read(clock="event", device="cpu", archive_days=0, state=tmp_path)
    context = Context(settings, Reloader([bundle], settings), Batcher(health, metrics), health, metrics)
    shard = Shard(context, store, await store.claim(0, 1), leads=True)
    await shard.apply([(0, Delivery(NOW_MS, renamed(watched, "flat-1", "a")))])
    while shard.engine.busy:
        await shard.apply([])
    await shard.apply([(0, Tick(NOW_MS + days * DAY_MS))])
    await store.close()
    left = {
        key.split("\x1e")[0] for (key,) in sqlite3.connect(tmp_path / "clan.sqlite").execute("SELECT key FROM entries")
    }
    assert left & {"alerts", "state", "timeline"} == kinds
    assert kinds or not left


def test_a_quiet_homes_window_closes_on_the_wall_clock(bundle, detector, tmp_path):
    with Service([bundle], tmp_path, grace_s=0) as service:
        end_ms = to_ms(answers(detector, motion("a", START_MS, 3)).results[0].end)
        post(service.ready(), [("a", "hall.motion", end_ms - 2_000, "on")])
        assert not timeline(service, "a")
        wait_for(lambda: timeline(service, "a"), "the window to close")
        time.sleep(0.5)
        assert len(timeline(service, "a")) == 1
