"""Dense search with the question as it stands, and what AgentRunbook-R shares with it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, ClassVar, Literal, TypeAlias, TypeVar

from msgspec import Meta, Struct

from sitelore.errors import InvalidInput
from sitelore.evidence import Item, Usage
from sitelore.filters import Filter
from sitelore.methods.method import Built, Found, Progress, Request, unwatched
from sitelore.methods.paper.index import Entry, Hit, Index, Pool, Pools, Slices, Source
from sitelore.methods.paper.method import PaperEmbedder, PaperMethod
from sitelore.methods.paper.notes import Notes
from sitelore.methods.paper.recorded import Recorded, Shelf
from sitelore.pack.markdown import item_text
from sitelore.page.actions import clip
from sitelore.store.backend import Backend, Haystack

_QUERY_CHARS = 300

Count: TypeAlias = Annotated[int, Meta(ge=1, le=10_000)]
Mode: TypeAlias = Literal["both", "axtree", "image"]


class SliceShape(Struct, frozen=True):
    radius: Annotated[int, Meta(ge=0, le=100)] = 1
    evidence_mode: Mode = "both"


def hit_items(shelf: Shelf, hits: Iterable[Hit], shape: SliceShape) -> list[Item]:
    items = []
    for hit in hits:
        why = f"rank {hit.rank}, cosine {hit.score:.4f}, for: {clip(hit.query, _QUERY_CHARS)}"
        items += entry_items(shelf[hit.run], hit.entry, why, shape)
    return items


def entry_items(recorded: Recorded, entry: Entry, why: str, shape: SliceShape) -> list[Item]:
    if entry.pool == Pool.SLICES:
        return _slice(recorded, entry.state, why, shape)
    if entry.pool == Pool.EVENTS:
        return _event(recorded, entry, why)
    return [_note(recorded, entry, why)]


def with_screenshots(items: Sequence[Item], limit: int) -> list[Item]:
    """Only the first screenshots stay."""
    pictured = [index for index, item in enumerate(items) if item.screenshot]
    surplus = set(pictured[limit:])
    return [
        replace(item, screenshot=None) if index in surplus else item
        for index, item in enumerate(items)
        if not (index in surplus and item.kind == "screenshot")
    ]


def run_item(recorded: Recorded, states: range, why: str) -> Item:
    """What stands above some states of a run."""
    heading = f"Run {recorded.run.id}, states {states[0]} to {states[-1]}"
    body = [
        f"Goal: {recorded.run.goal}",
        f"Start URL: {recorded.start_url}",
        "All actions of the run:",
        *(f"{number}. {action}" for number, action in enumerate(recorded.raw_actions, 1)),
    ]
    text = item_text(heading, why, body)
    return Item(kind="run", text=text, citations=recorded.cite(states[0]), why=why)


def state_item(recorded: Recorded, index: int, why: str, tree: bool, screenshot: bool) -> Item:
    text = item_text(
        f"State {recorded.run.id}:{index}", why, [recorded.state_text(index, with_tree=tree)]
    )
    picture = recorded.screenshots.get(index) if screenshot else None
    return Item(
        kind="state", text=text, citations=recorded.cite(index), screenshot=picture, why=why
    )


def _slice(recorded: Recorded, centre: int, why: str, shape: SliceShape) -> list[Item]:
    """With trees, only the centre has its screenshot. Without them, each state has."""
    around, mode = recorded.around(centre, shape.radius), shape.evidence_mode
    body = [
        f"Goal: {recorded.run.goal}",
        f"All actions of the run:\n{recorded.action_list()}",
        f"Actions within this slice:\n{recorded.action_list(around[1:])}",
        *(f"\n{recorded.state_text(index, with_tree=mode != 'image')}" for index in around),
    ]
    items = [
        Item(
            kind="slice",
            text=item_text(f"Slice around {recorded.run.id}:{centre}", why, body),
            citations=recorded.cite(centre, *(index for index in around if index != centre)),
            screenshot=recorded.screenshots.get(centre) if mode == "both" else None,
            why=why,
        )
    ]
    if mode == "image":
        for index in around:
            items += _screenshot(recorded, index, f"State {index}:", why)
    return items


def _event(recorded: Recorded, entry: Entry, why: str) -> list[Item]:
    """An item holds one screenshot, so that of the state after has an item of its own."""
    before, after = entry.state, entry.state + 1
    name = f"{recorded.run.id}:{before} to {after}"
    body = [f"Action: {recorded.actions[after] or '(none)'}", entry.description, entry.content]
    event = Item(
        kind="event",
        text=item_text(f"Event {name}", why, body),
        citations=recorded.cite(before, after),
        screenshot=recorded.screenshots.get(before),
        why=why,
    )
    return [event, *_screenshot(recorded, after, "The page after that action:", why)]


def _screenshot(recorded: Recorded, state: int, text: str, why: str) -> list[Item]:
    if (picture := recorded.screenshots.get(state)) is None:
        return []
    cited = recorded.cite(state)
    return [Item(kind="screenshot", text=text, citations=cited, screenshot=picture, why=why)]


def _note(recorded: Recorded, entry: Entry, why: str) -> Item:
    kind = "procedure" if entry.pool == Pool.PROCEDURES else "hint"
    body = [f"Title: {entry.title}", f"Description: {entry.description}", entry.content]
    text = item_text(f"{kind.capitalize()} note from run {recorded.run.id}", why, body)
    return Item(kind=f"{kind} note", text=text, citations=recorded.cite(0), why=why)


class SliceOptions(SliceShape, frozen=True):
    top_slices: Count = 6
    instruct: bool | None = None
    instruction: str | None = None


class NoteOptions(SliceOptions, frozen=True):
    top_notes: Count = 3
    images: bool = True


Settings = TypeVar("Settings", bound=SliceOptions)


class Pooled(PaperMethod[Settings]):
    """A method that searches pools, which must have been built."""

    name: ClassVar[str]
    presets: ClassVar = {"paper": {"instruct": True}}

    @property
    def roles(self) -> tuple[str, ...]:
        return ("controller", "embedder")

    def sources(self) -> list[Source]:
        return [Slices(self.options.radius)]

    @cached_property
    def index(self) -> Index:
        embedder = PaperEmbedder(self.models, self.options.instruct, self.options.instruction)
        return Index(self.sources(), embedder)

    def estimate(self, backend: Backend, where: Filter) -> Usage:
        return self.index.estimate(backend, where)

    def build(self, backend: Backend, where: Filter, progress: Progress = unwatched) -> Built:
        return self.index.build(backend, where, progress)

    def estimate_query(self, budget: int) -> Usage:
        """A remote embedder is called once for each query."""
        embedder = self.index.embedder
        return Usage(calls=int(bool(embedder and not embedder.is_local)))

    def pools(self, shelf: Shelf) -> Pools:
        return self.index.open(shelf, f"run `sitelore reindex --method {self.name}`")


class Rag(Pooled[Settings]):
    def limits(self) -> dict[Pool, int]:
        """How many entries to take from each pool, in the order of the evidence."""
        return {Pool.SLICES: self.options.top_slices}

    def query(self, haystack: Haystack, request: Request) -> Found:
        question, shelf = words_of(request), self.shelf(haystack)
        pools = self.pools(shelf)
        hits = [
            hit
            for pool, limit in self.limits().items()
            for hit in pools.search(pool, [question], limit)[0]
        ]
        return Found(with_screenshots(hit_items(shelf, hits, self.options), request.screenshots))


class RagSlices(Rag[SliceOptions]):
    name = "rag-slices"
    Options = SliceOptions

    @property
    def roles(self) -> tuple[str, ...]:
        return ("embedder",)


class RagNotes(Rag[NoteOptions]):
    name = "rag-notes"
    Options = NoteOptions

    def sources(self) -> list[Source]:
        return [*super().sources(), Notes(self.models, self.options.images)]

    def limits(self) -> dict[Pool, int]:
        return dict.fromkeys(Notes.pools, self.options.top_notes) | super().limits()


def words_of(request: Request) -> str:
    if not request.question.strip():
        raise InvalidInput("this method does not search by an image; put the question in words")
    return request.question
