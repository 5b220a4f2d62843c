"""Looks for damage in an embedded store."""

import sqlite3

from sitelore.errors import StoreError
from sitelore.store.embedded.database import FILE_NAME, column, scalar
from sitelore.store.embedded.parts import Parts
from sitelore.store.embedded.rows import decode_unit

_REINDEX = "run `sitelore reindex`"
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
}


def find_faults(parts: Parts) -> list[str]:
    with parts.database.locked(), parts.database.reading() as db:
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
    return [f"{FILE_NAME} is damaged ({details}); restore a copy, or export what is left"]


def _faults_of_the_rows(db: sqlite3.Connection) -> list[str]:
    counts = {fault: scalar(db, f"SELECT count(*) {sql}") for fault, sql in _RELATIONS.items()}
    counts[f"units cannot be read; {_REINDEX}"] = _unreadable_units(db)
    return [f"{count:,} {fault}" for fault, count in counts.items() if count]


def _unreadable_units(db: sqlite3.Connection) -> int:
    count = 0
    for key, body in db.execute("SELECT key, body FROM unit"):
        try:
            count += decode_unit(body).key != key
        except StoreError:
            count += 1
    return count
