"""Every operation on a store that this process has opened.

What a plain query does not need is imported on first use, so that it does not wait for it.
"""

import logging
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitelore.atlas.facts import ATLAS_VERSION, Change, Part, Pitfall, Workflow, from_unit
from sitelore.atlas.sitemap import site_map
from sitelore.errors import InvalidInput, StoreError
from sitelore.evidence import ITEM_END, Citation, Item, Mark, Pack, Step, Usage, preface
from sitelore.filters import EVERYTHING, UNKNOWN_OUTCOME, Filter
from sitelore.limits import check_lines
from sitelore.memory.marks import NOTE_PREFIX, vetted
from sitelore.memory.service import (
    Listed,
    Location,
    Relabelling,
    Service,
    Stored,
    Track,
    checked,
    checked_note,
    checked_run,
    listing,
    load,
    not_found,
    require_count,
)
from sitelore.memory.vectors import Vectors
from sitelore.methods.method import FAST, Built, Choice, Method, Progress, Request, unwatched
from sitelore.models.images import read_screenshot
from sitelore.models.text import text_tokens
from sitelore.pack.build import pack_tokens
from sitelore.search.lookup import MAX_HITS, Result, look_up
from sitelore.sites import site_of
from sitelore.store.backend import Reading
from sitelore.store.open import open_backend
from sitelore.store.records import Note, Run
from sitelore.trajectory import State, Trajectory, well_formed

if TYPE_CHECKING:
    from sitelore.evidence import Advice
    from sitelore.formats.sources import Problem, Source
    from sitelore.memory.ingest import Added, AddReport

_MAX_BUDGET = 10**9  # any more means the same, and might not fit an engine's integers

log = logging.getLogger(__name__)

_COUNTED = {
    "sections": Part.kind(),
    "changes": Change.kind(),
    "pitfalls": Pitfall.kind(),
    "screenshots": "screenshots",
    "vectors": "vectors",
}


def answer(
    haystack: Reading,
    vectors: Vectors,
    method: Method[Any],
    question: str,
    image: Path | bytes | None,
    budget: int | None,
    screenshots: int | None,
) -> Pack:
    started = time.perf_counter()
    budget = method.default_budget if budget is None else budget
    screenshots = method.default_screenshots if screenshots is None else screenshots
    question = checked(question, may_be_blank=image is not None)
    require_count("the budget", budget, least=1)
    require_count("the number of screenshots", screenshots, least=0)
    picture = None if image is None else read_screenshot(image)
    budget -= text_tokens(ITEM_END)  # as context, the last item has one too
    room = min(budget, _MAX_BUDGET) - _tokens(vectors.warnings(haystack), [])
    embed = partial(vectors.embed_question, haystack)
    found = method.query(haystack, Request(question, picture, max(room, 1), screenshots, embed))
    warnings = (*found.warnings, *vectors.warnings(haystack))  # the model may have failed just now
    items = list(found.items)
    while items and (tokens := _tokens(warnings, items)) > budget:
        items.pop()
    return Pack(
        question=question,
        items=tuple(items),
        tokens=tokens if items else 0,
        warnings=warnings,
        usage=replace(found.usage, seconds=time.perf_counter() - started),
        failure=found.failure,
        details=found.details,
        confidence=found.confidence,
    )


def _tokens(warnings: Sequence[str], items: Sequence[Item]) -> int:
    """Warnings are printed, so they count."""
    above = [Item(kind="warning", text=text, citations=()) for text in preface(warnings)]
    return pack_tokens([*above, *items])


