"""A home's sensor map over HTTP."""

import pytest

from clan_model.core.times import MINUTE_MS
from tests.support.homes import START_MS, motion, post, timeline
from tests.support.processes import Service, clan, wait_for


def by_sensor(response):
    return {row["sensor"]: row for row in response.raise_for_status().json()["sensors"]}


def test_a_correction_holds_from_the_next_window_and_outlasts_a_restart(back_end, bundle, tmp_path):
    (table := tmp_path / "sensors.csv").write_text("home,sensor,room,type,name\n,lounge.tv,,,The big TV\n")
    with Service([bundle, "--sensors", table], tmp_path, clock="event", **back_end) as service:
        odd = [("a", "x17", START_MS, "on"), ("a", "hall_battery", START_MS, 90.0)]
        post(service.ready(), odd + motion("a", START_MS, 5))
        earlier = wait_for(lambda: timeline(service, "a"), "windows")
        rows = by_sensor(service.http.get("/homes/a/sensors"))
        assert [rows[name]["type"] for name in ("hall.front_door", "hall_battery")] == ["exit", "ignore"]
        assert (rows["x17"]["room"], rows["lounge.tv"]["name"]) == ("other", "The big TV")

        rows["x17"]["was"] = "kitchen.motion"
        rows = by_sensor(service.http.put("/homes/a/sensors", json={"sensors": list(rows.values())}))
        assert (rows["x17"]["room"], rows["hall.motion"]["source"]) == ("kitchen", "name")
        assert "kitchen.motion" not in rows
        service.stop(15)
        service.start()
        post(service.ready(), motion("a", START_MS + 5 * MINUTE_MS, 5, "x17"))
        wait_for(lambda: len(timeline(service, "a")) >= 9, "the renamed sensor's windows")
        assert timeline(service, "a").items() >= earlier.items()
        assert service.http.get("/homes/a").json()["unknown_sensors"] == {"x17": 1}
        assert [action["kind"] for action in service.http.get("/actions").json()["actions"]] == ["map_sensors"]


def test_a_map_may_come_before_any_event_as_a_list_or_as_csv_and_replaces_the_last(service):
    rows = by_sensor(service.http.put("/homes/new/sensors", json=[{"sensor": "p1", "room": "hall", "type": "exit"}]))
    assert (rows["p1"]["type"], rows["p1"]["source"]) == ("exit", "person")
    table, headers = "Sensor;Room\np2;Kitchen\n", {"Content-Type": "text/csv"}
    rows = by_sensor(service.http.put("/homes/new/sensors", content=table, headers=headers))
    assert {name: row["room"] for name, row in rows.items()} == {"p2": "kitchen"}


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        ([{"sensor": "p", "room": "attic"}], "attic"),
        ([{"sensor": "p", "floor": 1}], "floor"),
        ([{"sensor": "p", "home": "other", "room": "hall"}], "other"),
        ([{"sensor": "p", "room": "hall"}, {"sensor": "P", "room": "living"}], "two rows"),
        ([{"sensor": "p", "was": "q"}, {"sensor": "q", "was": "p"}], "circle"),
    ],
)
def test_a_bad_map_is_told_its_fault_and_changes_nothing(service, rows, named):
    answer = service.http.put("/homes/bad/sensors", json={"sensors": rows})
    assert answer.status_code == 422 and named in answer.json()["detail"]
    assert service.http.get("/homes/bad/sensors").status_code == 404


def test_replay_sends_each_home_its_rows_before_its_events(service, tmp_path):
    (tmp_path / "events.csv").write_text("time,home,sensor,value\n2025-01-06T10:00:00Z,a/b,p1,on\n")
    (tmp_path / "sensors.csv").write_text("home,sensor,room,type\n,p1,hall,motion\na/b,p1,kitchen,\nc,p1,living,\n")
    clan("replay", tmp_path / "events.csv", "--to", service.url, "--sensors", tmp_path / "sensors.csv")
    assert by_sensor(service.http.get("/homes/a/b/sensors"))["p1"]["room"] == "kitchen"
    assert service.http.get("/homes/a/b").json()["unknown_sensors"] == {}
