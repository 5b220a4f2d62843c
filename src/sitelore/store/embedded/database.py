"""Connections, transactions and the lock that lets one writer in at a time."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitelore.errors import StoreError
from sitelore.store.embedded import schema

if TYPE_CHECKING:
    from filelock import BaseFileLock

FILE_NAME = "sitelore.db"
IN_LIST = "IN (SELECT value FROM json_each(?))"  # takes `as_list`, and has no limit of length

_PATIENCE_SECONDS = 600
_PRAGMAS = ("secure_delete = ON", "temp_store = MEMORY", "cache_size = -65536")


class Database:
    def __init__(self, folder: Path, create: bool) -> None:
        self.folder = folder
        self._file = folder / FILE_NAME
        self._idle: list[sqlite3.Connection] = []
        self._is_closed = False
        with self._explained():
            if not self._file.is_file():
                if not create:
                    raise StoreError(
                        f"there is no store at {folder}; add trajectories first, "
                        "or name the store with --store or SITELORE_STORE"
                    )
                folder.mkdir(parents=True, exist_ok=True)
                with self.locked():
                    self._create()
        try:
            self._bring_up_to_date()
        except StoreError:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self.connection() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self.locked(), self.connection() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.commit()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        if self._is_closed:
            raise StoreError("this memory is closed; open it again")
        with self._explained():
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            finally:
                db.rollback()
                if self._is_closed:
                    db.close()
                else:
                    self._idle.append(db)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits for other writers. Reentrant, and released by the system if the process dies."""
        with self._explained(), self._lock.acquire(poll_interval=0.005):
            yield

    @contextmanager
    def locked_if_free(self) -> Iterator[bool]:
        try:
            self._lock.acquire(timeout=0)
        except OSError:  # held by another, or the folder is read-only
            yield False
            return
        try:
            with self._explained():
                yield True
        finally:
            self._lock.release()

    def close(self) -> None:
        self._is_closed = True
        while self._idle:
            self._idle.pop().close()

    @cached_property
    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock  # slow to import, and a query does not need it

        return FileLock(self.folder / "writer.lock")

    def _connect(self) -> sqlite3.Connection:
        # mode=rw: a store that was deleted under us must not come back empty.
        db = sqlite3.connect(
            f"{self._file.as_uri()}?mode=rw",
            _PATIENCE_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        for pragma in _PRAGMAS:
            db.execute(f"PRAGMA {pragma}")
        return db

    def _create(self) -> None:
        """The file appears under its name only once it is a whole, empty store."""
        if self._file.exists():
            return
        partial = self._file.with_suffix(".new")
        for leftover in self.folder.glob(f"{partial.name}*"):
            leftover.unlink()
        db = sqlite3.connect(partial, isolation_level=None)
        try:
            db.execute("PRAGMA auto_vacuum = FULL")
            db.execute("BEGIN")
            schema.migrate(db)
            db.commit()
            db.execute("PRAGMA journal_mode = WAL")
        finally:
            db.close()
        partial.replace(self._file)

    def _bring_up_to_date(self) -> None:
        with self.reading() as db:
            is_ours = scalar(db, "PRAGMA application_id") == schema.APPLICATION_ID
            version = schema.format_version(db)
        if not is_ours:
            raise StoreError(f"{self._file} is not a sitelore store; restore it or choose another")
        if version > len(schema.MIGRATIONS):
            raise StoreError(
                f"the store at {self.folder} has format {version}, which is newer than this "
                "sitelore can read; upgrade sitelore"
            )
        if version < len(schema.MIGRATIONS):
            with self.writing() as db:
                schema.migrate(db)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BrokenPipeError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.OperationalError, OSError) as error:
            raise StoreError(
                f"cannot use the store at {self.folder} ({error}); "
                "check that it is a folder that you can write, on a disk with free space"
            ) from error
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"{self._file} is damaged ({error}); restore a copy, or add the runs to a new store"
            ) from error


def as_list(values: Iterable[Any]) -> str:
    return json.dumps(list(values))


def scalar(db: sqlite3.Connection, sql: str, *parameters: Any) -> Any:
    row = db.execute(sql, parameters).fetchone()
    return row and row[0]


def column(db: sqlite3.Connection, sql: str, *parameters: Any) -> list[Any]:
    return [row[0] for row in db.execute(sql, parameters)]


def setting(db: sqlite3.Connection, name: str) -> Any:
    return scalar(db, "SELECT value FROM setting WHERE name = ?", name)


def set_setting(db: sqlite3.Connection, name: str, value: Any) -> None:
    db.execute("INSERT OR REPLACE INTO setting VALUES (?, ?)", (name, value))
