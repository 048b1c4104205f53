"""Watches and kits beside ambient sensors, through real Kafka and `/score`."""

import json
from dataclasses import replace
from datetime import datetime

import pytest

from clan_model import Detector
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, to_ms
from clan_model.engine.engine import Engine
from clan_model.events.events import Events
from clan_model.scoring.registry import ModelRegistry
from clan_model.windows.watermark import Timing
from clan_service.core.clock import now_ms
from clan_service.inputs.decoding import encode_events
from clan_training.data.readers import ReadOptions, read_recording
from clan_training.fit.train import TrainOptions, train_bundle
from clan_training.simulation.devices import simulate_kit, simulate_watch
from tests.support.homes import NOW_MS, QUICK, START_MS, WATCHED_MS, answers, assert_same, by_id, drain, renamed
from tests.support.processes import Service, read_topic
from tests.support.topics import published, send

HOME = "flat-1"


def saved(recording, name, folder, **options):
    train_bundle(recording, TrainOptions(name, config=QUICK, device="cpu", **options)).bundle.save(folder / name)
    return folder / name


@pytest.fixture(scope="module")
def devices(facility, tmp_path_factory):
    """A watch's and a kit's bundles, and what they send on the watched morning."""
    folder, plan = tmp_path_factory.mktemp("devices"), [each for each in facility.recording.labels if each.home == HOME]
    starts = [START_MS + day * DAY_MS + 9 * HOUR_MS for day in range(6)]
    watch = simulate_watch(HOME, starts, 4, fall=True).recording
    kit = simulate_kit(plan, smoke_ms=WATCHED_MS + 8 * HOUR_MS).recording
    bundles = [saved(each.between(None, WATCHED_MS), name, folder) for name, each in (("watch", watch), ("kit", kit))]
    return bundles, [each.between(WATCHED_MS, WATCHED_MS + 10 * HOUR_MS).events.tolist() for each in (watch, kit)]


def test_one_service_watches_a_homes_three_modalities_at_once(bundle, devices, watched, cluster, tmp_path):
    bundles, (watch, kit) = [bundle, *devices[0]], devices[1]
    ambient = [row for row in renamed(watched, HOME, HOME) if row[2] < WATCHED_MS + 10 * HOUR_MS]
    rows = sorted(ambient + watch + kit, key=lambda row: row[2])
    engine = Engine(ModelRegistry(map(Detector.load, bundles)), Timing())
    engine.feed(Events.of(rows), NOW_MS)
    expected = drain(engine)
    fixes = [(HOME, name, rows[-1][2], degrees) for name, degrees in (("lat", 48.85837), ("lon", 2.29448))]
    with Service(bundles, tmp_path, clock="event", **cluster) as service:
        service.ready()
        send(cluster, [encode_events([row]) for row in rows + fixes], "-k", HOME)
        assert_same(published(cluster, "activities", len(expected.results)), by_id(expected.results))
        alerts = published(cluster, "alerts", len(expected.alerts))
        assert {alert["model"] for alert in alerts.values()} == {"flats", "watch", "kit"}
        home = service.http.get(f"/homes/{HOME}").json()
        assert {moment["model"] for moment in home["timeline"]} == set(home["models"]) == {"flats", "watch", "kit"}
        assert {each["sensor"] for each in published(cluster, "rejected", 1).values()} == {"speed"}
    assert not any(b"48.85" in line for line in read_topic(cluster["kafka"], f"{cluster['prefix']}.rejected"))


@pytest.mark.parametrize(("at", "model", "seconds"), [(0, "watch", 30), (1, "kit", 3_600)])
def test_score_builds_the_streams_window_from_events_and_takes_missing_cells(devices, tmp_path, at, model, seconds):
    rows = [row for row in devices[1][at] if row[2] < devices[1][at][0][2] + seconds * 1_000]
    engine = Engine(ModelRegistry([detector := Detector.load(devices[0][at])]), Timing())
    engine.feed(Events.of(rows), NOW_MS)
    last = drain(engine).results[-1]
    with Service(devices[0], tmp_path) as service:
        body = {"events": json.loads(encode_events(rows)), "end": last.end.isoformat()}
        assert_same(by_id([service.ready().http.post("/score", json=body).json()]), by_id([last]))
        window = [[None] * detector.shape[1], *[[1.0] * detector.shape[1]] * (detector.shape[0] - 1)]
        assert service.http.post("/score", json={"window": window}).json()["model"] == model
        early = service.http.post("/score", json=body | {"end": rows[0][2] / 1_000 - 600})
        assert early.status_code == 422 and "fill a window" in early.json()["detail"]


@pytest.mark.parametrize("door", ["http", "kafka"])
def test_a_learnt_fall_gives_the_engines_alert_through_each_door(fall_bundle, door, tmp_path, request):
    worn = simulate_watch(HOME, [START_MS], 3, seed=9, fall=True)
    rows = worn.recording.between(worn.planted[0].start_ms - 8_000, worn.planted[0].end_ms).events.tolist()
    expected = answers(Detector.load(fall_bundle), rows).alerts
    cluster = request.getfixturevalue("cluster") if door == "kafka" else {}
    with Service([fall_bundle], tmp_path, clock="event", **cluster) as service:
        service.ready()
        if cluster:
            send(cluster, [encode_events([row]) for row in rows], "-k", HOME)
            assert_same(published(cluster, "alerts", len(expected)), by_id(expected))
        else:
            service.http.post("/events", content=encode_events(rows)).raise_for_status()
            listed = service.http.get("/alerts", params={"attention": True}).json()["alerts"]
            assert_same(by_id(listed), by_id(expected[-1:]))
    assert expected[-1].kind == "activity_of_concern"


def test_an_unseen_persons_clearest_real_fall_is_alerted_live_within_three_seconds_of_its_peak(data, cluster, tmp_path):
    whole = read_recording([data / "weda_fall"], ReadOptions())
    falls = [label for label in whole.labels if label.activity.startswith("Fall")]
    person, events = falls[0].home, whole.events
    others = replace(whole, events=events.take(events.home.codes != events.home.names.index(person)))
    bundle = saved(others, "watch", tmp_path, exclude=("Fall*",), alerts_per_day=24)

    def around(fall):
        return [
            row
            for row in whole.between(fall.start_ms - 20_000, fall.end_ms + 20_000).events.tolist()
            if row[0] == person
        ]

    def peak(rows):
        return max(
            (float((values**2).sum()), time_ms + int(offset_ms))
            for _, sensor, time_ms, block in rows
            for values, offset_ms in zip(block.values, block.offsets_ms, strict=True)
            if sensor.startswith("acc")
        )

    detector, trials = Detector.load(bundle), [around(fall) for fall in falls if fall.home == person]
    rows = max(trials, key=lambda rows: max(result.novelty for result in answers(detector, rows).results))
    shift_ms = (now_ms() - MINUTE_MS - rows[0][2]) // 1_000 * 1_000
    with Service([bundle], tmp_path, **cluster) as service:
        service.ready()
        send(cluster, [encode_events([(*row[:2], row[2] + shift_ms, row[3])]) for row in rows], "-k", person)
        (alert,) = [each for each in published(cluster, "alerts", 1).values() if each["state"] == "open"]
    assert abs(to_ms(datetime.fromisoformat(alert["start"])) - shift_ms - peak(rows)[1]) <= 3_000
    assert alert["severity"] == "urgent" and "fall" in alert["summary"]
