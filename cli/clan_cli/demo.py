"""`clan demo`."""

import asyncio
import socket
import tempfile
from pathlib import Path

import httpx

from clan_cli.terminal import console, show_progress
from clan_cli.training import show_summary
from clan_model.events import Events
from clan_model.times import DAY_MS, to_datetime
from clan_service.logs import configure_logs
from clan_service.replay import replay
from clan_service.server import running, until_signalled
from clan_service.settings import Settings
from clan_service.wall import now_ms
from clan_training.fitting import TrainOptions, train
from clan_training.simulation import simulate

_FLATS = 3
_TRAINING_DAYS = 10
_ALERTS_PER_DAY = 0.25


def run_demo(port: int, speed: float, stay: bool) -> None:
    say = console().print
    say(f"All data here is simulated: {_FLATS} flats, {_TRAINING_DAYS} ordinary days to learn from, then one to watch.")
    watched_ms = (now_ms() // DAY_MS - 1) * DAY_MS
    start_ms = watched_ms - _TRAINING_DAYS * DAY_MS
    facility = simulate(start_ms, _TRAINING_DAYS + 1, _FLATS, plant_on_day=_TRAINING_DAYS)
    options = TrainOptions("demo", alerts_per_day=_ALERTS_PER_DAY)
    bundle = train(facility.recording.between(None, watched_ms), options, show_progress).bundle
    show_summary(bundle.manifest)
    say("\nPlanted in the watched day, and never seen in training:")
    for label in facility.planted:
        say(f"  {to_datetime(label.start_ms):%H:%M}  {label.home}  {label.activity.replace('_', ' ').lower()}")

    configure_logs("warning")
    with tempfile.TemporaryDirectory(prefix="clan-demo-") as scratch:
        bundle.save(Path(scratch, "demo"))
        # Built without the environment, so that simulated alerts can never reach a real facility's Kafka.
        settings = Settings.model_construct(port=_free(port), state=Path(scratch, "state"), clock="event")
        asyncio.run(
            _watch(
                Path(scratch, "demo"),
                settings,
                facility.recording.between(watched_ms, None).events,
                speed,
                stay,
            )
        )


def _free(port: int) -> int:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return 0
    return port


async def _watch(bundle: Path, settings: Settings, events: Events, speed: float, stay: bool) -> None:
    say, shown = console().print, set[str]()
    async with running([bundle], settings) as url, httpx.AsyncClient(base_url=url, trust_env=False) as client:
        say(f"\nServing at {url} (see /docs, /homes and /alerts). Streaming the day at {speed:g} times real time.\n")
        async for _ in replay(events, url, speed):
            for alert in reversed((await client.get("/alerts")).json()["alerts"]):
                if alert["id"] not in shown and alert["state"] == "open":
                    say(f"ALERT  {alert['summary']}", style="bold red")
                elif alert["id"] not in shown:
                    say(f"{alert['state']} in {alert['home']} at {alert['time'][11:16]}", style="dim")
                shown.add(alert["id"])
        say("\nThe simulated day is over." + f" Still serving at {url}; press Ctrl-C to stop." * stay)
        if stay:
            await until_signalled()
