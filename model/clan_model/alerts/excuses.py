"""Time that does not count against a resident: a gap in hearing, for its own length, and a stated absence."""

from clan_model.alerts.context import HomeContext
from clan_model.alerts.wording import duration
from clan_model.care.hearing import long_ones, overlaps
from clan_model.core.times import HOUR_MS, Span

_LATE_BACK_MS = 5 * HOUR_MS
"""The resident may be back this much later than carers said."""


def _gaps(home: HomeContext, since_ms: int) -> list[Span]:
    """An outage of many homes excuses only those that it silenced."""
    shared = [span for span in home.outages if since_ms <= span[0]]
    return [*shared, *((gap.start_ms, gap.end_ms) for gap in home.hearing.gaps if gap.excuses)]


def overdue_ms(home: HomeContext, since_ms: int, allowed_ms: int) -> int:
    """When `allowed_ms` that count will have passed."""
    due_ms, counted_ms = since_ms + allowed_ms, since_ms
    if not (home.silences or home.outages or home.hearing.gaps):
        return due_ms
    absences = home.absences()
    for span in sorted([*_gaps(home, since_ms), *absences]):
        start_ms, end_ms = span
        if start_ms >= due_ms or end_ms <= since_ms:
            continue
        if span in absences:
            due_ms = max(due_ms, end_ms + _LATE_BACK_MS)
        else:
            due_ms += max(0, end_ms - max(start_ms, counted_ms))
        counted_ms = max(counted_ms, end_ms)
    return due_ms


def was_ordinary(home: HomeContext, since_ms: int, until_ms: int) -> bool:
    """Otherwise this stretch says nothing about the resident's habits."""
    return not overlaps([*long_ones(_gaps(home, since_ms)), *home.absences()], since_ms, until_ms)


def doubts(home: HomeContext, since_ms: int, until_ms: int) -> str:
    """Sentences for an alert on what else could explain this quiet."""
    down = [gap for gap in home.hearing.gaps if gap.cause == "downtime"]
    if missed_ms := sum(max(0, min(gap.end_ms, until_ms) - max(gap.start_ms, since_ms)) for gap in down):
        return f" The service was down for {duration(missed_ms)} of that time."
    if home.hearing.faults:
        return " Not all of the home's sensors are working."
    return "" if home.hearing.patience_ms else " With no heartbeat, it is also possible that the hub is offline."
