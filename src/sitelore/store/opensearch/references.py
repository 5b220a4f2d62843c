"""Finds which units, gists or screenshots some run names. OpenSearch has no joins."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.index import Search, all_of, batches

K = TypeVar("K", int, str)

_BATCH = 5000
_RUNS_PER_ROUND = 1000  # on each shard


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
