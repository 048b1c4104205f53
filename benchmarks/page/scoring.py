"""The tables of `/score` and of `Detector.score`."""

from benchmarks.measuring import spread
from benchmarks.page import table
from benchmarks.recorded import recorded

OURS = "`clan serve`"


def doors() -> str:
    """Ratios are of turns in the same round."""
    rows = []
    for connections, turns in recorded("score").groupby("connections", sort=False):
        ours = turns[turns["server"] == OURS].set_index("round")
        for server, own in turns.set_index("round").groupby("server", sort=False):
            ratios = [spread(list(ours["rate"] / own["rate"]), 1), spread(list(own["cpu_us"] / ours["cpu_us"]), 1)]
            figures = spread(list(own["rate"])), spread(list(own["cpu_us"])), f"{own['load'].median():.1f}"
            rows.append((server, connections, *figures, *(["", ""] if OURS in str(server) else ratios)))
    header = "server", "connections", "requests a second", "CPU µs each", "load", "our lead in rate", "in CPU"
    return table(header, rows)


def one_window() -> str:
    turns = recorded("one_window").set_index("round")
    earliest = turns[turns["code"] == turns["code"].iloc[0]]["rate"]
    rows = [
        (code, spread(list(own["rate"])), spread(list(own["rate"] / earliest), 1))
        for code, own in turns.groupby("code", sort=False)
    ]
    return table(("code and bundle", "windows a CPU second", "ratio"), rows)
