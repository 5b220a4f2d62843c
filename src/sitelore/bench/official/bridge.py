"""Answers the harness's queries, over a loopback port, and keeps each answer that was paid for.

The harness ends at any exception, and saves nothing until its last query.
"""

import hashlib
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any

from msgspec import Struct

from sitelore.bench import files
from sitelore.bench.folder import MOST_FAILED, Journal
from sitelore.bench.memories.contender import Asked, Context, Ids
from sitelore.bench.official.adapter import PORT, TOKEN
from sitelore.bench.records import ContextItem, Retrieved
from sitelore.errors import SiteloreError
from sitelore.models.images import portable

log = logging.getLogger(__name__)

QUERIES = "queries.jsonl"
REPLAYED = "replayed_seconds"  # in a question's metadata: how long its query took when it was made

_TOKEN_BYTES = 32
_PAUSES = (1, 4)  # seconds, before each further attempt
_IN_A_ROW = 5


class Query(Struct):
    haystack: Ids
    text: str
    image: str | None

    @property
    def key(self) -> str:
        image = self.image and files.file_hash(Path(self.image))
        return files.value_hash((self.haystack, self.text, image))


class Queries:
    """Threads may share it. A failed query is not kept, so a repeat tries it again."""

    def __init__(self, answer: Callable[[Ids, Asked], Context], run: Path, questions: int) -> None:
        self.stopped_by: str | None = None
        self._answer = answer
        self._run = run
        self._journal = Journal(run / QUERIES)
        self._saved = {e.question_id: e for e in self._journal if isinstance(e, Retrieved)}
        self._most_failed = max(MOST_FAILED * questions, _IN_A_ROW)
        self._failed = self._in_a_row = 0
        self._mutex = threading.Lock()

    def reply(self, query: Query) -> dict[str, Any]:
        if self.stopped_by:
            return {"error": self.stopped_by}
        key = query.key
        if (saved := self._saved.get(key)) and all(map(_is_there, saved.memory_context)):
            self._count(None)
            metadata = saved.memory_details | {REPLAYED: saved.memory_query_duration_seconds}
            return {"items": saved.memory_context, "metadata": metadata}
        started = time.perf_counter()
        context = self._with_retries(query)
        seconds = time.perf_counter() - started
        metadata = {name: value for name, value in vars(context).items() if name != "items"}
        if not context.failure:
            self._journal.append(
                Retrieved(
                    question_id=key,
                    memory_context=context.items,
                    memory_query_duration_seconds=seconds,
                    memory_details=metadata,
                )
            )
        self._count(context.failure)
        if self.stopped_by:
            return {"error": self.stopped_by}
        return {"items": context.items, "metadata": metadata}

    def _with_retries(self, query: Query) -> Context:
        """A method that falls back has made its own retries, and raises nothing."""
        for pause in _PAUSES:
            with suppress(Exception):
                return self._attempt(query)
            time.sleep(pause)
        try:
            return self._attempt(query)
        except SiteloreError as error:
            return Context([], failure=str(error))
        except Exception as error:
            log.exception("A query failed, and the run goes on.")
            return Context([], failure=repr(error))

    def _attempt(self, query: Query) -> Context:
        image = Path(query.image) if query.image else None
        context = self._answer(query.haystack, Asked(query.text, image))
        for item in context.items:
            if item["type"] == "image":
                item["value"] = str(viewable(Path(item["value"]), self._run))
        return context

    def _count(self, failure: str | None) -> None:
        with self._mutex:
            self._failed += bool(failure)
            self._in_a_row = self._in_a_row + 1 if failure else 0
            if failure and (self._in_a_row >= _IN_A_ROW or self._failed > self._most_failed):
                self.stopped_by = f"{self._failed} queries have failed, the last because {failure}"


def viewable(image: Path, run: Path) -> Path:
    """The harness sends a file as it is, and scores a server's refusal of it as a wrong answer."""
    if image.suffix.lower() in (".png", ".jpg", ".jpeg"):
        return image
    kind, content = portable(image)
    copy = run / "images" / f"{hashlib.sha256(content).hexdigest()[:32]}.{kind}"
    with files.writing(copy):
        copy.parent.mkdir(exist_ok=True)
        partial = copy.with_suffix(f".{threading.get_ident()}.part")
        partial.write_bytes(content)
        return partial.replace(copy)


def _is_there(item: ContextItem) -> bool:
    return item["type"] == "text" or Path(item["value"]).is_file()


@contextmanager
def bridge(reply: Callable[[Query], dict[str, Any]]) -> Iterator[dict[str, str]]:
    """Gives the variables by which the adapter finds it."""
    token = secrets.token_hex(_TOKEN_BYTES)

    class Handler(StreamRequestHandler):
        def handle(self) -> None:
            if secrets.compare_digest(self.rfile.readline(len(token) + 1).strip(), token.encode()):
                try:
                    answer = reply(files.parse(self.rfile.readline(), Query, "the query"))
                except SiteloreError as error:  # the disk is full, say
                    answer = {"error": str(error)}
                self.wfile.write(f"{files.to_json(answer)}\n".encode())

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield {PORT: str(server.server_address[1]), TOKEN: token}
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256