class Engine(Service):
    """`may_spawn` allows worker processes. Each imports `__main__`, so a library never does."""

    def __init__(
        self, store: Location, *, create: bool, embedder: str | None = None, may_spawn: bool = False
    ) -> None:
        self._may_spawn = may_spawn
        self.backend = open_backend(store, create)
        self.vectors = Vectors(self.backend, embedder)
        try:
            self._bring_atlas_up_to_date()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self, where: Filter) -> Iterator[Reading]:
        """For all that tells of lessons or notes: the backend's own has the wrong lessons too."""
        with self.backend.read(where) as haystack:
            yield vetted(haystack)

    def ingest(
        self,
        sources: "Iterable[Source | Problem]",
        *,
        replace: bool = False,
        screenshots: bool = True,
        workers: int = 1,
        now: datetime | None = None,
    ) -> "Iterator[Added | Problem]":
        from sitelore.memory.ingest import ingest
        from sitelore.memory.marking import with_carried_marks

        self.vectors.adopt()
        store = partial(
            ingest, self.backend, replace=replace, screenshots=screenshots, workers=workers, now=now
        )
        return with_carried_marks(self.backend, sources, store)

    def add(self, sources: "Iterable[Source | Problem]", **arguments: Any) -> "AddReport":
        report = super().add(sources, **arguments)
        self._draw_the_map()
        return report

    def embed(self, progress: Progress = unwatched) -> None:
        self.vectors.catch_up(progress)

    def estimate(self, choice: Choice, where: Filter) -> Usage:
        return choice.make().estimate(self.backend, where)

    def build(self, choice: Choice, where: Filter, progress: Progress = unwatched) -> Built:
        return choice.make().build(self.backend, where, progress)

    def query(
        self,
        question: str,
        image: Path | bytes | None,
        budget: int | None,
        screenshots: int | None,
        where: Filter,
        choice: Choice = FAST,
    ) -> Pack:
        method = choice.make()
        with self.read(where) as haystack:
            return answer(haystack, self.vectors, method, question, image, budget, screenshots)

    def advise(
        self, goal: str, page: State, budget: int, where: Filter, actions: Sequence[Step | str] = ()
    ) -> "Advice":
        from sitelore.methods.advice import advise

        require_count("the budget", budget, least=1)
        (page,) = checked_run(Trajectory("page", [page])).states
        check_lines(page.text)
        with self.read(where) as haystack:
            embed = partial(self.vectors.embed_question, haystack)
            goal = checked(goal, "goal", may_be_blank=goal == "")
            return advise(haystack, embed, goal, page, actions, budget)

    def explore(self, tool: str, arguments: Mapping[str, Any], where: Filter) -> list[Item]:
        from sitelore.methods.tools import run_tool

        with self.read(where) as haystack:
            embed = partial(self.vectors.embed_question, haystack)
            return run_tool(haystack, embed, tool, arguments)

    def runbook(self, where: Filter) -> dict[str, str]:
        from sitelore.pack.runbook import runbook

        with self.read(where) as haystack:
            return runbook(haystack)

    def search(self, text: str, limit: int, where: Filter) -> list[Result]:
        require_count("the limit", limit, least=1, most=MAX_HITS)
        with self.read(where) as haystack:
            embed = partial(self.vectors.embed_question, haystack)
            return look_up(haystack, checked(text), embed, limit)

    def runs(self, where: Filter) -> list[Listed]:
        with self.backend.read(where) as haystack:
            return listing(haystack)

    def load(self, trajectory_id: str | int) -> Stored:
        if stored := load(self.backend, trajectory_id):
            return stored
        raise not_found([trajectory_id])

    def label(self, where: Filter, change: Relabelling) -> list[str]:
        if where == EVERYTHING:
            raise InvalidInput("name the runs to label, by id")
        ids = self.ids(where)
        self.backend.relabel(ids, change)
        return ids

    def forget(self, where: Filter, dry_run: bool, erase: bool = True) -> list[str]:
        ids = self._to_forget(where)
        return ids if dry_run else self.backend.forget(where, erase)

    def sites(self) -> dict[str, str]:
        with self.backend.read(EVERYTHING) as haystack:
            declared = haystack.declared_sites()
            seen = {host for run in haystack.runs() for host in run.web_hosts}
        return {host: site_of(host, declared) for host in sorted({*seen, *declared})}

    def declare_sites(self, names: Mapping[str, str | None]) -> None:
        self.backend.declare_sites(names)

    def notes(self) -> list[Note]:
        with self.read(EVERYTHING) as haystack:
            return haystack.notes()

    def notes_only_on(self, where: Filter) -> list[Note]:
        from sitelore.memory.upkeep import notes_only_on

        return notes_only_on(self.backend, self._to_forget(where))

    def put_note(self, note: Note) -> None:
        self.backend.put_note(checked_note(note))

    def remove_notes(self, ids: Collection[str]) -> list[str]:
        return self.backend.remove_notes(ids)

    def mark(self, cited: Citation, kind: str | None, reason: str, author: str) -> Mark:
        from sitelore.memory.marking import mark

        return mark(self.backend, cited, kind, reason, author)

    def marks(self, run: str | None = None) -> list[Mark]:
        from sitelore.memory.marking import marks

        return marks(self.backend, Filter.of(run))

    def unmark(self, ids: Collection[str]) -> list[str]:
        removed = self.backend.remove_notes([NOTE_PREFIX + well_formed(each) for each in ids])
        return [each.removeprefix(NOTE_PREFIX) for each in removed]

    def stats(self) -> dict[str, Any]:
        with self.backend.read(EVERYTHING) as haystack:
            runs, counts, sitemap = listing(haystack), haystack.counts(), site_map(haystack)
            routes = {from_unit(unit, Workflow).route for unit in haystack.every(Workflow.kind())}
            return {
                "trajectories": len(runs),
                "states": sum(run.states for run in runs),
                "outcomes": dict(Counter(run.outcome or UNKNOWN_OUTCOME for run in runs)),
                "sites": dict(Counter(site for run in runs for site in run.sites).most_common()),
                "screens": sum(len(sitemap.screens(site)) for site in sitemap.sites),
                **{name: counts.get(key, 0) for name, key in _COUNTED.items()},
                "workflows": len(routes - {0}),
                "vectors_waiting": self.vectors.waiting(haystack),
                "embedder": haystack.embedder(),
                "bytes": counts["bytes"],
            }

    def reindex(self, track: Track = iter, progress: Progress = unwatched) -> None:
        self.vectors.try_out()
        self.rederive(track)
        self.vectors.renew(progress)

    def rederive(self, track: Track = iter) -> None:
        from sitelore.memory.upkeep import reindex

        runs = self._runs(EVERYTHING)
        reindex(self.backend, track(runs), self.workers_for(runs))
        self._draw_the_map()

    def workers_for(self, runs: Iterable[Run]) -> int:
        from sitelore.memory.ingest import workers_for_runs

        return workers_for_runs(runs) if self._may_spawn else 1

    def check(self, track: Track = iter) -> list[str]:
        from sitelore.memory.upkeep import check

        return check(self.backend, track(self._runs(EVERYTHING)))

    def close(self) -> None:
        self.backend.close()

    def _draw_the_map(self) -> None:
        """The store keeps it, so the first question need not wait, even once it is read-only."""
        with suppress(StoreError), self.backend.read(EVERYTHING) as haystack:  # the runs are in
            site_map(haystack)

    def _to_forget(self, where: Filter) -> list[str]:
        if where == EVERYTHING:
            raise InvalidInput("name the runs to forget, by id or by a filter")
        return self.ids(where)

    def _runs(self, where: Filter) -> list[Run]:
        with self.backend.read(where) as haystack:
            return list(haystack.runs())

    def _bring_atlas_up_to_date(self) -> None:
        with self.backend.read(EVERYTHING) as haystack:
            version = haystack.atlas_version()
        if version == ATLAS_VERSION:
            return
        if version is not None:
            log.warning("Rebuilding the atlas for this version of sitelore.")
        with self.backend.renewal():
            self.rederive()
            self.vectors.catch_up_if_free()
