"""`POST /score` beside LitServe and plain FastAPI, taking turns under wrk."""

import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import msgspec
import numpy as np

from benchmarks.measuring import REPEATS, row, spread
from benchmarks.speed.inputs import Peer, bundle_of, windows_of
from clan_model import Detector
from tests.support.processes import Service, free_port, wait_for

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
  print("RESULT", summary.requests / summary.duration * 1e6, latency:percentile(50), latency:percentile(99))
end
"""
_LITSERVE = {
    64: [
        (size, wait_s, queue) for size, wait_s in ((16, 0.001), (32, 0.005), (64, 0.02)) for queue in ("plain", "fast")
    ],
    1: [(1, 0, "plain"), (1, 0, "fast")],
}
"""The settings that are tried. The best of them meets ours."""


def _script(folder: Path, name: str, kind: str, bodies: list[bytes]) -> Path:
    (folder / name).write_text("\n".join(body.hex() for body in bodies))
    (folder / f"{name}.lua").write_text(_LOAD.format(bodies=folder / name, kind=kind))
    return folder / f"{name}.lua"


def _load(url: str, script: Path, connections: int, seconds: int = 4) -> list[float]:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", str(script), url]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in said:
        raise RuntimeError(said)
    return [float(word) for word in re.findall(r"RESULT(.*)", said)[0].split()]


def _start(stack: ExitStack, module: str, path: str, bundle: Path, options: tuple, body: bytes, folder: Path) -> str:
    url = f"http://127.0.0.1:{(port := free_port())}{path}"
    stack.enter_context(Peer(module, [bundle, port, *options], folder / "peer.log"))

    def answers() -> bool:
        try:
            return httpx.post(
                url, content=body, headers={"Content-Type": "application/json"}, trust_env=False
            ).is_success
        except httpx.TransportError:
            return False

    wait_for(answers, module)
    return url


def score(folder: Path) -> None:
    bundle = bundle_of("casas_month", folder)
    windows = windows_of("casas_month", Detector.load(bundle))
    bodies = [msgspec.json.encode({"window": window.astype(float).round(4).tolist()}) for window in windows]
    as_json = _script(folder, "json", "application/json", bodies)
    as_bytes = _script(folder, "bytes", "application/octet-stream", [window.tobytes() for window in windows])
    row("server", "connections", "requests a second", "median ms", "p99 ms")
    for connections, settings in _LITSERVE.items():
        rates = {}
        for options in settings:
            with ExitStack() as stack:
                url = _start(stack, "litserve_server", "/predict", bundle, options, bodies[0], folder)
                rates[options] = _load(url, as_json, connections, 2)[0]
        best, rounds = max(rates, key=rates.get), []
        # Each runs alone: an idle LitServe polls its queues, which would slow the others.
        for _ in range(REPEATS):
            with Service([bundle], folder) as service:
                url = f"{service.ready().url}/score"
                turns = {"`clan serve`": _load(url, as_json, connections)}
                turns["`clan serve`, binary body"] = _load(url, as_bytes, connections)
            for name, *peer in (
                (f"LitServe {best}", "litserve_server", "/predict", bundle, best),
                ("plain FastAPI", "plain_server", "/score", bundle, ()),
            ):
                with ExitStack() as stack:
                    turns[name] = _load(_start(stack, *peer, bodies[0], folder), as_json, connections)
            rounds.append(list(turns.values()))
        for name, (rate, median, p99) in zip(turns, np.transpose(rounds, (1, 2, 0)), strict=True):
            row(name, connections, spread(rate), spread(median / 1_000, 2), spread(p99 / 1_000, 1))
