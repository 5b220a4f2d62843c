"""How records are written to their rows, read back, and removed."""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from sitelore.errors import Damaged
from sitelore.store.embedded import codec
from sitelore.store.embedded.database import IN_LIST, as_list, column, scalar, set_setting
from sitelore.store.embedded.editions import new_base
from sitelore.store.records import Derived, Entry, Note, Run, Unit, key_of, milliseconds, moment_of

# A run lists its gists by the low bits of their keys, which is enough to narrow a vector search.
GIST_MASK = (1 << 24) - 1

_read_run = msgspec.json.Decoder(Run).decode


def decode_run(summary: bytes) -> Run:
    try:
        return _read_run(summary)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise sqlite3.DatabaseError("a run's summary cannot be read") from error


def decode_note(record: bytes) -> Note:
    try:
        return msgspec.json.decode(record, type=Note)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise sqlite3.DatabaseError("a note cannot be read") from error


def numbers_in(blobs: Iterable[bytes]) -> NDArray[np.uint32]:
    return np.frombuffer(b"".join(blobs), "<u4")


def seen_since(db: sqlite3.Connection, run: int) -> list[int]:
    """The numbers of the units that the runs after this one saw."""
    lists = column(db, "SELECT units FROM run_members WHERE run > ?", run)
    return list(set(numbers_in(lists).tolist()))


def find_run(db: sqlite3.Connection, trajectory_id: str) -> tuple[int, Run] | None:
    row = db.execute(
        "SELECT number, summary FROM run JOIN run_record ON run = number WHERE id = ?",
        (trajectory_id,),
    ).fetchone()
    return row and (row[0], decode_run(row[1]))


def add_run(db: sqlite3.Connection, entry: Entry, wanted_number: int | None = None) -> None:
    run = entry.run
    number = scalar(
        db,
        "INSERT INTO run VALUES (?, ?, ?, NULL, NULL, '[]', ?, random()) RETURNING number",
        *(wanted_number, run.id, milliseconds(run.time), json.dumps(run.hosts)),
    )
    summary = msgspec.json.encode(run)
    db.execute("INSERT INTO run_record VALUES (?, ?, ?)", (number, summary, entry.body))
    db.executemany(
        "INSERT INTO screenshot VALUES (?, ?, ?)",
        ((number, state, name) for state, name in run.screenshots.items()),
    )
    _index_labels(db, number, run)
    add_derived(db, number, run, entry.derived)


def update_run(db: sqlite3.Connection, number: int, run: Run) -> None:
    new_base(db)
    db.execute(
        "UPDATE run_record SET summary = ? WHERE run = ?", (msgspec.json.encode(run), number)
    )
    _index_labels(db, number, run)


def add_derived(db: sqlite3.Connection, number: int, run: Run, derived: Derived) -> None:
    codec.train_if_due(db)
    keys = as_list(unit.key for unit in derived.units)
    numbers = dict(db.execute(f"SELECT key, number FROM unit WHERE key {IN_LIST}", (keys,)))
    encode = codec.encoder(db)
    gists = {gist: key_of(gist) for unit in derived.units for gist in unit.gists}
    for unit in derived.units:
        if unit.key not in numbers:
            numbers[unit.key] = scalar(
                db,
                "INSERT INTO unit (key, kind, anchor, body) VALUES (?, ?, ?, ?) RETURNING number",
                *(unit.key, unit.kind, unit.anchor, encode(unit)),
            )
            links = ((gists[gist], numbers[unit.key]) for gist in unit.gists)
            db.executemany("INSERT OR IGNORE INTO unit_gist VALUES (?, ?)", links)
            queue_gists(db, unit.gists)
    db.executemany(
        "INSERT OR IGNORE INTO look_vector (key, vector) VALUES (?, ?)", derived.looks.items()
    )
    hosts = {host: _host_number(db, host) for host in {s.host for s in derived.sightings}}
    moment = moment_of(milliseconds(run.time), run.id)
    db.executemany(
        "INSERT INTO sighting VALUES (?, ?, ?, ?, ?, ?)",
        (
            (numbers[seen.unit], moment, number, hosts[seen.host], seen.state, numbers[seen.view])
            for seen in derived.sightings
        ),
    )
    marks = (key & GIST_MASK for key in (*gists.values(), *derived.looks))
    members = (np.fromiter(values, "<u4").tobytes() for values in (numbers.values(), marks))
    db.execute("INSERT INTO run_members VALUES (?, ?, ?)", (number, *members))


def mend_units(db: sqlite3.Connection, units: Iterable[Unit]) -> None:
    """Rewrites their stored copies, which may be damaged."""
    encode = codec.encoder(db)
    db.executemany(
        "UPDATE unit SET kind = ?, anchor = ?, body = ? WHERE key = ?",
        ((unit.kind, unit.anchor, encode(unit), unit.key) for unit in units),
    )


