"""The embedded store's write side, and its check for damage."""

import logging
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace as changed

from sitelore.errors import Damaged, SiteloreError, StoreError
from sitelore.filters import Filter
from sitelore.store.backend import Reading
from sitelore.store.embedded import codec, rows
from sitelore.store.embedded.database import (
    FILE_NAME,
    IN_LIST,
    RESTORE,
    as_list,
    column,
    scalar,
    set_setting,
    setting,
)
from sitelore.store.embedded.editions import new_base
from sitelore.store.embedded.haystack import EmbeddedHaystack
from sitelore.store.embedded.parts import Parts
from sitelore.store.embedded.selection import Selection
from sitelore.store.embedded.word_index import new_stamp
from sitelore.store.records import (
    Derived,
    Entry,
    Labels,
    Note,
    Run,
    Verdict,
    key_of,
    require_embedder,
    require_same_model,
    verdict_on,
)
from sitelore.store.screenshots import ScreenshotFolder

log = logging.getLogger(__name__)

_REINDEX = "run `sitelore reindex`"
_ODD_VECTORS = (
    "FROM text_vector WHERE typeof(vector) != 'blob' OR length(vector) != "
    "(SELECT length(vector) FROM text_vector GROUP BY 1 ORDER BY count(*) DESC LIMIT 1)"
)
_RELATIONS = {
    "runs have no record; forget them and add them again": (
        "FROM run WHERE number NOT IN (SELECT run FROM run_record)"
    ),
    f"runs are missing from the atlas; {_REINDEX}": (
        "FROM run WHERE number NOT IN (SELECT run FROM run_members)"
    ),
    f"sightings are of units that are missing; {_REINDEX}": (
        "FROM sighting WHERE unit NOT IN (SELECT number FROM unit) "
        "OR view NOT IN (SELECT number FROM unit) OR host NOT IN (SELECT number FROM host)"
    ),
    f"units were seen by no run; {_REINDEX}": (
        "FROM unit WHERE number NOT IN (SELECT unit FROM sighting)"
    ),
    f"vectors are damaged; {_REINDEX}": _ODD_VECTORS,
}

_READERS_SECONDS = 60  # how long a scrub waits for reads that began before it


def find_faults(parts: Parts) -> list[str]:
    with parts.database.still(), parts.database.reading() as db:
        if faults := _faults_of_the_file(db):
            return faults
        faults = _faults_of_the_rows(db)
        if not parts.words.is_intact():
            faults.append(f"the word index is damaged; {_REINDEX}")
        sql = "SELECT name, min(id) FROM screenshot JOIN run ON number = run GROUP BY name"
        return faults + [
            f"screenshot {name} of {run} is missing or damaged; forget the run and add it again"
            for name, run in db.execute(sql)
            if not parts.screenshots.is_intact(name)
        ]


def first_fault(db: sqlite3.Connection) -> str | None:
    return next(iter(_faults_of_the_file(db) or _faults_of_the_rows(db)), None)


def _faults_of_the_file(db: sqlite3.Connection) -> list[str]:
    if (verdict := column(db, "PRAGMA integrity_check(3)")) == ["ok"]:
        return []
    details = " ".join("; ".join(verdict).split())
    return [f"{FILE_NAME} is damaged ({details}); {RESTORE}"]


def _faults_of_the_rows(db: sqlite3.Connection) -> list[str]:
    counts = {fault: scalar(db, f"SELECT count(*) {sql}") for fault, sql in _RELATIONS.items()}
    counts[f"units cannot be read; {_REINDEX}"] = codec.count_unreadable(db)
    return [f"{count:,} {fault}" for fault, count in counts.items() if count]


