"""What a process has read of one edition. The hits of one question are often those of the next."""

import sqlite3
from collections.abc import Collection
from typing import Self

from sitelore.store.embedded import codec
from sitelore.store.embedded.database import IN_LIST, as_list, column
from sitelore.store.embedded.editions import Edition, leads_here
from sitelore.store.embedded.rows import seen_since
from sitelore.store.records import Tally, Unit

_MOST_UNITS = 1 << 15


class Shelf:
    """Threads share it. Nothing is taken off it, so they need no lock: a full one is replaced."""

    def __init__(self, edition: Edition) -> None:
        self.edition = edition
        self.by_number: dict[int, Unit] = {}
        self.numbers: dict[int, int] = {}  # by key
        self.tallies: dict[int, list[Tally]] = {}  # by key, with no filter

    def for_edition(self, db: sqlite3.Connection, edition: Edition) -> Self:
        """The reader's own, with all of this one that still holds there."""
        is_full = max(len(self.by_number), len(self.tallies)) > _MOST_UNITS
        if edition == self.edition and not is_full:
            return self
        shelf = type(self)(edition)
        if not is_full and leads_here(db, self.edition):
            shelf.numbers = self.numbers.copy()  # first, as `_read` fills them last
            shelf.by_number, shelf.tallies = self.by_number.copy(), self.tallies.copy()
            seen = as_list(seen_since(db, self.edition.last_run) if shelf.tallies else ())
            for key in column(db, f"SELECT key FROM unit WHERE number {IN_LIST}", seen):
                shelf.tallies.pop(key, None)
        return shelf

    def numbered(self, db: sqlite3.Connection, numbers: Collection[int]) -> dict[int, Unit]:
        known = self.by_number
        self._read(db, "number", set(numbers).difference(known))
        return {number: known[number] for number in numbers if number in known}

    def numbers_of(self, db: sqlite3.Connection, keys: Collection[int]) -> list[int]:
        known = self.numbers
        self._read(db, "key", set(keys).difference(known))
        return list(filter(None, map(known.get, keys)))

    def _read(self, db: sqlite3.Connection, field: str, values: Collection[int]) -> None:
        if values:
            for number, unit in codec.select(db, f"{field} {IN_LIST}", as_list(values)):
                self.by_number[number] = unit
                self.numbers[unit.key] = number
