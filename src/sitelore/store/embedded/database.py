"""The database: its tables and migrations, its transactions, and the lock for one writer."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitelore.errors import Damaged, StoreError

if TYPE_CHECKING:
    from filelock import BaseFileLock

APPLICATION_ID = 0x534C4F52  # "SLOR"

_FIRST_FORMAT = """
CREATE TABLE setting (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE declared_site (host TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;

-- The truth: runs, as added and as labelled since.
CREATE TABLE run (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    time INTEGER NOT NULL,  -- milliseconds since 1970
    outcome TEXT,
    site TEXT,
    tags TEXT NOT NULL,  -- a JSON list, as is hosts
    hosts TEXT NOT NULL
);
CREATE TABLE run_record (
    run INTEGER PRIMARY KEY,
    summary BLOB NOT NULL,  -- JSON
    body BLOB NOT NULL  -- zstd of the trajectory's JSON
);
CREATE TABLE screenshot (
    run INTEGER, state INTEGER, name TEXT NOT NULL, PRIMARY KEY (run, state)
) WITHOUT ROWID;
CREATE TABLE note (id TEXT PRIMARY KEY, json BLOB NOT NULL);

-- Derived, but paid for: what models made of a run.
CREATE TABLE memo (key TEXT NOT NULL, run INTEGER NOT NULL, value BLOB NOT NULL, UNIQUE (key, run));
CREATE INDEX memo_by_run ON memo (run);

-- All that follows is derived.
CREATE TABLE unit (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    key INTEGER NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    anchor INTEGER NOT NULL,
    body BLOB NOT NULL  -- zstd of MessagePack
);
CREATE INDEX unit_by_anchor ON unit (anchor, kind) WHERE anchor != 0;
CREATE TABLE host (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE sighting (
    unit INTEGER, moment INTEGER, run INTEGER, host INTEGER,
    state INTEGER NOT NULL, view INTEGER NOT NULL,
    PRIMARY KEY (unit, moment, run, host)
) WITHOUT ROWID;
CREATE TABLE run_members (run INTEGER PRIMARY KEY, units BLOB NOT NULL, gists BLOB NOT NULL);
CREATE TABLE unit_gist (gist INTEGER, unit INTEGER, PRIMARY KEY (gist, unit)) WITHOUT ROWID;
CREATE TABLE waiting_gist (gist INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE text_vector (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL
);
CREATE TABLE look_vector (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL
);
"""

_SECOND_FORMAT = """
ALTER TABLE run ADD COLUMN stamp INTEGER;
DROP INDEX unit_by_anchor;
DROP INDEX IF EXISTS unit_by_kind;
CREATE INDEX unit_by_kind ON unit (kind, anchor);
CREATE TABLE dictionary (
    after INTEGER PRIMARY KEY,  -- the last unit that was written before it
    id INTEGER NOT NULL,  -- as the units' zstd frames name it
    content BLOB NOT NULL  -- zstd
);
CREATE TABLE kept (name TEXT PRIMARY KEY, edition TEXT NOT NULL, value BLOB NOT NULL);
"""

FILE_NAME = "sitelore.db"
IN_LIST = "IN (SELECT value FROM json_each(?))"  # takes `as_list`, and has no limit of length
RESTORE = "restore a backup, or save what is left with `sitelore copy --rescue`"

_PATIENCE_SECONDS = 600
_PRAGMAS = ("secure_delete = ON", "temp_store = MEMORY", "cache_size = -65536")


def _create_tables(db: sqlite3.Connection) -> None:
    _run_all(db, _FIRST_FORMAT)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def _add_dictionaries_and_kept_work(db: sqlite3.Connection) -> None:
    _run_all(db, _SECOND_FORMAT)


def _run_all(db: sqlite3.Connection, script: str) -> None:
    # executescript would commit, and a migration must be one transaction.
    for statement in script.split(";\n"):
        db.execute(statement)


# Append only: a released migration is never edited.
MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [
    _create_tables,
    _add_dictionaries_and_kept_work,
]


def format_version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """Call inside a write transaction."""
    for migration in MIGRATIONS[format_version(db) :]:
        migration(db)
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


class Database:
    def __init__(self, folder: Path, create: bool, may_migrate: bool = True) -> None:
        if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
            raise StoreError(
                f"this Python has SQLite {sqlite3.sqlite_version}; use one with 3.35 or later"
            )
        self.folder = folder
        self._file = folder / FILE_NAME
        self._idle: list[sqlite3.Connection] = []
        self._is_closed = False
        self._file_lock: BaseFileLock | None = None
        self._mutex = threading.Lock()
        self._identity: os.stat_result | None = None
        self.is_outdated = False  # of an older format, and left so
        self.original: Path | None = None  # the read-only store that this one stands in for
        with self._explained():
            if folder.exists() and not folder.is_dir():
                raise StoreError(f"{folder} is a file, and a store is a folder; name another path")
            if not self._file.is_file():
                if not create:
                    raise StoreError(
                        f"there is no store at {folder}; add trajectories first, "
                        "or name the store with --store or SITELORE_STORE"
                    )
                folder.mkdir(parents=True, exist_ok=True)
                with self.locked():
                    self._create()
        self.is_read_only = not os.access(folder, os.W_OK)
        try:
            with self._explained():
                self._identity = None if self.is_read_only else self._file.stat()
            self._bring_up_to_date(may_migrate and not self.is_read_only)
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
            self._format(db)  # a newer sitelore may have migrated the store since it was opened
            yield db
            db.commit()
            self._require_same_file()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        if self._is_closed:
            raise StoreError("this memory is closed; open it again")
        self._require_same_file()
        with self._explained():
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            finally:
                db.rollback()
                if self._is_closed or self.is_read_only:  # see `_connect`
                    db.close()
                else:
                    self._idle.append(db)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits for other writers. Reentrant, and released by the system if the process dies."""
        self._require_same_file()
        with self._explained(), self._lock.acquire(poll_interval=0.005):
            yield

    @property
    def is_sealed(self) -> bool:
        """Whether it is read-only, or stands in for a store that is."""
        return self.is_read_only or self.original is not None

    def still(self) -> AbstractContextManager[None]:
        """Keeps writers out. A read-only store has none."""
        return nullcontext() if self.is_sealed else self.locked()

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

    def compact(self, patience: float) -> bool:
        """Rewrites the file and empties its log. False if a read outlasts the seconds given."""
        with self.locked(), closing(self._connect(patience)) as db:
            db.execute("PRAGMA temp_store = FILE")  # the copy is as large as the store
            db.execute("VACUUM")
            return not scalar(db, "PRAGMA wal_checkpoint(TRUNCATE)")

    def copy_to(self, file: Path) -> None:
        """As it stands at one moment, whatever is written meanwhile."""
        with self.connection() as db, closing(sqlite3.connect(file)) as copy:
            db.backup(copy)

    def close(self) -> None:
        self._is_closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @property
    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock  # slow to import, and a query does not need it

        if self.original:
            raise PermissionError("it is read-only")
        with self._mutex:
            self._file_lock = self._file_lock or FileLock(self.folder / "writer.lock")
            return self._file_lock

    def _require_same_file(self) -> None:
        """Open connections follow a file that was removed, and what they wrote would be lost."""
        with suppress(OSError):
            if self._identity is None or os.path.samestat(self._identity, self._file.stat()):
                return
        raise StoreError(
            f"the store at {self.folder} was removed or replaced while it was open; "
            "open it again, or restart its server"
        )

    def _connect(self, patience: float = _PATIENCE_SECONDS) -> sqlite3.Connection:
        # SQLite cannot start a log in a read-only folder. With no log there is no writer, so the
        # file holds still for one read. Otherwise rw: a deleted store must not come back empty.
        is_still = self.is_read_only and not Path(f"{self._file}-wal").exists()
        db = sqlite3.connect(
            f"{self._file.as_uri()}?{'immutable=1' if is_still else 'mode=rw'}",
            timeout=patience,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            for pragma in _PRAGMAS:
                db.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            db.close()
            raise
        except UnicodeError:  # in SQLite's own message, which quotes the broken schema
            db.close()
            raise sqlite3.DatabaseError("its schema cannot be read") from None
        return db

    def _create(self) -> None:
        """The file appears under its name only once it is a whole, empty store."""
        if self._file.exists():
            return
        partial = self._file.with_suffix(".new")
        # The log of a deleted database would be replayed into this one.
        for leftover in (
            *self.folder.glob(f"{partial.name}*"),
            *self.folder.glob(f"{FILE_NAME}-*"),
        ):
            leftover.unlink()
        db = sqlite3.connect(partial, isolation_level=None)
        try:
            db.execute("PRAGMA auto_vacuum = FULL")
            db.execute("BEGIN")
            migrate(db)
            db.commit()
            db.execute("PRAGMA journal_mode = WAL")
        finally:
            db.close()
        partial.replace(self._file)

    def _bring_up_to_date(self, may_migrate: bool) -> None:
        with self.reading() as db:
            version = self._format(db)
        self.is_outdated = version < len(MIGRATIONS) and not may_migrate
        if version < len(MIGRATIONS) and may_migrate:
            with self.writing() as db:
                migrate(db)

    def _format(self, db: sqlite3.Connection) -> int:
        """The format version, if it is one that this code may touch."""
        if scalar(db, "PRAGMA application_id") != APPLICATION_ID:
            raise StoreError(f"{self._file} is not a sitelore store; restore it or choose another")
        if (version := format_version(db)) > len(MIGRATIONS):
            raise StoreError(
                f"the store at {self.folder} has format {version}, which is newer than this "
                "sitelore can read; upgrade sitelore"
            )
        return version

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BrokenPipeError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.OperationalError, OSError) as error:
            raise StoreError(
                f"cannot use the store at {self.original or self.folder} ({error}); "
                "check that it is a folder that you can write, on a disk with free space"
            ) from error
        except sqlite3.DatabaseError as error:
            raise Damaged(f"{self._file} is damaged ({error}); {RESTORE}") from error


def as_list(values: Iterable[Any]) -> str:
    return json.dumps(list(values))


def scalar(db: sqlite3.Connection, sql: str, *parameters: Any) -> Any:
    row = db.execute(sql, parameters).fetchone()
    return row and row[0]


def column(db: sqlite3.Connection, sql: str, *parameters: Any) -> list[Any]:
    return [row[0] for row in db.execute(sql, parameters)]


def last_assigned(db: sqlite3.Connection) -> int:
    """The highest number that a unit has ever had."""
    return int(scalar(db, "SELECT seq FROM sqlite_sequence WHERE name = 'unit'") or 0)


def setting(db: sqlite3.Connection, name: str) -> Any:
    return scalar(db, "SELECT value FROM setting WHERE name = ?", name)


def set_setting(db: sqlite3.Connection, name: str, value: Any) -> None:
    db.execute("INSERT OR REPLACE INTO setting VALUES (?, ?)", (name, value))
