"""A scripted server on loopback, which plays an embeddings endpoint or a broken model hub."""

import json
import re
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

_SYNONYMS = {"voucher": "coupon", "gutschein": "coupon", "rebate": "coupon"}


class Endpoint(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[dict[str, Any]] = []
        self.status = 200
        self.reply: bytes | None = None  # sent in place of the vectors
        self.statuses: list[int] = []  # of the next requests, before `status`
        self.most_texts = 2048
        self.width = 64
        self.weights = "first"  # another value stands for another model under the same name

    @property
    def texts(self) -> list[str]:
        return [text for request in self.requests for text in request["input"]]

    def vector(self, text: str) -> list[float]:
        """A bag of hashed words, in which a few synonyms fall together."""
        vector = [0.0] * self.width
        for word in re.findall(r"\w+", text.lower()):
            code = zlib.crc32(f"{_SYNONYMS.get(word, word)} {self.weights}".encode())
            vector[code % 1009 % self.width] += 1
        return vector


class _Handler(BaseHTTPRequestHandler):
    server: Endpoint

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        seen = {"key": self.headers["Authorization"], "headers": str(self.headers)}
        self.server.requests.append(request | seen)
        if (size := len(request["input"])) > (most := self.server.most_texts):
            refusal = {"error": f"batch size {size} > maximum allowed batch size {most}"}
            self._send(json.dumps(refusal).encode(), 413)
            return
        data = [
            {"index": index, "embedding": self.server.vector(text)}
            for index, text in enumerate(request["input"])
        ]
        # Entries may come in any order.
        self._send(self.server.reply or json.dumps({"data": data[::-1]}).encode())

    def do_GET(self) -> None:
        self.server.requests.append({"path": self.path})
        self._send(b"")

    do_HEAD = do_GET

    def _send(self, body: bytes, status: int | None = None) -> None:
        scripted = self.server.statuses
        self.send_response(status or (scripted.pop(0) if scripted else self.server.status))
        self.send_header("retry-after-ms", "1")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: object) -> None:
        pass
