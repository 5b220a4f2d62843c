"""Every operation on a store. `Memory` offers the public ones, and the command line all."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace as changed
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from sitelore.atlas.facts import ATLAS_VERSION
from sitelore.atlas.learn import learn
from sitelore.errors import Conflict, InvalidInput, NotFound, StoreError
from sitelore.evidence import Pack
from sitelore.filters import EVERYTHING, UNKNOWN_OUTCOME, Filter
from sitelore.formats.json_stream import check_nesting
from sitelore.memory.adding import refusal
from sitelore.memory.prepare import Arrival, digest, prepare
from sitelore.memory.vectors import Vectors
from sitelore.methods.fast import fast
from sitelore.methods.method import Method, Request
from sitelore.models.images import read_screenshot
from sitelore.models.tokens import text_tokens
from sitelore.pack.build import pack_tokens
from sitelore.search.lookup import Result, look_up
from sitelore.sites import site_of
from sitelore.store.backend import Backend, Haystack
from sitelore.store.embedded import EmbeddedBackend
from sitelore.store.records import Derived, Labels, Run, Verdict, decode_body, digest_of
from sitelore.trajectory import Record, Trajectory, well_formed

log = logging.getLogger(__name__)

MAX_QUESTION_CHARS = 20_000
_REINDEX_BATCH = 32


class Engine:
    def __init__(self, store: Path, *, create: bool, embedder: str | None = None) -> None:
        self.backend: Backend = EmbeddedBackend(store, create)
        self.vectors = Vectors(self.backend, embedder)
        with self.backend.read(EVERYTHING) as haystack:
            version = haystack.atlas_version()
        if version != ATLAS_VERSION:
            if version is not None:
                log.warning("Rebuilding the atlas for this version of sitelore, once.")
            self.reindex()

    def insert(self, given: Trajectory | Record, folder: Path, replace: bool) -> bool:
        record = given.to_dict() if isinstance(given, Trajectory) else given
        trajectory = Trajectory.from_dict(record)
        check_nesting(trajectory.to_dict())
        self.vectors.adopt()
        entry, unreadable = prepare(
            Arrival(trajectory, folder, datetime.now(UTC), digest(trajectory))
        )
        (verdict,) = self.backend.put([entry], replace)
        if verdict is Verdict.REFUSED:
            raise Conflict(refusal(trajectory.id))
        if unreadable:
            log.warning(
                "%s: %d screenshots could not be read from %s.", entry.run.id, unreadable, folder
            )
        self.vectors.catch_up()
        return verdict is not Verdict.UNCHANGED

    def query(
        self,
        question: str,
        image: Path | bytes | None,
        budget: int,
        screenshots: int,
        where: Filter,
        method: Method = fast,
    ) -> Pack:
        question = _checked(question, may_be_blank=image is not None)
        if isinstance(budget, bool) or not isinstance(budget, int) or budget < 1 or screenshots < 0:
            raise InvalidInput(
                "the budget must be a whole number above 0, and screenshots 0 or more"
            )
        picture = None if image is None else read_screenshot(image)
        with self.backend.read(where) as haystack:
            meaning = partial(self.vectors.embed_question, haystack)
            request = Request(question, picture, budget, screenshots, meaning)
            items = method(haystack, request)
            pack = Pack(question=question, items=tuple(items), tokens=pack_tokens(items))
            if warnings := self.vectors.warnings(haystack):  # they are printed, so they count
                cost = text_tokens(
                    f"{Pack(question='', items=(), tokens=0, warnings=warnings)}\n\n"
                )
                if pack.tokens + cost > budget:
                    items = method(haystack, changed(request, budget=max(budget - cost, 0)))
                tokens = min(pack_tokens(items) + cost, budget)
                pack = changed(pack, items=tuple(items), tokens=tokens, warnings=warnings)
        return pack

    def search(self, text: str, limit: int, where: Filter) -> list[Result]:
        with self.backend.read(where) as haystack:
            embed = partial(self.vectors.embed_question, haystack)
            return look_up(haystack, _checked(text), embed, limit)

    def runs(self, where: Filter) -> list[tuple[Run, list[str]]]:
        """Each run with the names of its sites."""
        with self.backend.read(where) as haystack:
            declared = haystack.declared_sites()
            return [(run, _sites(run, declared)) for run in haystack.runs()]

    def get(self, trajectory_id: str | int) -> Trajectory:
        """With its labels and its screenshots as the store has them."""
        for trajectory, screenshots in self.trajectories(Filter.of(trajectory_id)):
            states = (
                changed(state, screenshot=screenshots.get(index, state.screenshot))
                for index, state in enumerate(trajectory.states)
            )
            return changed(trajectory, states=tuple(states))
        raise _not_found([trajectory_id])

    def trajectories(self, where: Filter) -> Iterator[tuple[Trajectory, dict[int, Path]]]:
        """One short read for each, so that a slow consumer holds up no writer."""
        for listed, _ in self.runs(where):
            with self.backend.read(Filter.of(listed.id)) as haystack:
                found = [_read(haystack, run) for run in haystack.runs()]
            yield from found

    def label(self, where: Filter, change: Callable[[Labels], Labels]) -> list[str]:
        ids = self._ids(where)
        self.backend.relabel(ids, change)
        return ids

    def forget(self, where: Filter, dry_run: bool) -> list[str]:
        if where == EVERYTHING:
            raise InvalidInput("name the runs to forget, by id or by a filter")
        ids = self._ids(where)
        return ids if dry_run else self.backend.forget(where)

    def stats(self) -> dict[str, Any]:
        runs = self.runs(EVERYTHING)
        with self.backend.read(EVERYTHING) as haystack:
            counts, embedder = haystack.counts(), haystack.embedder()
            lag = haystack.lag() if self.vectors.name_for(haystack) else 0
        kinds = {
            "sections": "part",
            "changes": "change",
            "workflows": "route",
            "pitfalls": "pitfall",
        }
        return {
            "trajectories": len(runs),
            "states": sum(run.states for run, _ in runs),
            "outcomes": dict(Counter(run.labels.outcome or UNKNOWN_OUTCOME for run, _ in runs)),
            "sites": dict(Counter(site for _, sites in runs for site in sites).most_common()),
            "screens": counts.get("layout anchors", 0),
            **{name: counts.get(kind, 0) for name, kind in kinds.items()},
            "screenshots": counts["screenshots"],
            "embedder": embedder,
            "vectors": counts["vectors"],
            "vectors_waiting": lag,
            "bytes": counts["bytes"],
        }

    def reindex(self, track: Callable[[Sequence[Run]], Iterable[Run]] = iter) -> None:
        """Derives the atlas and the indexes again. Vectors whose texts remain are kept."""
        learnt = filter(None, map(self._relearn, track([run for run, _ in self.runs(EVERYTHING)])))
        while batch := list(islice(learnt, _REINDEX_BATCH)):
            self.backend.rederive(batch)
        self.backend.rebuild(ATLAS_VERSION)

    def check(self, track: Callable[[Sequence[Run]], Iterable[Run]] = iter) -> list[str]:
        faults = self.backend.check()
        for listed in track([run for run, _ in self.runs(EVERYTHING)]):
            with self.backend.read(Filter.of(listed.id)) as haystack:
                for run in haystack.runs():
                    try:
                        record = decode_body(run.id, haystack.body(run.id) or b"").to_dict()
                    except StoreError as error:
                        faults.append(str(error))
                        continue
                    if digest_of(record) != run.digest:
                        faults.append(f"trajectory {run.id} differs from its hash; add it again")
        return faults

    def close(self) -> None:
        self.backend.close()

    def _ids(self, where: Filter) -> list[str]:
        """The ids that pass. An id that is named but unknown is a mistake, and stops the work."""
        if where.ids:
            known = {run.id for run, _ in self.runs(Filter(ids=where.ids))}
            if unknown := where.ids - known:
                raise _not_found(sorted(unknown))
        return [run.id for run, _ in self.runs(where)]

    def _relearn(self, listed: Run) -> tuple[Run, Derived] | None:
        with self.backend.read(Filter.of(listed.id)) as haystack:
            run = next(haystack.runs(), None)
            if run is None:
                return None
            trajectory, paths = _read(haystack, run)
        screenshots = {}
        for state, path in paths.items():
            with suppress(InvalidInput):  # `check` reports it
                screenshots[state] = read_screenshot(path)
        return run, learn(trajectory, screenshots)


def _read(haystack: Haystack, run: Run) -> tuple[Trajectory, dict[int, Path]]:
    trajectory = decode_body(run.id, haystack.body(run.id) or b"")
    labels = run.labels
    paths = {
        state: path for state in run.screenshots if (path := haystack.screenshot(run.id, state))
    }
    return changed(trajectory, outcome=labels.outcome, tags=labels.tags, site=labels.site), paths


def _sites(run: Run, declared: dict[str, str]) -> list[str]:
    if run.labels.site:
        return [run.labels.site]
    hosts = [host for host in run.hosts if host] or [""]
    return list(dict.fromkeys(site_of(host, declared) for host in hosts))


def _checked(question: str, may_be_blank: bool = False) -> str:
    if not isinstance(question, str) or not (question.strip() or may_be_blank):
        raise InvalidInput("the question is empty; ask it in words")
    if len(question) > MAX_QUESTION_CHARS:
        raise InvalidInput(f"the question is over {MAX_QUESTION_CHARS:,} characters; shorten it")
    return well_formed(question)


def _not_found(ids: Sequence[str | int]) -> NotFound:
    names = ", ".join(map(str, ids[:5]))
    return NotFound(f"the store has no trajectory {names}; `sitelore list` shows the ids")
