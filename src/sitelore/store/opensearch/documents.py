"""Runs, units and gists as documents, and the ledger of small records: settings, notes, debts."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any, Self, TypeVar

import msgspec
import zstandard
from msgspec import Struct

from sitelore.errors import StoreError
from sitelore.filters import UNKNOWN_OUTCOME
from sitelore.models.text import terms
from sitelore.sites import default_site, site_key
from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.index import Index, Outcome, Version, Write, scan, unpacked
from sitelore.store.records import (
    Derived,
    Note,
    Run,
    Sighting,
    Unit,
    key_of,
    milliseconds,
    moment_of,
)

T = TypeVar("T")

_SETTINGS = "settings"


class Commit(Struct, frozen=True):
    """A run's document. Writing it makes the run visible, whole."""

    run: Run
    life: str  # new each time the run is added: tells a writer its own write, and owns the memos
    added: int  # nanoseconds since 1970
    body: bytes
    sightings: list[Sighting]
    gists: set[int]
    version: Version | None = None  # of the document that this was read from, or is to replace

    @classmethod
    def read(cls, document: Json) -> Self:
        source = document["_source"]
        return cls(
            decode_run(source["summary"]),
            source["life"],
            source["added"],
            unpacked(source.get("body", "")),
            decode_sightings(source["sightings"]),
            set(source["gists"]),
            Version.of(document),
        )

    @property
    def units(self) -> set[int]:
        return {seen.unit for seen in self.sightings}

    def write(self) -> Write:
        run = self.run
        time = milliseconds(run.time)
        moment = float(moment_of(time, run.id))  # rounded, as an aggregation would round it
        by_host: dict[str, list[Sighting]] = defaultdict(list, {host: [] for host in run.hosts})
        for seen in self.sightings:
            by_host[seen.host].append(seen)
        shared = {
            "time": time,
            "moment": moment,
            "succeeded": int(run.labels.outcome == "success"),
            "failed": int(run.labels.outcome == "failure"),
        }
        document = {
            "id": run.id,
            "life": self.life,
            "added": self.added,
            "time": time,
            "moment": moment,
            "outcome": run.labels.outcome or UNKNOWN_OUTCOME,
            "tags": [key_of(tag) for tag in run.labels.tags],
            "gists": self.gists,
            "screenshots": set(run.screenshots.values()),
            "visits": [shared | _visit(h, run.labels.site, seen) for h, seen in by_host.items()],
            "summary": msgspec.json.encode(run),
            "sightings": msgspec.msgpack.encode(self.sightings),
            "body": self.body,
        }
        key = document_id(run.id)
        return Write("index" if self.version else "create", key, document, self.version)


def document_id(text: str) -> str:
    """An id of ours may be longer than OpenSearch allows."""
    return hashlib.sha256(text.encode()).hexdigest()


def gists_of(derived: Derived) -> dict[int, str]:
    return {key_of(gist): gist for unit in derived.units for gist in unit.gists}


def unit_document(unit: Unit, learnt: int) -> Json:
    return {
        "key": unit.key,
        "kind": unit.kind,
        "anchor": unit.anchor,
        "family": unit.family,
        "group": unit.anchor or unit.family,
        "learnt": learnt,
        "gists": [key_of(gist) for gist in unit.gists],
        "title": " ".join(terms(unit.title)) or None,
        "text": " ".join(terms(unit.text)) or None,
        "body": encode_unit(unit),
    }


def gist_write(key: int, gist: str) -> Write:
    """Keeps any vector that is there. It is written even so, for only that proves it durable."""
    document = {"key": key, "gist": gist, "text": " ".join(terms(gist))}
    return Write("update", key, {"doc": document, "doc_as_upsert": True, "detect_noop": False})


def encode_unit(unit: Unit) -> bytes:
    return zstandard.compress(msgspec.msgpack.encode(unit))


def decode_unit(text: str) -> Unit:
    try:
        return msgspec.msgpack.decode(zstandard.decompress(unpacked(text)), type=Unit)
    except (zstandard.ZstdError, ValueError) as error:
        raise StoreError("the store's atlas is damaged; run `sitelore reindex`") from error


def decode_run(text: str) -> Run:
    try:
        return msgspec.json.decode(unpacked(text), type=Run)
    except ValueError as error:
        raise StoreError("a run's document is damaged; restore a snapshot") from error


