"""What every request must pass before it reaches a route, and the headers of every reply."""

import asyncio
import hashlib
import hmac
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sitelore.limits import TOO_MANY_VALUES, ValueCount
from sitelore.sites import is_loopback

HEALTH = "/health"
MCP = "/mcp"
SIGN_IN = "/sign-in"
COOKIE = "sitelore"

_SIGN_IN_BYTES = 4096  # that body is read before anyone is known
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
_FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")


@dataclass(frozen=True)
class Rules:
    token: str | None = None
    hosts: Collection[str] = ()  # the names, besides loopback's, by which the server is reached
    max_body: int = 256 * 2**20

    @property
    def session(self) -> str:
        """The cookie's value. Browsers send it to every port of a host, so it is not the token."""
        return hmac.new(_bytes(self.token or ""), b"session", hashlib.sha256).hexdigest()

    def is_token(self, given: str) -> bool:
        return bool(self.token) and hmac.compare_digest(_bytes(given), _bytes(self.token or ""))

    def enforce(self, request: Request) -> None:
        path = request.scope["path"]
        self._check_host(request.headers.get("host", ""))
        _check_origin(request)
        if self.token and path not in (HEALTH, SIGN_IN) and not self._is_signed_in(request):
            raise HTTPException(
                401,
                "the token is missing or wrong; set SITELORE_TOKEN to the server's, or send it "
                "as `Authorization: Bearer TOKEN`",
                {"WWW-Authenticate": "Bearer"},
            )
        length = request.headers.get("content-length", "")
        self.check_size(path, int(length) if length.isdecimal() else 0)

    def check_size(self, path: str, size: int) -> None:
        if size > (limit := _SIGN_IN_BYTES if path == SIGN_IN else self.max_body):
            raise HTTPException(
                413, f"the body is over {limit:,} bytes; send less, or raise --max-body"
            )

    def _check_host(self, authority: str) -> None:
        """A page can point its own name at this machine, but cannot pose as an address."""
        host = host_name(authority)
        if not (is_loopback(host) or host in self.hosts or (self.token and _is_address(host))):
            raise HTTPException(
                403, f"this server is not {host!r:.100}; to reach it so, add --allow-host NAME"
            )

    def _is_signed_in(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.is_token(given.encode("latin-1").decode(errors="replace").strip())
        return hmac.compare_digest(_bytes(request.cookies.get(COOKIE, "")), _bytes(self.session))


class Guard:
    """ASGI middleware. `explain` makes the reply to a request that is refused."""

    def __init__(
        self,
        app: ASGIApp,
        rules: Rules,
        policy: str,
        explain: Callable[[Request, HTTPException], Response],
    ) -> None:
        self._app = app
        self._rules = rules
        self._explain = explain
        self._headers = {
            "Content-Security-Policy": policy,
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",  # with no-referrer, our own forms would lose Origin
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "private, no-cache",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request, reply = Request(scope), self._app
        received, values, has_replied = 0, ValueCount(), False
        # Parsed JSON can take thirty times its size, so its values are counted as it arrives.
        is_form = request.headers.get("content-type", "").partition(";")[0].strip() in _FORMS

        async def receive_counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(piece := message.get("body", b""))
            self._rules.check_size(scope["path"], received)  # a chunked body states no length
            if not is_form and values.is_exceeded_by(piece.decode("latin-1")):
                raise HTTPException(413, TOO_MANY_VALUES)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal has_replied
            if message["type"] == "http.response.start":
                has_replied = True
                headers = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._rules.enforce(request)
        except HTTPException as refusal:
            reply = self._explain(request, refusal)
        try:
            await reply(scope, receive_counted, send_with_headers)
        except HTTPException as refusal:  # from an app that has no handlers of its own
            await self._explain(request, refusal)(scope, receive, send_with_headers)
        except asyncio.CancelledError:  # the server is stopping, and would log a traceback
            if not has_replied:
                stopping = HTTPException(503, "the server is stopping; send this again later")
                await self._explain(request, stopping)(scope, receive, send_with_headers)


def host_name(address: str) -> str:
    """Of a name, a name with a port, or a URL. Empty if it has none."""
    try:
        return urlsplit(f"//{address.rpartition('://')[2]}").hostname or ""
    except ValueError:
        return ""


def local_path(wanted: str) -> str:
    """An address to send a browser on to, which cannot lead to another site."""
    return wanted if _LOCAL_PATH.fullmatch(wanted) else "/"


def sender(request: Request) -> str:
    """The address of the page that sent a form. Empty if the browser does not say."""
    try:
        page = urlsplit(request.headers.get("referer", ""))
    except ValueError:
        return ""
    return page.path and local_path(page.path + f"?{page.query}" * bool(page.query))


def _check_origin(request: Request) -> None:
    """Another site may link here, and do nothing else."""
    headers = request.headers
    origin = headers.get("origin")
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    if (origin is not None and origin.partition("://")[2] != headers.get("host")) or (
        headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
    ):
        raise HTTPException(403, "another site's page may not use this server; open it directly")


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
