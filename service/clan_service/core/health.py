"""Ready means that every part works. Live means that every loop still turns, if only to wait."""

import asyncio
import faulthandler
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from clan_model.core import ClanError
from clan_service.core.metrics import Metrics

SLOW_S = 15
STALL_S = 120
_RETRY_S = 1
_WATCH_S = 1

log = structlog.get_logger(__name__)


def cause_of(error: BaseException) -> str:
    return str(error) if isinstance(error, ClanError) else f"{type(error).__name__}: {error}"[:300]


class Health:
    def __init__(self, metrics: Metrics) -> None:
        self.problems: dict[str, str] = {}
        self.warnings: dict[str, str] = {}
        """Faults that leave the service ready, since it raises alerts all the same."""
        self.stopping = asyncio.Event()
        self._metrics = metrics
        self._turned: dict[str, float] = {}

    def report(self, part: str, problem: str | None = None) -> None:
        self._note(self.problems, part, problem)

    def warn(self, part: str, problem: str | None = None) -> None:
        self._note(self.warnings, part, problem)

    def _note(self, faults: dict[str, str], part: str, problem: str | None) -> None:
        if problem != faults.get(part) and problem != "starting":
            (log.warning if problem else log.info)("health", part=part, problem=problem)
        if problem:
            faults[part] = problem
        else:
            faults.pop(part, None)
        self._metrics.up.labels(part).set(part not in self.problems and part not in self.warnings)

    def turned(self, part: str) -> None:
        self._turned[part] = time.monotonic()

    def _idle(self, limit_s: float) -> dict[str, float]:
        now = time.monotonic()
        return {part: now - at for part, at in self._turned.items() if now - at > limit_s}

    def stalled(self) -> dict[str, str]:
        return {part: f"no progress for {seconds:.0f} s" for part, seconds in self._idle(STALL_S).items()}

    async def watch(self, exit_after_s: float | None) -> None:
        """A part that is stuck reports nothing, so this does. It can end the process, for a supervisor to restart."""
        try:
            while True:
                slow = ", ".join(sorted(self._idle(SLOW_S)))
                self.report("progress", f"none for over {SLOW_S} s in {slow}" if slow else None)
                if exit_after_s and not self.stalled():
                    # Its timer needs neither the event loop nor the interpreter's lock, which may be what is stuck.
                    faulthandler.dump_traceback_later(exit_after_s, exit=True, file=sys.stderr)
                if not await self.pause(_WATCH_S):
                    return
        finally:
            if exit_after_s:
                faulthandler.cancel_dump_traceback_later()

    async def pause(self, seconds: float) -> bool:
        """Sleeps, and says whether to go on."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), seconds)
        return not self.stopping.is_set()

    async def keep_running(self, part: str, session: Callable[[], Awaitable[None]]) -> None:
        """Runs `session` until the service stops. Whatever fails, it starts again from what is stored."""
        self.report(part, "starting")
        try:
            while not self.stopping.is_set():
                self.turned(part)
                try:
                    await session()
                except Exception as error:
                    log.debug("failure", part=part, exc_info=error)
                    self.report(part, cause_of(error))
                    self._metrics.restarts.labels(part).inc()
                    await self.pause(_RETRY_S)
        finally:
            self._turned.pop(part, None)
