"""Home Assistant's `mqtt_statestream`: an entity's state, and after it each time stamp on a topic of its own."""

from collections import deque
from dataclasses import dataclass, field

from clan_model.core import MINUTE_MS
from clan_model.events import is_heartbeat
from clan_service.core.mqtt import Packet
from clan_service.inputs.decoding import SensorEvent
from clan_service.inputs.mqtt.hub import Hub, read_stamp

_STAMPS = ("last_updated", "last_changed")
_GUESSING_MS = 500
_EXPECTING_MS = 3_000
"""How long a state waits for its time stamps, if the last had none, and if it had."""


@dataclass
class _Stamped:
    times_ms: dict[str, int | None] = field(default_factory=dict)
    first_in_line_ms: int = 0


def _split(path: str) -> tuple[str, str]:
    """The entity, and which of its topics this is."""
    levels = path.split("/")
    return (f"{levels[0]}.{levels[1]}", levels[2]) if len(levels) == 3 else ("", "")


class Statestream(Hub):
    def __init__(self, home: str) -> None:
        super().__init__(home)
        self._unread: dict[str, deque[_Stamped]] = {}
        self._has_stamps = False

    def notice(self, path: str, packet: Packet) -> None:
        """An entity's next state may overtake the time stamps of its last."""
        entity, topic = _split(path)
        if topic == "state" and not packet.is_retained:
            self._unread.setdefault(entity, deque()).append(_Stamped())
        elif topic in _STAMPS and not packet.is_retained:
            self._has_stamps = True
            if state := next((each for each in self._unread.get(entity, ()) if topic not in each.times_ms), None):
                state.times_ms[topic] = read_stamp(packet.payload.decode(errors="replace"))

    def is_ready(self, path: str, packet: Packet, now_ms: int) -> bool:
        entity, topic = _split(path)
        if topic != "state" or packet.is_retained or "last_changed" in (state := self._unread[entity][0]).times_ms:
            return True
        state.first_in_line_ms = state.first_in_line_ms or now_ms
        if self._has_stamps and abs(now_ms - state.first_in_line_ms) >= _EXPECTING_MS:
            self._has_stamps = False
        return not self._has_stamps and abs(now_ms - packet.arrived_ms) >= _GUESSING_MS

    def read(self, path: str, packet: Packet) -> list[SensorEvent]:
        """Attributes, which may hold coordinates, are never read."""
        entity, topic = _split(path)
        if topic != "state":
            return []
        updated_ms, changed_ms = (None, None) if packet.is_retained else map(self._take_stamps(entity).get, _STAMPS)
        state, time_ms = packet.payload.decode(errors="replace"), changed_ms or self.arrival(packet)
        is_replayed = packet.is_retained or updated_ms not in (None, changed_ms)  # Then only attributes changed.
        if is_heartbeat(entity):
            return [] if is_replayed else [self.event(entity, time_ms)]
        if not state or entity.partition(".")[2].startswith("clan_"):  # Our own entities come back too.
            return []
        if entity.startswith("event."):
            # Its state is the time of its last press, which a restart brings back.
            pressed_ms = read_stamp(state)
            is_new = pressed_ms and abs((changed_ms or pressed_ms) - pressed_ms) < MINUTE_MS
            return [self.event(entity, pressed_ms)] if pressed_ms and is_new and not is_replayed else []
        return self.change(entity, state, time_ms, is_replayed)

    def _take_stamps(self, entity: str) -> dict[str, int | None]:
        state = self._unread[entity].popleft()
        if not self._unread[entity]:
            del self._unread[entity]
        return state.times_ms
