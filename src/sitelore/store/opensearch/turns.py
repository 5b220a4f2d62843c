"""Keeps writers and sweepers apart. Any number of either kind may work at once.

A writer counts on a shared unit or screenshot staying until its run is committed, and a sweeper
removes those that no committed run names. So each posts a ticket and only then looks for tickets of
the other kind, and at least one of two that meet sees the other. Writers give way.

A ticket that is not renewed is taken down, as its owner may be dead. An owner that was only slow
finds that out before it reports success, and does its work again.
"""

import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, TypeAlias, TypeVar

from sitelore.errors import StoreError
from sitelore.store.opensearch.connection import Json, Refusal
from sitelore.store.opensearch.index import Index, Version, Write, scan

T = TypeVar("T")
Kind: TypeAlias = Literal["writer", "sweeper"]

LEASE_SECONDS = 30.0
_LONG_DEAD_SECONDS = 600  # by another machine's clock, so with room for it to be wrong
_POLL_SECONDS = 0.1


class _Lapsed(Exception):
    pass


class Turn:
    def __init__(self, ledger: Index, is_repeat: bool) -> None:
        self.key = uuid.uuid4().hex
        self.is_repeat = is_repeat  # an earlier turn lapsed, so what it wrote may have been swept
        self._ledger = ledger
        self._renewed = time.monotonic()

    def confirm(self) -> None:
        """Ends the work, to start it again, unless the turn is still ours."""
        if time.monotonic() - self._renewed > LEASE_SECONDS / 3:
            self.renew()
        if not self._ledger.get([self.key], _source=False):
            raise _Lapsed

    def renew(self) -> None:
        began = time.monotonic()
        renewal = Write("update", self.key, {"doc": {"beat": time.time_ns()}})
        self._ledger.write([renewal], refresh=False)  # which brings back no ticket that has gone
        self._renewed = began


class Turns:
    def __init__(self, ledger: Index) -> None:
        self._ledger = ledger

    def write(self, work: Callable[[Turn], T]) -> T:
        is_repeat = False
        while True:
            with self._posted("writer", is_repeat) as turn:
                if not self._tickets("sweeper"):
                    try:
                        result = work(turn)
                        turn.confirm()
                        return result
                    except _Lapsed:
                        is_repeat = True
            self._wait_for_every("sweeper")

    def sweep(self, work: Callable[[Turn], None]) -> None:
        while True:
            with self._posted("sweeper", is_repeat=False) as turn, suppress(_Lapsed):
                self._wait_for_every("writer")
                return work(turn)

    @contextmanager
    def _posted(self, kind: Kind, is_repeat: bool) -> Iterator[Turn]:
        turn, is_over = Turn(self._ledger, is_repeat), threading.Event()

        def renew() -> None:
            while not is_over.wait(LEASE_SECONDS / 6):
                with suppress(StoreError):  # the work itself will find out
                    turn.renew()

        ticket = {"key": turn.key, "kind": kind, "beat": time.time_ns()}
        refresh = kind == "sweeper"  # a sweeper refreshes for itself before it looks
        self._ledger.write([Write("index", turn.key, ticket)], refresh)
        threading.Thread(target=renew, daemon=True).start()
        try:
            yield turn
        except Refusal:
            self._ledger.write([Write("delete", turn.key)], refresh)
            raise
        else:  # after any other failure a request may still land, so the ticket is left to lapse
            self._ledger.write([Write("delete", turn.key)], refresh)
        finally:
            is_over.set()

    def _tickets(self, kind: Kind) -> list[Json]:
        body = {"query": {"term": {"kind": kind}}, "seq_no_primary_term": True}
        return list(scan(self._ledger.search, body))

    def _wait_for_every(self, kind: Kind) -> None:
        first_seen: dict[Version, float] = {}  # each renewal makes a new version
        while True:
            self._ledger.refresh()
            if not (tickets := self._tickets(kind)):
                return
            now = time.monotonic()
            self._ledger.write(
                Write("delete", ticket["_id"], version=Version.of(ticket))
                for ticket in tickets
                if now - first_seen.setdefault(Version.of(ticket), now) > LEASE_SECONDS
                or time.time() - ticket["_source"]["beat"] / 1e9 > _LONG_DEAD_SECONDS
            )
            time.sleep(_POLL_SECONDS * random.uniform(0.5, 1.5))
