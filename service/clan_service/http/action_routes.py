"""The routes by which carers act on alerts and homes."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, Literal

import msgspec
from fastapi import FastAPI, Request, Response
from msgspec import UNSET, Meta, Struct, UnsetType

from clan_model.alerts import SILENCE_EFFECTS, SilenceEffect
from clan_model.core import DAY_MS, Action, Alert, InputError, SilenceKind, check_zone, content_id, to_datetime
from clan_model.events import MAX_NAME_LENGTH, SensorRow
from clan_service.core.clock import now_ms
from clan_service.core.errors import NotFound
from clan_service.http.gate import body_of, caller_of
from clan_service.http.openapi import Documentation
from clan_service.http.parameters import Name, read_body, read_optional_body
from clan_service.http.presenting import Presenter
from clan_service.http.replies import Problem, reply
from clan_service.inputs import decoding
from clan_service.inputs.decoding import FieldError, read_name, read_time
from clan_service.storage import queries
from clan_service.storage.staging import is_erasing
from clan_service.storage.views import HomeView
from clan_service.stream.context import Context, Stream
from clan_service.stream.records import Act, Forget

MAX_SILENCE_DAYS = 366
MAX_TOGETHER = 1_000
_POLLS = 100
_POLL_S = 0.05
QUEUED = "The action is durable, and will be carried out when its shard has caught up."


Words = Annotated[str, Meta(max_length=500)]
Names = Annotated[list[decoding.Name], Meta(min_length=1, max_length=MAX_TOGETHER)]
Missing = Annotated[list[str], Meta(description="Those that are no longer kept. The others were not held up.")]
Answer = Literal["acknowledge", "dismiss"]


class AnswerBody(Struct, forbid_unknown_fields=True):
    note: Words | None = None


class AnswersBody(Struct, forbid_unknown_fields=True):
    alerts: Names
    note: Words | None = None


class Answered(Struct):
    alerts: list[Alert]
    missing: Missing


class UndosBody(Struct, forbid_unknown_fields=True):
    actions: Names


class Undone(Struct):
    actions: list[Action]
    missing: Missing


class SilenceKinds(Struct):
    longest_days: int
    kinds: tuple[SilenceEffect, ...]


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
    reason: Words = ""


class HomeBody(Struct, forbid_unknown_fields=True):
    """A field that is left out stays as it is, and null clears one."""

    name: Annotated[decoding.Name, Meta(description="What carers call it.")] | UnsetType | None = UNSET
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


def _new_action(request: Request, **fields: Any) -> Action:
    """A request that is sent again with its `Idempotency-Key` names the same action, which its shard does once."""
    retry_key, caller = request.headers.get("idempotency-key"), caller_of(request)
    if not retry_key:
        return Action(secrets.token_hex(12), time=to_datetime(now_ms()), by=caller, **fields)
    if len(retry_key) > MAX_NAME_LENGTH:
        raise FieldError("Idempotency-Key", f"must have at most {MAX_NAME_LENGTH} characters")
    about = [fields.get(name) for name in ("kind", "home", "alert", "undoes")]
    name = content_id(caller, retry_key, body_of(request).hex(), *about)
    return Action(name, time=to_datetime(now_ms()), by=caller, **fields)


async def act(
    stream: Stream,
    request: Request,
    answer: Callable[[str], Awaitable[object]],
    sensors: Sequence[SensorRow] = (),
    **fields: Any,
) -> Response:
    """`fields` are the action's. `answer` takes its id, once it has been carried out."""
    action = _new_action(request, **fields)
    return await _submit(stream, [Act(now_ms(), action, list(sensors))], lambda: answer(action.id))


async def _submit(stream: Stream, acts: list[Act], answer: Callable[[], Awaitable[object]]) -> Response:
    await asyncio.gather(*map(stream.command, acts))

    async def is_done() -> bool:
        if not await queries.is_carried_out(stream.store, *(each.action.id for each in acts)):
            return False
        return not any([await is_erasing(stream.store, each.home) for each in acts if each.action.kind == "reset"])

    return await answer_when(is_done, answer)


