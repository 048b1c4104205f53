"""An evaluation's rows as text, for the terminal and the report."""

from collections.abc import Sequence

from clan_training.evaluation.protocols import Row

_HEADINGS = {
    "auroc": "AUROC",
    "balanced_accuracy": "Balanced accuracy",
    "fpr_at_95_tpr": "FPR at 95% TPR",
    "recall": "Recall at 1 false alert a day",
    "delay_minutes": "Median delay (min)",
    "recall_calibrated": "Recall, calibrated",
    "false_per_day_calibrated": "False alerts a day, calibrated",
    "alerts_per_day": "Alerts a day, nothing held out",
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
}


def _cell(row: Row, name: str) -> str:
    if name not in row.mean:
        return ""
    mean, digits = row.mean, 2 if "per_day" in name else 1
    text = f"{mean[name]:.{digits}f}" + (f" ± {row.spread[name]:.{digits}f}" if name in row.spread else "")
    if name == "recall":
        text += f" ({mean['caught']:.0f}/{mean['episodes']:.0f}; {mean['recall_low']:.0f} to {mean['recall_high']:.0f})"
    return text


def as_table(rows: Sequence[Row]) -> list[list[str]]:
    """The headings, and then a line for each row."""
    names = [name for name in _HEADINGS if any(name in row.mean for row in rows)]
    lines = [[f"{row.method} {row.split}".strip(), *(_cell(row, name) for name in names)] for row in rows]
    return [["Method", *(_HEADINGS[name] for name in names)], *lines]
