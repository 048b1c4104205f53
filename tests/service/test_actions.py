"""Carers' actions, through the embedded service and through Kafka workers."""

import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime

import pytest

from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, to_ms
from clan_service.inputs.decoding import encode_events
from clan_training.fit.train import TrainOptions, train_bundle
from tests.support.homes import QUICK, WATCHED_MS, motion, post, renamed
from tests.support.processes import Service, wait_for

SECRET = "0123456789abcdef"


@pytest.fixture(scope="module")
def wandering(facility, watched):
    """Gives a home the night of the planted wandering, on a day counted from the watched one."""
    planted = facility.planted[0]

    def night(home, day=0, minutes=90):
        rows = [row for row in renamed(watched, planted.home, home) if row[2] < planted.start_ms + minutes * MINUTE_MS]
        evening = motion(home, WATCHED_MS + 5 * HOUR_MS, 1, "hall.front_door")[:1] * (minutes > 60)
        return [(home, sensor, time_ms + day * DAY_MS, value) for _, sensor, time_ms, value in rows + evening]

    night.start_ms = planted.start_ms
    return night


def send(service, rows):
    assert post(service, rows).is_success
    last_ms = rows[-1][2]

    def caught_up():
        home = service.http.get(f"/homes/{rows[0][0]}").json()
        return home.get("last_window") and moment_ms(home["last_window"]) > last_ms - 90_000

    wait_for(caught_up, "the events")


def moment_ms(text):
    return to_ms(datetime.fromisoformat(text))


def night_alerts(service, wandering, home, day):
    start_ms = wandering.start_ms + day * DAY_MS
    messages = service.http.get("/alerts", params={"home": home}).json()["alerts"]
    return [
        each
        for each in messages
        if each["state"] == "open"
        and not each["escalated_at"]
        and each["kind"] == "novel_activity"
        and 0 <= moment_ms(each["start"]) - start_ms < HOUR_MS
    ]


def labels(service, wandering, home, day):
    before = (wandering.start_ms + day * DAY_MS + 20 * MINUTE_MS) / 1_000
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(before))
    return {each["activity"] for each in service.http.get(f"/homes/{home}?windows=5&before={stamp}").json()["timeline"]}


def test_teaching_an_open_episode_names_it_and_ends_its_alert_from_the_next_window(service, wandering):
    night, first = wandering("now"), wandering("now", minutes=8)
    send(service, first)
    (alert,) = night_alerts(service, wandering, "now", 0)
    taught = service.http.post(f"/alerts/{alert['alert']}/teach", json={"activity": "Night walk"}).json()
    assert (taught["state"], taught["outcome"], taught["taught_as"]) == ("resolved", "taught", "Night walk")
    send(service, night[len(first) :])
    assert len(night_alerts(service, wandering, "now", 0)) == 1
    assert labels(service, wandering, "now", 0) == {"Night walk"}


def test_recurring_episodes_share_a_group_and_are_named_once(service, wandering):
    send(service, wandering("again") + wandering("again", 1))
    (first,), (second,) = (night_alerts(service, wandering, "again", day) for day in (0, 1))
    latest = service.http.get(f"/alerts/{second['alert']}").json()["alert"]
    assert (latest["group"], latest["recurrences"]) == (first["group"], 1)
    (alike,) = service.http.get(f"/alerts/{second['alert']}").json()["alike"]
    assert (alike["alert"], alike["severity"], alike["acknowledged_at"]) == (first["alert"], "urgent", None)

    def teach(activity, **body):
        service.http.post(f"/alerts/{second['alert']}/teach", json={"activity": activity, **body})
        return service.http.get(f"/alerts/{first['alert']}").json()["alert"]["taught_as"]

    assert teach("Wandering") is None
    assert teach("Night walk", shown=[first["alert"]]) == "Night walk"
    service.http.post(f"/actions/{service.http.get('/actions?home=again').json()['actions'][0]['id']}/undo")
    waiting = [each["alert"] for each in service.http.get("/alerts?attention=true&home=again").json()["alerts"]]
    assert first["alert"] in waiting and second["alert"] not in waiting
    assert [each["activity"] for each in service.http.get("/homes/again").json()["taught"]] == ["Wandering"]


def test_a_dismissed_episode_alerts_no_more_and_gets_no_name(service, wandering, detector):
    send(service, wandering("false"))
    (alert,) = night_alerts(service, wandering, "false", 0)
    assert service.http.post(f"/alerts/{alert['alert']}/dismiss").json()["outcome"] == "dismissed"
    send(service, wandering("false", 1))
    assert not night_alerts(service, wandering, "false", 1)
    assert labels(service, wandering, "false", 1) <= set(detector.manifest.activities)


