"""The store's indexes, each behind an alias (NAME.runs): whole reads and writes, or errors."""

import base64
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import Enum
from functools import partial
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import msgspec

from sitelore.errors import StoreError
from sitelore.store.opensearch.connection import Connection, Json, Refusal, ShardsLost, Trouble

T = TypeVar("T")
Search: TypeAlias = Callable[[Json], Json]

_BULK_BYTES = 8_000_000
_GET_BATCH = 500
_PAGE = 1000

FORMAT = 1

_NUMBER = {"type": "long"}
_KEYWORD = {"type": "keyword"}
_COLUMN = {"type": "binary", "doc_values": True}
_BYTES = {"type": "binary"}
_RECORD = {"type": "object", "enabled": False}
# Terms come analysed, by the code that analyses questions.
_TERMS = {"type": "text", "analyzer": "whitespace", "index_options": "freqs"}

# Tags, hosts and site names are held by their keys, since a keyword's length is limited.
_VISIT = {
    "units": _NUMBER | {"copy_to": "units"},
    "first_units": _NUMBER,
    "site": _NUMBER,
    "names": _NUMBER,
    "default_name": _NUMBER,
    "unlabelled_host": _NUMBER,
    "moment": {"type": "double"},
    "time": _NUMBER,
    "succeeded": _NUMBER,
    "failed": _NUMBER,
}
MAPPINGS: dict[str, Json] = {
    "ledger": {"key": _KEYWORD, "kind": _KEYWORD, "beat": _NUMBER, "record": _RECORD},
    "runs": {
        "id": _KEYWORD,
        "life": _KEYWORD,
        "added": _NUMBER,
        "time": _NUMBER,
        "moment": {"type": "double"},
        "outcome": _KEYWORD,
        "tags": _NUMBER,
        "units": _NUMBER,
        "gists": _NUMBER,
        "screenshots": _KEYWORD,
        "visits": {"type": "nested", "properties": _VISIT},
        "summary": _COLUMN,
        "sightings": _COLUMN,
        "body": _BYTES,
    },
    "units": {
        "key": _NUMBER,
        "kind": _KEYWORD,
        "anchor": _NUMBER,
        "family": _NUMBER,
        "group": _NUMBER,
        "learnt": _NUMBER,
        "gists": _NUMBER,
        "title": _TERMS,
        "text": _TERMS,
        "body": _COLUMN,
        "vector": _COLUMN,
        "signs": _COLUMN,
    },
    "gists": {
        "key": _NUMBER,
        "gist": _KEYWORD | {"index": False, "doc_values": False},
        "text": _TERMS,
        "edition": _KEYWORD,
        "vector": _COLUMN,
    },
    "memos": {"key": _NUMBER, "name": _NUMBER, "life": _KEYWORD, "record": _RECORD},
    "screenshots": {"key": _KEYWORD, "content": _BYTES},
}
DERIVED = ("units", "gists")


class Version(NamedTuple):
    if_seq_no: int
    if_primary_term: int

    @classmethod
    def of(cls, document: Json) -> "Version":
        return cls(document["_seq_no"], document["_primary_term"])


class Write(NamedTuple):
    action: Literal["index", "create", "update", "delete"]
    id: str | int
    document: Json | None = None
    version: Version | None = None  # write only over this one


class Outcome(Enum):
    DONE = 200
    MISSING = 404
    CONFLICT = 409  # also what a repeated write meets, if the first one's reply was lost


