"""The embedded store's read side: one transaction, seen through one filter."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sitelore.filters import EVERYTHING, UNKNOWN_OUTCOME, Filter
from sitelore.models.vectors import Vector
from sitelore.store.embedded import word_index
from sitelore.store.embedded.database import IN_LIST, Database, as_list, column, scalar, setting
from sitelore.store.embedded.rows import (
    GIST_MASK,
    decode_note,
    decode_run,
    decode_shared_unit,
    decode_unit,
    numbers_in,
)
from sitelore.store.embedded.vector_index import VectorIndex
from sitelore.store.embedded.word_index import (
    IndexDamaged,
    Snapshot,
    WordIndex,
    damage_reported,
    index_in_memory,
    last_assigned,
)
from sitelore.store.records import (
    MOMENT_BITS,
    UNITS_PER_GIST,
    Note,
    Run,
    Tally,
    Unit,
    Witness,
    joined,
    key_of,
    milliseconds,
    site_name,
)
from sitelore.store.screenshots import ScreenshotFolder

# CROSS JOIN fixes the order of the joins, and + keeps the planner from probing once for each run.
_TALLIES = """
SELECT g.key, g.host, g.site, g.latest, g.runs, g.successes, g.failures, g.starts, g.first,
    r.id, s.state, (SELECT key FROM unit WHERE number = s.view)
