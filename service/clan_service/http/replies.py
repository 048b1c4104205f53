"""JSON responses, and the one shape of an error."""

import msgspec
from fastapi.exceptions import RequestValidationError
from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.responses import Response

from clan_model.core import InputError
from clan_service.core.errors import NotFound, Overloaded, TooLarge, Unavailable

STATUSES: dict[type[Exception], int] = {
    InputError: 422,
    NotFound: 404,
    TooLarge: 413,
    Overloaded: 429,
    Unavailable: 503,
}


class Problem(Struct):
    """Names the field, where one is at fault, and the cause."""

    detail: str


def reply(body: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(body), status, media_type="application/json")


def refuse(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = reply(Problem(error.detail), error.status_code)
        response.headers.update(error.headers or {})
    elif isinstance(error, RequestValidationError):
        response = reply(Problem("; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())), 422)
    else:
        response = reply(Problem(str(error)), next(code for kind, code in STATUSES.items() if isinstance(error, kind)))
    if response.status_code in (429, 503):
        response.headers["Retry-After"] = "1"
    return response
