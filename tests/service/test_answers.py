"""Answering alerts, and finding them again."""

import csv
import io
import time
from datetime import datetime

import pytest

from clan_model.core.times import HOUR_MS, MINUTE_MS
from tests.support.homes import WATCHED_MS, post


def fire(service, home, minute=0, ends=False):
    """Gives the episode of a smoke alarm at that minute after noon."""
    time_ms = WATCHED_MS + 12 * HOUR_MS + minute * MINUTE_MS
    post(service, [(home, "smoke", time_ms, "on"), *[(home, "smoke", time_ms + 1_000, "off")] * ends])
    return listed(service, home=home, latest=True)[0]["alert"]


def listed(service, **filters):
    return service.http.get("/alerts", params=filters).raise_for_status().json()["alerts"]


def do(service, path, key=None, **body):
    headers = {"Idempotency-Key": key} if key else {}
    return service.http.post(path, json=body or None, headers=headers).raise_for_status().json()


@pytest.mark.parametrize("ends", [False, True])
def test_answers_are_undone_one_by_one_and_no_two_messages_tie(service, ends):
    alert = fire(service, home := f"noted-{ends}", ends=ends)
    do(service, f"/alerts/{alert}/acknowledge")
    do(service, f"/alerts/{alert}/acknowledge", note="Toast")
    latest = do(service, f"/alerts/{alert}/dismiss")
    seen = []
    while latest["actions"]:
        seen.append((latest["state"], latest["note"], latest["outcome"]))
        do(service, f"/actions/{latest['actions'][-1]}/undo")
        (latest,) = listed(service, home=home, latest=True)
    answered = "resolved" if ends else "acknowledged"
    assert seen == [("resolved", "Toast", "dismissed"), (answered, "Toast", None), (answered, None, None)]
    assert (latest["state"], latest["acknowledged_at"]) == ("resolved" if ends else "open", None)
    assert listed(service, home=home, attention=True) == [latest]

    latest, messages = do(service, f"/alerts/{alert}/acknowledge"), listed(service, home=home)
    times = [datetime.fromisoformat(each["time"]) for each in messages]
    assert messages[0] == latest and times == sorted(set(times), reverse=True)
    assert len({each["id"] for each in messages}) == 8 + ends


def test_undoing_the_first_of_two_answers_leaves_the_second(service):
    alert = fire(service, "twice")
    (first,) = do(service, f"/alerts/{alert}/acknowledge", note="Going")["actions"]
    do(service, f"/alerts/{alert}/dismiss")
    do(service, f"/actions/{first}/undo")
    (latest,) = listed(service, home="twice", latest=True)
    assert (latest["outcome"], latest["note"]) == ("dismissed", None) and latest["acknowledged_at"]


def test_many_alerts_are_answered_and_unanswered_together_though_one_has_gone(service):
    alerts = [fire(service, f"together-{number}") for number in range(5)]
    answer = do(service, "/alerts/acknowledge", alerts=[*alerts, "gone"], note="Fire drill")
    assert [(each["alert"], each["note"]) for each in answer["alerts"]] == [(name, "Fire drill") for name in alerts]
    assert answer["missing"] == ["gone"]
    do(service, "/actions/undo", actions=[each["actions"][-1] for each in answer["alerts"]])
    assert set(alerts) <= {each["alert"] for each in listed(service, state="open")}


def test_a_retried_action_happens_once_even_after_its_undo(service):
    alert = fire(service, "retried")
    body = {"home": "retried", "kind": "away", "until": time.time() + 200 * 86_400}
    first, again, other = (do(service, "/silences", key, **body) for key in ("one", "one", "two"))
    assert first == again and other["id"] != first["id"]
    assert len(service.http.get("/homes/retried").json()["silences"]) == 2
    (answer,) = do(service, f"/alerts/{alert}/acknowledge", "three")["actions"]
    do(service, f"/actions/{answer}/undo")
    assert do(service, f"/alerts/{alert}/acknowledge", "three")["state"] == "open"


