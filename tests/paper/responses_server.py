"""A scripted server of the Responses API on loopback, for the real Codex CLI to talk to."""

import json
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10  # of every reply


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]


def shell(command: str) -> Call:
    return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})


class ResponsesServer(ThreadingHTTPServer):
    """A reply is a call, a last message (text), or an HTTP status. `default` follows the script."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script: deque[Call | Callable[[], Call] | str | int] = deque()
        self.default: str | int = "Done."
        self.requests: list[dict[str, Any]] = []
        self.keys: set[str | None] = set()

    def __enter__(self) -> "ResponsesServer":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def results(self) -> list[str]:
        """What each call of the last attempt gave."""
        items = self.requests[-1]["input"]
        return [str(item["output"]) for item in items if item["type"] == "function_call_output"]


class _Handler(BaseHTTPRequestHandler):
    server: ResponsesServer

    def do_POST(self) -> None:
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.keys.add(self.headers["Authorization"])
        reply = server.script.popleft() if server.script else server.default
        reply = reply() if callable(reply) else reply
        if isinstance(reply, int):
            error = {"error": {"message": f"refused {self.headers['Authorization']}"}}
            return self._send(reply, "application/json", json.dumps(error))
        number = len(server.requests)
        if isinstance(reply, Call):
            item = {"type": "function_call", "call_id": f"call_{number}", "name": reply.tool}
            item["arguments"] = json.dumps(reply.arguments)
        else:
            content = [{"type": "output_text", "text": reply}]
            item = {"type": "message", "role": "assistant", "content": content}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
        events = [
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"r{number}", "usage": usage}},
        ]
        stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        return self._send(200, "text/event-stream", stream)

    def _send(self, status: int, kind: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: object) -> None:
        pass
