"""Connections to the MQTT broker. paho runs each on a thread, and what it hears is handed to the event loop."""

import asyncio
import ssl
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import structlog
from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from clan_model.core import InputError
from clan_service.core.clock import now_ms
from clan_service.core.errors import Unavailable
from clan_service.core.settings import Settings

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_S = 20
_TIMEOUT_S = 30
_RETRY_S = 1
_SESSION_S = 7 * 24 * 3_600
_UNACKNOWLEDGED = 1_000
"""The broker holds back what is beyond this."""
_MAX_WAITING = 100_000
"""It holds back nothing of QoS 0, so past this many those are dropped."""
_MAX_PACKET_BYTES = 32 * 2**20
_PUBLISHED_AT_ONCE = 200

log = structlog.get_logger(__name__)


@dataclass(eq=False, slots=True)
class Packet:
    topic: str
    payload: bytes
    is_retained: bool
    """It was sent because we subscribed, and may be of any age."""
    arrived_ms: int
    id: int = 0
    qos: int = 0


class Publication(NamedTuple):
    topic: str
    payload: bytes
    is_retained: bool = True


class Broker:
    def __init__(self, url: str, settings: Settings) -> None:
        try:
            parts = urlsplit(url)
            self.host, self.port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
            is_valid = self.host and parts.scheme in _PORTS and not (parts.path.strip("/") or parts.query)
        except (ValueError, KeyError):
            is_valid = False
        if not is_valid or "#" in url:
            raise InputError(
                "--mqtt takes mqtt://USER:PASSWORD@HOST:PORT, or mqtts:// for TLS; "
                "in a password, write / ? # as %2F %3F %23"
            )
        self._username, self._password = parts.username, parts.password
        self._settings, self._has_tls = settings, parts.scheme == "mqtts"
        if (settings.mqtt_ca or settings.mqtt_cert) and not self._has_tls:
            raise InputError("MQTT certificates need a URL that starts with mqtts://")
        self._tls()  # Bad certificates are an error at once, not an outage.

    def _tls(self) -> ssl.SSLContext | None:
        if not self._has_tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self._settings.mqtt_ca)
            if self._settings.mqtt_cert:
                context.load_cert_chain(self._settings.mqtt_cert, self._settings.mqtt_key)
        except OSError as error:
            raise InputError(f"cannot load the MQTT certificates: {error}") from None
        return context

    def client(self, role: str) -> Client:
        """Certificates are read again, so that a renewed one is used."""
        name = f"{self._settings.prefix}-{role}"
        client = Client(CallbackAPIVersion.VERSION2, name, protocol=MQTTv5, reconnect_on_failure=False, manual_ack=True)
        if self._username:
            client.username_pw_set(unquote(self._username), self._password and unquote(self._password))
        if context := self._tls():
            client.tls_set_context(context)
        return client

    async def stay_connected(
        self,
        role: str,
        work: Callable[["Connection"], Awaitable[None]],
        report: Callable[[str], None],
        is_persistent: bool = False,
        will: Publication | None = None,
    ) -> None:
        """Runs `work` on one connection after another, until it is cancelled. `report` is told why each ended."""
        while True:
            try:
                connection = Connection(self.client(role))
                try:
                    await connection.open(self.host, self.port, is_persistent, will)
                    await work(connection)
                finally:
                    connection.close()
            except (Unavailable, InputError) as error:
                report(str(error))
            await asyncio.sleep(_RETRY_S)


