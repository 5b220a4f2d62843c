"""The store's small records: its settings, people's notes, and debts."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from sitelore.errors import StoreError
from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.documents import document_id
from sitelore.store.opensearch.index import Index, Outcome, Version, Write, scan
from sitelore.store.records import Note

T = TypeVar("T")

_SETTINGS = "settings"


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