def test_score_reads_a_homes_lessons_only_when_it_names_the_home(service, wandering):
    send(service, wandering("asked"))
    (alert,) = night_alerts(service, wandering, "asked", 0)
    service.http.post(f"/alerts/{alert['alert']}/teach", json={"activity": "Night walk"})
    events = b'"events": ' + encode_events(wandering("asked", minutes=15))
    plain, own = (
        service.http.post("/score", content=b"{%s}" % body).json() for body in (events, events + b', "home": "asked"')
    )
    assert (plain["is_novel"], own["is_novel"], own["activity"]) == (True, False, "Night walk")


def test_an_alert_is_drawn_beside_the_closest_known_window_and_stays_listed_if_urgent(service, wandering, detector):
    send(service, wandering("drawn"))
    (alert,) = night_alerts(service, wandering, "drawn", 0)
    detail = service.http.get(f"/alerts/{alert['alert']}").json()
    picture, hall = detail["evidence"], detector.layout.channels.index("hall.motion")
    assert alert["start"] <= picture["end"] <= detail["alert"]["end"]
    assert picture["channels"] == detector.layout.sensor_channels
    assert sum(picture["observed"][hall]) > sum(picture["known"][hall]) and len(picture["known"][hall]) == 40

    def listed():
        return [each["alert"] for each in service.http.get("/alerts?attention=true&home=drawn").json()["alerts"]]

    assert (detail["alert"]["state"], detail["alert"]["severity"]) == ("resolved", "urgent")
    assert alert["alert"] in listed()
    service.http.post(f"/alerts/{alert['alert']}/acknowledge")
    assert alert["alert"] not in listed()


def test_a_silence_holds_until_it_is_ended(service, wandering):
    send(service, motion("guests", WATCHED_MS - 9 * MINUTE_MS, 3))
    body = {"home": "guests", "kind": "visitors", "until": time.time() + 600, "reason": "<b>family</b>"}
    action = service.http.post("/silences", json=body).json()
    assert service.http.get("/homes/guests").json()["silences"][0]["reason"] == "<b>family</b>"
    send(service, wandering("guests"))
    assert not night_alerts(service, wandering, "guests", 0)
    assert service.http.post(f"/actions/{action['id']}/undo").json()["undone"]
    send(service, wandering("guests", 1))
    assert night_alerts(service, wandering, "guests", 1) and not service.http.get("/homes/guests").json()["silences"]


def test_a_home_keeps_its_ward_and_zone_through_a_reset_and_nothing_else(service, wandering):
    home = service.http.patch("/homes/moved", json={"ward": "East", "timezone": "Etc/GMT-1"}).json()
    assert (home["ward"], home["status"]) == ("East", "learning")
    send(service, wandering("moved"))
    (alert,) = night_alerts(service, wandering, "moved", 0)
    assert alert["ward"] == "East" and "from 03:3" in alert["summary"]
    service.http.post(f"/alerts/{alert['alert']}/teach", json={"activity": "Night walk"})
    service.http.post("/homes/moved/reset")
    home = service.http.get("/homes/moved").json()
    assert (home["ward"], home["timezone"], home["taught"], home["timeline"]) == ("East", "Etc/GMT-1", [], [])
    assert not service.http.get("/alerts?home=moved").json()["alerts"]
    assert [each["kind"] for each in service.http.get("/actions?home=moved").json()["actions"]] == ["reset"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "named"),
    [
        ("PATCH", "/homes/x", {"timezone": "Mars/Olympus"}, 422, "timezone"),
        ("PATCH", "/homes/x", {"floor": 2}, 422, "floor"),
        ("POST", "/silences", {"home": "nobody", "kind": "away", "until": 4e9}, 404, "home"),
        ("POST", "/silences", {"home": "x", "kind": "away", "until": 4e9}, 422, "until"),
        ("POST", "/alerts/none/teach", {"activity": "x"}, 404, "alert"),
        ("POST", "/actions/none/undo", None, 404, "action"),
    ],
)
def test_a_bad_action_is_told_its_fault(service, method, path, body, status, named):
    service.http.patch("/homes/x", json={})
    answer = service.http.request(method, path, json=body)
    assert (answer.status_code, answer.json()["detail"].split(":")[0]) == (status, named)


