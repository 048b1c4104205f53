"""What is kept of each of a home's recent days. Its threshold and its habits are worked out from these."""

from statistics import median

from msgspec import Struct

KEPT_DAYS = 28
LEAST_DAYS = 7
"""Before there are this many, habits are assumed rather than learnt."""
QUARTERS = ("night", "morning", "afternoon", "evening")


class Day(Struct, array_like=True):
    number: int = 0
    """In local time, counted from 1970."""
    windows: int = 0
    """How many had a score that the threshold may follow."""
    peaks: list[float] = []
    """The highest of those scores, one for each stretch of time."""
    pauses: dict[int, int] = {}
    """By the hour in which it began, the longest stillness at home, in minutes."""
    alerted: dict[int, int] = {}
    """The same, of those that raised an alert."""
    use: dict[str, list[int]] = {}
    """By sensor, the minutes of each quarter of the day in which it was used."""
    ordinary: bool = True
    """No silence or outage touched it, and it was watched from its start."""

    def minutes(self, sensor: str) -> int:
        return sum(self.use.get(sensor, ()))


def lived_in(days: list[Day]) -> list[Day]:
    """The ordinary days on which someone was at home for much of the time."""
    totals = [(day, sum(map(sum, day.use.values()))) for day in days if day.ordinary and day.use]
    usual = median(total for _, total in totals) if totals else 0
    return [day for day, total in totals if total >= usual / 2]
