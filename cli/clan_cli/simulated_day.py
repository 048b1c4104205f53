"""What `clan demo` shows: yesterday in a simulated facility, sped up, and then the present."""

import asyncio
import itertools
import os
import socket
import sys
import tempfile
import webbrowser
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

import httpx
import torch

from clan_cli.terminal import console, show_progress
from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, to_datetime
from clan_model.events import Event, Events
from clan_service.core import Settings, configure_logs, now_ms
from clan_service.replay import replay
from clan_service.server import running, until_signalled
from clan_training.fit import DefaultConfig, TrainOptions, train_bundle
from clan_training.simulation import Facility, simulate, simulate_kit, simulate_watch

_WARDS = {"flat-1": "East", "flat-2": "East", "flat-3": "West", "flat-4": "West", "flat-5": "East", "flat-6": "West"}
_WEARER, _LEAVER, _NEWCOMER = "flat-4", "flat-5", "flat-6"
_TRAINING_DAYS = 10
_WORN_MINUTES = 4
_WORN_AT_MS, _SMOKE_AT_MS = 9 * HOUR_MS, 20 * HOUR_MS
_EXIT_AT_MS, _OUT_MS = 4 * HOUR_MS, 40 * MINUTE_MS
_RULE = {"when": "lasts", "room": "bathroom", "minutes": 45, "ward": "West"}
_ALERTS_PER_DAY = 0.25
_QUICK = DefaultConfig(tower_steps=30, selector_steps=5, head_steps=300, bank_rows=1_024, sample=8_000, days=30)
"""Simulated signals are simple, and need a fraction of the usual training."""


def _simulated(start_ms: int, days: int, seed: int = 0, plant: bool = False) -> dict[str, Facility]:
    """By the name of the bundle. With `plant`, the last day has unusual episodes."""
    flats = simulate(start_ms, days, len(_WARDS), seed, days - 1 if plant else None, spared=3)
    midnights = range(start_ms, start_ms + days * DAY_MS, DAY_MS)
    plan = [label for label in flats.recording.labels if label.home == _WEARER]
    return {
        "simulated-flats": flats,
        "simulated-watch": simulate_watch(_WEARER, [ms + _WORN_AT_MS for ms in midnights], _WORN_MINUTES, seed, plant),
        "simulated-air-kit": simulate_kit(plan, seed, midnights[-1] + _SMOKE_AT_MS if plant else None),
    }


def _mishaps(midnight_ms: int) -> dict[str, list[Event]]:
    """What the rules catch, with no help from a model."""
    smoke_ms, exit_ms = midnight_ms + 18 * HOUR_MS, midnight_ms + _EXIT_AT_MS
    return {
        "night exit": [
            (_LEAVER, "bedroom.bed", exit_ms - MINUTE_MS, "off"),
            (_LEAVER, "hall.front_door", exit_ms, None),
            (_LEAVER, "hall.front_door", exit_ms + _OUT_MS, None),
            (_LEAVER, "bedroom.bed", exit_ms + _OUT_MS + MINUTE_MS, "on"),
        ],
        "low battery": [("flat-1", "hall.motion_battery", midnight_ms + 8 * HOUR_MS, 9.0)],
        "smoke alarm": [
            ("flat-2", "kitchen.smoke", smoke_ms, "on"),
            ("flat-2", "kitchen.smoke", smoke_ms + 6 * MINUTE_MS, "off"),
        ],
    }


