import json
import signal

import pytest

from clan_model import InputError
from clan_service.core.settings import Settings
from tests.support.homes import post, renamed
from tests.support.processes import Service

SECRETS = {"ingest": "i" * 16, "read": "r" * 16, "operate": "o" * 16}


def bearer(role):
    return {"Authorization": f"Bearer {SECRETS.get(role, role)}"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "0.0.0.0"}, "without tokens"),
        ({"tokens": "hub:ingest:too-short"}, "CLAN_TOKENS: secret"),
        ({"tokens": "hub:admin:0123456789abcdef"}, "CLAN_TOKENS: roles"),
        ({"kafka": "127.0.0.1:1"}, "go together"),
        ({"kafka_username": "u", "kafka_password": "too-short"}, "SASL"),
    ],
)
def test_unsafe_settings_are_refused_without_quoting_secrets(options, message):
    with pytest.raises(InputError, match=message) as caught:
        Settings.read(**options)
    assert "too-short" not in str(caught.value)


def test_a_page_from_another_origin_can_neither_read_nor_post(service):
    for headers in ({"Origin": "https://elsewhere.example"}, {"Origin": "null"}, {"Host": "elsewhere.example"}):
        assert service.http.get("/homes", headers=headers).status_code == 403
        assert service.http.post("/events", json=[], headers=headers).status_code == 403
    assert service.http.post("/events", json=[], headers={"Origin": service.url}).status_code == 200


def test_tokens_have_roles_cover_metrics_and_stay_out_of_the_logs(bundle, tmp_path, watched):
    tokens = ",".join(f"{role}-token:{role}:{secret}" for role, secret in SECRETS.items())
    with Service([bundle], tmp_path, tokens=tokens, clock="event", log_level="debug") as service:

        def statuses(method, path):
            return [
                service.http.request(method, path, headers=bearer(role)).status_code for role in ("wrong", *SECRETS)
            ]

        service.ready()
        assert statuses("GET", "/metrics") == statuses("GET", "/homes") == [401, 403, 200, 200]
        assert statuses("POST", "/events") == [401, 422, 403, 403]
        assert statuses("DELETE", "/homes/x") == statuses("POST", "/alerts/x/acknowledge") == [401, 403, 403, 404]
        window = {"window": [[0] * 45] * 15}
        for body, expected in ((window, 200), (window | {"home": "a"}, 403), ({"windows": [window], "home": "a"}, 403)):
            assert service.http.post("/score", json=body, headers=bearer("ingest")).status_code == expected
        assert service.http.post("/score", json=window | {"home": "a"}, headers=bearer("read")).is_success
        post(service, renamed(watched, "flat-1", "a"), headers=bearer("ingest")).raise_for_status()
        alert = service.http.get("/alerts", headers=bearer("read")).json()["alerts"][0]["alert"]
        assert (
            service.http.post(f"/alerts/{alert}/acknowledge", headers=bearer("operate")).json()["acknowledged_by"]
            == "operate-token"
        )
        assert service.stop(signal.SIGTERM) == 0
    log = service.log.read_text()
    assert json.loads(log.splitlines()[-1])["event"] == "stopped"
    assert all(json.loads(line)["level"] for line in log.splitlines())
    assert not any(secret in log for secret in SECRETS.values())
