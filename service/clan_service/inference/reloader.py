"""The bundles in use. One that changes on disk is swapped in, unless it is unfit."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import structlog
from watchdog.utils.dirsnapshot import DirectorySnapshot, EmptyDirectorySnapshot

from clan_model.core import BundleError
from clan_model.events import SensorTable
from clan_model.scoring import Detector, ModelRegistry
from clan_service.core.errors import Unavailable
from clan_service.core.health import Health, cause_of
from clan_service.core.metrics import Metrics
from clan_service.inference.batcher import Batcher

_POLL_S = 1

log = structlog.get_logger(__name__)


def _blank(detector: Detector) -> np.ndarray:
    return np.zeros((1, *detector.shape), np.float32)


def _load(path: Path, device: str) -> Detector:
    detector = Detector.load(path, device)
    detector.warm_up()
    if not np.isfinite(detector.score(_blank(detector)).novelty).all():
        raise BundleError(f"{path} gives scores that are not numbers")
    return detector


def _snapshot(path: Path) -> DirectorySnapshot:
    """Compared at intervals, since a network volume sends no notice of changes."""
    try:
        return DirectorySnapshot(str(path), recursive=False)
    except OSError:
        return EmptyDirectorySnapshot()


class Reloader:
    def __init__(self, paths: Sequence[Path], device: str, sensors: Path | None = None) -> None:
        self._device, self._sensors = device, SensorTable.of(sensors)
        self._snapshots = {path: _snapshot(path) for path in paths}
        self._loaded = {path: _load(path, device) for path in paths}
        self.registry = ModelRegistry(self._loaded.values(), self._sensors)
        self.refusals: dict[str, str] = {}
        """By model: why the bundle now on disk is not the one in use."""

    async def watch(self, batcher: Batcher, health: Health, metrics: Metrics) -> None:
        self._announce(metrics)
        health.report("model")
        await asyncio.gather(self._watch_files(health, metrics), self._watch_device(batcher, health))

    async def _watch_files(self, health: Health, metrics: Metrics) -> None:
        while await health.pause(_POLL_S):
            for path, before in self._snapshots.items():
                self._snapshots[path] = now = await asyncio.to_thread(_snapshot, path)
                if now - before:
                    await self._reload(path, metrics)

    async def _watch_device(self, batcher: Batcher, health: Health) -> None:
        while await health.pause(_POLL_S):
            for detector in self._loaded.values():
                if "model" in health.problems:  # An unready service gets no requests to recover on.
                    with suppress(Unavailable):
                        await batcher.score(detector, _blank(detector), stream=True)
            if "model" not in health.problems:  # A CUDA error lasts until the process is restarted.
                health.turned("model")

    async def _reload(self, path: Path, metrics: Metrics) -> None:
        old = self._loaded[path]
        try:
            new = await asyncio.to_thread(_load, path, self._device)
            if new.name != old.name:
                raise BundleError(f"{path} is now named {new.name!r}; train it with --name {old.name}, or restart")
        except Exception as error:
            self.refusals[old.name] = cause_of(error)
            metrics.reloads.labels("refused").inc()
            log.error("bundle refused", model=old.name, reason=cause_of(error))
            return
        self.refusals.pop(old.name, None)
        if new.version != old.version:
            self._loaded[path] = new
            self.registry = ModelRegistry(self._loaded.values(), self._sensors)
            self._announce(metrics)
            metrics.reloads.labels("loaded").inc()
            log.info("bundle reloaded", model=new.name, version=new.version)

    def _announce(self, metrics: Metrics) -> None:
        metrics.model.clear()
        for detector in self._loaded.values():
            metrics.model.labels(detector.name, detector.version).set(1)
