"""Each route of the embedded service, with a small store and with 10,000 homes and a million alerts."""

import asyncio
import time
from functools import partial
from pathlib import Path

import msgspec

from benchmarks.measuring import row, spread
from benchmarks.speed.inputs import bundle_of, windows_of
from benchmarks.speed.seeding import copy_of, month_old, seed, seed_alerts
from benchmarks.streaming import recording
from clan_model import Detector
from clan_model.core.messages import content_id
from clan_service.inputs.decoding import encode_events
from clan_service.storage.stores.sqlite import SqliteStore
from tests.support.processes import Service

_CALLS = 7


def routes(folder: Path) -> None:
    detector = Detector.load(bundle := bundle_of("casas_month", folder))
    (home, alert), windows = month_old(detector), windows_of("casas_month", detector)
    rows = recording("casas_month").events.tolist()

    def events(at: int, count: int) -> bytes:
        return encode_events([(f"fresh-{count}-{at}", *each[1:]) for each in rows[:count]])

    calls = {
        "`GET /homes`": lambda _: ("GET", "/homes", None),
        "`GET /homes?limit=10000`": lambda _: ("GET", "/homes?limit=10000", None),
        "`GET /homes/{home}`": lambda at: ("GET", f"/homes/fresh-1000-{at}", None),
        "`GET /alerts`": lambda _: ("GET", "/alerts", None),
        "`GET /alerts?home=`": lambda at: ("GET", f"/alerts?home=home-{at}", None),
        "`GET /alerts?state=&home=`": lambda at: ("GET", f"/alerts?state=resolved&home=home-{at}", None),
        "`GET /alerts?attention=true`": lambda _: ("GET", "/alerts?attention=true", None),
        "`GET /alerts/{alert}`": lambda at: ("GET", f"/alerts/{content_id(at)}", None),
        "`POST /alerts/{alert}/acknowledge`": lambda at: ("POST", f"/alerts/{content_id(at)}/acknowledge", None),
        "`POST /alerts/{alert}/teach`": lambda at: ("POST", f"/alerts/{content_id(at)}/teach", b'{"activity": "x"}'),
        "`PATCH /homes/{home}`": lambda at: ("PATCH", f"/homes/home-{at}", b'{"ward": "East"}'),
        "`GET /actions`": lambda _: ("GET", "/actions", None),
        "`GET /metrics`": lambda _: ("GET", "/metrics", None),
        "`GET /models`": lambda _: ("GET", "/models", None),
        "`POST /score`, 100 events": lambda at: ("POST", "/score", b'{"events": %s}' % events(at, 100)),
        "`POST /score`, 1,024 windows": lambda _: ("POST", "/score", many),
        "`DELETE /homes/{home}`": lambda at: ("DELETE", f"/homes/home-{at}", None),
    }
    calls = {
        f"`POST /events`, {count:,}": lambda at, n=count: ("POST", "/events", events(at, n)) for count in (1, 1_000)
    } | calls
    many = msgspec.json.encode({"windows": [{"window": each.astype(float).round(4).tolist()} for each in windows]})
    table = {name: [] for name in calls}
    for homes, alerts in ((10, 100), (10_000, 1_000_000)):
        names, state = [f"home-{at}" for at in range(homes)], folder / f"routes-{homes}"

        async def fill(names=names, state=state, alerts=alerts) -> None:
            (lease,) = await seed(store := SqliteStore(state), names, 1, partial(copy_of, home))
            await seed_alerts(store, lease, names, alert, alerts)
            await store.close()

        asyncio.run(fill())
        with Service([bundle], folder, state=state, clock="event") as service:
            service.ready()
            for name, call in calls.items():
                taken = []
                for method, path, body in map(call, range(_CALLS)):
                    began = time.perf_counter()
                    service.http.request(method, path, content=body).raise_for_status()
                    taken.append(1_000 * (time.perf_counter() - began))
                table[name].append(spread(taken, 1))
    row("route", "ms with 10 homes", "ms with 10,000")
    for name, cells in table.items():
        row(name, *cells)
