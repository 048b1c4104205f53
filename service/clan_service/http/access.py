"""Who may do what. Without tokens, only programs and pages on this machine's own address may."""

import hashlib
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException

from clan_service.core.settings import Role, Token, is_loopback

_OPEN_PATHS = ("/healthz", "/readyz", "/docs", "/openapi.json", "/")
DOCS_ASSETS = "/docs-assets"
CONSOLE_ASSETS = "/console"
READERS: set[Role] = {"read", "operate"}
EVERY_ROLE: set[Role] = {"ingest", *READERS}


def roles_for(method: str, path: str) -> set[Role]:
    """Any one of these roles will do. A route that is not named here needs `operate`."""
    if path in ("/score", "/models", "/whoami"):
        return EVERY_ROLE
    if path == "/events" or path.startswith("/events/"):
        return {"ingest"}
    return READERS if method in ("GET", "HEAD") else {"operate"}


def is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith((f"{DOCS_ASSETS}/", f"{CONSOLE_ASSETS}/"))


class Access:
    def __init__(self, tokens: Sequence[Token]) -> None:
        # Looked up by digest, so that timing tells nothing about a secret.
        self._tokens = {hashlib.sha256(token.secret.get_secret_value().encode()).digest(): token for token in tokens}
        self._known_host = b"localhost"

    def caller(self, method: str, path: str, headers: dict[bytes, bytes]) -> Token | None:
        """The token that was shown, if one is needed."""
        if not self._tokens:
            self._check_origin(headers)
            return None
        if is_open(path):
            return None
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        token = self._tokens.get(hashlib.sha256(secret.strip()).digest()) if scheme.lower() == b"bearer" else None
        if token is None:
            raise HTTPException(
                401, "send a valid token as `Authorization: Bearer ...`", {"WWW-Authenticate": "Bearer"}
            )
        if not token.roles & (needed := roles_for(method, path)):
            raise HTTPException(403, f"this needs a token with the role {' or '.join(sorted(needed))}")
        return token

    def _check_origin(self, headers: dict[bytes, bytes]) -> None:
        """A foreign page gives itself away by `Origin`, or by `Host` if it has pointed its own name here."""
        host = headers.get(b"host", self._known_host)
        if host != self._known_host:
            try:
                name = urlsplit(f"//{host.decode('latin-1')}").hostname or ""
            except ValueError:
                name = ""
            if not is_loopback(name):
                raise HTTPException(403, "without tokens the service answers only to a loopback host name")
            self._known_host = host
        if headers.get(b"origin", b"//" + host).partition(b"//")[2] != host:
            raise HTTPException(403, "without tokens the service takes no requests from other origins")
