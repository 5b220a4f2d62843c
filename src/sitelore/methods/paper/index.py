"""Builds the pools, as memos of their runs, and searches them.

Each reply of a model and each vector is a memo named by its content, saved as soon as it has been
paid for. A run's *listing* of entries is written last, and marks the run as built.
"""

import hashlib
import json
import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from sitelore.errors import InvalidInput
from sitelore.evidence import Usage
from sitelore.filters import Filter
from sitelore.methods.method import Built, Progress
from sitelore.methods.paper.method import PaperEmbedder
from sitelore.methods.paper.recorded import Recorded, Shelf
from sitelore.models.text import text_tokens
from sitelore.models.vectors import Vector
from sitelore.store.backend import Backend, Haystack
from sitelore.store.records import Run

_PAGE_TITLE = re.compile(r"""RootWebArea (['"])(.{1,200}?)\1(?:,|$)""", re.MULTILINE)

T = TypeVar("T")

_RUNS_AT_ONCE = 16
_TEXTS_A_CALL = 32
_VECTORS_A_READ = 1000
_FLOAT = np.dtype("<f4")


class Pool(StrEnum):
    SLICES = "slices"
    EVENTS = "events"
    PROCEDURES = "procedures"
    HINTS = "hints"


class Entry(Struct, frozen=True, omit_defaults=True):
    """Something to search for. A slice keeps no text, since its run has that."""

    pool: Pool
    state: int = 0  # the centre of a slice; the state before an event
    title: str = ""
    description: str = ""
    content: str = ""
    fallback: str = ""  # the name of any that was needed to write it
    vector: str = ""  # the key of its memo


class Source(ABC):
    name: ClassVar[str]
    pools: ClassVar[tuple[Pool, ...]]

    @property
    @abstractmethod
    def recipe(self) -> str:
        """All that decides the entries, besides the run itself."""

    @abstractmethod
    def estimate(self, backend: Backend, recorded: Recorded) -> tuple[Usage, list[Entry]]:
        """What `entries` would cost, and those of them that can be had for nothing."""

    @abstractmethod
    def entries(
        self, backend: Backend, batch: Sequence[Recorded]
    ) -> tuple[Usage, list[list[Entry]]]:
        """What they cost, and the entries of each run."""

    @abstractmethod
    def text_to_embed(self, recorded: Recorded, entry: Entry) -> str: ...


class Slices(Source):
    name = "slices"
    pools = (Pool.SLICES,)

    def __init__(self, radius: int) -> None:
        self._radius = radius

    @property
    def recipe(self) -> str:
        return f"radius {self._radius}"

    def estimate(self, backend: Backend, recorded: Recorded) -> tuple[Usage, list[Entry]]:
        return Usage(), _slices(recorded)

    def entries(
        self, backend: Backend, batch: Sequence[Recorded]
    ) -> tuple[Usage, list[list[Entry]]]:
        return Usage(), [_slices(recorded) for recorded in batch]

    def text_to_embed(self, recorded: Recorded, entry: Entry) -> str:
        states, around = recorded.states, recorded.around(entry.state, self._radius)
        return "\n\n".join(f"State {i}\n{states[i].text}" for i in around)


