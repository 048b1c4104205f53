"""The routes that show and correct a home's sensor map."""

from typing import Annotated, Literal

from fastapi import FastAPI, Request, Response
from msgspec import Meta, Struct

from clan_model.core import InputError
from clan_model.engine import Home
from clan_model.events import (
    MAX_OWN_ROWS,
    OwnSensors,
    Room,
    SensorInfo,
    SensorMap,
    SensorRow,
    SensorTable,
    SensorType,
    name_key,
)
from clan_service.http.action_routes import QUEUED, act
from clan_service.http.gate import body_of
from clan_service.http.openapi import Documentation
from clan_service.http.parameters import Name, read_body
from clan_service.http.replies import Problem, reply
from clan_service.inputs import decoding
from clan_service.inputs.decoding import FieldError, read_name
from clan_service.storage import queries
from clan_service.stream.context import Context, Stream


class SensorEntry(Struct, forbid_unknown_fields=True):
    sensor: decoding.Name
    room: Room | None = None
    type: SensorType | None = None
    name: Annotated[decoding.Name | None, Meta(description="What people read.")] = None
    was: Annotated[decoding.Name | None, Meta(description="Its former name, whose history it takes over.")] = None
    home: decoding.Name | None = None
    source: Annotated[
        Literal["name", "device", "behaviour", "person"] | None,
        Meta(description="What decided its type. With it, only what differs from the guess is a correction."),
    ] = None


class SensorList(Struct, forbid_unknown_fields=True):
    sensors: Annotated[list[SensorEntry], Meta(max_length=2 * MAX_OWN_ROWS)]


def _entry(home: str, info: SensorInfo) -> SensorEntry:
    return SensorEntry(info.sensor, info.room, info.type, info.name, info.was, home, info.source)


def _correction(entry: SensorEntry, guesses: list[SensorInfo]) -> SensorRow:
    """A map that is sent back whole must not freeze its guesses, which go on improving."""
    if entry.source is None:
        return SensorRow(entry.sensor, entry.room, entry.type, entry.name, entry.was)
    is_confirmed = entry.source == "person" and guesses[0].source != "person"
    return SensorRow(
        entry.sensor,
        room=None if entry.room in {guess.room for guess in guesses} else entry.room,
        type=None if entry.type in {guess.type for guess in guesses} and not is_confirmed else entry.type,
        name=None if entry.name in {guess.name for guess in guesses} else entry.name,
        was=entry.was,
    )


def _read_entries(request: Request, home: str) -> list[SensorEntry]:
    if request.headers.get("content-type", "").startswith("text/csv"):
        try:
            rows = SensorTable.parse(body_of(request).decode("utf-8-sig")).of_home(home)
        except (InputError, UnicodeDecodeError) as error:
            raise FieldError("body", str(error)) from None
        merged: dict[str, SensorEntry] = {}
        for row in rows:  # A home's own row goes on top of the one for every home.
            old = merged.get(name_key(row.sensor), row)
            cells = row.room or old.room, row.type or old.type, row.name or old.name, row.was or old.was
            merged[name_key(row.sensor)] = SensorEntry(row.sensor, *cells)
        entries = list(merged.values())
    elif body_of(request).lstrip().startswith(b"["):
        entries = read_body(request, list[SensorEntry])
    else:
        entries = read_body(request, SensorList).sensors
    for entry in entries:
        if entry.home not in (None, home):
            raise FieldError("home", f"is {entry.home!r} in the row of {entry.sensor!r}, and {home!r} in the path")
        for field in ("sensor", "name", "was"):
            if text := getattr(entry, field):
                setattr(entry, field, read_name(field, text))
    return entries


def add_sensor_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    store = stream.store

    def map_of(home: str, own: OwnSensors) -> SensorMap:
        return context.models.registry.router.sensor_map(home, own)

    async def listed(home: str) -> SensorList:
        view, profile = await queries.find_view(store, home), await queries.find_profile(store, home)
        serving = [each for name, each in context.models.registry.ambient.items() if name in view.models]
        names = Home(home, profile).sensor_names(serving)
        sensors = map_of(home, profile.sensors)
        infos = {name_key(name): sensors[name] for name in names}
        former = {name_key(info.was) for info in infos.values() if info.was}
        return SensorList([_entry(home, infos[key]) for key in sorted(infos.keys() - former)])

    @app.get("/homes/{home:path}/sensors", **docs.route({200: ("Each ambient sensor of the home.", SensorList)}))
    async def get_sensors(home: Name) -> Response:
        """The guesses, with the facility's file and the home's corrections on top."""
        return reply(await listed(home))

    @app.put(
        "/homes/{home:path}/sensors",
        **docs.route({200: ("The map that follows.", SensorList), 202: (QUEUED, Problem)}, SensorList),
    )
    async def put_sensors(home: Name, request: Request) -> Response:
        """Takes the place of the home's earlier corrections, from its next window. The body may also be CSV."""
        home = read_name("home", home)
        entries, learnt = _read_entries(request, home), (await queries.find_profile(store, home)).sensors.learnt
        renamings = tuple(SensorRow(entry.sensor, was=entry.was) for entry in entries if entry.was)
        maps = map_of(home, OwnSensors(renamings, learnt)), map_of(home, OwnSensors((), learnt))
        rows = [_correction(entry, [each[entry.sensor] for each in maps]) for entry in entries]
        rows = [row for row in rows if row != SensorRow(row.sensor)]
        try:
            OwnSensors().correct(rows)
        except InputError as error:
            raise FieldError("sensors", str(error)) from None
        return await act(stream, request, lambda _: listed(home), rows, home=home, kind="map_sensors")
