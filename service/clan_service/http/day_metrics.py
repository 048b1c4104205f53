"""Each home's last whole day, for the metrics. Working it out takes milliseconds, so it is kept between scrapes."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from clan_model.care import measures_of
from clan_service.storage.days import find_recent
from clan_service.storage.stores.base import Store
from clan_service.storage.views import HomeView

_READ_AT_ONCE = 50
_KEPT_FOR = timedelta(minutes=30)
"""Of the home's own time."""


class LastDays:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._read: dict[str, tuple[datetime, dict[str, int]]] = {}

    def of(self, home: str) -> dict[str, int]:
        return self._read[home][1] if home in self._read else {}

    async def refresh(self, homes: Sequence[HomeView]) -> None:
        """Forgets any other home, and one that has been reset."""
        reached = {home.home: home.last_window for home in homes if home.last_window}
        self._read = {name: each for name, each in self._read.items() if name in reached}
        due = [name for name in reached if name not in self._read]
        due += [name for name, (time, _) in self._read.items() if abs(reached[name] - time) >= _KEPT_FOR]
        for name in due[:_READ_AT_ONCE]:
            whole = [row for row in await find_recent(self._store, name) if row.is_complete]
            self._read[name] = reached[name], measures_of(whole[-1]) if whole else {}
