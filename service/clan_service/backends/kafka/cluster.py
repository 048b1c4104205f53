"""Which of Kafka's brokers answer.

aiokafka asks one broker at a time, and waits out a frozen one again at every step. So each broker is asked here, on a
connection of its own, and clients are started from those that answer.
"""

import asyncio
from typing import Any

from aiokafka.conn import AIOKafkaConnection, collect_hosts, create_conn
from aiokafka.errors import KafkaError
from aiokafka.helpers import create_ssl_context
from aiokafka.protocol.metadata import MetadataRequest

from clan_model.core import InputError
from clan_service.core.errors import Unavailable
from clan_service.core.settings import KafkaSettings

TIMEOUT_S = 15
_PATIENCE_S = 5
_SILENT = f"no answer in {_PATIENCE_S} s"

Address = tuple[str, int]


def _written(address: Address) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _connection_options(settings: KafkaSettings) -> dict[str, Any]:
    tls = settings.kafka_protocol.endswith("SSL")
    try:
        files = {"cafile": settings.kafka_ca, "certfile": settings.kafka_cert, "keyfile": settings.kafka_key}
        context = create_ssl_context(**files) if tls else None
    except OSError as error:
        raise InputError(f"cannot load the Kafka certificates: {error}") from None
    return {
        "client_id": settings.prefix,
        "request_timeout_ms": TIMEOUT_S * 1_000,
        "security_protocol": settings.kafka_protocol,
        "ssl_context": context,
        "sasl_mechanism": settings.kafka_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password and settings.kafka_password.get_secret_value(),
    }


class Cluster:
    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        _connection_options(settings)  # Bad certificates are an error at once, not an outage.
        try:
            self._seeds: set[Address] = {(host, port) for host, port, _ in collect_hosts(settings.kafka or "")}
        except ValueError:
            raise InputError("--kafka takes HOST:PORT, or several with commas between them") from None
        self._listed: set[Address] = set()
        """The brokers that the cluster counts as alive."""
        self._failures: dict[Address, str | None] = {}
        """By the last time that each was asked; None if it answered."""
        self._known: set[Address] = set()
        """Those that a client may be waiting for."""
        self._connections: dict[Address, AIOKafkaConnection] = {}
        self._asking: dict[Address, asyncio.Task[None]] = {}

    @property
    def answering(self) -> list[Address]:
        return sorted(address for address in self._listed if self._failures.get(address, "not asked") is None)

    @property
    def problem(self) -> str | None:
        asked = self._listed if self.answering else self._listed | self._seeds
        causes = ", ".join(f"{_written(at)} ({cause})" for at in sorted(asked) if (cause := self._failures.get(at)))
        if not self.answering:
            return f"Kafka: no broker answers: {causes}"
        return f"Kafka: waiting for a broker, or for the others to take its place: {causes}" if causes else None

    def client_options(self) -> dict[str, Any]:
        """Certificates are read again, so that a renewed one is used."""
        addresses = [_written(address) for address in self.answering] or self.settings.kafka
        return _connection_options(self.settings) | {"bootstrap_servers": addresses, "metadata_max_age_ms": 30_000}

    def survey(self) -> None:
        """Asks every broker that is not being asked, and waits for none."""
        asked = self._listed | self._known
        for address in (asked if self.answering else asked | self._seeds) - self._asking.keys():
            self._asking[address] = asyncio.create_task(self._ask(address))

    async def find(self) -> None:
        """Returns once a broker answers. Clients that are started after this know only the brokers of now."""
        self._known = set(self._listed)
        for _ in ("the addresses that are known", "those that they name"):
            self.survey()
            while self._asking and not self.answering and self._listed <= self._failures.keys() | self._asking.keys():
                await asyncio.wait(self._asking.values(), return_when=asyncio.FIRST_COMPLETED)
        if not self.answering:
            raise Unavailable(self.problem)

    def check_none_froze(self) -> None:
        """Raises once the cluster has replaced a silent broker. One that refuses connections holds up no client."""
        for address in self._known - self._listed:
            if self._failures.get(address) == _SILENT:
                raise Unavailable(f"Kafka: the broker at {_written(address)} has frozen; going on with the others")

    async def _ask(self, address: Address) -> None:
        connection = self._connections.pop(address, None)
        try:
            async with asyncio.timeout(_PATIENCE_S):
                if not (connection and connection.connected()):
                    connection = await create_conn(*address, **_connection_options(self.settings))
                reply = await connection.send(MetadataRequest([]))
        except (KafkaError, OSError, InputError, ValueError, OverflowError) as error:
            self._failures[address] = _SILENT if isinstance(error, TimeoutError) else str(error) or repr(error)
        else:
            listed = {(host, port) for _, host, port, *_ in reply.brokers} or self._listed
            for returned in listed - self._listed:
                self._failures.pop(returned, None)
            self._listed = listed
            self._known |= listed
            self._failures[address], self._connections[address], connection = None, connection, None
        finally:
            del self._asking[address]
            if connection:
                connection.close()

    async def aclose(self) -> None:
        asking = list(self._asking.values())
        for task in asking:
            task.cancel()
        await asyncio.gather(*asking, return_exceptions=True)
        for connection in self._connections.values():
            connection.close()
