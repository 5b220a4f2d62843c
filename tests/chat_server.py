"""A scripted OpenAI-compatible chat server on loopback."""

import json
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pytest

from sitelore.models.roles import Models
from sitelore.models.text import text_tokens

_SHORT = 5000  # characters


@dataclass(frozen=True)
class Say:
    """A reply in full. A plain string stands for its text, and a dict for text that is JSON."""

    text: str | None = None
    calls: Sequence[tuple[str, dict[str, Any] | str]] = ()  # tools: name and arguments
    reasoning: str | None = None
    finish: str | None = None
    delay: float = 0
    status: int = 200  # any other makes `text` an error's message
    raw: bytes | None = None  # sent in place of the completion
    hang_up: bool = False  # at once, or halfway through a stream
    headers: dict[str, str] = field(default_factory=lambda: {"retry-after-ms": "1"})


class Seen(dict[str, Any]):
    """A request's body."""

    key: str
    headers: Any

    @property
    def parts(self) -> list[dict[str, Any]]:
        contents = [message.get("content") or "" for message in self["messages"]]
        lists = [[{"type": "text", "text": c}] if isinstance(c, str) else c for c in contents]
        return [part for parts in lists for part in parts]

    @property
    def text(self) -> str:
        """Of all the messages."""
        return "\n".join(part["text"] for part in self.parts if part["type"] == "text")

    @property
    def images(self) -> list[str]:
        return [part["image_url"]["url"] for part in self.parts if part["type"] == "image_url"]


Scripted = Say | str | dict[str, Any] | Callable[[Seen], Any]


class ChatServer(ThreadingHTTPServer):
    """Gives the replies queued by `script` in turn, and then `default`.

    In a short prompt a word is a token. Of a long one it reads `context` tokens, as Ollama does.
    """

    request_queue_size = 128

    def __init__(self, default: Scripted | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "SITELORE_MODEL": "scripted"}
        self.default = Say("the script has run out", status=400) if default is None else default
        self.requests: list[Seen] = []
        self.context = 10**9
        self.most_at_once = 0
        self._at_once = 0
        self._queue: deque[Scripted] = deque()
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self) -> "ChatServer":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details: object) -> None:
        self._closing.set()
        self.shutdown()
        self.server_close()

    def script(self, *replies: Scripted) -> None:
        self._queue.extend(replies)

    def models(self, **settings: Any) -> Models:
        return Models({"model": "scripted", "base_url": self.url} | settings)

    def reply_to(self, request: Seen) -> Say:
        with self._lock:
            self.requests.append(request)
            reply = self._queue.popleft() if self._queue else self.default
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            reply = reply(request) if callable(reply) else reply
            if not isinstance(reply, Say):
                reply = Say(reply if isinstance(reply, str) else json.dumps(reply))
            self._closing.wait(reply.delay)
            return reply
        finally:
            with self._lock:
                self._at_once -= 1


@pytest.fixture
def chat_server(monkeypatch: pytest.MonkeyPatch) -> Iterator[ChatServer]:
    """The environment's model for every chat role, in this process and its children."""
    with ChatServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


class _Handler(BaseHTTPRequestHandler):
    server: ChatServer

    def do_POST(self) -> None:
        request = Seen(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        request.key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        request.headers = self.headers
        found = self.path == "/v1/chat/completions"
        say = self.server.reply_to(request) if found else Say("no such route", status=404)
        with suppress(ConnectionError):  # the client may have timed out
            if say.raw is not None:
                self._send(say, "application/json", say.raw)
            elif say.status != 200:
                error = {"error": {"message": say.text or "scripted failure"}}
                self._send(say, "application/json", json.dumps(error).encode())
            elif request.get("stream"):
                self._stream(request, say)
            elif not say.hang_up:
                choice = {"index": 0, "message": _message(say), "finish_reason": _finish(say)}
                body = {"choices": [choice], "usage": _usage(request, say, self.server.context)}
                self._send(say, "application/json", json.dumps(body).encode())

    def _stream(self, request: Seen, say: Say) -> None:
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in _deltas(say)]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": _finish(say)}]})
        chunks.append({"choices": [], "usage": _usage(request, say, self.server.context)})
        events = [f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]")]
        self._send(
            say, "text/event-stream", "".join(events[: -3 if say.hang_up else None]).encode()
        )

    def _send(self, say: Say, kind: str, body: bytes) -> None:
        self.send_response(say.status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        for name, value in say.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: object) -> None:
        pass


def _message(say: Say) -> dict[str, Any]:
    calls = [
        {
            "id": f"call_{index}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": given if isinstance(given, str) else json.dumps(given),
            },
        }
        for index, (name, given) in enumerate(say.calls)
    ]
    optional = {"reasoning": say.reasoning, "tool_calls": calls}
    return {"role": "assistant", "content": say.text} | {k: v for k, v in optional.items() if v}


def _deltas(say: Say) -> Iterator[dict[str, Any]]:
    yield {"role": "assistant", "reasoning": say.reasoning}
    for word in re.findall(r"\s*\S+|\s+", say.text or ""):
        yield {"content": word}
    for index, call in enumerate(_message(say).get("tool_calls", ())):
        arguments = call["function"]["arguments"]
        opening = call["function"] | {"arguments": arguments[:3]}
        yield {"tool_calls": [call | {"index": index, "function": opening}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": arguments[3:]}}]}


def _finish(say: Say) -> str:
    return say.finish or ("tool_calls" if say.calls else "stop")


def _usage(request: Seen, say: Say, context: int) -> dict[str, int]:
    read, written = len(request.text.split()), len((say.text or "").split()) + len(say.calls)
    if len(request.text) > _SHORT:
        read = min(text_tokens(request.text), context)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
