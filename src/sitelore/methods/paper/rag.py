"""Dense search with the question as it stands, and what AgentRunbook-R shares with it."""

from functools import cached_property
from typing import Annotated, ClassVar, TypeAlias, TypeVar

from msgspec import Meta, Struct

from sitelore.errors import InvalidInput
from sitelore.evidence import Usage
from sitelore.filters import Filter
from sitelore.methods.method import Built, Found, Progress, Request, unwatched
from sitelore.methods.paper.embedder import PaperEmbedder
from sitelore.methods.paper.index import Index, Pools
from sitelore.methods.paper.items import hit_items, with_screenshots
from sitelore.methods.paper.method import PaperMethod
from sitelore.methods.paper.notes import Notes
from sitelore.methods.paper.recorded import Shelf
from sitelore.methods.paper.sources import Pool, Slices, Source
from sitelore.store.backend import Backend, Haystack

Count: TypeAlias = Annotated[int, Meta(ge=1, le=10_000)]


class SliceOptions(Struct, frozen=True):
    top_slices: Count = 6
    instruct: bool | None = None


class NoteOptions(SliceOptions, frozen=True):
    top_notes: Count = 3
    images: bool = True


Settings = TypeVar("Settings", bound=SliceOptions)


class Pooled(PaperMethod[Settings]):
    """A method that searches pools, which must have been built."""

    name: ClassVar[str]

    @property
    def roles(self) -> tuple[str, ...]:
        return ("controller", "embedder")

    def sources(self) -> list[Source]:
        return [Slices()]

    @cached_property
    def index(self) -> Index:
        return Index(self.sources(), PaperEmbedder(self.models, self.options.instruct))

    def estimate(self, backend: Backend, where: Filter) -> Usage:
        return self.index.estimate(backend, where)

    def build(self, backend: Backend, where: Filter, progress: Progress = unwatched) -> Built:
        return self.index.build(backend, where, progress)

    def estimate_query(self, budget: int) -> Usage:
        """A remote embedder is called once for each query."""
        embedder = self.index.embedder
        return Usage(calls=int(bool(embedder and not embedder.is_local)))

    def pools(self, haystack: Haystack) -> Pools:
        return self.index.open(haystack, f"run `sitelore reindex --method {self.name}`")


class Rag(Pooled[Settings]):
    def limits(self) -> dict[Pool, int]:
        """How many entries to take from each pool, in the order of the evidence."""
        return {Pool.SLICES: self.options.top_slices}

    def query(self, haystack: Haystack, request: Request) -> Found:
        question, pools = words_of(request), self.pools(haystack)
        hits = [
            hit
            for pool, limit in self.limits().items()
            for hit in pools.search(pool, [question], limit)[0]
        ]
        return Found(with_screenshots(hit_items(Shelf(haystack), hits), request.screenshots))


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
        return [Slices(), Notes(self.models, self.options.images)]

    def limits(self) -> dict[Pool, int]:
        return dict.fromkeys(Notes.pools, self.options.top_notes) | super().limits()


def words_of(request: Request) -> str:
    if not request.question.strip():
        raise InvalidInput("this method does not search by an image; put the question in words")
    return request.question