def test_a_homes_alerts_follow_its_settings_and_a_change_touches_only_what_it_gives(service):
    fire(service, "named", ends=True)
    fire(service, "named", 30)
    for change in ({"ward": "East"}, {"name": "Mrs Åberg"}, {"timezone": "Pacific/Auckland"}):
        home = service.http.patch("/homes/named", json=change).json()
    assert (home["ward"], home["name"], home["zone"]) == ("East", "Mrs Åberg", "Pacific/Auckland")
    going, ended = listed(service, home="named", latest=True)
    assert "01:30 on Sun 12 Jan" in going["summary"] and "01:00 on Sun 12 Jan" in ended["summary"]
    assert (ended["home_name"], ended["ward"]) == ("Mrs Åberg", "East")
    assert service.http.patch("/homes/named", json={"timezone": None}).json()["zone"] == "Europe/London"
    assert "12:30 on Sat 11 Jan" in listed(service, home="named")[0]["summary"]
    assert do(service, "/homes/named/reset")["name"] is None


def test_alerts_are_filtered_and_paged_without_loss(service):
    for home, ward in (("north-1", "North"), ("south-1", "South"), ("north-2", "North")):
        service.http.patch(f"/homes/{home}", json={"ward": ward})
        for minute in (0, 20, 40):
            fire(service, home, minute, ends=minute < 40)
    whole = listed(service, ward="North", latest=True)
    assert len(whole) == 6 and {each["home"] for each in whole} == {"north-1", "north-2"}
    paged, cursor = [], ""
    while cursor is not None:
        page = service.http.get("/alerts", params={"ward": "North", "latest": True, "limit": 4, "cursor": cursor})
        paged, cursor = paged + page.json()["alerts"], page.json()["next"]
    assert paged == whole
    span = {"from": "2025-01-11T13:20+01:00", "until": (WATCHED_MS + 12 * HOUR_MS + 40 * MINUTE_MS) // 1_000}
    assert [each["state"] for each in listed(service, home="north-1", **span)] == ["resolved", "open"]
    assert len(listed(service, home="north-1", kind="outage,alarm", severity="urgent", **{"from": "2025-01-11"})) == 5
    assert not listed(service, home="north-1", kind="outage") and not listed(service, ward="North", severity="warning")


def test_no_cell_of_the_alerts_csv_is_a_formula(service):
    alert = fire(service, "=1+1")
    service.http.patch("/homes/=1+1", json={"name": "@Åsa"})
    do(service, f"/alerts/{alert}/acknowledge", note='-2,\n"fine"')
    text = service.http.get("/alerts", params={"home": "=1+1", "latest": True, "format": "csv"}).content
    (row,) = csv.DictReader(io.StringIO(text.decode("utf-8-sig")))
    assert (row["home"], row["home_name"], row["note"]) == ("'=1+1", "'@Åsa", '\'-2,\n"fine"')
    assert row["start"] == "2025-01-11T12:00:00+00:00"


@pytest.mark.parametrize(
    ("method", "path", "body", "detail"),
    [
        ("PATCH", "/homes/x", {"name": ""}, "name: must not be empty"),
        ("PATCH", "/homes/x", {"ward": 3}, "ward: must be text or null, not a whole number"),
        ("PATCH", "/homes/x", {"floor": 2}, "floor: is not a field here"),
        ("PATCH", "/homes/x", {"timezone": "localtime"}, "timezone: unknown time zone 'localtime'"),
        ("PATCH", "/homes/x", {"timezone": "posix/Europe/Paris"}, "timezone: unknown time zone"),
        ("POST", "/alerts/x/acknowledge", {"note": "x" * 501}, "note: must have at most 500 characters"),
        ("POST", "/alerts/acknowledge", {"alerts": []}, "alerts: must not be empty"),
        ("POST", "/silences", {"home": "x", "kind": "away"}, "until: is missing"),
        ("POST", "/silences", {"home": "x", "kind": "ill"}, "kind: 'ill' is not one of the choices"),
        ("GET", "/alerts?limit=0", None, "limit: must be at least 1"),
        ("GET", "/alerts?severity=dire", None, "severity: must be 'warning' or 'urgent'"),
        ("GET", "/alerts?from=2025-02-01&until=2025-01-01", None, "until: is before `from`"),
    ],
)
def test_a_fault_is_told_in_plain_words(service, method, path, body, detail):
    answer = service.http.request(method, path, json=body)
    assert answer.status_code == 422 and answer.json()["detail"].startswith(detail)