class EmbeddedBackend:
    """Implements `Backend`."""

    def __init__(
        self, folder: Path, create: bool, screenshots: ScreenshotFolder | None = None
    ) -> None:
        self._parts = Parts(folder.expanduser().absolute(), create, screenshots)
        self._database = self._parts.database
        self._stand_in: TemporaryDirectory[str] | None = None
        if self._database.is_outdated:
            self._stand_in_for_it()
        # Whatever stops this must not stop the store from opening; `check` reports it.
        with suppress(StoreError):
            self._resume_scrub()

    @contextmanager
    def read(self, where: Filter) -> Iterator[Reading]:
        with self._database.reading() as db:
            try:
                yield EmbeddedHaystack(self._parts, db, where)
            except SiteloreError:
                raise
            except (LookupError, TypeError, ValueError) as error:
                # SQLite keeps no checksums, so rot shows first as rows that make no sense.
                if fault := first_fault(db):
                    raise Damaged(f"the store is damaged: {fault}") from error
                raise

    def put(self, entries: Sequence[Entry], replace: bool) -> list[Verdict]:
        with self._database.locked():
            with self._database.reading() as db:
                # An index left from a later copy of the database shows as such only now.
                self._parts.words.catch_up(db)
            with self._database.writing() as db:
                new_stamp(db)
                displaced: list[int] = []
                verdicts = [self._put(db, entry, replace, displaced) for entry in entries]
                removed = self._remove_unseen(db, displaced) if Verdict.REPLACED in verdicts else []
            with self._database.reading() as db:
                self._parts.words.catch_up(db, removed)
                if Verdict.REPLACED in verdicts:
                    self._remove_unused_screenshots(db)
        return verdicts

    def relabel(self, ids: Collection[str], change: Callable[[Labels], Labels]) -> None:
        with self._database.writing() as db:
            for number, run in filter(None, (rows.find_run(db, each) for each in ids)):
                rows.update_run(db, number, changed(run, labels=change(run.labels)))

    def declare_sites(self, names: Mapping[str, str | None]) -> None:
        with self._database.writing() as db:
            new_base(db)
            db.execute(f"DELETE FROM declared_site WHERE host {IN_LIST}", (as_list(names),))
            named = ((host, name) for host, name in names.items() if name)
            db.executemany("INSERT INTO declared_site VALUES (?, ?)", named)

    def put_memos(self, trajectory_id: str, values: Mapping[str, bytes]) -> None:
        with self._database.writing() as db:
            db.executemany(
                "INSERT OR REPLACE INTO memo SELECT ?, number, ? FROM run WHERE id = ?",
                ((key, value, trajectory_id) for key, value in values.items()),
            )

    def put_note(self, note: Note) -> None:
        with self._database.writing() as db:
            record = msgspec.json.encode(note)
            db.execute("INSERT OR REPLACE INTO note VALUES (?, ?)", (note.id, record))

    def remove_notes(self, ids: Collection[str]) -> list[str]:
        with self._database.writing() as db:
            return column(db, f"DELETE FROM note WHERE id {IN_LIST} RETURNING id", as_list(ids))

    def screenshot_named(self, name: str) -> Path | None:
        with self._database.reading() as db:
            sql = "SELECT 1 FROM screenshot WHERE name = ?"  # a scan, so only where it must be
            if setting(db, "has_remains") and not scalar(db, sql, name):
                return None
        path = self._parts.screenshots.path(name)
        return path if path.is_file() else None

    def forget(self, where: Filter, erase: bool = True) -> list[str]:
        with self._database.locked():
            with self._database.writing() as db:
                numbers = Selection(db, where).runs
                sql = f"SELECT id FROM run WHERE number {IN_LIST} ORDER BY number"
                ids = column(db, sql, as_list(numbers))
                seen = [unit for number in numbers for unit in rows.remove_run(db, number)]
                removed = self._remove_unseen(db, seen) if ids else []
                if removed:
                    new_stamp(db)
                if erase and setting(db, "has_remains"):
                    set_setting(db, "needs_scrub", True)
            if erase:
                self._finish_scrub()
            else:
                with self._database.reading() as db:
                    self._parts.words.catch_up(db, removed)
        return ids

    @contextmanager
    def renewal(self) -> Iterator[None]:
        if self._database.is_read_only:
            self._stand_in_for_it()
        original, self._database.original = self._database.original, None
        yield
        self._database.original = original

    def rederive(self, derived: Sequence[tuple[Run, Derived]]) -> None:
        with self._database.writing() as db:
            for run, learnt in derived:
                stored = rows.find_run(db, run.id)
                if stored and stored[1].digest == run.digest:
                    earlier = rows.remove_sightings(db, stored[0])
                    rows.mend_units(db, learnt.units)
                    rows.add_derived(db, stored[0], stored[1], learnt)
                    rows.remove_unseen(db, earlier)

    def rebuild(self, atlas_version: int) -> None:
        with self._database.locked():
            with self._database.writing() as db:
                if db.execute(f"DELETE {_ODD_VECTORS}").rowcount:
                    rows.queue_all_gists(db)
                set_setting(db, "atlas_version", atlas_version)
                set_setting(db, "needs_scrub", True)
            self._finish_scrub()

    def choose_embedder(self, name: str, drop_vectors: bool) -> None:
        with self._database.writing() as db:
            if drop_vectors:
                db.execute("DELETE FROM text_vector")
                rows.drop_read_vectors(db)
                rows.queue_all_gists(db)
            elif scalar(db, "SELECT 1 FROM text_vector"):
                require_embedder(setting(db, "embedder"), name)
            set_setting(db, "embedder", name)

    def put_vectors(
        self, embedder: str, vectors: Mapping[str, bytes], probe: bytes | None = None
    ) -> None:
        with self._database.writing() as db:
            require_embedder(setting(db, "embedder"), embedder)
            earlier = scalar(db, "SELECT 1 FROM text_vector") and setting(db, "probe")
            if not earlier:
                set_setting(db, "probe", probe)
            elif probe:
                require_same_model(embedder, earlier, probe)
            for gist, vector in vectors.items():
                key = key_of(gist)
                # A gist that no longer waits was embedded by another process, or forgotten.
                if db.execute("DELETE FROM waiting_gist WHERE gist = ?", (key,)).rowcount:
                    db.execute("INSERT INTO text_vector (key, vector) VALUES (?, ?)", (key, vector))
        self._keep_signs()

    def check(self) -> list[str]:
        faults = find_faults(self._parts)
        try:
            self._finish_scrub()
        except StoreError as error:
            faults.append(f"a `forget` is unfinished: {error}")
        return faults

    def close(self) -> None:
        self._database.close()
        if self._stand_in:
            self._stand_in.cleanup()

    def _stand_in_for_it(self) -> None:
        original = self._database
        log.warning(
            "%s is read-only and of an older sitelore, so it is brought up to date in a temporary "
            "copy, each time it is opened. To end this, run `sitelore reindex` where it can be "
            "written.",
            original.folder,
        )
        self._stand_in = TemporaryDirectory(prefix="sitelore-", ignore_cleanup_errors=True)
        with closing(original):
            original.copy_to((folder := Path(self._stand_in.name)) / FILE_NAME)
        self._parts = Parts(folder, False, self._parts.screenshots)
        self._database = self._parts.database
        self._database.original = original.folder

    def _put(
        self, db: sqlite3.Connection, entry: Entry, replace: bool, displaced: list[int]
    ) -> Verdict:
        """Adds to `displaced` the units of a run that it replaces."""
        number, stored = rows.find_run(db, entry.run.id) or (0, None)
        verdict = verdict_on(entry.run, stored, replace)
        if verdict in (Verdict.ADDED, Verdict.REPLACED):
            for screenshot in entry.screenshots:
                self._parts.screenshots.put(screenshot)
            displaced += rows.remove_run(db, number) if stored else []
            rows.add_run(db, entry)
        return verdict

    def _remove_unseen(self, db: sqlite3.Connection, units: list[int]) -> list[int]:
        """After runs that saw these units have gone. Returns those that go with them."""
        removed = rows.remove_unseen(db, units)
        rows.sweep(db, removed)
        set_setting(db, "has_remains", True)
        return [number for number, *_ in removed]

    def _needs_scrub(self) -> bool:
        """The flag outlives a crash, so the work does too."""
        with self._database.reading() as db:
            return bool(setting(db, "needs_scrub"))

    def _resume_scrub(self) -> None:
        """As `_finish_scrub`, but waits for no writer and for no long read."""
        if self._needs_scrub():
            with self._database.locked_if_free() as is_ours:
                if is_ours:
                    self._scrub(patience=1)

    def _finish_scrub(self) -> None:
        with self._database.still():
            if self._needs_scrub():
                self._scrub(_READERS_SECONDS)

    def _scrub(self, patience: float) -> None:
        """Erases what a delete leaves behind."""
        with self._database.writing() as db:
            rows.sweep_all(db)
            codec.repack(db)
            db.execute("DELETE FROM kept")
            new_stamp(db)
        with self._database.reading() as db:
            self._parts.words.rebuild(db)  # a delete would leave words in the term dictionary
            self._remove_unused_screenshots(db)
        if not self._database.compact(patience):
            raise StoreError(
                "a long read keeps the bytes of removed runs in the store's log; "
                "end it and run `sitelore check`"
            )
        with self._database.writing() as db:
            set_setting(db, "needs_scrub", False)
            set_setting(db, "has_remains", False)
        self._keep_signs()

    def _keep_signs(self) -> None:
        """Once no vector waits, or the next question would have to work them out."""
        with self._database.reading() as db, suppress(ValueError, TypeError):  # `check` says why
            if not scalar(db, "SELECT 1 FROM waiting_gist"):
                self._parts.meanings.catch_up(db)

    def _remove_unused_screenshots(self, db: sqlite3.Connection) -> None:
        if not self._stand_in:  # whose screenshots are the original's
            self._parts.screenshots.keep_only(set(column(db, "SELECT name FROM screenshot")))
