"""The process that trains for a service: it makes a candidate as `clan train` would, and tries it."""

import os
import sys
import threading
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from msgspec import structs

from clan_model.adaptation import cost_of
from clan_model.bundle import Bundle
from clan_model.core import DAY_MS, HOUR_MS, LATEST_MS, InputError, Ints, Span, local_ms, zone_named
from clan_model.engine import TrainingHome, TrainingJob, TrainingResult
from clan_model.events import SensorTable
from clan_model.scoring import Detector
from clan_training.api import train
from clan_training.data.readers.archive import archived_table
from clan_training.data.readers.assemble import events_in
from clan_training.data.recording import Label, Recording
from clan_training.evaluation.candidate import CandidateTrial, objection

_LEFT_OUT = "left out"
_GAP_MS = 14 * HOUR_MS
"""No rule allows a longer quiet at home. The resident was away, or the archive had stopped."""
_LEAST_BUDGET = 0.3
_LEAST_HOURS = 72


def _shift_ms(job: TrainingJob, home: TrainingHome, time_ms: Ints) -> Ints:
    """A bundle has one zone, so a home in another is moved until its clocks agree."""
    return local_ms(time_ms, zone_named(home.timezone)) - local_ms(time_ms, zone_named(job.timezone))


def _prepared(job: TrainingJob) -> tuple[Recording, list[TrainingHome]]:
    events, homes = events_in(archived_table(job.events)), []
    time_ms, is_kept = events.time_ms.copy(), np.zeros(len(events), bool)
    for home in job.homes:
        rows = np.flatnonzero(events.home.codes == events.home.names.index(home.name))
        shift_ms = _shift_ms(job, home, time_ms[rows])
        time_ms[rows] = times = time_ms[rows] + shift_ms
        gaps = [(int(times[at]), int(times[at + 1])) for at in np.flatnonzero(np.diff(times) > _GAP_MS)]

        def moved(spans: list[Span], by_ms: int = int(shift_ms[-1])) -> list[Span]:
            return [(start + by_ms, min(end + by_ms, LATEST_MS)) for start, end in spans if start < end]

        excused, tried_ms = moved(home.excused) + gaps, home.tried_ms + int(shift_ms[-1])
        hours = np.arange(times[0], tried_ms, HOUR_MS)
        for start_ms, end_ms in excused:
            hours = hours[(hours < start_ms) | (hours >= end_ms)]
        if len(hours) >= _LEAST_HOURS:
            homes.append(structs.replace(home, tried_ms=tried_ms, excused=excused, novel=moved(home.novel)))
            is_kept[rows] = True
    order = np.argsort(time_ms, kind="stable")
    events = replace(events, time_ms=time_ms).take(order[is_kept[order]])
    return Recording(events, timezone=job.timezone), homes


def _budget_left(job: TrainingJob, recording: Recording, homes: list[TrainingHome]) -> float:
    """Novel episodes are not learnt, so their like will alert again. They have used that share of the budget.

    Otherwise each training would set the threshold by what the last one had let pass, and lower it.
    """
    events, spent, days = recording.events, 0, 0.0
    for home in homes:
        first_ms = int(events.time_ms[np.argmax(events.home.codes == events.home.names.index(home.name))])
        lengths = [min(end, home.tried_ms) - start for start, end in home.novel if first_ms <= start < home.tried_ms]
        spent, days = spent + cost_of(np.array(lengths, np.int64)), days + (home.tried_ms - first_ms) / DAY_MS
    return max(_LEAST_BUDGET * job.alerts_per_day, job.alerts_per_day - spent / days)


def _candidate(job: TrainingJob, recording: Recording, homes: list[TrainingHome], sensors: SensorTable) -> Bundle:
    events, tried_ms = recording.events, {home.name: home.tried_ms for home in homes}
    is_learnt = events.time_ms < np.array([tried_ms.get(name, 0) for name in events.home.names])[events.home.codes]
    labels = [Label(home.name, *span, _LEFT_OUT) for home in homes for span in (*home.excused, *home.novel)]
    bundle = train(
        replace(recording, events=events.take(is_learnt), labels=labels),
        name=job.name,
        modality="ambient",
        exclude_activity=[_LEFT_OUT] if labels else [],
        sensors=sensors,
        alerts_per_day=_budget_left(job, recording, homes),
        device=job.device,
    ).bundle
    calibration = structs.replace(bundle.manifest.calibration, alerts_per_day=job.alerts_per_day)
    return Bundle(structs.replace(bundle.manifest, calibration=calibration), bundle.weights)


def carry_out(job: TrainingJob) -> TrainingResult:
    """Writes the candidate only if it is fit."""
    (recording, homes), sensors = _prepared(job), SensorTable(job.sensors)
    if not homes:
        return TrainingResult(False, "No home has three days to learn from that were not silenced or under an alert.")
    try:
        bundle = _candidate(job, recording, homes, sensors)
    except InputError as error:
        return TrainingResult(False, f"No bundle could be trained: {error}.")
    trial, manifest = CandidateTrial(recording.events, homes, job.timezone, sensors), bundle.manifest
    candidate, tried_days = trial.run(Detector(bundle, job.device))
    present = trial.run(Detector.load(job.present, job.device))[0] if job.present else None
    if not (reason := objection(candidate, present, tried_days, job.alerts_per_day)):
        bundle.save(Path(job.out))
    return TrainingResult(
        is_fit=not reason,
        reason=reason or f"It kept the budget, and caught {candidate.caught} of {candidate.planted} planted episodes.",
        version=manifest.version,
        homes=[home.name for home in homes],
        days=round(manifest.training.windows * manifest.layout.window.hop_ms / DAY_MS, 2),
        tried_days=tried_days,
        candidate=candidate,
        present=present,
    )


def _end_with_the_service() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    job = msgspec.msgpack.decode(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())), type=TrainingJob)
    threading.Thread(target=_end_with_the_service, daemon=True).start()
    print(msgspec.json.encode(carry_out(job)).decode(), flush=True)


if __name__ == "__main__":
    main()
