"""Against a real Mosquitto."""

import asyncio
import json
import signal
from contextlib import suppress

import pytest
import trustme

from clan_model import InputError
from clan_model.core import to_datetime
from clan_service.core import now_ms
from clan_service.core.settings import Settings
from clan_service.drill import send_test
from clan_service.inputs.mqtt.reader import MqttReader
from tests.support.files import FileSink
from tests.support.processes import free_port, json_lines
from tests.support.receivers import SECRET, Mosquitto, Webhook
from tests.support.serving import answer, serving, until


@pytest.fixture
def broker(mosquitto_programs, tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


async def test_events_outlast_restarts_of_the_broker_and_the_service_and_homes_appear_in_home_assistant(
    back_end, broker, tmp_path
):
    hook, start_s, file = Webhook(), now_ms() // 1_000 - 100, tmp_path / "events.jsonl"
    settings = Settings.read(
        port=0, device="cpu", state=tmp_path / "state", mqtt=broker.url, notify=hook.url("all"), **back_end
    )
    prefix = settings.prefix
    state = f"{prefix}/homes/flat%2F1/state"

    def send(*numbers):
        events = [
            {"home": "flat/1", "sensor": "kitchen_motion", "time": start_s + at, "value": at % 2} for at in numbers
        ]
        broker.publish(f"{prefix}/events", *events)

    def stored():
        events = [event for line in json_lines(file.read_text() if file.exists() else "") for event in line]
        return {round(event["time"] - start_s) for event in events if event["home"] == "flat/1"}

    broker.publish("zigbee2mqtt/hall", {"occupancy": True}, retain=True)
    with hook:
        async with serving(None, settings, sinks=[FileSink(tmp_path)]) as http:
            await until(lambda: broker.logged(f"SUBACK to {prefix}-reader"), "the subscription")
            send(*range(20))
            broker.stop(signal.SIGTERM)
            shown = await answer(
                http, "/notifications", lambda now: sum(bool(at["problem"]) for at in now["links"]) == 2
            )
            assert SECRET not in json.dumps(shown) and (await http.get("/readyz")).is_success
            await http.post("/events", json={"home": "flat-2", "sensor": "hall_smoke", "time": now_ms() / 1_000})
            await asyncio.to_thread(hook.wait, "Smoke in flat-2")
            broker.start()
            send(*range(20, 40))
            await until(lambda: len(stored()) == 40, "the events around the broker's restart")
            await until(lambda: "Smoke" in str(broker.retained(f"{prefix}/homes/flat-2/state")), "the missed alert")
            assert broker.retained(f"{prefix}/status") == {f"{prefix}/status": "online"}

        await until(lambda: broker.retained(f"{prefix}/status")[f"{prefix}/status"] == "offline", "the last will")
        broker.queued(f"{prefix}/alerts", 0)
        send(*range(40, 60))
        pressed = to_datetime(now_ms() - 20_000).isoformat()
        for topic, payload in (("state", "on"), ("last_updated", pressed), ("last_changed", pressed)):
            broker.publish(f"statestream/flat-3/binary_sensor/kitchen_smoke/{topic}", payload, retain=True)
        broker.publish(f"{prefix}/events", "not JSON")
        broker.stop(signal.SIGTERM)
        broker.start()

        async with serving(None, settings, sinks=[FileSink(tmp_path)]) as http:
            await until(lambda: stored() == set(range(60)), "the events around the service's restart")
            (alert,) = map(json.loads, await asyncio.to_thread(broker.queued, f"{prefix}/alerts", 1))
            assert (alert["home"], alert["kind"], alert["start"][:19]) == ("flat-3", "alarm", pressed[:19])
            assert json_lines((tmp_path / "rejected.jsonl").read_text())[-1]["source"] == f"{prefix}/events"
            assert (await http.get("/homes/home")).status_code == 404

            def entities():
                configs = map(json.loads, broker.retained("homeassistant/+/+/+/config").values())
                return {each["name"] for each in configs if each["state_topic"] == state}

            assert entities() == {"Activity", "Alert", "Alert summary", "Presence", "Room"}
            _, outcomes = await asyncio.to_thread(send_test, str(http.base_url), None, 30)
            assert dict(outcomes) == {"JSON 1": None, "mqtt": None, "mqtt_output": None}
            await http.delete("/homes/flat/1")
            await until(lambda: not broker.retained(state), "the deleted home to be cleared")
            assert not entities()


async def read_until(reader, ingest, check):
    task = asyncio.create_task(reader.run(ingest))
    await until(check, "the reader")
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


async def test_a_message_is_acknowledged_only_once_it_is_durable(broker):
    reader, taken = MqttReader.from_settings(Settings(mqtt=broker.url)), []

    async def store(message):
        taken.append(message.data)

    async def hang(message):
        await store(message)
        await asyncio.Event().wait()

    await read_until(reader, hang, lambda: broker.logged("SUBACK to clan-reader"))
    broker.publish("clan/events/any/hub", "first")
    await read_until(reader, hang, lambda: taken)
    assert not broker.logged("PUBACK from clan-reader")
    await read_until(reader, store, lambda: broker.logged("PUBACK from clan-reader"))
    assert taken == [b"first", b"first"]


async def test_tls_checks_both_sides_and_a_refusal_names_its_cause(mosquitto_programs, tmp_path):
    authority, port, ca, own = trustme.CA(), free_port(), tmp_path / "ca.pem", tmp_path / "own.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own)
    tls = f"listener {port} 127.0.0.1", f"cafile {ca}", f"certfile {own}", f"keyfile {own}", "require_certificate true"
    with Mosquitto(tmp_path, *tls) as broker:
        url = broker.url.replace("mqtt:", "mqtts:").replace(f":{broker.port}", f":{port}")
        for settings, cause in (
            (Settings(mqtt=url, mqtt_cert=own), "certificate verify failed"),
            (Settings(mqtt=url.replace(SECRET, "wrong"), mqtt_ca=ca, mqtt_cert=own), "Not authorized"),
        ):
            await read_until(reader := MqttReader.from_settings(settings), None, lambda: reader.problem)
            assert cause in reader.problem
        reader = MqttReader.from_settings(Settings(mqtt=url, mqtt_ca=ca, mqtt_cert=own))
        await read_until(reader, None, lambda: broker.logged("SUBACK to clan-reader"))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"mqtt": f"http://a:{SECRET}@127.0.0.1"}, "takes mqtt://"),
        ({"mqtt": f"mqtt://a:{SECRET}/x@127.0.0.1"}, "%2F"),
        ({"mqtt": "mqtt://127.0.0.1", "mqtt_ca": "ca.pem"}, "mqtts://"),
        ({"mqtt": "mqtts://127.0.0.1", "mqtt_ca": "missing.pem"}, "cannot load"),
        ({"mqtt": "mqtt://127.0.0.1", "zigbee2mqtt": "zigbee2mqtt"}, "TOPIC=HOME"),
        ({"mqtt": "mqtt://127.0.0.1", "statestream": "zigbee2mqtt=a"}, "twice"),
    ],
)
def test_bad_settings_are_refused_at_the_start_without_quoting_the_password(settings, words):
    with pytest.raises(InputError, match=words) as refusal:
        MqttReader.from_settings(Settings(**settings))
    assert SECRET not in str(refusal.value)
