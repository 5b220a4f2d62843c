"""Starts the official harness with a memory of the type `sitelore`.

    python adapter.py CHECKOUT [the harness's arguments]

It runs in the harness's environment, so it needs nothing but the harness and the standard library.
`sitelore bench official` has indexed every trajectory already, and answers the queries. With
SITELORE_TRIAL set, it stops once it knows that the harness can start.
"""

import argparse
import importlib
import json
import os
import runpy
import socket
import sys
import threading
from pathlib import Path
from typing import Any, NoReturn

MEMORY_TYPE = "sitelore"
HARNESS = "evaluation/harness.py"
PORT, TOKEN = "SITELORE_BRIDGE_PORT", "SITELORE_BRIDGE_TOKEN"
TRIAL = "SITELORE_TRIAL"  # names the processor that the harness will load


def ask(request: dict[str, Any]) -> Any:
    with socket.create_connection(("127.0.0.1", int(os.environ[PORT]))) as connection:
        connection.sendall(f"{os.environ[TOKEN]}\n{json.dumps(request)}\n".encode())
        with connection.makefile("rb") as replies:
            reply = json.loads(replies.readline() or '{"error": "there was no reply"}')
    if "error" in reply:
        raise RuntimeError(f"sitelore: {reply['error']}")
    return reply


def register() -> None:
    interface = importlib.import_module("memory_modules.memory")
    base: Any = interface.Memory

    class SiteloreMemory(base):  # type: ignore[misc]
        """It never reads the query context, which holds the answer."""

        memory_type = MEMORY_TYPE

        def __init__(self, memory_params: dict[str, Any]) -> None:
            super().__init__(memory_params)
            self._haystack: list[str] = []
            self._last = threading.local()

        def insert(self, trajectory: dict[str, Any]) -> None:
            self._haystack.append(str(trajectory["id"]))

        def query(self, query: str, query_image: str | None = None) -> Any:
            image = query_image and os.fspath(query_image)
            reply = ask({"haystack": self._haystack, "text": query, "image": image})
            self._last.metadata = reply["metadata"]
            return reply["items"]

        def post_query_hook(self, **unused: Any) -> Any:
            return getattr(self._last, "metadata", None)

    interface.register_memory(SiteloreMemory)


def stop_after_flags(harness: Path, processor: str) -> None:
    """By then its imports have been tried. It would load the processor only for the first pack."""
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(*arguments: Any, **named: Any) -> NoReturn:
        parse(*arguments, **named)
        if any(b"AutoProcessor" in path.read_bytes() for path in harness.parent.glob("*.py")):
            importlib.import_module("transformers").AutoProcessor.from_pretrained(processor)
        sys.exit()

    argparse.ArgumentParser.parse_args = parse_and_stop  # type: ignore[method-assign]


def main() -> None:
    checkout = Path(sys.argv[1])
    harness = checkout / HARNESS
    sys.path[:1] = [str(checkout), str(harness.parent)]  # in place of this file's folder
    sys.argv[:2] = [str(harness)]
    register()
    if processor := os.environ.get(TRIAL):
        stop_after_flags(harness, processor)
    runpy.run_path(str(harness), run_name="__main__")


if __name__ == "__main__":
    main()
