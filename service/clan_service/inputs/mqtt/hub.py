"""A hub publishes states, and repeats them freely. Only a change is an event."""

from abc import ABC, abstractmethod
from datetime import datetime

from clan_model.core import EARLIEST_MS, LATEST_MS, MINUTE_MS, SECOND_MS, to_ms
from clan_model.events import guess, is_on
from clan_service.core.mqtt import Packet
from clan_service.inputs.decoding import SensorEvent

MAX_SENSORS = 4_096
_DANGERS = ("smoke", "gas", "leak")

State = float | str


def read_stamp(stamp: object) -> int | None:
    """ISO 8601 with a zone, or Unix milliseconds."""
    if isinstance(stamp, str):
        try:
            moment = datetime.fromisoformat(stamp)
            stamp = to_ms(moment) if moment.tzinfo else None
        except (ValueError, OverflowError):
            return None
    return stamp if isinstance(stamp, int) and EARLIEST_MS <= stamp < LATEST_MS else None


class Hub(ABC):
    """One home's, for as long as this process is the reader. A `path` is what follows its base topic."""

    def __init__(self, home: str) -> None:
        self.home = home
        self.states: dict[str, State] = {}
        self._stamped_ms = 0

    def notice(self, path: str, packet: Packet) -> None:  # noqa: B027
        """Sees each packet as it arrives, ahead of `read`."""

    def is_ready(self, path: str, packet: Packet, now_ms: int) -> bool:
        """Otherwise it and those behind it wait for more packets."""
        return True

    @abstractmethod
    def read(self, path: str, packet: Packet) -> list[SensorEvent]: ...

    def heartbeats(self, now_ms: int) -> list[SensorEvent]:
        return []

    def lose_touch(self) -> None:  # noqa: B027
        """The connection to the broker has ended."""

    def arrival(self, packet: Packet) -> int:
        """For a packet that does not say when. No two are alike, since of two states at one time the last holds."""
        is_crowded = 0 <= self._stamped_ms - packet.arrived_ms < MINUTE_MS  # Any further, and the clock was set back.
        self._stamped_ms = self._stamped_ms + 1 if is_crowded else packet.arrived_ms
        return self._stamped_ms

    def event(self, sensor: str, time_ms: int, state: State | None = None) -> SensorEvent:
        return SensorEvent(self.home, sensor, time_ms / SECOND_MS, state)

    def change(self, sensor: str, state: State, time_ms: int, is_replayed: bool) -> list[SensorEvent]:
        """A replayed state is of unknown age, so it is no event, unless it is a danger that goes on."""
        if self.states.get(sensor) == state:
            return []
        if len(self.states) >= MAX_SENSORS:
            self.states.clear()
        if not is_replayed or _is_danger(sensor, state):
            self.states[sensor] = state
            return [self.event(sensor, time_ms, state)]
        # A live repeat of an `on` would pass for movement. That of an `off` may be the first that the engine hears.
        if isinstance(state, str) and is_on(state):
            self.states[sensor] = state
        else:
            self.states.pop(sensor, None)
        return []


def _is_danger(sensor: str, state: State) -> bool:
    _, kind, thing = guess(sensor)
    return kind == "alarm" and thing in _DANGERS and state == "on"
