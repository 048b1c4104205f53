"""A service that is stuck says so, and ends itself if it has been told that something will restart it."""

import sys

import httpx
import pytest

from tests.support.processes import Service, wait_for

STUCK = """
import asyncio, time
from clan_cli.main import main
from clan_service import server
from clan_service.core import health
from clan_service.outputs import Sink

class Stuck(Sink):
    name, topics = "stuck", frozenset({{"rejected"}})
    async def publish(self, batch):
        {wait}

server.SINKS = (Stuck,)
health.SLOW_S, health.STALL_S = 2, 4
main()
"""


def get_stuck(service):
    event = {"home": "a", "sensor": "attic", "time": 1e9}
    with pytest.raises(httpx.TimeoutException):
        service.ready().http.post("/events", json=event, timeout=1)


def test_a_stream_that_is_stuck_fails_readiness_then_liveness_and_then_ends_the_process(bundle, tmp_path):
    command = sys.executable, "-c", STUCK.format(wait="await asyncio.sleep(600)")
    with Service([bundle], tmp_path, command, clock="event", exit_after_stall_s=5) as service:
        get_stuck(service)
        wait_for(lambda: "stream" in service.probe("/readyz").json()["problems"].get("progress", ""), "unreadiness")
        wait_for(lambda: "stream" in service.probe("/healthz").json()["problems"], "the stall")
        assert service.process.wait(60) == 1


def test_a_blocked_event_loop_ends_the_process_and_the_log_shows_where(bundle, tmp_path):
    command = sys.executable, "-c", STUCK.format(wait="time.sleep(600)")
    with Service([bundle], tmp_path, command, clock="event", exit_after_stall_s=5) as service:
        get_stuck(service)
        assert service.process.wait(60) == 1
    assert "in publish" in service.log.read_text()
