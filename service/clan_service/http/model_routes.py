"""The routes that show the bundles in use and how training stands, train at once, and go back."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from fastapi import FastAPI, Request, Response
from msgspec import Meta, Struct

from clan_model.bundle import Calibration
from clan_model.core import InputError
from clan_model.events import Sensor, WindowSpec
from clan_model.scoring import Detector
from clan_service.core.errors import Unavailable
from clan_service.core.health import cause_of
from clan_service.http.action_routes import answer_when
from clan_service.http.gate import caller_of
from clan_service.http.openapi import Documentation
from clan_service.http.replies import Problem, reply
from clan_service.inference.library import Decision, Ledger
from clan_service.storage.keys import key
from clan_service.storage.staging import find_states
from clan_service.stream.context import Context, Stream
from clan_service.stream.trainer import TRAINING

_SOON = "It will go back in a few seconds."
_NOT_SHARED = "the workers have different --state folders; give them all the same one, on a shared volume"


class ModelView(Struct):
    name: str
    version: str
    modality: str
    channels: Annotated[list[str], Meta(description="The rows of a window.")]
    steps: Annotated[int, Meta(description="The columns of a window: `context`, then the fine steps.")]
    context: tuple[str, ...]
    activities: tuple[str, ...]
    sensors: tuple[Sensor, ...]
    window: WindowSpec
    timezone: str
    calibration: Calibration
    device: str
    reload_error: Annotated[str | None, Meta(description="Why the bundle now on disk was refused.")]
    source: Annotated[Literal["given", "trained"], Meta(description="`trained` if the service trained it.")]


class TrainingView(Struct):
    state: Literal["waiting", "training", "stopped"]
    problem: str | None
    in_use: Annotated[str | None, Meta(description="The version of the service's own bundle that is in use.")]
    can_go_back: bool
    decisions: Annotated[list[Decision], Meta(description="Newest first.")]


class ArchiveView(Struct):
    days: Annotated[float, Meta(description="How long it keeps events; 0 if it is off.")]
    bytes: int
    limit_bytes: int
    problem: str | None


class ModelList(Struct):
    models: list[ModelView]
    training: Annotated[TrainingView | None, Meta(description="Null unless the service trains itself.")]
    archive: ArchiveView


def add_model_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    models, library, store = context.models, context.library, stream.store

    async def training() -> TrainingView:
        problem, ledger = models.own_problem, Ledger()
        try:
            ledger = await asyncio.to_thread(library.read)
            (stored,) = await store.get([key("link", TRAINING)])
            problem = problem or (stored or b"").decode() or None
        except (InputError, Unavailable, OSError) as error:
            problem = cause_of(error)
        state: Literal["waiting", "training"] = "training" if ledger.run or ledger.wanted else "waiting"
        version = models.own.version if models.own else None
        return TrainingView("stopped" if problem else state, problem, version, bool(version), ledger.decisions)

    async def archive() -> ArchiveView:
        view = ArchiveView(context.archive.days, 0, context.archive.most_bytes, None)
        try:
            states = [] if "redis" in context.health.problems else await find_states(store)
        except Unavailable:  # The bundles must be listed even so.
            states = []
        view.bytes = max(states, key=lambda state: state.time_ms).size if states else 0
        view.problem = next((state.problem for state in states if state.problem), None)
        if len({state.identity for state in states if state.identity}) > 1:
            view.problem = _NOT_SHARED
        return view

    async def listed() -> ModelList:
        views = [
            _view(each, models.refusals.get(name), each is models.own) for name, each in models.registry.trained.items()
        ]
        return ModelList(views, await training() if models.trains else None, await archive())

    def base() -> Detector:
        if not models.trains or not models.base:
            raise InputError("models: this service does not train itself; see CLAN_TRAIN")
        return models.base

    async def change(edit: Callable[[], None]) -> None:
        try:
            await asyncio.to_thread(edit)
        except OSError as error:
            raise Unavailable(f"{library.folder} cannot be written: {error.strerror}") from None

    @app.get("/models", **docs.route({200: ("The bundles in use, their training and the archive.", ModelList)}))
    async def list_models() -> Response:
        return reply(await listed())

    @app.post("/models/train", **docs.route({200: ("Training has been asked for.", ModelList)}))
    async def train_now() -> Response:
        """Trains a candidate at once. It takes over only if it passes its trial."""
        base()
        await change(library.ask)
        return reply(await listed())

    @app.post("/models/back", **docs.route({200: ("It has gone back.", ModelList), 202: (_SOON, Problem)}))
    async def go_back(request: Request) -> Response:
        """Drops the service's own bundle that is in use, for the one that it succeeded."""
        dropped = models.own
        await change(partial(library.go_back, base().version, caller_of(request)))

        async def is_done() -> bool:
            return models.own is not dropped

        return await answer_when(is_done, listed)


def _view(detector: Detector, reload_error: str | None, is_own: bool) -> ModelView:
    manifest, layout = detector.manifest, detector.layout
    return ModelView(
        manifest.name,
        manifest.version,
        manifest.modality,
        layout.channels,
        layout.steps,
        layout.context,
        manifest.activities,
        layout.sensors,
        layout.window,
        layout.timezone,
        manifest.calibration,
        str(detector.device),
        reload_error,
        "trained" if is_own else "given",
    )
