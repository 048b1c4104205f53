"""Starts and stops the programs that tests talk to."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

CLAN = (sys.executable, "-m", "clan_cli")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(check, what, seconds=60):
    """Returns the first true answer of `check`."""
    deadline = time.monotonic() + seconds
    while not (answer := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return answer


def environment(**settings):
    own = {name: value for name, value in os.environ.items() if not name.startswith("CLAN_")}
    return own | {f"CLAN_{name.upper()}": str(value) for name, value in settings.items()}


def clan(*arguments, check=True, **settings):
    done = subprocess.run([*CLAN, *map(str, arguments)], capture_output=True, text=True, env=environment(**settings))
    assert not check or done.returncode == 0, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


class Process:
    def __init__(self, command, log: Path, env=None):
        self.command, self.log, self._env = [str(word) for word in command], log, env
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=self._env)

    def send(self, number):
        self.process.send_signal(number)

    def stop(self, number=signal.SIGKILL):
        self.send(number)
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Service(Process):
    """`clan serve`, with its settings given as keywords."""

    def __init__(self, bundles, folder: Path, command=CLAN, **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        env = environment(**{"port": self.port, "state": folder / "state"} | settings)
        super().__init__([*command, "serve", *bundles], folder / f"service-{self.port}.log", env)

    def probe(self, path):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get(path)
        except httpx.TransportError:
            return httpx.Response(599, json={"problems": {}})

    def ready(self):
        wait_for(lambda: self.probe("/readyz").is_success, f"readiness; see {self.log}")
        return self

    def metric(self, name):
        """The sum over every series whose line starts with `name`."""
        lines = self.http.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def __exit__(self, *_):
        self.http.close()
        self.stop()


class Redis(Process):
    def __init__(self, folder: Path, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        listen = [str(option).format(port=self.port) for option in options or ("--port", "{port}")]
        command = ["redis-server", "--bind", "127.0.0.1", "--dir", folder, "--appendonly", "yes", "--save", "", *listen]
        super().__init__(command, folder / "redis.log")

    def start(self):
        def count():
            return self.log.read_text().count("Ready to accept") if self.log.exists() else 0

        before = count()
        super().start()
        wait_for(lambda: count() > before, "Redis")


class OwnKafka:
    """A broker that may be crashed, run by the script that `CLAN_TEST_KAFKA_SCRIPT` names.

    The script takes `start`, `crash` and `stop`, and reads `KAFKA_RUN`, `KAFKA_PORT` and `ZK_PORT`.
    """

    def __init__(self, folder: Path):
        port = free_port()
        self.address, self.folder = f"127.0.0.1:{port}", folder / "kafka"
        self._env = os.environ | {"KAFKA_RUN": str(self.folder), "KAFKA_PORT": str(port), "ZK_PORT": str(free_port())}

    def run(self, verb):
        subprocess.run([os.environ["CLAN_TEST_KAFKA_SCRIPT"], verb], env=self._env, check=True, capture_output=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run("crash")
        self.run("stop")


def read_topic(address, topic):
    """Every message so far, as bytes, read by kcat: a client that shares no code with ours."""
    command = ["kcat", "-C", "-b", address, "-t", topic, "-e", "-q", "-X", "fetch.wait.max.ms=20"]
    return subprocess.run(command, capture_output=True, timeout=120).stdout.splitlines()


def write_topic(address, topic, lines, *options):
    command = ["kcat", "-P", "-b", address, "-t", topic, *map(str, options)]
    subprocess.run(command, input=b"\n".join(lines) + b"\n", check=True, timeout=120)
