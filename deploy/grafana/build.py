"""Writes the dashboards: python deploy/grafana/build.py [FOLDER]

Every worker reports every home, so care queries take the maximum across workers. Operations queries add them up.
The 30 days of "CLAN days" need more than Prometheus's default retention.
"""

import sys
from pathlib import Path
from typing import TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, statetimeline, table
from grafana_foundation_sdk.builders import timeseries as series
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as parts
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

Panel = TypeVar("Panel", bargauge.Panel, stat.Panel, statetimeline.Panel, table.Panel, series.Panel)

SOURCE = kinds.DataSourceRef("prometheus", "prometheus")
WARD = '{ward=~"$ward"}'
HOME = '{home="$home"}'
RATE = "[$__rate_interval]"


def query(expression: str, legend: str = "") -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(expression).legend_format(legend).range()


def colours(base: str, *steps: tuple[float, str]) -> dashboard.ThresholdsConfig:
    levels = [parts.Threshold(None, base), *(parts.Threshold(*step) for step in steps)]
    return dashboard.ThresholdsConfig().mode(parts.ThresholdsMode.ABSOLUTE).steps(levels)


def panel(blank: Panel, title: str, *queries: prometheus.Dataquery, width: int = 12, height: int = 8) -> Panel:
    for name, each in zip("ABC", queries, strict=False):
        blank.with_target(each.ref_id(name))
    return blank.title(title).datasource(SOURCE).span(width).height(height)


def latest() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def number(title: str, expression: str, *steps: tuple[float, str], base: str = "text") -> stat.Panel:
    shown = panel(stat.Panel(), title, query(expression).instant(), width=4, height=4)
    return shown.reduce_options(latest()).thresholds(colours(base, *steps)).decimals(0)


def chart(title: str, unit: str, *queries: prometheus.Dataquery, width: int = 12) -> series.Panel:
    legend = common.VizLegendOptions().show_legend(True).placement(kinds.LegendPlacement.BOTTOM)
    return panel(series.Panel(), title, *queries, width=width).unit(unit).min(0).fill_opacity(10).legend(legend)


def novelty(title: str, each: prometheus.Dataquery) -> series.Panel:
    line = common.GraphThresholdsStyleConfig().mode(kinds.GraphThresholdsStyleMode.DASHED)
    return chart(title, "none", each).thresholds(colours("green", (1, "orange"))).thresholds_style(line)


def listing(title: str, expression: str, width: int = 12) -> table.Panel:
    hidden = parts.DataTransformerConfig("organize", options={"excludeByName": {"Time": True, "Value": True}})
    rows = query(expression).instant().format(PromQueryFormat.TABLE)
    return panel(table.Panel(), title, rows, width=width).with_transformation(hidden).no_value("None")


def ranking(title: str, expression: str, unit: str, *steps: tuple[float, str]) -> bargauge.Panel:
    shown = panel(bargauge.Panel(), title, query(f"sort_desc(topk(10, {expression}))", "{{home}}").instant(), width=8)
    shown.orientation(kinds.VizOrientation.HORIZONTAL).reduce_options(latest())
    return shown.unit(unit).min(0).thresholds(colours("green", *steps))


def choice(name: str, selector: str) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(name).label(name.title()).datasource(SOURCE)
    return variable.query(f"label_values({selector}, {name})").refresh(parts.VariableRefresh.ON_TIME_RANGE_CHANGED)


def board(name: str, since: str) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("CLAN").type(parts.DashboardLinkType.DASHBOARDS).tags(["clan"])
    blank = dashboard.Dashboard(f"CLAN {name}").uid(f"clan-{name}").tags(["clan"]).link(others)
    return blank.time(f"now-{since}", "now").refresh("10s").timezone("browser")


def once(selector: str) -> str:
    return f"max without (instance, job, pod) ({selector})"


def facility() -> dashboard.Dashboard:
    def total(metric: str, only: str = "") -> str:
        selector = f'{metric}{{ward=~"$ward"{only and ","}{only}}}'
        return f"sum({once(selector)})"

    silence = f"time() - max by (home) (clan_home_last_event_timestamp_seconds{WARD})"
    by_home = f"max by (home) (clan_home_novelty{WARD})"
    by_kind = f"sum by (kind) ({once('clan_kind_alerts')})"
    waits = f"max by (ward, severity, quantile) (clan_acknowledge_seconds{WARD})"
    activities = query(f"max by (activity) (clan_home_activity{HOME})", "{{activity}}")
    return (
        board("facility", "12h")
        .with_variable(choice("ward", "clan_ward_homes").multi(True).include_all(True).all_value(".*"))
        .with_variable(choice("home", f"clan_home_novelty{WARD}"))
        .with_panel(number("Urgent alerts", total("clan_ward_alerts", 'severity="urgent"'), (1, "red")))
        .with_panel(number("Other alerts", total("clan_ward_alerts", 'severity="warning"'), (1, "orange")))
        .with_panel(number("Homes", total("clan_ward_homes")))
        .with_panel(number("Still learning", total("clan_ward_homes", 'status="learning"')))
        .with_panel(number("Silenced", f"sum(max by (home) (clan_home_silenced{WARD}))"))
        .with_panel(number("Longest silence", f"max({silence})", (3 * 3_600, "orange")).unit("s"))
        .with_panel(
            listing(
                "Alerts", f"max by (severity, kind, ward, home, room, handled, summary) (clan_alert_info{WARD})", 24
            )
        )
        .with_panel(chart("Alerts by kind, in all wards", "none", query(by_kind, "{{kind}}")))
        .with_panel(
            chart("Time to acknowledge", "s", query(waits, "{{ward}} {{severity}}, {{quantile}}")).description(
                "The median and the 90th percentile, among the facility's last 1,000 alert messages."
            )
        )
        .with_panel(ranking("Most unusual now", by_home, "none", (1, "orange"), (2, "red")))
        .with_panel(ranking("Time since the last event", silence, "s", (3 * 3_600, "orange")))
        .with_panel(ranking("Open alerts", f"max by (home) (clan_home_open_alerts{WARD})", "none", (1, "orange")))
        .with_panel(novelty("Novelty of the five highest homes", query(f"topk(5, {by_home})", "{{home}}")))
        .with_panel(
            chart(
                "Homes by activity",
                "none",
                query(f"count by (activity) (max by (home, activity) (clan_home_activity{WARD}))", "{{activity}}"),
            ).stacking(common.StackingConfig().mode(kinds.StackingMode.NORMAL))
        )
        .with_panel(novelty("Novelty in $home", query(f"max(clan_home_novelty{HOME})", "novelty")))
        .with_panel(
            panel(statetimeline.Panel(), "Activities in $home", activities)
            .thresholds(colours("blue"))
            .show_value(kinds.VisibilityMode.NEVER)
        )
    )


