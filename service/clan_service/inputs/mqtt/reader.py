"""Reads the broker in a persistent session, and acknowledges each message once its events are durable."""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple, Self

import msgspec

from clan_service.core.clock import now_ms
from clan_service.core.errors import TooLarge
from clan_service.core.mqtt import Broker, Connection, Packet
from clan_service.core.settings import Settings
from clan_service.inputs.decoding import UNREADABLE, SensorEvent, ZoneFor, decode_events
from clan_service.inputs.mqtt.hub import Hub
from clan_service.inputs.mqtt.topics import Base, read_bases
from clan_service.inputs.source import Contents, Ingest, Message, Source

_WAIT_S = 0.1
_BATCH = 1_000
_BEAT_CHECK_MS = 1_000


class _Arrival(NamedTuple):
    packet: Packet
    hub: Hub | None = None
    path: str = ""


class Reading:
    """Turns packets into messages of our own format. It remembers each hub's states."""

    def __init__(self, bases: Sequence[Base], own_topic: str, max_hubs: int) -> None:
        self._bases, self._own_topic, self._max_hubs = bases, own_topic, max_hubs
        self._hubs: dict[tuple[Base, str], Hub] = {}
        self._unread: deque[_Arrival] = deque()
        self._checked_ms = 0

    @property
    def filters(self) -> list[str]:
        return [f"{self._own_topic}/#", *(base.filter for base in self._bases)]

    def add(self, packets: Iterable[Packet]) -> None:
        for packet in packets:
            self._unread.append(arrival := self._place(packet))
            if arrival.hub:
                arrival.hub.notice(arrival.path, packet)

    def _is_own(self, topic: str) -> bool:
        return f"{topic}/".startswith(f"{self._own_topic}/")

    def _place(self, packet: Packet) -> _Arrival:
        """A session keeps the subscriptions of earlier settings, whose topics belong to no hub."""
        for base in () if self._is_own(packet.topic) else self._bases:
            if found := base.match(packet.topic):
                home, path = found
                if (base, home) not in self._hubs and len(self._hubs) < self._max_hubs:
                    self._hubs[base, home] = base.kind(home)
                return _Arrival(packet, self._hubs.get((base, home)), path)
        return _Arrival(packet)

    def take(self, now_ms: int, may_wait: bool = True) -> tuple[list[Message], list[Packet]]:
        """The next messages, and the packets that they came from."""
        messages, packets, events = [], list[Packet](), list[SensorEvent]()
        while self._unread and len(packets) < _BATCH:
            packet, hub, path = self._unread[0]
            if hub and may_wait and not hub.is_ready(path, packet, now_ms):
                break
            packets.append(self._unread.popleft().packet)
            if hub:
                try:
                    events += hub.read(path, packet)
                except (*UNREADABLE, TooLarge):  # It is no event of our own either, and so is rejected.
                    messages.append(Message(packet.payload, packet.topic))
            elif self._is_own(packet.topic) and packet.payload and not packet.is_retained:
                messages.append(Message(packet.payload, packet.topic))
        if len(packets) < _BATCH and abs(now_ms - self._checked_ms) >= _BEAT_CHECK_MS:
            self._checked_ms = now_ms
            events += [event for hub in self._hubs.values() for event in hub.heartbeats(now_ms)]
        if events:
            messages.append(Message(msgspec.json.encode(events), "mqtt"))
        return messages, packets

    def lose_touch(self) -> None:
        for hub in self._hubs.values():
            hub.lose_touch()


class MqttReader(Source):
    name = "mqtt"

    def __init__(self, broker: Broker, settings: Settings) -> None:
        self._broker = broker
        self._new_reading = partial(Reading, read_bases(settings), f"{settings.prefix}/events", 2 * settings.max_homes)

    @classmethod
    def from_settings(cls, settings: Settings) -> Self | None:
        return cls(Broker(settings.mqtt.get_secret_value(), settings), settings) if settings.mqtt else None

    def decode(self, message: Message, zone_for: ZoneFor, now_ms: int) -> Contents:
        return Contents(*decode_events(message.data, zone_for, now_ms, message.origin))

    async def run(self, ingest: Ingest) -> None:
        """The hubs' states are remembered only this long: another reader may have seen them change."""
        work = partial(self._read, self._new_reading(), ingest)
        await self._broker.stay_connected("reader", work, partial(setattr, self, "problem"), is_persistent=True)

    async def _read(self, reading: Reading, ingest: Ingest, connection: Connection) -> None:
        reading.lose_touch()
        await connection.subscribe(reading.filters)
        self.problem = None
        while True:
            # The end of the connection loses nothing that has arrived: the broker keeps no message of QoS 0.
            reading.add(await connection.take(_WAIT_S))
            is_last = connection.failure is not None
            while any(batch := reading.take(now_ms(), may_wait=not is_last)):
                messages, packets = batch
                await asyncio.gather(*map(ingest, messages))
                connection.acknowledge(packets)
            if is_last:
                connection.check()
