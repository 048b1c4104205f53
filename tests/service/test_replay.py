import asyncio

import pytest

from clan_model import InputError
from clan_model.events import Events
from clan_service.replay import replay
from tests.support.homes import START_MS, answers, by_id, motion, timeline
from tests.support.processes import Service

SECRET = "0123456789abcdef"


async def test_a_replay_waits_for_a_service_that_is_starting_and_stops_at_a_refusal(bundle, detector, tmp_path):
    rows = motion("a", START_MS, 10)
    with Service([bundle], tmp_path, clock="event", tokens=f"hub:ingest+read:{SECRET}") as service:
        assert [step async for step in replay(Events.of(rows), service.url, None, SECRET)] == [(len(rows), 0)]
        service.http.headers["Authorization"] = f"Bearer {SECRET}"
        assert (await asyncio.to_thread(timeline, service, "a")).keys() == by_id(answers(detector, rows).results).keys()
        with pytest.raises(InputError, match="did not take the events: 401"):
            await anext(replay(Events.of(rows), service.url, None, "another-secret-0123"))