def test_a_lesson_is_recorded_survives_a_crash_and_a_retrained_bundle_and_can_be_undone(
    back_end, bundle, facility, wandering, tmp_path
):
    shutil.copytree(bundle, tmp_path / "flats")
    settings = {"clock": "event", "tokens": f"night-shift:ingest+operate:{SECRET}"} | back_end
    with ExitStack() as stack:

        def start():
            service = stack.enter_context(Service([tmp_path / "flats"], tmp_path, **settings))
            service.http.headers["Authorization"] = f"Bearer {SECRET}"
            return service.ready()

        service = start()
        send(service, wandering("a"))
        (alert,) = night_alerts(service, wandering, "a", 0)
        service.http.post(f"/alerts/{alert['alert']}/teach", json={"activity": "Night walk"})
        service.stop()

        recording = facility.recording.between(None, WATCHED_MS)
        options = TrainOptions("flats", "Europe/London", alerts_per_day=0.6, config=QUICK, device="cpu", seed=1)
        train_bundle(recording, options).bundle.save(tmp_path / "flats")
        service = start()
        send(service, wandering("a", 1))
        assert not night_alerts(service, wandering, "a", 1)
        assert labels(service, wandering, "a", 1) == {"Night walk"}

        (action,) = service.http.get("/actions").json()["actions"]
        assert (action["kind"], action["by"], action["activity"]) == ("teach", "night-shift", "Night walk")
        service.http.post(f"/actions/{action['id']}/undo")
        send(service, wandering("a", 2))
        assert night_alerts(service, wandering, "a", 2)


def test_actions_for_a_frozen_shard_are_queued_and_happen_once_however_often_they_are_sent(
    cluster, bundle, wandering, tmp_path
):
    settings = cluster | {"clock": "event", "partitions": 1, "session_timeout_s": 60}
    with Service([bundle], tmp_path, **settings) as one, Service([bundle], tmp_path, **settings) as two:
        one.ready(), two.ready()
        for home in ("taught", "undone", "quiet", "left"):
            send(one, wandering(home))
        alerts = {home: night_alerts(one, wandering, home, 0)[0]["alert"] for home in ("taught", "undone")}
        (dismissal,) = one.http.post(f"/alerts/{alerts['undone']}/dismiss").json()["actions"]
        assert one.http.get("/homes/left/days").json()["days"]
        owner, other = (one, two) if one.metric("clan_homes ") else (two, one)
        requests = {
            f"/alerts/{alerts['taught']}/teach": {"activity": "Night walk"},
            f"/actions/{dismissal}/undo": None,
            "/silences": {"home": "quiet", "kind": "away", "until": time.time() + 600},
            "/homes/left/reset": None,
        }

        def send_all(times):
            def status(path):
                return other.http.post(path, json=requests[path], headers={"Idempotency-Key": "click"}).status_code

            with ThreadPoolExecutor(8) as pool:
                return set(pool.map(status, [*requests] * times))

        owner.send(signal.SIGSTOP)
        assert send_all(2) == {202}
        owner.send(signal.SIGCONT)
        assert send_all(1) == {200}

        actions = other.http.get("/actions").json()["actions"]
        assert sorted(each["kind"] for each in actions) == ["dismiss", "reset", "silence", "teach", "undo"]
        latest = [other.http.get(f"/alerts/{name}").json()["alert"]["outcome"] for name in alerts.values()]
        assert latest == ["taught", None] and not other.http.get("/homes/left/days").json()["days"]
        (silence,) = other.http.get("/homes/quiet").json()["silences"]
        assert other.http.post(f"/actions/{silence['id']}/undo").json()["undone"]
        assert not other.http.get("/homes/quiet").json()["silences"]


def test_no_file_of_the_embedded_store_holds_a_deleted_home_or_a_former_residents_lessons(bundle, wandering, tmp_path):
    def traces(text):
        return sum(file.read_bytes().count(text.encode()) for file in (tmp_path / "state").rglob("*.*"))

    with Service([bundle], tmp_path, clock="event") as service:
        for home, activity in (("Mrs Ashby", "Calls her son"), ("room-2", "Sleepwalks"), ("room-3", "Feeds the cat")):
            send(service.ready(), wandering(home))
            (alert,) = night_alerts(service, wandering, home, 0)
            service.http.post(f"/alerts/{alert['alert']}/teach", json={"activity": activity}).raise_for_status()
            assert traces(home) and traces(activity)
        service.http.delete("/homes/Mrs Ashby").raise_for_status()
        assert (traces("Ashby"), traces("Calls her son")) == (0, 0)
        service.http.post("/homes/room-2/reset").raise_for_status()
        assert not traces("Sleepwalks") and traces("Feeds the cat")


def test_a_home_past_the_limit_is_refused_its_settings(back_end, bundle, tmp_path):
    with Service([bundle], tmp_path, max_homes=1, **back_end | {"partitions": 1}) as service:
        first, second = (service.ready().http.patch(f"/homes/{home}", json={"ward": "East"}) for home in "ab")
    assert (first.status_code, second.status_code) == (200, 422) and "limit is 1" in second.json()["detail"]
