"""The runs and the units as they stood at one moment, held by the cluster as points in time."""

import threading
from contextlib import suppress

from sitelore.errors import StoreError
from sitelore.store.opensearch.connection import Json, ShardsLost, Trouble
from sitelore.store.opensearch.index import Index
from sitelore.store.opensearch.parts import Parts

_KEEP_ALIVE = "2m"  # after its last use; so long does a killed reader hold the cluster's resources


class Snapshot:
    """Taken at its first use, since many reads need none."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._points: dict[str, str] = {}
        self._sweeps: int | None = None
        self._mutex = threading.Lock()

    def runs(self, body: Json) -> Json:
        return self._search(self._parts.runs, body)

    def units(self, body: Json) -> Json:
        return self._search(self._parts.units, body)

    def close(self) -> None:
        points, self._points = list(self._points.values()), {}
        if points:
            with suppress(StoreError, Trouble):  # they expire
                self._parts.connection.send("DELETE", "/_search/point_in_time", {"pit_id": points})

    def _search(self, index: Index, body: Json) -> Json:
        def attempt() -> Json:
            with self._mutex:
                if not self._points:
                    self._take()
                point = {"id": self._points[index.name], "keep_alive": _KEEP_ALIVE}
            try:
                return index.search_once(body | {"pit": point})
            except ShardsLost:
                # A point in time is held by one copy of each shard, and goes with it, or expires.
                with self._mutex:
                    self.close()
                raise

        return self._parts.connection.patiently(attempt)

    def _take(self) -> None:
        """Units are written before their runs, and swept after them. So the runs are held first,
        and no sweep may begin between the two."""
        ledger = self._parts.ledger
        before = ledger.settings().sweeps
        if self._sweeps not in (None, before):
            raise StoreError("runs were removed while the cluster lost hold of a read; repeat it")
        try:
            for index in (self._parts.runs, self._parts.units):
                params = {"keep_alive": _KEEP_ALIVE, "allow_partial_pit_creation": False}
                reply = index.request("POST", "_search/point_in_time", None, **params)
                self._points[index.name] = reply["pit_id"]
            if ledger.settings().sweeps != before:
                raise Trouble("runs are being removed without a pause")
        except BaseException:
            self.close()
            raise
        self._sweeps = before
