"""The lexical index: tantivy, kept in step with the units in the database.

Units are numbered in the order written and never change, so the index need only know the
highest number that it holds. A removed unit's words stay in its files until the next rebuild.

The numbers mean nothing in another database, or in a restored one. So each write leaves a random
stamp in the database, and an index is trusted only if it bears one of the last few.
"""

import json
import math
import os
import shutil
import sqlite3
import threading
import uuid
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
import tantivy
from msgspec import Struct
from numpy.typing import NDArray
from tantivy import Occur, Query

from sitelore.models.text import terms as terms_of
from sitelore.store.embedded import codec
from sitelore.store.embedded.database import last_assigned, set_setting, setting
from sitelore.store.records import HITS_PER_ANCHOR, HITS_PER_FAMILY, rarity_of

_FIELDS = {"title": 1.0, "text": 1.0}
_ROUNDS = 4
_NARROW = 5000  # a filter with fewer units goes into the query; a wider one sifts its hits
_GROUPS = 2**32 - 5  # anchors and families only spread the hits, and half of a key will do for that
_WRITER_BYTES = 64_000_000
_CURRENT = "current"
_STAMP = "stamp"
_STAMPS_KEPT = 8


class IndexDamaged(Exception):
    """The index's files are missing or unreadable."""


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in _FIELDS:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    for name in ("number", "anchor", "family"):
        builder.add_integer_field(name, indexed=True, fast=True)
    builder.add_text_field("kind", tokenizer_name="raw", index_option="basic")
    return builder.build()


_SCHEMA = _schema()


class Snapshot(Struct, frozen=True):
    """A searchable view of the units up to a number."""

    searcher: tantivy.Searcher
    through: int
    stamp: str = ""


