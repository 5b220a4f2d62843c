"""The open files and indexes of one embedded store, shared by its readers and writers."""

import sqlite3
import threading
from pathlib import Path

from sitelore.store.embedded.database import Database
from sitelore.store.embedded.vector_index import VectorIndex
from sitelore.store.embedded.word_index import Snapshot, WordIndex, index_in_memory, last_assigned
from sitelore.store.screenshots import ScreenshotFolder

# SQLite hands Python's lock over at every row, so many threads at once do less than a few in turn.
_SEARCHES_AT_ONCE = 2


class Parts:
    def __init__(self, folder: Path, create: bool) -> None:
        self.database = Database(folder, create)
        self.screenshots = ScreenshotFolder(folder / "screenshots")
        self.words = WordIndex(folder / "words")
        self.meanings = VectorIndex("text_vector")
        self.looks = VectorIndex("look_vector")
        self.turns = threading.Semaphore(_SEARCHES_AT_ONCE)

    def word_snapshots(self, db: sqlite3.Connection, is_damaged: bool = False) -> list[Snapshot]:
        """Indexes that together cover every unit of the reader's transaction.

        A reader never waits for a writer. It mends the index if the lock is free, and otherwise
        indexes what is missing in memory.
        """
        needed = last_assigned(db)
        snapshot = None if is_damaged else self.words.snapshot()
        if snapshot is None or snapshot.through < needed:
            with self.database.locked_if_free() as is_ours:
                if is_ours:
                    with self.database.reading() as latest:
                        (self.words.rebuild if is_damaged else self.words.catch_up)(latest)
                    snapshot = self.words.snapshot()
        if snapshot is None:
            return [index_in_memory(db, 0)]
        if snapshot.through < needed:
            return [snapshot, index_in_memory(db, snapshot.through)]
        return [snapshot]
