"""Every request passes here first: access, the limits on bodies, and the metrics."""

import asyncio
import time
from collections.abc import Set
from functools import cache

from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clan_service.core.errors import Overloaded, TooLarge
from clan_service.core.settings import Role, Token
from clan_service.http.access import EVERY_ROLE, READERS, Access
from clan_service.http.replies import STATUSES, refuse
from clan_service.inputs.decoding import INLINE_BYTES, MAX_BODY_BYTES
from clan_service.stream.context import Context

MAX_HELD_BYTES = 2 * MAX_BODY_BYTES
"""For the large bodies of all requests that are being answered."""

_BODY_TIMEOUT_S = 30
_REFUSALS: tuple[type[Exception], ...] = (HTTPException, *STATUSES)
_TOO_LARGE = f"body: is over the limit of {MAX_BODY_BYTES} bytes"


def body_of(request: Request) -> bytes:
    body: bytes = request.scope["clan.body"]
    return body


def caller_of(request: Request) -> str | None:
    token: Token | None = request.scope["clan.token"]
    return token.name if token else None


def roles_of(request: Request) -> Set[Role]:
    token: Token | None = request.scope["clan.token"]
    return token.roles if token else EVERY_ROLE


def may_read_homes(request: Request) -> bool:
    return bool(roles_of(request) & READERS)


class Gate:
    def __init__(self, app: ASGIApp, context: Context, hot: APIRoute) -> None:
        """Requests for the `hot` route go straight to its endpoint: FastAPI's layers cost as much as scoring."""
        self._hot = hot
        self._app, self._access = app, Access(context.settings.tokens)
        self._latency, self._responses = (
            cache(context.metrics.latency.labels),
            cache(context.metrics.responses.labels),
        )
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, held = time.perf_counter(), 0

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self._responses(route, message["status"]).inc()
                self._latency(route).observe(time.perf_counter() - began)
            await send(message)

        try:
            headers = dict(scope["headers"])
            scope["clan.token"] = self._access.caller(scope["method"], scope["path"], headers)
            size = int(headers.get(b"content-length", 0))
            if size > MAX_BODY_BYTES:
                raise TooLarge(_TOO_LARGE)
            chunks, more, received = [], size > 0 or b"transfer-encoding" in headers, 0
            async with asyncio.timeout(_BODY_TIMEOUT_S):
                while more:
                    # Room is taken before reading, so that an overload is refused unread.
                    extra = max(0, max(size, received) - INLINE_BYTES) - held
                    if extra and self._held + extra > MAX_HELD_BYTES:
                        raise Overloaded("too many large requests are being answered")
                    self._held, held = self._held + extra, held + extra
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        return
                    chunks.append(message["body"])
                    more, received = message.get("more_body", False), received + len(message["body"])
                    if received > MAX_BODY_BYTES:
                        raise TooLarge(_TOO_LARGE)
            scope["clan.body"] = b"".join(chunks)
        except TimeoutError:
            await refuse(HTTPException(408, f"body: took over {_BODY_TIMEOUT_S} s to arrive"))(scope, receive, counted)
        except (HTTPException, TooLarge, Overloaded) as error:
            await refuse(error)(scope, receive, counted)
        else:
            is_hot = scope["path"] == self._hot.path and scope["method"] == "POST"
            await (await self._answer_hot(scope) if is_hot else self._app)(scope, receive, counted)
        finally:
            self._held -= held

    async def _answer_hot(self, scope: Scope) -> Response:
        scope["route"] = self._hot
        try:
            response: Response = await self._hot.endpoint(Request(scope))
        except _REFUSALS as error:
            return refuse(error)
        return response
