"""Repeats the figures of docs/speed.md. Needs wrk and redis-server.

CLAN_DATA=FOLDER CLAN_TEST_KAFKA=HOST:PORT python -m benchmarks.speed [commands] [python] [score] [stream]
"""

import json
import re
import subprocess
import sys
import tempfile
import time
import uuid
from os import environ
from pathlib import Path

import numpy as np
import torch

from benchmarks.measuring import REPEATS, data, row, spread, time_command
from clan_model import Detector
from clan_model.arrays import Floats
from clan_model.events import Events
from clan_service.wire import encode_events
from clan_training.examples import sliding_windows
from clan_training.readers import ReadOptions, read_recording
from tests.support.homes import answers
from tests.support.processes import Process, Redis, Service, free_port, wait_for, write_topic

_LOAD = """
local requests, at = {{}}, 0
function init()
  for body in io.lines("{bodies}") do
    table.insert(requests, wrk.format("POST", nil, {{["Content-Type"] = "application/json"}}, body))
  end
end
function request() at = at % #requests + 1 return requests[at] end
function done(summary, latency)
  print("RESULT", summary.requests / summary.duration * 1e6, latency:percentile(50), latency:percentile(99))
end
"""


def commands(folder: Path) -> None:
    row("command", "seconds", "peak MB")
    for name, arguments in {
        "`clan --help`": ["--help"],
        "`clan train`, `casas_month`": ["train", data("casas_month"), "--out", folder / "month"],
        "`clan score`, `casas_month`": ["score", folder / "month", data("casas_month")],
        "`clan train`, `aras_a`": ["train", data("aras_a"), "--out", folder / "aras"],
        "`clan score`, `aras_a`": ["score", folder / "aras", data("aras_a")],
        "`clan train`, `tihm`": ["train", data("tihm"), "--out", folder / "tihm"],
    }.items():
        seconds, megabytes = zip(*(time_command(*arguments) for _ in range(REPEATS)), strict=True)
        # A child's peak counts this process's memory before the exec, which hides that of a small command.
        row(name, spread(seconds, 2), spread(megabytes) * (len(arguments) > 1))


def _month(folder: Path) -> tuple[Path, Events, Floats]:
    """A bundle, its recording, and a thousand of that recording's windows."""
    if not (folder / "month").exists():
        time_command("train", data("casas_month"), "--out", folder / "month")
    recording = read_recording([data("casas_month")], ReadOptions())
    examples = sliding_windows(recording, Detector.load(folder / "month").layout)
    return folder / "month", recording.events, examples.take(np.arange(1_024) * 41).windows()


def python(folder: Path) -> None:
    bundle, _, windows = _month(folder)
    row("`Detector.score`", "windows a second")
    for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
        detector = Detector.load(bundle, device)
        for size, exact in ((1, False), (1, True), (1_024, True)):
            rates = []
            for _ in range(REPEATS):
                began, count = time.perf_counter(), 0
                while time.perf_counter() - began < 1:
                    count += len(detector.score(windows[:size], exact=exact).novelty)
                rates.append(count / (time.perf_counter() - began))
            row(f"{device}, {size} at a time, exact={exact}", spread(rates))


def score(folder: Path) -> None:
    bundle, _, windows = _month(folder)
    bodies = [json.dumps({"window": window.astype(float).round(4).tolist()}) for window in windows]
    (folder / "bodies").write_text("\n".join(bodies))
    (folder / "load.lua").write_text(_LOAD.format(bodies=folder / "bodies"))

    def load(url: str, connections: int) -> list[float]:
        command = ["wrk", "-t1", f"-c{connections}", "-d4s", "-s", str(folder / "load.lua"), url]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        if "Non-2xx" in said:
            raise RuntimeError(said)
        return [float(word) for word in re.findall(r"RESULT(.*)", said)[0].split()]

    port = free_port()
    with (
        Service([bundle], folder) as service,
        Process([sys.executable, "-m", "benchmarks.plain_server", bundle, port], folder / "plain.log") as plain,
    ):
        wait_for(lambda: "running on" in plain.log.read_text(), "the plain server")
        servers = {
            "`clan serve`": f"{service.ready().url}/score",
            "plain FastAPI, `async def`": f"http://127.0.0.1:{port}/async",
            "plain FastAPI, `def`": f"http://127.0.0.1:{port}/def",
        }
        row("server", "connections", "requests a second", "median ms", "p99 ms")
        for connections in (64, 1):
            rounds = np.array([[load(url, connections) for url in servers.values()] for _ in range(REPEATS)])
            for name, (rate, median, p99) in zip(servers, rounds.transpose(1, 2, 0), strict=True):
                row(name, connections, spread(rate), spread(median / 1_000, 2), spread(p99 / 1_000, 1))


def stream(folder: Path) -> None:
    bundle, events, _ = _month(folder)
    rows, windows = events.tolist(), len(answers(Detector.load(bundle), events).results)
    lines = [b"home\t" + encode_events([event])[1:-1] for event in rows]
    row("door", "events a second", "windows a second")
    for door in ("`POST /events`, SQLite", "Kafka and Redis"):
        seconds = []
        for _ in range(REPEATS):
            run, prefix = Path(tempfile.mkdtemp(dir=folder)), f"speed-{uuid.uuid4().hex[:8]}"
            with Redis(run) as redis:
                cluster = {"kafka": environ["CLAN_TEST_KAFKA"], "redis": redis.url, "prefix": prefix}
                with Service([bundle], run, clock="event", **(cluster if "Kafka" in door else {})) as service:
                    service.ready()
                    began = time.perf_counter()
                    if "Kafka" in door:
                        write_topic(cluster["kafka"], f"{prefix}.events", lines, "-K", "\t")
                    for start in range(0, len(rows) * ("POST" in door), 1_000):
                        service.http.post("/events", content=encode_events(rows[start : start + 1_000]))
                    wait_for(lambda: service.metric("clan_results_total") >= windows, "every result")
                    seconds.append(time.perf_counter() - began)
        row(door, spread([len(rows) / each for each in seconds]), spread([windows / each for each in seconds]))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, python, score, stream)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            print()
            parts[name](Path(scratch))
