"""The tables of the stream on Kafka."""

from benchmarks.measuring import spread
from benchmarks.page import table
from benchmarks.recorded import recorded

_STREAMS = {"tihm": "`tihm` homes", "dense": "50 homes at an event a second, simulated", "watches": "`hapt` watches"}
_ALERTS = ["alerts", "current", "episode", "evidence"]


def streams() -> str:
    rows = [
        (
            _STREAMS[str(name)],
            *(f"{own[column].iloc[0]:,}" for column in ("events", "windows")),
            *(f"{own[column].median():.1f}" for column in ("clan_cpu_s", "quix_cpu_s")),
            spread(list(own["quix_cpu_s"] / own["clan_cpu_s"]), 1),
            spread(list(own["quix_s"] / own["clan_s"]), 1),
        )
        for name, own in recorded("kafka_streams").groupby("stream", sort=False)
    ]
    return table(("stream", "events", "windows", "CLAN, CPU s", "Quix, CPU s", "ratio by CPU", "by the clock"), rows)


def scale() -> str:
    rows = []
    for workers, own in recorded("kafka_scale").groupby("workers"):
        events, cpu_s = own["routed_events"].sum(), own["cpu_s"].sum()
        rows.append(
            (
                workers,
                *(f"{seconds / events * 1e6:.1f}" for seconds in (cpu_s, cpu_s - own["idle_cpu_s"].sum())),
                ", ".join(f"{each:.1f}" for each in own["cpu_s"]),
                ", ".join(f"{each / events:.0%}" for each in own["routed_events"]),
            )
        )
    return table(("workers", "CPU µs an event", "less idling", "CPU s of each", "events that each routed"), rows)


def fleet() -> str:
    rows = [
        (
            f"{run['homes']:,.0f}",
            f"{run['results']:,.0f} of {run['expected']:,.0f}",
            *(f"{run[column]:,.0f}" for column in ("median_ms", "p99_ms", "peak_mb")),
            f"{run['core']:.0%}",
        )
        for _, run in recorded("kafka_fleet").iterrows()
    ]
    return table(("homes", "results", "median ms", "p99 ms", "peak MB", "share of one core"), rows)


def redis() -> str:
    sizes = recorded("kafka_redis").set_index("kind")["bytes"]
    parts = {
        "state and profile": sizes[["state", "profile"]].sum(),
        "timeline": sizes["timeline"],
        "alerts and their evidence": sizes[sizes.index.isin(_ALERTS)].sum(),
    }
    parts |= {"keys, expiry and the rest": sizes["all"] - sum(parts.values()), "in all": sizes["all"]}
    return table(list(parts), [[f"{size / 1_000:.0f} kB" for size in parts.values()]])
