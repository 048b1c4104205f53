"""Metrics of homes and alerts, read from the store at each scrape, so that a home's series go when it does."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from prometheus_client.core import GaugeMetricFamily, Metric

from clan_model.core import MINUTE_MS, Alert, to_ms
from clan_service.core.clock import now_ms
from clan_service.core.errors import Unavailable
from clan_service.http.day_metrics import LastDays
from clan_service.storage import queries
from clan_service.storage.stores.base import Store
from clan_service.storage.views import HomeView

MAX_HOMES = 500
MAX_ALERTS = 500
MAX_WARDS = 100
OTHER_WARDS = "(other)"
HOLD_MS = 5 * MINUTE_MS
"""An episode is reported for at least this long, even one that began and ended between two scrapes."""

_PAGE = 1_000
_ALERTS_READ = 5_000
_TIMEOUT_S = 4
_REST = 20
"""Homes are not read again for this many times as long as it took to read them."""


def _gauge(name: str, meaning: str, labels: str, rows: Iterable[tuple[tuple[str, ...], float | None]]) -> Metric:
    family = GaugeMetricFamily(f"clan_{name}", meaning, labels=labels.split())
    for values, value in rows:
        if value is not None:
            family.add_metric(values, value)
    return family


def _is_handled(alert: Alert) -> bool:
    return bool(alert.acknowledged_at or alert.outcome)


def _wait_s(alert: Alert) -> float:
    """From when it asked, or asked again, until a carer answered."""
    assert alert.acknowledged_at
    return max(0.0, (alert.acknowledged_at - (alert.escalated_at or alert.start)).total_seconds())


class CareMetrics:
    """A Prometheus collector. While the store is away it repeats what it last read, so no alert seems to end."""

    def __init__(self, store: Store) -> None:
        self._store, self._reading = store, asyncio.Lock()
        self._is_fresh = False
        self._homes: list[HomeView] = []
        self._homes_due = 0.0
        self._alerts: list[Alert] = []
        self._days = LastDays(store)
        self._answered: list[Alert] = []
        self._attention: set[str] = set()
        self._noticed_ms: dict[str, int] = {}
        self._news_ms = now_ms() - HOLD_MS
        """An older message that comes into view, at the start or when newer ones are deleted, is not news."""

    async def read(self) -> None:
        try:
            async with asyncio.timeout(_TIMEOUT_S), self._reading:
                await self._read_alerts()
                if time.monotonic() >= self._homes_due:
                    await self._read_homes()
                await self._days.refresh(self._worst_homes())
            self._is_fresh = True
        except (Unavailable, TimeoutError):
            self._is_fresh = False

    async def _read_homes(self) -> None:
        began, page = time.monotonic(), await queries.list_homes(self._store, "", _PAGE)
        homes = page.homes
        while page.next:
            page = await queries.list_homes(self._store, page.next, _PAGE)
            homes += page.homes
        self._homes, self._homes_due = homes, began + _REST * (time.monotonic() - began)

    async def _read_alerts(self) -> None:
        messages = (await queries.list_alerts(self._store, "", None, "", _PAGE)).alerts
        attention = (await queries.list_alerts(self._store, "", None, "", _ALERTS_READ, attention=True)).alerts
        now, news = now_ms(), {each.alert for each in messages if to_ms(each.time) >= self._news_ms}
        names = (alert.alert for alert in (*messages, *attention))
        self._noticed_ms = {name: self._noticed_ms.get(name, now if name in news else 0) for name in names}
        self._news_ms = to_ms(messages[-1].time) if len(messages) == _PAGE else 0
        latest = {alert.alert: alert for alert in messages[::-1]}.values()
        self._answered = [alert for alert in latest if alert.acknowledged_at and not alert.delayed]
        self._attention = {alert.alert for alert in attention}
        recent = [name for name, at in self._noticed_ms.items() if now - at < HOLD_MS and name not in self._attention]
        self._alerts = attention + await queries.find_alerts(self._store, recent)

    def collect(self) -> Iterator[Metric]:
        yield _gauge("care_up", "1 if this scrape could read the store.", "", [((), self._is_fresh)])
        omitted = {
            "homes": len(self._homes) - MAX_HOMES,
            "alerts": sum(not _is_handled(a) for a in self._alerts) - MAX_ALERTS,
        }
        rows = [((what,), max(0, count)) for what, count in omitted.items()]
        yield _gauge("care_omitted", "Homes, and unhandled alerts, past the limit on series.", "what", rows)
        yield from self._of_wards()
        yield from self._of_homes()
        yield self._of_alerts()

    def _of_wards(self) -> Iterator[Metric]:
        named = {ward for ward, _ in Counter(home.ward or "" for home in self._homes).most_common(MAX_WARDS)}

        def label(ward: str | None) -> str:
            return ward or "" if not ward or ward in named else OTHER_WARDS

        def tally(keys: Iterable[tuple[str, str]], *kinds: str) -> Counter[tuple[str, str]]:
            counts = Counter({(ward, kind): 0 for ward in named for kind in kinds})
            counts.update(keys)
            return counts

        homes = tally(((label(home.ward), home.status) for home in self._homes), "learning", "watching")
        yield _gauge("ward_homes", "Homes in the whole facility.", "ward status", homes.items())
        listed = (alert for alert in self._alerts if alert.alert in self._attention)
        alerts = tally(((label(alert.ward), alert.severity) for alert in listed), "warning", "urgent")
        yield _gauge("ward_alerts", "Episodes that need attention.", "ward severity", alerts.items())
        kinds = Counter((alert.kind, alert.severity) for alert in self._alerts if alert.alert in self._attention)
        yield _gauge("kind_alerts", "Episodes that need attention.", "kind severity", kinds.items())
        waits: dict[tuple[str, str], list[float]] = {}
        for alert in self._answered:
            waits.setdefault((label(alert.ward), alert.severity), []).append(_wait_s(alert))
        counts = ((labels, len(own)) for labels, own in waits.items())
        yield _gauge("acknowledged_alerts", f"Episodes among the last {_PAGE} messages.", "ward severity", counts)
        quantiles = (
            ((*labels, str(share)), float(np.quantile(own, share)))
            for labels, own in waits.items()
            for share in (0.5, 0.9)
        )
        yield _gauge("acknowledge_seconds", "How long those waited for an answer.", "ward severity quantile", quantiles)
        ratios = [home.threshold for home in self._homes]
        rows = [((str(share),), float(np.quantile(ratios, share))) for share in (0.1, 0.5, 0.9) if ratios]
        yield _gauge("threshold_ratio", "Homes' thresholds as multiples of the bundle's.", "quantile", rows)

    def _worst_homes(self) -> list[HomeView]:
        return sorted(self._homes, key=lambda home: (home.severity != "urgent", home.severity is None))[:MAX_HOMES]

    def _of_homes(self) -> Iterator[Metric]:
        worst = self._worst_homes()
        homes = {(home.home, home.ward or ""): home for home in worst}
        for name, meaning, values in (
            ("novelty", "Of the latest window; 1 is the threshold.", [home.novelty for home in worst]),
            ("open_alerts", "Episodes that are going on.", [len(home.open_alerts) for home in worst]),
            ("silenced", "1 during a silence.", [bool(home.silences) for home in worst]),
            (
                "last_event_timestamp_seconds",
                "The time of the newest event.",
                [home.last_event.timestamp() if home.last_event else None for home in worst],
            ),
        ):
            yield _gauge(f"home_{name}", meaning, "home ward", zip(homes, values, strict=True))
        rows = (((*labels, home.activity), 1) for labels, home in homes.items() if home.activity)
        yield _gauge("home_activity", "1 for the current activity.", "home ward activity", rows)
        days = (((*labels, name), value) for labels in homes for name, value in self._days.of(labels[0]).items())
        meaning = "Of the last whole day. A time is in minutes from its midnight."
        yield _gauge("home_day", meaning, "home ward measure", days)

    def _of_alerts(self) -> Metric:
        worst = sorted(self._alerts, key=lambda alert: (_is_handled(alert), alert.severity != "urgent"))[:MAX_ALERTS]
        rows = (
            (
                a.alert,
                a.home,
                a.ward or "",
                a.room or "",
                a.kind,
                a.severity,
                "yes" if _is_handled(a) else "no",
                a.summary,
            )
            for a in worst
        )
        return _gauge(
            "alert_info",
            "Episodes that need attention, or that began in the last five minutes.",
            "alert home ward room kind severity handled summary",
            ((row, 1) for row in rows),
        )
