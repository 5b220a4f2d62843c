"""Our own methods and the oracles. A haystack is a filter on one store, unless it is isolated."""

import logging
import math
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import msgspec

from sitelore.bench.dataset import Dataset, Masks, Selection
from sitelore.bench.files import value_hash
from sitelore.bench.memories.contender import Ask, Asked, Context, Entrant, Ids, OnBuilt, Traits
from sitelore.bench.memories.oracles import ORACLES, DirectOracle, Oracle
from sitelore.bench.records import MAX_CONTEXT_TOKENS, Cited, ContextItem
from sitelore.bench.work import Watch, unseen
from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.evidence import Usage
from sitelore.filters import EVERYTHING, Filter
from sitelore.formats.sources import Source
from sitelore.memory.engine import Engine, answer
from sitelore.memory.ingest import AddReport, workers_for
from sitelore.methods.method import Method, Progress
from sitelore.methods.paper.method import PaperMethod
from sitelore.models.settings import DEFAULT_EMBEDDER, ENDPOINT_PREFIX, NO_EMBEDDER, public_url
from sitelore.models.text import text_tokens
from sitelore.pack.markdown import count

log = logging.getLogger(__name__)

_TEXTS_A_CALL = 64  # as the endpoint's client sends them


_WARM_UP = "Which page is this?"


@dataclass(frozen=True)
class Store:
    """It holds these trajectories and no other, so no earlier run can sway its ranking."""

    parent: Path
    dataset: Dataset
    ids: frozenset[str]
    embedder: str
    masks: Masks

    @property
    def path(self) -> Path:
        data = self.dataset
        contents = (data.trajectories_hash, data.has_screenshots, sorted(self.ids), self.embedder)
        return self.parent / value_hash((*contents, self.masks))[:16]

    def open(self) -> closing[Engine]:
        return closing(Engine(self.path, create=True, embedder=self.embedder))

    def fill(self, engine: Engine, watch: Watch) -> None:
        """Adds what is missing. Calls no model."""
        missing = self.ids.difference(engine.ids(EVERYTHING))
        if not missing:
            return
        workers = workers_for([self.dataset.trajectories_path])
        with watch("Adding", " runs") as progress:
            report = AddReport.of(engine.ingest(self._sources(missing, progress), workers=workers))
        if report.problems:
            raise InvalidInput(str(report.problems[0]))
        if report.unreadable_screenshots:
            log.warning(
                "%d screenshots could not be read, and the run goes on without them.",
                report.unreadable_screenshots,
            )

    def embed(self, engine: Engine, watch: Watch) -> None:
        with watch("Embedding", " texts") as progress:
            engine.embed(progress)
        with engine.backend.read(EVERYTHING) as haystack:
            if engine.vectors.waiting(haystack):  # a score by words alone would pass for this one's
                raise ModelUnavailable(
                    f"the embedder {self.embedder} is unavailable; repeat the command once it "
                    "works, or pass --embedder none"
                )

    def _sources(self, ids: frozenset[str], progress: Progress) -> Iterator[Source]:
        for done, raw in enumerate(self.dataset.records_of(ids), 1):
            yield Source(raw.parse(self.masks), raw.place, self.dataset.root)
            progress(1, len(ids) - done)


def embedding_cost(engine: Engine) -> Usage:
    """Of the texts that wait for their vectors."""
    with engine.backend.read(EVERYTHING) as haystack:
        gists = haystack.unembedded(haystack.lag())
    return Usage(math.ceil(len(gists) / _TEXTS_A_CALL), sum(map(text_tokens, gists)))


