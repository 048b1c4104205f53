import pytest

from clan_model.core.times import DAY_MS, HOUR_MS
from clan_model.events.events import Events
from clan_training.data.recording import Recording
from clan_training.simulation.devices import simulate_kit, simulate_watch
from tests.support.homes import START_MS


@pytest.fixture(scope="session")
def wearers():
    """Four simulated people who wear a watch for three minutes, and each fall once."""
    own = [simulate_watch(f"p{seed}", [START_MS + HOUR_MS], 3, seed, fall=True).recording for seed in range(4)]
    events = sorted((event for each in own for event in each.events.tolist()), key=lambda event: event[2])
    return Recording(Events.of(events), [label for each in own for label in each.labels])


@pytest.fixture(scope="session")
def kit_days(facility):
    """A simulated kit: three days to learn from, and then one with smoke in the air at noon."""
    plan = [label for label in facility.recording.between(None, START_MS + 4 * DAY_MS).labels if label.home == "flat-1"]
    recording = simulate_kit(plan, smoke_ms=START_MS + 3 * DAY_MS + 12 * HOUR_MS).recording
    return recording.between(None, START_MS + 3 * DAY_MS), recording.between(START_MS + 3 * DAY_MS, None)