class WordIndex:
    """Only the holder of the store's lock may call `catch_up` or `rebuild`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._opened: tuple[bytes, Snapshot] | None = None
        self._sizes: dict[str, int] = {}
        self._mutex = threading.Lock()

    def snapshot(self, expected: int = 0) -> Snapshot | None:
        """The index as it is on disk; None if it has to be rebuilt.

        It opens faster if it reaches the `expected` unit.
        """
        try:
            with self._mutex, damage_reported():
                folder = self._folder()
                stamp = (folder / _STAMP).read_text()
                version = (folder.name + stamp).encode() + (folder / "meta.json").read_bytes()
                if self._opened is None or self._opened[0] != version or _has_shrunk(self._sizes):
                    self._opened, self._sizes = None, _sizes_in(folder)
                    self._opened = version, _snapshot_of(_open(folder), expected, stamp)
                return self._opened[1]
        except IndexDamaged:
            return None

    def catch_up(self, db: sqlite3.Connection, removed: Collection[int] = ()) -> None:
        snapshot = self.snapshot(last_assigned(db))
        # An index that is ahead belongs to another copy of the database.
        if not snapshot or snapshot.stamp not in stamps(db) or snapshot.through > last_assigned(db):
            self.rebuild(db)
            return
        try:
            with damage_reported():
                if snapshot.stamp != stamps(db)[0]:  # first: it must never vouch for too little
                    _write(self._folder() / _STAMP, stamps(db)[0])
                if removed or snapshot.through < last_assigned(db):
                    _add_units(_open(self._folder()), db, snapshot.through, removed)
        except IndexDamaged:
            self.rebuild(db)

    def rebuild(self, db: sqlite3.Connection) -> None:
        """Builds beside the old index, so that readers always have a whole one."""
        folder = self._root / uuid.uuid4().hex
        folder.mkdir(parents=True)
        try:
            _add_units(_prepared(tantivy.Index(_SCHEMA, str(folder))), db, 0)
        except ValueError as error:  # how tantivy reports a full disk
            shutil.rmtree(folder, ignore_errors=True)
            raise OSError(str(error)) from error
        _write(folder / _STAMP, stamps(db)[0])
        _write(self._root / _CURRENT, folder.name)
        for old in self._root.glob("[0-9a-f]" * 32):
            if old != folder:
                shutil.rmtree(old, ignore_errors=True)

    def is_intact(self) -> bool:
        """Whether each file matches its checksum. A missing or older index is yet to be built."""
        if not (self._root / _CURRENT).exists():
            return True
        with suppress(IndexDamaged, LookupError, TypeError), damage_reported():
            folder = self._folder()
            if folder.is_dir() and not (folder / _STAMP).exists():
                return True
            if os.access(folder, os.W_OK) and not self.snapshot():  # opening takes a lock file
                return False
            listed = json.loads((folder / "meta.json").read_bytes())["segments"]
            return all(_is_intact(path) for each in listed for path in _files_of(folder, each))
        return False

    def _folder(self) -> Path:
        return self._root / uuid.UUID((self._root / _CURRENT).read_text()).hex


def stamps(db: sqlite3.Connection) -> list[str]:
    """The latest first."""
    return str(setting(db, "word_stamps") or "").split(" ")


def new_stamp(db: sqlite3.Connection) -> None:
    """In each transaction that the index will follow."""
    set_setting(db, "word_stamps", " ".join([uuid.uuid4().hex, *stamps(db)][:_STAMPS_KEPT]))


def index_in_memory(db: sqlite3.Connection, after: int) -> Snapshot:
    """For a reader that finds the index behind and cannot take the lock."""
    index = _prepared(tantivy.Index(_SCHEMA))
    _add_units(index, db, after)
    index.reload()
    return _snapshot_of(index, last_assigned(db))


@contextmanager
def damage_reported() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise IndexDamaged from error
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # from Rust, and not importable
            raise IndexDamaged from error
        raise


def rarity(snapshots: list[Snapshot], terms: Collection[str]) -> dict[str, float]:
    searchers = [snapshot.searcher for snapshot in snapshots]
    total = sum(n for s in searchers for _, n in s.terms_with_prefix("kind", ""))
    found = {t: sum(max(s.doc_freq(f, t) for f in _FIELDS) for s in searchers) for t in terms}
    return {t: rarity_of(n, total) for t, n in found.items()}


def search(
    snapshot: Snapshot,
    weights: Mapping[str, float],
    kinds: Collection[str],
    allowed: NDArray[np.bool_] | None,
    limit: int,
) -> dict[int, float]:
    """Scores by unit number.

    Only a few hits count for each family and anchor. Those that are full are shut out of the next
    round.
    """
    searcher = snapshot.searcher
    clauses = [(Occur.Must, _any_of(weights)), *_of_kinds(searcher, kinds)]
    depth = 3 * limit
    if allowed is not None:
        members = np.flatnonzero(allowed)
        if len(members) <= _NARROW:
            clauses.append((Occur.Must, _one_of("number", members.tolist())))
        else:
            depth *= math.ceil(snapshot.through / len(members))
    scores: dict[int, float] = {}
    families: Counter[int] = Counter()
    anchors: Counter[int] = Counter()
    for _ in range(_ROUNDS):
        full = [
            (Occur.MustNot, _one_of(field, [key for key, n in counts.items() if n >= most]))
            for field, counts, most in (
                ("family", families, HITS_PER_FAMILY),
                ("anchor", anchors, HITS_PER_ANCHOR),
            )
            if counts
        ]
        hits = searcher.search(Query.boolean_query(clauses + full), depth, count=False).hits
        addresses = [address for _, address in hits]
        columns = (_values(searcher, name, addresses) for name in ("number", "family", "anchor"))
        # Variants tie. The last learnt wins, however the index happens to be cut into segments.
        rounded = [round(score, 3) for score, _ in hits]
        for score, number, family, anchor in sorted(zip(rounded, *columns, strict=True))[::-1]:
            if families[family] >= HITS_PER_FAMILY or anchors[anchor] >= HITS_PER_ANCHOR:
                continue
            if number in scores or not (allowed is None or allowed[min(number, len(allowed) - 1)]):
                continue
            scores[number] = score
            families[family] += 1
            anchors[anchor] += 1
            if len(scores) == limit:
                return scores
        if len(hits) < depth:
            break
        depth *= 2
    return scores


def _write(path: Path, text: str) -> None:
    (partial := path.with_suffix(".new")).write_text(text)
    partial.replace(path)


def _sizes_in(folder: Path) -> dict[str, int]:
    sizes = {}
    for path in folder.glob("[0-9a-f]*"):
        with suppress(FileNotFoundError):  # merged away
            sizes[str(path)] = path.stat().st_size
    return sizes


def _has_shrunk(sizes: Mapping[str, int]) -> bool:
    """The files are mapped, and a read past the end of one would kill the process with SIGBUS."""
    try:
        return any(os.path.getsize(path) < size for path, size in sizes.items())  # noqa: PTH202
    except FileNotFoundError:
        return True


def _files_of(folder: Path, segment: Mapping[str, Any]) -> Iterator[Path]:
    """A writer that was stopped leaves other files, half written, and among them its deletions."""
    stem, deletes = uuid.UUID(segment["segment_id"]).hex, segment["deletes"]
    yield from (path for path in folder.glob(f"{stem}.*") if path.suffix != ".del")
    if deletes and deletes["num_deleted_docs"]:
        yield folder / f"{stem}.{deletes['opstamp']}.del"


def _is_intact(path: Path) -> bool:
    """A segment file ends in a JSON footer with its CRC, the footer's length and a magic number."""
    content = path.read_bytes()
    footer_start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    try:
        return bool(
            json.loads(content[footer_start:-8])["crc"] == zlib.crc32(content[:footer_start])
        )
    except (ValueError, KeyError, TypeError):
        return False


