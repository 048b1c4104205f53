"""The route that exports a home's events from the archive."""

import asyncio
import io
from typing import Annotated, Literal

import polars as pl
from fastapi import FastAPI, Query, Response

from clan_model.core import LATEST_MS, as_text, zone_named
from clan_model.events import MAX_NAME_LENGTH
from clan_service.core.errors import TooLarge
from clan_service.http.openapi import Documentation
from clan_service.http.parameters import Name, Text
from clan_service.inputs.decoding import read_time
from clan_service.storage import queries
from clan_service.storage.staging import find_events
from clan_service.stream.context import Context, Stream

MAX_EXPORTED = 2_000_000

Format = Literal["csv", "parquet"]
_MEDIA: dict[Format, str] = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


def _written(events: pl.DataFrame, kind: Format) -> bytes:
    file = io.BytesIO()
    if kind == "parquet":
        events.write_parquet(file)
    else:
        words = events["value"].filter(events["value"].cast(pl.Float64, strict=False).is_null())
        texts = pl.concat([events["home"], events["sensor"], words]).drop_nulls().unique()
        events = events.with_columns(pl.col(pl.String).replace({text: as_text(text) for text in texts}))
        events.write_csv(file, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")
    return file.getvalue()


def add_export_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    described, turn = docs.route({}), asyncio.Lock()
    content = {media: {"schema": {"type": "string"}} for media in _MEDIA.values()}
    described["responses"][200] = {"description": "Columns home, sensor, time and value.", "content": content}

    @app.get("/homes/{home:path}/events", response_class=Response, **described)
    async def export_events(
        home: Name,
        start: Annotated[str, Query(alias="from", max_length=MAX_NAME_LENGTH)] = "",
        until: Text = "",
        kind: Annotated[Format, Query(alias="format")] = "csv",
    ) -> Response:
        """The home's events in the archive, in time order, as `clan train` reads them."""
        start_ms = read_time("from", start, lambda: zone_named("UTC"), 0) if start else 0
        end_ms = read_time("until", until, lambda: zone_named("UTC"), 0) if until else LATEST_MS
        await queries.check_home(stream.store, home)
        async with turn:  # That bounds memory.
            events = await find_events(stream.store, context.archive, home, MAX_EXPORTED + 1, start_ms, end_ms)
            if len(events) > MAX_EXPORTED:
                raise TooLarge(f"from: an export holds {MAX_EXPORTED} events at most; ask for a shorter time")
            body = await asyncio.to_thread(_written, events, kind)
        headers = {"Content-Disposition": f'attachment; filename="events.{kind}"'}
        return Response(body, headers=headers, media_type=_MEDIA[kind])
