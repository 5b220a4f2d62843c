"""The database's tables. The format version is the number of migrations that have run."""

import sqlite3
from collections.abc import Callable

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


def _create_tables(db: sqlite3.Connection) -> None:
    # executescript would commit, and a migration must be one transaction.
    for statement in _FIRST_FORMAT.split(";\n"):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")


# Append only: a released migration is never edited.
MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [_create_tables]


def format_version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """Call inside a write transaction."""
    for migration in MIGRATIONS[format_version(db) :]:
        migration(db)
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
