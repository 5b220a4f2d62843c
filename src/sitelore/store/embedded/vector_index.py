"""Nearest neighbours among the vectors of one table.

Memory holds each vector as it is stored, a byte a dimension, and again as its signs. A scan of the
signs picks a shortlist, which the bytes then score.
"""

import sqlite3
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sitelore.models.vectors import Vector, row_cosines, stack
from sitelore.store.embedded.database import setting

_SHORTLIST = 5  # times the number wanted
_LOAD_BATCH = 8192
_LARGE_BLOCK = 1 << 14  # a smaller one is copied when vectors are added

Keys = NDArray[np.int64]


class _Block(NamedTuple):
    keys: Keys  # sorted
    rows: NDArray[np.int8]
    signs: NDArray[np.uint64]  # one row for each 64 dimensions, one column a vector

    @classmethod
    def of(cls, keys: Keys, rows: NDArray[np.int8]) -> Self:
        order = np.argsort(keys)
        return cls(keys[order], rows := rows[order], _signs(rows))

    def cosines(self, keys: Keys, query: Vector) -> dict[int, float]:
        """Of those keys that it has."""
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        at = at[self.keys[at] == keys]
        return dict(zip(self.keys[at].tolist(), row_cosines(self.rows[at], query), strict=True))


class VectorIndex:
    def __init__(self, table: str) -> None:
        self._table = table
        self._blocks: list[_Block] = []
        self._through = 0
        self._edition = None
        self._mutex = threading.Lock()

    def nearest(
        self,
        db: sqlite3.Connection,
        query: Vector,
        limit: int,
        may_pass: Callable[[Keys], NDArray[np.bool_] | None],
    ) -> list[tuple[int, float]]:
        """Keys with their cosines, best first."""
        blocks = self._load(db)
        if not blocks:
            return []
        keys = np.concatenate([block.keys for block in blocks])
        wanted = _signs(query[np.newaxis])[:, 0]
        distances = np.concatenate([_distances(block.signs, wanted) for block in blocks])
        if (mask := may_pass(keys)) is not None:
            keys, distances = keys[mask], distances[mask]
        if len(keys) > _SHORTLIST * limit:
            reach = np.searchsorted(np.cumsum(np.bincount(distances)), _SHORTLIST * limit)
            near = np.flatnonzero(distances <= reach)
            keys = keys[near[np.lexsort((keys[near], distances[near]))][: _SHORTLIST * limit]]
        scores = _scores(blocks, keys, query)
        return sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))[:limit]

    def score(self, db: sqlite3.Connection, keys: Sequence[int], query: Vector) -> dict[int, float]:
        return _scores(self._load(db), np.array(keys, np.int64), query)

    def _load(self, db: sqlite3.Connection) -> list[_Block]:
        """Reads only the rows that are new, unless some were removed."""
        with self._mutex:
            if (edition := setting(db, "vector_edition")) != self._edition:
                self._blocks, self._through, self._edition = [], 0, edition
            sql = f"SELECT number, key, vector FROM {self._table} WHERE number > ?"
            cursor = db.execute(sql, (self._through,))
            while rows := cursor.fetchmany(_LOAD_BATCH):
                numbers, keys, vectors = zip(*rows, strict=True)
                self._append(np.array(keys, np.int64), stack(vectors))
                self._through = numbers[-1]
            return list(self._blocks)

    def _append(self, keys: Keys, rows: NDArray[np.int8]) -> None:
        if self._blocks and len(self._blocks[-1].keys) < _LARGE_BLOCK:
            last = self._blocks.pop()
            keys, rows = np.append(last.keys, keys), np.vstack((last.rows, rows))
        self._blocks.append(_Block.of(keys, rows))


def _scores(blocks: list[_Block], keys: Keys, query: Vector) -> dict[int, float]:
    return {key: cosine for block in blocks for key, cosine in block.cosines(keys, query).items()}


def _signs(rows: NDArray[np.int8] | Vector) -> NDArray[np.uint64]:
    bits = np.packbits(rows > 0, axis=1)
    padded = np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8)))
    return np.ascontiguousarray(padded.view(np.uint64).T)


def _distances(signs: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> NDArray[np.uint16]:
    total = np.zeros(signs.shape[1], np.uint16)
    for row, word in zip(signs, wanted, strict=True):
        total += np.bitwise_count(row ^ word)
    return total
