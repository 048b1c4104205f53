"""How a change in one of a day's measures is said."""

from clan_model.alerts.wording import counted

_NUMBERS = ("three", "four", "five", "six", "seven", "eight", "nine", "ten")


def _times(count: int) -> str:
    if count < 3:
        return ("not at all", "once", "twice")[count]
    return f"{_NUMBERS[count - 3] if count - 3 < len(_NUMBERS) else count} times"


def _length(minutes: int) -> str:
    """To five minutes below an hour and a half, and beyond that to half an hour."""
    if minutes < 90:
        return counted(5 * round(minutes / 5), "minute")
    return f"{round(minutes / 30) / 2:g} hours"


def _clock(minutes: int) -> str:
    hour, minute = divmod(5 * round(minutes / 5) % (24 * 60), 60)
    return f"{hour:02}:{minute:02}"


_CLAUSES = {
    "night_bathroom_visits": ("up to the bathroom {} a night", "not up to the bathroom at night", _times),
    "sleep_minutes": ("asleep for about {} a night", "", _length),
    "went_to_bed": ("in bed at about {}", "", _clock),
    "got_up": ("up at about {}", "", _clock),
    "kitchen_visits": ("in the kitchen {} a day", "not in the kitchen", _times),
    "bathroom_visits": ("in the bathroom {} a day", "not in the bathroom", _times),
    "outings": ("out {} a day", "not out", _times),
    "minutes_out": ("out for about {} a day", "not out", _length),
    "active_minutes": ("moving about for {} a day", "", _length),
}
"""What is said of an amount, what is said of none, and how an amount is written."""


def changed(measure: str, now: int, usually: int) -> str:
    """As in "up to the bathroom three times a night for the last week; usually once"."""
    some, none, written = _CLAUSES[measure]
    before = written(usually) if usually or not none else "not at all"
    return f"{some.format(written(now)) if now or not none else none} for the last week; usually {before}"