class Index:
    def __init__(self, connection: Connection, name: str) -> None:
        self.name = name
        self._connection = connection

    def request(self, method: str, endpoint: str, body: Json | None = None, **params: Any) -> Json:
        return self._connection.request(method, f"/{self.name}/{endpoint}", body, **params)

    def refresh(self) -> None:
        self.request("POST", "_refresh")

    def search(self, body: Json) -> Json:
        return self._connection.patiently(lambda: self.search_once(body))

    def search_once(self, body: Json) -> Json:
        """Searches the point in time that the body names, else what was last refreshed."""
        path = "/_search" if "pit" in body else f"/{self.name}/_search"
        params: Json = {"allow_partial_search_results": False}
        if "_score" in body.get("sort", ()):  # a score must not depend on its shard
            params["search_type"] = "dfs_query_then_fetch"
        body = {"track_total_hits": False} | body
        return self._complete(self._connection.send("POST", path, body, **params))

    def count_each(self, queries: Sequence[Json]) -> list[int]:
        bodies = ({"query": query, "size": 0, "track_total_hits": True} for query in queries)
        lines = b"".join(_lines({}, body) for body in bodies)

        def attempt() -> list[int]:
            replies = self._connection.send("POST", f"/{self.name}/_msearch", lines)["responses"]
            return [self._complete(reply)["hits"]["total"]["value"] for reply in replies]

        return self._connection.patiently(attempt) if queries else []

    def get(self, ids: Iterable[str | int], **params: Any) -> dict[str, Json]:
        """The documents that exist, by id, as they are now: no refresh is waited for."""

        def attempt(batch: list[str]) -> list[Json]:
            reply = self._connection.send("POST", f"/{self.name}/_mget", {"ids": batch}, **params)
            for error in (each["error"] for each in reply["docs"] if "error" in each):
                is_gone = error.get("type") == "index_not_found_exception"
                raise self._connection.failure(404 if is_gone else 503, error)
            return [document for document in reply["docs"] if document["found"]]

        found: list[Json] = []
        for batch in batches(map(str, ids), _GET_BATCH):
            found += self._connection.patiently(partial(attempt, batch))
        return {document["_id"]: document for document in found}

    def write(self, writes: Iterable[Write], refresh: bool = True) -> list[Outcome]:
        """Each write is on every live copy of its shard when this returns. Ids must differ."""
        outcomes: list[Outcome] = []
        batch: list[bytes] = []
        size = 0
        for lines in map(_encoded, writes):
            if batch and size + len(lines) > _BULK_BYTES:
                outcomes += self._bulk(batch, refresh)
                batch, size = [], 0
            batch.append(lines)
            size += len(lines)
        return outcomes + self._bulk(batch, refresh) if batch else outcomes

    def delete(self, ids: Iterable[str | int]) -> list[Outcome]:
        return self.write(Write("delete", each) for each in ids)

    def _bulk(self, writes: list[bytes], refresh: bool) -> list[Outcome]:
        """A bulk request can fail in part. Only that part is sent again."""
        outcomes: dict[int, Outcome] = {}
        # With require_alias, a deleted index is an error, and is not made anew with no mapping.
        params = {"refresh": refresh, "require_alias": True}

        def attempt() -> None:
            waiting = [n for n in range(len(writes)) if n not in outcomes]
            body = b"".join(writes[n] for n in waiting)
            reply = self._connection.send("POST", f"/{self.name}/_bulk", body, **params)
            failures = []
            for n, item in zip(waiting, reply["items"], strict=True):
                (result,) = item.values()
                if outcome := _outcome(result):
                    outcomes[n] = outcome
                else:
                    failures.append(self._connection.failure(result["status"], result["error"]))
            if failures:
                raise min(failures, key=lambda failure: isinstance(failure, Trouble))

        self._connection.patiently(attempt)
        return [outcomes[n] for n in range(len(writes))]

    def _complete(self, reply: Json) -> Json:
        if "error" in reply:
            raise self._connection.failure(reply["status"], reply["error"])
        shards = reply["_shards"]
        if shards["successful"] < shards["total"]:
            raise ShardsLost(f"{shards['successful']} of {shards['total']} shards answered")
        if reply["timed_out"]:
            raise Trouble("a search timed out")
        return reply


