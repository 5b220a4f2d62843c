"""What all readers and writers of one open store share."""

import sqlite3
import threading
from pathlib import Path

from sitelore.filters import Filter
from sitelore.store.embedded import editions, word_index
from sitelore.store.embedded.database import Database, last_assigned
from sitelore.store.embedded.editions import Edition
from sitelore.store.embedded.shelf import Shelf
from sitelore.store.embedded.vector_index import VectorIndex
from sitelore.store.embedded.word_index import Snapshot, WordIndex, index_in_memory
from sitelore.store.screenshots import ScreenshotFolder

# SQLite hands Python's lock over at every row, so many threads at once do less than a few in turn.
_SEARCHES_AT_ONCE = 2
_FILTERS_KEPT = 8
_WORTH_KEEPING = 100_000  # bytes


class Parts:
    def __init__(
        self, folder: Path, create: bool, screenshots: ScreenshotFolder | None = None
    ) -> None:
        self.database = Database(folder, create)
        self.screenshots = screenshots or ScreenshotFolder(folder / "screenshots")
        self.words = WordIndex(folder / "words")
        self.meanings = VectorIndex(self.database, "text_vector")
        self.looks = VectorIndex(self.database, "look_vector")
        self.turns = threading.Semaphore(_SEARCHES_AT_ONCE)
        self._in_memory: tuple[object, Snapshot] | None = None
        self._shelf = Shelf(Edition("", 0, None))
        self._kept: dict[tuple[str, Filter], tuple[Edition, memoryview]] = {}

    def shelf(self, db: sqlite3.Connection, edition: Edition) -> Shelf:
        latest = self._shelf
        shelf = latest.for_edition(db, edition)
        if edition.base != latest.edition.base or edition.last_run >= latest.edition.last_run:
            self._shelf = shelf  # and not that of a reader who began before the last insert
        return shelf

    def keep(self, name: str, where: Filter, edition: Edition, value: bytes) -> None:
        """For a few filters in memory. What is large goes into the store too."""
        others = [pair for pair in self._kept.items() if pair[0] != (name, where)]
        self._kept = dict([*others, ((name, where), (edition, memoryview(value)))][-_FILTERS_KEPT:])
        if len(value) >= _WORTH_KEEPING and (stored := _stored_name(name, where)):
            editions.offer(self.database, stored, edition, value)

    def kept(
        self, db: sqlite3.Connection, name: str, where: Filter
    ) -> tuple[Edition, memoryview] | None:
        if (own := self._kept.get((name, where))) and editions.leads_here(db, own[0]):
            return own
        return editions.read_kept(db, stored) if (stored := _stored_name(name, where)) else None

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
                    snapshot = self.words.snapshot(needed)
        if snapshot is None and self.database.is_sealed:  # tantivy cannot open an index there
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
        snapshot = self.words.snapshot(last_assigned(db))
        if snapshot is None or snapshot.stamp in word_index.stamps(db):
            return snapshot
        with self.database.reading() as latest:  # it may only be newer than this reader
            return snapshot if snapshot.stamp in word_index.stamps(latest) else None


def _stored_name(name: str, where: Filter) -> str | None:
    """None for a filter by more than a site, of which there is no end."""
    return f"{name} {where.site or ''}" if where == Filter(site=where.site) else None
