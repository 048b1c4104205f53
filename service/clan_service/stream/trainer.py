"""Trains the service's own bundles, in a child process at the lowest priority. The process that leads runs it."""

import asyncio
import os
import secrets
import sys
import time
from asyncio.subprocess import PIPE
from contextlib import suppress
from pathlib import Path

import msgspec
import structlog

from clan_model.core import to_datetime
from clan_model.engine import TrainingJob, TrainingResult
from clan_model.scoring import FIRST_DAYS, Detector
from clan_service.core.clock import now_ms
from clan_service.core.health import cause_of
from clan_service.inference.library import Decision, HomeSnapshot, OwnBundle, TrainingRun
from clan_service.storage.staging import find_states
from clan_service.storage.stores.base import Store
from clan_service.stream.context import Context
from clan_service.stream.training_plan import ChosenHome, cause_to_train, choose_homes, gather, with_new_sensors

COMMAND = (sys.executable, "-P", "-m", "clan_training.self_training")
"""It reads a job's length and the job, and writes a `TrainingResult`. It ends when its input closes."""
NICENESS = 19
TRAINING = "training"
"""Its name among the service's parts."""

_CHECK_S = 1
_SURVEY_S, _SURVEY_S_PER_HOME = 3, 0.1
_LONGEST_S = 6 * 3_600
_MOST_ATTEMPTS = 3

log = structlog.get_logger(__name__)


class Trainer:
    def __init__(self, context: Context, store: Store) -> None:
        self._context, self._store, self._library = context, store, context.library
        self._survey_at = 0.0
        self.problem: str | None = None

    @property
    def _base(self) -> Detector:
        assert self._context.models.base
        return self._context.models.base

    async def run(self) -> None:
        """A service that cannot train is still ready, so a failure is only its `problem`."""
        while await self._context.health.pause(_CHECK_S):
            try:
                await self._turn()
            except Exception as error:
                self._survey_at = time.monotonic() + _SURVEY_S
                self.problem = f"training has stopped, and alerts go on: {cause_of(error)}"

    async def _turn(self) -> None:
        ledger = await asyncio.to_thread(self._library.read)
        if time.monotonic() < self._survey_at and (self.problem or not ledger.wanted):
            return
        chosen, homes = await choose_homes(self._store, self._base.name)
        self._survey_at = time.monotonic() + _SURVEY_S + _SURVEY_S_PER_HOME * homes
        if noted := with_new_sensors(ledger, chosen):
            await asyncio.to_thread(self._note, noted)
        self.problem = None
        if (cause := cause_to_train(ledger, chosen)) and not any(s.erasing for s in await find_states(self._store)):
            await self._train(cause, chosen)

    def _note(self, snapshots: dict[str, HomeSnapshot]) -> None:
        with self._library.editing() as ledger:
            ledger.snapshots |= {home: each for home, each in snapshots.items() if home in ledger.snapshots}

    def _begin(self, cause: str, homes: list[str]) -> tuple[TrainingRun, OwnBundle | None]:
        self._context.archive.check_room()
        with self._library.editing() as ledger:
            attempt = ledger.run.attempt + 1 if ledger.run else 1
            ledger.run, ledger.wanted = TrainingRun(f"candidate-{secrets.token_hex(4)}", cause, homes, attempt), None
            return ledger.run, ledger.in_use(self._base.version)

    def _folder_of(self, present: OwnBundle | None) -> Path | None:
        models = self._context.models
        if not present:
            return models.folder_of(self._base)
        return None if present.is_erased or models.own_problem else self._library.folder / present.version

    async def _train(self, cause: str, chosen: dict[str, ChosenHome]) -> None:
        # The run is in the ledger before any event is read, so whoever erases one of its homes also ends it.
        run, present = await asyncio.to_thread(self._begin, cause, list(chosen))
        base = self._base.version  # A user may give another bundle meanwhile.
        log.info("training", cause=cause, homes=len(chosen))
        data = await gather(self._context, self._store, chosen, self._base.layout.timezone)
        folder = self._folder_of(present)
        job = TrainingJob(
            name=self._base.name,
            timezone=self._base.layout.timezone,
            alerts_per_day=self._base.manifest.calibration.alerts_per_day,
            device=self._context.settings.device,
            homes=data.homes,
            sensors=data.sensors,
            events=data.events,
            present=str(folder) if folder else None,
            out=str(self._library.folder / run.name),
        )
        result: TrainingResult | None
        if not job.homes:
            result = TrainingResult(False, f"No home has {FIRST_DAYS} days of events in the archive.")
        elif run.attempt > _MOST_ATTEMPTS:
            result = TrainingResult(False, f"Training was killed {_MOST_ATTEMPTS} times, perhaps for want of memory.")
        else:
            result = await self._run_child(job, run)
        await asyncio.to_thread(self._decide, run, base, result, data.snapshots)

    async def _run_child(self, job: TrainingJob, run: TrainingRun) -> TrainingResult | None:
        """None if the run has been ended meanwhile, or is to be tried again."""
        child = await asyncio.create_subprocess_exec(*COMMAND, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        assert child.stdin and child.stdout and child.stderr
        said = asyncio.gather(child.stdout.read(), child.stderr.read(), child.wait())
        try:
            os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
            data, deadline = msgspec.msgpack.encode(job), time.monotonic() + _LONGEST_S
            child.stdin.write(b"%d\n%b" % (len(data), data))
            while not (await asyncio.wait([said], timeout=_CHECK_S))[0]:
                if (await asyncio.to_thread(self._library.read)).run != run:
                    return None
                if time.monotonic() > deadline:
                    return TrainingResult(False, f"Training had not ended after {_LONGEST_S // 3_600} hours.")
        finally:
            with suppress(ProcessLookupError):
                child.kill()
            child.stdin.close()
            answer, errors, status = await said
        if status < 0:
            log.warning("training was killed", signal=-status)
            return None
        if status:
            log.error("training failed", status=status, output=errors.decode(errors="replace")[-2_000:])
            return TrainingResult(False, f"The training process ended with status {status}; the log has its output.")
        return msgspec.json.decode(answer.splitlines()[-1], type=TrainingResult)

    def _decide(
        self,
        run: TrainingRun,
        base: str,
        result: TrainingResult | None,
        snapshots: dict[str, HomeSnapshot],
    ) -> None:
        with self._library.editing() as ledger:
            if result is None or ledger.run != run:
                return
            kept = [each for each in ledger.kept if not each.is_erased]
            if result.is_fit and result.version:
                if all(each.version != result.version for each in kept):
                    (self._library.folder / run.name).rename(self._library.folder / result.version)
                kept = [each for each in kept if each.version != result.version]
                kept.append(OwnBundle(result.version, base, result.homes))
            decision = Decision(
                time=to_datetime(now_ms()),
                outcome="adopted" if result.is_fit else "refused" if result.candidate else "failed",
                cause=run.cause,
                reason=result.reason,
                version=result.version,
                homes=len(result.homes),
                days=result.days,
                tried_days=result.tried_days,
                candidate=result.candidate,
                present=result.present,
            )
            ledger.change_to(kept)
            ledger.record(decision)
            ledger.run, ledger.snapshots = None, snapshots
        self._context.metrics.trainings.labels(decision.outcome).inc()
        log.info("trained", outcome=decision.outcome, version=decision.version, reason=decision.reason)
