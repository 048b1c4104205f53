"""An evaluation's rows as text, for the terminal and the report."""

from collections.abc import Sequence

from clan_training.evaluation.runner import Row

_HEADINGS = {
    "auroc": "AUROC",
    "balanced_accuracy": "Balanced accuracy at 5% FPR",
    "fpr_at_95_tpr": "FPR at 95% TPR",
    "recall": "Recall at 1 false alert a day",
    "incidents": "Incidents",
    "incidents_untested": "Outside the test days",
    "incidents_alerted": "Alerted",
    "incidents_by_chance": "Expected by chance",
    "other_alerts_per_day": "Other alerts a day",
    "planted": "Planted",
    "delay_minutes": "Median delay (min)",
    "delay_90": "90th percentile",
    "missed": "Missed after 24 h (%)",
    "alerts_per_week": "Alerts a week",
    "recall_calibrated": "Recall, calibrated",
    "first_time_calibrated": "Alerted the first time",
    "by_third_time_calibrated": "By the third",
    "false_per_day_calibrated": "False alerts a day, calibrated",
    "alerts_per_day": "Alerts a day, nothing held out",
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "segment_accuracy": "Accuracy, segments",
    "segment_macro_f1": "Macro-F1, segments",
    "calibration_error": "Calibration error",
    "training_seconds": "Training (core s)",
    "windows_per_second": "Windows a core s",
    "fall_recall": "Falls alerted in 3 s",
    "false_per_hour": "False alerts an hour",
    "false_per_hour_apart": "The same, for --apart",
}


def _cell(row: Row, name: str) -> str:
    if name not in row.mean:
        return ""
    mean, digits = row.mean, 2 if "per_day" in name or "per_week" in name else 1
    if "second" in name or name in ("planted", "incidents", "incidents_untested"):
        return f"{mean[name]:,.0f}"
    text = f"{mean[name]:.{digits}f}" + (f" ± {row.spread[name]:.{digits}f}" if name in row.spread else "")
    if name == "recall":
        text += f" ({mean['caught']:.0f}/{mean['episodes']:.0f}; {mean['recall_low']:.0f} to {mean['recall_high']:.0f})"
    if name == "fall_recall":
        text += f" ({mean['falls_caught']:.0f}/{mean['falls']:.0f})"
    if name.startswith("false_per_hour"):
        suffix = name.removeprefix("false_per_hour")
        text += f" ({mean[f'false_alerts{suffix}']:.0f} in {mean[f'hours{suffix}']:.2f} h)"
    return text


def as_table(rows: Sequence[Row]) -> list[list[str]]:
    """The headings, and then a line for each row."""
    names = [name for name in _HEADINGS if any(name in row.mean for row in rows)]
    lines = [[f"{row.method} {row.split}".strip(), *(_cell(row, name) for name in names)] for row in rows]
    return [["Method", *(_HEADINGS[name] for name in names)], *lines]
