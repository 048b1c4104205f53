"""Checks and times the GPU path, offline and with no data: python -m benchmarks.speed.cuda

It stops at the first check that fails. `--device cpu --brief` goes through every part without a GPU.
"""

import argparse
import asyncio
import itertools
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch
import uvloop

from benchmarks.measuring import row, spread
from benchmarks.recorded import record
from benchmarks.speed.scoring import rates
from clan_model import Detector, InputError
from clan_model.bundle import Bundle
from clan_model.core import Floats
from clan_model.scoring import choose_device
from clan_training.data.dataset import sliding_windows
from clan_training.fit import DefaultConfig, TrainOptions, train_bundle
from clan_training.simulation import simulate, simulate_kit, simulate_watch
from tests.support.homes import QUICK, START_MS
from tests.support.processes import Service
from tests.support.stored_bundles import STORED, stored_bundle

AGREEMENT = 1e-3
"""Of novelty between devices; above the threshold, as a share of it."""
_RELOAD_PATIENCE_S = 30

Figure = tuple[str, str]


class Effort(NamedTuple):
    days: int
    config: DefaultConfig
    reloads: int
    seconds: float
    """For each timing."""
    batch: int


_FULL, _BRIEF = Effort(30, DefaultConfig(), 20, 2, 32_768), Effort(3, QUICK, 2, 0.3, 256)


def _gap(found: Floats, expected: Floats) -> float:
    return float((np.abs(found - expected) / np.maximum(expected, 1)).max())


def agreement(bundle: Bundle, windows: Floats, device: str) -> float:
    """The largest difference from the CPU in any tile. Fails if a window's bits depend on its batch."""
    expected, detector = Detector(bundle, "cpu").score(windows).novelty, Detector(bundle, device)
    whole, chance, gaps = vars(detector.score(windows)), np.random.default_rng(0), []
    for size in {7, *detector.runtime.tiles, detector.runtime.exact_tiles[-1] + 3}:
        rows = chance.integers(len(windows), size=size)
        for name, column in vars(detector.score(windows[rows])).items():
            assert np.array_equal(column, np.array(whole[name])[rows]), f"{name} changes in a batch of {size}"
        gaps.append(_gap(detector.score(windows[rows], exact=False).novelty, expected[rows]))
    assert max(gaps) <= AGREEMENT, f"novelty differs from the CPU's by {max(gaps)}"
    return max(gaps)


async def _ask(port: int, windows: Floats, connections: int, goes_on: Callable[[], bool], answers: list) -> None:
    """Gathers each window's row, reply and delay. It is lean enough to load a server, and needs no other program."""
    head = b"POST /score HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    bodies = (msgspec.json.encode({"window": window.tolist()}) for window in windows)
    requests = itertools.cycle(enumerate([head % len(body) + body for body in bodies]))

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while goes_on():
            (at, request), began = next(requests), time.perf_counter()
            writer.write(request)
            headers = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", headers)[0]))
            assert headers.startswith(b"HTTP/1.1 200"), body
            answers.append((at, body, time.perf_counter() - began))
        writer.close()

    await asyncio.gather(*(connection() for _ in range(connections)))


def reloads(service: Service, folder: Path, bundles: list[Bundle], windows: Floats, count: int) -> Figure:
    """Swaps the bundles in turn under load. Every request must get the score of the version that it names."""
    expected = {each.manifest.version: Detector(each, "cpu").score(windows).novelty for each in bundles}
    answers: list = []

    async def swap() -> None:
        for bundle in itertools.islice(itertools.cycle(bundles), 1, count + 1):
            await asyncio.to_thread(bundle.save, folder)
            deadline = time.monotonic() + _RELOAD_PATIENCE_S
            while not answers or bundle.manifest.version.encode() not in answers[-1][1]:
                assert time.monotonic() < deadline, f"a bundle was never served:\n{service.log.read_text()[-2_000:]}"
                await asyncio.sleep(0.05)

    async def both() -> None:
        swapping = asyncio.create_task(swap())
        await asyncio.gather(swapping, _ask(service.port, windows, 16, lambda: not swapping.done(), answers))

    uvloop.run(both())
    results = [(at, msgspec.json.decode(body)) for at, body, _ in answers]
    gap = _gap(*np.array([(each["novelty"], expected[each["model_version"]][at]) for at, each in results]).T)
    assert gap <= AGREEMENT, f"during reloads, novelty differs from the CPU's by {gap}"
    slowest_ms = 1_000 * max(delay for *_, delay in answers)
    return f"{count} reloads under load", f"{len(answers):,} right answers, the slowest in {slowest_ms:.0f} ms"


