"""Nearest neighbours among the vectors of one table.

Memory holds the signs of every vector, a bit a dimension. A scan of those picks a shortlist, and
only its vectors are read. The signs are kept in the store too, so a new process reads one row.
"""

import sqlite3
import threading
from collections.abc import Callable, Collection
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from sitelore.models.vectors import Vector, cosines, stack
from sitelore.store.embedded import editions
from sitelore.store.embedded.database import IN_LIST, Database, as_list, setting

_SHORTLIST = 5  # times the number wanted
_LOAD_BATCH = 8192
_WORTH_KEEPING = 2000  # signs that had to be worked out
_REMEMBERED = 1 << 16  # vectors

Keys = NDArray[np.int64]


class _Signs(NamedTuple):
    through: int = 0  # the number of the last vector
    keys: Keys = np.empty(0, np.int64)
    bits: NDArray[np.uint64] = np.empty((0, 0), np.uint64)  # a row for each 64 dimensions


class VectorIndex:
    def __init__(self, database: Database, table: str) -> None:
        self._database = database
        self._table = table
        self._edition: str | None = None
        self._signs = _Signs()
        self._vectors: dict[int, bytes] = {}
        self._mutex = threading.Lock()

    def nearest(
        self,
        db: sqlite3.Connection,
        query: Vector,
        limit: int,
        may_pass: Callable[[Keys], NDArray[np.bool_] | None],
    ) -> list[tuple[int, float]]:
        """Keys with their cosines, best first."""
        _, keys, bits = self.catch_up(db)
        if not len(keys):
            return []
        distances = _distances(bits, _signs(query[np.newaxis])[:, 0])
        if (mask := may_pass(keys)) is not None:
            keys, distances = keys[mask], distances[mask]
        if len(keys) > _SHORTLIST * limit:
            reach = np.searchsorted(np.cumsum(np.bincount(distances)), _SHORTLIST * limit)
            near = np.flatnonzero(distances <= reach)
            keys = keys[near[np.lexsort((keys[near], distances[near]))][: _SHORTLIST * limit]]
        scores = self.score(db, np.sort(keys).tolist(), query)
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
        return [(key, scores[key]) for key in best]

    def score(
        self, db: sqlite3.Connection, keys: Collection[int], query: Vector
    ) -> dict[int, float]:
        """The cosines of those keys that have a vector, in their order."""
        with self._mutex:
            self._drop_if_stale(db)
            if len(self._vectors) > _REMEMBERED:
                self._vectors = {}
            known = self._vectors
        if unread := set(keys).difference(known):
            sql = f"SELECT key, vector FROM {self._table} WHERE key {IN_LIST}"
            known.update(db.execute(sql, (as_list(unread),)).fetchall())
            keys = list(filter(known.__contains__, keys))
        return dict(zip(keys, cosines(list(map(known.__getitem__, keys)), query), strict=True))

    def catch_up(self, db: sqlite3.Connection) -> _Signs:
        """Reads only the rows that are new, unless some were removed."""
        with self._mutex:
            self._drop_if_stale(db)
            known = self._signs if self._signs.through else self._kept(db)
            sql = f"SELECT number, key, vector FROM {self._table} WHERE number > ?"
            cursor, batches = db.execute(sql, (known.through,)), []
            while rows := cursor.fetchmany(_LOAD_BATCH):
                numbers, keys, vectors = zip(*rows, strict=True)
                batches.append(_Signs(numbers[-1], np.array(keys), _signs(stack(vectors))))
            self._signs = _joined([known] * bool(known.through) + batches) if batches else known
            if len(self._signs.keys) - len(known.keys) >= _WORTH_KEEPING:
                self._keep(db)
            return self._signs

    def _drop_if_stale(self, db: sqlite3.Connection) -> None:
        if (edition := setting(db, "vector_edition")) != self._edition:
            self._edition, self._signs, self._vectors = edition, _Signs(), {}

    def _keep(self, db: sqlite3.Connection) -> None:
        through, keys, bits = self._signs
        arrays = keys.astype("<i8").tobytes(), bits.tobytes()
        value = msgspec.msgpack.encode((self._edition, through, *arrays))
        editions.offer(self._database, self._table, editions.current(db), value)

    def _kept(self, db: sqlite3.Connection) -> _Signs:
        if kept := editions.read_kept(db, self._table):
            edition, through, keys, bits = msgspec.msgpack.decode(kept[1])
            if edition == self._edition:
                keys = np.frombuffer(keys, "<i8")
                return _Signs(through, keys, np.frombuffer(bits, np.uint64).reshape(-1, len(keys)))
        return _Signs()


def _joined(batches: list[_Signs]) -> _Signs:
    throughs, keys, bits = zip(*batches, strict=True)
    return _Signs(throughs[-1], np.concatenate(keys), np.hstack(bits))


def _signs(rows: NDArray[np.int8] | Vector) -> NDArray[np.uint64]:
    bits = np.packbits(rows > 0, axis=1)
    padded = np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8)))
    return np.ascontiguousarray(padded.view(np.uint64).T)


def _distances(signs: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> NDArray[np.uint16]:
    total = np.zeros(signs.shape[1], np.uint16)
    for row, word in zip(signs, wanted, strict=True):
        total += np.bitwise_count(row ^ word)
    return total
