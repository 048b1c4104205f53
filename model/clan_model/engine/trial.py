"""Finds the events that make a home raise an error, by trying them on copies of it."""

from collections.abc import Callable
from typing import NamedTuple

from clan_model.core.errors import InputError
from clan_model.engine.engine import Engine
from clan_model.engine.state import Home
from clan_model.events.events import Event, Events

_MOST_TRIALS = 100
"""Enough for a few bad events among many thousands. If it takes more, the fault is the home's own."""


class Parcel(NamedTuple):
    """Events that arrived together, at the wall time `now_ms`."""

    now_ms: int
    events: list[Event]


class Sifted(NamedTuple):
    sound: list[Parcel]
    faulty: list[Parcel]
    error: Exception | None
    """What the faulty events raised."""


class Trial:
    def __init__(self, engine: Engine, load: Callable[[], Home], now_ms: int) -> None:
        """`load` gives a new copy of the home each time. `engine` is left as it is."""
        self._engine, self._load, self._now_ms = engine, load, now_ms

    def error(self, parcels: list[Parcel]) -> Exception | None:
        """What the home raises, if it takes these and is then brought up to the present."""
        engine = self._engine.empty_copy()
        try:
            engine.restore(self._load())
        except Exception as error:
            return error
        for parcel in parcels:
            engine.feed(Events.of(parcel.events), parcel.now_ms)
        if failure := _drain(engine):
            return failure
        engine.tick(self._now_ms)
        return _drain(engine)

    def sift(self, parcels: list[Parcel]) -> Sifted:
        """For a home that raises nothing by itself. Raises `InputError` if nearly any event makes it fail."""
        sound, faulty, cause = list[Parcel](), list[Parcel](), None
        untried = [parcels]
        for _ in range(_MOST_TRIALS):
            part = untried.pop()
            if not (error := self.error(sound + part)):
                sound += part
            elif halves := _halves(part):
                untried += reversed(halves)
            else:
                faulty, cause = faulty + part, error
            if not untried:
                return Sifted(sound, faulty, cause)
        raise InputError(f"many of its events raise errors, such as {cause!r}")


def _drain(engine: Engine) -> Exception | None:
    while not (failed := engine.collect().failed) and engine.busy:
        pass
    return next(iter(failed.values()), None)


def _halves(parcels: list[Parcel]) -> list[list[Parcel]]:
    """There are none of a single event."""
    if len(parcels) != 1:
        return [parcels[: len(parcels) // 2], parcels[len(parcels) // 2 :]] if parcels else []
    ((now_ms, events),) = parcels
    middle = len(events) // 2
    return [[Parcel(now_ms, events[:middle])], [Parcel(now_ms, events[middle:])]] if middle else []
