"""What commands and `Memory` ask of a store, whether it is opened here or behind a server."""

import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias

from sitelore.errors import Conflict, InvalidInput, NotFound
from sitelore.evidence import Citation, Item, Mark, Pack, Step
from sitelore.filters import Filter, read_outcome
from sitelore.limits import MAX_QUESTION_CHARS
from sitelore.methods.method import FAST, Choice, Progress, unwatched
from sitelore.search.lookup import Result
from sitelore.store.backend import Backend, Haystack
from sitelore.store.records import Labels, Note, Run, decode_body
from sitelore.trajectory import (
    Outcome,
    Record,
    State,
    Trajectory,
    parse_id,
    parse_outcome,
    parse_tags,
    parse_time,
    well_formed,
)

if TYPE_CHECKING:
    from sitelore.evidence import Advice
    from sitelore.formats.sources import Problem, Source
    from sitelore.memory.ingest import Added, AddReport

log = logging.getLogger(__name__)

Location: TypeAlias = str | os.PathLike[str]
Track: TypeAlias = Callable[[Sequence[Run]], Iterable[Run]]  # shows progress as it is iterated


@dataclass(frozen=True)
class Relabelling:
    """None keeps a label. "unknown", no tags and an empty site clear one."""

    outcome: str | None
    tags: tuple[str, ...] | None
    site: str | None

    @classmethod
    def of(
        cls, outcome: str | bool | None, tags: Iterable[str] | str | None, site: str | None
    ) -> Self:
        if outcome is None and tags is None and site is None:
            raise InvalidInput("there is nothing to set; give an outcome, tags or a site")
        return cls(
            None if outcome is None else read_outcome(outcome),
            None if tags is None else parse_tags(tags),
            None if site is None else well_formed(site).strip(),
        )

    def __call__(self, labels: Labels) -> Labels:
        return Labels(
            labels.outcome if self.outcome is None else parse_outcome(self.outcome),
            labels.tags if self.tags is None else self.tags,
            labels.site if self.site is None else self.site or None,
        )


@dataclass(frozen=True)
class Listed:
    """A run as a listing shows it."""

    id: str
    time: datetime
    outcome: Outcome | None
    states: int
    sites: tuple[str, ...]
    hosts: tuple[str, ...]
    tags: tuple[str, ...]
    goal: str


@dataclass(frozen=True)
class Loaded:
    trajectory: Trajectory  # as it was added, with its present labels
    screenshots: dict[int, Path]  # by state
    lost_screenshots: tuple[int, ...] = field(default=(), kw_only=True)  # a server lacked these

    def pointing_to(self, screenshots: Mapping[int, str | Path]) -> Trajectory:
        """The trajectory with other paths for the screenshots of these states."""
        states = (
            replace(state, screenshot=screenshots.get(index, state.screenshot))
            for index, state in enumerate(self.trajectory.states)
        )
        return replace(self.trajectory, states=tuple(states))


@dataclass(frozen=True)
class Stored(Loaded):
    run: Run


def listing(haystack: Haystack) -> list[Listed]:
    declared = haystack.declared_sites()

    def listed(run: Run) -> Listed:
        labels, sites, hosts = run.labels, run.sites(declared), run.web_hosts
        return Listed(
            run.id, run.time, labels.outcome, run.states, (*sites,), hosts, labels.tags, run.goal
        )

    return [listed(run) for run in haystack.runs()]


def load(backend: Backend, trajectory_id: str | int) -> Stored | None:
    """One short read, so that a walk over many runs holds up no `forget`."""
    with backend.read(Filter.of([trajectory_id])) as haystack:
        run = next(haystack.runs(), None)
        if run is None:
            return None
        body = haystack.body(run.id)
        paths = {i: path for i in run.screenshots if (path := haystack.screenshot(run.id, i))}
    labels = run.labels
    trajectory = replace(
        decode_body(run.id, body or b""),
        outcome=labels.outcome,
        tags=labels.tags,
        site=labels.site,
        time=run.time,
        _added=run.time,
    )
    return Stored(trajectory, paths, run)


