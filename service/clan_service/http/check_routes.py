"""The route that says what a home is watched for, what is still being learnt, and until when."""

from datetime import date, timedelta
from typing import Annotated

from fastapi import FastAPI, Response
from msgspec import Meta, Struct

from clan_model.core import to_datetime, zone_named
from clan_model.engine import Check, CheckState, Home, rule_checks
from clan_model.scoring import judges
from clan_service.core.clock import now_ms
from clan_service.http.openapi import Documentation
from clan_service.http.parameters import Name
from clan_service.http.replies import reply
from clan_service.storage import queries
from clan_service.stream.context import Context, Stream

_STATES = "`adapting` alerts already, by what is usual elsewhere. `learning` cannot alert yet."


class CheckView(Struct):
    kind: Annotated[str, Meta(description="Of the alerts that it raises.")]
    state: Annotated[CheckState, Meta(description=_STATES)]
    days_left: int | None
    until: Annotated[date | None, Meta(description="At the earliest: days away or unheard do not count.")]


class CheckList(Struct):
    checks: list[CheckView]


def add_check_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    @app.get("/homes/{home:path}/checks", **docs.route({200: ("Each kind of alert that it may raise.", CheckList)}))
    async def list_checks(home: Name) -> Response:
        view, profile = await queries.find_view(stream.store, home), await queries.find_profile(stream.store, home)
        registry = context.models.registry
        serving = [each for name, each in registry.detectors.items() if name in view.models]
        sensors = registry.router.sensor_map(home, profile.sensors)
        names = Home(home, profile).sensor_names(each for each in serving if each.layout.has_hub)
        checks = rule_checks(profile, [sensors[name] for name in names])
        if any(judges(each, home) for each in serving):
            days_left = view.learning_days_left or None
            checks.append(Check("novel_activity", "adapting" if days_left else "watching", days_left))
        elif context.models.trains:
            checks.append(Check("novel_activity", "learning", view.learning_days_left or None))

        zone = zone_named(view.timezone) if view.timezone else registry.zone_for(home, "heartbeat")
        now = None if context.settings.timing.live else view.last_event
        today = (now or to_datetime(now_ms())).astimezone(zone).date()
        views = [CheckView(*each, today + timedelta(each.days_left) if each.days_left else None) for each in checks]
        return reply(CheckList(views))
