"""The tables of self-training and the archive."""

from benchmarks.page import table
from benchmarks.recorded import recorded

_FIGURES = {"alerts_per_day": "{:.2f}", "planted_caught": "{:.0%}", "cooking_auroc": "{:.3f}"}


def bundles() -> str:
    """Each figure is the service's own bundle's, and in brackets those of two seeds of `clan train`."""
    runs, rows = recorded("self_training"), []
    for own in runs[runs["bundle"] == "itself"].to_dict("records"):
        seeds = runs[(runs["flat"] == own["flat"]) & (runs["bundle"] != "itself")]
        cells = [
            f"{form.format(own[name])} ({', '.join(map(form.format, seeds[name]))})" for name, form in _FIGURES.items()
        ]
        rows.append((own["flat"], own["first_day"], *cells))
    return table(("flat", "first bundle, day", "alerts a day", "planted hours caught", "unseen cooking, AUROC"), rows)


def archive_size() -> str:
    rows = [
        (each["data"], *(f"{each[name]:,.0f}" for name in ("events", "bytes", "on_disk")))
        for each in recorded("archive_size").to_dict("records")
    ]
    return table(("data", "events", "bytes", "in 4 KiB blocks"), rows)


def archive_cost() -> str:
    rows = [
        (each["stream"], f"{each['without']:,.0f}", f"{each['cost']:.1%} ({each['least']:.1%} to {each['most']:.1%})")
        for each in recorded("archive_cost").to_dict("records")
    ]
    return table(("stream", "events a CPU second, without it", "share of that rate lost"), rows)
