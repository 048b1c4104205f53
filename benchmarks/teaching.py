"""What teaching a held-out activity removes, and what it costs the others."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from benchmarks.detection import HELD_OUT
from benchmarks.measuring import row
from benchmarks.recorded import record
from benchmarks.streaming import of_homes, recording, trained
from clan_model import Detector
from clan_model.adaptation.exemplars import Exemplar
from clan_model.adaptation.home_bank import Score
from clan_model.core.messages import Action, Alert
from clan_model.core.times import DAY_MS, LATEST_MS, MINUTE_MS, SECOND_MS, to_ms
from clan_model.engine import actions
from clan_model.engine.engine import Engine
from clan_model.events.events import Events
from clan_model.scoring.registry import ModelRegistry
from clan_model.windows.watermark import Timing
from clan_training.data.recording import Label
from clan_training.evaluation.metrics import ALLOWANCE_MS, SHORTEST_EPISODE_MS

LESSONS = 3
_STEP_MS = 120 * MINUTE_MS


def attended(
    detector: Detector, events: Events, name: Callable[[Alert], str | None], score: Score, step_ms: int = _STEP_MS
) -> list[Alert]:
    """Streams the events past a carer, who teaches an alert once it has resolved if `name` gives it a name."""
    engine, opened = Engine(ModelRegistry([detector]), Timing(), score), []
    evidence: dict[str, list[Exemplar]] = {}
    for rows in np.split(np.arange(len(events)), np.flatnonzero(np.diff(events.time_ms // step_ms)) + 1):
        for output in engine.run(events.take(rows), LATEST_MS):
            for each in output.evidence:
                evidence.setdefault(each.alert, []).append(each.observed)
            for alert in (alert for alert in output.alerts if alert.kind == "novel_activity"):
                if alert.is_opening:
                    opened.append(alert)
                elif activity := name(alert):
                    action = Action(alert.alert, alert.home, "teach", alert.time, None, activity=activity)
                    actions.settle(engine.homes[alert.home], [alert], evidence[alert.alert], action, engine.registry)
    return opened


def episode_of(alert: Alert, episodes: Sequence[Label], allowance_ms: int = ALLOWANCE_MS) -> Label | None:
    start_ms = to_ms(alert.start)
    own = (
        each for each in episodes if each.home == alert.home and each.start_ms <= start_ms <= each.end_ms + allowance_ms
    )
    return next(own, None)


def remembering() -> Score:
    """The same batches come in each run over the same events, so the network sees each once."""
    kept = {}

    def score(detector: Detector, windows: np.ndarray):
        if (name := hash(windows.tobytes())) not in kept:
            kept[name] = detector.score(windows)
        return kept[name]

    return score


def first_alerted(alerts: Sequence[Alert], episodes: Sequence[Label], allowance_ms: int = ALLOWANCE_MS) -> list[Label]:
    """Each home's first three of these episodes that raised an alert."""
    alerted = sorted({episode_of(alert, episodes, allowance_ms) for alert in alerts} - {None})
    return [episode for _, own in groupby(alerted, lambda each: each.home) for episode in list(own)[:LESSONS]]


def teacher(episodes: Sequence[Label], allowance_ms: int = ALLOWANCE_MS) -> Callable[[Alert], str | None]:
    return lambda alert: (episode := episode_of(alert, episodes, allowance_ms)) and episode.activity


def teach_each(name: str, first_day: int, last_day: int) -> Iterator[dict[str, object]]:
    """Each held-out activity is left out of training with the next, then taught, while the next must still alert."""
    whole, held_out = recording(name), HELD_OUT[name]
    start_ms = int(whole.events.time_ms[0]) // DAY_MS * DAY_MS
    days = whole.between(None, start_ms + first_day * DAY_MS)
    test = whole.between(start_ms + first_day * DAY_MS, start_ms + last_day * DAY_MS)
    for taught, other in zip(held_out, np.roll(held_out, -1).tolist(), strict=True):
        detector, score = trained(days, *(each for each in (taught, other) if each in days.activities)), remembering()
        before = attended(detector, test.events, lambda _: None, score)
        own = [label for label in test.labels if label.activity == taught]
        others = [e for e in test.labels if e.activity == other and e.end_ms - e.start_ms >= SHORTEST_EPISODE_MS]
        if not (lessons := first_alerted(before, own)):
            continue
        after = attended(detector, test.events, teacher(lessons), score)
        later = [episode for episode in own if episode.start_ms > lessons[-1].end_ms + ALLOWANCE_MS]
        yield {
            "data": name,
            "taught": taught,
            "later_alerted": _alerted(before, later),
            "later_alerted_after": _alerted(after, later),
            "others": len(others),
            "others_caught": _alerted(before, others),
            "others_caught_after": _alerted(after, others),
        }


def _alerted(alerts: Sequence[Alert], episodes: Sequence[Label], allowance_ms: int = ALLOWANCE_MS) -> int:
    return len({episode_of(alert, episodes, allowance_ms) for alert in alerts} - {None})


def teaching() -> None:
    record("teaching", [each for name in HELD_OUT for each in teach_each(name, 20, 30)])


def falls() -> None:
    """A violent daily activity is left out of training, and taught to each held-out person for whom it alerts."""
    whole = recording("weda_fall")
    people = np.random.default_rng(0).permutation(sorted(whole.events.home.names)).tolist()
    unseen, seen = of_homes(whole, people[:8]), of_homes(whole, people[8:])
    fall_names = [activity for activity in whole.activities if activity.startswith("Fall")]
    fell = [label for label in unseen.labels if label.activity in fall_names]
    counts = np.zeros(4, int)
    for activity in ("Jump", "Hit_Table"):
        detector, score = trained(seen, activity, *fall_names, alerts_per_day=100), remembering()
        before = attended(detector, unseen.events, lambda _: None, score, 5 * MINUTE_MS)
        lessons = first_alerted(before, [label for label in unseen.labels if label.activity == activity], 3 * SECOND_MS)
        after = attended(detector, unseen.events, teacher(lessons, 3 * SECOND_MS), score, 5 * MINUTE_MS)
        theirs = [
            label
            for label in fell
            if any(lesson.home == label.home and lesson.end_ms < label.start_ms for lesson in lessons)
        ]
        caught = [_alerted(run, theirs, 3 * SECOND_MS) for run in (before, after)]
        counts += [len(lessons), len(theirs), *caught]
    row("episodes taught", "falls of those people", "alerted", "alerted after teaching")
    row(*counts)
