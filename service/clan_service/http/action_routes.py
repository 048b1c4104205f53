"""The routes by which carers act on alerts and homes."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Request, Response
from msgspec import UNSET, Meta, Struct, UnsetType

from clan_model.core import DAY_MS, Action, Alert, InputError, SilenceKind, to_datetime, zone_named
from clan_model.events import SensorRow
from clan_service.core.clock import now_ms
from clan_service.core.errors import NotFound
from clan_service.http.gate import caller_of
from clan_service.http.openapi import Documentation
from clan_service.http.parameters import Name, read_body
from clan_service.http.replies import Problem, reply
from clan_service.inputs import decoding
from clan_service.inputs.decoding import FieldError, read_name, read_time
from clan_service.storage import queries
from clan_service.storage.views import HomeView
from clan_service.stream.context import Context, Stream
from clan_service.stream.records import Act, Forget

MAX_SILENCE_DAYS = 90
_POLLS = 100
_POLL_S = 0.05
QUEUED = "The action is durable, and will be carried out when its shard has caught up."


class TeachBody(Struct, forbid_unknown_fields=True):
    activity: decoding.Name
    always_tell: Annotated[bool, Meta(description="Windows like it will raise an `activity_of_concern`.")] = False
    shown: Annotated[
        list[decoding.Name],
        Meta(max_length=20, description="Which of the episodes that are `alike` the carer has been shown."),
    ] = []


class SilenceBody(Struct, forbid_unknown_fields=True):
    home: decoding.Name
    kind: Annotated[SilenceKind, Meta(description="Only `away` also silences `inactivity`.")]
    until: decoding.Time
    reason: Annotated[str, Meta(max_length=500)] = ""


class HomeBody(Struct, forbid_unknown_fields=True):
    """A field that is left out stays as it is, and null clears one."""

    ward: decoding.Name | UnsetType | None = UNSET
    timezone: Annotated[decoding.Name, Meta(description="An IANA name, such as Europe/London.")] | UnsetType | None = (
        UNSET
    )


class Deleted(Struct):
    home: str


async def _exists(found: Awaitable[object]) -> bool:
    try:
        await found
    except NotFound:
        return False
    return True


async def answer_when(done: Callable[[], Awaitable[bool]], answer: Callable[[], Awaitable[object]]) -> Response:
    """A command is durable at once, but with Kafka the shard's owner applies it a moment later."""
    for _ in range(_POLLS):
        if await done():
            return reply(await answer())
        await asyncio.sleep(_POLL_S)
    return reply(Problem(QUEUED), 202)


async def act(
    stream: Stream,
    request: Request,
    answer: Callable[[str], Awaitable[object]],
    sensors: Sequence[SensorRow] = (),
    **fields: Any,
) -> Response:
    """`fields` are the action's. `answer` takes its id, once it has been carried out."""
    action = Action(secrets.token_hex(12), time=to_datetime(now_ms()), by=caller_of(request), **fields)
    await stream.command(Act(now_ms(), action, list(sensors)))
    return await answer_when(lambda: queries.is_carried_out(stream.store, action.id), lambda: answer(action.id))


