"""Each command on a small and a large input, from start to exit, and how training grows with the data."""

from pathlib import Path

import polars as pl

from benchmarks.measuring import REPEATS, data, row, spread, time_command
from benchmarks.speed.inputs import bundle_of
from clan_training.simulation.flats import simulate
from tests.support.homes import START_MS
from tests.support.processes import Service


def simulated_file(folder: Path, days: int) -> Path:
    events = simulate(START_MS, days, flats=1).recording.events.tolist()
    rows = [(home, sensor, time_ms, value and str(value)) for home, sensor, time_ms, value in events]
    pl.DataFrame(rows, ["home", "sensor", "time", "value"], orient="row").write_csv(path := folder / f"{days}.csv")
    return path


def _timed(name: str, *arguments: object, repeats: int = REPEATS) -> None:
    seconds, megabytes = zip(*(time_command(*arguments) for _ in range(repeats)), strict=True)
    row(name, spread(seconds, 2), f"{max(megabytes):.0f}")


def growth(folder: Path) -> None:
    row("`clan train`, simulated", "seconds", "peak MB")
    for days in (30, 300):
        _timed(f"{days} days", "train", simulated_file(folder, days), "--out", folder / "grown")


def commands(folder: Path) -> None:
    small, out = simulated_file(folder, 3), folder / "out"
    row("command", "seconds", "peak MB")
    _timed("`--help`", "--help")
    _timed("`train`, 3 days", "train", small, "--out", out)
    _timed("`score`, 3 days", "score", out, small)
    _timed("`inspect`, 3 days", "inspect", small)
    _timed("`inspect`, a bundle", "inspect", out)
    _timed(
        "`evaluate --protocol labels`, `casas_month`",
        "evaluate",
        data("casas_month"),
        "--protocol",
        "labels",
        "--draws",
        1,
    )
    for name, path in (("3 days", small), ("`casas_month`", data("casas_month"))):
        seconds = []
        for at in range(REPEATS):
            bundle = out if path == small else bundle_of("casas_month", folder)
            with Service([bundle], folder, state=folder / f"replay-{name}-{at}", clock="event") as service:
                seconds.append(time_command("replay", path, "--to", service.ready().url)[0])
        row(f"`replay` over HTTP, {name}", spread(seconds, 2), "")
    for name in ("casas_month", "tihm", "hapt", "extrasensory"):
        _timed(f"`inspect`, `{name}`", "inspect", data(name))
        _timed(f"`train`, `{name}`", "train", data(name), "--out", out)
        _timed(f"`score`, `{name}`", "score", out, data(name), "--alerts", repeats=1 if name == "tihm" else REPEATS)
