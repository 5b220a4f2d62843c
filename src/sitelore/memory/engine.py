"""Every operation on a store. `Memory` offers the public ones, and the command line all.

The modules that write are imported on first use: a query should not wait for them to load.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from sitelore.atlas.facts import ATLAS_VERSION, Change, Layout, Part, Pitfall, Route
from sitelore.errors import InvalidInput, NotFound
from sitelore.evidence import Pack
from sitelore.filters import EVERYTHING, UNKNOWN_OUTCOME, Filter
from sitelore.memory.answering import answer, checked
from sitelore.memory.stored import Stored, load
from sitelore.memory.vectors import Vectors
from sitelore.methods.fast import fast
from sitelore.methods.method import Method
from sitelore.search.lookup import Result, look_up
from sitelore.sites import site_of
from sitelore.store.backend import Backend, Haystack
from sitelore.store.embedded import EmbeddedBackend
from sitelore.store.records import Labels, Run
from sitelore.trajectory import Record, Trajectory

log = logging.getLogger(__name__)

Track: TypeAlias = Callable[[Sequence[Run]], Iterable[Run]]  # shows progress as it is iterated

_COUNTED = {
    "screens": f"{Layout.kind()} anchors",
    "sections": Part.kind(),
    "changes": Change.kind(),
    "workflows": Route.kind(),
    "pitfalls": Pitfall.kind(),
    "screenshots": "screenshots",
    "vectors": "vectors",
}


class Engine:
    def __init__(self, store: Path, *, create: bool, embedder: str | None = None) -> None:
        self.backend: Backend = EmbeddedBackend(store, create)
        self.vectors = Vectors(self.backend, embedder)
        try:
            self._bring_atlas_up_to_date()
        except BaseException:
            self.close()
            raise

    def insert(self, given: Trajectory | Record, folder: Path, replace: bool) -> bool:
        from sitelore.memory.adding import add_one

        # Our own type is read back from its dictionary, so that it meets the same checks.
        record = given.to_dict() if isinstance(given, Trajectory) else given
        trajectory = Trajectory.from_dict(record)
        self.vectors.adopt()
        is_new = add_one(self.backend, trajectory, folder, replace)
        self.vectors.catch_up()
        return is_new

    def query(
        self,
        question: str,
        image: Path | bytes | None,
        budget: int,
        screenshots: int,
        where: Filter,
        method: Method = fast,
    ) -> Pack:
        with self.backend.read(where) as haystack:
            return answer(haystack, self.vectors, method, question, image, budget, screenshots)

    def search(self, text: str, limit: int, where: Filter) -> list[Result]:
        with self.backend.read(where) as haystack:
            embed = partial(self.vectors.embed_question, haystack)
            return look_up(haystack, checked(text), embed, limit)

    def runs(self, where: Filter) -> list[tuple[Run, list[str]]]:
        """Each run with the names of its sites."""
        with self.backend.read(where) as haystack:
            return _with_sites(haystack)

    def ids(self, where: Filter) -> list[str]:
        """The ids that pass. An id that is named but unknown is a mistake, and stops the work."""
        if where.ids:
            known = {run.id for run in self._runs(Filter(ids=where.ids))}
            if unknown := where.ids - known:
                raise _not_found(sorted(unknown))
        return [run.id for run in self._runs(where)]

    def load(self, trajectory_id: str | int) -> Stored:
        if stored := load(self.backend, trajectory_id):
            return stored
        raise _not_found([trajectory_id])

    def get(self, trajectory_id: str | int) -> Trajectory:
        """With its labels, its time and its screenshots as the store has them."""
        stored = self.load(trajectory_id)
        return stored.pointing_to(stored.screenshots)

    def label(self, where: Filter, change: Callable[[Labels], Labels]) -> list[str]:
        if where == EVERYTHING:
            raise InvalidInput("name the runs to label, by id")
        ids = self.ids(where)
        self.backend.relabel(ids, change)
        return ids

    def forget(self, where: Filter, dry_run: bool) -> list[str]:
        if where == EVERYTHING:
            raise InvalidInput("name the runs to forget, by id or by a filter")
        ids = self.ids(where)
        return ids if dry_run else self.backend.forget(where)

    def stats(self) -> dict[str, Any]:
        with self.backend.read(EVERYTHING) as haystack:
            runs, counts = _with_sites(haystack), haystack.counts()
            return {
                "trajectories": len(runs),
                "states": sum(run.states for run, _ in runs),
                "outcomes": dict(Counter(run.labels.outcome or UNKNOWN_OUTCOME for run, _ in runs)),
                "sites": dict(Counter(site for _, sites in runs for site in sites).most_common()),
                **{name: counts.get(key, 0) for name, key in _COUNTED.items()},
                "vectors_waiting": self.vectors.waiting(haystack),
                "embedder": haystack.embedder(),
                "bytes": counts["bytes"],
            }

    def reindex(self, track: Track = iter) -> None:
        from sitelore.memory.upkeep import reindex

        reindex(self.backend, track(self._runs(EVERYTHING)))

    def check(self, track: Track = iter) -> list[str]:
        from sitelore.memory.upkeep import check

        return check(self.backend, track(self._runs(EVERYTHING)))

    def close(self) -> None:
        self.backend.close()

    def _runs(self, where: Filter) -> list[Run]:
        with self.backend.read(where) as haystack:
            return list(haystack.runs())

    def _bring_atlas_up_to_date(self) -> None:
        with self.backend.read(EVERYTHING) as haystack:
            version = haystack.atlas_version()
        if version != ATLAS_VERSION:
            if version is not None:
                log.warning("Rebuilding the atlas for this version of sitelore, once.")
            self.reindex()


def _with_sites(haystack: Haystack) -> list[tuple[Run, list[str]]]:
    declared = haystack.declared_sites()

    def sites(run: Run) -> list[str]:
        hosts = [host for host in run.hosts if host] or [""]
        return list(dict.fromkeys(run.labels.site or site_of(host, declared) for host in hosts))

    return [(run, sites(run)) for run in haystack.runs()]


def _not_found(ids: Sequence[str | int]) -> NotFound:
    names = ", ".join(map(str, ids[:5]))
    return NotFound(f"the store has no trajectory {names}; `sitelore list` shows the ids")
