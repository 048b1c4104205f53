import json
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from clan_model.core.times import to_ms
from clan_service.inputs.decoding import MAX_BODY_BYTES, encode_events
from tests.support.homes import START_MS, answers, assert_same, by_id, motion, post, renamed, timeline


def as_json(rows):
    return json.loads(encode_events(rows))


def test_models_gives_the_shape_that_score_takes(service, detector):
    (model,) = service.http.get("/models").json()["models"]
    window = np.random.default_rng(0).random((len(model["channels"]), model["steps"]))
    result = service.http.post("/score", json={"window": window.tolist()}).json()
    assert result["novelty"] == pytest.approx(detector.score([window]).novelty[0], abs=1e-3)
    assert result["is_novel"]
    assert result["activity"] in model["activities"]
    assert result["sensors"][0]["sensor"] in model["channels"]


def test_a_window_scores_the_same_alone_in_a_batch_among_other_requests_and_in_the_stream(service, detector, watched):
    rows = renamed(watched, "flat-1", "same")
    post(service, rows).raise_for_status()
    streamed = timeline(service, "same")
    chosen = answers(detector, rows).results[140:200:3]
    bodies = [
        {"events": as_json([row for row in rows if row[2] < to_ms(each.end) + 9_000]), "end": each.end.isoformat()}
        for each in chosen
    ]
    alone = [service.http.post("/score", json=body).json() for body in bodies]
    together = service.http.post("/score", json={"windows": bodies}).json()["results"]
    with ThreadPoolExecutor(8) as pool:
        crowded = list(pool.map(lambda body: service.http.post("/score", json=body).json(), bodies))
    for results in (alone, together, crowded, [streamed[each.id] for each in chosen]):
        assert_same(by_id(results), by_id(chosen))
    assert {each.is_novel for each in chosen} == {True, False}


def test_score_stores_nothing_and_shows_unknown_sensors(service):
    rows = motion("stateless", START_MS, 3)
    plain = service.http.post("/score", json={"events": as_json(rows)}).json()
    extra = service.http.post(
        "/score", json={"events": as_json([*rows, ("stateless", "attic", START_MS, "on")])}
    ).json()
    assert extra == plain | {"unknown_sensors": ["attic"]}
    assert service.http.get("/homes/stateless").status_code == 404


