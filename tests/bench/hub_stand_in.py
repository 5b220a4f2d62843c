"""A stand-in for Hugging Face on loopback, with one data set."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

REPOSITORY = "xiaowu0162/longmemeval-v2"


class Hub(ThreadingHTTPServer):
    def __init__(self, files: dict[str, bytes]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = files
        self.commit = "a" * 40
        self.fetched: list[tuple[str, int]] = []  # each file asked for, and from which byte
        self.breaks_at: dict[str, int] = {}  # nothing of a file is sent beyond this byte
        self.garbled: set[str] = set()
        self.takes_ranges = True

    def __enter__(self) -> "Hub":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Hub

    def do_GET(self) -> None:
        hub, path = self.server, unquote(urlsplit(self.path).path)
        name = path.removeprefix(f"/datasets/{REPOSITORY}/resolve/{hub.commit}/")
        if path.removesuffix(f"/revision/{hub.commit}") == f"/api/datasets/{REPOSITORY}":
            listing = [_describe(*each) for each in hub.files.items()]
            info = {"id": REPOSITORY, "sha": hub.commit, "siblings": listing}
            self._send(200, json.dumps(info).encode())
        elif name in hub.files:  # as the real hub sends its clients on to a file store
            self._send(302, b"", Location=f"/files/{name}")
        elif path.startswith("/files/"):
            self._send_file(path.removeprefix("/files/"))
        else:
            self._send(404, b"{}")

    def _send_file(self, name: str) -> None:
        hub = self.server
        start = int(self.headers.get("Range", "0").removeprefix("bytes=").removesuffix("-"))
        hub.fetched.append((name, start))
        start *= hub.takes_ranges
        content = hub.files[name][:: -1 if name in hub.garbled else 1]
        self._send(
            206 if start else 200, content[start : hub.breaks_at.get(name)], len(content) - start
        )

    def _send(self, status: int, body: bytes, length: int | None = None, **headers: str) -> None:
        self.send_response(status)
        for header in {"Content-Length": str(length or len(body)), **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: object) -> None:
        pass


def _describe(name: str, content: bytes) -> dict[str, Any]:
    size = len(content)
    blob = hashlib.sha1(b"blob %d\0" % size + content).hexdigest()
    large = {"size": size, "sha256": hashlib.sha256(content).hexdigest(), "pointerSize": 130}
    is_large = name.startswith("trajector")
    return {"rfilename": name, "size": size} | (
        {"blobId": "0" * 40, "lfs": large} if is_large else {"blobId": blob}
    )