def days() -> dashboard.Dashboard:
    def trend(title: str, unit: str, measure: str, scale: str = "") -> series.Panel:
        own = f'max(clan_home_day{{home="$home",measure="{measure}"}})'
        others = f'quantile(0.5, max by (home) (clan_home_day{{ward=~"$ward",measure="{measure}"}}))'
        lines = query(own + scale, "$home"), query(others + scale, "median of the wards")
        shown = chart(title, unit, *lines, width=8).line_interpolation(kinds.LineInterpolation.STEP_AFTER)
        return shown.description("Each point is of the day before it. There is none where the sensors cannot tell.")

    return (
        board("days", "30d")
        .refresh("15m")
        .with_variable(choice("ward", "clan_ward_homes").multi(True).include_all(True).all_value(".*"))
        .with_variable(choice("home", f"clan_home_day{WARD}"))
        .with_panel(trend("Sleep", "m", "sleep_minutes"))
        .with_panel(trend("Went to bed, in hours after noon", "none", "went_to_bed", " / 60 + 12"))
        .with_panel(trend("Got up, in hours after midnight", "none", "got_up", " / 60"))
        .with_panel(trend("Night bathroom visits", "none", "night_bathroom_visits"))
        .with_panel(trend("Bathroom visits", "none", "bathroom_visits"))
        .with_panel(trend("Kitchen visits", "none", "kitchen_visits"))
        .with_panel(trend("Outings", "none", "outings"))
        .with_panel(trend("Time out", "m", "minutes_out"))
        .with_panel(trend("Time moving about", "m", "active_minutes"))
    )


def operations() -> dashboard.Dashboard:
    def rate(title: str, unit: str, metric: str, label: str) -> series.Panel:
        return chart(title, unit, query(f"sum by ({label}) (rate({metric}{RATE}))", f"{{{{{label}}}}}"), width=8)

    def gauge(title: str, unit: str, expression: str, label: str) -> series.Panel:
        return chart(title, unit, query(expression, f"{{{{{label}}}}}"), width=8)

    def quantile(share: float, metric: str, labels: str = "le") -> str:
        return f"histogram_quantile({share}, sum by ({labels}) (rate({metric}_bucket{RATE})))"

    batches = [query(quantile(share, "clan_batch_windows"), f"p{share * 100:.0f}") for share in (0.5, 0.99)]
    return (
        board("operations", "3h")
        .with_panel(number("Workers streaming", 'sum(clan_up{part="stream"})', (1, "green"), base="red"))
        .with_panel(number("Parts failing", "sum(1 - clan_up)", (1, "red")))
        .with_panel(number("Homes", "sum(clan_homes)"))
        .with_panel(number("Events a second", f"sum(rate(clan_events_total{RATE}))").decimals(1))
        .with_panel(number("Records waiting", "sum(clan_lag_records)", (1_000, "red")))
        .with_panel(number("Homes with no series", 'max(clan_care_omitted{what="homes"})'))
        .with_panel(rate("Events", "ops", "clan_events_total", "instance"))
        .with_panel(rate("Windows scored", "ops", "clan_results_total", "model"))
        .with_panel(gauge("Kafka lag", "short", "sum by (stage) (clan_lag_records)", "stage"))
        .with_panel(gauge("Latency, p99", "s", quantile(0.99, "clan_http_seconds", "le, route"), "route"))
        .with_panel(rate("Responses", "reqps", "clan_http_responses_total", "status"))
        .with_panel(chart("Windows in a batch", "short", *batches, width=8))
        .with_panel(rate("Rejections", "ops", "clan_rejected_total", "cause"))
        .with_panel(rate("Alert messages", "ops", "clan_alerts_total", "state"))
        .with_panel(rate("Restarts", "ops", "clan_restarts_total", "part"))
        .with_panel(listing("Bundles", "max by (model, version, instance) (clan_model_info)", 8))
        .with_panel(
            gauge("Drift", "none", "max by (quantile) (clan_threshold_ratio)", "quantile").description(
                "Quantiles of the homes' thresholds, as multiples of the bundle's. Far above 1, retrain."
            )
        )
        .with_panel(rate("Reloads", "ops", "clan_reloads_total", "outcome"))
        .with_panel(gauge("Memory", "bytes", 'process_resident_memory_bytes{job="clan"}', "instance").span(12))
        .with_panel(rate("Cores in use", "none", 'process_cpu_seconds_total{job="clan"}', "instance").span(12))
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("dashboards")
    for describe in (facility, days, operations):
        text = JSONEncoder(sort_keys=True, indent=1).encode(describe().build())
        (folder / f"{describe.__name__}.json").write_text(text + "\n")
