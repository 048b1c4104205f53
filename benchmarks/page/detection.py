"""The tables of what is caught in homes, from `benchmarks.detection`."""

import pandas as pd
from scipy.stats import binomtest

from benchmarks.page import table
from benchmarks.recorded import recorded

_NAMES = {
    "default": "**CLAN**",
    "default-no-towers": "Without its towers",
    "default-no-recurrence": "Without recurrence",
    "default-no-habits": "Without the hourly ceiling",
    "ceiling": "The hourly ceiling alone",
    "knn": "kNN on sensors",
    "knn-rooms": "kNN on rooms",
    "knn-rich": "kNN on our plain features",
    "lof": "LOF",
    "oc-svm": "One-class SVM",
    "extra-trees": "Extra trees",
}
BASELINES = ("ceiling", "knn", "knn-rooms", "lof")


def _by_method(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    methods = [*(name for name in _NAMES if name in set(rows.method)), *rows.method[~rows.method.isin(_NAMES)].unique()]
    return [(_NAMES.get(method, f"`{method}`"), rows[rows.method == method]) for method in methods]


def caught(rows: pd.DataFrame, column: str = "caught") -> float:
    return 100 * rows[column].sum() / rows.episodes.sum()


def _with_interval(rows: pd.DataFrame) -> str:
    low, high = binomtest(int(rows.caught.sum()), int(rows.episodes.sum())).proportion_ci(0.95, "wilson")
    return f"{caught(rows):.1f} ({100 * low:.0f} to {100 * high:.0f})"


def families() -> str:
    header = ["method", "matched: caught", "own threshold: caught", "first time", "by the third", "false a day"]
    return table(
        header,
        (
            [
                name,
                _with_interval(own),
                f"{caught(own, 'caught_calibrated'):.1f}",
                f"{own.first_time_calibrated.mean():.0f}",
                f"{own.by_third_time_calibrated.mean():.0f}",
                f"{own.false_per_day_calibrated.mean():.2f} ({own.false_per_day_calibrated.median():.2f})",
            ]
            for name, own in _by_method(recorded("families"))
        ),
    )


def _ours_by(column: str) -> str:
    rows = recorded("families").query("method == 'default'").assign(flat=lambda rows: rows.draw.str[:5])
    groups = list(rows.groupby(column))
    return table(
        ["", *(name.replace("_", " ") for name, _ in groups)],
        [["caught", *(f"{own.caught.sum():.0f}/{own.episodes.sum():.0f}" for _, own in groups)]],
    )


def by_family() -> str:
    return _ours_by("case")


def by_flat() -> str:
    return _ours_by("flat")


def streams() -> str:
    rows = recorded("stream").dropna(subset="episodes")
    header = ["method", "`aras_a`", "`forward` alone", "false a day", "`casas_month`", "false a day"]
    lines = []
    for name, own in _by_method(rows):
        aras, casas = own[own.data == "aras_a"], own[own.data == "casas_month"]
        forward = aras[aras.draw.str.startswith("forward")]
        rates = [f"{each.false_per_day_calibrated.mean():.2f}" for each in (aras, casas)]
        lines.append([name, _with_interval(aras), f"{caught(forward):.1f}", rates[0], _with_interval(casas), rates[1]])
    return table(header, lines)


def _mean(rows: pd.DataFrame, column: str) -> str:
    draws = rows.groupby("draw")[column].mean()
    return f"{draws.mean():.1f}" + (f" ± {draws.std(ddof=0):.1f}" if len(draws) > 1 else "")


def episodes() -> str:
    rows = pd.concat(
        [recorded("one_class").assign(kind="one-class"), recorded("multi_class").assign(kind="multi-class")]
    )
    columns = [(data, kind) for data in rows.data.unique() for kind in rows.kind.unique()]
    return table(
        ["method", *(f"`{data}` {kind}" for data, kind in columns)],
        (
            [name, *(_mean(own[(own.data == data) & (own.kind == kind)], "auroc") for data, kind in columns)]
            for name, own in _by_method(rows)
        ),
    )


def paper() -> str:
    on_episodes, on_streams = recorded("paper"), recorded("paper_streams")
    ours = recorded("stream").query("method == 'default'").merge(on_streams[["data", "case", "draw"]])
    lines = [
        [f"`{row.method}`", "`casas_adlmr`, multi-class", f"{row.auroc:.1f}", ""] for row in on_episodes.itertuples()
    ]
    for name, rows in (("`paper`", on_streams), ("`default`", ours)):
        lines.append(
            [name, "Streams", f"{rows.auroc.mean():.1f}", f"{rows.caught.sum():.0f}/{rows.episodes.sum():.0f}"]
        )
    return table(["preset", "on", "AUROC", "caught"], lines)


def labels() -> str:
    rows = recorded("home_labels")
    columns = [(data, column) for data in rows.data.unique() for column in ("accuracy", "macro_f1")]
    return table(
        ["method", *(f"`{data}` {column.replace('_f1', '-F1')}" for data, column in columns)],
        ([name, *(_mean(own[own.data == data], column) for data, column in columns)] for name, own in _by_method(rows)),
    )
