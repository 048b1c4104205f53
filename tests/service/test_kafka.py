import asyncio
import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import redis
import trustme
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete

from clan_model.core.times import DAY_MS, HOUR_MS, to_ms
from clan_service.inputs.decoding import encode_events
from tests.support.homes import START_MS, answers, assert_same, by_id, motion, post, renamed, timeline
from tests.support.processes import OwnKafka, Process, Redis, Service, free_port, read_topic, wait_for
from tests.support.topics import published, send


def test_malformed_records_are_rejected_with_their_cause_and_stop_nothing(bundle, detector, cluster, tmp_path):
    rows = motion("a", START_MS, 10)
    bad = [b"\xff\xfe", b"{", b"null", b"[" * 50_000, b'{"home": "a", "sensor": "hall.motion", "time": "noon"}', b""]
    odd = encode_events([("a", "attic", START_MS, "on"), ("a", "hall.motion", START_MS - HOUR_MS, "on")])
    with Service([bundle], tmp_path, clock="event", **cluster) as service:
        service.ready()
        send(
            cluster,
            [b"a\t" + value for value in (encode_events(rows[:9]), *bad, odd, encode_events(rows[9:]))],
            "-K",
            "\t",
            "-Z",
        )
        expected = by_id(answers(detector, rows).results)
        assert_same(published(cluster, "activities", len(expected)), expected)
        causes = sorted((each["cause"], each["field"]) for each in published(cluster, "rejected", 8).values())
        assert causes == [
            ("late", "time"),
            *[("malformed", "body")] * 5,
            ("malformed", "time"),
            ("unknown_sensor", "sensor"),
        ]
        assert service.probe("/healthz").is_success


@pytest.mark.parametrize("backlog", [True, False], ids=["backlog", "live"])
def test_unkeyed_events_on_three_partitions_merge_though_one_is_a_day_behind(
    bundle, detector, facility, cluster, tmp_path, backlog
):
    rows = renamed(facility.recording.between(None, START_MS + 2 * DAY_MS).events, "flat-1", "a")
    sensors = sorted({row[1] for row in rows})
    with Service([bundle], tmp_path, clock="event", merge_s=3, **cluster) as service:
        service.ready()
        if backlog:
            assert service.stop(signal.SIGTERM) == 0
        for partition in range(3):  # The last partition starts when the others have both days.
            send(
                cluster,
                [encode_events([row])[1:-1] for row in rows if sensors.index(row[1]) % 3 == partition],
                "-p",
                partition,
            )
        if backlog:
            service.start()
        expected = by_id(answers(detector, rows).results)
        assert_same(published(cluster, "activities", len(expected)), expected)
        assert not read_topic(cluster["kafka"], f"{cluster['prefix']}.rejected")


def test_any_worker_answers_and_an_emptied_redis_loses_nothing(bundle, detector, watched, cluster, tmp_path):
    rows, expected = watched.tolist(), answers(detector, watched)
    early = [row for row in rows if row[2] < watched.time_ms[0] + 12 * HOUR_MS]
    with ExitStack() as stack:
        one, two = (
            stack.enter_context(Service([bundle], tmp_path, clock="event", backup_s=1, **cluster)) for _ in range(2)
        )
        post(one.ready(), early).raise_for_status()
        two.ready()
        alerts = wait_for(
            lambda: two.http.get("/alerts", params={"home": "flat-1", "state": "resolved"}).json()["alerts"], "an alert"
        )
        seen = two.http.post(f"/alerts/{alerts[0]['alert']}/acknowledge").json()
        assert seen["state"] == "acknowledged"
        post(two, [("gone", "bedroom.bed", START_MS, "on")])
        wait_for(lambda: one.http.delete("/homes/gone").status_code == 200, "the deletion")

        store, shard = redis.Redis.from_url(cluster["redis"]), f"{cluster['prefix']}:shard:0"
        so_far = len(answers(detector, early).results)
        wait_for(lambda: sum(len(timeline(one, home)) for home in watched.home.names) == so_far, "the morning")
        wait_for(lambda: not store.keys("*:changed:*"), "a backup")
        # With the shards topic's past gone, only the compacted topic can bring this back.
        trim_shards(cluster, store)
        epoch = int(store.hget(shard, "epoch"))
        store.flushall()
        post(one, rows[len(early) :]).raise_for_status()

        assert_same(published(cluster, "alerts", len(expected.alerts) + 1), by_id([*expected.alerts, seen]))
        for worker in (one, two):
            for home in watched.home.names:
                own = by_id([result for result in expected.results if result.home == home])
                wait_for(lambda: len(timeline(worker, home)) == len(own), "the timeline")  # noqa: B023
                assert_same(timeline(worker, home), own)
            assert_same(by_id(worker.http.get("/alerts").json()["alerts"]), by_id([*expected.alerts, seen]))
            assert worker.http.get("/homes/gone").status_code == 404
        assert int(store.hget(shard, "epoch")) > epoch


def trim_shards(cluster, store):
    async def trim():
        admin = AIOKafkaAdminClient(bootstrap_servers=cluster["kafka"])
        await admin.start()
        await admin.delete_records(
            {TopicPartition(f"{prefix}.shards", at): RecordsToDelete(offset) for at, offset in offsets.items()}
        )
        await admin.close()

    prefix = cluster["prefix"]
    offsets = {at: int(store.hget(f"{prefix}:shard:{at}", "offset")) for at in range(cluster["partitions"])}
    asyncio.run(trim())


