"""The cluster store's write side."""

import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from msgspec.structs import replace as changed

from sitelore.errors import StoreError
from sitelore.filters import Filter
from sitelore.store.backend import Reading
from sitelore.store.opensearch import commits
from sitelore.store.opensearch.commits import expunge, look_for_strays, sweep
from sitelore.store.opensearch.connection import Address, Connection
from sitelore.store.opensearch.documents import Settings, decode_unit
from sitelore.store.opensearch.haystack import OpenSearchHaystack, vector_width
from sitelore.store.opensearch.index import Write, batches, columns, one_of, value
from sitelore.store.opensearch.parts import Parts, Snapshot, Turn
from sitelore.store.opensearch.selection import all_named, named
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
)
from sitelore.store.screenshots import is_name_of

_REINDEX = "run `sitelore reindex`"

_FORGET_BATCH = 200  # writers get their turn between batches


def find_faults(parts: Parts) -> list[str]:
    """Whatever seems lost is looked up among the runs again, as a `forget` may be under way."""
    search = parts.runs.search
    units = gists = 0
    for keys in all_named(search, "units"):
        units += len(named(search, "units", set(keys) - set(_readable_units(parts, keys))))
    for keys in all_named(search, "gists"):
        held = map(int, parts.gists.get(keys, _source=False))
        gists += len(named(search, "gists", set(keys) - set(held)))
    counts = {"units are missing or cannot be read": units, "texts to embed are missing": gists}
    faults = [f"{count:,} {fault}; {_REINDEX}" for fault, count in counts.items() if count]
    return [*faults, *_screenshot_faults(parts)]


def _readable_units(parts: Parts, keys: list[int]) -> Iterator[int]:
    for found in parts.units.get(keys, _source_includes="body").values():
        try:
            yield decode_unit(found["_source"].get("body", "")).key
        except StoreError:
            continue


def _screenshot_faults(parts: Parts) -> Iterator[str]:
    for name in (name for names in all_named(parts.runs.search, "screenshots") for name in names):
        if not is_name_of(name, parts.screenshots.read(name) or b""):
            body = {"query": one_of("screenshots", [name]), "size": 1, "sort": ["id"]}
            for hit in parts.runs.search(body | columns("id"))["hits"]["hits"]:
                yield (
                    f"screenshot {name} of {value(hit, 'id')} is missing or damaged; "
                    "forget the run and add it again"
                )


class OpenSearchBackend:
    """Implements `Backend`."""

    def __init__(self, url: str, create: bool) -> None:
        self._connection = Connection(Address.parse(url))
        try:
            self._parts = Parts(self._connection, create)
        except BaseException:
            self.close()
            raise
        self._ledger = self._parts.ledger

    @contextmanager
    def read(self, where: Filter) -> Iterator[Reading]:
        with closing(Snapshot(self._parts)) as snapshot:
            yield OpenSearchHaystack(self._parts, snapshot, where)

    def put(self, entries: Sequence[Entry], replace: bool) -> list[Verdict]:
        insertion = commits.Insertion(self._parts, entries, replace)
        self._parts.turns.write(insertion.carry_out)
        if insertion.left_debts:
            sweep(self._parts)
        return insertion.verdicts

    def relabel(self, ids: Collection[str], change: Callable[[Labels], Labels]) -> None:
        commits.relabel(self._parts, ids, change)

    def declare_sites(self, names: Mapping[str, str | None]) -> None:
        def declare(settings: Settings) -> Settings:
            sites = {host: name for host, name in {**settings.sites, **names}.items() if name}
            return changed(settings, sites=sites)

        self._ledger.change_settings(declare)

    def put_memos(self, trajectory_id: str, values: Mapping[str, bytes]) -> None:
        def write(_: Turn) -> None:  # in a turn, so that a `forget` meanwhile sweeps them too
            for commit in self._parts.commits([trajectory_id], with_bodies=False).values():
                self._parts.memos.write(_memo(commit.life, *pair) for pair in values.items())

        self._parts.turns.write(write)

    def put_note(self, note: Note) -> None:
        self._ledger.put_note(note)

    def remove_notes(self, ids: Collection[str]) -> list[str]:
        return self._ledger.remove_notes(ids)

    def screenshot_named(self, name: str) -> Path | None:
        # This machine may have a copy of one that has been forgotten on another.
        if not named(self._parts.runs.search, "screenshots", [name]):
            return None
        path = self._parts.screenshots.path(name)
        return path if path.is_file() else None

    def forget(self, where: Filter, erase: bool = True) -> list[str]:
        with self.read(where) as haystack:
            ids = [run.id for run in haystack.runs()]
        for batch in batches(ids, _FORGET_BATCH):
            commits.remove(self._parts, batch)
            sweep(self._parts)
        if not ids:  # this may be the repeat of a `forget` that was killed
            sweep(self._parts)
        if erase:
            expunge(self._parts)
        return ids

    def renewal(self) -> AbstractContextManager[object]:
        return nullcontext()

    def rederive(self, derived: Sequence[tuple[Run, Derived]]) -> None:
        self._parts.turns.write(partial(commits.rederive, self._parts, derived))

    def rebuild(self, atlas_version: int) -> None:
        look_for_strays(self._parts)
        sweep(self._parts)
        self._ledger.change_settings(lambda held: changed(held, atlas_version=atlas_version))
        expunge(self._parts)

    def choose_embedder(self, name: str, drop_vectors: bool) -> None:
        def choose(settings: Settings) -> Settings:
            if not drop_vectors:
                if settings.embedder == name:
                    return settings
                if vector_width(self._parts, settings):
                    require_embedder(settings.embedder, name)
            # A new edition voids every vector at once, and any that is still on its way.
            return changed(settings, embedder=name, edition=uuid.uuid4().hex, probe=None)

        self._ledger.change_settings(choose)

    def put_vectors(
        self, embedder: str, vectors: Mapping[str, bytes], probe: bytes | None = None
    ) -> None:
        def vouch(settings: Settings) -> Settings:
            require_embedder(settings.embedder, embedder)
            if not (settings.probe and vector_width(self._parts, settings)):
                return changed(settings, probe=probe)
            if probe:
                require_same_model(embedder, settings.probe, probe)
            return settings

        edition = {"edition": self._ledger.change_settings(vouch).edition}
        fields = self._parts.meanings.fields
        # An update brings back no gist that was forgotten. One that meets a conflict waits on.
        self._parts.gists.write(
            Write("update", key_of(gist), {"doc": fields(vector) | edition, "detect_noop": False})
            for gist, vector in vectors.items()
        )

    def check(self) -> list[str]:
        faults = find_faults(self._parts)
        try:
            sweep(self._parts)
            expunge(self._parts)
        except StoreError as error:
            faults.append(f"a `forget` is unfinished: {error}")
        return faults

    def close(self) -> None:
        self._connection.close()


def _memo(life: str, name: str, content: bytes) -> Write:
    key, record = key_of(life, name), {"name": name, "value": content}
    return Write("index", key, {"key": key, "name": key_of(name), "life": life, "record": record})