class Service(Protocol):
    def ingest(
        self,
        sources: "Iterable[Source | Problem]",
        *,
        replace: bool = False,
        screenshots: bool = True,
        workers: int = 1,
        now: datetime | None = None,
    ) -> "Iterator[Added | Problem]":
        """One outcome for each source, in order. `now` dates the runs that have no time."""

    def embed(self, progress: Progress = unwatched) -> None:
        """Makes the vectors that `ingest` left to make."""

    def insert(
        self,
        trajectory: Trajectory,
        folder: Path | None,
        replace: bool,
        now: datetime | None = None,
    ) -> "Added":
        """With no `folder`, no path in the run is opened."""
        from sitelore.formats.sources import Problem, Source
        from sitelore.memory.ingest import Clash

        (outcome,) = self.ingest([Source(trajectory, "", folder)], replace=replace, now=now)
        if isinstance(outcome, Problem):
            raise (Conflict if isinstance(outcome, Clash) else InvalidInput)(outcome.cause)
        if outcome.unreadable_screenshots and folder:
            message = "%s: %d of its screenshots could not be read; relative paths start from %s."
            log.warning(message, trajectory.id, outcome.unreadable_screenshots, folder.absolute())
        self.embed()
        return outcome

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
        from sitelore.memory.ingest import AddReport

        sources = self.told_apart(sources)
        outcomes = self.ingest(sources, replace=replace, screenshots=screenshots, workers=workers)
        report = AddReport.of(outcomes)
        self.embed(progress)
        return report

    def told_apart(self, sources: "Iterable[Source | Problem]") -> "Iterator[Source | Problem]":
        """With other ids for the runs whose folders have the names of other runs."""
        from sitelore.memory.namesakes import told_apart

        return told_apart(
            sources, lambda id: next((r.time for r in self.runs(Filter.of(id))), None)
        )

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

    def advise(
        self, goal: str, page: State, budget: int, where: Filter, actions: Sequence[Step | str] = ()
    ) -> "Advice": ...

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

    def state(self, cited: Citation) -> State:
        states = self.get(cited.trajectory).states
        if not 0 <= cited.state < len(states):
            last = len(states) - 1
            raise NotFound(f"{cited.trajectory} has no state {cited.state}; its last is {last}")
        return states[cited.state]

    def label(self, where: Filter, change: Relabelling) -> list[str]: ...

    def forget(self, where: Filter, dry_run: bool, erase: bool = True) -> list[str]:
        """Without `erase`, the bytes stay on disk until the next `forget` or `reindex`."""

    def sites(self) -> dict[str, str]:
        """The site of each host that a run has visited or a user has named."""

    def declare_sites(self, names: Mapping[str, str | None]) -> None:
        """Names each host's site; None brings back the default."""

    def notes(self) -> list[Note]: ...

    def notes_only_on(self, where: Filter) -> list[Note]:
        """The notes on screens that these runs showed, and no others did."""

    def forget_with_notes(
        self, where: Filter, dry_run: bool, erase: bool
    ) -> tuple[list[str], list[Note]]:
        """The notes go first: later nothing would tell them, and the erasure would miss them."""
        notes = self.notes_only_on(where)
        if notes and not dry_run:
            self.remove_notes([note.id for note in notes])
        return self.forget(where, dry_run, erase), notes

    def put_note(self, note: Note) -> None: ...

    def remove_notes(self, ids: Collection[str]) -> list[str]:
        """Returns the ids of those that there were."""

    def mark(self, cited: Citation, kind: str | None, reason: str, author: str) -> Mark:
        """Marks the lesson that is so cited as wrong."""

    def marks(self, run: str | None = None) -> list[Mark]:
        """All of them, oldest first, each with its lesson as the store or one `run` teaches it."""

    def unmark(self, ids: Collection[str]) -> list[str]:
        """Returns the ids of those that there were."""

    def stats(self) -> dict[str, Any]: ...

    def reindex(self, track: Track = iter, progress: Progress = unwatched) -> None:
        """Derives the atlas again. If an embedder was named, makes every vector anew."""

    def check(self, track: Track = iter) -> list[str]: ...

    def close(self) -> None: ...


def not_found(ids: Sequence[str | int]) -> NotFound:
    names = ", ".join(map(str, ids[:5]))
    return NotFound(f"the store has no trajectory {names}; `sitelore list` shows the ids")


def checked(question: str, what: str = "question", may_be_blank: bool = False) -> str:
    if not isinstance(question, str) or not (question.strip() or may_be_blank):
        raise InvalidInput(f"the {what} is empty; put it in words")
    if len(question) > MAX_QUESTION_CHARS:
        raise InvalidInput(f"the {what} is over {MAX_QUESTION_CHARS:,} characters; shorten it")
    return well_formed(question)


def checked_run(given: Trajectory | Record) -> Trajectory:
    """Our own type is read back from its dictionary, so that it meets the same checks."""
    return Trajectory.from_dict(given.to_dict() if isinstance(given, Trajectory) else given)


def checked_note(note: Note) -> Note:
    return Note(
        id=parse_id(note.id),
        url=checked(note.url, "address", may_be_blank=True),
        title=checked(note.title, "title", may_be_blank=True),
        text=checked(note.text, "note"),
        author=checked(note.author, "author's name", may_be_blank=True),
        time=parse_time(note.time),
    )


def require_count(what: str, value: int, least: int, most: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InvalidInput(f"{what} is {value!r}; give a whole number of {least} or more")
    if most is not None and value > most:
        raise InvalidInput(f"{what} is over {most:,}; give a smaller one")
