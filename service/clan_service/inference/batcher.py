"""Requests and stream windows share batches, on one inference thread unless they take only a moment.

A batch is whatever has gathered while the last one ran, so an idle service adds no wait.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from clan_model.core import Floats
from clan_model.scoring import Detector, Scores
from clan_service.core.errors import Overloaded, Unavailable
from clan_service.core.health import Health, cause_of
from clan_service.core.metrics import Metrics

MAX_WAITING_WINDOWS = 4_096
_PATIENCE_S = 60


class _Job(NamedTuple):
    windows: Floats
    exact: bool
    done: asyncio.Future[tuple[Scores, int]]


class Batcher:
    def __init__(self, health: Health, metrics: Metrics) -> None:
        self._health, self._metrics = health, metrics
        self._loop = asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1, "inference")
        self._jobs: dict[Detector, list[_Job]] = {}
        self._waiting = 0
        self._runner: asyncio.Task[None] | None = None

    async def score(self, detector: Detector, windows: Floats, *, stream: bool = False) -> Scores:
        scores, first = await self.join(detector, windows, stream=stream)
        return scores[first : first + len(windows)]

    def join(self, detector: Detector, windows: Floats, *, stream: bool = False) -> asyncio.Future[tuple[Scores, int]]:
        """Puts checked windows in the next batch. Gives all its scores, and the row of the first of these.

        The stream sends one batch at a time, so it is never turned away.
        """
        if not stream and self._waiting + len(windows) > MAX_WAITING_WINDOWS:
            raise Overloaded(f"over {MAX_WAITING_WINDOWS} windows are waiting to be scored")
        done: asyncio.Future[tuple[Scores, int]] = self._loop.create_future()
        self._jobs.setdefault(detector, []).append(_Job(windows, stream, done))
        self._waiting += len(windows)
        self._runner = self._runner or self._loop.create_task(self._run())
        return done

    def score_from_thread(self, detector: Detector, windows: Floats) -> Scores:
        return asyncio.run_coroutine_threadsafe(self.score(detector, windows, stream=True), self._loop).result()

    async def _run(self) -> None:
        while self._jobs:
            detector = next(iter(self._jobs))
            jobs = self._jobs.pop(detector)
            size, exact = sum(len(job.windows) for job in jobs), any(job.exact for job in jobs)
            self._metrics.batch.observe(size)
            try:
                if not exact and detector.runtime.is_instant(size):
                    scores = _score_together(detector, jobs, exact)  # Sharing Python with the thread would cost more.
                else:
                    async with asyncio.timeout(_PATIENCE_S):
                        scores = await self._loop.run_in_executor(self._thread, _score_together, detector, jobs, exact)
            except Exception as error:
                self._health.report("model", cause_of(error))
                for job in jobs:
                    if not job.done.done():
                        job.done.set_exception(Unavailable(f"the model failed: {cause_of(error)}"))
            else:
                if "model" in self._health.problems:
                    self._health.report("model")
                first = 0
                for job in jobs:
                    if not job.done.done():
                        job.done.set_result((scores, first))
                    first += len(job.windows)
            self._waiting -= size
        self._runner = None


def _score_together(detector: Detector, jobs: list[_Job], exact: bool) -> Scores:
    windows = jobs[0].windows if len(jobs) == 1 else np.concatenate([job.windows for job in jobs])
    return detector.score_checked(windows, exact)