def _score_route(service: Service, windows: Floats, connections: int, seconds: float) -> Figure:
    answers: list = []
    began = time.perf_counter()
    uvloop.run(_ask(service.port, windows, connections, lambda: time.perf_counter() < began + seconds, answers))
    rate, median_ms = len(answers) / (time.perf_counter() - began), 1_000 * np.median([each[2] for each in answers])
    return f"`/score`, connections: {connections}", f"{rate:,.0f} a second, median {median_ms:.2f} ms"


def _figures(device: str, effort: Effort, folder: Path) -> Iterator[Figure]:
    flat = simulate(START_MS, effort.days, flats=1).recording
    options, trained = TrainOptions(config=effort.config, device=device), []
    for name, recording, seed in (
        ("a flat, with the device's start-up", flat, 0),
        ("a flat", flat, 1),
        ("a watch", simulate_watch("wearer", [START_MS], effort.days, fall=True).recording, 0),
        ("an air kit", simulate_kit(flat.labels).recording, 0),
    ):
        began, bundle = time.perf_counter(), train_bundle(recording, replace(options, seed=seed)).bundle
        yield f"seconds to train {name}", f"{time.perf_counter() - began:.1f}"
        examples = sliding_windows(recording, bundle.manifest.layout)
        trained.append((bundle, examples.take(np.linspace(0, len(examples) - 1, 256).astype(int)).windows()))

    torch.backends.cuda.matmul.fp32_precision = "tf32"  # As many programs choose. Scores must not follow.
    gaps = []
    for name, each in itertools.chain(enumerate(trained), ((name, stored_bundle(name)) for name in STORED)):
        try:
            gaps.append(agreement(*each, device))
        except AssertionError as error:
            raise AssertionError(f"bundle {name}: {error}") from None
    yield f"largest difference in novelty from the CPU, of {len(gaps)} bundles", f"{max(gaps):.1e}"

    (bundle, windows), (other, _), *_ = trained
    detector, many = Detector(bundle, device), np.resize(windows, (effort.batch, *windows.shape[1:]))
    for exact in (False, True):
        rate = rates(lambda exact=exact: detector.score(many, exact=exact), len(many), effort.seconds)
        yield f"windows a second, {len(many):,} at a time, exact={exact}", spread(rate)
        rate = rates(lambda exact=exact: detector.score(windows[:1], exact=exact), 1, effort.seconds)
        yield f"ms for one window, exact={exact}", spread(1_000 / rate, 3)

    bundle.save(served := folder / "served")
    with Service([served], folder, device=device) as service:
        for connections in (1, 64):
            yield _score_route(service.ready(180), windows, connections, effort.seconds)
        yield reloads(service, served, [bundle, other], windows, effort.reloads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--brief", action="store_true", help="too short for its timings to mean anything")
    asked, began = parser.parse_args(), time.perf_counter()
    try:
        device = choose_device(asked.device)
    except InputError as error:
        parser.error(str(error))
    hardware, rows = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU", []
    row(hardware, f"torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        for figure, value in _figures(str(device), _BRIEF if asked.brief else _FULL, Path(scratch)):
            row(figure, value)
            rows.append({"hardware": hardware, "figure": figure, "value": value})
    if device.type == "cuda" and not asked.brief:
        record("cuda", rows)
    print(f"Every check passed, in {time.perf_counter() - began:.0f} s.")


if __name__ == "__main__":
    main()