def queue_gists(db: sqlite3.Connection, gists: Iterable[str]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO waiting_gist SELECT :key, :text "
        "WHERE NOT EXISTS (SELECT 1 FROM text_vector WHERE key = :key)",
        ({"key": key_of(gist), "text": gist} for gist in gists),
    )


def queue_all_gists(db: sqlite3.Connection) -> None:
    for _, unit in codec.select(db, "true"):
        queue_gists(db, unit.gists)


def remove_run(db: sqlite3.Connection, number: int) -> list[int]:
    """Returns the units that the run had seen, for `remove_unseen`."""
    units = remove_sightings(db, number)
    db.execute("DELETE FROM run WHERE number = ?", (number,))
    db.execute("DELETE FROM run_record WHERE run = ?", (number,))
    db.execute("DELETE FROM screenshot WHERE run = ?", (number,))
    db.execute("DELETE FROM memo WHERE run = ?", (number,))
    return units


def remove_sightings(db: sqlite3.Connection, number: int) -> list[int]:
    new_base(db)
    blobs = column(db, "DELETE FROM run_members WHERE run = ? RETURNING units", number)
    if not blobs:  # only damage loses the list, so a scan of every sighting will do
        return column(db, "DELETE FROM sighting WHERE run = ? RETURNING unit", number)
    units: list[int] = numbers_in(blobs).tolist()
    moment = moment_of(
        *db.execute("SELECT time, id FROM run WHERE number = ?", (number,)).fetchone()
    )
    db.execute(
        f"DELETE FROM sighting WHERE unit {IN_LIST} AND moment = ? AND run = ?",
        (as_list(units), moment, number),
    )
    return units


def remove_unseen(db: sqlite3.Connection, units: Iterable[int]) -> list[codec.Row]:
    """Removes those of the units that no run has seen. Returns them, for `sweep`."""
    return db.execute(
        f"DELETE FROM unit WHERE number {IN_LIST} "
        f"AND NOT EXISTS (SELECT 1 FROM sighting WHERE unit = number) RETURNING {codec.COLUMNS}",
        (as_list(set(units)),),
    ).fetchall()


def sweep(db: sqlite3.Connection, removed: Sequence[codec.Row]) -> None:
    """Removes what hung on these units alone."""
    try:
        links = [(key_of(gist), row[0]) for row in removed for gist in codec.decode(db, row).gists]
    except Damaged:
        sweep_all(db)
        return
    db.executemany("DELETE FROM unit_gist WHERE gist = ? AND unit = ?", links)
    gists, keys = as_list({gist for gist, _ in links}), as_list(row[1] for row in removed)
    unused = "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM {} = value)".format
    db.execute(
        f"DELETE FROM waiting_gist WHERE gist IN ({unused('unit_gist WHERE gist')})", [gists]
    )
    before = db.total_changes
    db.execute(f"DELETE FROM text_vector WHERE key IN ({unused('unit_gist WHERE gist')})", [gists])
    db.execute(f"DELETE FROM look_vector WHERE key IN ({unused('unit u WHERE u.key')})", [keys])
    if db.total_changes > before:
        drop_read_vectors(db)


def sweep_all(db: sqlite3.Connection) -> None:
    """For when the removed units are not known: deriving again keeps its vectors to the end."""
    db.execute("DELETE FROM unit_gist WHERE unit NOT IN (SELECT number FROM unit)")
    db.execute("DELETE FROM waiting_gist WHERE gist NOT IN (SELECT gist FROM unit_gist)")
    db.execute("DELETE FROM text_vector WHERE key NOT IN (SELECT gist FROM unit_gist)")
    db.execute("DELETE FROM look_vector WHERE key NOT IN (SELECT key FROM unit)")
    db.execute("DELETE FROM host WHERE number NOT IN (SELECT DISTINCT host FROM sighting)")
    drop_read_vectors(db)


def drop_read_vectors(db: sqlite3.Connection) -> None:
    """Tells every reader that some have gone."""
    set_setting(db, "vector_edition", uuid.uuid4().hex)


def _index_labels(db: sqlite3.Connection, number: int, run: Run) -> None:
    db.execute(
        "UPDATE run SET outcome = ?, site = ?, tags = ? WHERE number = ?",
        (run.labels.outcome, run.labels.site, json.dumps(run.labels.tags), number),
    )


def _host_number(db: sqlite3.Connection, name: str) -> int:
    db.execute("INSERT OR IGNORE INTO host (name) VALUES (?)", (name,))
    return int(scalar(db, "SELECT number FROM host WHERE name = ?", name))
