"""A source and a sink that are small enough to read as examples."""

import asyncio
from pathlib import Path

from clan_service.inputs import Contents, Message, Source
from clan_service.inputs.decoding import SensorEvent, read_event
from clan_service.outputs import Sink


class FolderSource(Source):
    """Takes each `HOME.txt` that is moved into a folder. A line of it is `TIME SENSOR VALUE`."""

    name = "folder"

    def __init__(self, folder: Path):
        self.folder = folder

    async def run(self, ingest):
        while True:
            for file in sorted(self.folder.glob("*.txt")):
                await ingest(Message(file.read_bytes(), origin=file.name, home=file.stem))
                file.unlink()  # Only now are its events durable.
            await asyncio.sleep(0.1)

    def decode(self, message, zone_for, now_ms):
        lines = [line.split() for line in message.data.decode().splitlines()]
        events = [SensorEvent(message.home, sensor, time, value) for time, sensor, value in lines]
        return Contents([read_event(event, zone_for, now_ms) for event in events], [])


class FileSink(Sink):
    """Appends each message to the file of its topic."""

    name = "files"
    topics = frozenset({"alerts", "activities", "rejected", "events"})

    def __init__(self, folder: Path):
        self.folder = folder

    async def publish(self, batch):
        for topic, _home, body in batch:
            with (self.folder / f"{topic}.jsonl").open("ab") as file:
                file.write(body + b"\n")