class _Story:
    """Ordinary days to learn from, then yesterday with its planted episodes, then ordinary days again."""

    def __init__(self) -> None:
        self.watched_ms = (now_ms() // DAY_MS - 1) * DAY_MS
        self.parts = _simulated(self.watched_ms - _TRAINING_DAYS * DAY_MS, _TRAINING_DAYS + 1, plant=True)
        self.mishaps = _mishaps(self.watched_ms)
        console().print(
            f"All data here is simulated: {len(_WARDS)} flats, a watch and an air-quality kit. "
            f"{_NEWCOMER} is new, and the others have {_TRAINING_DAYS} ordinary days to learn from."
        )

    def train(self, folder: Path, device: str) -> list[Path]:
        torch.set_num_threads(1)  # Models this small gain little from more, and lose much on a busy machine.
        for name, part in self.parts.items():
            past = part.recording.between(None, self.watched_ms)
            homes = past.events.home
            if _NEWCOMER in homes.names:
                past = replace(past, events=past.events.take(homes.codes != homes.names.index(_NEWCOMER)))
            options = TrainOptions(name, alerts_per_day=_ALERTS_PER_DAY, config=_QUICK, device=device)
            bundle = train_bundle(past, options, show_progress).bundle
            bundle.save(folder / name)
            console().print(
                f"Trained {name} ({bundle.manifest.layout.modality}): {', '.join(bundle.manifest.activities)}"
            )
        return [folder / name for name in self.parts]

    async def stream(self, url: str, speed: float, stay: bool, token: str | None = None) -> AsyncIterator[None]:
        """Yields after each batch that it sends."""
        say = console().print
        say("\nPlanted in yesterday, and never seen in training:")
        planted = [label for part in self.parts.values() for label in part.planted]
        lines = [(label.start_ms, label.home, label.activity.replace("_", " ").lower()) for label in planted]
        lines += [(time_ms, home, what) for what, ((home, _, time_ms, _), *_) in self.mishaps.items()]
        for time_ms, home, what in sorted(lines):
            say(f"  {to_datetime(time_ms):%H:%M}  {home}  {what}")
        say(f"\nStreaming it at {speed:g} times real time.\n")
        async for _ in replay(_with_mishaps(_merged(self.parts, self.watched_ms), self.mishaps), url, speed, token):
            yield
        say("\nThe simulated day is over." + (" Catching up with the present; press Ctrl-C to stop." if stay else ""))
        for day_ms in itertools.count(self.watched_ms + DAY_MS, DAY_MS) if stay else ():
            events = _merged(_simulated(day_ms, 1, seed=day_ms), day_ms)
            while len(events):
                await asyncio.sleep(max(0, int(events.time_ms[0]) - now_ms()) / SECOND_MS)
                # A past stretch is sped up. One that the clock has only just reached is too short to be.
                due = events.time_ms <= now_ms()
                async for _ in replay(events.take(due), url, speed, token):
                    yield
                events = events.take(~due)


def _with_mishaps(events: Events, mishaps: dict[str, list[Event]]) -> Events:
    """Nothing moves in the flat whose resident is out."""
    left_ms, back_ms = mishaps["night exit"][0][2], mishaps["night exit"][-1][2]
    rows = [row for row in events.tolist() if row[0] != _LEAVER or not left_ms <= row[2] <= back_ms]
    return Events.of(sorted(itertools.chain(rows, *mishaps.values()), key=lambda row: row[2]))


def _merged(parts: dict[str, Facility], start_ms: int) -> Events:
    rows = [row for part in parts.values() for row in part.recording.between(start_ms, None).events.tolist()]
    return Events.of(sorted(rows, key=lambda row: row[2]))


def save_bundles(folder: Path, device: str) -> None:
    _Story().train(folder, device)


def run_feed(url: str, speed: float, stay: bool, token: str | None) -> None:
    async def feed() -> None:
        async for _ in _Story().stream(url, speed, stay, token):
            pass

    asyncio.run(feed())


def run_demo(port: int, speed: float, stay: bool, browser: bool, device: str) -> None:
    story = _Story()
    with tempfile.TemporaryDirectory(prefix="clan-demo-") as scratch:
        bundles = story.train(Path(scratch), device)
        configure_logs("warning")
        # Built without the environment, so that simulated alerts can never reach a real facility's Kafka.
        settings = Settings.model_construct(
            port=_free(port), state=Path(scratch, "state"), clock="event", device=device
        )

        async def serve() -> None:
            async with running(bundles, settings) as url:
                console().print(f"\nThe console is at {url}", style="bold")
                # With no desktop, a text browser would take over the terminal.
                if browser and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
                    await asyncio.to_thread(webbrowser.open, url)
                tasks = map(asyncio.create_task, [_narrate(url, story.stream(url, speed, stay)), until_signalled()])
                done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for task in pending:
                    task.cancel()
                done.pop().result()

        asyncio.run(serve())


def _free(port: int) -> int:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return 0
    return port


async def _narrate(url: str, batches: AsyncIterator[None]) -> None:
    """Gives each home its ward as it appears, and prints the alerts."""
    say, shown, unplaced = console().print, set[str](), dict(_WARDS)
    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as client:
        await client.post("/rules", json=_RULE)
        async for _ in batches:
            for home, ward in list(unplaced.items()):
                if (await client.patch(f"/homes/{home}", json={"ward": ward})).is_success:
                    del unplaced[home]
            for alert in reversed((await client.get("/alerts")).json()["alerts"]):
                if alert["id"] not in shown and alert["state"] == "open":
                    say(f"{'WORSE' if alert['escalated_at'] else 'ALERT'}  {alert['summary']}", style="bold red")
                elif alert["id"] not in shown:
                    say(f"{alert['state']} in {alert['home']} at {alert['time'][11:16]}", style="dim")
                shown.add(alert["id"])
