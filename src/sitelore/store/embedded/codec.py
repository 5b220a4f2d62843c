"""A unit's row. Its body is compressed with a dictionary that was trained on the units before it.

A unit is too small to compress well alone, and much like its neighbours. A new dictionary is
trained each time the units have doubled, and serves those that follow. Dictionaries hold pieces of
pages, so an erasure replaces them all.
"""

import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias

import msgspec
import zstandard
from msgspec.structs import replace

from sitelore.errors import Damaged
from sitelore.store.embedded.database import IN_LIST, as_list, column, last_assigned, scalar
from sitelore.store.records import Unit, unpacked

COLUMNS = "number, key, kind, anchor, body"
Row: TypeAlias = tuple[int, int, str, int, bytes]

_LEVEL = 9
_FIRST_DICTIONARY = 1000  # units
_SAMPLES, _SAMPLE_BYTES = 6000, 8000
_DICTIONARY_BYTES = 512_000
_DICTIONARY_SHARE = 8  # a dictionary is at most so small a part of its samples
_DICTIONARIES_OPEN = 32
_IDS = range(2**15, 2**31)  # those that zstd's format leaves free
_REPACK_BATCH = 1000

_read_unit = msgspec.msgpack.Decoder(Unit).decode


class _Decompressors(threading.local):
    """By a dictionary's id. Threads cannot share one."""

    def __init__(self) -> None:
        self.by_id: dict[int, Callable[[bytes], bytes]] = {}


_per_thread = _Decompressors()


def decode(db: sqlite3.Connection, row: Row) -> Unit:
    _, key, kind, anchor, body = row
    try:
        return replace(_read_unit(_content_of(db, body)), key=key, kind=kind, anchor=anchor)
    except (zstandard.ZstdError, msgspec.DecodeError, TypeError) as error:
        raise Damaged("the store's atlas is damaged; run `sitelore reindex`") from error


def select(db: sqlite3.Connection, condition: str, *parameters: Any) -> Iterator[tuple[int, Unit]]:
    """The units that meet an SQL condition, each with its number."""
    rows = db.execute(f"SELECT {COLUMNS} FROM unit WHERE {condition}", parameters)
    return ((row[0], decode(db, row)) for row in rows)


def encoder(db: sqlite3.Connection) -> Callable[[Unit], bytes]:
    """For bodies, which leave out what has a column. It serves one transaction."""
    sql = "SELECT id, content FROM dictionary ORDER BY after DESC LIMIT 1"
    named, content = db.execute(sql).fetchone() or (0, None)
    dictionary = _digested(content)
    is_sound = dictionary is not None and dictionary.dict_id() == named
    compress = _compressor(content if is_sound else None).compress
    return lambda unit: compress(msgspec.msgpack.encode(replace(unit, key=0, kind="", anchor=0)))


def train_if_due(db: sqlite3.Connection) -> None:
    trained_after = scalar(db, "SELECT max(after) FROM dictionary") or 0
    if last_assigned(db) >= max(2 * trained_after, _FIRST_DICTIONARY):
        _add_dictionary(db, _trained(_samples(db)))


def repack(db: sqlite3.Connection) -> None:
    """Leaves at most one dictionary, made only of the units that there now are."""
    numbers = column(db, "SELECT number FROM unit ORDER BY number")
    content = _trained(_samples(db)) if len(numbers) >= _FIRST_DICTIONARY else None
    compress = _compressor(content).compress
    sql = f"SELECT body, number FROM unit WHERE number {IN_LIST}"
    for start in range(0, len(numbers), _REPACK_BATCH):
        rows = db.execute(sql, (as_list(numbers[start : start + _REPACK_BATCH]),)).fetchall()
        for body, number in rows:
            with suppress(zstandard.ZstdError, TypeError):  # `check` reports it
                packed = compress(_content_of(db, body))
                db.execute("UPDATE unit SET body = ? WHERE number = ?", (packed, number))
    db.execute("DELETE FROM dictionary")
    _add_dictionary(db, content)


def count_unreadable(db: sqlite3.Connection) -> int:
    _per_thread.by_id.clear()  # or a dictionary that has rotted since it was read would pass
    count = 0
    for row in db.execute(f"SELECT {COLUMNS} FROM unit"):
        try:
            decode(db, row)
        except Damaged:
            count += 1
    return count


def _content_of(db: sqlite3.Connection, body: bytes) -> bytes:
    known, wanted = _per_thread.by_id, zstandard.get_frame_parameters(body).dict_id
    if wanted not in known:
        if len(known) == _DICTIONARIES_OPEN:
            known.clear()
        sql = "SELECT content FROM dictionary WHERE id = ?"
        dictionary = _opened(scalar(db, sql, wanted)) if wanted else None
        known[wanted] = zstandard.ZstdDecompressor(dictionary).decompress
    return unpacked(body, known[wanted])


def _opened(content: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(unpacked(content))


def _compressor(content: bytes | None) -> zstandard.ZstdCompressor:
    return zstandard.ZstdCompressor(_LEVEL, _digested(content), write_checksum=True)


@lru_cache(maxsize=2)  # it takes longer than a run's units do
def _digested(content: bytes | None) -> zstandard.ZstdCompressionDict | None:
    with suppress(zstandard.ZstdError):  # `reindex` must do without a damaged one
        if content:
            dictionary = _opened(content)
            dictionary.precompute_compress(_LEVEL)
            return dictionary
    return None


def _samples(db: sqlite3.Connection) -> list[bytes]:
    numbers = column(db, "SELECT number FROM unit ORDER BY number")
    spread = as_list(numbers[:: 1 + len(numbers) // _SAMPLES])
    samples = []
    for body in column(db, f"SELECT body FROM unit WHERE number {IN_LIST}", spread):
        with suppress(zstandard.ZstdError, TypeError):
            samples.append(_content_of(db, body)[:_SAMPLE_BYTES])
    return samples


def _trained(samples: list[Any]) -> bytes | None:
    size = min(sum(map(len, samples)) // _DICTIONARY_SHARE, _DICTIONARY_BYTES)
    # zstd's own id hashes only a part of a dictionary, so that two can have the same.
    dict_id = secrets.choice(_IDS)
    try:
        dictionary = zstandard.train_dictionary(
            size, samples, k=1024, d=8, dict_id=dict_id, steps=1, split_point=1
        )
    except zstandard.ZstdError:  # there is too little to learn from
        return None
    return zstandard.ZstdCompressor(_LEVEL, write_checksum=True).compress(dictionary.as_bytes())


def _add_dictionary(db: sqlite3.Connection, content: bytes | None) -> None:
    if content:
        row = last_assigned(db), _opened(content).dict_id(), content
        db.execute("INSERT INTO dictionary VALUES (?, ?, ?)", row)
