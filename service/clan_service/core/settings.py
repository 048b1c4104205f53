"""The service's configuration. Each field is also the environment variable `CLAN_<FIELD>`."""

import ipaddress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tzlocal
from pydantic import (
    AnyHttpUrl,
    BaseModel,
    Field,
    SecretStr,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from clan_model.core import FACILITY, SECOND_MS, InputError, check_zone
from clan_model.events import MAX_NAME_LENGTH
from clan_model.windows import Timing

TOPICS = ("events", "activities", "alerts", "rejected", "shards", "state")
"""Each follows the prefix and a full stop."""

Role = Literal["ingest", "read", "operate"]
Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
HomeName = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Token(BaseModel):
    name: str = Field(min_length=1)
    roles: frozenset[Role]
    secret: SecretStr = Field(min_length=16)


class KafkaSettings(BaseSettings):
    """What `clan replay` needs too."""

    model_config = SettingsConfigDict(env_prefix="CLAN_", env_ignore_empty=True, frozen=True)

    kafka: str | None = None
    kafka_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_ca: Path | None = None
    kafka_cert: Path | None = None
    kafka_key: Path | None = None
    prefix: str = Field("clan", pattern=r"^[A-Za-z0-9._-]{1,100}$")
    partitions: int = Field(6, ge=1, le=1_024)
    replicas: int | None = Field(None, ge=1, le=32)
    home_assistant: Annotated[dict[Topic, HomeName], NoDecode] = {}
    """The home of each topic that a Home Assistant writes to."""

    @classmethod
    def read(cls, **options: Any) -> Self:
        """From the environment, with `options` on top where they are not None."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            # pydantic's own text would quote the input, which may be a secret.
            problems = [
                "".join(f"CLAN_{str(name).upper()}: " for name in problem["loc"][:1])
                + "".join(f"{name}: " for name in problem["loc"][2:3])
                + problem["msg"].removeprefix("Value error, ")
                for problem in error.errors()
            ]
            raise InputError("; ".join(problems)) from None

    @field_validator("home_assistant", mode="before")
    @classmethod
    def _split_topics(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        entries = [[part.strip() for part in entry.split("=", 1)] for entry in value.split(",")]
        if len({entry[0] for entry in entries}) < len(entries):
            raise ValueError("names a topic twice; a topic holds one home")
        return {entry[0]: entry[-1] for entry in entries}

    @model_validator(mode="after")
    def _has_own_topics(self) -> Self:
        if self.home_assistant and not self.kafka:
            raise ValueError("CLAN_HOME_ASSISTANT names Kafka topics, so it needs --kafka")
        if taken := {f"{self.prefix}.{name}" for name in TOPICS} & self.home_assistant.keys():
            raise ValueError(f"CLAN_HOME_ASSISTANT: {min(taken)} is one of the service's own topics")
        if FACILITY in self.home_assistant.values():
            raise ValueError(f"CLAN_HOME_ASSISTANT: {FACILITY} is kept for alerts about the whole facility")
        return self

    @model_validator(mode="after")
    def _has_credentials(self) -> Self:
        if self.kafka_protocol.startswith("SASL") != bool(self.kafka_username and self.kafka_password):
            raise ValueError("CLAN_KAFKA_USERNAME and CLAN_KAFKA_PASSWORD go with a SASL CLAN_KAFKA_PROTOCOL")
        if (self.kafka_ca or self.kafka_cert) and not self.kafka_protocol.endswith("SSL"):
            raise ValueError("Kafka certificates need CLAN_KAFKA_PROTOCOL=SSL or SASL_SSL")
        return self


class Settings(KafkaSettings):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65_535)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tokens: Annotated[tuple[Token, ...], NoDecode] = ()
    state: Path = Path("clan-state")
    redis: SecretStr | None = None
    clock: Literal["wall", "event"] = "wall"
    device: str = "auto"
    sensors: Path | None = None
    rules: Path | None = None
    timezone: str = Field(default_factory=lambda: tzlocal.get_localzone_name() or "UTC")
    train: bool | None = None
    archive_days: float | None = Field(None, ge=0, le=36_500)
    archive_gb: float = Field(10, gt=0, le=1e6)
    notify: SecretStr | None = None
    contacts: Path | None = None
    console_url: str | None = None
    watchdog_url: SecretStr | None = None
    mqtt: SecretStr | None = None
    mqtt_ca: Path | None = None
    mqtt_cert: Path | None = None
    mqtt_key: Path | None = None
    mqtt_discovery: str = Field("homeassistant", pattern=r"^[^#+\x00]{1,100}$")
    zigbee2mqtt: str = "zigbee2mqtt=home"
    statestream: str = "statestream/+"
    grace_s: float = Field(30, ge=0, le=3_600)
    retention_days: float = Field(90, gt=0, le=36_500)
    timeline_hours: float = Field(48, gt=0, le=876_000)
    max_homes: int = Field(20_000, ge=1)
    session_timeout_s: float = Field(10, ge=1)
    merge_s: float = Field(5, ge=0)
    backup_s: float = Field(300, gt=0)
    exit_after_stall_s: float | None = Field(None, ge=5, le=86_400)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("tokens", mode="before")
    @classmethod
    def _split_tokens(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        entries = [entry.strip().split(":", 2) for entry in value.split(",")]
        if any(len(entry) != 3 for entry in entries):
            raise ValueError("write each token as NAME:ROLE[+ROLE]:SECRET, with commas between them")
        return [{"name": name, "roles": roles.split("+"), "secret": secret} for name, roles, secret in entries]

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        try:
            check_zone(name)
        except InputError as error:
            raise ValueError(str(error)) from None
        return name

    @field_validator("console_url", "watchdog_url")
    @classmethod
    def _is_web_address(cls, url: str | SecretStr | None) -> str | SecretStr | None:
        if url is not None:
            TypeAdapter(AnyHttpUrl).validate_python(url if isinstance(url, str) else url.get_secret_value())
        return url

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not self.tokens and not is_loopback(self.host):
            raise ValueError(f"will not listen on {self.host} without tokens; set CLAN_TOKENS")
        if bool(self.kafka) != bool(self.redis):
            raise ValueError("--kafka and --redis go together; give both, or neither to run alone on SQLite")
        return self

    @property
    def timing(self) -> Timing:
        return Timing(live=self.clock == "wall", grace_ms=round(self.grace_s * SECOND_MS))
