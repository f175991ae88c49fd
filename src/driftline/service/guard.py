"""Who may ask: the token, and the checks that keep another site in the browser out."""

import base64
import hmac
import ipaddress
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SHORTEST_TOKEN = 8

_ON_EVERY_ANSWER = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


def read_token(path: Path) -> str:
    token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if len(token) < SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise ValueError(
            f"{path} must hold one line of at least {SHORTEST_TOKEN} ASCII characters; "
            "openssl rand -hex 32 makes a good one"
        )
    return token


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """A site that points its own name at this machine shows in `Host`, and has no token."""

    def __init__(self, app: ASGIApp, token: str | None, is_public: bool) -> None:
        self._app, self._token, self._is_public = app, token, is_public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ON_EVERY_ANSWER]
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return _refused(403, "the Origin header names another site")
        is_link = scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
        if headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link:
            return _refused(403, "the request comes from another site")
        if self._token is not None:
            if hmac.compare_digest(_offered_token(headers), self._token.encode()):
                return None
            if scope["path"] != "/health":
                answer = _refused(401, "send the token as 'Authorization: Bearer TOKEN'")
                # A browser answers this by asking its user, who gives the token as the password.
                answer.headers["www-authenticate"] = 'Basic realm="Driftline"'
                return answer
        if not (self._is_public or _names_loopback(host)):
            return _refused(403, "the Host header is not this machine; other names need a token")
        return None


def _offered_token(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.strip().encode() if scheme.lower() == "bearer" else b""


def _names_loopback(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _refused(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail}, status)