def _answers(request: Request, alerts: list[Alert], kind: Answer, note: str | None) -> list[Act]:
    """For those that it would change."""
    note = (note or "").strip() or None
    acts = []
    for alert in alerts:
        is_done = alert.outcome if kind == "dismiss" else alert.acknowledged_at
        if not is_done or note not in (None, alert.note):
            own = "acknowledge" if is_done else kind
            acts.append(Act(now_ms(), _new_action(request, home=alert.home, kind=own, alert=alert.alert, note=note)))
    return acts


def _undos(request: Request, actions: list[Action]) -> list[Act]:
    acts = []
    for each in actions:
        if each.kind not in ("acknowledge", "teach", "dismiss", "silence"):
            reason = f"only acknowledge, teach, dismiss and silence can be undone, and this is {each.kind}"
            raise FieldError("action", reason)
        if not each.undone:
            alert = each.alert if each.kind == "acknowledge" else None
            acts.append(Act(now_ms(), _new_action(request, home=each.home, kind="undo", alert=alert, undoes=each.id)))
    return acts


def add_action_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    store, presenter = stream.store, Presenter(context, stream.store)

    def route(meaning: str, kind: type, body: type | None = None) -> dict[str, Any]:
        return docs.route({200: (meaning, kind), 202: (QUEUED, Problem)}, body, needs_body=body is not AnswerBody)

    def recorded(action: str) -> Awaitable[Action]:
        return queries.find_action(store, action)

    async def answer_one(request: Request, alert: str, kind: Answer) -> Response:
        note = read_optional_body(request, AnswerBody).note
        acts = _answers(request, [await queries.find_alert(store, alert)], kind, note)
        return await _submit(stream, acts, lambda: presenter.alert(alert))

    async def answer_several(request: Request, kind: Answer) -> Response:
        body = read_body(request, AnswersBody)
        names = list(dict.fromkeys(body.alerts))

        async def answered() -> Answered:
            alerts = await presenter.alerts(await queries.find_alerts(store, names))
            return Answered(alerts, sorted(set(names).difference(alert.alert for alert in alerts)))

        acts = _answers(request, await queries.find_alerts(store, names), kind, body.note)
        return await _submit(stream, acts, answered)

    @app.post("/alerts/{alert}/acknowledge", **route("The episode's latest message.", Alert, AnswerBody))
    async def acknowledge(alert: Name, request: Request) -> Response:
        """Records that a carer has seen this episode. A second call changes nothing but the note."""
        return await answer_one(request, alert, "acknowledge")

    @app.post("/alerts/{alert}/dismiss", **route("The episode's latest message.", Alert, AnswerBody))
    async def dismiss(alert: Name, request: Request) -> Response:
        """Ends a false alarm. A novel episode becomes usual for this home; other kinds will alert again."""
        return await answer_one(request, alert, "dismiss")

    @app.post("/alerts/acknowledge", **route("Each episode's latest message.", Answered, AnswersBody))
    async def acknowledge_several(request: Request) -> Response:
        """Acknowledges each of these episodes, by an action of its own."""
        return await answer_several(request, "acknowledge")

    @app.post("/alerts/dismiss", **route("Each episode's latest message.", Answered, AnswersBody))
    async def dismiss_several(request: Request) -> Response:
        """Dismisses each of these episodes, by an action of its own."""
        return await answer_several(request, "dismiss")

    @app.post("/alerts/{alert}/teach", **route("The episode's latest message.", Alert, TeachBody))
    async def teach(alert: Name, request: Request) -> Response:
        """Makes this episode, and the earlier ones of its group, a known activity of its home.

        An urgent one of those that nobody has acknowledged is left as it is, unless it is among the `shown`.
        """
        body = read_body(request, TeachBody)
        activity = read_name("activity", body.activity)
        found = await presenter.alert(alert)
        if found.kind != "novel_activity":
            raise FieldError("alert", f"only a novel_activity can be taught, and this is {found.kind}")
        lessons = await queries.find_lessons(store, found.home)
        is_told = any(each.always_tell for each in lessons if each.alert == alert)
        if found.taught_as == activity and is_told == body.always_tell:
            return reply(found)
        details: dict[str, Any] = {"activity": activity, "always_tell": body.always_tell, "alerts": tuple(body.shown)}
        return await act(
            stream, request, lambda _: presenter.alert(alert), home=found.home, kind="teach", alert=alert, **details
        )

    @app.get("/silences/kinds", **docs.route({200: ("What each kind of silence hides.", SilenceKinds)}))
    async def list_silence_kinds() -> Response:
        return reply(SilenceKinds(MAX_SILENCE_DAYS, SILENCE_EFFECTS))

    @app.post("/silences", **route("The action. Undo it to end the silence early.", Action, SilenceBody))
    async def silence(request: Request) -> Response:
        """Expects odd days in a home. Its alarms, its watch and its hub's heartbeat still raise alerts."""
        body, now = read_body(request, SilenceBody), now_ms()
        view = await queries.find_view(store, read_name("home", body.home))
        until_ms = read_time("until", body.until, lambda: presenter.zone(view), now)
        if not now < until_ms <= now + MAX_SILENCE_DAYS * DAY_MS:
            raise FieldError("until", f"must be in the next {MAX_SILENCE_DAYS} days")
        details: dict[str, Any] = {"silence": body.kind, "until": to_datetime(until_ms), "reason": body.reason}
        return await act(stream, request, recorded, home=view.home, kind="silence", **details)

    @app.post("/actions/{action}/undo", **route("The action that was undone.", Action))
    async def undo(action: Name, request: Request) -> Response:
        """Takes back an answer to an alert, or ends a silence. An alert whose cause goes on is open again."""
        return await _submit(stream, _undos(request, [await recorded(action)]), lambda: recorded(action))

    @app.post("/actions/undo", **route("The actions that were undone.", Undone, UndosBody))
    async def undo_several(request: Request) -> Response:
        """Takes back each of these actions."""
        names = list(dict.fromkeys(read_body(request, UndosBody).actions))

        async def undone() -> Undone:
            actions = await queries.find_actions(store, names)
            return Undone(actions, sorted(set(names).difference(action.id for action in actions)))

        return await _submit(stream, _undos(request, await queries.find_actions(store, names)), undone)

    @app.patch("/homes/{home:path}", **route("The home.", HomeView, HomeBody))
    async def configure_home(home: Name, request: Request) -> Response:
        """Sets a home's name, ward or time zone. The home need not have sent anything yet."""
        home, given = read_name("home", home), msgspec.to_builtins(read_body(request, HomeBody))
        settings = {field: value and read_name(field, value) for field, value in given.items()}
        if zone := settings.get("timezone"):
            try:
                check_zone(zone)
            except InputError as error:
                raise FieldError("timezone", str(error)) from None
        return await act(
            stream, request, lambda _: presenter.home(home), home=home, kind="configure", settings=settings
        )

    @app.post("/homes/{home:path}/reset", **route("The home, which is learning again.", HomeView))
    async def reset_home(home: Name, request: Request) -> Response:
        """For a new resident: deletes all that is known of the last one, and keeps the ward and time zone."""
        await queries.check_home(store, home)
        return await act(stream, request, lambda _: presenter.home(home), home=home, kind="reset")

    @app.post("/homes/{home:path}/take-back", **route("The home, which is watched again.", HomeView))
    async def take_back_home(home: Name, request: Request) -> Response:
        """Tries again a home, or events of it, that raised an error and were set aside."""
        await queries.check_home(store, home)
        return await act(stream, request, lambda _: presenter.home(home), home=home, kind="take_back")

    @app.delete("/homes/{home:path}", **route("The home's data is gone.", Deleted))
    async def delete_home(home: Name) -> Response:
        """Deletes the home's state, timeline, days, alerts and actions. A later event starts it afresh."""
        await queries.check_home(store, home)
        await stream.command(Forget(now_ms(), home))

        async def is_gone() -> bool:
            return not await _exists(queries.check_home(store, home)) and not await is_erasing(store, home)

        async def deleted() -> Deleted:
            return Deleted(home)

        return await answer_when(is_gone, deleted)
