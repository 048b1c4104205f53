"""What the archive costs: its bytes for each home and day, and the service's CPU time with it and without."""

import resource
import signal
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.measuring import REPEATS, cpu_seconds, row
from benchmarks.recorded import record
from benchmarks.speed.streams import STREAMS
from benchmarks.streaming import recording
from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, group_rows
from clan_model.events import Event, Events
from clan_service.inputs.decoding import encode_events
from clan_service.storage.archive import Archive
from clan_service.storage.staging import Page, as_table
from clan_training.simulation.flats import simulate
from tests.support.homes import START_MS
from tests.support.processes import Service

_BLOCK = 4_096


def sizes(events: Events) -> dict[str, float]:
    """Each day is stored on its own date, as it would be live."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Archive(Path(folder), 36_500, 10**12)
        for day, rows in group_rows(events.time_ms // DAY_MS):
            archive.add(as_table([Page.of(events.take(rows))]), day * DAY_MS)
            archive.sort_by_home((day + 1) * DAY_MS)
        each = np.array([file.stat().st_size for file in Path(folder).rglob("*.parquet")])
    return {"events": len(events) / len(each), "bytes": each.mean(), "on_disk": (-(-each // _BLOCK) * _BLOCK).mean()}


def with_heartbeats() -> Events:
    rows = simulate(START_MS, 7, 3).recording.events.tolist()
    times = range(START_MS, START_MS + 7 * DAY_MS, MINUTE_MS)
    return Events.of(rows + [(f"flat-{at}", "heartbeat", time_ms + at, None) for at in (1, 2, 3) for time_ms in times])


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds_for(bodies: list[bytes]) -> tuple[float, float]:
    """Without the archive, and with it until its files are sorted by home. With no bundle, ingest is at its quickest.

    The two services take each request in turn, so that the machine's other work slows both alike.
    """
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder, settings = Path(name), {"clock": "event", "train": False}
        off, on = services = [
            stack.enter_context(Service([], folder, state=folder / str(days), archive_days=days, **settings))
            for days in (0, 90)
        ]
        idle = [cpu_seconds(service.ready(300).process.pid) for service in services]
        for turn, body in enumerate(bodies):
            for service in services[:: -1 if turn % 2 else 1]:
                service.http.post("/events", content=body).raise_for_status()
        busy, whole = cpu_seconds(off.process.pid), []
        for service in (off, on):
            before = children_seconds()
            service.stop(signal.SIGTERM)  # The last events are written as it stops.
            whole.append(children_seconds() - before)
        began, exit_s = time.process_time(), whole[0] - busy
        Archive(folder / "90/archive", 90, 10**12).sort_by_home(2**42)
        return busy - idle[0], whole[1] - exit_s - idle[1] + time.process_time() - began


def cost(rows: list[Event], size: int) -> dict[str, float]:
    bodies = [encode_events(rows[start : start + size]) for start in range(0, len(rows), size)]
    off, on = np.transpose([seconds_for(bodies) for _ in range(REPEATS)])
    shares = 1 - off / on
    rates = {"without": len(rows) / median(off), "with": len(rows) / median(on)}
    return rates | {"cost": median(shares), "least": shares.min(), "most": shares.max()}


def main() -> None:
    sources = {name: recording(name).events for name in ("casas_hh", "tihm")}
    sources["simulated, with a heartbeat"] = with_heartbeats()
    measured = [{"data": name} | sizes(events) for name, events in sources.items()]
    tihm, dense = (STREAMS[name][1]() for name in ("tihm", "dense"))
    # Three times over, since the files are sorted by home only after four million events, or a day.
    dense = [(home, name, at + lap * 2 * HOUR_MS, value) for lap in range(3) for home, name, at, value in dense]
    streams = {"`tihm`, 1,000 a request": (tihm, 1_000), "dense, 5,000 a request": (dense, 5_000)}
    streams["dense, one a request"] = dense[:2_000], 1
    costs = [{"stream": name} | cost(*sent) for name, sent in streams.items()]
    for name, rows in (("archive_size", measured), ("archive_cost", costs)):
        record(name, rows)
        for each in rows:
            row(*(f"{cell:,.3f}" if isinstance(cell, float) else cell for cell in each.values()))


if __name__ == "__main__":
    main()
