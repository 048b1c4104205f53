import asyncio
import json
import random
from zoneinfo import ZoneInfo

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from hypothesis import given
from hypothesis import strategies as st

from clan_model import InputError
from clan_model.core.times import HOUR_MS
from clan_model.events.blocks import Block
from clan_service.backends.kafka.broker import connect
from clan_service.core.settings import KafkaSettings, Settings
from clan_service.inputs import Message
from clan_service.inputs.decoding import encode_events
from clan_service.inputs.sources.home_assistant import HomeAssistant
from clan_service.inputs.sources.sensor_logger import SensorLogger
from clan_service.stream.records import Columns, decode_record
from clan_service.stream.rows import Rows
from clan_training.data.readers import ReadOptions, read_recording
from tests.support.exports import entity_states, keyed, phone_readings, state_message, write_history, write_phone_zip
from tests.support.homes import START_MS, assert_same, by_id
from tests.support.processes import Service, clan, json_lines, read_topic, wait_for, write_topic

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.sampled_from(["gravity", "light"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["x", "y", "lux", "name"]), inner),
)


def decode(source, body, home="a"):
    return source().read(Message(json.dumps(body).encode(), "body", home), lambda *_: ZoneInfo("UTC"), START_MS)


def push(readings):
    return {"messageId": 0, "sessionId": "s", "deviceId": "phone", "payload": readings}


def create_topics(**settings):
    async def create():
        async with connect(
            KafkaSettings(**{name: settings[name] for name in settings.keys() & KafkaSettings.model_fields}),
            [settings["home_assistant"].partition("=")[0]],
        ):
            pass

    asyncio.run(create())


def test_a_state_is_an_event_and_a_change_of_attributes_is_none():
    assert decode(HomeAssistant, state_message("lock.door", START_MS, "Unavailable")) == (
        [("a", "lock.door", START_MS, "unavailable")],
        [],
        "",
    )
    assert decode(HomeAssistant, state_message("lock.door", START_MS, "open", START_MS + 1, battery=9)) == ([], [], "")


@given(st.sampled_from(list(state_message("a.b", START_MS, "on"))), ANY_JSON)
def test_no_state_raises(field, value):
    events, rejections, _ = decode(HomeAssistant, state_message("a.b", START_MS, "on") | {field: value})
    assert len(events) + len(rejections) <= 1 and all(rejection.field for rejection in rejections)


@given(st.sampled_from(["name", "time", "values"]), st.sampled_from(["gravity", "light"]), ANY_JSON)
def test_no_push_raises(field, name, value):
    reading = {"name": name, "time": START_MS * 10**6, "values": {"x": value, "lux": value}} | {field: value}
    events, rejections, remark = decode(SensorLogger, push([reading]))
    assert len(events) + len(rejections) + bool(remark) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"home_assistant": "a=b"}, "needs --kafka"),
        ({"home_assistant": "a=b,a=c", "kafka": "k"}, "twice"),
        ({"home_assistant": "clan.alerts=b", "kafka": "k"}, "own topics"),
        ({"home_assistant": "a=(facility)", "kafka": "k"}, "whole facility"),
        ({"home_assistant": "a b=c", "kafka": "k"}, "CLAN_HOME_ASSISTANT"),
    ],
)
def test_unfit_topics_are_refused_at_the_start(settings, message):
    with pytest.raises(InputError, match=message):
        Settings.read(**settings)


def test_a_shuffled_push_holds_the_samples_of_the_same_export(tmp_path):
    def samples(events):
        blocks = [event for event in events if isinstance(event[3], Block)]
        return sorted(
            (home, sensor, time + offset, row)
            for home, sensor, time, block in blocks
            for offset, row in zip(block.offsets_ms.tolist(), block.values.tolist(), strict=True)
        )

    readings = phone_readings(START_MS, 12)
    write_phone_zip(tmp_path / "walk.zip", readings)
    exported = read_recording([tmp_path / "walk.zip"], ReadOptions(home="phone")).events.tolist()
    random.Random(0).shuffle(readings)
    pushed, rejections, remark = decode(SensorLogger, push(readings), home=None)
    assert (samples(pushed), rejections, remark) == (samples(exported), [], "passed over the readings battery")
    assert len(samples(pushed)) == 2 * 12 * 50


def test_the_apps_push_is_answered_and_its_fixes_are_neither_stored_nor_quoted(service):
    reply = service.http.post("/events/sensor-logger?home=walker", json=push(phone_readings(START_MS, 3)))
    assert (reply.status_code, reply.json()["detail"]) == (200, "passed over the readings battery")
    assert [each["value"] for each in reply.json()["rejections"] if each["sensor"] == "speed"][-1] == 1.11
    assert service.http.get("/homes/walker").json()["unknown_sensors"].keys() == {"accelerometer", "gyroscope", "speed"}
    assert "8566" not in reply.text + service.log.read_text()


