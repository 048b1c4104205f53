"""JSON responses, and the one shape of an error."""

from typing import Any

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
_PARAMETER_FAULTS = {
    "missing": "is missing",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number",
    "bool_parsing": "must be true or false",
    "literal_error": "must be {expected}",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le}",
    "string_too_short": "must not be empty",
    "string_too_long": "must have at most {max_length} characters",
}


class Problem(Struct):
    """Names the field, where one is at fault, and the cause."""

    detail: str


def reply(body: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(body), status, media_type="application/json")


def _in_plain_words(fault: dict[str, Any]) -> str:
    """Takes what FastAPI found wrong with a path or query parameter."""
    reason = _PARAMETER_FAULTS.get(fault["type"], "is not in the form that it must have")
    return f"{fault['loc'][-1]}: {reason.format_map(fault.get('ctx', {}))}"


def refuse(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = reply(Problem(error.detail), error.status_code)
        response.headers.update(error.headers or {})
    elif isinstance(error, RequestValidationError):
        response = reply(Problem("; ".join(map(_in_plain_words, error.errors()))), 422)
    else:
        response = reply(Problem(str(error)), next(code for kind, code in STATUSES.items() if isinstance(error, kind)))
    if response.status_code in (429, 503):
        response.headers["Retry-After"] = "1"
    return response
