"""A store in an OpenSearch cluster, shared by any number of processes that keep no state.

OpenSearch has no transactions, so a run is one document: its record, labels, body and sightings.
What runs share (units, gists, screenshots) is written before it, and counts only while the
document of some run names it.
"""

from sitelore.store.opensearch.backend import OpenSearchBackend

__all__ = ["OpenSearchBackend"]