FROM (
    SELECT u.key, s.unit, s.host, r.site, count(*) AS runs,
        sum(r.outcome IS 'success') AS successes, sum(r.outcome IS 'failure') AS failures,
        sum(s.state = 0) AS starts, min(s.moment) AS first, max(s.moment) AS latest
    FROM unit u CROSS JOIN sighting s ON s.unit = u.number CROSS JOIN run r ON r.number = s.run
    WHERE u.key IN (SELECT value FROM json_each(?)) {inside}
    GROUP BY u.key, s.host, r.site
) g
CROSS JOIN sighting s ON s.unit = g.unit AND s.moment = g.latest AND s.host = g.host
CROSS JOIN run r ON r.number = s.run AND r.site IS g.site
WHERE 1 {inside}
"""

_WITNESSES = f"""
SELECT u.key, s.run, s.host, r.site, r.id, s.state, r.outcome
FROM unit u CROSS JOIN sighting s ON s.unit = u.number CROSS JOIN run r ON r.number = s.run
WHERE u.key {IN_LIST}
"""

# SQLite hands Python's lock over at every row, so many threads at once do less than a few in turn.
_SEARCHES_AT_ONCE = 2

T = TypeVar("T")

_gist_key = lru_cache(maxsize=1 << 14)(key_of)  # each question weighs the same screens again


class Selection:
    """Valid for the transaction in which it was made."""

    def __init__(self, db: sqlite3.Connection, where: Filter) -> None:
        self._db = db
        self._where = where
        self.is_everything = where == EVERYTHING

    @cached_property
    def declared(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT host, name FROM declared_site"))

    @cached_property
    def hosts(self) -> dict[int, str]:
        return dict(self._db.execute("SELECT number, name FROM host"))

    @cached_property
    def runs(self) -> list[int]:
        where = self._where
        conditions: list[tuple[str, Any]] = [
            ("? IN (SELECT value FROM json_each(tags))", tag) for tag in where.tags
        ]
        if where.ids is not None:
            conditions.append((f"id {IN_LIST}", as_list(where.ids)))
        if where.outcome:
            conditions.append((f"coalesce(outcome, '{UNKNOWN_OUTCOME}') = ?", where.outcome))
        if where.since:
            conditions.append(("time >= ?", milliseconds(where.since)))
        if where.until:
            conditions.append(("time <= ?", milliseconds(where.until)))
        if where.site:
            conditions.append((f"number {IN_LIST}", as_list(self._runs_on_site())))
        clause = " AND ".join(sql for sql, _ in conditions) or "1"
        sql = f"SELECT number FROM run WHERE {clause} ORDER BY number"
        return column(self._db, sql, *(value for _, value in conditions))

    @cached_property
    def units(self) -> NDArray[np.bool_] | None:
        """A mask by unit number, with one False at its end; None where all pass."""
        if self.is_everything:
            return None
        numbers = self._members("units")
        mask = np.zeros(int(numbers.max(initial=0)) + 2, np.bool_)
        mask[numbers] = True
        return mask

    def has_unit(self, number: int) -> bool:
        return self.units is None or bool(self.units[min(number, len(self.units) - 1)])

    def may_have_vectors(self, keys: NDArray[np.int64]) -> NDArray[np.bool_] | None:
        """A mask over the keys that is never wrongly False; None where all pass."""
        return None if self.is_everything else self._gists[keys & GIST_MASK]

    def site_name(self, host: str, label: str | None) -> str | None:
        """The site of a page on this host in a run so labelled; None if it is filtered out."""
        return site_name(host, label, self.declared, self._where.site)

    @cached_property
    def _gists(self) -> NDArray[np.bool_]:
        mask = np.zeros(GIST_MASK + 1, np.bool_)
        mask[self._members("gists")] = True
        return mask

    def _members(self, field: str) -> NDArray[np.uint32]:
        sql = f"SELECT {field} FROM run_members WHERE run {IN_LIST}"
        return numbers_in(column(self._db, sql, as_list(self.runs)))

    def _runs_on_site(self) -> list[int]:
        rows = self._db.execute(
            "SELECT value, site, group_concat(number) FROM run, json_each(hosts) GROUP BY 1, 2"
        )
        lists = (numbers for host, label, numbers in rows if self.site_name(host, label))
        return [int(number) for numbers in lists for number in numbers.split(",")]


def tally(
    db: sqlite3.Connection, selection: Selection, keys: Collection[int]
) -> dict[int, list[Tally]]:
    inside = [] if selection.is_everything else [as_list(selection.runs)] * 2
    sql = _TALLIES.format(inside=f"AND +s.run {IN_LIST}" if inside else "")
    # Two runs can share a moment, which gives their group two rows.
    groups = {
        row[:3]: row[3:] for row in sorted(db.execute(sql, (as_list(keys), *inside)), key=_age)
    }
    by_site: dict[int, dict[str, Tally]] = {}
    for (key, host, label), row in groups.items():
        if site := selection.site_name(selection.hosts[host], label):
            last, runs, successes, failures, starts, first, trajectory, state, view = row
            span = first >> MOMENT_BITS, last >> MOMENT_BITS
            found = Tally(site, runs, successes, failures, starts, *span, trajectory, state, view)
            sites = by_site.setdefault(key, {})
            sites[site] = joined(sites[site], found) if site in sites else found
    return {key: list(sites.values()) for key, sites in by_site.items()}


def _age(row: sqlite3.Row) -> tuple[int, str]:
    return row[3], row[9]


class Parts:
    def __init__(
        self, folder: Path, create: bool, screenshots: ScreenshotFolder | None = None
    ) -> None:
        self.database = Database(folder, create)
        self.screenshots = screenshots or ScreenshotFolder(folder / "screenshots")
        self.words = WordIndex(folder / "words")
        self.meanings = VectorIndex("text_vector")
        self.looks = VectorIndex("look_vector")
        self.turns = threading.Semaphore(_SEARCHES_AT_ONCE)
        self._in_memory: tuple[object, Snapshot] | None = None

    def word_snapshots(self, db: sqlite3.Connection, is_damaged: bool = False) -> list[Snapshot]:
        """Indexes that together cover every unit of the reader's transaction.

        A reader never waits for a writer. It mends the index if the lock is free, and otherwise
        indexes what is missing in memory.
        """
        needed = last_assigned(db)
        snapshot = None if is_damaged else self._own_words(db)
        if snapshot is None or snapshot.through < needed:
            with self.database.locked_if_free() as is_ours:
                if is_ours:
                    with self.database.reading() as latest:
                        (self.words.rebuild if is_damaged else self.words.catch_up)(latest)
                    snapshot = self.words.snapshot()
        if snapshot is None and self.database.is_read_only:  # tantivy cannot open an index there
            version = word_index.stamps(db), needed
            if not (self._in_memory and self._in_memory[0] == version):
                self._in_memory = version, index_in_memory(db, 0)
            return [self._in_memory[1]]
        if snapshot is None:
            return [index_in_memory(db, 0)]
        if snapshot.through < needed:
            return [snapshot, index_in_memory(db, snapshot.through)]
        return [snapshot]

    def _own_words(self, db: sqlite3.Connection) -> Snapshot | None:
        """None also if the index on disk was made from another database."""
        snapshot = self.words.snapshot()
        if snapshot is None or snapshot.stamp in word_index.stamps(db):
            return snapshot
        with self.database.reading() as latest:  # it may only be newer than this reader
            return snapshot if snapshot.stamp in word_index.stamps(latest) else None


class EmbeddedHaystack:
    """Implements `Reading`."""

    def __init__(self, parts: Parts, db: sqlite3.Connection, where: Filter) -> None:
        self._parts = parts
        self._db = db
        self._where = where
        self._selection = Selection(db, where)
        self._loaded: dict[int, Unit] = {}

    def turn(self) -> AbstractContextManager[object]:
        return self._parts.turns

    def edition(self) -> Hashable:
        names = frozenset(self.declared_sites().items())
        return self._parts.database.folder, setting(self._db, "edition"), names, self._where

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
        numbers = column(self._db, f"SELECT number FROM unit WHERE key {IN_LIST}", as_list(keys))
        return {unit.key: unit for unit in self._load(numbers).values()}

    def anchored(self, kind: str, anchors: Collection[int], limit: int) -> list[Unit]:
        sql = (
            "SELECT number FROM unit WHERE anchor = ? AND anchor != 0 AND kind = ? ORDER BY 1 DESC"
        )
        numbers = [n for anchor in anchors for n in self._first(limit, sql, anchor, kind)]
        return list(self._load(numbers).values())

    def every(self, kind: str) -> Iterator[Unit]:
        sql, members = "SELECT body FROM unit WHERE kind = ?", self._selection.units
        if members is None:
            rows = self._db.execute(sql, (kind,))
        else:
            numbers = as_list(np.flatnonzero(members).tolist())
            rows = self._db.execute(f"{sql} AND number {IN_LIST}", (kind, numbers))
        return (decode_unit(body) for (body,) in rows)

    def tallies(self, keys: Collection[int]) -> dict[int, list[Tally]]:
        return tally(self._db, self._selection, keys)

    def witnesses(self, keys: Collection[int]) -> dict[int, list[Witness]]:
        selection, found = self._selection, defaultdict(list)
        for key, run, host, label, *seen in self._db.execute(_WITNESSES, (as_list(keys),)):
            if run in self._runs and (site := selection.site_name(selection.hosts[host], label)):
                found[key].append(Witness(site, *seen))
        return dict(found)

    def rarity(self, terms: Collection[str]) -> dict[str, float]:
        return self._with_words(lambda snapshots: word_index.rarity(snapshots, terms))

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
        by_key = {_gist_key(gist): gist for gist in gists}
        scores = self._parts.meanings.score(self._db, list(by_key), vector)
        return {by_key[key]: cosine for key, cosine in scores.items()}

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
        return number if self._selection.is_everything or number in self._runs else None

    @cached_property
    def _runs(self) -> set[int]:
        return set(self._selection.runs)

    def _first(self, limit: int, sql: str, *parameters: object) -> list[int]:
        """The first unit numbers of a query that pass the filter."""
        numbers = []
        for (number,) in self._db.execute(sql, parameters):
            if self._selection.has_unit(number):
                numbers.append(number)
                if len(numbers) == limit:
                    break
        return numbers

    def _load(self, numbers: Collection[int]) -> dict[int, Unit]:
        new = [n for n in numbers if n not in self._loaded and self._selection.has_unit(n)]
        rows = self._db.execute(
            f"SELECT number, body FROM unit WHERE number {IN_LIST}", (as_list(new),)
        )
        self._loaded.update((number, decode_shared_unit(body)) for number, body in rows)
        return {number: self._loaded[number] for number in numbers if number in self._loaded}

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
