"""The bundles that the service has trained: a folder for each, and one ledger that says which is in use.

Replacing the ledger is the one step that changes anything, so a crash leaves the old bundle in use, or the new.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta, Struct

from clan_model.core import SECOND_MS, InputError, to_datetime
from clan_model.engine import Figures
from clan_service.core.clock import now_ms
from clan_service.core.files import locked, replace_durably
from clan_service.core.settings import Settings

NOTICE_MS = 3 * SECOND_MS
"""A change takes effect this long after it is written, so that every worker can load the bundle first."""

_ASKED = "it was asked to"
_KEPT_BUNDLES = 3
_KEPT_DECISIONS = 20


class Decision(Struct):
    """It names no home."""

    time: datetime
    outcome: Literal["adopted", "refused", "failed", "went_back"]
    cause: Annotated[str, Meta(description="Why the service trained.")]
    reason: str
    version: str | None = None
    homes: int = 0
    days: Annotated[float, Meta(description="Learnt from, summed over the homes.")] = 0
    tried_days: Annotated[float, Meta(description="Replayed, and not learnt from.")] = 0
    candidate: Figures | None = None
    present: Figures | None = None


class OwnBundle(Struct):
    version: str
    base: str
    """The version of what it succeeds. A user who gives another bundle gets that one."""
    homes: list[str]
    is_erased: bool = False
    """It held a deleted home's windows. Workers that have it in memory use it until the next training has ended."""


class HomeSnapshot(Struct):
    """A home as it was when the service last trained."""

    days_seen: int
    archived_days: int
    settings: str
    """A digest of its zone and its corrections to the sensor map."""
    sensors: int
    lessons: int
    level: float
    new_sensor_day: int | None = None
    """Its `days_seen` when a further sensor was first heard."""


class TrainingRun(Struct):
    name: str
    cause: str
    homes: list[str]
    attempt: int


class Ledger(Struct):
    format: Literal[1] = 1
    kept: list[OwnBundle] = []
    """The last is in use."""
    from_ms: int = 0
    decisions: list[Decision] = []
    snapshots: dict[str, HomeSnapshot] = {}
    run: TrainingRun | None = None
    wanted: str | None = None
    """A cause to train at once."""

    def in_use(self, base: str) -> OwnBundle | None:
        return next((each for each in self.kept[-1:] if each.base == base), None)

    def change_to(self, kept: list[OwnBundle]) -> None:
        if kept[-1:] != self.kept[-1:]:
            self.from_ms = now_ms() + NOTICE_MS
        self.kept = kept[-_KEPT_BUNDLES:]

    def record(self, decision: Decision) -> None:
        self.decisions = [decision, *self.decisions][:_KEPT_DECISIONS]


class Library:
    def __init__(self, folder: Path) -> None:
        self.folder, self._ledger = folder, folder / "ledger.json"

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.state / "models")

    def read(self) -> Ledger:
        try:
            return msgspec.json.decode(self._ledger.read_bytes(), type=Ledger)
        except (FileNotFoundError, NotADirectoryError):
            return Ledger()
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{self._ledger} is damaged ({error}); delete its folder to train afresh") from None

    @contextmanager
    def editing(self) -> Iterator[Ledger]:
        """Afterwards, the folders that the ledger does not name are gone."""
        with locked(self.folder / ".lock"):
            yield (ledger := self.read())
            with replace_durably(self._ledger) as draft:
                draft.write(msgspec.json.format(msgspec.json.encode(ledger)))
            named = {each.version for each in ledger.kept if not each.is_erased} | {ledger.run and ledger.run.name}
            for folder in self.folder.iterdir():
                if folder.is_dir() and folder.name not in named:
                    with suppress(FileNotFoundError):
                        shutil.rmtree(folder)

    def erase(self, is_gone: Callable[[str], bool]) -> None:
        """A bundle holds real windows of its homes, so it goes with any of them."""
        if not self._ledger.exists():
            return
        with self.editing() as ledger:
            if ledger.run and any(map(is_gone, ledger.run.homes)):
                ledger.wanted, ledger.run = ledger.run.cause, None
            ledger.snapshots = {home: each for home, each in ledger.snapshots.items() if not is_gone(home)}
            kept = [each for each in ledger.kept if not any(map(is_gone, each.homes))]
            for last in ledger.kept[-1:]:
                if last not in kept and (others := [home for home in last.homes if not is_gone(home)]):
                    kept.append(OwnBundle(last.version, last.base, others, is_erased=True))
                    ledger.wanted = "a home was deleted or reset"
            ledger.kept = kept

    def ask(self) -> None:
        with self.editing() as ledger:
            ledger.wanted = None if ledger.run else _ASKED

    def go_back(self, base: str, by: str | None) -> None:
        with self.editing() as ledger:
            if not (dropped := ledger.in_use(base)):
                raise InputError("models: none that the service trained is in use, so there is nothing to go back from")
            ledger.change_to(ledger.kept[:-1])
            reason = f"{by or 'Someone'} went back from this bundle."
            ledger.record(Decision(to_datetime(now_ms()), "went_back", _ASKED, reason, dropped.version))