def add_action_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    store = stream.store

    def route(meaning: str, kind: type, body: type | None = None) -> dict[str, Any]:
        return docs.route({200: (meaning, kind), 202: (QUEUED, Problem)}, body)

    async def act_on(request: Request, alert: Alert, **fields: Any) -> Response:
        return await act(
            stream,
            request,
            lambda _: queries.find_alert(store, alert.alert),
            home=alert.home,
            alert=alert.alert,
            **fields,
        )

    def recorded(action: str) -> Awaitable[Action]:
        return queries.find_action(store, action)

    @app.post("/alerts/{alert}/acknowledge", **route("The episode's latest message.", Alert))
    async def acknowledge(alert: Name, request: Request) -> Response:
        """Records that a carer has seen this episode. A second call changes nothing."""
        found = await queries.find_alert(store, alert)
        return reply(found) if found.acknowledged_at else await act_on(request, found, kind="acknowledge")

    @app.post("/alerts/{alert}/dismiss", **route("The episode's latest message.", Alert))
    async def dismiss(alert: Name, request: Request) -> Response:
        """Ends a false alarm. A novel episode becomes usual for this home; other kinds will alert again."""
        found = await queries.find_alert(store, alert)
        return reply(found) if found.outcome else await act_on(request, found, kind="dismiss")

    @app.post("/alerts/{alert}/teach", **route("The episode's latest message.", Alert, TeachBody))
    async def teach(alert: Name, request: Request) -> Response:
        """Makes this episode, and the earlier ones of its group, a known activity of its home.

        An urgent one of those that nobody has acknowledged is left as it is, unless it is among the `shown`.
        """
        body = read_body(request, TeachBody)
        activity = read_name("activity", body.activity)
        found = await queries.find_alert(store, alert)
        if found.kind != "novel_activity":
            raise FieldError("alert", f"only a novel_activity can be taught, and this is {found.kind}")
        lessons = await queries.find_lessons(store, found.home)
        is_told = any(each.always_tell for each in lessons if each.alert == alert)
        if found.taught_as == activity and is_told == body.always_tell:
            return reply(found)
        details = {"activity": activity, "always_tell": body.always_tell, "alerts": tuple(body.shown)}
        return await act_on(request, found, kind="teach", **details)

    @app.post("/silences", **route("The action. Undo it to end the silence early.", Action, SilenceBody))
    async def silence(request: Request) -> Response:
        """Expects odd days in a home. Its alarms, its watch and its hub's heartbeat still raise alerts."""
        body, now = read_body(request, SilenceBody), now_ms()
        view = await queries.find_view(store, read_name("home", body.home))
        bundles = context.models.registry.zone_for(view.home, "heartbeat")
        until_ms = read_time("until", body.until, lambda: zone_named(view.timezone) if view.timezone else bundles, now)
        if not now < until_ms <= now + MAX_SILENCE_DAYS * DAY_MS:
            raise FieldError("until", f"must be in the next {MAX_SILENCE_DAYS} days")
        details: dict[str, Any] = {"silence": body.kind, "until": to_datetime(until_ms), "reason": body.reason}
        return await act(stream, request, recorded, home=view.home, kind="silence", **details)

    @app.post("/actions/{action}/undo", **route("The action that was undone.", Action))
    async def undo(action: Name, request: Request) -> Response:
        """Takes back a teaching or a dismissal, or ends a silence. An alert whose cause goes on is open again."""
        found = await recorded(action)
        if found.kind not in ("teach", "dismiss", "silence"):
            raise FieldError("action", f"only teach, dismiss and silence can be undone, and this is {found.kind}")
        if found.undone:
            return reply(found)
        return await act(stream, request, lambda _: recorded(action), home=found.home, kind="undo", undoes=action)

    @app.patch("/homes/{home:path}", **route("The home.", HomeView, HomeBody))
    async def configure_home(home: Name, request: Request) -> Response:
        """Sets a home's ward or time zone. The home need not have sent anything yet."""
        home, given = read_name("home", home), msgspec.to_builtins(read_body(request, HomeBody))
        settings = {field: value and read_name(field, value) for field, value in given.items()}
        if zone := settings.get("timezone"):
            try:
                zone_named(zone)
            except InputError as error:
                raise FieldError("timezone", str(error)) from None
        return await act(
            stream, request, lambda _: queries.find_view(store, home), home=home, kind="configure", settings=settings
        )

    @app.post("/homes/{home:path}/reset", **route("The home, which is learning again.", HomeView))
    async def reset_home(home: Name, request: Request) -> Response:
        """For a new resident: deletes all that is known of the last one, and keeps the ward and time zone."""
        await queries.check_home(store, home)
        return await act(stream, request, lambda _: queries.find_view(store, home), home=home, kind="reset")

    @app.post("/homes/{home:path}/take-back", **route("The home, which is watched again.", HomeView))
    async def take_back_home(home: Name, request: Request) -> Response:
        """Tries again a home, or events of it, that raised an error and were set aside."""
        await queries.check_home(store, home)
        return await act(stream, request, lambda _: queries.find_view(store, home), home=home, kind="take_back")

    @app.delete("/homes/{home:path}", **route("The home's data is gone.", Deleted))
    async def delete_home(home: Name) -> Response:
        """Deletes the home's state, timeline, alerts and actions. A later event starts it afresh."""
        await queries.check_home(store, home)
        await stream.command(Forget(now_ms(), home))

        async def is_gone() -> bool:
            return not await _exists(queries.check_home(store, home))

        async def deleted() -> Deleted:
            return Deleted(home)

        return await answer_when(is_gone, deleted)
