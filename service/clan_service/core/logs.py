"""One JSON object a line on standard error. Nothing logs a URL, a header, a setting or an event."""

import logging

import structlog
from structlog.typing import Processor

_QUOTING_URLS = ("apprise", "urllib3", "requests_oauthlib", "oauthlib", "httpx", "httpcore")
"""These log the addresses that they call, which hold secrets."""


def configure_logs(level: str) -> None:
    stamps: list[Processor] = [
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        [*stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler()
    renderer = structlog.processors.JSONRenderer()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=stamps))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    # At lower levels aiokafka logs whole requests, and it repeats each outage many times a second.
    logging.getLogger("aiokafka").setLevel(logging.WARNING if level == "debug" else logging.CRITICAL)
    for name in _QUOTING_URLS:
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
