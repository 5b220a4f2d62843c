"""Which runs, units and gists pass a filter."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from sitelore.filters import EVERYTHING, Filter
from sitelore.sites import site_key
from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.index import Search, all_of, one_of
from sitelore.store.opensearch.references import named
from sitelore.store.records import key_of
from sitelore.store.rules import milliseconds

# A filter with no more keys than this goes into each query. A wider one sifts the hits.
_NARROW = 20_000
_NARROW_RUNS = 2000  # on each shard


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
