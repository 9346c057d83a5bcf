"""Who may ask, and how much they may send. Every request passes through here first."""

import asyncio
import hashlib
import hmac
import ipaddress
import re
import time
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from equimark.core.errors import UsageError
from equimark.files.options import MB
from equimark.web import limits
from equimark.web.errors import UNEXPECTED, log_failure, refusal

PRIVATE = "/_app"
"""The prefix of the web app's own routes."""
STATIC = f"{PRIVATE}/static"
DESK = "/_desk"
"""The prefix of the markers' routes. They check a marker's own link, and know nothing of the server's token."""

_OPEN_PAGES = ("/", "/health", "/docs", "/openapi.json", "/desk")
_SHORTEST_TOKEN = 16
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "cache-control": "no-store",  # or the browser would keep essays that have been deleted here
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Token:
    """Programs send it as a bearer token. A browser trades it for a cookie, which opens only the app's routes."""

    secret: str = field(repr=False)

    def __post_init__(self) -> None:
        if len(self.secret) < _SHORTEST_TOKEN or not re.fullmatch("[!-~]+", self.secret):
            raise UsageError(f"a token needs at least {_SHORTEST_TOKEN} ASCII characters, and no spaces")

    @property
    def cookie(self) -> tuple[str, str]:
        """Its name and value. Browsers share cookies among a host's ports, so the name differs by token too."""
        digest = hmac.new(self.secret.encode(), b"cookie", hashlib.sha256).hexdigest()
        return f"equimark-{digest[:8]}", digest[8:]

    def admits(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return hmac.compare_digest(given.strip().encode(), self.secret.encode())
        name, value = self.cookie
        in_app = request.scope["path"].startswith(f"{PRIVATE}/")
        return in_app and hmac.compare_digest(request.cookies.get(name, "").encode(), value.encode())


class AccessGate:
    """ASGI middleware. Without a token, only requests addressed to loopback are served, against DNS rebinding."""

    def __init__(self, app: ASGIApp, token: Token | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = False

        async def with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            request = Request(scope)
            self._check(request)
            await self._app(scope, _bounded(request, receive), with_headers)
        except HTTPException as error:
            await refusal(error.status_code, error.detail, error.headers)(scope, receive, with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            log_failure(error)
            if not started:
                await refusal(500, UNEXPECTED)(scope, receive, with_headers)

    def _check(self, request: Request) -> None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        named = re.fullmatch(r"(?:\[([0-9a-f:]+)\]|([^:]+))(?::[0-9]+)?", host)
        if self._token is None and not (named and is_loopback(named[1] or named[2])):
            raise HTTPException(403, "without a token, this server answers only to localhost and 127.0.0.1")
        is_open = request.method in ("GET", "HEAD") and (path in _OPEN_PAGES or path.startswith(f"{STATIC}/"))
        origin = headers.get("origin")
        foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        # Links and images come without an Origin.
        if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_open):
            raise HTTPException(403, "requests from another site's pages are refused")
        if path.startswith(f"{DESK}/"):
            return
        if not is_open and headers.get("authorization", "").lower().startswith("desk "):
            raise HTTPException(403, "a marker's link opens only their desk")
        if self._token and not is_open and not self._token.admits(request):
            detail = "this server needs its token: send the header Authorization: Bearer TOKEN"
            if path.startswith(f"{PRIVATE}/"):
                detail = "you are signed out: reload the page, and sign in with this server's token"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _bounded(request: Request, receive: Receive) -> Receive:
    """Refuses a body as soon as it is declared or found to be too large, or too slow."""
    most = _most_bytes(request.scope["path"])
    too_large = HTTPException(413, f"the request is larger than the limit of {most // MB} MB; send it in parts")
    declared, seen = request.headers.get("content-length", ""), 0
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > most):
        raise too_large
    patience: float | None = limits.BODY_SECONDS

    async def counted() -> Message:
        nonlocal seen, patience
        if patience is None:  # the body is in, and the client's leaving is listened for
            return await receive()
        start = time.monotonic()
        try:
            async with asyncio.timeout(patience):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "the body stopped arriving, or came too slowly", {"Connection": "close"}) from None
        size = len(message.get("body", b""))
        if (seen := seen + size) > most:
            raise too_large
        earned = size / limits.BODY_BYTES_A_SECOND - (time.monotonic() - start)
        patience = min(patience + earned, limits.BODY_SECONDS) if message.get("more_body") else None
        return message

    return counted


def _most_bytes(path: str) -> int:
    if path.startswith(f"{PRIVATE}/") and path.endswith("/upload"):
        return limits.UPLOAD_BYTES
    return limits.APP_BODY_BYTES if path.startswith((f"{PRIVATE}/", f"{DESK}/")) else limits.BODY_BYTES