def _any_of(weights: Mapping[str, float]) -> Query:
    # Queries are built from terms and never parsed, so a question cannot become syntax.
    return Query.boolean_query(
        [
            (Occur.Should, Query.boost_query(Query.term_query(_SCHEMA, f, t, "freq"), w * boost))
            for t, w in weights.items()
            for f, boost in _FIELDS.items()
        ]
    )


def _of_kinds(searcher: tantivy.Searcher, kinds: Collection[str]) -> list[tuple[Occur, Query]]:
    """By single terms, which a search can skip along. It would read all of a set's first."""
    held = [kind for kind, _ in searcher.terms_with_prefix("kind", "")]
    terms = {kind: Query.term_query(_SCHEMA, "kind", kind, "basic") for kind in (*held, *kinds)}
    if len(kinds) == 1:
        return [(Occur.Must, Query.const_score_query(terms[kind], 0.0)) for kind in kinds]
    return [(Occur.MustNot, terms[kind]) for kind in held if kind not in kinds]


def _one_of(field: str, values: list[int]) -> Query:
    return Query.const_score_query(Query.term_set_query(_SCHEMA, field, values), 0.0)


def _values(searcher: tantivy.Searcher, field: str, at: list[tantivy.DocAddress]) -> list[int]:
    return cast(list[int], searcher.fast_field_values(field, at))  # every entry has each


def _open(folder: Path) -> tantivy.Index:
    return _prepared(tantivy.Index.open(str(folder)))


def _prepared(index: tantivy.Index) -> tantivy.Index:
    index.config_reader("manual")
    return index


def _snapshot_of(index: tantivy.Index, expected: int, stamp: str = "") -> Snapshot:
    searcher = index.searcher()
    from_there = Query.range_query(
        _SCHEMA, "number", tantivy.FieldType.Integer, expected, use_inverted_index=True
    )
    for query in (from_there, Query.all_query()):
        for _, address in searcher.search(query, 1, count=False, order_by_field="number").hits:
            return Snapshot(searcher, _values(searcher, "number", [address])[0], stamp)
    return Snapshot(searcher, 0, stamp)


def _add_units(
    index: tantivy.Index, db: sqlite3.Connection, after: int, removed: Collection[int] = ()
) -> None:
    writer = index.writer(_WRITER_BYTES, 1)
    try:
        indexed = after
        if removed:  # or they would take the places of their families' other members
            writer.delete_documents_by_query(Query.term_set_query(_SCHEMA, "number", list(removed)))
            indexed = 0 if after in removed else after
        for number, unit in codec.select(db, "number > ?", after):
            if unit.title or unit.text:
                indexed = number
                document = _document(number, unit.anchor or unit.family, unit.family)
                document.add_text("kind", unit.kind)
                document.add_text("title", " ".join(terms_of(unit.title)))
                document.add_text("text", " ".join(terms_of(unit.text)))
                writer.add_document(document)
        if indexed < (last := last_assigned(db)):  # an empty entry, to record how far we came
            writer.add_document(_document(last, 0, 0))
        writer.commit()
    finally:
        writer.wait_merging_threads()


def _document(number: int, anchor: int, family: int) -> tantivy.Document:
    document = tantivy.Document()
    document.add_integer("number", number)
    document.add_integer("anchor", anchor % _GROUPS)
    document.add_integer("family", family % _GROUPS)
    return document
