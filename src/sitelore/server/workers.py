"""Hands each request to one of a few processes, each of which runs the whole app.

Threads share Python's lock, so they gain nothing from a second core, and one costly request slows
them all. The process that listens only moves bytes, so nothing that is asked can hold it up.
"""

import asyncio
import gc
import logging
import multiprocessing
import os
import pickle
import signal
import socket
import sys
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope, Send

from sitelore.errors import SiteloreError
from sitelore.memory.engine import Engine

log = logging.getLogger(__name__)

_SPARES = 2  # they answer while others are busy with slow requests
_TURN_SECONDS = 0.25  # a slower request goes on, but no longer keeps the next one waiting
_END_SECONDS = 30  # to save the runs that MCP clients left open
_PIECE = 1 << 20  # of a body; the copy of a larger one would be a stall of its own


@dataclass(frozen=True)
class Recipe:
    """How a worker gets its app. It may be pickled."""

    open_engine: Callable[[], Engine]
    make_app: Callable[[Engine], Starlette]


class _Line:
    """Carries the ASGI messages of many requests, each under its number."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self.writer = writer

    async def send(self, number: int, message: Message | None) -> None:
        body = message.get("body", b"") if message else b""
        if message and len(body) > _PIECE:
            for at in range(0, len(body), _PIECE):
                more = at + _PIECE < len(body) or message.get("more_body", False)
                piece = {"body": body[at : at + _PIECE], "more_body": more}
                await self.send(number, {**message, **piece})
        elif not self.writer.is_closing():
            frame = pickle.dumps((number, message))
            self.writer.write(len(frame).to_bytes(4) + frame)
            with suppress(ConnectionError):  # whoever reads the line finds that out too
                await self.writer.drain()

    async def __aiter__(self) -> AsyncIterator[tuple[int, Any]]:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                size = int.from_bytes(await self._reader.readexactly(4))
                yield pickle.loads(await self._reader.readexactly(size))


class _Worker:
    """The listener's side of one process."""

    def __init__(self, recipe: Recipe, method: str, others: Sequence["_Worker"] = ()) -> None:
        self.socket, theirs = socket.socketpair()
        inherited = [each.socket for each in (self, *others)] if method == "fork" else []
        context: Any = multiprocessing.get_context(method)
        self.process = context.Process(target=_work, args=(recipe, theirs, inherited))
        with theirs:
            self.process.start()
        self.busy_since: dict[int, float] = {}  # by request, until its reply begins
        self.has_ended = False
        self._replies: dict[int, asyncio.Queue[Message | None]] = {}

    def connect(self) -> None:
        self._line = asyncio.create_task(self._greet())
        self._reading = asyncio.create_task(self._read())

    async def ask(
        self, number: int, request: list[Message], receive: Receive
    ) -> AsyncIterator[Message]:
        """The messages of the reply. None come if the process ends."""
        replies = self._replies[number] = asyncio.Queue()
        line = await asyncio.shield(self._line)

        async def tell() -> None:
            while request:
                await line.send(number, request.pop(0))
            await line.send(number, await receive())  # that the client has left

        telling = asyncio.create_task(tell())
        try:
            while message := await replies.get():
                yield message
        finally:
            telling.cancel()
            del self._replies[number]

    async def hang_up(self) -> None:
        self.has_ended = True
        with suppress(OSError):
            (await self._line).writer.write_eof()
        await asyncio.wait([self._reading], timeout=_END_SECONDS)

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.socket.close()

    async def _greet(self) -> _Line:
        line = _Line(*await asyncio.open_connection(sock=self.socket))
        await line.send(0, None)
        return line

    async def _read(self) -> None:
        line = await self._line
        async for number, message in line:
            if number in self._replies:
                self._replies[number].put_nowait(message)
        was_asked_to, self.has_ended = self.has_ended, True
        line.writer.close()
        for replies in self._replies.values():
            replies.put_nowait(None)
        await asyncio.to_thread(self.process.join)
        if not was_asked_to:
            code = self.process.exitcode
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            log.warning("A worker process ended (%s). Another will take its place.", cause)