def pages(search: Search, body: Json, size: int = _PAGE) -> Iterator[list[Json]]:
    """Every hit. The sort must set all hits apart, as the default does."""
    body = {"sort": ["key"], "size": size} | body
    while hits := search(body)["hits"]["hits"]:
        yield hits
        if len(hits) < size:
            return
        body = body | {"search_after": hits[-1]["sort"]}


def scan(search: Search, body: Json, size: int = _PAGE) -> Iterator[Json]:
    return (hit for hits in pages(search, body, size) for hit in hits)


def columns(*names: str) -> Json:
    """Asks for these fields alone, which spares the cluster from unpacking whole documents."""
    return {"stored_fields": "_none_", "docvalue_fields": names}


def value(hit: Json, name: str) -> Any:
    return hit["fields"][name][0]


def unpacked(text: str) -> bytes:
    """A binary field. From a column it comes without its padding."""
    return base64.b64decode(text + "==")


def one_of(field: str, values: Collection[int] | Collection[str]) -> Json:
    return {"terms": {field: sorted(values)}}


def all_of(*clauses: Json | None, without: Iterable[Json] = ()) -> Json:
    return {"bool": {"filter": [c for c in clauses if c], "must_not": list(without)}}


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _outcome(result: Json) -> Outcome | None:
    kind = result.get("error", {}).get("type")
    if kind == "version_conflict_engine_exception":
        return Outcome.CONFLICT
    if kind == "document_missing_exception" or result.get("result") == "not_found":
        return Outcome.MISSING
    return None if "error" in result else Outcome.DONE


def _encoded(write: Write) -> bytes:
    target = {"_id": str(write.id)} | (write.version._asdict() if write.version else {})
    return _lines({write.action: target}, *([] if write.document is None else [write.document]))


def _lines(*objects: Json) -> bytes:
    return b"".join(msgspec.json.encode(each) + b"\n" for each in objects)


def find_indexes(connection: Connection) -> dict[str, Json]:
    """What each of the store's indexes says of itself, by role. Refuses a newer format."""
    address = connection.address
    reply = connection.request("GET", f"/{address.name}.*/_mapping", filter_path="*.mappings._meta")
    described = (each.get("mappings", {}) for each in reply.values() if isinstance(each, dict))
    found = [ours for each in described if (ours := each.get("_meta", {}).get("sitelore"))]
    if (newest := max((each["format"] for each in found), default=0)) > FORMAT:
        raise StoreError(
            f"the store at {address} has format {newest}, and this sitelore reads up to {FORMAT}; "
            "upgrade sitelore"
        )
    return {each["role"]: each for each in found}


def create_index(connection: Connection, role: str) -> None:
    """Others may be creating it too."""
    wants_knn = role in DERIVED and connection.address.uses_knn
    for has_knn in (True, False) if wants_knn else (False,):
        try:
            path = f"/{connection.address.name}.{role}-{FORMAT}"
            connection.request("PUT", path, _definition(connection, role, has_knn))
        except Refusal as refusal:
            # Trying the setting finds the plugin with no right to read the cluster's state.
            if has_knn and "unknown setting [index.knn]" in str(refusal):
                continue
            if refusal.kind != "resource_already_exists_exception":
                raise
        return


def _definition(connection: Connection, role: str, has_knn: bool) -> Json:
    address = connection.address
    settings: Json = {
        "number_of_shards": 1 if role == "ledger" else address.shards,
        "replication.type": "DOCUMENT",  # only then does a refresh reach the replicas at once
        "max_terms_count": 1 << 20,
        "merge.policy.expunge_deletes_allowed": 0,
    }
    if address.replicas is None:
        settings["auto_expand_replicas"] = "0-1"
    else:
        settings["number_of_replicas"] = address.replicas
    if has_knn:
        settings["knn"] = True
    return {
        "aliases": {f"{address.name}.{role}": {}},
        "settings": {"index": settings},
        "mappings": {
            "_meta": {"sitelore": {"format": FORMAT, "role": role, "has_graph": has_knn}},
            "dynamic": "strict",
            "properties": MAPPINGS[role],
        },
    }
