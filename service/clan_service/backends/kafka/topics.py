"""Makes the topics that are missing, and checks that those which exist will lose nothing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import structlog
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from clan_model.core import DAY_MS, HOUR_MS, InputError
from clan_service.core.errors import Unavailable
from clan_service.core.settings import KafkaSettings

MAX_INPUT_BYTES = 8 * 2**20
"""The most that hosted clusters let a topic take."""
MAX_RECORD_BYTES = 900_000
"""Of what the service writes. With its key and framing, it fits any broker's default of a megabyte."""
_BATCH_BYTES = 1_000_000
_SAFE_REPLICAS = 3
_SHORTEST_RETENTION_MS = DAY_MS
_COMPACTION_LAG_MS = HOUR_MS
"""A backup that is cut short must not be compacted over the last whole one."""

Use = Literal["input", "output", "shards", "state"]
Config = Mapping[str, str]

_CONFIGS: dict[Use, dict[str, object]] = {
    "input": {"cleanup.policy": "delete", "retention.ms": 7 * DAY_MS, "max.message.bytes": MAX_INPUT_BYTES},
    "output": {"cleanup.policy": "delete", "max.message.bytes": MAX_INPUT_BYTES},
    "shards": {"cleanup.policy": "delete", "retention.ms": 7 * DAY_MS, "max.message.bytes": MAX_INPUT_BYTES},
    "state": {
        "cleanup.policy": "compact",
        "min.compaction.lag.ms": _COMPACTION_LAG_MS,
        "segment.ms": DAY_MS,
        "max.message.bytes": MAX_INPUT_BYTES,
    },
}

log = structlog.get_logger(__name__)


async def prepare_topics(admin: AIOKafkaAdminClient, settings: KafkaSettings, source_topics: Sequence[str]) -> None:
    own: dict[str, Use] = {
        "events": "input",
        "activities": "output",
        "alerts": "output",
        "rejected": "output",
        "shards": "shards",
        "state": "state",
    }
    uses: dict[str, Use] = dict.fromkeys(source_topics, "input")
    uses |= {f"{settings.prefix}.{name}": use for name, use in own.items()}
    brokers = [broker["node_id"] for broker in (await admin.describe_cluster())["brokers"]]
    replicas = settings.replicas or await _usual_replicas(admin, brokers[0])
    existing = {
        topic["topic"]: min((len(partition["replicas"]) for partition in topic["partitions"]), default=replicas)
        for topic in await admin.describe_topics()
        if topic["topic"] in uses
    }
    if existing:
        await _check(admin, {topic: uses[topic] for topic in existing})
    for topic in [topic for topic, count in existing.items() if count < replicas]:
        log.warning("a topic has too few replicas to outlast a lost broker", topic=topic, wanted=replicas)
    if missing := {topic: use for topic, use in uses.items() if topic not in existing}:
        if len(brokers) < replicas:
            raise Unavailable(
                f"Kafka: new topics need {replicas} brokers, and only {len(brokers)} can be seen; "
                "start the others, or set CLAN_REPLICAS"
            )
        await _create(admin, missing, settings.partitions, replicas)


async def _usual_replicas(admin: AIOKafkaAdminClient, broker: int) -> int:
    """As many as the cluster keeps of its groups' offsets. That says how large it is, whichever brokers are up."""
    name = "offsets.topic.replication.factor"
    found = await _configs(admin, [ConfigResource(ConfigResourceType.BROKER, str(broker), {name: None})])
    return min(_SAFE_REPLICAS, int(found.get(str(broker), {}).get(name, _SAFE_REPLICAS)))


async def _configs(admin: AIOKafkaAdminClient, resources: list[ConfigResource]) -> dict[str, Config]:
    """Of those that this account may describe."""
    return {
        name: {entry[0]: entry[1] for entry in entries if entry[1] is not None}
        for reply in await admin.describe_configs(resources)
        for code, _, _, name, entries in reply.resources
        if not code
    }


async def _create(admin: AIOKafkaAdminClient, uses: Mapping[str, Use], partitions: int, replicas: int) -> None:
    safety = {"min.insync.replicas": max(1, replicas - 1)}
    topics = [
        NewTopic(
            topic, partitions, replicas, None, {name: str(value) for name, value in (safety | _CONFIGS[use]).items()}
        )
        for topic, use in uses.items()
    ]
    for topic, code, *reason in (await admin.create_topics(topics)).topic_errors:
        if code not in (0, TopicAlreadyExistsError.errno):
            cause = ": ".join(filter(None, [for_code(code).__name__, *reason]))
            raise Unavailable(f"Kafka would not create {topic}: {cause}")


async def _check(admin: AIOKafkaAdminClient, uses: Mapping[str, Use]) -> None:
    configs = await _configs(admin, [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in uses])
    if hidden := sorted(uses.keys() - configs.keys()):
        log.warning("cannot check these topics without the right to describe their configs", topics=hidden)
    for topic, config in configs.items():
        for risk in _risks(uses[topic], config):
            log.warning("a topic may lose or refuse events", topic=topic, cause=risk)
    faults = [f"{topic} {fault}" for topic, config in sorted(configs.items()) for fault in _faults(uses[topic], config)]
    if faults:
        raise InputError(f"Kafka: {'; '.join(faults)}")


def _keeps_too_little(config: Config) -> bool:
    return 0 <= int(config.get("retention.ms", -1)) < _SHORTEST_RETENTION_MS


def _faults(use: Use, config: Config) -> Iterator[str]:
    """What would lose data even if the service were never down."""
    wanted = _CONFIGS[use]
    if (policy := config.get("cleanup.policy", wanted["cleanup.policy"])) != wanted["cleanup.policy"]:
        yield f"has cleanup.policy={policy}, which loses records; set it to {wanted['cleanup.policy']}"
    if use == "state" and int(config.get("min.compaction.lag.ms", _COMPACTION_LAG_MS)) < _COMPACTION_LAG_MS:
        yield f"may be compacted during a backup; set min.compaction.lag.ms to {_COMPACTION_LAG_MS}"
    if use == "shards" and _keeps_too_little(config):
        yield f"keeps under a day, too little to rebuild Redis from; set retention.ms to {wanted['retention.ms']}"
    if int(config.get("max.message.bytes", _BATCH_BYTES)) < _BATCH_BYTES:
        yield f"would refuse the service's records; set max.message.bytes to {_BATCH_BYTES} or more"


def _risks(use: Use, config: Config) -> Iterator[str]:
    if use == "input" and _keeps_too_little(config):
        yield "retention.ms is under a day, and what expires while the service is down is never seen"
    if use in ("input", "shards") and int(config.get("retention.bytes", -1)) >= 0:
        yield "retention.bytes is set, and what passes it while the service is down is never seen"
    if use == "input" and int(config.get("max.message.bytes", MAX_INPUT_BYTES)) < MAX_INPUT_BYTES:
        yield f"max.message.bytes is under {MAX_INPUT_BYTES}, so producers' larger messages are refused"