class Workers:
    """An ASGI app. Make it before this process opens a store or a port, or starts a thread.

    `turns` requests are answered at once, and slow ones besides. Those of which `is_stateful`
    holds, given the path and a piece of the body, all go to one worker.
    """

    def __init__(
        self, recipe: Recipe, turns: int, is_stateful: Callable[[str, bytes], bool]
    ) -> None:
        self._recipe = recipe
        self._is_stateful = is_stateful
        self._turns = asyncio.Semaphore(turns)
        self._numbers = count(1)
        self._size = turns + _SPARES
        self._workers: dict[int, _Worker] = {}
        # A fork has all the modules already, and costs nothing until it is asked something. Where
        # forks are unsafe, and in place of a worker that died, one is spawned when it is needed.
        for place in range(self._size if sys.platform == "linux" else 0):
            self._workers[place] = _Worker(recipe, "fork", list(self._workers.values()))

    def close(self) -> None:
        for worker in self._workers.values():
            worker.end()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
            return
        request: list[Message] = [{key: scope[key] for key in scope.keys() - {"state"}}]
        is_stateful, tail = False, b""
        while request[-1].get("more_body", len(request) == 1):  # a slow upload holds no worker
            request.append(await receive())
            piece = tail + request[-1].get("body", b"")
            is_stateful, tail = is_stateful or self._is_stateful(scope["path"], piece), piece[-100:]
        if request[-1]["type"] == "http.disconnect":
            return
        number, is_answered = next(self._numbers), False
        async with self._turn() as pass_on:
            worker = self._at(self._size - 1 if is_stateful else self._freest())
            worker.busy_since[number] = time.monotonic()
            try:
                async for message in worker.ask(number, request, receive):
                    is_answered = True
                    worker.busy_since.pop(number, None)  # a stream may stay open for ever
                    pass_on()
                    await send(message)
            finally:
                worker.busy_since.pop(number, None)
        if not is_answered:
            raise HTTPException(503, "the process that was answering has ended; send this again")

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        for worker in self._workers.values():
            worker.connect()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await asyncio.gather(*(worker.hang_up() for worker in self._workers.values()))
        self.close()  # uvicorn goes on to raise the signal that stopped it
        await send({"type": "lifespan.shutdown.complete"})

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[Callable[[], None]]:
        await self._turns.acquire()

        def pass_on() -> None:
            if not timer.cancelled():
                timer.cancel()
                self._turns.release()

        timer = asyncio.get_running_loop().call_later(_TURN_SECONDS, pass_on)
        try:
            yield pass_on
        finally:
            pass_on()

    def _freest(self) -> int:
        """The first that is idle, so that few need warm caches; else the last to get busy."""

        def busy_for(place: int) -> float:
            since = self._workers[place].busy_since.values() if place in self._workers else ()
            return now - min(since, default=now)

        now = time.monotonic()
        return min(range(self._size), key=busy_for)

    def _at(self, place: int) -> _Worker:
        if place not in self._workers or self._workers[place].has_ended:
            self._workers[place] = _Worker(self._recipe, "spawn")
            self._workers[place].connect()
        return self._workers[place]


def _work(recipe: Recipe, own: socket.socket, inherited: list[socket.socket]) -> None:
    """A worker ends when its line does, even if its parent is killed, and never at a signal."""
    gc.freeze()  # or a collection would copy every page that it shares
    for each in inherited:
        each.close()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: None)
    try:
        asyncio.new_event_loop().run_until_complete(_serve(recipe, own))
    except SiteloreError as error:
        log.error("%s", error)
        os._exit(1)
    os._exit(0)  # without waiting for the threads of requests that were cut off


async def _serve(recipe: Recipe, own: socket.socket) -> None:
    line = _Line(*await asyncio.open_connection(sock=own))
    under_way: dict[int, tuple[asyncio.Queue[Message], asyncio.Task[None]]] = {}

    async def answer(number: int, scope: Scope, receive: Receive) -> None:
        try:
            await app(scope, receive, lambda message: line.send(number, message))
        except Exception:  # the app has replied with 500
            log.exception("%s %r failed.", scope["method"], scope["path"])
        del under_way[number]
        await line.send(number, None)

    messages = aiter(line)
    if not await anext(messages, None):  # the greeting, which says that the store is ready
        return
    with closing(recipe.open_engine()) as engine:
        if not (received := await anext(messages, None)):  # a spare may never need its app
            return
        app = recipe.make_app(engine)
        async with app.router.lifespan_context(app):
            while received:
                number, message = received
                if message["type"] == "http":
                    queue: asyncio.Queue[Message] = asyncio.Queue()
                    task = asyncio.create_task(answer(number, message, queue.get))
                    under_way[number] = queue, task
                elif number in under_way:
                    under_way[number][0].put_nowait(message)
                received = await anext(messages, None)
