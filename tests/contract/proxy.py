"""A proxy on loopback that stands before a real node, and spoils the requests that a test picks."""

import json
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes
    authorization: str | None


Reply = tuple[int, Any]  # the status, and JSON data or bytes
Forward = Callable[[Request], Reply]
Fault = Callable[[Request, Forward], Reply | None]  # None hangs up


@dataclass
class Rule:
    marker: str
    fault: Fault
    times: float
    used: int = 0


class Proxy(ThreadingHTTPServer):
    def __init__(self, node: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.rules: list[Rule] = []
        self._node = node
        self._mutex = threading.Lock()

    def spoil(self, marker: str, fault: Fault, times: float = float("inf")) -> Rule:
        """Applies to requests with the marker in their path."""
        self.rules.append(rule := Rule(marker, fault, times))
        return rule

    def answer(self, request: Request) -> Reply | None:
        with self._mutex:
            self.requests.append(request)
            due = (r for r in self.rules if r.marker in request.path and r.used < r.times)
            if rule := next(due, None):
                rule.used += 1
        return rule.fault(request, self.forward) if rule else self.forward(request)

    def forward(self, request: Request) -> Reply:
        connection = HTTPConnection(self._node)
        try:
            headers = {"Content-Type": "application/json"}
            connection.request(request.method, request.path, request.body or None, headers)
            response = connection.getresponse()
            return response.status, json.load(response)
        finally:
            connection.close()

    def handle_error(self, *arguments: object) -> None:
        """Clients are killed, and refuse certificates, on purpose."""


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(self.command, self.path, body, self.headers["Authorization"])
        if (reply := self.server.answer(request)) is None:
            self.close_connection = True
            return
        status, data = reply
        content = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if content is data else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_DELETE = do_POST

    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def running_proxy(node: str, tls: ssl.SSLContext | None = None) -> Iterator[Proxy]:
    with Proxy(node) as proxy:
        if tls:
            proxy.socket = tls.wrap_socket(proxy.socket, server_side=True)
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


def _error(kind: str) -> dict[str, str]:
    return {"type": kind, "reason": f"a {kind} made by the test"}


def refusing(status: int, kind: str = "rejected_execution_exception") -> Fault:
    return lambda request, forward: (status, {"error": _error(kind), "status": status})


def losing_the_reply(request: Request, forward: Forward) -> None:
    forward(request)


def failing_items(status: int, kind: str = "rejected_execution_exception") -> Fault:
    """The node never sees every second write of a bulk request, from the first on."""

    def fault(request: Request, forward: Forward) -> Reply:
        writes = list(writes_in(request))
        passed = b"".join(line + b"\n" for write in writes[1::2] for line in write)
        done = iter(forward(replace(request, body=passed))[1]["items"] if passed else ())
        failed = {"index": {"status": status, "error": _error(kind)}}
        items = [next(done) if n % 2 else failed for n in range(len(writes))]
        return 200, {"errors": True, "items": items}

    return fault


def without_a_shard(counted_as_failed: bool) -> Fault:
    """Answers 200 with what the other shards found, which is nothing."""

    def spoil(reply: dict[str, Any]) -> None:
        reply["_shards"]["successful"] -= 1
        if counted_as_failed:
            reply["_shards"] |= {"failed": 1, "failures": [{"reason": _error("io_exception")}]}
        if "hits" in reply:
            reply["hits"] = {"hits": [], "total": {"value": 0}}

    def fault(request: Request, forward: Forward) -> Reply:
        status, reply = forward(request)
        for each in reply.get("responses", [reply]):
            if "_shards" in each:
                spoil(each)
        return status, reply

    return fault


def writes_in(bulk: Request) -> Iterator[list[bytes]]:
    lines = iter(bulk.body.splitlines())
    for line in lines:
        yield [line] if "delete" in json.loads(line) else [line, next(lines)]
