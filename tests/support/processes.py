"""Starts and stops the programs that tests talk to."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import redis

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

    def ready(self, seconds=60):
        wait_for(lambda: self.probe("/readyz").is_success, f"readiness; see {self.log}", seconds)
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


class RedisPair(ExitStack):
    """A primary and its replica. A link stands for the name that a failover moves: open connections stay put."""

    def __init__(self, folder: Path):
        super().__init__()
        self._link, self._servers = folder / "at", []
        self.url = f"unix://{self._link}"
        for name in "ab":
            (folder / name).mkdir()
            options = "--port", "{port}", "--unixsocket", "socket", "--repl-diskless-sync-delay", 0
            self._servers.append(self.enter_context(Redis(folder / name, *options)))
        self.lead_to_primary()
        self.demote()

    @property
    def primary(self):
        return self._servers[0]

    @property
    def other(self):
        return self._servers[1]

    def wait_for_replica(self):
        with redis.Redis.from_url(self.other.url) as replica:
            wait_for(lambda: replica.info("replication").get("master_link_status") == "up", "the replica")

    def promote(self):
        """The old primary still takes writes, which are lost."""
        self._servers.reverse()
        with redis.Redis.from_url(self.primary.url) as promoted:
            promoted.replicaof("NO", "ONE")

    def lead_to_primary(self):
        (draft := self._link.with_name("next")).symlink_to(self.primary.log.with_name("socket"))
        draft.replace(self._link)

    def demote(self):
        with redis.Redis.from_url(self.other.url) as demoted:
            demoted.replicaof("127.0.0.1", self.primary.port)


class OwnKafka:
    """A broker that may be crashed, run by the script that `CLAN_TEST_KAFKA_SCRIPT` names.

    The script takes `start`, `crash` and `stop`, and reads `KAFKA_RUN`, `KAFKA_PORT` and `ZK_PORT`.
    """

    def __init__(self, folder: Path):
        port, self.zookeeper_port = free_port(), free_port()
        self.address, self.folder = f"127.0.0.1:{port}", folder / "kafka"
        own = {"KAFKA_RUN": self.folder, "KAFKA_PORT": port, "ZK_PORT": self.zookeeper_port}
        self._env = os.environ | {name: str(value) for name, value in own.items()}

    def run(self, verb):
        subprocess.run([os.environ["CLAN_TEST_KAFKA_SCRIPT"], verb], env=self._env, check=True, capture_output=True)

    def broker_command(self):
        """That of the running broker. Its last word is the file of its properties."""
        pid = int((self.folder / "kafka.pid").read_text())
        return Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run("crash")
        self.run("stop")


class KafkaBroker(Process):
    """Another broker on the ZooKeeper of an `OwnKafka`, with these properties on top of its broker's."""

    def __init__(self, command, folder: Path, number, properties):
        self.number, self.address = number, f"127.0.0.1:{free_port()}"
        own = {"broker.id": number, "log.dirs": folder / f"broker-{number}"}
        own |= dict.fromkeys(["listeners", "advertised.listeners"], f"PLAINTEXT://{self.address}")
        lines = [f"{name}={value}\n".replace("{address}", self.address) for name, value in (own | properties).items()]
        (file := folder / f"broker-{number}.properties").write_text(Path(command[-1]).read_text() + "".join(lines))
        java = [command[0], "-Xmx300m", "-XX:TieredStopAtLevel=1", *(w for w in command[1:-1] if "-Xmx" not in w)]
        super().__init__([*java, file], folder / f"broker-{number}.log")

    def start(self):
        self.log.unlink(missing_ok=True)
        super().start()

    def ready(self):
        def started():
            if self.process.poll() is not None:  # After a crash, ZooKeeper holds its number for some seconds.
                assert "NodeExists" in self.log.read_text(), self.log.read_text()[-3_000:]
                self.start()
            return f"KafkaServer id={self.number}] started" in self.log.read_text()

        wait_for(started, f"broker {self.number}", 180)
        return self


class KafkaCluster(ExitStack):
    """A cluster that is meant to have three brokers. `add` starts them."""

    SESSION_S = 6
    """How long the cluster waits for a silent broker before the others take its partitions."""

    def __init__(self, folder: Path):
        super().__init__()
        self.folder, self.brokers = folder, []

    def __enter__(self):
        with ExitStack() as stack:
            kafka = stack.enter_context(OwnKafka(self.folder))
            kafka.run("start")
            self._command = kafka.broker_command()
            kafka.run("crash")
            self._zookeeper = f"127.0.0.1:{kafka.zookeeper_port}/cluster"
            self.enter_context(stack.pop_all())
        return self

    def add(self, count, **more):
        properties = {
            "zookeeper.connect": self._zookeeper,
            "zookeeper.session.timeout.ms": self.SESSION_S * 1_000,
            "zookeeper.connection.timeout.ms": 60_000,
            "offsets.topic.replication.factor": 3,
            "offsets.topic.num.partitions": 3,
            "leader.imbalance.check.interval.seconds": 20,
        }
        for _ in range(count):
            broker = KafkaBroker(self._command, self.folder, len(self.brokers) + 1, properties | more)
            self.brokers.append(self.enter_context(broker))
        self.ready()

    def ready(self):
        for broker in self.brokers:
            broker.ready()

    @property
    def address(self):
        return ",".join(broker.address for broker in self.brokers)

    def _described(self, broker):
        command = ["kcat", "-L", "-J", "-b", broker.address]
        return json.loads(subprocess.run(command, capture_output=True, timeout=120).stdout or "{}")

    def partitions(self):
        """By topic, as kcat describes them."""
        return {topic["topic"]: topic["partitions"] for topic in self._described(self.brokers[0]).get("topics", [])}

    def wait_until_dropped(self, lost):
        other = next(broker for broker in self.brokers if broker is not lost)

        def is_dropped():
            listed = {broker["id"] for broker in self._described(other).get("brokers", [])}
            return listed and lost.number not in listed

        wait_for(is_dropped, f"the cluster to drop broker {lost.number}")

    def heal(self):
        """Waits until every replica is in sync."""

        def in_sync():
            every = [partition for own in self.partitions().values() for partition in own]
            return every and all(len(partition["isrs"]) == len(partition["replicas"]) for partition in every)

        self.ready()
        wait_for(in_sync, "the replicas", 180)


def read_topic(address, topic):
    """Every message so far, as bytes, read by kcat: a client that shares no code with ours."""
    command = ["kcat", "-C", "-b", address, "-t", topic, "-e", "-q", "-X", "fetch.wait.max.ms=20"]
    return subprocess.run(command, capture_output=True, timeout=120).stdout.splitlines()


def write_topic(address, topic, lines, *options):
    command = ["kcat", "-P", "-b", address, "-t", topic, *map(str, options)]
    subprocess.run(command, input=b"\n".join(lines) + b"\n", check=True, timeout=120)
