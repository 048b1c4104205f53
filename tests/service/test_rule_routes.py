"""Carers' rules over HTTP, on either back end."""

import json

from tests.model.test_carer_rules import BALCONY, BREAKFAST, COLD
from tests.model.test_facility import at, days, use, without
from tests.support.homes import post
from tests.support.processes import Service, wait_for


def fired(service, state="open"):
    alerts = service.http.get("/alerts", params={"state": state}).json()["alerts"]
    return sorted((alert["home"], alert["rule"]) for alert in alerts if alert["kind"] == "rule")


def test_a_rule_is_tried_saved_for_its_ward_kept_through_a_crash_and_deleted(back_end, bundle, tmp_path):
    (file := tmp_path / "rules.json").write_text(json.dumps([BALCONY]))
    with Service([bundle, "--rules", file], tmp_path, clock="event", **back_end) as service:
        http, rule = service.ready().http, BREAKFAST | {"ward": "East"}
        assert http.post("/rules/preview", json=rule).json()["fired"] is None
        for home, ward in (("a", "East"), ("b", "West"), ("c", "East")):
            http.patch(f"/homes/{home}", json={"ward": ward})
            post(service, without(days(2, home), at(1, 6), at(1, 12), "kitchen.motion" if home != "c" else "none"))

        def tried():
            found = http.post("/rules/preview", json=rule).json()
            return found["days"] > 3.6 and found

        preview = wait_for(tried, "the history")
        assert (preview["homes"], preview["fired"], preview["latest"][0]["home"]) == (2, 1, "a")
        for impossible, reason in (({"room": "outside"}, "has a sensor there"), ({"until": "6:00"}, "same as")):
            refusal = http.post("/rules", json=rule | impossible)
            assert refusal.status_code == 422 and reason in refusal.json()["detail"]

        saved, own = (http.post("/rules", json=each).json() for each in (rule, COLD | {"home": "b"}))
        assert http.post("/rules", json=rule).json() == saved
        service.stop()
        service.start()
        http = service.ready().http
        given, *others = http.get("/rules").json()["rules"]
        assert others == [saved, own] and given["source"] == "file"
        for home in "ab":
            door = [(home, "balcony_door", at(2, 11.5), "on")]
            post(service, use("lounge.motion", at(2, 8), home) + use("lounge.motion", at(2, 11.4), home) + door)
        assert wait_for(lambda: fired(service), "the alert") == [("a", saved["id"])]

        statuses = [http.delete(f"/rules/{each['id']}").status_code for each in (saved, saved, given)]
        assert statuses == [200, 404, 422] and fired(service, "resolved") == [("a", saved["id"])]
        http.delete("/homes/b")
        assert wait_for(lambda: http.get("/rules").json()["rules"] == [given], "the home's rule to go")
