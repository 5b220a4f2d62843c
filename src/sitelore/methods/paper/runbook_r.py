"""AgentRunbook-R: generated queries over three pools, merged or reranked."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import msgspec

from sitelore.evidence import Citation, Item, Usage
from sitelore.methods.method import Found, Request
from sitelore.methods.paper.controller import Controller
from sitelore.methods.paper.events import Events
from sitelore.methods.paper.index import Hit, Pools
from sitelore.methods.paper.items import hit_items, with_screenshots
from sitelore.methods.paper.notes import Notes
from sitelore.methods.paper.queries import Queries, generate_queries, inventory
from sitelore.methods.paper.rag import Count, NoteOptions, Pooled, words_of
from sitelore.methods.paper.recorded import Shelf
from sitelore.methods.paper.rerank import rerank, unranked
from sitelore.methods.paper.sources import Pool, Slices, Source
from sitelore.pack.markdown import item_text
from sitelore.store.backend import Haystack

_FEW_QUERIES = 3
_QUERIES_TOKENS, _RERANK_TOKENS, _REPLY_TOKENS = 1200, 4000, 80  # rough sizes of one call
_FALLBACKS = {
    "queries": "The controller wrote no usable queries: the question itself was searched for.",
    "rerank": "The controller made no usable selection from some results: the nearest were kept.",
}


class ROptions(NoteOptions, frozen=True):
    slices: bool = True
    events: bool = True
    notes: bool = True
    top_events: Count = 6
    max_queries: Count = 5
    merge_budget: Count = 6
    merge_cap: Count = 2
    rerank: bool = False
    rerank_candidates: Count = 8

    def __post_init__(self) -> None:
        if not (self.slices or self.events or self.notes):
            raise ValueError("one of slices, events and notes must stay on")


class RunbookR(Pooled[ROptions]):
    name = "agentrunbook-r"
    Options = ROptions

    def sources(self) -> list[Source]:
        options = self.options
        sources: list[Source] = [Slices()] if options.slices else []
        writers = [kind for kind, on in ((Notes, options.notes), (Events, options.events)) if on]
        return [*sources, *(kind(self.models, options.images) for kind in writers)]

    def estimate_query(self, budget: int) -> Usage:
        """Repairs and thinking are left out."""
        options = self.options
        searches = options.max_queries * options.slices + options.events + 2 * options.notes
        calls = 1 + searches * options.rerank
        return Usage(calls, _QUERIES_TOKENS + (calls - 1) * _RERANK_TOKENS, calls * _REPLY_TOKENS)

    def query(self, haystack: Haystack, request: Request) -> Found:
        question, options = words_of(request), self.options
        pools, shelf, controller = self.pools(haystack), Shelf(haystack), Controller(self.models)
        if not shelf.runs:
            return Found([])
        fallbacks = Counter[str]()
        held = inventory(list(shelf.runs.values()), pools)
        has_image = request.image is not None
        queries = generate_queries(controller, question, has_image, held, options.max_queries)
        if queries is None:
            fallbacks["queries"] += 1
            queries = Queries([question], question, question)
        others, slices = self._search(pools, queries)
        if options.rerank:
            items = []
            for hits in filter(None, [*others, *slices]):
                candidates = hits[: options.rerank_candidates]
                selection = rerank(controller, shelf, question, candidates)
                fallbacks.update(["rerank"] * (selection is None))
                selected, remark = selection or (unranked(candidates), "")
                items += _remark(candidates, remark) + hit_items(shelf, selected)
        else:
            merged = merge(slices, options.merge_budget, options.merge_cap)
            items = hit_items(shelf, [*(hit for hits in others for hit in hits), *merged])
        return Found(
            with_screenshots(items, request.screenshots),
            warnings=tuple(_FALLBACKS[kind] for kind in fallbacks),
            usage=controller.usage,
            details={"queries": msgspec.to_builtins(queries), "fallbacks": dict(fallbacks)},
        )

    def _search(self, pools: Pools, queries: Queries) -> tuple[list[list[Hit]], list[list[Hit]]]:
        """The hits of each search: those of notes and events, and those of slices."""
        options = self.options
        searches = [
            (Pool.PROCEDURES, queries.note_query, options.top_notes),
            (Pool.HINTS, queries.note_query, options.top_notes),
            (Pool.EVENTS, queries.event_query, options.top_events),
        ]
        others = [pools.search(pool, [text], limit)[0] for pool, text, limit in searches if text]
        return others, pools.search(Pool.SLICES, queries.raw_state_queries, options.top_slices)


def merge(results: Sequence[Sequence[Hit]], budget: int, cap: int) -> list[Hit]:
    """Each query in turn takes its share of its best slices that no earlier one took."""
    taken: dict[tuple[str, int], Hit] = {}
    for hits in results:
        share = max(budget // len(results), 1) if len(results) <= _FEW_QUERIES else cap
        fresh = (hit for hit in hits if (hit.run, hit.entry.state) not in taken)
        taken |= {(hit.run, hit.entry.state): hit for hit in islice(fresh, share)}
    return list(taken.values())


def _remark(candidates: Sequence[Hit], remark: str) -> list[Item]:
    if not remark:
        return []
    why = f"a model's remark on the results for: {candidates[0].query}"
    cited = tuple(dict.fromkeys(Citation(hit.run, hit.entry.state) for hit in candidates))
    text = item_text(f"Selection of {candidates[0].entry.pool}", why, [remark])
    return [Item(kind="selection", text=text, citations=cited, why=why)]
