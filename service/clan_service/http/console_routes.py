"""The console's files. They hold no data, so they need no token."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import FastAPI, Response

from clan_service.core.errors import NotFound
from clan_service.http.access import CONSOLE_ASSETS
from clan_service.http.openapi import Documentation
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
