"""Pieces of the sentences that carers read."""

from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS

_UNITS = ((365 * DAY_MS, "year"), (DAY_MS, "day"), (HOUR_MS, "hour"), (MINUTE_MS, "minute"))


def listed(names: list[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def duration(length_ms: int) -> str:
    """In the largest unit that it holds twice, or just about once."""
    for unit_ms, noun in _UNITS:
        if length_ms >= 2 * unit_ms or abs(length_ms - unit_ms) <= unit_ms / 20:
            return counted(round(length_ms / unit_ms), noun)
    return counted(round(length_ms / SECOND_MS), "second")
