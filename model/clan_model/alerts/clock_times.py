"""The local times in alerts' summaries."""

import re
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from clan_model.core.messages import Alert
from clan_model.core.times import to_datetime, to_ms, zone_named

_FORMAT = "%H:%M on %a %d %b"
_WRITTEN = re.compile(r"\d\d:\d\d on \w+ \d\d \w+")


def written(time_ms: int, zone: ZoneInfo) -> str:
    """A time as a carer reads it."""
    return to_datetime(time_ms).astimezone(zone).strftime(_FORMAT)


def in_zone(alert: Alert, zone: ZoneInfo) -> Alert:
    """The same message, with the times in its summary as they are in this zone."""
    if alert.timezone in (None, zone.key):
        return alert
    assert alert.timezone
    old = zone_named(alert.timezone)

    def moved(found: re.Match[str]) -> str:
        # A summary gives no year. Its weekday tells which of those about the alert's it is.
        for year in (alert.time.year, alert.time.year - 1, alert.time.year + 1):
            with suppress(ValueError):
                clock = datetime.strptime(f"{found[0]} {year}", f"{_FORMAT} %Y")  # noqa: DTZ007
                time_ms = to_ms(clock, old, to_ms(alert.start))
                if written(time_ms, old) == found[0]:
                    return written(time_ms, zone)
        return found[0]

    return replace(alert, summary=_WRITTEN.sub(moved, alert.summary), timezone=zone.key)
