"""The store's indexes. Each is reached through an alias, NAME.runs and so on."""

from sitelore.errors import StoreError
from sitelore.store.opensearch.connection import Connection, Json, Refusal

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
