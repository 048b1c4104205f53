"""The routes that read homes, alerts and actions."""

from collections.abc import Callable
from datetime import date
from typing import Annotated, Literal

from fastapi import FastAPI, Query, Response

from clan_model.core import FACILITY, LATEST_MS, Alert, AlertState, Severity
from clan_service.core.errors import TooLarge
from clan_service.http.openapi import Documentation
from clan_service.http.parameters import Format, Limit, Name, Text, read_date, read_moment
from clan_service.http.presenting import Presenter
from clan_service.http.replies import reply
from clan_service.http.spreadsheets import ALERT_COLUMNS, DAY_COLUMNS, csv_reply
from clan_service.inputs.decoding import FieldError
from clan_service.storage import queries
from clan_service.storage.days import DayList, find_days
from clan_service.storage.views import HomeDetail
from clan_service.stream.context import Context, Stream

MAX_ALERTS_READ = 50_000
"""By one request. A page whose filters few of these pass is short, and has a `next`."""
_PAGE = 1_000


def _filter(kind: str, severity: Severity | None, ward: str) -> Callable[[Alert], bool]:
    kinds = {each.strip() for each in kind.split(",") if each.strip()}

    def passes(alert: Alert) -> bool:
        is_in_ward = not ward or alert.ward == ward or alert.home == FACILITY
        return is_in_ward and severity in (None, alert.severity) and (not kinds or alert.kind in kinds)

    return passes


def add_query_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    store, presenter = stream.store, Presenter(context, stream.store)

    @app.get("/homes", **docs.route({200: ("Homes in the order of their names.", queries.HomePage)}))
    async def list_homes(cursor: Text = "", limit: Limit = 1_000) -> Response:
        page = await queries.list_homes(store, cursor, limit)
        return reply(queries.HomePage([presenter.fill_in(view) for view in page.homes], page.next))

    # Before the route that would take `/days` for part of a home's name.
    @app.get("/homes/{home:path}/days", **docs.route({200: ("Oldest first.", DayList)}, has_csv=True))
    async def list_days(
        home: Name, since: Annotated[Text, Query(alias="from")] = "", until: Text = "", form: Format = "json"
    ) -> Response:
        """A row for each local date `from` one `until` another, both included. The last is today's, so far."""
        first, last = read_date("from", since) if since else date.min, read_date("until", until) if until else date.max
        if first > last:
            raise FieldError("until", "is before `from`")
        await queries.check_home(store, home)
        found = await find_days(store, home, first, last)
        return reply(found) if form == "json" else csv_reply(found.days, DAY_COLUMNS, "days")

    @app.get("/homes/{home:path}", **docs.route({200: ("The home and its recent timeline.", HomeDetail)}))
    async def get_home(home: Name, windows: Limit = 180, before: Text = "") -> Response:
        """The timeline has each model's last `windows` results, or its last that end before the time `before`."""
        before_ms = read_moment("before", before) if before else LATEST_MS
        return reply(presenter.fill_in(await queries.find_home(store, home, before_ms, windows)))

    @app.get("/alerts", **docs.route({200: ("Newest first.", queries.AlertPage)}, has_csv=True))
    async def list_alerts(
        home: Text = "",
        state: AlertState | None = None,
        attention: bool = False,
        latest: bool = False,
        since: Annotated[Text, Query(alias="from")] = "",
        until: Text = "",
        kind: Text = "",
        severity: Severity | None = None,
        ward: Text = "",
        form: Format = "json",
        cursor: Text = "",
        limit: Limit = 1_000,
    ) -> Response:
        """Every alert message or, with `latest`, the latest message of each episode.

        With `state`, only the episodes that are now in that state. With `attention`, those that go on, and the urgent
        ones that nobody has acknowledged. `from` and `until` hold a message's time, or an episode's start; they are in
        UTC unless they say otherwise. `kind` may name several, with commas. Every `ward` has the facility's own alerts.
        CSV has all pages at once.
        """
        if state and attention:
            raise FieldError("state", "cannot be used with `attention`")
        span = read_moment("from", since) if since else 0, read_moment("until", until) if until else LATEST_MS
        if span[0] > span[1]:
            raise FieldError("until", "is before `from`")
        states: AlertState | Literal["any"] | None = state or ("any" if latest else None)
        passes, wanted = _filter(kind, severity, ward), MAX_ALERTS_READ if form == "csv" else limit
        size = _PAGE if kind or severity or ward else min(wanted, _PAGE)
        found, read = queries.AlertPage([], cursor), 0
        while found.next is not None and len(found.alerts) < wanted and read < MAX_ALERTS_READ:
            page = await queries.list_alerts(store, home, states, found.next, size, attention, span)
            shown = await presenter.alerts(page.alerts)
            kept, room = [at for at, alert in enumerate(shown) if passes(alert)], wanted - len(found.alerts)
            if len(kept) > room:  # Read it again, as far as the last that there is room for.
                size = kept[room - 1] + 1
                continue
            found, read = queries.AlertPage(found.alerts + [shown[at] for at in kept], page.next), read + size
        if form == "json":
            return reply(found)
        if found.next:
            raise TooLarge(f"from: there are over {MAX_ALERTS_READ} alerts to go through; ask for a shorter time")
        return csv_reply(found.alerts, ALERT_COLUMNS, "alerts")

    @app.get("/alerts/{alert}", **docs.route({200: ("The episode, and what it looked like.", queries.AlertDetail)}))
    async def get_alert(alert: Name) -> Response:
        detail = await queries.describe_alert(store, alert)
        detail.alert, *detail.alike = await presenter.alerts([detail.alert, *detail.alike])
        return reply(detail)

    @app.get("/actions", **docs.route({200: ("What carers have done, newest first.", queries.ActionPage)}))
    async def list_actions(home: Text = "", cursor: Text = "", limit: Limit = 1_000) -> Response:
        return reply(await queries.list_actions(store, home, cursor, limit))
