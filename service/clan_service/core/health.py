"""Ready means that every part works. Live means that every loop still turns, if only to wait."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from clan_model.core import ClanError
from clan_service.core.metrics import Metrics

STALL_S = 120
_RETRY_S = 1

log = structlog.get_logger(__name__)


def cause_of(error: BaseException) -> str:
    return str(error) if isinstance(error, ClanError) else f"{type(error).__name__}: {error}"[:300]


class Health:
    def __init__(self, metrics: Metrics) -> None:
        self.problems: dict[str, str] = {}
        self.stopping = asyncio.Event()
        self._metrics = metrics
        self._turned: dict[str, float] = {}

    def report(self, part: str, problem: str | None = None) -> None:
        if problem != self.problems.get(part) and problem != "starting":
            (log.warning if problem else log.info)("health", part=part, problem=problem)
        if problem:
            self.problems[part] = problem
        else:
            self.problems.pop(part, None)
        self._metrics.up.labels(part).set(not problem)

    def turned(self, part: str) -> None:
        self._turned[part] = time.monotonic()

    def stalled(self) -> dict[str, str]:
        now = time.monotonic()
        return {part: f"no progress for {now - at:.0f} s" for part, at in self._turned.items() if now - at > STALL_S}

    async def pause(self, seconds: float) -> bool:
        """Sleeps, and says whether to go on."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), seconds)
        return not self.stopping.is_set()

    async def keep_running(self, part: str, session: Callable[[], Awaitable[None]]) -> None:
        """Runs `session` until the service stops. Whatever fails, it starts again from what is stored."""
        self.report(part, "starting")
        while not self.stopping.is_set():
            self.turned(part)
            try:
                await session()
            except Exception as error:
                log.debug("failure", part=part, exc_info=error)
                self.report(part, cause_of(error))
                self._metrics.restarts.labels(part).inc()
                await self.pause(_RETRY_S)
