"""Nearest vectors. The cluster picks a shortlist, which is then scored exactly here.

With the k-NN plugin, its graph picks. Without it, gists are picked by the words that they share
with the question, and screenshots, which have no words, by a scan of their vectors' signs.
"""

import numpy as np

from sitelore.models.vectors import Vector, cosines, quantise, stack
from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.index import Index, Search, all_of, columns, unpacked, value

_SHORTLIST = 5  # times the number wanted
_LEAST_BY_WORDS = 1000  # words say less about a cosine than a graph or signs do
_LONGEST = 10_000
_AGREEING_SIGNS = """
BytesRef held = doc['signs'].value;
int agreeing = 0;
for (int i = 0; i < held.length; i++) {
    agreeing += 8 - Integer.bitCount((held.bytes[held.offset + i] ^ (int) params.signs[i]) & 255);
}
return agreeing;
"""


class Neighbours:
    """The vectors of one index."""

    def __init__(self, index: Index, has_graph: bool, may_search_graph: bool) -> None:
        self._index = index
        self._has_graph = has_graph
        self._searches_graph = has_graph and may_search_graph
        self._mapped: set[int] = set()

    def fields(self, vector: bytes) -> Json:
        """What a document needs to be found by this vector."""
        if not self._has_graph:
            return {"vector": vector}
        self._map(len(vector))
        # The plugin refuses a vector with no direction, such as a blank screenshot has.
        point = stack([vector])[0].tolist() if any(vector) else None
        return {"vector": vector, _graph_field(len(vector)): point}

    def nearest(
        self, search: Search, vector: Vector, among: Json, limit: int, words: Json | None = None
    ) -> list[tuple[int, float]]:
        """The shortlist's keys with their cosines, best first."""
        size = min(_SHORTLIST * limit, _LONGEST)
        if self._searches_graph:
            query = self._by_graph(search, vector, among, size)
        elif words:
            query, size = {"bool": {"must": words, "filter": among}}, max(size, _LEAST_BY_WORDS)
        else:
            query = _by_signs(vector, among)
        body = {"query": query, "size": size, "sort": ["_score", "key"]} | columns("key", "vector")
        hits = search(body)["hits"]["hits"]
        found = {value(hit, "key"): unpacked(value(hit, "vector")) for hit in hits}
        scores = zip(found, cosines(list(found.values()), vector), strict=True)
        return sorted(scores, key=lambda pair: (-pair[1], pair[0]))

    def _by_graph(self, search: Search, vector: Vector, among: Json, size: int) -> Json:
        field, point = _graph_field(len(vector)), stack([quantise(vector)])[0].tolist()
        # The field is mapped with its first vector, and a query of an unmapped one is an error.
        any_point = {"query": {"exists": {"field": field}}, "size": 1} | columns("key")
        if not (any(point) and search(any_point)["hits"]["hits"]):
            return {"match_none": {}}
        return {"knn": {field: {"vector": point, "k": size, "filter": among}}}

    def _map(self, width: int) -> None:
        if width not in self._mapped:
            method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
            kind = {"type": "knn_vector", "dimension": width, "data_type": "byte", "method": method}
            self._index.request("PUT", "_mapping", {"properties": {_graph_field(width): kind}})
            self._mapped.add(width)


def signs(vector: bytes) -> bytes:
    return np.packbits(stack([vector])[0] > 0).tobytes()


def _by_signs(vector: Vector, among: Json) -> Json:
    script = {"source": _AGREEING_SIGNS, "params": {"signs": list(signs(quantise(vector)))}}
    signed = all_of(among, {"exists": {"field": "signs"}})
    return {"script_score": {"query": signed, "script": script}}


def _graph_field(width: int) -> str:
    """A field's width is fixed, and a store may change its embedder."""
    return f"point_{width}"
