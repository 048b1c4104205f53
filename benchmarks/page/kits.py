"""The tables of wearables, phones and recognisers. Figures are per cent."""

import pandas as pd

from benchmarks.page import table
from benchmarks.recorded import recorded

_FALL_METHODS = {"every alert": "default", "of concern alone": "trees alone", "peak": "a threshold on the peak"}


def _spread(figures: pd.Series) -> str:
    if len(figures) < 2:
        return "".join(f"{figure:.1f}" for figure in figures)
    return f"{figures.mean():.1f} ± {figures.std(ddof=0):.1f}"


def _share(caught: int, falls: int) -> str:
    return f"{100 * caught / falls:.0f} ({caught}/{falls})"


def open_set() -> str:
    rows = recorded("open_set")
    columns = {
        "`extrasensory`": ("extrasensory", "auroc"),
        "the same, people apart": ("extrasensory", "auroc_apart"),
        "`hapt`": ("hapt", "auroc"),
        "`smartfall`'s falls": ("smartfall/young", "auroc"),
    }
    lines = [
        [method, *(_spread(own[own.data == name][figure]) for name, figure in columns.values())]
        for method, own in rows.groupby("method", sort=False)
    ]
    return table(["AUROC", *columns], lines)


def places() -> str:
    lines = []
    for method, own in recorded("places").groupby("method", sort=False):
        folds, apart = (own[own.draw.str.startswith(kind)] for kind in ("fold", "apart"))
        lines.append([method, _spread(folds.accuracy), _spread(folds.macro_f1), _spread(apart.macro_f1)])
    return table(["`extrasensory`", "accuracy", "macro-F1", "the same, people apart"], lines)


def falls_of_concern() -> str:
    def cell(row) -> str:
        false = f"{row.false_alerts / row.hours:.2f} ({row.false_alerts})"
        return f"{_share(row.falls_caught, row.falls) if row.falls else 'no falls'}; {false}"

    lines = [
        [
            f"`{name}`, {own.people.iloc[0]} people, {own.hours.iloc[0]:.1f} h",
            *map(cell, own.set_index("method").loc[list(_FALL_METHODS)].itertuples()),
        ]
        for name, own in recorded("falls_of_concern").groupby("data", sort=False)
    ]
    return table(["falls alerted; false alerts an hour", *_FALL_METHODS.values()], lines)


def falls_as_novelty() -> str:
    rows = recorded("falls_as_novelty")
    pooled = rows.groupby(["budget", "method"])[["falls", "falls_caught", "hours", "false_alerts"]].sum()
    lines = [
        [
            f"Set for {budget:g} a day",
            *(
                f"{_share(row.falls_caught, row.falls)}; {row.false_alerts / row.hours:.1f} ({row.false_alerts})"
                for row in own.itertuples()
            ),
        ]
        for budget, own in pooled.groupby("budget")
    ]
    return table(["falls alerted; false alerts an hour", *sorted(rows.method.unique())], lines)


def recognisers() -> str:
    """The best of each column is in bold."""
    rows = recorded("recognisers")
    figures = rows.pivot_table("macro_f1", "method", ["data", "labels"], sort=False).round(1)
    header = [f"`{name}` {share:.0%}" if share == rows.labels.min() else f"{share:.0%}" for name, share in figures]

    def cell(figure: float, best: float) -> str:
        return "" if pd.isna(figure) else f"**{figure}**" if figure == best else str(figure)

    lines = [[method, *map(cell, own, figures.max())] for method, own in figures.iterrows()]
    return table(["macro-F1", *header], lines)


def triplet_segments() -> str:
    figures = recorded("triplet_segments").pivot_table("accuracy", "trained_on", "tested_on", sort=False)
    lines = [[f"`{name}`", *(f"{figure:.1f}" for figure in own)] for name, own in figures.iterrows()]
    return table(["accuracy, trained on", *(f"tested on `{name}`" for name in figures)], lines)
