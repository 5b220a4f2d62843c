"""Has the cluster drop the bytes of deleted documents.

A delete only marks a document. Its bytes go when its segment is merged, and not while a replica
might need to replay it: that is, until the shard's retention leases have moved past the delete,
which they do every 30 seconds.
"""

import logging
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from sitelore.errors import StoreError
from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.parts import Parts

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 120
_MERGE_SECONDS = 24 * 3600
_POLL_SECONDS = 1


def expunge(parts: Parts) -> None:
    """Does nothing unless some sweep's bytes are still there."""
    settings = parts.ledger.settings()
    if settings.expunged >= settings.sweeps or not parts.address.expunges:
        return
    log.info("Waiting for the cluster to let go of the deleted bytes, which takes half a minute.")
    indexes = "/" + ",".join(index.name for index in parts.indexes)
    request = parts.connection.request

    def shards() -> Iterator[tuple[tuple[str, str], Json]]:
        reply = request("GET", f"{indexes}/_stats/docs", level="shards")
        for name, index in reply["indices"].items():
            for number, copies in index["shards"].items():
                yield from (((name, number), copy) for copy in copies)

    deleted_by = {at: s["seq_no"]["max_seq_no"] for at, s in shards() if s["routing"]["primary"]}
    _wait(
        lambda: all(
            lease["retaining_seq_no"] > deleted_by.get(at, -1)
            for at, shard in shards()
            for lease in shard["retention_leases"]["leases"]
        )
    )
    request("POST", f"{indexes}/_flush", force=True)
    request(
        "POST", f"{indexes}/_forcemerge", only_expunge_deletes=True, request_timeout=_MERGE_SECONDS
    )
    # The old segments' files stay until no reader and no commit point refers to them.
    request("POST", f"{indexes}/_refresh")
    request("POST", f"{indexes}/_flush", force=True)
    parts.ledger.change_settings(lambda s: replace(s, expunged=max(s.expunged, settings.sweeps)))


def _wait(is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise StoreError(
                "the runs are gone, but the cluster keeps their bytes for a replica that is away; "
                "run `sitelore check` once the cluster is green"
            )
        time.sleep(_POLL_SECONDS)
