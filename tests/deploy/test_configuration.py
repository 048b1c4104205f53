"""The deployment's files, as the programs that read them see them."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import trustme
import yaml

from clan_service.backends.kafka.broker import connect
from clan_service.core.settings import KafkaSettings, Settings
from tests.conftest import need
from tests.support.processes import KafkaCluster, free_port, read_topic, wait_for

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
CHART_VALUES = "image=clan:1,kafka=kafka:9092,existingSecret=clan,bundles.existingClaim=models,bundles.names={a,b}"


def run(program, *arguments, check=True, **options):
    command = [need(shutil.which(program), program), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns("secrets"))
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    run("sh", tmp_path / "deploy/make-secrets")
    return tmp_path


def composed(checkout, *more, **variables):
    files = [word for name in ("docker-compose.yml", *more) for word in ("-f", name)]
    done = run("docker-compose", *files, "config", "--format", "json", cwd=checkout, env=os.environ | variables)
    return json.loads(done.stdout)


def test_compose_keeps_to_loopback_and_gives_the_service_settings_that_it_takes(checkout):
    services = composed(checkout)["services"]
    assert services.keys() >= {"kafka", "redis", "clan", "prometheus", "alertmanager", "grafana", "demo-feed"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    given = services["clan"]["environment"]
    settings = Settings.read(
        host="0.0.0.0", **{name: given[f"CLAN_{name.upper()}"] for name in ("tokens", "redis", "kafka")}
    )
    (scraper,) = [token for token in settings.tokens if token.roles == {"read"}]
    assert scraper.secret.get_secret_value() == (checkout / "deploy/secrets/prometheus.token").read_text()
    assert (checkout / "deploy/secrets/redis.conf").read_text().split()[1] in settings.redis.get_secret_value()


def test_a_real_facility_shares_no_service_or_volume_with_the_demo(checkout):
    demo = composed(checkout)
    real = composed(checkout, "deploy/compose.facility.yml", BUNDLES="/bundles/flats", BUNDLE_FOLDER=str(checkout))
    assert not [name for name in real["services"] if name.startswith("demo")]
    assert all(volume["name"] != demo["volumes"][name]["name"] for name, volume in real["volumes"].items())


def test_a_facility_with_no_bundles_gives_its_workers_one_folder_to_train_in(checkout):
    services = composed(checkout, "deploy/compose.facility.yml")["services"]
    for worker in (services["clan"], services["worker"]):
        assert not worker["environment"]["CLAN_BUNDLES"]
        (state,) = [volume for volume in worker["volumes"] if volume["target"] == "/state"]
        assert state["source"] == "state" and not state.get("read_only")


def test_compose_restarts_a_worker_that_has_stalled(checkout):
    worker = composed(checkout)["services"]["clan"]
    assert worker["restart"] == "unless-stopped"
    assert Settings.read(exit_after_stall_s=worker["environment"]["CLAN_EXIT_AFTER_STALL_S"]).exit_after_stall_s


def test_the_gpu_file_gives_the_workers_cuda_and_a_gpu(checkout):
    files = "deploy/compose.facility.yml", "deploy/compose.gpu.yml"
    services = composed(checkout, *files, BUNDLES="/bundles/flats", BUNDLE_FOLDER=str(checkout))["services"]
    for worker in (services["clan"], services["worker"]):
        assert worker["build"]["context"] == str(checkout) and "cpu" not in worker["build"]["args"]["TORCH_INDEX"]
        assert worker["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
        assert worker["environment"].items() >= {("CLAN_DEVICE", "cuda"), ("CLAN_BUNDLES", "/bundles/flats")}


def test_a_hub_on_another_machine_can_write_events_and_nothing_else(checkout, kafka_script, tmp_path):
    """The hubs' listener and rights, as Compose gives them, on a broker of the tests' own."""
    secrets, ca, pem = checkout / "deploy/secrets", tmp_path / "ca.pem", tmp_path / "server.pem"
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA).private_key_and_cert_chain_pem.write_to_path(pem)
    keystore = secrets / "kafka.p12"
    run("openssl", "pkcs12", "-export", "-in", pem, "-out", keystore, "-passout", f"file:{keystore}.password")
    services = composed(checkout, "deploy/compose.hubs.yml", KAFKA_HOST="clan.example")["services"]
    given, hubs = services["kafka"]["environment"], f"127.0.0.1:{free_port()}"
    assert "HUBS://clan.example:9094" in given["KAFKA_ADVERTISED_LISTENERS"]
    assert [port["published"] for port in services["kafka"]["ports"] if "host_ip" not in port] == ["9094"]
    properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): value
        for name, value in given.items()
        if name.startswith(("KAFKA_LISTENER_", "KAFKA_INTER_BROKER", "KAFKA_SUPER_USERS"))
    }
    properties |= dict.fromkeys(["listeners", "advertised.listeners"], f"INSIDE://{{address}},HUBS://{hubs}")
    properties["listener.name.hubs.ssl.keystore.location"] = keystore
    properties["authorizer.class.name"] = "kafka.security.auth.SimpleAclAuthorizer"  # ZooKeeper's counterpart.

    def as_hub(*arguments, password=None):
        login = {
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": "PLAIN",
            "ssl.ca.location": ca,
            "sasl.username": "hub",
        }
        login |= {
            "sasl.password": password or (secrets / "kafka-hub.password").read_text(),
            "message.timeout.ms": 3_000,
        }
        options = [f"-X{name}={value}" for name, value in login.items()]
        return run("kcat", "-b", hubs, *options, *arguments, input="{}\n", check=False, timeout=60)

    async def make_topics(address):
        async with connect(KafkaSettings(kafka=address, partitions=1, replicas=1), ["ha.flat-12"]):
            pass

    with KafkaCluster(tmp_path) as kafka:
        kafka.add(1, **properties)
        asyncio.run(make_topics(kafka.address))
        tool = [*kafka.brokers[0].command[:-2], "kafka.admin.AclCommand", "--bootstrap-server", kafka.address]
        run(*tool, *services["hub-rights"]["command"])
        wait_for(lambda: as_hub("-P", "-t", "clan.events").returncode == 0, "the hub's rights")
        assert as_hub("-P", "-t", "ha.flat-12").returncode == 0
        assert as_hub("-P", "-t", "clan.events", password="a-mistyped-password").returncode
        assert "uthoriz" in as_hub("-P", "-t", "clan.alerts").stderr
        assert "uthoriz" in as_hub("-C", "-e", "-t", "clan.events").stderr
        assert read_topic(kafka.address, "clan.events") == read_topic(kafka.address, "ha.flat-12") == [b"{}"]


def test_secrets_are_private_all_different_and_kept(checkout):
    folder = checkout / "deploy/secrets"
    drawn = {file.name: file.read_text() for file in folder.iterdir()}
    run("sh", checkout / "deploy/make-secrets")
    assert drawn == {file.name: file.read_text() for file in folder.iterdir()}
    assert len(set(drawn.values())) == len(drawn)
    assert folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "more", ["", ",certificatesSecret=tls,env.CLAN_TLS_CERT=/certificates/tls.crt,env.CLAN_GRACE_S=9"]
)
def test_the_chart_gives_valid_resources(more):
    run("helm", "lint", "--strict", DEPLOY / "helm/clan", "--set", CHART_VALUES + more)
    text = run("helm", "template", "clan", DEPLOY / "helm/clan", "--set", CHART_VALUES + more).stdout
    resources = {each["kind"]: each for each in yaml.safe_load_all(text)}
    for resource in yaml.safe_load_all(text):
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)
    (container,) = resources["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert {"name": "CLAN_BUNDLES", "value": "/bundles/a:/bundles/b"} in container["env"]
    assert container["readinessProbe"]["httpGet"]["scheme"] == ("HTTPS" if more else "HTTP")
    # The console must stay up while Kafka is away, when /readyz fails on every worker.
    assert {container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")} == {
        "/healthz"
    }


def test_the_chart_needs_no_bundles_if_it_has_a_shared_claim_and_a_zone():
    template = "template", DEPLOY / "helm/clan", "--set", "image=clan:1,kafka=kafka:9092,existingSecret=clan"
    assert "set state.existingClaim" in run("helm", *template, check=False).stderr
    text = run("helm", *template, "--set", "state.existingClaim=shared,timezone=Europe/London").stdout
    (deployment,) = [each for each in yaml.safe_load_all(text) if each["kind"] == "Deployment"]
    kubernetes_validate.validate(deployment, kubernetes_validate.latest_version(), strict=True)
    pod = deployment["spec"]["template"]["spec"]
    assert {"name": "state", "persistentVolumeClaim": {"claimName": "shared"}} in pod["volumes"]
    assert [each["name"] for each in pod["containers"][0]["env"]] == ["CLAN_KAFKA", "CLAN_TIMEZONE"]


def test_the_chart_will_not_install_without_a_secret():
    done = run("helm", "template", DEPLOY / "helm/clan", "--set", CHART_VALUES + ",existingSecret=", check=False)
    assert done.returncode and "set existingSecret" in done.stderr


def test_the_rules_pass_their_own_tests():
    assert "SUCCESS" in run("promtool", "test", "rules", DEPLOY / "prometheus/rules.test.yml").stdout
    assert "SUCCESS" in run("promtool", "check", "config", "--syntax-only", DEPLOY / "prometheus/prometheus.yml").stdout


@pytest.mark.parametrize(
    ("labels", "receivers"),
    [
        ("audience=carers severity=urgent ward=East", "east-call"),
        ("audience=carers severity=warning ward=East", "east-email"),
        ("audience=carers severity=urgent ward=Annexe", "duty-call"),
        ("audience=carers severity=warning", "duty-email"),
        ("audience=manager severity=urgent ward=East", "manager"),
        ("audience=everyone severity=urgent", "operators,east-call,duty-call,manager"),
        ("audience=operators severity=urgent", "operators"),
        ("audience=watchdog", "watchdog"),
    ],
)
def test_alerts_are_routed_by_ward_and_severity(labels, receivers):
    file = DEPLOY / "alertmanager/alertmanager.yml"
    assert run("amtool", "config", "routes", "test", "--config.file", file, *labels.split()).stdout.strip() == receivers


def test_the_dashboards_are_what_their_source_builds(tmp_path):
    run(sys.executable, DEPLOY / "grafana/build.py", tmp_path)
    built, kept = (
        {file.name: file.read_text() for file in at.iterdir()} for at in (tmp_path, DEPLOY / "grafana/dashboards")
    )
    assert built == kept, "run python deploy/grafana/build.py"
