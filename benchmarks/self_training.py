"""A flat's first fortnight in a service that was given no bundle, and then its bundle beside those of `clan train`.

    python -m benchmarks.self_training [--clan PATH] [--kafka] [--spoilt] [--crash] [--collapse] [FLAT...]

Cooking is cut from the fortnight, so that the days after it hold a real activity that no bundle has seen.
"""

import argparse
import os
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import clan_training
from benchmarks.measuring import data, row
from benchmarks.recorded import record
from clan_model import Detector
from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, to_datetime, to_ms
from clan_model.engine import TrainingHome
from clan_model.events import Event, SensorTable
from clan_service.storage.staging import as_events
from clan_training.data.dataset import sliding_windows
from clan_training.data.recording import Recording
from clan_training.evaluation.candidate import CandidateTrial
from tests.service.test_self_training import traces
from tests.support.homes import post
from tests.support.processes import CLAN, Redis, Service, wait_for

FLATS = ("hh103", "hh103+28", "hh110", "hh114")
"""Those with days to test on after a fortnight. After a plus come the days to skip."""
DAYS = 14
SEEDS = (1, 2)
_NOTICED_S = 6
"""The trainer has looked at the homes by then."""


@contextmanager
def serving(command: list[str], is_on_kafka: bool) -> Iterator[tuple[list[Service], Path]]:
    """With no argument, and no setting but a free port and a folder."""
    with ExitStack() as stack:
        folder, cluster = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        if is_on_kafka:
            cluster = {"kafka": os.environ["CLAN_TEST_KAFKA"], "redis": stack.enter_context(Redis(folder)).url}
            cluster["prefix"] = f"self-{uuid.uuid4().hex[:8]}"
        workers = [stack.enter_context(Service([], folder, command, **cluster)) for _ in range(1 + is_on_kafka)]
        yield [worker.ready(300) for worker in workers], folder / "state"


def training(worker: Service) -> dict:
    return worker.http.get("/models").json()["training"]


def crash(workers: list[Service]) -> None:
    for worker in workers:
        worker.stop()
        worker.start()
    for worker in workers:
        worker.ready(300)


def send(workers: list[Service], rows: list[Event], crashes: bool = False) -> None:
    """Returns once they have been scored, and any training that they set off has ended.

    With `crashes`, every worker is killed while it trains, and again between the decision and the change-over.
    """
    post(workers[0], rows).raise_for_status()
    newest, path = to_datetime(rows[-1][2] - 2 * MINUTE_MS).isoformat(), f"/homes/{rows[0][0]}"
    wait_for(lambda: (workers[-1].http.get(path).json().get("last_window") or "") >= newest, "the windows", 300)
    if workers[-1].http.get(path).json()["learning_days_left"] <= 1:
        time.sleep(_NOTICED_S)
        if crashes := crashes and training(workers[-1])["state"] == "training":
            crash(workers)
        while training(workers[-1])["state"] != "waiting":
            time.sleep(0.5)
        if crashes:
            crash(workers)


def collapse(workers: list[Service], file: Path) -> dict[str, object]:
    """The resident stops for good at their first day's last movement before noon that is well clear of a door's use."""
    events = clan_training.read(file, home=file.stem).events.tolist()
    noon_ms, doors_ms = events[0][2] // DAY_MS * DAY_MS + 12 * HOUR_MS, [e[2] for e in events if e[3] == "open"]
    noon_ms += DAY_MS * (events[0][2] > noon_ms - 3 * HOUR_MS)
    moves = (event for event in events[::-1] if event[2] < noon_ms and event[3] == "on")
    _, sensor, fell_ms, _ = next(e for e in moves if all(abs(e[2] - at) > 5 * MINUTE_MS for at in doors_ms))
    beats = [(file.stem, "heartbeat", fell_ms + at * MINUTE_MS, None) for at in range(1, 15 * 60)]
    send(workers, [event for event in events if event[2] <= fell_ms] + beats)
    alerts = workers[-1].http.get("/alerts", params={"home": file.stem, "state": "open"}).json()["alerts"]
    starts = [to_ms(datetime.fromisoformat(alert["start"])) for alert in alerts if alert["severity"] == "urgent"]
    return {
        "flat": file.stem,
        "sensor": sensor,
        "minutes": round((min(starts) - fell_ms) / MINUTE_MS) if starts else None,
    }


def without_cooking(whole: Recording) -> Recording:
    times, is_kept = whole.events.time_ms, np.ones(len(whole.events), bool)
    for label in whole.labels:
        if label.activity.startswith("Cook"):
            is_kept &= (times < label.start_ms) | (times > label.end_ms)
    return Recording(whole.events.take(is_kept))