def memo_key(*parts: object) -> str:
    """The name of a memo, from all that went into it."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:40]


def memos(backend: Backend, keys: Sequence[str]) -> dict[str, bytes]:
    with backend.read(Filter(ids=frozenset())) as haystack:  # memos are store-wide
        return haystack.memos(keys)


def _slices(recorded: Recorded) -> list[Entry]:
    titles = (_PAGE_TITLE.search(state.text[:1000]) for state in recorded.states)
    return [Entry(Pool.SLICES, i, title[2] if title else "") for i, title in enumerate(titles)]


@dataclass(frozen=True)
class Hit:
    run: str
    entry: Entry
    score: float
    rank: int  # from 1
    query: str


@dataclass(frozen=True)
class Index:
    """With no embedder, the entries can be listed but not searched."""

    sources: Sequence[Source]
    embedder: PaperEmbedder | None

    def estimate(self, backend: Backend, where: Filter) -> Usage:
        total = Usage()
        for source, runs in self._unbuilt(backend, where):
            for recorded in _read(backend, runs):
                writing, entries = source.estimate(backend, recorded)
                total += writing
                if self.embedder and not self.embedder.is_local:
                    fitted = _texts(self.embedder, source, recorded, entries)
                    texts = {self._vector_key(text): text for text in fitted}
                    known = memos(backend, list(texts))
                    new = [text for key, text in texts.items() if key not in known]
                    calls = math.ceil((len(new) + writing.calls) / _TEXTS_A_CALL)
                    total += Usage(calls, sum(map(text_tokens, new)) + writing.output_tokens)
        return total

    def build(self, backend: Backend, where: Filter, progress: Progress) -> Built:
        """The fallbacks counted are all those in these runs' entries, whenever they were made."""
        work = self._unbuilt(backend, where)
        total, left = Usage(), sum(len(runs) for _, runs in work)
        for source, runs in work:
            batch = _read(backend, runs)
            writing, listings = source.entries(backend, batch)
            total += writing
            for recorded, entries in zip(batch, listings, strict=True):
                total += self._save(backend, source, recorded, entries)
                progress(1, left := left - 1)
        with backend.read(where) as haystack:
            return Built(total, self._fallbacks(haystack))

    def open(self, shelf: Shelf, remedy: str) -> "Pools":
        haystack, runs = shelf.haystack, list(shelf.runs.values())
        members: dict[Pool, list[tuple[str, Entry]]] = {}
        for source in self.sources:
            listings = self._listings(haystack, source, runs)
            if missing := len(runs) - len(listings):
                raise InvalidInput(
                    f"{missing} of the {len(runs)} runs have no {source.name} yet; "
                    f"{remedy} with the same options and models"
                )
            listed = [(run, entry) for run, entries in listings.items() for entry in entries]
            members |= {pool: [m for m in listed if m[1].pool == pool] for pool in source.pools}
        return Pools(haystack, self.embedder, members)

    def _unbuilt(self, backend: Backend, where: Filter) -> list[tuple[Source, Sequence[Run]]]:
        """In batches."""
        work: list[tuple[Source, Sequence[Run]]] = []
        with backend.read(where) as haystack:
            runs = list(haystack.runs())
            for source in self.sources:
                built = self._listings(haystack, source, runs)
                unbuilt = [run for run in runs if run.id not in built]
                work += [(source, batch) for batch in _batches(unbuilt, _RUNS_AT_ONCE)]
        return work

    def _listings(
        self, haystack: Haystack, source: Source, runs: Sequence[Run]
    ) -> dict[str, list[Entry]]:
        keys = {run.id: self._listing_key(source, run) for run in runs}
        found = haystack.memos(keys.values())
        decode = msgspec.json.Decoder(list[Entry]).decode
        return {run: decode(found[key]) for run, key in keys.items() if key in found}

    def _listing_key(self, source: Source, run: Run) -> str:
        embedder = self.embedder and self.embedder.name
        facts = (run.id, run.digest, run.labels.outcome, sorted(run.screenshots.items()))
        cut = [self.embedder.tokenizer] if self.embedder and self.embedder.tokenizer else []
        return memo_key("listing", source.name, source.recipe, embedder, *facts, *cut)

    def _vector_key(self, text: str) -> str:
        return memo_key("vector", self.embedder and self.embedder.name, text)

    def _save(
        self, backend: Backend, source: Source, recorded: Recorded, entries: list[Entry]
    ) -> Usage:
        run, usage = recorded.run, Usage()
        if self.embedder:
            texts = _texts(self.embedder, source, recorded, entries)
            keys = [self._vector_key(text) for text in texts]
            usage = _embed(backend, self.embedder, run, dict(zip(keys, texts, strict=True)))
            entries = [replace(e, vector=key) for e, key in zip(entries, keys, strict=True)]
        backend.put_memos(run.id, {self._listing_key(source, run): msgspec.json.encode(entries)})
        return usage

    def _fallbacks(self, haystack: Haystack) -> dict[str, int]:
        """One reply gives an entry to each pool of its source, so the first pool is counted."""
        runs, counts = list(haystack.runs()), Counter[str]()
        for source in self.sources:
            for entries in self._listings(haystack, source, runs).values():
                counts.update(
                    e.fallback for e in entries if e.fallback and e.pool == source.pools[0]
                )
        return dict(counts)


@dataclass(frozen=True)
class Pools:
    """The entries of one haystack, each with the id of its run."""

    haystack: Haystack
    embedder: PaperEmbedder | None
    members: dict[Pool, list[tuple[str, Entry]]]
    _embedded: dict[str, Vector] = field(default_factory=dict)  # one query may search many pools

    def search(self, pool: Pool, queries: Sequence[str], limit: int) -> list[list[Hit]]:
        """For each query, the nearest entries by cosine. Every entry is tried."""
        members = self.members.get(pool)
        if not (members and queries and self.embedder):
            return [[] for _ in queries]
        self._embedded.update(
            {query: self.embedder.query(query) for query in queries if query not in self._embedded}
        )
        wanted = np.stack([self._embedded[query] for query in queries])
        scores = []
        for batch in _batches([entry.vector for _, entry in members], _VECTORS_A_READ):
            stored = self.haystack.memos(batch)
            if any(len(stored.get(key, b"")) != wanted[0].nbytes for key in batch):
                raise InvalidInput(
                    f"{self.embedder.name} is no longer the model that embedded the {pool}; "
                    "bring that one back, or serve the new one under a new name"
                )
            rows = np.frombuffer(b"".join(stored[key] for key in batch), _FLOAT)
            scores.append(wanted @ rows.reshape(len(batch), -1).T)
        return [
            [
                Hit(*members[int(i)], float(row[i]), rank, query)
                for rank, i in enumerate(np.argsort(-row, kind="stable")[:limit], 1)
            ]
            for query, row in zip(queries, np.hstack(scores), strict=True)
        ]


def _texts(
    embedder: PaperEmbedder, source: Source, recorded: Recorded, entries: list[Entry]
) -> list[str]:
    return [embedder.fitted(source.text_to_embed(recorded, entry)) for entry in entries]


def _embed(backend: Backend, embedder: PaperEmbedder, run: Run, texts: dict[str, str]) -> Usage:
    known = memos(backend, list(texts))
    if known:  # its own copies, which outlive the run that paid for them
        backend.put_memos(run.id, known)
    usage = Usage()
    for keys in _batches([key for key in texts if key not in known], _TEXTS_A_CALL):
        batch = [texts[key] for key in keys]
        vectors = embedder.documents(batch).astype(_FLOAT)
        backend.put_memos(run.id, {k: v.tobytes() for k, v in zip(keys, vectors, strict=True)})
        if not embedder.is_local:
            usage += Usage(1, sum(map(text_tokens, batch)))
    return usage


def _read(backend: Backend, runs: Sequence[Run]) -> list[Recorded]:
    """One short read, so that slow models hold up no `forget`."""
    with backend.read(Filter.of(run.id for run in runs)) as haystack:
        return [Recorded.read(haystack, run) for run in haystack.runs()]


def _batches(values: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))
