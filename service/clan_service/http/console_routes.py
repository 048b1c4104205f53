"""The console's files, which hold no data and need no token, and the two queries that are made for it."""

from importlib.resources import files
from pathlib import PurePath
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from msgspec import Meta, Struct

from clan_model.core import DAY_MS, zone_named
from clan_service.core.errors import NotFound
from clan_service.core.settings import Role
from clan_service.http.access import CONSOLE_ASSETS
from clan_service.http.gate import caller_of, roles_of
from clan_service.http.openapi import Documentation
from clan_service.http.parameters import Text
from clan_service.http.replies import reply
from clan_service.inputs.decoding import FieldError, read_time
from clan_service.storage.day_chart import DayChart, chart_of
from clan_service.stream.context import Context, Stream

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    # Trusted Types with no policy make the browser refuse any string as markup.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class Caller(Struct):
    name: Annotated[str | None, Meta(description="Actions are recorded under it. Null if the service has no tokens.")]
    roles: list[Role]


def add_console_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    assets = {
        file.name: (file.read_bytes(), media_type)
        for file in (files("clan_service.http") / "console").iterdir()
        if (media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix))
    }

    @app.get(CONSOLE_ASSETS + "/{name}", include_in_schema=False)
    async def asset(name: str) -> Response:
        if name not in assets:
            raise NotFound(f"the console has no file {name!r}")
        content, media_type = assets[name]
        return Response(content, headers=_HEADERS, media_type=media_type)

    @app.get("/", include_in_schema=False)
    async def front_page() -> Response:
        return await asset("index.html")

    @app.get("/whoami", **docs.route({200: ("The token that was shown.", Caller)}))
    async def whoami(request: Request) -> Response:
        return reply(Caller(caller_of(request), sorted(roles_of(request))))

    @app.get("/timeline", **docs.route({200: ("Each model's results, in even steps.", DayChart)}))
    async def timeline(home: Text, since: Annotated[Text, Query(alias="from")], until: Text) -> Response:
        """A home's novelty and activities over a day at most. A time with no offset is in UTC."""
        from_ms = read_time("from", since, lambda: zone_named("UTC"), 0)
        until_ms = read_time("until", until, lambda: zone_named("UTC"), 0)
        if not from_ms < until_ms <= from_ms + DAY_MS:
            raise FieldError("until", "must be in the 24 hours after `from`")
        return reply(await chart_of(stream.store, home, from_ms, until_ms))
