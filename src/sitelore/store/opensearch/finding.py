"""Searches of the units that go on, page by page, until enough hits have passed the filter."""

from collections import Counter
from collections.abc import Collection, Mapping

from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.index import Index, Search, all_of, columns, one_of, value
from sitelore.store.opensearch.selection import Members
from sitelore.store.rules import HITS_PER_ANCHOR, HITS_PER_FAMILY, rarity_of

_FIELDS = ("title", "text")
_MOST_TERMS = 400  # a query may have 1,024 clauses
_LARGEST_PAGE = 10_000
_ROUNDS = 8
_LATEST_FIRST = [{"learnt": "desc"}, "key"]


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
    search: Search, members: Members, weights: Mapping[str, float], limit: int
) -> dict[int, float]:
    """Scores by key. A family or an anchor that is full is shut out of the next round."""
    quotas = {"family": HITS_PER_FAMILY, "group": HITS_PER_ANCHOR}
    taken: dict[str, Counter[int]] = {field: Counter() for field in quotas}
    scores: dict[int, float] = {}
    body = {"sort": ["_score", *_LATEST_FIRST]} | columns("key", *quotas)
    size = 3 * limit
    for _ in range(_ROUNDS):
        full = (one_of(f, [k for k, n in taken[f].items() if n >= quotas[f]]) for f in quotas)
        query = {"bool": {"must": any_of(weights), "filter": all_of(members.query, without=full)}}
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
