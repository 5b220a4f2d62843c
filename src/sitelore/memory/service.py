"""What commands and `Memory` ask of a store, whether it is opened here or behind a server."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from sitelore.errors import NotFound
from sitelore.evidence import Item, Pack
from sitelore.filters import Filter
from sitelore.memory.labels import Relabelling
from sitelore.memory.stored import Listed, Loaded
from sitelore.methods.method import Progress, unwatched
from sitelore.methods.registry import FAST, Choice
from sitelore.search.lookup import Result
from sitelore.store.records import Note, Run
from sitelore.trajectory import State, Trajectory

if TYPE_CHECKING:
    from sitelore.advice import Advice
    from sitelore.formats.files import Problem, Source
    from sitelore.memory.adding import Added, AddReport

Location: TypeAlias = str | os.PathLike[str]
Track: TypeAlias = Callable[[Sequence[Run]], Iterable[Run]]  # shows progress as it is iterated


class Service(Protocol):
    def insert(
        self,
        trajectory: Trajectory,
        folder: Path | None,
        replace: bool,
        now: datetime | None = None,
    ) -> "Added":
        """With no `folder`, no path in the run is opened. `now` dates a run that has no time."""

    def add(
        self,
        sources: "Iterable[Source | Problem]",
        *,
        replace: bool = False,
        screenshots: bool = True,
        workers: int = 1,
        progress: Progress = unwatched,
    ) -> "AddReport":
        """Goes on past bad runs, and reports them. `progress` is that of the embedding."""

    def query(
        self,
        question: str,
        image: Path | bytes | None,
        budget: int | None,
        screenshots: int | None,
        where: Filter,
        choice: Choice = FAST,
    ) -> Pack:
        """With no `budget` or number of `screenshots`, the method's own."""

    def advise(self, goal: str, page: State, budget: int, where: Filter) -> "Advice": ...

    def explore(self, tool: str, arguments: Mapping[str, Any], where: Filter) -> list[Item]:
        """Runs one of the read-only tools."""

    def search(self, text: str, limit: int, where: Filter) -> list[Result]: ...

    def runbook(self, where: Filter) -> dict[str, str]:
        """Markdown pages by their relative paths."""

    def runs(self, where: Filter) -> list[Listed]:
        """In the order in which they were added."""

    def ids(self, where: Filter) -> list[str]:
        """The ids that pass. An id that is named but unknown is a mistake, and stops the work."""
        if where.ids:
            known = {run.id for run in self.runs(Filter(ids=where.ids))}
            if unknown := where.ids - known:
                raise not_found(sorted(unknown))
        return [run.id for run in self.runs(where)]

    def load(self, trajectory_id: str | int) -> Loaded: ...

    def get(self, trajectory_id: str | int) -> Trajectory:
        """With its labels, its time and its screenshots as the store has them."""
        loaded = self.load(trajectory_id)
        return loaded.pointing_to(loaded.screenshots)

    def label(self, where: Filter, change: Relabelling) -> list[str]: ...

    def forget(self, where: Filter, dry_run: bool) -> list[str]: ...

    def sites(self) -> dict[str, str]:
        """The site of each host that a run has visited or a user has named."""

    def declare_sites(self, names: Mapping[str, str | None]) -> None:
        """Names each host's site; None brings back the default."""

    def notes(self) -> list[Note]: ...

    def put_note(self, note: Note) -> None: ...

    def remove_notes(self, ids: Collection[str]) -> list[str]:
        """Returns the ids of those that there were."""

    def stats(self) -> dict[str, Any]: ...

    def reindex(self, track: Track = iter, progress: Progress = unwatched) -> None:
        """Derives the atlas again. If an embedder was named, makes every vector anew."""

    def check(self, track: Track = iter) -> list[str]: ...

    def close(self) -> None: ...


def not_found(ids: Sequence[str | int]) -> NotFound:
    names = ", ".join(map(str, ids[:5]))
    return NotFound(f"the store has no trajectory {names}; `sitelore list` shows the ids")
