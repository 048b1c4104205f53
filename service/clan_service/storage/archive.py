"""The archive's Parquet files, which all workers share.

| path | holds |
| --- | --- |
| `recent/DAY.N.parquet` | all homes' latest events, so that a write costs the same however many homes there are |
| `FOLDER/DAY.parquet` | one home's, once the day is over or `recent` is large |

DAY is the UTC date on which they were stored. Events move only from the first to the second, and are written there
before they are removed here. So a crash may leave repeats, which readers drop, and loses nothing.
"""

import secrets
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from math import inf
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import structlog

from clan_model.core import DAY_MS, content_id, to_datetime
from clan_model.events import ARCHIVE_MARK
from clan_service.core.errors import Unavailable
from clan_service.core.files import replace_durably
from clan_service.core.health import cause_of
from clan_service.core.settings import Settings

COLUMNS = pl.Schema(
    {"home": pl.String(), "sensor": pl.String(), "time": pl.Datetime("ms", "UTC"), "value": pl.String()}
)

_RECENT = "recent"
_PART_EVENTS = 100_000
_MOST_PARTS = 40
_RESERVE_BYTES = 2**29
"""The archive leaves this much of its disk free, or a fifth of a small one, since the store may be on it too."""
_MEASURING_SHARE = 0.01

log = structlog.get_logger(__name__)


def folder_name(home: str) -> str:
    """A home's name may not fit in a path."""
    return content_id("archive", home)


def tidied(events: pl.DataFrame) -> pl.DataFrame:
    """In time order, with no repeats. Events with one time stamp stay in their order of arrival."""
    events = events.sort("time", maintain_order=True)
    # Comparing whole rows costs more than writing them, and only rows with one time stamp can be repeats.
    is_tied = np.diff(events["time"].to_physical().to_numpy()) == 0
    if not is_tied.any():
        return events
    tied = np.flatnonzero(np.append(is_tied, False) | np.append(False, is_tied))
    is_kept = np.ones(len(events), bool)
    is_kept[tied] = events[tied].to_struct().is_first_distinct().to_numpy()
    return events.filter(is_kept)


def _day_of(file: Path) -> date:
    return date.fromisoformat(file.name.partition(".")[0])


def _read(file: Path) -> pl.DataFrame:
    """Nothing, if it has just been moved on, has expired or is damaged."""
    try:
        return pl.read_parquet(file.read_bytes())
    except FileNotFoundError:
        return COLUMNS.to_frame()
    except pl.exceptions.PolarsError as error:
        log.error("a file of the archive is damaged, and is passed over", file=str(file), cause=cause_of(error))
        return COLUMNS.to_frame()


def _write(file: Path, events: pl.DataFrame) -> None:
    with replace_durably(file) as draft:
        events.write_parquet(draft, statistics=False, metadata=ARCHIVE_MARK)


class Archive:
    """Whoever changes it holds `lock`."""

    def __init__(self, folder: Path, days: float, most_bytes: int) -> None:
        self.folder, self.days, self.most_bytes = folder, days, most_bytes
        self.lock = folder.with_suffix(".lock")
        self._size, self._measure_at = 0, 0.0

    @classmethod
    def of(cls, settings: Settings) -> Self:
        days = min(settings.retention_days, inf if settings.archive_days is None else settings.archive_days)
        return cls(settings.state / "archive", days, round(settings.archive_gb * 1e9))

    def _files(self, folder: str) -> list[Path]:
        return sorted(self.folder.glob(f"{folder}/????-??-??*.parquet"))

    def identity(self) -> str:
        """The same for all workers that share the folder."""
        if not self.lock.stat().st_size:
            self.lock.write_text(secrets.token_hex(8))
        return self.lock.read_text()

    def check_room(self) -> None:
        disk = shutil.disk_usage(self.folder.parent)
        if disk.free < min(_RESERVE_BYTES, disk.total // 5):
            raise Unavailable("the disk is nearly full")

    def add(self, events: pl.DataFrame, now_ms: int) -> int:
        """Gives the archive's size."""
        day = to_datetime(now_ms).date()
        parts = [file for file in self._files(_RECENT) if _day_of(file) == day]
        last = _read(parts[-1]) if parts else None
        if last is not None and last.height < _PART_EVENTS:
            file, events, before = parts[-1], pl.concat([last, events]), parts[-1].stat().st_size
        else:
            number = int(parts[-1].suffixes[0][1:]) + 1 if parts else 0
            file, before = self.folder / _RECENT / f"{day}.{number:04d}.parquet", 0
        _write(file, events)
        self._size += file.stat().st_size - before
        return self._size

    def sort_by_home(self, now_ms: int) -> None:
        recent = self._files(_RECENT)
        for day in sorted(set(map(_day_of, recent))):
            parts = [file for file in recent if _day_of(file) == day]
            if day < to_datetime(now_ms).date() or len(parts) >= _MOST_PARTS:
                for (home,), own in pl.concat(map(_read, parts)).partition_by("home", as_dict=True).items():
                    file = self.folder / folder_name(str(home)) / f"{day}.parquet"
                    _write(file, tidied(pl.concat([_read(file), own]) if file.exists() else own))
                for file in parts:
                    file.unlink()

    def erase(self, folders: Collection[str]) -> None:
        """Takes each home's `folder_name`."""
        for name in folders:
            with suppress(FileNotFoundError):
                shutil.rmtree(self.folder / name)
        for draft in self.folder.glob(f"{_RECENT}/.*"):
            draft.unlink()
        for file in self._files(_RECENT):
            events = _read(file)
            if events.is_empty():
                file.unlink(missing_ok=True)
            elif gone := [home for home in events["home"].unique() if folder_name(home) in folders]:
                try:
                    _write(file, events.filter(~pl.col("home").is_in(gone)))
                except OSError:  # With no room for a copy, other homes lose these events too.
                    file.unlink()

    def trim(self, now_ms: int) -> int:
        """Removes what is too old, then the oldest of what is too much. Gives the bytes that are left.

        That looks at every file, so a large archive is trimmed less often.
        """
        if (began := time.monotonic()) < self._measure_at:
            return self._size
        sizes = {file: file.stat().st_size for file in sorted(self._files("*"), key=_day_of)}
        self._size, expired = sum(sizes.values()), to_datetime(now_ms - round(self.days * DAY_MS)).date()
        for file, size in sizes.items():
            if _day_of(file) > expired and self._size <= self.most_bytes:
                break
            file.unlink()
            self._size -= size
            with suppress(OSError):  # It has later days.
                file.parent.rmdir()
        self._measure_at = began + (time.monotonic() - began) / _MEASURING_SHARE
        return self._size

    def read(self, home: str) -> Iterator[pl.DataFrame]:
        """Each file that may hold its events, the last stored first. It needs no lock."""
        for folder in (_RECENT, folder_name(home)):
            yield from map(_read, reversed(self._files(folder)))
