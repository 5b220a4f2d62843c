"""Copies of a whole folder store: an exact one, and one of what a damaged database still holds."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from sitelore.errors import Damaged, InvalidInput, StoreError
from sitelore.store.embedded import rows
from sitelore.store.embedded.backend import EmbeddedBackend
from sitelore.store.embedded.database import FILE_NAME, Database, column, scalar
from sitelore.store.records import Derived, Entry, decode_body, digest_of
from sitelore.store.screenshots import ScreenshotFolder

_PARTIAL = "sitelore.new"
_LEFT_BY_A_KILL = {"screenshots", "words", _PARTIAL}
_ROWS_TO_TRY = 100_000  # in a table whose last row cannot be found
_MOST_ROWS = 10_000_000  # a larger row number is itself damage


def clone(source: Path, target: Path) -> None:
    """The store at one moment. Its writers wait meanwhile.

    The database comes last, so an unfinished copy cannot be taken for a store.
    """
    with closing(Database(source, create=False, may_migrate=False)) as database, database.still():
        try:
            target.mkdir(parents=True, exist_ok=True)
            if any(path.name.partition("-")[0] not in _LEFT_BY_A_KILL for path in target.iterdir()):
                raise InvalidInput(f"{target} is not empty; move it away, or name a new folder")
            for leftover in target.glob(f"{_PARTIAL}*"):
                leftover.unlink()
            database.copy_to(target / _PARTIAL)
            _copy_screenshots(database, target)
            # The index could be made again, but would then weigh words a little differently.
            for path in filter(Path.is_file, source.glob("words/**/*")):
                (copy := target / path.relative_to(source)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copyfile(path, copy)
            (target / _PARTIAL).replace(target / FILE_NAME)
        except OSError as error:
            raise StoreError(
                f"cannot copy the store ({error}); name a folder that you can write, "
                "on a disk with free space"
            ) from None


def _copy_screenshots(database: Database, target: Path) -> None:
    ours, theirs = (ScreenshotFolder(each / "screenshots") for each in (database.folder, target))
    with database.reading() as db:
        for name in column(db, "SELECT DISTINCT name FROM screenshot"):
            if (content := ours.read(name)) is not None:  # checking the copy names the others
                theirs.write(name, content)


@contextmanager
def rescued(folder: Path) -> Iterator[tuple[EmbeddedBackend, list[str]]]:
    """A temporary store with no atlas, of every row that can still be read; and what is lost.

    SQLite opens only a copy of the damaged file, which it might otherwise change.
    """
    with TemporaryDirectory(prefix="sitelore-") as scratch:
        broken, sound = Path(scratch, FILE_NAME), Path(scratch, "sound")
        try:
            shutil.copyfile(folder / FILE_NAME, broken)
            with suppress(FileNotFoundError):
                shutil.copyfile(folder / f"{FILE_NAME}-wal", f"{broken}-wal")
        except OSError as error:
            raise StoreError(f"cannot rescue {folder} ({error}); name a store's folder") from None
        with closing(sqlite3.connect(broken)) as old, closing(Database(sound, True)) as database:
            try:
                old.execute("PRAGMA writable_schema = ON")  # so that a file cut short still opens
                old.execute("SELECT 1 FROM run_record LIMIT 0")
            except (sqlite3.Error, UnicodeError):
                raise Damaged(
                    f"the start of {folder / FILE_NAME} is lost, and with it the way to every run; "
                    "restore a backup"
                ) from None
            with database.writing() as new:
                losses = [*_rescue_runs(old, new), *_rescue_the_rest(old, new)]
        screenshots = ScreenshotFolder(folder / "screenshots")
        with closing(EmbeddedBackend(sound, False, screenshots)) as backend:
            yield backend, losses


def _rescue_runs(old: sqlite3.Connection, new: sqlite3.Connection) -> Iterator[str]:
    """Runs keep their numbers, by which memos name them."""
    lost, tried = dict(_rows(old, "run", "id")), set()
    for number, row in _rows(old, "run_record", "summary, body"):
        tried.add(number)
        with suppress(sqlite3.DatabaseError, TypeError, Damaged):
            if row:
                run, body = rows.decode_run(row[0]), row[1]
                # The body has a checksum of its own, so where the two differ it is right.
                digest = digest_of(decode_body(run.id, body).to_dict())
                entry = Entry(replace(run, digest=digest), body, Derived([], []), [])
                rows.add_run(new, entry, number)
                lost.pop(number, None)
                if digest != run.digest:
                    yield f"run {run.id} is saved, but its labels and time may be damaged"
    yield from (f"run {row[0]} cannot be read" for row in lost.values() if row)
    if any(row is None and number in tried for number, row in lost.items()):
        yield "some runs may be lost whose ids cannot be read"


def _rescue_the_rest(old: sqlite3.Connection, new: sqlite3.Connection) -> Iterator[str]:
    for table, what in (("note", "notes"), ("memo", "results that models were paid for")):
        has_gaps = False
        for _, row in _rows(old, table, "*"):
            try:
                if row is None:
                    raise sqlite3.DatabaseError
                if table == "note":
                    rows.decode_note(row[1])
                new.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
            except (sqlite3.DatabaseError, TypeError):
                has_gaps = True
        if has_gaps:
            yield f"some {what} cannot be read"
    for table, only, what in (
        ("declared_site", "", "the names of sites"),
        ("setting", "WHERE name = 'embedder'", "the name of the embedder"),
    ):
        try:
            found = old.execute(f"SELECT * FROM {table} {only}")
            new.executemany(f"INSERT INTO {table} VALUES (?, ?)", found)
        except sqlite3.DatabaseError:
            yield f"{what} cannot be read"


def _rows(db: sqlite3.Connection, table: str, columns: str) -> Iterator[tuple[int, Any]]:
    """Each by its number, since a scan would end at the first damage. None for a failed read."""
    last = _ROWS_TO_TRY
    with suppress(sqlite3.DatabaseError):
        found = scalar(db, f"SELECT max(rowid) FROM {table}") or 0
        last = found if 0 <= found <= _MOST_ROWS else last
    for number in range(1, last + 1):
        try:
            row = db.execute(f"SELECT {columns} FROM {table} WHERE rowid = ?", (number,)).fetchone()
        except sqlite3.DatabaseError:
            yield number, None
        else:
            if row:
                yield number, row