@pytest.mark.parametrize(
    ("body", "status", "detail"),
    [
        (b"{", 422, "not valid JSON"),
        (b'{"window": [[NaN]]}', 422, "not valid JSON"),
        (b'{"window": [[1e999]]}', 422, "window[0][0]"),
        (b'{"window": [[1, 2]]}', 422, "15 channels x 45 steps"),
        (b'{"window": [[1], [1, 2]]}', 422, "equal length"),
        (b'{"widow": []}', 422, "widow"),
        (b"{}", 422, "exactly one of"),
        (b'{"window": [], "model": "other"}', 404, "there are flats"),
        (
            b'{"windows": [{"events": [{"home": "a", "sensor": "lounge.tv", "time": "noon"}]}]}',
            422,
            "windows[0].events[0].time",
        ),
        (b'{"events": [{"home": "a", "sensor": "lounge.tv", "time": 1e9, "value": "blue"}]}', 422, "events[0].value"),
        (b'{"events": [{"x": ' + b"[" * 100_000, 422, "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_score_request_names_the_field_and_the_cause(service, body, status, detail):
    response = service.http.post("/score", content=body)
    assert response.status_code == status
    assert detail in response.json()["detail"]


def test_a_malformed_event_is_named_and_the_rest_are_stored(service):
    good = as_json(motion("mixed", START_MS, 3))
    response = service.http.post("/events", json=[*good, good[0] | {"time": "noon"}, good[0] | {"sensor": "attic"}])
    assert (response.status_code, response.json()["accepted"], response.json()["rejected"]) == (422, len(good), 2)
    assert response.json()["detail"].startswith(f"body[{len(good)}]: time")
    home = service.http.get("/homes/mixed").json()
    assert (home["unknown_sensors"], len(home["timeline"]) > 0) == ({"attic": 1}, True)
    assert service.metric('clan_rejected_total{cause="unknown_sensor"}') >= 1


def test_an_oversized_body_is_refused_before_it_is_sent(service):
    with socket.create_connection(("127.0.0.1", service.port)) as client:
        client.sendall(
            f"POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MAX_BODY_BYTES + 1}\r\n\r\n".encode()
        )
        assert client.recv(100).startswith(b"HTTP/1.1 413")
    assert service.http.post("/events", content=iter([b" " * 2**20] * 17)).status_code == 413


def test_overload_is_answered_with_429_and_every_accepted_event_is_processed(service):
    before = service.metric("clan_events_total")
    bodies = [encode_events(motion(f"flood-{number}", START_MS, 100, every_ms=250)) for number in range(12)]
    with ThreadPoolExecutor(12) as pool:
        responses = list(pool.map(lambda body: service.http.post("/events", content=body), bodies))
    assert {(each.status_code, each.headers.get("Retry-After")) for each in responses} == {(200, None), (429, "1")}
    assert service.metric("clan_events_total") - before == sum(each.json().get("accepted", 0) for each in responses)


def test_alerts_are_listed_paged_and_acknowledged(service, detector, watched):
    rows = renamed(watched, "flat-1", "ward 3/<b>é")
    *_, opened = (alert for alert in answers(detector, rows).alerts if alert.start.hour == 2 and alert.state == "open")
    cut_ms = to_ms(opened.time) + 300_000

    def listed(**query):
        return service.http.get("/alerts", params={"home": opened.home} | query).json()

    post(service, [row for row in rows if row[2] < cut_ms])
    assert [alert["id"] for alert in listed(state="open")["alerts"]] == [opened.id]
    assert service.http.get(f"/homes/{opened.home}").json()["open_alerts"] == [opened.alert]
    first, second = (service.http.post(f"/alerts/{opened.alert}/acknowledge").json() for _ in range(2))
    assert (first["state"], first, listed(state="open")["alerts"]) == ("acknowledged", second, [])

    post(service, [row for row in rows if row[2] >= cut_ms])
    everything = listed()["alerts"]
    states = [alert["state"] for alert in everything if alert["alert"] == opened.alert]
    assert states[:3] == ["resolved", "acknowledged", "open"]
    page = listed(limit=2)
    assert page["alerts"] + listed(cursor=page["next"])["alerts"] == everything


def test_homes_are_paged_and_can_be_deleted(service, watched):
    post(service, renamed(watched, "flat-1", "z-gone") + motion("z-kept", START_MS, 3))
    page = service.http.get("/homes", params={"cursor": "z", "limit": 1}).json()
    assert ([home["home"] for home in page["homes"]], page["next"]) == (["z-gone"], "z-gone")
    alert = service.http.get("/alerts", params={"home": "z-gone"}).json()["alerts"][0]["alert"]
    assert service.http.delete("/homes/z-gone").status_code == 200
    assert [home["home"] for home in service.http.get("/homes", params={"cursor": "z"}).json()["homes"]] == ["z-kept"]
    assert "z-gone" not in service.http.get("/alerts").text
    assert service.http.post(f"/alerts/{alert}/acknowledge").status_code == 404


def test_the_openapi_examples_work(service):
    for path in ("/score", "/events"):
        content = service.http.get("/openapi.json").json()["paths"][path]["post"]["requestBody"]["content"]
        for example in content["application/json"]["examples"].values():
            assert service.http.post(path, json=example["value"]).status_code == 200
    assert "https://" not in service.http.get("/docs").text


def test_schemathesis_finds_no_server_error_and_no_mismatch(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,"
    checks += "response_schema_conformance,negative_data_rejection"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", "--checks", checks]
    done = subprocess.run(
        [*command, "--max-examples", "30", "--seed", "1"], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout[-6_000:]
    assert "passed" in done.stdout


def test_a_binary_body_gives_the_results_of_its_windows(service, detector):
    windows = np.random.default_rng(0).random((3, *detector.shape), np.float32)
    headers = {"Content-Type": "application/octet-stream"}
    results = service.http.post("/score", content=windows.tobytes(), headers=headers).json()["results"]
    assert [each["novelty"] for each in results] == pytest.approx(detector.score(windows).novelty, abs=1e-3)
    short = service.http.post("/score", content=windows.tobytes()[:-1], headers=headers)
    assert short.status_code == 422 and "float32" in short.json()["detail"]


def operations(service):
    for path, methods in service.http.get("/openapi.json").json()["paths"].items():
        for method in methods:
            yield method, re.sub(r"\{\w+}", "nobody", path)


def test_every_route_refuses_a_query_parameter_that_it_does_not_read(service):
    for method, path in operations(service):
        if path == "/score":
            continue
        answer = service.http.request(method, path, params={"hom": "a"})
        assert (answer.status_code, answer.json()["detail"].split(":")[0]) == (422, "hom"), path
    for query in ("home=a&home=b", "state=open&attention=true"):
        assert service.http.get(f"/alerts?{query}").status_code == 422
    assert service.http.get("/?utm_source=mail").status_code == 200


def test_every_route_refuses_a_body_field_that_it_does_not_read_and_loses_no_event_for_one(service):
    for method, path in operations(service):
        if not path.startswith("/events"):
            answer = service.http.request(method, path, json={"nite": "a"})
            assert (answer.status_code, answer.json()["detail"].split(":")[0]) == (422, "nite"), path
    assert service.http.post("/alerts/nobody/acknowledge", json={}).status_code == 404
    events = [event | {"battery": 80} for event in as_json(motion("chatty", START_MS, 1))]
    assert service.http.post("/events", json=events).json()["accepted"] == len(events)
