"""The cluster store's read side: one snapshot, seen through one filter."""

import random
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path

from sitelore.filters import EVERYTHING, Filter
from sitelore.models.vectors import Vector, cosines
from sitelore.store.opensearch import selection
from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.documents import Commit, Settings, decode_run, decode_unit
from sitelore.store.opensearch.index import (
    all_of,
    batches,
    columns,
    one_of,
    pages,
    scan,
    unpacked,
    value,
)
from sitelore.store.opensearch.parts import Parts, Snapshot
from sitelore.store.opensearch.selection import Selection
from sitelore.store.opensearch.tallies import Tallies
from sitelore.store.records import UNITS_PER_GIST, Note, Run, Tally, Unit, Witness, key_of

_BATCH = 5000
_EXACT_UP_TO = 40_000  # distinct values; the most that the cluster allows


class OpenSearchHaystack:
    """Implements `Reading`. What is store-wide is read as it is now, outside the snapshot."""

    def __init__(self, parts: Parts, snapshot: Snapshot, where: Filter) -> None:
        self._parts = parts
        self._snapshot = snapshot
        self._where = where
        self._selection = Selection(snapshot.runs, where, self.declared_sites)
        self._tallies = Tallies(self._selection)
        self._loaded: dict[int, Unit] = {}

    def turn(self) -> AbstractContextManager[object]:
        return nullcontext()  # readers wait for the cluster, so more threads do more

    def edition(self) -> Hashable:
        # Whatever bears on a tally is in a run's document, and each write raises its `_seq_no`.
        aggs = {"writes": {"sum": {"field": "_seq_no"}}, "added": {"stats": {"field": "added"}}}
        found = self._snapshot.runs({"size": 0, "aggs": aggs})["aggregations"]
        runs = found["writes"]["value"], found["added"]["count"], found["added"]["max"]
        settings = self._settings
        return settings.id, settings.sweeps, runs, frozenset(settings.sites.items()), self._where

    def keep(self, name: str, value: bytes) -> None:
        """A cluster cannot tell cheaply what has changed since, so it keeps nothing."""

    def kept(self, name: str, kinds: Collection[str]) -> None:
        return None

    def runs(self) -> Iterator[Run]:
        if self._only is not None:
            return (commit.run for commit in self._only)
        body = {"query": self._selection.runs, "sort": ["added", "id"]} | columns("summary")
        return (decode_run(value(hit, "summary")) for hit in scan(self._snapshot.runs, body))

    def body(self, trajectory_id: str) -> bytes | None:
        if self._only is not None:
            return next((c.body for c in self._only if c.run.id == trajectory_id), None)
        hit = self._find(trajectory_id, {"_source": ["body"]})
        return unpacked(hit["_source"]["body"]) if hit else None

    def screenshot(self, trajectory_id: str, state: int) -> Path | None:
        if self._only is not None:
            run = next((c.run for c in self._only if c.run.id == trajectory_id), None)
        else:
            hit = self._find(trajectory_id, columns("summary"))
            run = decode_run(value(hit, "summary")) if hit else None
        name = run.screenshots.get(state) if run else None
        return self._parts.screenshots.path(name) if name else None

    def units(self, keys: Collection[int]) -> dict[int, Unit]:
        new = self._selection.units.among({key for key in keys if key not in self._loaded})
        for batch in batches(new, _BATCH):
            body = {"query": one_of("key", batch), "size": len(batch)} | columns("body")
            for hit in self._snapshot.units(body)["hits"]["hits"]:
                unit = decode_unit(value(hit, "body"))
                self._loaded[unit.key] = unit
        return {key: self._loaded[key] for key in keys if key in self._loaded}

    def anchored(self, kind: str, anchors: Collection[int], limit: int) -> list[Unit]:
        found = self._latest("anchor", [a for a in anchors if a], limit, {"term": {"kind": kind}})
        return list(self.units([key for keys in found.values() for key in keys]).values())

    def every(self, kind: str) -> Iterator[Unit]:
        members = self._selection.units
        body = {"query": all_of({"term": {"kind": kind}}, members.query)} | columns("key", "body")
        for hits in pages(self._snapshot.units, body):
            passing = members.among([value(hit, "key") for hit in hits])
            yield from (decode_unit(value(h, "body")) for h in hits if value(h, "key") in passing)

    def tallies(self, keys: Collection[int]) -> dict[int, list[Tally]]:
        return self._tallies.of(keys)

    def witnesses(self, keys: Collection[int]) -> dict[int, list[Witness]]:
        return self._tallies.witnesses(keys)

    def rarity(self, terms: Collection[str]) -> dict[str, float]:
        return selection.rarity(self._parts.units, terms)

    def match_words(
        self, weights: Mapping[str, float], limit: int, kinds: Collection[str]
    ) -> list[tuple[Unit, float]]:
        search, members = self._snapshot.units, self._selection.units
        return self._ranked(selection.best_by_words(search, members, weights, limit, kinds))

    def match_meaning(
        self, vector: Vector, words: Mapping[str, float], limit: int
    ) -> list[tuple[Unit, float]]:
        members, search = self._selection.gists, self._parts.gists.search
        among, lexical = all_of(self._embedded, members.query), selection.any_of(words, ["text"])
        nearest = dict(self._parts.meanings.nearest(search, vector, among, limit, lexical))
        passing = nearest if self._where == EVERYTHING else members.among(nearest)
        best = [gist for gist in nearest if gist in passing][:limit]
        scores: dict[int, float] = {}
        for gist, keys in self._latest("gists", best, UNITS_PER_GIST, {}).items():
            for key in keys:
                scores.setdefault(key, nearest[gist])
        return self._ranked(scores)

    def match_look(self, vector: Vector, limit: int) -> list[tuple[Unit, float]]:
        members = self._selection.units
        among = all_of(members.query)
        nearest = dict(self._parts.looks.nearest(self._snapshot.units, vector, among, limit))
        passing = members.among(nearest)
        return self._ranked(dict([pair for pair in nearest.items() if pair[0] in passing][:limit]))

    def similarities(self, gists: Collection[str], vector: Vector) -> dict[str, float]:
        found = self.vectors(gists)
        return dict(zip(found, cosines(list(found.values()), vector), strict=True))

    def vectors(self, gists: Collection[str]) -> dict[str, bytes]:
        by_key = {key_of(gist): gist for gist in gists}
        found = {}
        for batch in batches(by_key, _BATCH):
            body = {"query": all_of(self._embedded, one_of("key", batch)), "size": len(batch)}
            for hit in self._parts.gists.search(body | columns("key", "vector"))["hits"]["hits"]:
                found[by_key[value(hit, "key")]] = unpacked(value(hit, "vector"))
        return found

    def probe(self) -> bytes | None:
        return self._settings.probe

    def embedder(self) -> str | None:
        return self._settings.embedder

    def dimensions(self) -> int:
        return self._dimensions

    def counts(self) -> dict[str, int]:
        def distinct(field: str) -> Json:
            return {
                "distinct": {"cardinality": {"field": field, "precision_threshold": _EXACT_UP_TO}}
            }

        parts = self._parts
        kinds = {"kinds": {"terms": {"field": "kind", "size": 1000}, "aggs": distinct("anchor")}}
        counts: dict[str, int] = {}
        for kind in parts.units.search({"size": 0, "aggs": kinds})["aggregations"]["kinds"][
            "buckets"
        ]:
            counts[kind["key"]] = kind["doc_count"]
            counts[f"{kind['key']} anchors"] = kind["distinct"]["value"]
        screenshots = parts.runs.search({"size": 0, "aggs": distinct("screenshots")})
        sizes = parts.connection.request("GET", f"/{parts.address.name}.*/_stats/store")
        return counts | {
            "vectors": parts.gists.count_each([self._embedded])[0],
            "screenshots": screenshots["aggregations"]["distinct"]["value"],
            "bytes": sizes["_all"]["primaries"]["store"]["size_in_bytes"],
        }

    def unembedded(self, limit: int) -> list[str]:
        # In a random order, so that processes which embed at once seldom take the same texts.
        order = {"seed": random.getrandbits(31), "field": "key"}
        shuffled = {"query": self._waiting, "random_score": order, "boost_mode": "replace"}
        body = {
            "query": {"function_score": shuffled},
            "size": min(limit, _BATCH),
            "_source": ["gist"],
        }
        return [hit["_source"]["gist"] for hit in self._parts.gists.search(body)["hits"]["hits"]]

    def lag(self) -> int:
        return self._lag

    def memos(self, keys: Collection[str]) -> dict[str, bytes]:
        return self._memos(one_of("name", [key_of(key) for key in keys]))

    def memos_of(self, trajectory_id: str) -> dict[str, bytes]:
        if self._only is not None:
            lives = [commit.life for commit in self._only if commit.run.id == trajectory_id]
        else:
            hit = self._find(trajectory_id, columns("life"))
            lives = [value(hit, "life")] if hit else []
        return self._memos(one_of("life", lives))

    def notes(self) -> list[Note]:
        return self._notes

    @cached_property
    def _notes(self) -> list[Note]:
        return sorted(self._parts.ledger.notes(), key=lambda note: (note.time, note.id))

    def declared_sites(self) -> dict[str, str]:
        return self._settings.sites

    def atlas_version(self) -> int | None:
        return self._settings.atlas_version

    @cached_property
    def _settings(self) -> Settings:
        return self._parts.ledger.settings()

    @cached_property
    def _only(self) -> list[Commit] | None:
        """Where the filter is one id, its run. One document is consistent with no snapshot."""
        ids = self._where.ids
        if ids is None or len(ids) > 1 or self._where != Filter(ids):
            return None
        return list(self._parts.commits(ids).values())

    @cached_property
    def _dimensions(self) -> int:
        return vector_width(self._parts, self._settings)

    @cached_property
    def _lag(self) -> int:
        return self._parts.gists.count_each([self._waiting])[0]

    @property
    def _embedded(self) -> Json:
        return {"term": {"edition": self._settings.edition}}

    @property
    def _waiting(self) -> Json:
        return all_of(without=[self._embedded])

    def _find(self, trajectory_id: str, fields: Json) -> Json | None:
        query = all_of(self._selection.runs, {"term": {"id": trajectory_id}})
        return next(iter(self._snapshot.runs({"query": query} | fields)["hits"]["hits"]), None)

    def _latest(self, field: str, wanted: list[int], each: int, also: Json) -> dict[int, list[int]]:
        members = self._selection.units
        return selection.latest_with(self._snapshot.units, members, field, wanted, each, also)

    def _ranked(self, scores: dict[int, float]) -> list[tuple[Unit, float]]:
        hits = [(unit, scores[key]) for key, unit in self.units(scores).items()]
        return sorted(hits, key=lambda hit: (-hit[1], hit[0].key))

    def _memos(self, query: Json) -> dict[str, bytes]:
        hits = scan(self._parts.memos.search, {"query": query, "_source": ["record"]}, size=200)
        return {r["name"]: unpacked(r["value"]) for r in (hit["_source"]["record"] for hit in hits)}


def vector_width(parts: Parts, settings: Settings) -> int:
    """0 while the store has no vectors."""
    body = {"query": {"term": {"edition": settings.edition}}, "size": 1} | columns("vector")
    hits = parts.gists.search(body)["hits"]["hits"]
    return len(unpacked(value(hits[0], "vector"))) if hits else 0