def test_no_door_takes_the_facilitys_name_for_a_home(service):
    home, readings = " (facility)", phone_readings(START_MS, 1)
    event = {"home": home, "sensor": "hall.motion", "time": START_MS / 1_000, "value": "on"}
    for reply in (
        service.http.post("/events", json=event),
        service.http.post("/events/sensor-logger", params={"home": home}, json=push(readings)),
        service.http.post("/events/sensor-logger", json=push(readings) | {"deviceId": home}),
        service.http.post("/score", json={"events": [event]}),
        service.http.post("/score", json={"events": [event | {"home": "a"}], "home": home}),
        service.http.patch(f"/homes/{home}", json={"ward": "East"}),
    ):
        assert reply.status_code == 422 and "whole facility" in reply.json()["detail"]


def test_no_coordinate_reaches_a_topic_that_the_service_writes(bundle, cluster, tmp_path):
    prefix, topic = cluster["prefix"], f"{cluster['prefix']}-ha"

    def fixes(home):
        return [
            (home, sensor, START_MS + at * 60_000, value)
            for at in range(3)
            for sensor, value in (("lat", 48.85661 + at * 1e-3), ("lon", 2.35222))
        ]

    def rejected():
        found = by_id([json.loads(line) for line in read_topic(cluster["kafka"], f"{prefix}.rejected")]).values()
        return sum(each.get("value") == 1.85 for each in found) == 6 and any("text" in each for each in found) and found

    with Service([bundle], tmp_path, clock="event", merge_s=1, home_assistant=f"{topic}=ha", **cluster) as service:
        service.ready().http.post("/events", content=encode_events(fixes("http"))).raise_for_status()
        wait_for(lambda: read_topic(cluster["kafka"], f"{prefix}.events"), "the posted events")
        assert b"8566" not in b"".join(read_topic(cluster["kafka"], f"{prefix}.events"))
        write_topic(
            cluster["kafka"], f"{prefix}.events", [encode_events(fixes("kafka")), encode_events(fixes("cut"))[:-9]]
        )
        states = [
            state_message(f"sensor.{name}", time, str(value), latitude=48.85661) for _, name, time, value in fixes("")
        ]
        write_topic(cluster["kafka"], topic, list(map(keyed, states)), "-K", "\t")
        assert "8566" not in repr(wait_for(rejected, "each door's speeds")) + service.log.read_text()
    values = asyncio.run(values_of(cluster, "shards"))
    deliveries = [Rows.of(record) for record in map(decode_record, values) if isinstance(record, Columns)]
    assert [event[1] for delivery in deliveries for event in delivery.events.tolist()] == ["speed"] * 18
    assert not any(b"48.8566" in value for value in values)


async def values_of(cluster, topic):
    """kcat's lines cannot carry binary records."""
    consumer = AIOKafkaConsumer(
        f"{cluster['prefix']}.{topic}", bootstrap_servers=cluster["kafka"], auto_offset_reset="earliest"
    )
    async with consumer:
        partitions = [TopicPartition(f"{cluster['prefix']}.{topic}", at) for at in range(cluster["partitions"])]
        return [(await consumer.getone()).value for _ in range(sum((await consumer.end_offsets(partitions)).values()))]


def test_a_model_of_home_assistants_export_alerts_on_its_topic_as_clan_score_does(data, cluster, tmp_path):
    states, chance = entity_states(read_recording([data / "casas_month"], ReadOptions()).events), random.Random(0)
    states += [(entity, time_ms + 1, "unavailable") for entity, time_ms, _ in chance.sample(states, 300)]
    messages = [state_message(*row) for row in states]
    messages += [state_message(*row, row[1] + 2 * HOUR_MS, battery=80) for row in chance.sample(states, 3_000)]
    messages.sort(key=lambda message: message["last_updated"])
    history, model, topic = tmp_path / "history.csv", tmp_path / "flat", f"{cluster['prefix']}-ha"
    write_history(history, states)
    clan("train", history, "--home", "flat-12", "--until", "2011-06-25", "--out", model)
    expected = by_id(json_lines(clan("score", model, history, "--home", "flat-12", "--alerts").stdout))
    assert len(expected) >= 10

    settings = cluster | {"home_assistant": f"{topic}=flat-12"}
    create_topics(**settings)
    write_topic(
        cluster["kafka"], topic, list(map(keyed, messages)), "-K", "\t", "-z", "gzip", "-X", "partitioner=murmur2"
    )
    with Service([model], tmp_path, clock="event", merge_s=1, **settings) as service:

        def alerts():
            found = by_id([json.loads(line) for line in read_topic(cluster["kafka"], f"{cluster['prefix']}.alerts")])
            return service.metric("clan_events_total") == len(states) and len(found) >= len(expected) and found

        service.ready()
        assert_same(wait_for(alerts, "the month's alerts", 180), expected)
        assert not read_topic(cluster["kafka"], f"{cluster['prefix']}.rejected")
