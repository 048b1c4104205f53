"""A real Prometheus and a real Alertmanager, on the shipped configuration with only addresses and delays changed."""

import email
import email.policy
import json
import re
import shutil
import signal
import socketserver
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import yaml

from clan_service.inputs.decoding import encode_events
from tests.conftest import need
from tests.model.test_days import lived
from tests.support.processes import CLAN, Process, environment, free_port, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"
VARIABLES = {"$ward": ".*", "$home": "flat-1", "$__rate_interval": "5m"}


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received += [(self.path, alert) for alert in body["alerts"]]
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line == b"DATA\r\n":
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(email.message_from_bytes(text, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line == b"QUIT\r\n" else b"250 ok\r\n")


@contextmanager
def listening(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.received, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}", server.received
        server.shutdown()


def answers(url):
    try:
        return httpx.get(url, trust_env=False, timeout=30).is_success
    except httpx.TransportError:
        return False


@contextmanager
def started(program, config, *options):
    address = f"127.0.0.1:{free_port()}"
    command = [need(shutil.which(program), program), f"--config.file={config}", f"--web.listen-address={address}"]
    with Process([*command, *options], config.with_suffix(".log")):
        wait_for(lambda: answers(f"http://{address}/-/ready"), f"{program}; see {config.with_suffix('.log')}")
        yield address


@pytest.fixture(scope="module")
def alertmanager(tmp_path_factory):
    folder = shutil.copytree(DEPLOY / "alertmanager", tmp_path_factory.mktemp("monitoring") / "alertmanager")
    file = folder / "alertmanager.yml"
    with listening(Hook) as (hook, calls), listening(Mailbox) as (smtp, mail):
        text = file.read_text().replace("https://hooks.invalid", f"http://{hook}")
        config = yaml.safe_load(re.sub(r"(group_wait|group_interval): \w+", r"\1: 1s", text))
        sender = config["global"]["smtp_from"]
        config["global"] = {"smtp_smarthost": smtp, "smtp_from": sender, "smtp_require_tls": False}
        file.write_text(yaml.safe_dump(config))
        options = f"--storage.path={folder}", "--cluster.listen-address="
        with started("prometheus-alertmanager", file, *options) as address:
            yield SimpleNamespace(address=address, calls=calls, mail=mail)


@pytest.fixture(scope="module")
def demo(alertmanager, tmp_path_factory):
    folder = shutil.copytree(DEPLOY / "prometheus", tmp_path_factory.mktemp("monitoring") / "prometheus")
    file, port = folder / "prometheus.yml", free_port()
    config = yaml.safe_load(file.read_text().replace("alertmanager:9093", alertmanager.address))
    config["global"] |= {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["scrape_configs"][0] = {"job_name": "clan", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    file.write_text(yaml.safe_dump(config))
    with ExitStack() as stack:
        options = f"--storage.tsdb.path={folder / 'data'}", "--rules.alert.resend-delay=1s"
        prometheus = stack.enter_context(started("prometheus", file, *options))
        command = [*CLAN, "demo", "--stay", "--no-browser", "--port", port, "--speed", 20_000]
        process = stack.enter_context(Process(command, folder / "demo.log", environment()))
        wait_for(lambda: "ALERT" in process.log.read_text() or process.process.poll() is not None, "an alert", 600)

        def query(expression):
            reply = httpx.get(f"http://{prometheus}/api/v1/query", params={"query": expression}, trust_env=False)
            return reply.raise_for_status().json()["data"]["result"]

        yield SimpleNamespace(url=f"http://127.0.0.1:{port}", query=query, log=process.log)
        assert process.stop(signal.SIGINT) == 0, process.log.read_text()


def test_a_novelty_alert_of_the_demo_reaches_the_ward_with_its_summary(demo, alertmanager):
    def delivered():
        called = [alert["annotations"].values() for _, alert in alertmanager.calls]
        texts = [*map(" ".join, called), *(mail.get_body("plain").get_content() for mail in alertmanager.mail)]
        return [text for text in texts if "Something unusual in flat-1" in text]

    episode = re.search(r"#/alert/(\w+)", wait_for(delivered, f"a notification; see {demo.log}")[0])[1]
    assert httpx.get(f"{demo.url}/alerts/{episode}", trust_env=False).json()["alert"]["kind"] == "novel_activity"
    wait_for(lambda: any(path == "/watchdog" for path, _ in alertmanager.calls), "the watchdog")


@pytest.mark.parametrize("name", ["facility", "days", "operations"])
def test_every_query_of_a_dashboard_returns_series(demo, name):
    board = json.loads((DEPLOY / f"grafana/dashboards/{name}.json").read_text())
    queries = [target["expr"] for panel in board["panels"] for target in panel["targets"]]
    for variable in board["templating"].get("list", []):
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        queries.append(f'{selector} and {{__name__=~"clan_.+", {label}!=""}}')
    assert len(queries) > 10
    oldest = httpx.get(f"{demo.url}/alerts", trust_env=False).json()["alerts"][-1]
    httpx.post(f"{demo.url}/alerts/{oldest['alert']}/acknowledge", trust_env=False).raise_for_status()
    variables = VARIABLES
    if name == "days":  # The demo's flats have had no whole night.
        httpx.post(f"{demo.url}/events", content=encode_events(lived(3, home="daily")), trust_env=False, timeout=60)
        variables = VARIABLES | {"$home": "daily"}
    for query in queries:
        expression = re.sub(r"\$\w+", lambda match: variables[match[0]], query)
        wait_for(lambda expression=expression: demo.query(expression), expression)


def test_the_demo_alerts_on_what_was_planted_for_each_modality(demo):
    wait_for(lambda: "The simulated day is over" in demo.log.read_text(), "the end of the day", 600)
    alerts = httpx.get(f"{demo.url}/alerts", trust_env=False).json()["alerts"]
    found = {(alert["model"], alert["home"], alert["start"][11:15]) for alert in alerts}
    planted = ("flats", "flat-1", "02:3"), ("watch", "flat-4", "09:0"), ("air-kit", "flat-4", "20:0")
    assert found >= {(f"simulated-{model}", *rest) for model, *rest in planted}
    assert {alert["kind"] for alert in alerts} >= {"alarm", "night_exit", "rule", "sensor_fault"}
    assert httpx.get(f"{demo.url}/homes/flat-6", trust_env=False).json()["status"] == "learning"


def test_every_metric_in_a_rule_exists(demo):
    rules = "".join(file.read_text() for file in DEPLOY.glob("prometheus/*.rules.yml"))
    for metric in set(re.findall(r"\b(?:clan|alertmanager)_\w+", rules)):
        wait_for(lambda metric=metric: demo.query(metric), metric)


def test_a_name_with_html_is_text_in_an_email(alertmanager):
    summary = "Something unusual in <img src=x onerror=alert(1)> {{ .Receiver }}"
    labels = {"alertname": "ResidentAlert", "audience": "carers", "severity": "warning", "ward": "<b>"}
    sent = [{"labels": labels, "annotations": {"summary": summary}}]
    httpx.post(f"http://{alertmanager.address}/api/v2/alerts", json=sent, trust_env=False).raise_for_status()
    mail = wait_for(lambda: [m for m in alertmanager.mail if summary in m.get_body("plain").get_content()], "mail")[0]
    assert mail["To"] == "duty@facility.invalid" and mail["Subject"] == "CLAN: please look at the console"
    html = mail.get_body("html").get_content()
    assert "&lt;img src=x" in html and "<img" not in html
