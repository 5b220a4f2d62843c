"""The embedded store's read side: one transaction, seen through one filter."""

import sqlite3
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from sitelore.cache import Recent
from sitelore.filters import Filter
from sitelore.models.vectors import Vector
from sitelore.store.embedded import codec, editions, word_index
from sitelore.store.embedded.database import IN_LIST, as_list, column, scalar, setting
from sitelore.store.embedded.parts import Parts
from sitelore.store.embedded.rows import decode_note, decode_run, seen_since
from sitelore.store.embedded.selection import Selection
from sitelore.store.embedded.shelf import Shelf
from sitelore.store.embedded.word_index import IndexDamaged, Snapshot, damage_reported
from sitelore.store.records import UNITS_PER_GIST, Note, Run, Tally, Unit, Witness, key_of

T = TypeVar("T")

_gist_keys: Recent[str, int] = Recent(key_of, chars=8_000_000)  # questions weigh the same screens


class EmbeddedHaystack:
    """Implements `Reading`."""

    def __init__(self, parts: Parts, db: sqlite3.Connection, where: Filter) -> None:
        self._parts = parts
        self._db = db
        self._where = where
        self._selection = Selection(db, where)
        self._rarity: dict[str, float] = {}

    def turn(self) -> AbstractContextManager[object]:
        return self._parts.turns

    def edition(self) -> Hashable:
        return self._parts.database.folder, self._edition, self._where

    def keep(self, name: str, value: bytes) -> None:
        self._parts.keep(name, self._where, self._edition, value)

    def kept(self, name: str, kinds: Collection[str]) -> tuple[memoryview, list[Unit]] | None:
        if not (kept := self._parts.kept(self._db, name, self._where)):
            return None
        edition, value = kept
        seen = as_list(self._selection.passing(seen_since(self._db, edition.last_run)))
        since = codec.select(
            self._db, f"number {IN_LIST} AND +kind {IN_LIST}", seen, as_list(kinds)
        )
        return value, [unit for _, unit in since]

    def runs(self) -> Iterator[Run]:
        sql = f"SELECT summary FROM run_record WHERE run {IN_LIST} ORDER BY run"
        rows = self._db.execute(sql, (as_list(self._selection.runs),))
        return (decode_run(summary) for (summary,) in rows)

    def body(self, trajectory_id: str) -> bytes | None:
        sql = "SELECT body FROM run_record WHERE run = ?"
        body: bytes | None = scalar(self._db, sql, self._run_number(trajectory_id))
        return body

    def screenshot(self, trajectory_id: str, state: int) -> Path | None:
        sql = "SELECT name FROM screenshot WHERE run = ? AND state = ?"
        name = scalar(self._db, sql, self._run_number(trajectory_id), state)
        return self._parts.screenshots.path(name) if name else None

    def units(self, keys: Collection[int]) -> dict[int, Unit]:
        numbers = self._selection.passing(sorted(self._shelf.numbers_of(self._db, keys)))
        return {unit.key: unit for unit in map(self._shelf.by_number.__getitem__, numbers)}

    def anchored(self, kind: str, anchors: Collection[int], limit: int) -> list[Unit]:
        sql = "SELECT number FROM unit WHERE anchor = ? AND kind = ? ORDER BY 1 DESC"
        numbers = [n for at in filter(None, anchors) for n in self._first(limit, sql, at, kind)]
        return list(self._load(numbers).values())

    def every(self, kind: str) -> Iterator[Unit]:
        if (members := self._selection.units) is None:
            found = codec.select(self._db, "kind = ?", kind)
        else:
            numbers = as_list(np.flatnonzero(members).tolist())
            found = codec.select(self._db, f"kind = ? AND +number {IN_LIST}", kind, numbers)
        return (unit for _, unit in found)

    def tallies(self, keys: Collection[int]) -> dict[int, list[Tally]]:
        if not self._selection.is_everything:
            return self._selection.tallies(keys)
        known = self._shelf.tallies
        if unread := [key for key in keys if key not in known]:
            known.update(self._selection.tallies(unread))
        return {key: list(known[key]) for key in keys if key in known}

    def witnesses(self, keys: Collection[int]) -> dict[int, list[Witness]]:
        return self._selection.witnesses(keys)

    def rarity(self, terms: Collection[str]) -> dict[str, float]:
        if unread := [term for term in terms if term not in self._rarity]:
            self._rarity |= self._with_words(lambda found: word_index.rarity(found, unread))
        return {term: self._rarity[term] for term in terms}

    def match_words(
        self, weights: Mapping[str, float], limit: int, kinds: Collection[str]
    ) -> list[tuple[Unit, float]]:
        allowed = self._selection.units
        found = self._with_words(
            lambda snapshots: [
                word_index.search(s, weights, kinds, allowed, limit) for s in snapshots
            ]
        )
        return self._ranked({number: s for scores in found for number, s in scores.items()})

    def match_meaning(
        self, vector: Vector, words: Mapping[str, float], limit: int
    ) -> list[tuple[Unit, float]]:
        may_pass = self._selection.may_have_vectors
        sql = "SELECT unit FROM unit_gist WHERE gist = ? ORDER BY unit DESC"
        scores: dict[int, float] = {}
        for gist, cosine in self._parts.meanings.nearest(self._db, vector, limit, may_pass):
            for number in self._first(UNITS_PER_GIST, sql, gist):
                scores.setdefault(number, cosine)
        return self._ranked(scores)

    def match_look(self, vector: Vector, limit: int) -> list[tuple[Unit, float]]:
        nearest = self._parts.looks.nearest(
            self._db, vector, limit, self._selection.may_have_vectors
        )
        units = self.units([key for key, _ in nearest])
        return [(units[key], cosine) for key, cosine in nearest if key in units]

    def similarities(self, gists: Collection[str], vector: Vector) -> dict[str, float]:
        by_key = dict(zip(map(_gist_keys.__getitem__, gists), gists, strict=True))
        scores = self._parts.meanings.score(self._db, by_key, vector)
        return dict(zip(map(by_key.__getitem__, scores), scores.values(), strict=True))

    def vectors(self, gists: Collection[str]) -> dict[str, bytes]:
        by_key = {key_of(gist): gist for gist in gists}
        sql = f"SELECT key, vector FROM text_vector WHERE key {IN_LIST}"
        return {by_key[key]: vector for key, vector in self._db.execute(sql, (as_list(by_key),))}

    def probe(self) -> bytes | None:
        probe: bytes | None = setting(self._db, "probe")
        return probe

    def embedder(self) -> str | None:
        name: str | None = setting(self._db, "embedder")
        return name

    def dimensions(self) -> int:
        return int(scalar(self._db, "SELECT length(vector) FROM text_vector") or 0)

    def counts(self) -> dict[str, int]:
        size = 0
        for path in self._parts.database.folder.rglob("*"):
            with suppress(FileNotFoundError):  # a writer is merging the index
                size += path.stat().st_size if path.is_file() else 0
        counts: dict[str, int] = {}
        sql = "SELECT kind, count(*), count(DISTINCT anchor) FROM unit GROUP BY kind"
        for kind, units, anchors in self._db.execute(sql):
            counts |= {kind: units, f"{kind} anchors": anchors}
        return counts | {
            "vectors": scalar(self._db, "SELECT count(*) FROM text_vector"),
            "screenshots": scalar(self._db, "SELECT count(DISTINCT name) FROM screenshot"),
            "bytes": size,
        }

    def unembedded(self, limit: int) -> list[str]:
        return column(self._db, "SELECT text FROM waiting_gist LIMIT ?", limit)

    def lag(self) -> int:
        return int(scalar(self._db, "SELECT count(*) FROM waiting_gist"))

    def memos(self, keys: Collection[str]) -> dict[str, bytes]:
        sql = f"SELECT key, value FROM memo WHERE key {IN_LIST}"
        return dict(self._db.execute(sql, (as_list(keys),)))

    def memos_of(self, trajectory_id: str) -> dict[str, bytes]:
        sql = "SELECT key, value FROM memo WHERE run = ?"
        return dict(self._db.execute(sql, (self._run_number(trajectory_id),)))

    def notes(self) -> list[Note]:
        notes = map(decode_note, column(self._db, "SELECT json FROM note"))
        return sorted(notes, key=lambda note: (note.time, note.id))

    def declared_sites(self) -> dict[str, str]:
        return self._selection.declared

    def atlas_version(self) -> int | None:
        version: int | None = setting(self._db, "atlas_version")
        return version

    def _run_number(self, trajectory_id: str) -> int | None:
        number = scalar(self._db, "SELECT number FROM run WHERE id = ?", trajectory_id)
        return number if self._selection.has_run(number) else None

    def _first(self, limit: int, sql: str, *parameters: object) -> list[int]:
        """The first unit numbers of a query that pass the filter."""
        numbers = chain.from_iterable(self._db.execute(sql, parameters))
        return list(islice(self._selection.passing(numbers), limit))

    @cached_property
    def _edition(self) -> editions.Edition:
        return editions.current(self._db)

    @cached_property
    def _shelf(self) -> Shelf:
        return self._parts.shelf(self._db, self._edition)

    def _load(self, numbers: Collection[int]) -> dict[int, Unit]:
        return self._shelf.numbered(self._db, list(self._selection.passing(numbers)))

    def _ranked(self, scores: dict[int, float]) -> list[tuple[Unit, float]]:
        hits = [(unit, scores[number]) for number, unit in self._load(scores).items()]
        return sorted(hits, key=lambda hit: (-hit[1], hit[0].key))

    def _with_words(self, use: Callable[[list[Snapshot]], T]) -> T:
        try:
            with damage_reported():
                return use(self._snapshots)
        except IndexDamaged:
            self._snapshots = self._parts.word_snapshots(self._db, is_damaged=True)
            return use(self._snapshots)

    @cached_property
    def _snapshots(self) -> list[Snapshot]:
        return self._parts.word_snapshots(self._db)
