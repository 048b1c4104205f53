"""The wall-clock simulation of docs/results.md. It exits with 1 if any alert is missed, late or false.

python -m benchmarks.wall_clock [--runs 1000] [--first-seed 0]
"""

import argparse
import asyncio
import sys
import tempfile
from collections import Counter
from pathlib import Path

import structlog

from clan_model import Detector
from clan_model.core.times import LATEST_MS
from clan_service.storage.stores.sqlite import SqliteStore
from tests.fixtures.stores.restoring import FORMAT_1
from tests.support.troubled_days import live_through


async def run(seeds: range) -> bool:
    detector, required, failed = Detector.load(FORMAT_1 / "flats", "cpu"), Counter[str](), 0
    for seed in seeds:
        with tempfile.TemporaryDirectory() as scratch:
            store = SqliteStore(Path(scratch))
            day, _, faults = await live_through(seed, store, detector)
            await store.close()
        required.update("fall" if due.model == "watch" else due.kind for due in day.due if due.by_ms != LATEST_MS)
        failed += bool(faults)
        for fault in faults:
            print(f"seed {seed}: {fault}", flush=True)
    print(f"{len(seeds) - failed} of {len(seeds)} runs were right. Alerts that had to come: {dict(required)}")
    return not failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000)
    parser.add_argument("--first-seed", type=int, default=0)
    asked = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("critical"))
    sys.exit(not asyncio.run(run(range(asked.first_seed, asked.first_seed + asked.runs))))
