"""Opens or creates a store in a cluster, and holds what its readers and writers share.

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
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, TypeAlias, TypeVar

from msgspec.structs import replace

from sitelore.errors import InvalidInput, StoreError
from sitelore.store.opensearch.connection import Connection, Json, Refusal, ShardsLost, Trouble
from sitelore.store.opensearch.documents import Commit, Ledger, Settings, document_id
from sitelore.store.opensearch.index import (
    DERIVED,
    MAPPINGS,
    Index,
    Version,
    Write,
    create_index,
    find_indexes,
    scan,
)
from sitelore.store.opensearch.nearest import Neighbours
from sitelore.store.opensearch.shelves import Screenshots

T = TypeVar("T")
Kind: TypeAlias = Literal["writer", "sweeper"]

LEASE_SECONDS = 30.0
_LONG_DEAD_SECONDS = 600  # by another machine's clock, so with room for it to be wrong
_POLL_SECONDS = 0.1

_NO_ATLAS = 0  # no rules have this version, so the atlas is derived again

_KEEP_ALIVE = "2m"  # after its last use; so long does a killed reader hold the cluster's resources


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


class Parts:
    def __init__(self, connection: Connection, create: bool) -> None:
        self.connection = connection
        self.address = connection.address
        self.runs = self._index("runs")
        self.units = self._index("units")
        self.gists = self._index("gists")
        self.memos = self._index("memos")
        self.ledger = Ledger(self._index("ledger"))
        self.turns = Turns(self.ledger.index)

        settings, described = self._open(create)
        if self.address.screenshots not in (None, settings.screenshots):
            raise InvalidInput(
                f"{self.address} keeps its screenshots in {settings.screenshots or 'the cluster'}; "
                "leave screenshots out of the URL, or move to a new store with `sitelore copy`"
            )
        self.screenshots = self._screenshots(settings)
        self.indexes = [self._index(role) for role in _roles(settings.screenshots)]
        self.meanings, self.looks = (
            Neighbours(index, described[role]["has_graph"], self.address.uses_knn)
            for role, index in (("gists", self.gists), ("units", self.units))
        )

    def commits(self, ids: Iterable[str], with_bodies: bool = True) -> dict[str, Commit]:
        """Those that exist, as they are now, by run id."""
        unwanted = "visits" if with_bodies else "visits,body"
        found = self.runs.get(map(document_id, ids), _source_excludes=unwanted)
        return {commit.run.id: commit for commit in map(Commit.read, found.values())}

    def _open(self, create: bool) -> tuple[Settings, dict[str, Json]]:
        """Also returns what each index says of itself, by role."""
        found = find_indexes(self.connection)
        settings = self.ledger.find_settings() if "ledger" in found else None
        if settings is None:
            if not create:
                raise StoreError(f"there is no store at {self.address}; `sitelore add` makes one")
            settings = self._create()
        roles = _roles(settings.screenshots)
        if not found.keys() >= set(roles):  # the store may have been made since we looked
            found = find_indexes(self.connection)
        # The settings are written last, so a store that has them once had all its indexes.
        if lost := [role for role in roles if role not in found]:
            self._replace(lost)
            found = find_indexes(self.connection)
        return settings, found

    def _create(self) -> Settings:
        settings = Settings(uuid.uuid4().hex[:12], self.address.screenshots)
        self._screenshots(settings).prepare()
        for role in _roles(settings.screenshots):
            create_index(self.connection, role)
        return self.ledger.begin(settings)

    def _replace(self, lost: list[str]) -> None:
        if truths := [f"{self.address.name}.{role}" for role in lost if role not in DERIVED]:
            raise StoreError(f"{self.address} has lost {', '.join(truths)}; restore a snapshot")
        self.ledger.change_settings(lambda settings: replace(settings, atlas_version=_NO_ATLAS))
        for role in lost:
            create_index(self.connection, role)

    def _screenshots(self, settings: Settings) -> Screenshots:
        own_name = f"{self.address.name}-{settings.id}"
        return Screenshots(self._index("screenshots"), settings.screenshots, own_name)

    def _index(self, role: str) -> Index:
        return Index(self.connection, f"{self.address.name}.{role}")


def _roles(screenshots: str | None) -> list[str]:
    return [role for role in MAPPINGS if role != "screenshots" or screenshots is None]


class Snapshot:
    """Taken at its first use, since many reads need none."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._points: dict[str, str] = {}
        self._sweeps: int | None = None
        self._mutex = threading.Lock()

    def runs(self, body: Json) -> Json:
        return self._search(self._parts.runs, body)

    def units(self, body: Json) -> Json:
        return self._search(self._parts.units, body)

    def close(self) -> None:
        points, self._points = list(self._points.values()), {}
        if points:
            with suppress(StoreError, Trouble):  # they expire
                self._parts.connection.send("DELETE", "/_search/point_in_time", {"pit_id": points})

    def _search(self, index: Index, body: Json) -> Json:
        def attempt() -> Json:
            with self._mutex:
                if not self._points:
                    self._take()
                point = {"id": self._points[index.name], "keep_alive": _KEEP_ALIVE}
            try:
                return index.search_once(body | {"pit": point})
            except ShardsLost:
                # A point in time is held by one copy of each shard, and goes with it, or expires.
                with self._mutex:
                    self.close()
                raise

        return self._parts.connection.patiently(attempt)

    def _take(self) -> None:
        """Units are written before their runs, and swept after them. So the runs are held first,
        and no sweep may begin between the two."""
        ledger = self._parts.ledger
        before = ledger.settings().sweeps
        if self._sweeps not in (None, before):
            raise StoreError("runs were removed while the cluster lost hold of a read; repeat it")
        try:
            for index in (self._parts.runs, self._parts.units):
                params = {"keep_alive": _KEEP_ALIVE, "allow_partial_pit_creation": False}
                reply = index.request("POST", "_search/point_in_time", None, **params)
                self._points[index.name] = reply["pit_id"]
            if ledger.settings().sweeps != before:
                raise Trouble("runs are being removed without a pause")
        except BaseException:
            self.close()
            raise
        self._sweeps = before
