"""The bundles in use: those that were given, and the service's own. One that changes is swapped in, unless unfit."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path

import numpy as np
import structlog
from msgspec.structs import asdict, replace
from watchdog.utils.dirsnapshot import DirectorySnapshot, EmptyDirectorySnapshot

from clan_model.bundle import Bundle
from clan_model.core import SECOND_MS, BundleError, InputError
from clan_model.events import OpenLayout, SensorTable
from clan_model.scoring import Detector, ModelRegistry, Starter, choose_device
from clan_service.core.clock import now_ms
from clan_service.core.errors import Unavailable
from clan_service.core.health import Health, cause_of
from clan_service.core.metrics import Metrics
from clan_service.core.settings import Settings
from clan_service.inference.batcher import Batcher
from clan_service.inference.library import NOTICE_MS, Library

_POLL_S = 1

log = structlog.get_logger(__name__)


def _blank(detector: Detector) -> np.ndarray:
    return np.zeros((1, *detector.shape), np.float32)


def _as_successor(bundle: Bundle, base: Detector) -> Bundle:
    """What people said of the sensors is left to the service, where they may take it back."""
    layout = bundle.manifest.layout
    layout = replace(layout, sensor_map=tuple(row for row in layout.sensor_map if row.source != "person"))
    if base.layout.is_open:
        layout = OpenLayout(**asdict(layout))
    else:
        layout = replace(layout, sensor_map=base.layout.sensor_map + layout.sensor_map)
    return Bundle(replace(bundle.manifest, layout=layout), bundle.weights)


def _load(path: Path, device: str, base: Detector | None = None) -> Detector:
    bundle = Bundle.load(path)
    detector = Detector(_as_successor(bundle, base) if base else bundle, device)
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
    def __init__(self, paths: Sequence[Path], settings: Settings) -> None:
        if settings.train and settings.archive_days == 0:
            raise InputError("CLAN_TRAIN needs the archive, which CLAN_ARCHIVE_DAYS=0 turns off")
        self.trains = not paths and settings.archive_days != 0 if settings.train is None else settings.train
        # With training off, a service that was given nothing goes on with what it has trained.
        self._library = library = Library.of(settings) if self.trains or not paths else None
        self._device, self.sensors = str(choose_device(settings.device)), SensorTable.of(settings.sensors)
        self._snapshots = {path: _snapshot(path) for path in paths}
        self._loaded = {path: _load(path, self._device) for path in paths}
        ambient = [each for each in self._loaded.values() if each.layout.has_hub]
        if library and (len(ambient) > 1 or any(each.manifest.concerns for each in ambient)):
            raise InputError("CLAN_TRAIN can succeed one ambient bundle, and none with activities of concern")
        self._starter = Starter(settings.timezone) if library and not ambient else None
        self.own: Detector | None = None
        """The one in use of those that the service has trained."""
        self.own_problem: str | None = None
        self.refusals: dict[str, str] = {}
        """By model: why the bundle now on disk is not the one in use."""
        self.own = self._next_own()[0]
        self.registry = self._gathered()

    @property
    def base(self) -> Detector | None:
        """What the service's own bundles succeed, if it has a library."""
        given = (each for each in self._loaded.values() if each.layout.has_hub)
        return (self._starter or next(given, None)) if self._library else None

    def folder_of(self, detector: Detector) -> Path | None:
        return next((path for path, each in self._loaded.items() if each is detector), None)

    def _gathered(self) -> ModelRegistry:
        every = [*self._loaded.values(), *filter(None, [self._starter])]
        return ModelRegistry([self.own if self.own and each is self.base else each for each in every], self.sensors)

    def _next_own(self) -> tuple[Detector | None, int]:
        """What the ledger names, and from when. If that cannot be loaded, what is in use stays."""
        if not self._library or not (base := self.base):
            return None, 0
        own = self.own
        try:
            ledger = self._library.read()
            if not (kept := ledger.in_use(base.version)) or (kept.is_erased and not self.trains):
                own = None
            elif not own or own.version != kept.version:
                own = None if kept.is_erased else _load(self._library.folder / kept.version, self._device, base)
        except Exception as error:
            if self.own_problem != (problem := cause_of(error)):
                log.error("bundle refused", model=base.name, reason=problem)
            self.own_problem = problem
            return self.own, 0
        if own and kept and own.homes != frozenset(kept.homes):
            own = copy(own)
            own.homes = frozenset(kept.homes)
        self.own_problem = None
        return own, ledger.from_ms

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
            own, from_ms = await asyncio.to_thread(self._next_own)
            if own is not self.own and await health.pause(min(from_ms - now_ms(), NOTICE_MS) / SECOND_MS):
                self.own = own
                self._change(metrics)
                log.info("bundle changed", version=own and own.version)

    async def _watch_device(self, batcher: Batcher, health: Health) -> None:
        while await health.pause(_POLL_S):
            for detector in self.registry.trained.values():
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
            self._change(metrics)
            log.info("bundle reloaded", model=new.name, version=new.version)

    def _change(self, metrics: Metrics) -> None:
        self.registry = self._gathered()
        self._announce(metrics)
        metrics.reloads.labels("loaded").inc()

    def _announce(self, metrics: Metrics) -> None:
        metrics.model.clear()
        for detector in self.registry.trained.values():
            metrics.model.labels(detector.name, detector.version).set(1)