def test_a_quiet_homes_window_closes_but_a_backlog_is_not_silence(bundle, detector, cluster, tmp_path):
    rows = motion("a", START_MS, 600)
    last_ms = to_ms(answers(detector, rows).results[-1].end) + 60_000
    rows = [*(row for row in rows if row[2] < last_ms - 2_000), ("a", "hall.motion", last_ms - 2_000, "on")]
    with Service([bundle], tmp_path, grace_s=0, **cluster) as service:
        post(service.ready(), rows[:99]).raise_for_status()
        assert service.stop(signal.SIGTERM) == 0
        send(cluster, [b"a\t" + encode_events([row]) for row in rows[99:]], "-K", "\t", "-X", "partitioner=murmur2")
        service.start()
        expected = by_id(answers(detector, [*rows, ("a", "hall.motion", last_ms + 31_000, "on")]).results)
        assert_same(published(cluster, "activities", len(expected)), expected)


def test_it_waits_for_kafka_and_redis_says_so_and_keeps_scoring(bundle, detector, kafka_script, redis_server, tmp_path):
    rows = motion("a", START_MS, 20)
    redis_server.stop()
    with (
        OwnKafka(tmp_path) as kafka,
        Service([bundle], tmp_path, kafka=kafka.address, redis=redis_server.url, clock="event") as service,
    ):

        def says_away(part):
            wait_for(lambda: service.probe("/readyz").json()["problems"].get(part, "starting") != "starting", part)
            assert service.metric(f'clan_up{{part="{part}"}}') == 0
            assert service.probe("/healthz").is_success
            assert service.http.post("/score", json={"window": [[0] * 45] * 15}).is_success

        says_away("kafka")
        says_away("redis")
        assert (post(service, rows).status_code, service.http.get("/homes").status_code) == (503, 503)
        kafka.run("start")
        wait_for(lambda: post(service, rows[:50]).is_success, "Kafka alone to take events")
        redis_server.start()
        service.ready()
        kafka.run("crash")
        says_away("kafka")
        kafka.run("start")
        post(service.ready(), rows[50:]).raise_for_status()
        expected = by_id(answers(detector, rows).results)
        wait_for(lambda: timeline(service, "a").keys() == expected.keys(), "the service to catch up")


def test_kafka_sasl_over_tls_and_redis_tls_with_a_password(bundle, kafka_script, redis_program, tmp_path):
    authority, ca, pem = trustme.CA(key_type=trustme.KeyType.RSA), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA).private_key_and_cert_chain_pem.write_to_path(pem)
    tls = (
        "--port",
        0,
        "--tls-port",
        "{port}",
        "--tls-cert-file",
        pem,
        "--tls-key-file",
        pem,
        "--tls-auth-clients",
        "no",
    )
    with (
        OwnKafka(tmp_path) as kafka,
        Redis(tmp_path, *tls, "--requirepass", "redis-secret") as store,
        secured(kafka, pem) as address,
    ):
        settings = {
            "kafka": address,
            "kafka_protocol": "SASL_SSL",
            "kafka_username": "clan",
            "kafka_ca": ca,
            "redis": f"rediss://:redis-secret@127.0.0.1:{store.port}?ssl_ca_certs={ca}",
            "clock": "event",
            "log_level": "debug",
        }
        with Service([bundle], tmp_path, kafka_password="kafka-secret", **settings) as service:
            post(service.ready(), motion("a", START_MS, 5)).raise_for_status()
            wait_for(lambda: timeline(service, "a"), "a result")
        settings["redis"] = settings["redis"].replace("redis-secret", "wrong-secret")
        with Service([bundle], tmp_path, kafka_password="wrong-secret", **settings) as refused:
            for part in ("kafka", "redis"):
                wait_for(lambda: refused.probe("/readyz").json()["problems"].get(part, "starting") != "starting", part)  # noqa: B023
            told = refused.probe("/readyz").text
    assert "-secret" not in told + service.log.read_text() + refused.log.read_text()


@contextmanager
def secured(kafka, pem):
    """Starts the broker again by its own command line, with a second listener that wants SASL over TLS."""
    kafka.run("start")
    pid, command = int((kafka.folder / "kafka.pid").read_text()), kafka.broker_command()
    line = Path(f"/proc/{pid}/cmdline")
    os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not subprocess.run(["cat", line], capture_output=True).stdout, "the broker to stop")
    address, keystore = f"127.0.0.1:{free_port()}", pem.with_suffix(".p12")
    subprocess.run(
        ["openssl", "pkcs12", "-export", "-in", pem, "-out", keystore, "-passout", "pass:changeit"], check=True
    )
    listeners = f"PLAINTEXT://{kafka.address},SASL_SSL://{address}"
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_clan="kafka-secret";'
    overrides = {
        "listeners": listeners,
        "advertised.listeners": listeners,
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
        "ssl.keystore.type": "PKCS12",
        "ssl.keystore.location": keystore,
        "ssl.keystore.password": "changeit",
    }
    with Path(command[-1]).open("a") as properties:
        properties.writelines(f"{name}={value}\n" for name, value in overrides.items())
    with Process(command, kafka.folder / "secured.log") as broker:
        wait_for(lambda: "id=1] started" in broker.log.read_text(), "the broker")
        yield address
