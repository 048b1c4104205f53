from pathlib import Path

import msgspec
import pytest

from clan_model import Detector, InputError
from clan_model.core.times import HOUR_MS
from clan_model.events import OwnSensors, SensorRow
from clan_model.scoring import ModelRegistry
from clan_service.http.score_bodies import decode_score_body, homes_with_events, read_score_body
from tests.support.homes import START_MS, motion

REGISTRY = ModelRegistry(
    [Detector.load(Path(__file__).parents[1] / "fixtures/bundles/format-2/ambient-rooms/bundle", "cpu")]
)


def body_of(sensor):
    rows = motion("flat", START_MS + 12 * HOUR_MS, 5, sensor)
    events = [{"home": home, "sensor": name, "time": time / 1_000, "value": value} for home, name, time, value in rows]
    return decode_score_body(msgspec.json.encode({"home": "flat", "events": events}))


def test_events_to_score_are_read_by_the_homes_map_and_give_a_plain_activity():
    with pytest.raises(InputError, match="knows none"):
        read_score_body(body_of("s1"), REGISTRY, {})
    assert homes_with_events(body_of("s1")) == {"flat"}
    corrected = read_score_body(body_of("s1"), REGISTRY, {"flat": OwnSensors((SensorRow("s1", "kitchen"),))})
    guessed = read_score_body(body_of("Kitchen PIR"), REGISTRY, {})
    assert (corrected.window == guessed.window).all() and corrected.window[0, :-2].any()
    assert corrected.plain_activity == ("Kitchen", 0.9)
