"""Chooses whose windows go into the next batch. Streams take turns, so one home's backlog holds up no other home."""

import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from clan_model.engine.batches import Batch, Run
from clan_model.engine.home_stream import HomeStream
from clan_model.engine.state import Home
from clan_model.scoring.detector import Detector
from clan_model.windows.watermark import Timing

BATCH_WINDOWS = 1_024


class _Due(NamedTuple):
    home: Home
    stream: HomeStream
    detector: Detector


class Scheduler:
    def __init__(self, timing: Timing, fail: Callable[[str, Exception], None]) -> None:
        """`fail` is told of a home whose windows cannot be cut."""
        self._timing, self._fail = timing, fail
        self._fresh: dict[tuple[str, str], _Due] = {}
        self._backlog: dict[tuple[str, str], _Due] = {}
        """By home and model, the streams that have had a turn and need more."""
        self._batches: dict[str, Batch] = {}
        self._room = BATCH_WINDOWS
        self.unobserved: set[str] = set()
        """The homes that have windows in the batch."""

    @property
    def waiting(self) -> int:
        """How many streams have closed windows that are waiting for room in the batch."""
        return len(self._fresh) + len(self._backlog)

    def has_work_for(self, home: Home) -> bool:
        keys = [(home.name, model) for model in home.streams]
        return home.name in self.unobserved or any(key in self._fresh or key in self._backlog for key in keys)

    def note(self, home: Home, stream: HomeStream, detector: Detector) -> None:
        """Takes a stream whose watermark may have moved."""
        key = home.name, detector.name
        if not stream.is_due(detector.layout):
            self._drop(key)
        elif key not in self._backlog:
            self._fresh[key] = _Due(home, stream, detector)

    def _drop(self, key: tuple[str, str]) -> None:
        self._fresh.pop(key, None)
        self._backlog.pop(key, None)

    def forget(self, home: Home) -> None:
        for model in home.streams:
            self._drop((home.name, model))

    def fill(self) -> None:
        """Cuts windows while the batch has room."""
        runs: dict[Detector, list[Run]] = {}
        while self._room > 0 and self.waiting:
            key, due = self._fresh.popitem() if self._fresh else _pop_oldest(self._backlog)
            if run := self._close(due, self._room):
                runs.setdefault(due.detector, []).append(run)
                if due.stream.is_due(due.detector.layout):
                    self._backlog[key] = due
        for detector, own in runs.items():
            self._cut(detector, own)

    def finish(self, home: Home, stream: HomeStream, detector: Detector) -> None:
        """Cuts all of this stream's closed windows now, since its log is about to go."""
        self._drop((home.name, detector.name))
        if stream.is_due(detector.layout) and (run := self._close(_Due(home, stream, detector), sys.maxsize)):
            self._cut(detector, [run])

    def take_batches(self) -> Iterable[Batch]:
        batches, self._batches, self._room, self.unobserved = self._batches, {}, BATCH_WINDOWS, set()
        return batches.values()

    def _close(self, due: _Due, limit: int) -> Run | None:
        home, stream, detector = due
        try:
            ends, revisions = stream.close(limit, detector.layout)
        except Exception as error:
            self._fail(home.name, error)
            return None
        self._room -= len(ends)
        self.unobserved.add(home.name)
        run = Run(home, stream, ends, revisions, stream.clock.closed_ms, stream.has_stepped_back)
        stream.has_stepped_back = False
        return run

    def _cut(self, detector: Detector, runs: list[Run]) -> None:
        try:
            self._batches.setdefault(detector.name, Batch(detector)).add(runs)
        except Exception as error:
            if len(runs) == 1:
                self._fail(runs[0].home.name, error)
            else:
                self._cut(detector, runs[: len(runs) // 2])
                self._cut(detector, runs[len(runs) // 2 :])
            return
        for run in runs:
            try:
                run.stream.prune(self._timing, detector.layout)
            except Exception as error:
                self._fail(run.home.name, error)


def _pop_oldest(queue: dict[tuple[str, str], _Due]) -> tuple[tuple[str, str], _Due]:
    key = next(iter(queue))
    return key, queue.pop(key)
