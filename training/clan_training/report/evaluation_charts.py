"""Charts of an evaluation. Those of single cases show its first method."""

import math

import numpy as np

from clan_training.evaluation.metrics import BUDGETS
from clan_training.evaluation.runner import Evaluation
from clan_training.evaluation.trials import CURVE_POINTS, Trial
from clan_training.report.charts import Charts

_MOST_CASES = 16


def _by_method(evaluation: Evaluation, curve: str) -> dict[str, list[Trial]]:
    methods: dict[str, list[Trial]] = {}
    for trial in evaluation.trials:
        if curve in trial.curves:
            methods.setdefault(trial.method, []).append(trial)
    return methods


def draw_evaluation(charts: Charts, evaluation: Evaluation) -> None:
    if methods := _by_method(evaluation, "caught"):
        _draw_recall(charts, methods)
    if methods := _by_method(evaluation, "roc"):
        _draw_separation(charts, methods)
    for method, (trial, *_) in list(_by_method(evaluation, "novelty").items())[:1]:
        charts.timeline(f"The test days with nothing held out ({method}, {trial.draw}).", **trial.curves)
    for method, trials in list(_by_method(evaluation, "confusion").items())[:1]:
        _draw_confusion(charts, method, trials, evaluation.activities)


def _draw_recall(charts: Charts, methods: dict[str, list[Trial]]) -> None:
    with charts.draw("Recall against false alerts", "Never-seen episodes, pooled over activities and splits.") as (
        axes,
    ):
        for method, trials in methods.items():
            caught = np.sum([trial.curves["caught"] for trial in trials], 0)
            axes.plot(
                BUDGETS,
                100 * caught / max(1, sum(trial.figures["episodes"] for trial in trials)),
                "o-",
                label=method,
            )
        axes.set(xscale="log", xlabel="false alerts a day", ylabel="episodes caught, %", ylim=(0, 100))
        axes.set_xticks(BUDGETS, [f"{budget:g}" for budget in BUDGETS])
        axes.minorticks_off()
        axes.legend(ncols=3)


def _draw_separation(charts: Charts, methods: dict[str, list[Trial]]) -> None:
    grid, first = np.linspace(0, 1, CURVE_POINTS), next(iter(methods))
    cases = list({trial.case: trial for trial in reversed(methods[first])}.values())[::-1][:_MOST_CASES]
    with charts.draw("ROC curves", f"Each method's mean, and each case of {first}.", columns=2, height=4.5) as (
        means,
        each,
    ):
        for method, trials in methods.items():
            means.plot(grid, np.mean([trial.curves["roc"] for trial in trials], 0), label=method)
        for trial in cases:
            each.plot(
                grid,
                trial.curves["roc"],
                linewidth=1,
                label=f"{trial.case[:28]} ({trial.figures['auroc']:.0f})",
            )
        for axes in (means, each):
            axes.set(xlabel="known flagged", ylabel="new flagged")
            axes.legend(fontsize=7, loc="lower right")
    rows = math.ceil(len(cases) / 4)
    with charts.draw("Score distributions", f"Known (blue) and new (red), for {first}.", 4, rows, 2 * rows) as panels:
        for axes in panels[len(cases) :]:
            axes.set_axis_off()
        for axes, trial in zip(panels, cases, strict=False):
            known, new = trial.curves["known_quantiles"], trial.curves["new_quantiles"]
            axes.hist([known, new], 20, histtype="stepfilled", alpha=0.5, color=["tab:blue", "crimson"])
            axes.set(title=trial.case[:28], yticks=[])


def _draw_confusion(charts: Charts, method: str, trials: list[Trial], names: list[str]) -> None:
    counts = np.sum([trial.curves["confusion"] for trial in trials], 0).reshape(len(names), -1)
    with charts.draw("Confusion matrix", f"The share of each true activity's windows, for {method}.", height=8) as (
        axes,
    ):
        image = axes.imshow(counts / counts.sum(1, keepdims=True).clip(1), cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="labelled as", ylabel="true activity")
        axes.figure.colorbar(image)