class Connection:
    def __init__(self, client: Client) -> None:
        self.failure: str | None = None
        self._client, self._loop = client, asyncio.get_running_loop()
        self._packets: list[Packet] = []
        self._unanswered = self._dropped = 0
        self._changed = asyncio.Event()
        self._closing = threading.Lock()
        self._is_started = self._is_closed = False
        client.on_connect = lambda _, __, ___, code, ____: self._hand(self._answer, "the connection", [code])
        client.on_subscribe = lambda _, __, ___, codes, ____: self._hand(self._answer, "a subscription", codes)
        client.on_publish = lambda _, __, ___, code, ____: self._hand(self._answer, "a message", [code])
        client.on_disconnect = lambda *_: self._hand(self._fail, "the connection to the broker was lost")
        client.on_message = lambda _, __, message: self._hand(self._receive, message, now_ms())

    def _hand(self, call: Callable[..., None], *arguments: Any) -> None:
        with suppress(RuntimeError):  # The service has stopped.
            self._loop.call_soon_threadsafe(call, *arguments)

    def _fail(self, failure: str) -> None:
        self.failure = self.failure or failure
        self._changed.set()

    def _answer(self, request: str, codes: Sequence[ReasonCode]) -> None:
        self._unanswered -= 1
        self._changed.set()
        for code in codes:
            if code.is_failure:
                self._fail(f"the broker refused {request}: {code}")

    def _receive(self, message: MQTTMessage, arrived_ms: int) -> None:
        if not message.qos and len(self._packets) >= _MAX_WAITING:
            self._dropped += 1
            return
        self._packets.append(
            Packet(message.topic, bytes(message.payload), bool(message.retain), arrived_ms, message.mid, message.qos)
        )
        self._changed.set()

    async def open(self, host: str, port: int, is_persistent: bool, will: Publication | None) -> None:
        properties = Properties(PacketTypes.CONNECT)
        properties.SessionExpiryInterval = _SESSION_S if is_persistent else 0
        properties.ReceiveMaximum, properties.MaximumPacketSize = _UNACKNOWLEDGED, _MAX_PACKET_BYTES
        if will:
            self._client.will_set(will.topic, will.payload, 1, will.is_retained)

        def connect() -> None:
            try:
                self._client.connect(host, port, _KEEPALIVE_S, clean_start=not is_persistent, properties=properties)
            except (OSError, ValueError) as error:
                self._hand(self._fail, f"cannot reach the broker: {getattr(error, 'strerror', None) or error}")
                return
            with self._closing:
                self._client.loop_start()
                self._is_started = True
            if self._is_closed:
                self.close()

        self._unanswered += 1
        threading.Thread(target=connect, name="mqtt", daemon=True).start()
        await self._answered()

    def close(self) -> None:
        """The broker publishes the will, as it would after a crash."""
        with self._closing:
            self._is_closed = True
            if self._is_started:
                self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))

    def check(self) -> None:
        if self.failure:
            raise Unavailable(self.failure)

    async def _until(self, is_done: Callable[[], object], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (is_done() or self.failure):
                    self._changed.clear()
                    await self._changed.wait()

    async def _answered(self) -> None:
        await self._until(lambda: not self._unanswered, _TIMEOUT_S)
        if self._unanswered:
            self._fail(f"the broker gave no answer in {_TIMEOUT_S} s")
        self.check()

    async def subscribe(self, filters: Sequence[str]) -> None:
        self._unanswered += 1
        self._client.subscribe([(each, SubscribeOptions(qos=1, noLocal=True)) for each in filters])
        await self._answered()

    async def publish(self, publications: Sequence[Publication]) -> None:
        """Returns once the broker has them all."""
        for start in range(0, len(publications), _PUBLISHED_AT_ONCE):
            for topic, payload, is_retained in publications[start : start + _PUBLISHED_AT_ONCE]:
                self._unanswered += 1
                self._client.publish(topic, payload, 1, is_retained)
            await self._answered()

    async def take(self, wait_s: float) -> list[Packet]:
        """What has arrived, even if the connection has since been lost."""
        await self._until(lambda: self._packets, wait_s)
        if self._dropped:
            log.error("messages of QoS 0 came faster than they could be stored, and are lost", count=self._dropped)
        packets, self._packets, self._dropped = self._packets, [], 0
        return packets

    def acknowledge(self, packets: Sequence[Packet]) -> None:
        """In the order of their arrival. The broker sends again whatever has not been."""
        for packet in packets:
            self._client.ack(packet.id, packet.qos)
