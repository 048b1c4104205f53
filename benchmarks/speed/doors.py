"""`POST /score` beside BentoML, LitServe and plain FastAPI, taking turns under wrk."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import msgspec

from benchmarks.measuring import REPEATS, cpu_seconds
from benchmarks.page import scoring as tables
from benchmarks.recorded import record
from benchmarks.speed.inputs import Peer, bundle_of, windows_of
from clan_model import Detector
from tests.support.processes import Process, Service, free_port, wait_for

_LOAD = """
local requests, at = {{}}, 0
function init()
  for line in io.lines("{bodies}") do
    local body = line:gsub("..", function(pair) return string.char(tonumber(pair, 16)) end)
    table.insert(requests, wrk.format("POST", nil, {{["Content-Type"] = "{kind}"}}, body))
  end
end
function request() at = at % #requests + 1 return requests[at] end
function done(summary, latency)
  print("RESULT", summary.requests, summary.duration, latency:percentile(50), latency:percentile(99))
end
"""
_JSON, _BINARY = "application/json", "application/octet-stream"
_SECONDS = 2
_PEERS = {
    ("BentoML", "bentoml_server", "/score"): {64: [(64, "loop"), (32, "thread")], 1: [(1, "loop")]},
    ("LitServe", "litserve_server", "/predict"): {64: [(32, 0.005, "fast"), (64, 0.02, "plain")], 1: [(1, 0, "fast")]},
    ("Plain FastAPI", "plain_server", "/score"): {64: [()], 1: [()]},
}
"""By the number of connections, the settings that are tried. The best of them meets ours."""


class Contender(NamedTuple):
    name: str
    settings: tuple
    server: Process
    url: str
    script: Path


def _script(path: Path, kind: str, bodies: list[bytes]) -> Path:
    path.write_text("\n".join(body.hex() for body in bodies))
    path.with_suffix(".lua").write_text(_LOAD.format(bodies=path, kind=kind))
    return path.with_suffix(".lua")


def _cpu_with_workers(pid: int) -> float:
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return cpu_seconds(pid) + sum(_cpu_with_workers(int(child)) for child in children.split())


@contextmanager
def _awake(server: Process) -> Iterator[None]:
    """Between its turns a peer is stopped: an idle LitServe polls its queues, which would slow the others."""
    server.send(signal.SIGCONT)
    yield
    if isinstance(server, Peer):
        server.send(signal.SIGSTOP)


def turn(contender: Contender, connections: int) -> dict[str, object]:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{_SECONDS}s", "-s", str(contender.script), contender.url]
    with _awake(contender.server):
        before = _cpu_with_workers(contender.server.process.pid)
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        cpu_s = _cpu_with_workers(contender.server.process.pid) - before
    if "Non-2xx" in said:
        raise RuntimeError(said)
    requests, duration_us, median_us, p99_us = map(float, re.findall(r"RESULT(.*)", said)[0].split())
    return {
        "server": contender.name,
        "settings": " ".join(map(str, contender.settings)),
        "connections": connections,
        "rate": 1e6 * requests / duration_us,
        "cpu_us": 1e6 * cpu_s / max(requests, 1),
        "median_ms": median_us / 1_000,
        "p99_ms": p99_us / 1_000,
        "load": os.getloadavg()[0],
    }


def _answers(url: str, body: bytes) -> bool:
    try:
        return httpx.post(url, content=body, headers={"Content-Type": _JSON}, trust_env=False).is_success
    except httpx.TransportError:
        return False


def score(folder: Path) -> None:
    bundle = bundle_of("casas_month", folder)
    windows = windows_of("casas_month", Detector.load(bundle))
    tables_of_numbers = windows.astype(float).round(4).tolist()
    bodies = [msgspec.json.encode({"window": window}) for window in tables_of_numbers]
    batches = [msgspec.json.encode({"windows": [window]}) for window in tables_of_numbers]  # As BentoML batches them.
    rows = []
    with ExitStack() as stack:
        service = stack.enter_context(Service([bundle], folder)).ready(300)
        ours = [
            Contender(name, (), service, f"{service.url}/score", _script(folder / file, kind, own))
            for name, file, kind, own in (
                (tables.OURS, "json", _JSON, bodies),
                (f"{tables.OURS}, binary body", "bytes", _BINARY, [window.tobytes() for window in windows]),
            )
        ]

        def started(name: str, module: str, path: str, settings: tuple) -> Contender:
            url, own = f"http://127.0.0.1:{(port := free_port())}{path}", batches if name == "BentoML" else bodies
            peer = stack.enter_context(Peer(module, [bundle, port, *settings], folder / f"{port}.log"))
            wait_for(lambda: _answers(url, own[0]), f"{name}; see {peer.log}", 300)
            peer.send(signal.SIGSTOP)
            return Contender(name, settings, peer, url, _script(folder / str(port), _JSON, own))

        setups = {(*peer, each) for peer, settings in _PEERS.items() for own in settings.values() for each in own}
        with ThreadPoolExecutor(len(setups)) as pool:
            peers = dict(zip(setups, pool.map(lambda setup: started(*setup), setups), strict=True))
        for connections in (64, 1):
            contenders = list(ours)
            for peer, settings in _PEERS.items():
                tried = [peers[*peer, each] for each in settings[connections]]
                for each in tried:
                    turn(each, connections)  # BentoML first learns how long to wait.
                contenders.append(max(tried, key=lambda each, n=connections: turn(each, n)["rate"]))
            rows += [{"round": at} | turn(each, connections) for at in range(REPEATS) for each in contenders]
            record("score", rows)
    print(tables.doors())
