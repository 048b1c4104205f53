"""Small simulated inputs, and the engine's answers to them."""

import msgspec

from clan_model.core.times import DAY_MS
from clan_model.engine import dump_facility, dump_profile, dump_state, load_facility, load_home
from clan_model.engine.engine import Engine
from clan_model.engine.output import Output
from clan_model.events.events import Events
from clan_model.scoring.registry import ModelRegistry
from clan_model.windows.watermark import Timing
from clan_service.inputs.decoding import encode_events
from clan_training.data.recording import Recording
from clan_training.fit.config import DefaultConfig
from clan_training.simulation.devices import simulate_watch

START_MS = 1_736_121_600_000  # 2025-01-06, midnight in London.
WATCHED_MS = START_MS + 5 * DAY_MS
NOW_MS = START_MS + 300 * DAY_MS
QUICK = DefaultConfig(tower_steps=20, selector_steps=5, head_steps=150, bank_rows=1_024, sample=6_000)


def falling_wearers():
    """Four people, each of whom falls once."""
    each = [simulate_watch(f"wearer-{seed}", [START_MS], 3, seed, fall=True).recording for seed in range(4)]
    rows = sorted((row for own in each for row in own.events.tolist()), key=lambda row: row[2])
    return Recording(Events.of(rows), [label for own in each for label in own.labels], modality="wearable")


def drain(engine, output=None):
    output = output or Output()
    while True:
        more = engine.collect()
        output.results += more.results
        output.alerts += more.alerts
        output.days += more.days
        output.evidence += more.evidence
        output.rejections += more.rejections
        for error in more.failed.values():
            raise error
        if not engine.busy:
            return output


def new_engine(*detectors, live=False, **options):
    return Engine(ModelRegistry(detectors), Timing(live=live), **options)


def restored(engine, **options):
    """A new engine from what this one would save. `options` are the score, if it is not the model's, and the like."""
    fresh = Engine(engine.registry, engine.timing, **options)
    fresh.facility = load_facility(dump_facility(engine.facility))
    for home in engine.homes.values():
        fresh.restore(load_home(dump_state(home), dump_profile(home.profile)))
    return fresh


def answers(detector, events):
    engine = new_engine(detector)
    engine.feed(events if isinstance(events, Events) else Events.of(events), NOW_MS)
    return drain(engine)


def by_id(messages):
    """As a JSON reader would see them."""
    return {message["id"]: message for message in msgspec.json.decode(msgspec.json.encode(messages))}


def motion(home, start_ms, minutes, sensor="kitchen.motion", every_ms=20_000):
    times = range(start_ms, start_ms + minutes * 60_000, every_ms)
    return [event for time in times for event in ((home, sensor, time, "on"), (home, sensor, time + 4_000, "off"))]


def renamed(events, home, to):
    return [(to, *row[1:]) for row in events.tolist() if row[0] == home]


def post(service, rows, **options):
    return service.http.post("/events", content=encode_events(rows), **options)


def timeline(service, home):
    return by_id(service.http.get(f"/homes/{home}", params={"windows": 20_000}).json().get("timeline", []))


def assert_same(found, expected):
    """Messages by id agree, with scores within rounding. `found` may have fewer fields."""
    assert found.keys() == expected.keys()
    for name, message in found.items():
        for field, value in message.items():
            if field in ("novelty", "confidence") and value is not None:
                assert abs(value - expected[name][field]) < 1e-3
            elif field != "sensors":
                assert value == expected[name][field]
