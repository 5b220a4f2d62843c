"""Which runs, units and gists pass a filter, and searches that page on until enough hits have."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

from sitelore.filters import EVERYTHING, Filter
from sitelore.sites import site_key
from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.index import Index, Search, all_of, batches, columns, one_of, value
from sitelore.store.records import HITS_PER_ANCHOR, HITS_PER_FAMILY, key_of, milliseconds, rarity_of

K = TypeVar("K", int, str)

_BATCH = 5000
_RUNS_PER_ROUND = 1000  # on each shard

# A filter with no more keys than this goes into each query. A wider one sifts the hits.
_NARROW = 20_000
_NARROW_RUNS = 2000  # on each shard

_FIELDS = ("title", "text")
_MOST_TERMS = 400  # a query may have 1,024 clauses
_LARGEST_PAGE = 10_000
_ROUNDS = 8
_LATEST_FIRST = [{"learnt": "desc"}, "key"]


def named(search_runs: Search, field: str, keys: Iterable[K], among: Json | None = None) -> set[K]:
    """Those of the keys that are in this field of some run.

    A common key may be in every run. So a round stops early, and the next asks only for the rest.
    """
    found: set[K] = set()
    for wanted in batches(sorted(keys), _BATCH):
        while wanted:
            terms: Json = {"field": field, "include": wanted, "size": len(wanted)}
            if isinstance(wanted[0], str):  # spares the cluster from numbering all of its names
                terms["execution_hint"] = "map"
            reply = search_runs(
                {
                    "query": all_of(among, {"terms": {field: wanted}}),
                    "size": 0,
                    "terminate_after": _RUNS_PER_ROUND,
                    "aggs": {"keys": {"terms": terms}},
                }
            )
            found.update(bucket["key"] for bucket in reply["aggregations"]["keys"]["buckets"])
            wanted = [k for k in wanted if k not in found] if reply.get("terminated_early") else []
    return found


def all_named(search_runs: Search, field: str) -> Iterator[list[Any]]:
    """Every key in this field of any run, in batches."""
    composite: Json = {"size": _BATCH, "sources": [{"key": {"terms": {"field": field}}}]}
    while True:
        reply = search_runs({"size": 0, "aggs": {"keys": {"composite": composite}}})
        if not (buckets := reply["aggregations"]["keys"]["buckets"]):
            return
        yield [bucket["key"]["key"] for bucket in buckets]
        composite["after"] = buckets[-1]["key"]


class Selection:
    def __init__(
        self, search_runs: Search, where: Filter, declared: Callable[[], Mapping[str, str]]
    ) -> None:
        self.search_runs = search_runs
        self.where = where
        self.declared = declared
        self.units = Members(self, "units")
        self.gists = Members(self, "gists")

    @cached_property
    def runs(self) -> Json:
        """The query for them."""
        where = self.where
        span = {"gte": where.since, "lte": where.until}
        times = {bound: milliseconds(time) for bound, time in span.items() if time}
        return all_of(
            *({"term": {"tags": key_of(tag)}} for tag in where.tags),
            None if where.ids is None else one_of("id", where.ids),
            {"term": {"outcome": where.outcome}} if where.outcome else None,
            {"range": {"time": times}} if times else None,
            {"nested": {"path": "visits", "query": self.visits}} if self.visits else None,
        )

    @cached_property
    def visits(self) -> Json | None:
        """The query for visits to the filter's site: `rules.site_name`, in the cluster's terms."""
        if not (site := self.where.site):
            return None
        declared = self.declared()
        named_so = [key_of(host) for host, name in declared.items() if site_key(name) == site]
        renamed = one_of("visits.unlabelled_host", [key_of(host) for host in declared])
        ways = [
            {"term": {"visits.names": key_of(site)}},
            one_of("visits.unlabelled_host", named_so),
            all_of({"term": {"visits.default_name": key_of(site)}}, without=[renamed]),
        ]
        return {"bool": {"should": ways}}


class Members:
    """The units, or the gists, that the selected runs name.

    Even with no filter there is something to leave out: what an unfinished insert has written.
    """

    def __init__(self, selection: Selection, field: str) -> None:
        self._selection = selection
        self._field = field
        self._verdicts: dict[int, bool] = {}

    @cached_property
    def query(self) -> Json | None:
        """Narrows a search of their index to them; None where they are too many to list."""
        return None if self._all is None else one_of("key", self._all)

    def admit(self, keys: Iterable[int]) -> None:
        """Keys that were read in a selected run, which saves asking about them."""
        self._verdicts.update(dict.fromkeys(keys, True))

    def among(self, keys: Collection[int]) -> set[int]:
        if self._all is not None:
            return self._all.intersection(keys)
        new = {key for key in keys if key not in self._verdicts}
        found = named(self._selection.search_runs, self._field, new, self._selection.runs)
        self._verdicts.update((key, key in found) for key in new)
        return {key for key in keys if self._verdicts[key]}

    @cached_property
    def _all(self) -> set[int] | None:
        if self._selection.where == EVERYTHING:
            return None
        reply = self._selection.search_runs(
            {
                "query": self._selection.runs,
                "size": 0,
                "terminate_after": _NARROW_RUNS,
                "aggs": {"keys": {"terms": {"field": self._field, "size": _NARROW}}},
            }
        )
        keys = reply["aggregations"]["keys"]
        if reply.get("terminated_early") or keys["sum_other_doc_count"]:
            return None
        return {bucket["key"] for bucket in keys["buckets"]}


def any_of(weights: Mapping[str, float], fields: Collection[str] = _FIELDS) -> Json:
    """Queries are built from terms and never parsed, so a question cannot become syntax."""
    heaviest = sorted(weights, key=lambda term: -weights[term])[:_MOST_TERMS]
    clauses = [{"term": {f: {"value": t, "boost": weights[t]}}} for t in heaviest for f in fields]
    return {"bool": {"should": clauses}} if clauses else {"match_none": {}}


def rarity(units: Index, terms: Collection[str]) -> dict[str, float]:
    has_words = {"bool": {"should": [{"exists": {"field": field}} for field in _FIELDS]}}
    queries = [{"term": {field: term}} for term in terms for field in _FIELDS]
    total, *counts = units.count_each([has_words, *queries])
    found = map(max, counts[::2], counts[1::2])
    return {term: rarity_of(n, max(total, n)) for term, n in zip(terms, found, strict=True)}


def best_by_words(
    search: Search,
    members: Members,
    weights: Mapping[str, float],
    limit: int,
    kinds: Collection[str],
) -> dict[int, float]:
    """Scores by key. A family or an anchor that is full is shut out of the next round."""
    quotas = {"family": HITS_PER_FAMILY, "group": HITS_PER_ANCHOR}
    taken: dict[str, Counter[int]] = {field: Counter() for field in quotas}
    scores: dict[int, float] = {}
    body = {"sort": ["_score", *_LATEST_FIRST]} | columns("key", *quotas)
    size = 3 * limit
    for _ in range(_ROUNDS):
        full = (one_of(f, [k for k, n in taken[f].items() if n >= quotas[f]]) for f in quotas)
        among = all_of(members.query, one_of("kind", kinds), without=full)
        query = {"bool": {"must": any_of(weights), "filter": among}}
        size = min(size, _LARGEST_PAGE)
        hits = search(body | {"query": query, "size": size})["hits"]["hits"]
        passing = members.among([value(hit, "key") for hit in hits])
        for hit in hits:
            key, groups = value(hit, "key"), {field: value(hit, field) for field in quotas}
            if key in passing and all(taken[f][group] < quotas[f] for f, group in groups.items()):
                scores[key] = round(hit["sort"][0], 3)
                if len(scores) == limit:
                    return scores
                for field, group in groups.items():
                    taken[field][group] += 1
        if not hits or len(hits) < size:
            break
        body["search_after"], size = hits[-1]["sort"], 3 * size
    return scores


def latest_with(
    search: Search, members: Members, field: str, wanted: Collection[int], each: int, also: Json
) -> dict[int, list[int]]:
    """For each wanted value of the field, the keys of the last units learnt that have it."""
    found: dict[int, list[int]] = {one: [] for one in wanted}
    body = {"sort": _LATEST_FIRST} | columns("key", field)
    size = max(2 * each * len(found), 100)
    while lacking := [one for one, keys in found.items() if len(keys) < each]:
        query = all_of(one_of(field, lacking), also, members.query)
        size = min(size, _LARGEST_PAGE)
        hits = search(body | {"query": query, "size": size})["hits"]["hits"]
        passing = members.among([value(hit, "key") for hit in hits])
        for hit in (hit for hit in hits if value(hit, "key") in passing):
            for one in hit["fields"][field]:
                if one in found and len(found[one]) < each:
                    found[one].append(value(hit, "key"))
        if len(hits) < size:
            break
        body["search_after"], size = hits[-1]["sort"], 2 * size
    return found
