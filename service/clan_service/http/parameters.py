"""The limits on path and query parameters. Input that a route would not read is refused."""

import re
from collections.abc import Collection
from datetime import date, datetime
from typing import Annotated, Literal, TypeVar

import msgspec
from fastapi import Path, Query, Request
from fastapi.routing import APIRoute
from msgspec import Struct

from clan_model.core import in_plain_words, zone_named
from clan_model.events import MAX_NAME_LENGTH
from clan_service.http.gate import body_of
from clan_service.inputs.decoding import FieldError, read_time

T = TypeVar("T")

Name = Annotated[str, Path(min_length=1, max_length=MAX_NAME_LENGTH)]
Text = Annotated[str, Query(max_length=MAX_NAME_LENGTH)]
Limit = Annotated[int, Query(ge=1, le=20_000)]
Format = Annotated[Literal["json", "csv"], Query(alias="format")]


class _NoFields(Struct, forbid_unknown_fields=True):
    pass


def read_body(request: Request, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body_of(request), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise FieldError(*in_plain_words(error)) from None


def read_optional_body(request: Request, kind: type[T]) -> T:
    return kind() if body_of(request).strip() in (b"", b"null") else read_body(request, kind)


def read_moment(field: str, text: str) -> int:
    """A query's ISO 8601 time or date, in UTC unless it has an offset; or its Unix seconds."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return read_time(field, float(text), lambda: zone_named("UTC"), 0)
    # A `+` that was not escaped arrives as a space.
    text = re.sub(r"(T[0-9:.]+) ([0-9:]+)$", r"\1+\2", text)
    return read_time(field, text if ":" in text else f"{text}T00:00", lambda: zone_named("UTC"), 0)


def read_date(field: str, text: str) -> date:
    """A time stands for the date that is written in it."""
    try:
        return datetime.fromisoformat(text).date()
    except ValueError:
        raise FieldError(field, "must be a date, as in 2027-01-02") from None


def check_query(request: Request, known: Collection[str]) -> None:
    """A misspelt filter would otherwise show every home, as if it were the one that was asked for."""
    for name in request.query_params:
        if name not in known:
            raise FieldError(name, f"is not a query parameter here; this takes {', '.join(known) or 'none'}")
        if len(request.query_params.getlist(name)) > 1:
            raise FieldError(name, "is given more than once")


async def refuse_unread_input(request: Request) -> None:
    """Runs before every route. The console's pages are left out, since mail programs add parameters to links."""
    route: APIRoute = request.scope["route"]
    if not route.include_in_schema:
        return
    check_query(request, [parameter.alias for parameter in route.dependant.query_params])
    if "requestBody" not in (route.openapi_extra or ()):
        read_optional_body(request, _NoFields)