def decode_sightings(text: str) -> list[Sighting]:
    try:
        return msgspec.msgpack.decode(unpacked(text), type=list[Sighting])
    except ValueError as error:
        raise StoreError("a run's document is damaged; restore a snapshot") from error


def _visit(host: str, label: str | None, sightings: list[Sighting]) -> Json:
    """What a run saw on one host. Names given with `sitelore site` apply only at query time."""
    names = [host, host.removeprefix("www."), *([site_key(label)] if label else [])]
    return {
        "units": [seen.unit for seen in sightings],
        "first_units": [seen.unit for seen in sightings if seen.state == 0],
        "site": key_of(label or default_site(host)),
        "names": set(map(key_of, names)),
        "default_name": None if label else key_of(site_key(default_site(host))),
        "unlabelled_host": None if label else key_of(host),
    }


class Settings(Struct, frozen=True):
    id: str
    screenshots: str | None  # None for the cluster itself
    atlas_version: int | None = None
    embedder: str | None = None
    edition: str = "first"  # a vector counts only if it is of this edition
    probe: bytes | None = None
    sites: dict[str, str] = {}
    sweeps: int = 0
    expunged: int = 0  # of the sweeps


class Debt(Struct, frozen=True):
    """What a write may leave with no run to name it. It is recorded first, so no kill loses it."""

    units: set[int] = set()
    gists: set[int] = set()
    screenshots: set[str] = set()
    lives: set[str] = set()

    def __bool__(self) -> bool:
        return any(msgspec.structs.astuple(self))

    def __or__(self, other: "Debt") -> "Debt":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Debt(*(ours | theirs for ours, theirs in pairs))


class Ledger:
    def __init__(self, index: Index) -> None:
        self.index = index

    def find_settings(self) -> Settings | None:
        found = self.index.get([_SETTINGS]).get(_SETTINGS)
        return _record(found, Settings) if found else None

    def settings(self) -> Settings:
        return _record(self._settings_document(), Settings)

    def begin(self, settings: Settings) -> Settings:
        """Returns the settings of whoever was first."""
        self.index.write([Write("create", _SETTINGS, _document(_SETTINGS, _SETTINGS, settings))])
        return self.settings()

    def change_settings(self, change: Callable[[Settings], Settings]) -> Settings:
        while True:
            found = self._settings_document()
            before = _record(found, Settings)
            if (after := change(before)) == before:
                return after
            document = _document(_SETTINGS, _SETTINGS, after)
            write = Write("index", _SETTINGS, document, Version.of(found))
            if self.index.write([write], refresh=False) == [Outcome.DONE]:
                return after

    def notes(self) -> list[Note]:
        return [_record(hit, Note) for hit in self._every("note")]

    def put_note(self, note: Note) -> None:
        key = document_id(note.id)
        self.index.write([Write("index", key, _document(key, "note", note))])

    def remove_notes(self, ids: Collection[str]) -> list[str]:
        by_key = {document_id(each): each for each in ids}
        found = self.index.get(by_key, _source=False)  # a repeated delete could not tell
        self.index.delete(found)
        return [by_key[key] for key in found]

    def owe(self, key: str, debt: Debt) -> None:
        self.index.write([Write("index", key, _document(key, "debt", debt))], refresh=False)

    def debts(self) -> Iterator[tuple[str, Debt]]:
        self.index.refresh()
        return ((hit["_id"], _record(hit, Debt)) for hit in self._every("debt", page=20))

    def settle(self, keys: Collection[str]) -> None:
        self.index.write((Write("delete", key) for key in keys), refresh=False)

    def _every(self, kind: str, page: int = 1000) -> Iterator[Json]:
        return scan(self.index.search, {"query": {"term": {"kind": kind}}}, page)

    def _settings_document(self) -> Json:
        if found := self.index.get([_SETTINGS]).get(_SETTINGS):
            return found
        raise StoreError(f"{self.index.name} has lost the store's settings; restore a snapshot")


def _document(key: str, kind: str, record: Any) -> Json:
    return {"key": key, "kind": kind, "record": record}


def _record(document: Json, kind: type[T]) -> T:
    try:
        return msgspec.convert(document["_source"]["record"], kind)
    except (KeyError, msgspec.ValidationError) as error:
        raise StoreError(
            f"document {document['_id']} of {document['_index']} is damaged; restore a snapshot"
        ) from error
