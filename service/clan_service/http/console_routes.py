"""The front page."""

from fastapi import FastAPI, Response
from fastapi.responses import RedirectResponse

from clan_service.context import Context, Stream
from clan_service.http.openapi import Documentation


def add_console_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    @app.get("/", include_in_schema=False)
    async def front_page() -> Response:
        return RedirectResponse("docs")
