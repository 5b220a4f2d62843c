"""Which state of the store a reader sees, and work that is kept for the readers after it.

Most writes only add runs, and leave all that was worked out before them nearly true. So an edition
is a base, which any other write renews, and the last run. Both are random, since a count would
repeat itself in a store that was restored from a copy.
"""

import sqlite3
import uuid
from contextlib import suppress
from typing import NamedTuple

import msgspec
import zstandard

from sitelore.errors import StoreError
from sitelore.store.embedded.database import Database, scalar, set_setting, setting
from sitelore.store.records import unpacked


class Edition(NamedTuple):
    base: str
    last_run: int
    stamp: int | None  # of that run


def current(db: sqlite3.Connection) -> Edition:
    last = db.execute("SELECT number, stamp FROM run ORDER BY number DESC LIMIT 1").fetchone()
    return Edition(str(setting(db, "edition")), *last or (0, None))


def new_base(db: sqlite3.Connection) -> None:
    set_setting(db, "edition", uuid.uuid4().hex)


def leads_here(db: sqlite3.Connection, earlier: Edition) -> bool:
    """Whether the reader sees that edition, but for any runs that were added since."""
    if earlier.base != str(setting(db, "edition")):
        return False
    row = db.execute("SELECT stamp FROM run WHERE number = ?", (earlier.last_run,)).fetchone()
    return bool(row == (earlier.stamp,))


def read_kept(db: sqlite3.Connection, name: str) -> tuple[Edition, memoryview] | None:
    """None also if it is damaged or out of date. It is then simply worked out again."""
    sql = "SELECT CAST({} AS BLOB) FROM kept WHERE name = ?".format
    with suppress(msgspec.DecodeError, UnicodeError, OverflowError, zstandard.ZstdError):
        written = scalar(db, sql("edition"), name)
        if written and leads_here(db, edition := msgspec.json.decode(written, type=Edition)):
            content = unpacked(scalar(db, sql("value"), name))
            if content.startswith(written):
                return edition, memoryview(content)[len(written) :]
    return None


def offer(database: Database, name: str, edition: Edition, value: bytes) -> None:
    """A reader waits for no writer, and must not bring back what one has erased meanwhile."""
    if database.is_sealed:
        return
    written = msgspec.json.encode(edition)  # also goes under the checksum
    packed = zstandard.ZstdCompressor(1, write_checksum=True).compress(written + value)
    with suppress(StoreError), database.locked_if_free() as is_ours:
        if is_ours:
            with database.writing() as db:
                if leads_here(db, edition):
                    row = name, written.decode(), packed
                    db.execute("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)", row)
