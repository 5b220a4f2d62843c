"""Runs the real server on a free port of loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sitelore import Models
from sitelore.memory.engine import Engine
from sitelore.server.app import address_of, create_app, listen, server_of
from sitelore.server.guard import Rules
from tests.commands import SITELORE, started


@contextmanager
def serving(store: Path | str, models: Models | None = None, **rules: object) -> Iterator[str]:
    """In a thread of this process. Gives its URL."""
    with (
        closing(Engine(store, create=True, embedder="none")) as engine,
        listen("127.0.0.1", 0, Rules(**rules)) as listener,
    ):
        server = server_of(create_app(engine, Rules(**rules), models or Models()))
        thread = threading.Thread(target=server.run, args=([listener],))
        url = address_of(listener)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serving_apart(*flags: object) -> Iterator[str]:
    """As `sitelore serve`, in a process of its own."""
    with started(*SITELORE, "serve", "--port", 0, "--json", *flags, stderr=None) as server:
        yield json.loads(server.stdout.readline())["url"]