def spoilt(rows: list[Event], sensors: list[str]) -> list[Event]:
    """As if a faulty hub made up a firing every two minutes or so."""
    chance, (home, _, first_ms, _) = np.random.default_rng(rows[0][2]), rows[0]
    times = chance.integers(first_ms // DAY_MS * DAY_MS, rows[-1][2], 720).tolist()
    return sorted(rows + [(home, str(chance.choice(sensors)), at, "on") for at in times], key=lambda event: event[2])


def figures(detector: Detector, whole: Recording, start_ms: int) -> dict[str, float]:
    home, later = whole.events.home.names[0], whole.between(start_ms - HOUR_MS, start_ms + DAYS * DAY_MS)
    ordinary = without_cooking(whole).between(None, start_ms + DAYS * DAY_MS).events
    tried, days = CandidateTrial(ordinary, [TrainingHome(home, "UTC", 1, start_ms, [], [])], "UTC", SensorTable()).run(
        detector
    )
    windows = sliding_windows(later, detector.layout)
    novelty = np.concatenate([detector.score(chunk).novelty for chunk in windows.chunks()])
    cooking = [label for label in later.labels if label.activity.startswith("Cook")]
    is_new = windows.touching(cooking)
    is_clear = is_new | ~windows.touching(cooking, detector.layout.window.length_ms)
    return {
        "tested_days": days,
        "alerts_per_day": tried.alerts_per_day,
        "planted_caught": tried.caught / tried.planted,
        "cooking_auroc": roc_auc_score(is_new[is_clear], novelty[is_clear]),
    }


def live_through(
    flat: str, command: list[str], is_on_kafka: bool, is_spoilt: bool, crashes: bool
) -> list[dict[str, object]]:
    home, _, skipped = flat.partition("+")
    whole = clan_training.read(data("casas_hh") / f"{home}.txt", home=home)
    first_ms = (int(whole.events.time_ms[0]) // DAY_MS + int(skipped or 0)) * DAY_MS
    whole = whole.between(first_ms, None)
    fortnight = without_cooking(whole).between(None, first_ms + DAYS * DAY_MS)
    run: dict[str, object] = {"flat": flat, "back_end": "kafka" if is_on_kafka else "embedded", "crashes": crashes}
    with serving(command, is_on_kafka) as (workers, state):
        for day in range(DAYS):
            rows = fortnight.between(first_ms + day * DAY_MS, first_ms + (day + 1) * DAY_MS).events.tolist()
            if rows:
                is_bad = is_spoilt and 8 <= day < DAYS - 2
                send(workers, spoilt(rows, list(whole.events.sensor.names)) if is_bad else rows, crashes)
            if any(each["outcome"] == "adopted" for each in training(workers[0])["decisions"]):
                run.setdefault("first_day", day + 1)
        decisions = training(workers[0])["decisions"]
        for decision in decisions[::-1]:
            print(flat, decision, flush=True)
        run["outcomes"] = " ".join(decision["outcome"] for decision in decisions[::-1])
        version = next(each["version"] for each in decisions if each["outcome"] == "adopted")
        wait_for(lambda: all(training(worker)["in_use"] == version for worker in workers), "every worker to change")
        bundles = {"itself": Detector.load(state / "models" / version, "cpu")}
        exported = workers[-1].http.get(f"/homes/{home}/events", params={"format": "parquet"}).content
        run["lost_events"] = len({*fortnight.events.tolist()} - {*as_events(pl.read_parquet(exported)).tolist()})
        workers[0].http.delete(f"/homes/{home}").raise_for_status()
        run["traces"] = len(traces(state, home))
    for seed in () if is_spoilt or is_on_kafka else SEEDS:
        bundles[f"seed {seed}"] = Detector(clan_training.train(fortnight, seed=seed).bundle, "cpu")
    return [run | {"bundle": name} | figures(each, whole, first_ms + DAYS * DAY_MS) for name, each in bundles.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flats", nargs="*", default=FLATS)
    parser.add_argument("--clan", help="an installed command, in place of this checkout's")
    parser.add_argument("--kafka", action="store_true", help="two workers, on the broker in CLAN_TEST_KAFKA")
    parser.add_argument("--spoilt", action="store_true", help="made-up firings from the ninth day to the twelfth")
    parser.add_argument("--crash", action="store_true", help="kill -9 during each training and change-over")
    parser.add_argument("--collapse", action="store_true", help="only a collapse on each flat's first day")
    asked, rows = parser.parse_args(), []
    command = [asked.clan] if asked.clan else list(CLAN)
    if asked.collapse:
        with serving(command, asked.kafka) as (workers, _):
            rows = [collapse(workers, file) for file in sorted(data("casas_hh").glob("*.txt"))]
    else:
        for flat in asked.flats:
            rows += live_through(flat, command, asked.kafka, asked.spoilt, asked.crash)
    for found in rows:
        row(*(f"{cell:.3g}" if isinstance(cell, float) else cell for cell in found.values()))
    name = "first_day" if asked.collapse else "self_training"
    record(name + "_kafka" * asked.kafka + "_spoilt" * asked.spoilt, rows)


if __name__ == "__main__":
    main()
