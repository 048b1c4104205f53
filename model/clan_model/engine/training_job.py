"""What a service asks of the process that trains for it, and what that answers."""

from typing import Annotated

from msgspec import Meta, Struct

from clan_model.core.times import Span
from clan_model.events.sensor_map import SensorRow


class TrainingHome(Struct):
    """One home of a job."""

    name: str
    timezone: str
    level: float
    """Its own threshold, which it will keep."""
    tried_ms: int
    """Its events from then on are for the trial, and are not learnt from."""
    excused: list[Span]
    """Silenced times, and those in which a rule had an alert open."""
    novel: list[Span]
    """Novel episodes that nobody taught."""


class TrainingJob(Struct):
    name: str
    timezone: str
    alerts_per_day: float
    device: str
    homes: list[TrainingHome]
    sensors: list[SensorRow]
    events: bytes
    """Parquet, with the archive's columns."""
    present: str | None
    """The folder of the bundle to try beside the candidate."""
    out: str


class Figures(Struct):
    """Of one bundle, on the days that the candidate has not seen."""

    alerts_per_day: Annotated[float, Meta(description="For each home, charged as the budget charges them.")]
    caught: int
    planted: int


class TrainingResult(Struct):
    is_fit: bool
    reason: str
    version: str | None = None
    homes: list[str] = []
    """Those that had enough ordinary days."""
    days: float = 0
    tried_days: float = 0
    candidate: Figures | None = None
    present: Figures | None = None
