"""Describes routes whose bodies are msgspec structs, which FastAPI cannot see by itself."""

from typing import Any

import msgspec
from fastapi import FastAPI

from clan_service.http.access import is_open
from clan_service.http.replies import Problem

_REFERENCE = "#/components/schemas/{name}"
_REFUSALS = {
    401: "A token is needed.",
    403: "The token's role, or the request's origin, does not allow this.",
    404: "No such home, alert or model.",
    408: "The body took too long to arrive.",
    413: "The body is past a limit.",
    422: "The input cannot be used. `detail` names the field and the cause.",
    429: "A queue is full. Send the same again after `Retry-After` seconds.",
    503: "Kafka, the store or the model's device is away. Send the same again later.",
}


class Documentation:
    def __init__(self) -> None:
        self._components: dict[str, Any] = {}

    def _content(self, kind: object, examples: dict[str, object] | None = None) -> dict[str, Any]:
        # msgspec cannot describe a union of untagged structs, so such a body is given as a tuple of them.
        schemas, components = msgspec.json.schema_components(
            kind if isinstance(kind, tuple) else [kind], ref_template=_REFERENCE
        )
        self._components |= components
        media: dict[str, Any] = {"schema": {"anyOf": list(schemas)} if len(schemas) > 1 else schemas[0]}
        if examples:
            media["examples"] = {name: {"value": value} for name, value in examples.items()}
        return {"content": {"application/json": media}}

    def route(
        self,
        replies: dict[int, tuple[str, object]],
        body: object = None,
        examples: dict[str, object] | None = None,
        needs_body: bool = True,
        has_csv: bool = False,
    ) -> dict[str, Any]:
        """Keyword arguments for a FastAPI route."""
        every = {status: (meaning, Problem) for status, meaning in _REFUSALS.items()} | replies
        responses: dict[int, dict[str, Any]] = {
            status: {"description": meaning} | self._content(kind) for status, (meaning, kind) in every.items()
        }
        if has_csv:
            responses[200]["content"]["text/csv"] = {"schema": {"type": "string"}}
        extra = {"requestBody": {"required": needs_body} | self._content(body, examples)} if body else None
        return {"responses": responses, "openapi_extra": extra}

    def complete(self, app: FastAPI, tokens: bool) -> None:
        document = app.openapi()
        components = document.setdefault("components", {})
        components["schemas"] = components.get("schemas", {}) | self._components
        if tokens:
            components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
            for path, operations in document["paths"].items():
                for operation in operations.values():
                    operation["security"] = [] if is_open(path) else [{"token": []}]
        app.openapi = lambda: document  # type: ignore[method-assign]
