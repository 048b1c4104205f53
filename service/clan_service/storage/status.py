"""What may truthfully be said of a resident now. A model names every window, even one in which nothing was heard."""

import re
from typing import Literal

from clan_model.core import HOUR_MS, MINUTE_MS
from clan_model.engine import Home

Doubt = Literal["unheard", "no_movement"]

_MEANS_OUT = re.compile(r"out|outside|outing|away|absent|(go|going|step)\W?out|(leave|leaving|not|out\W?of)\W?home")
_STILL_MS = 10 * MINUTE_MS
_NIGHT_MS = 14 * HOUR_MS
"""Anywhere but in bed, an hour's quiet is all that a window holds, and a hub with no heartbeat may be off."""
_STALE_MS = 10 * MINUTE_MS
"""Longer than a restart of the service or of a router."""


def means_out(activity: str) -> bool:
    return _MEANS_OUT.fullmatch(activity.lower().replace("_", " ")) is not None


def doubt_of(home: Home, activity: str | None, time_ms: int) -> Doubt | None:
    """Why its latest `activity` cannot be believed. An alert that a carer has dismissed still has its cause."""
    causes = {alert.kind for alert in home.open.values() if alert.severity == "urgent"}
    if home.hearing.is_lost or "unheard" in causes:
        return "unheard"
    if "inactivity" in causes or "not_returned" in causes:
        return "no_movement"
    where, quiet_ms = home.presence.at(time_ms), time_ms - home.presence.seen_ms
    if where.place != "in":
        return None
    if activity and means_out(activity):
        longest_ms = _STILL_MS
    else:
        longest_ms = _NIGHT_MS if where.room in ("bedroom", None) else HOUR_MS
    return "no_movement" if quiet_ms >= longest_ms else None


def current_until_ms(home: Home) -> int:
    """The wall time by which its next window is long overdue; 0 before its first."""
    due_ms = [
        stream.clock.heard_ms + max(0, stream.seen_ms - stream.clock.newest_ms) + stream.clock.delay.possible_ms
        for stream in home.streams.values()
        if stream.seen_ms
    ]
    return max(due_ms) + _STALE_MS if due_ms else 0
