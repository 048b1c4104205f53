"""An entry that cannot be decoded is reported and left as it is. It stops nothing but what needs it."""

from collections.abc import Callable
from typing import TypeVar

import structlog

from clan_service.core.errors import Unavailable
from clan_service.core.health import cause_of
from clan_service.storage.keys import parts_of

T = TypeVar("T")

log = structlog.get_logger(__name__)


class Damaged(Unavailable):
    """The entry that was asked for cannot be decoded."""


def read_or_report(read: Callable[[bytes], T], name: str, stored: bytes | None) -> T | None:
    """None for an entry that is missing or damaged."""
    try:
        return None if stored is None else read(stored)
    except Exception as error:  # Damaged bytes can fail in any of the code that they reach.
        log.error("a stored entry cannot be read", key=parts_of(name), cause=cause_of(error))
        return None
