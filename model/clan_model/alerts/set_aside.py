"""`set_aside`: a home, or some of its events, made the engine raise an error. No rule of the home's can say so."""

from clan_model.alerts.manager import AlertManager
from clan_model.alerts.wording import counted
from clan_model.core.times import to_ms

_KIND = "set_aside"


def report_home(alerts: AlertManager, time_ms: int) -> None:
    if not alerts.find(_KIND):
        summary = (
            f"{alerts.author.home} has not been watched since {alerts.when(time_ms)}, because of a fault in what is "
            "stored of it. Its events are kept. Check on the resident, and tell whoever runs the service."
        )
        alerts.open(_KIND, "urgent", time_ms, summary)


def report_events(alerts: AlertManager, time_ms: int, count: int, sensor: str) -> None:
    if not alerts.find(_KIND, sensor):
        summary = (
            f"{counted(count, 'event')} from {sensor} in {alerts.author.home} could not be examined, because of a "
            "fault. The home is still watched. Tell whoever runs the service."
        )
        alerts.open(_KIND, "warning", time_ms, summary, sensor)


def end_reports(alerts: AlertManager, time_ms: int) -> None:
    for alert in [alert for alert in alerts.ongoing.values() if alert.kind == _KIND]:
        span = f"from {alerts.when(to_ms(alert.start))} until {alerts.when(time_ms)}"
        summary = f"{alerts.author.home} was set aside {span}, because of a fault. It is watched again."
        alerts.resolve(alert, time_ms, summary=None if alert.sensor else summary)
