"""Answers the adapter's queries, on a port of this machine that only it has the token for."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any

from msgspec import Struct

from sitelore.bench import files
from sitelore.bench.memories.contender import Asked, Context, Ids
from sitelore.bench.official.adapter import PORT, TOKEN
from sitelore.errors import SiteloreError

_TOKEN_BYTES = 32


class _Query(Struct):
    haystack: Ids
    text: str
    image: str | None


@contextmanager
def bridge(answer: Callable[[Ids, Asked], Context]) -> Iterator[dict[str, str]]:
    """Gives the variables by which the adapter finds it."""
    token = secrets.token_hex(_TOKEN_BYTES)

    class Handler(StreamRequestHandler):
        def handle(self) -> None:
            if secrets.compare_digest(self.rfile.readline(len(token) + 1).strip(), token.encode()):
                self.wfile.write(
                    f"{files.to_json(_reply(self.rfile.readline(), answer))}\n".encode()
                )

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield {PORT: str(server.server_address[1]), TOKEN: token}
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256


def _reply(line: bytes, answer: Callable[[Ids, Asked], Context]) -> dict[str, Any]:
    """A method's fallback pack is passed on and noted, since an error would end the whole run."""
    try:
        query = files.parse(line, _Query, "the query")
        context = answer(
            query.haystack, Asked(query.text, Path(query.image) if query.image else None)
        )
    except SiteloreError as error:
        return {"error": str(error)}
    noted = ("usage", "details", "warnings", "failure")
    return {"items": context.items, "metadata": {name: getattr(context, name) for name in noted}}
