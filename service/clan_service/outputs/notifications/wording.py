"""What a notification says: who, what, where and since when, with a link."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from clan_model.core import FACILITY, Alert, zone_named

MAX_LISTED = 20

_KINDS = {
    "novel_activity": "Unusual activity",
    "inactivity": "No movement",
    "rule": "Carers' rule",
    "unheard": "Cannot be heard",
    "set_aside": "Fault in the service",
    "downtime": "Service was down",
    "routine_change": "Change of routine",
}
"""Any other is shown as it is spelt."""


class Text(NamedTuple):
    title: str
    body: str
    is_urgent: bool


def link_to(console: str, alert: Alert) -> str:
    return f"{console}/#/alert/{alert.alert}"


def most_pressing_first(alerts: Sequence[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: (alert.is_unseen_and_urgent, not alert.end, alert.start), reverse=True)


def compose(alerts: Sequence[Alert], console: str, is_reminder: bool = False) -> Text:
    """One message for all of them."""
    ranked = most_pressing_first(alerts)
    first, others, unlisted = ranked[0], len(ranked) - 1, len(ranked) - MAX_LISTED
    title = "Not yet answered. " * is_reminder + _heading(first) + (f", and {others} more" if others else "")
    parts = [f"{_heading(alert)}\n" * bool(others) + _details(alert, console) for alert in ranked[:MAX_LISTED]]
    if unlisted > 0:
        parts.append(f"The other {unlisted} are in the console: {console}/#/")
    return Text(title, "\n\n".join(parts), first.severity == "urgent")


def _heading(alert: Alert) -> str:
    what = _KINDS.get(alert.kind, alert.kind.replace("_", " ").capitalize())
    who = "all homes" if alert.home == FACILITY else alert.home_name or alert.home
    return f"{alert.severity.capitalize()}: {what}, {who}"


def _details(alert: Alert, console: str) -> str:
    def when(time: datetime) -> str:
        return f"{time.astimezone(zone_named(alert.timezone or 'UTC')):%H:%M %Z on %a %d %b}"

    places = [
        f"Room: {alert.room}." if alert.room and alert.room != "other" else "",
        f"Ward: {alert.ward}." if alert.ward else "",
        f"From {when(alert.start)} until {when(alert.end)}." if alert.end else f"Since {when(alert.start)}.",
    ]
    return "\n".join([alert.summary, " ".join(filter(None, places)), link_to(console, alert)])
