"""What an engine knows of the whole facility: outages of many homes, and the service's own downtime."""

from msgspec import field

from clan_model.alerts.census import HEARD_MS, Census
from clan_model.alerts.manager import AlertManager, OpenAlerts
from clan_model.alerts.wording import duration
from clan_model.care.carer_rules import SavedRule
from clan_model.core.stored import Stored
from clan_model.core.times import MINUTE_MS, SECOND_MS, Span

DOWNTIME_MS = 2 * MINUTE_MS
"""So long without a tick is downtime. A shorter absence cannot use up a hub's patience."""
NOTICE_MS = 5 * MINUTE_MS
"""Carers are told of a downtime this long. A restart or an upgrade is shorter."""

_SAVED_EVERY_MS = 10 * SECOND_MS
_KEPT_DOWNTIMES = 8
_CENSUS_SPOILT_MS = 15 * MINUTE_MS


class Facility(Stored):
    open: OpenAlerts = {}
    census: Census = field(default_factory=Census)
    rules: list[SavedRule] = []
    """Those that carers have saved, for any of this engine's homes."""
    ticked_ms: int = 0
    """About when the service last had all that was sent to it. These are wall times."""
    downtimes: list[Span] = []
    """The last few, each until the service had caught up."""
    back_ms: int = 0
    """When it came back from the last."""
    is_behind: bool = False
    """It is back, and has not yet caught up."""

    def come_back(self, now_ms: int) -> Span | None:
        """Takes the time of any record. Gives the downtime that it ends, if it ends one."""
        if self.is_behind:
            self.downtimes[-1] = self.downtimes[-1][0], now_ms
        elif self.ticked_ms and now_ms - self.ticked_ms >= DOWNTIME_MS:
            self.downtimes = [*self.downtimes[1 - _KEPT_DOWNTIMES :], (self.ticked_ms, now_ms)]
            self.back_ms, self.is_behind = now_ms, True
            return self.downtimes[-1]
        return None

    def wants_tick(self, now_ms: int) -> bool:
        return self.is_behind or abs(now_ms - self.ticked_ms) >= _SAVED_EVERY_MS

    def catch_up(self, now_ms: int, alerts: AlertManager) -> None:
        """Takes a tick."""
        if self.is_behind and (length_ms := now_ms - self.ticked_ms) >= NOTICE_MS:
            summary = (
                f"The service was down or behind for {duration(length_ms)}, from {alerts.when(self.ticked_ms)}, and "
                "raised no alerts. It now examines whatever hubs and devices have kept from that time."
            )
            alerts.resolve(alerts.open("downtime", "warning", self.ticked_ms, summary), now_ms)
        self.ticked_ms, self.is_behind = now_ms, False

    def could_count(self, time_ms: int) -> bool:
        """A census cannot tell how many homes spoke in an hour of which we missed much."""
        missed_ms = sum(max(0, end - max(start, time_ms - HEARD_MS)) for start, end in self.downtimes)
        return missed_ms < _CENSUS_SPOILT_MS
