"""Sends requests to a server, and raises its refusals as the errors that they were there."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

import httpx2

from sitelore.errors import InvalidInput, SiteloreError, StoreError
from sitelore.memory.remote.messages import API, STATUS_OF, token_of_environment
from sitelore.sites import is_loopback

_ERROR_OF: dict[int, type[SiteloreError]] = {
    **{status: error for error, status in STATUS_OF.items()},
    413: InvalidInput,
    422: InvalidInput,
}
_CONNECT_SECONDS = 10


class Connection:
    def __init__(self, url: str) -> None:
        # The address of the API or of MCP names the same server.
        self.url = re.sub(rf"(?<!/)({API}|/mcp)$", "", url.rstrip("/"))
        host = _host_of(url)
        token = token_of_environment()
        self._http = httpx2.Client(
            base_url=self.url + API,
            headers={b"Authorization": f"Bearer {token}".encode()} if token else {},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # a reindex takes long
            trust_env=not is_loopback(host),  # a proxy could not reach this machine's server
        )

    def call(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        reply = self.send(method, path, body, **query)
        try:
            return json.loads(reply) if reply else None
        except ValueError:
            raise self._stranger() from None

    def send(self, method: str, path: str, body: object = None, **query: Any) -> bytes:
        if self._http.is_closed:
            raise StoreError("the memory is closed; open it again")
        try:
            reply = self._http.request(
                method,
                path,
                content=None if body is None else _encode(body),
                params={name: value for name, value in query.items() if value is not None},
                headers={"Content-Type": "application/json"},
            )
        except httpx2.HTTPError as error:
            raise StoreError(
                f"cannot reach {self.url} ({error}); check the address, and that `sitelore serve` "
                "runs there"
            ) from None
        if not reply.is_success:
            raise self._refusal(reply)
        return reply.content

    def close(self) -> None:
        self._http.close()

    def _refusal(self, reply: httpx2.Response) -> SiteloreError:
        try:
            message = reply.json()["error"]
        except (ValueError, TypeError, KeyError):
            return self._stranger(f" (status {reply.status_code})")
        return _ERROR_OF.get(reply.status_code, StoreError)(message)

    def _stranger(self, detail: str = "") -> StoreError:
        return StoreError(f"{self.url} does not answer as sitelore does{detail}; check the address")


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and not (parts.username or parts.query):
            return httpx2.URL(url).host
    except (ValueError, httpx2.InvalidURL):
        pass
    # The address is not repeated, since it may hold a password.
    raise InvalidInput(
        "cannot use the server's address; write it as http://HOST:PORT, and put any token in "
        "SITELORE_TOKEN"
    )


def _encode(body: object) -> bytes:
    try:
        return json.dumps(body).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"this cannot be sent as JSON ({error}); use plain data") from None