class Native:
    def __init__(
        self, entrant: Entrant, dataset: Dataset, selection: Selection, workspace: Path
    ) -> None:
        choice, is_oracle = entrant.choice, entrant.choice.name in ORACLES
        method = choice.make(ORACLES.get(choice.name))
        embedder = _store_embedder(entrant, method)
        shares_one = set(selection.shared_haystack or ()) == selection.tier_ids and not is_oracle
        self._method = method
        self._workspace = workspace
        self._isolate = entrant.isolate and not shares_one
        self._store = Store(entrant.stores, dataset, selection.tier_ids, embedder, entrant.masks)
        wanted = entrant.screenshots
        self.traits = Traits(
            options=_public_options(method),
            budget=entrant.budget or _own_budget(method),
            screenshots=method.default_screenshots if wanted is None else wanted,
            embedder=embedder,
            method_models={role: method.models.describe(role) for role in method.roles},
            oracle=is_oracle,
            answers=isinstance(method, DirectOracle),
            store_wide_statistics=method.reads_atlas and not (entrant.isolate or shares_one),
        )

    def estimate(self, haystacks: Sequence[Ids], queries: int) -> tuple[Usage, Usage]:
        indexing = Usage()
        query = self._method.estimate_query(self.traits.budget or MAX_CONTEXT_TOKENS)
        pays_to_embed = self._store.embedder.startswith(ENDPOINT_PREFIX)
        has_index = type(self._method).estimate is not Method.estimate
        if haystacks and (pays_to_embed or has_index):
            with self._store.open() as engine:
                self._store.fill(engine, unseen)
                for ids in haystacks if self._isolate else [_union(haystacks)]:
                    indexing += self._method.estimate(engine.backend, Filter.of(ids))
                if pays_to_embed:
                    stores = len(haystacks) if self._isolate else 1  # none is larger than this one
                    indexing = sum([embedding_cost(engine)] * stores, indexing)
                    query += Usage(calls=1)
        return indexing, sum([query] * queries, Usage())

    @contextmanager
    def prepared(
        self, haystacks: Sequence[Ids], watch: Watch, on_built: OnBuilt
    ) -> Iterator[Callable[[Ids], AbstractContextManager[Ask]]]:
        if self._isolate:
            yield partial(self._alone, on_built=on_built)
            return
        with self._ready(self._store, _union(haystacks), watch, on_built) as ask:
            yield lambda ids: nullcontext(partial(ask, ids))

    @contextmanager
    def _alone(self, ids: Ids, on_built: OnBuilt) -> Iterator[Ask]:
        """The store goes once it has served. Until then it keeps what its index has cost."""
        store = replace(self._store, parent=self._workspace, ids=frozenset(ids))
        has_served: list[bool] = []

        def ask(asked: Asked) -> Context:
            context = ask_store(ids, asked)
            has_served.append(not context.failure)
            return context

        with self._ready(store, store.ids, unseen, on_built) as ask_store:
            yield ask
        if has_served and all(has_served):
            shutil.rmtree(store.path, ignore_errors=True)

    @contextmanager
    def _ready(
        self, store: Store, ids: frozenset[str], watch: Watch, on_built: OnBuilt
    ) -> Iterator[Callable[[Ids, Asked], Context]]:
        with store.open() as engine:
            store.fill(engine, watch)
            store.embed(engine, watch)
            where = Filter(ids=ids)
            _announce(self._method.estimate(engine.backend, where))
            with watch("Indexing", " runs") as progress:
                on_built(self._method.build(engine.backend, where, progress))
            self._warm_up(engine, where)
            method = self._method
            with ExitStack() as stack:
                if isinstance(method, PaperMethod):
                    method = stack.enter_context(method.staged(engine.backend, where))
                yield partial(self._ask, engine, method)

    def _warm_up(self, engine: Engine, where: Filter) -> None:
        """Loading the embedder and the indexes belongs to insertion, not to the first query."""
        if self._method.reads_atlas:
            engine.query(_WARM_UP, None, 1, 0, where)
        if "embedder" in self._method.roles:
            self._method.models.embedder()

    def _ask(self, engine: Engine, method: Method[Any], ids: Ids, asked: Asked) -> Context:
        if isinstance(method, PaperMethod):
            method = method.ordered(ids)
        if isinstance(method, Oracle):
            method = method.given(asked.sources)
        limits = self.traits.budget or sys.maxsize, self.traits.screenshots
        with engine.backend.read(Filter.of(ids)) as haystack:
            pack = answer(haystack, engine.vectors, method, asked.text, asked.image, *limits)
            lost_vectors = next(iter(engine.vectors.warnings(haystack)), None)
        items = cast(list[ContextItem], pack.to_context())
        # A fallback that the method counts is part of that method, so its pack is scored.
        is_counted = isinstance(method, PaperMethod) and pack.details.get("fallbacks")
        failure = (None if is_counted else pack.failure) or lost_vectors
        return Context(items, pack.usage, pack.details, pack.warnings, failure, Cited.of(pack))


def _union(haystacks: Sequence[Ids]) -> frozenset[str]:
    return frozenset().union(*haystacks)


def _own_budget(method: Method[Any]) -> int | None:
    """None for one that stands for the reader's limit: that cuts by the reader's own count."""
    return method.default_budget if method.default_budget < MAX_CONTEXT_TOKENS else None


def _announce(cost: Usage) -> None:
    if cost.calls:
        tokens = cost.input_tokens + cost.output_tokens
        log.info(f"Indexing will take about {count(cost.calls, 'call')} and {tokens:,} tokens.")


def _store_embedder(entrant: Entrant, method: Method[Any]) -> str:
    """No vectors are made for a method that would not read them."""
    if method.reads_atlas:
        return entrant.embedder or os.environ.get("SITELORE_EMBEDDER") or DEFAULT_EMBEDDER
    if entrant.embedder not in (None, NO_EMBEDDER):
        raise InvalidInput(
            f"{entrant.choice.name} does not use the store's embedder; pass --embedder-model"
        )
    return NO_EMBEDDER


def _public_options(method: Method[Any]) -> dict[str, Any]:
    options = msgspec.to_builtins(method.options, enc_hook=str)
    return {k: public_url(v) if v and k.endswith("url") else v for k, v in options.items()}
