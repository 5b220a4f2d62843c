"""Runs commands as forks of one warm process, to be killed wherever they then are.

A fork starts at once, so its time is all spent in the command, and a kill may fall inside SQLite
or tantivy.
"""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import BinaryIO
from unittest.mock import patch

from sitelore.cli import COMMANDS, main
from sitelore.memory import ingest
from tests.store.large import act_as_if_large

_WARM = [
    *(__name__, "pytest", "filelock", "PIL.PngImagePlugin", "sitelore.memory.upkeep"),
    *("sitelore.models.endpoint", "sitelore.methods.advice", "sitelore.store.embedded.backup"),
    *("sitelore.server.app", "sitelore.server.proxy", "uvicorn.protocols.http.h11_impl"),
    *("openai.resources.embeddings", "httpcore2", "tqdm", "anyio._backends._asyncio"),
    *(f"sitelore.cli.{place.partition(':')[0]}" for place in COMMANDS.values()),
]


def _run(arguments: list[str], folder: Path, env: dict[str, str], line: socket.socket) -> None:
    gc.freeze()  # or a collection would copy every page
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for descriptor in (0, 1):
        os.dup2(line.fileno(), descriptor)
    sys.argv[1:], sys.stdout = arguments, os.fdopen(1, "w")
    ingest._BATCH_SECONDS = 0  # more commits to be caught in
    act_as_if_large()
    line.sendall(b"\n")
    main()


@contextmanager
def forked(*arguments: object) -> Iterator[tuple[BaseProcess, BinaryIO]]:
    """Gives the process, and its standard input and output. Leaving kills it and its workers."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_WARM)
    ours, theirs = socket.socketpair()
    given = [*map(str, arguments)], Path.cwd(), dict(os.environ), theirs
    process = context.Process(target=_run, args=given)
    with theirs, patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        process.start()
    with ours, ours.makefile("rwb", buffering=0) as line:
        try:
            line.readline()
            yield process, line
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.join()
            with suppress(ConnectionError):
                line.read()  # it ends once the workers are gone too
    assert process.exitcode in (0, -signal.SIGKILL), arguments


def run_for(seconds: float, *arguments: object) -> float | None:
    """How many seconds the command took if it ended, and None if it was killed."""
    with forked(*arguments) as (process, _):
        started = time.monotonic()
        process.join(seconds)
        took = time.monotonic() - started
    return None if process.exitcode else took
