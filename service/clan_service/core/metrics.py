"""The metrics of this process. No label takes its value from input, so their number is bounded."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from clan_model.core import AlertState, Cause

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "clan", registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, "clan", registry=registry)

        self.events = counter("events", "Events given to the engine.")
        self.routed = counter("routed_events", "Events that this process's router passed to the shards.")
        self.results = counter("results", "Stream windows scored.", "model")
        self.alerts = counter("alerts", "Alert messages.", "state")
        self.rejected = counter("rejected", "Events and messages that could not be used.", "cause")
        self.reloads = counter("reloads", "Changed bundles, by whether they were taken.", "outcome")
        self.trainings = counter("trainings", "Bundles that the service trained, by what became of them.", "outcome")
        self.notifications = counter("notifications", "Tries at sending a notification.", "outcome")
        self.restarts = counter("restarts", "Times that a part started over after a failure.", "part")
        self.responses = counter("http_responses", "HTTP responses.", "route", "status")
        self.up = gauge("up", "1 while a part or a dependency works.", "part")
        self.model = gauge("model_info", "The bundles in use.", "model", "version")
        self.homes = gauge("homes", "Homes held by this process.")
        self.lag = gauge("lag_records", "Kafka records that await this process.", "stage")
        self.latency = Histogram(
            "http_seconds", "Time to answer.", ["route"], "clan", registry=registry, buckets=_SECONDS
        )
        self.batch = Histogram(
            "batch_windows",
            "Windows in a batch.",
            (),
            "clan",
            registry=registry,
            buckets=(1, 4, 16, 64, 256, 1_024),
        )
        # Prometheus sees no increase in a series that first appears at 1.
        for metric, values in (
            (self.alerts, get_args(AlertState)),
            (self.rejected, get_args(Cause)),
            (self.reloads, ("loaded", "refused")),
            (self.trainings, ("adopted", "refused", "failed")),
            (self.notifications, ("sent", "failed")),
            (self.restarts, ("stream", "router", "kafka")),
            (self.lag, ("router", "shards")),
        ):
            for value in values:
                metric.labels(value)
