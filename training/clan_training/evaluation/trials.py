"""One method on one split, what was measured, and keeping that so that a long run can resume."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, roc_curve

from clan_model.core import Flags, Floats, content_id
from clan_training.progress import Progress

CURVE_POINTS = 101
_FLAGGED_KNOWN = 0.05


class Measured(Struct):
    figures: dict[str, float]
    curves: dict[str, list[float]] = {}
    """Small summaries for the report."""


class Trial(Struct):
    method: str
    case: str
    """The known or held-out activities."""
    draw: str
    """What people read, such as `forward, seed 0`."""
    split: str
    repeat: int
    figures: dict[str, float]
    curves: dict[str, list[float]]


@dataclass(frozen=True)
class Plan:
    method: str
    case: str
    draw: str
    measure: Callable[[], Measured]
    split: str | None = None
    """The row of the table that it goes to, beside the method. By default each draw has a row of its own."""
    repeat: int = 0
    """Trials with the same number are pooled, and the spread is taken between the pools."""


def run_trials(plans: Sequence[Plan], keep: Path | None, fingerprint: str, progress: Progress) -> list[Trial]:
    """With `keep`, what each trial measured is saved there, and it is not run again for the same `fingerprint`."""
    trials = []
    for plan in progress(plans, "Evaluating"):
        if keep:
            measured = _kept(plan, keep / f"{content_id(fingerprint, plan.method, plan.case, plan.draw)}.json")
        else:
            measured = plan.measure()
        split = plan.draw if plan.split is None else plan.split
        trials.append(Trial(plan.method, plan.case, plan.draw, split, plan.repeat, measured.figures, measured.curves))
    return trials


def _kept(plan: Plan, file: Path) -> Measured:
    if file.exists():
        return msgspec.json.decode(file.read_bytes(), type=Measured)
    measured = plan.measure()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.with_suffix(".part").write_bytes(msgspec.json.encode(measured))
    file.with_suffix(".part").replace(file)
    return measured


def separation(is_new: Flags, scores: Floats) -> Measured:
    """The paper's three figures (section 5.1.2), in per cent, with new activities as the positives.

    The paper sets the threshold of its balanced accuracy by the share of new ones, which no user knows. Here it flags
    5% of the known ones.
    """
    false_rate, true_rate, _ = roc_curve(is_new, scores, drop_intermediate=False)
    flagged = scores > np.quantile(scores[~is_new], 1 - _FLAGGED_KNOWN, method="higher")
    grid = np.linspace(0, 1, CURVE_POINTS)
    return Measured(
        {
            "auroc": 100 * float(roc_auc_score(is_new, scores)),
            "balanced_accuracy": 100 * float(balanced_accuracy_score(is_new, flagged)),
            "fpr_at_95_tpr": 100 * float(false_rate[true_rate >= 0.95][0]),
        },
        {
            "roc": np.interp(grid, false_rate, true_rate).tolist(),
            "known_quantiles": np.quantile(scores[~is_new], grid).tolist(),
            "new_quantiles": np.quantile(scores[is_new], grid).tolist(),
        },
    )
