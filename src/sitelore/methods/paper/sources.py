"""What a pool's entries come from. Slices need no language model; notes and events do."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import StrEnum
from typing import ClassVar

from msgspec import Struct

from sitelore.evidence import Usage
from sitelore.filters import Filter
from sitelore.methods.paper.embedder import fitted
from sitelore.methods.paper.recorded import Recorded
from sitelore.store.backend import Backend

_PAGE_TITLE = re.compile(r"""RootWebArea (['"])(.{1,200}?)\1(?:,|$)""", re.MULTILINE)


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

    def embedded(self, recorded: Recorded, entry: Entry) -> str:
        return fitted(self.text_to_embed(recorded, entry))


class Slices(Source):
    name = "slices"
    pools = (Pool.SLICES,)

    @property
    def recipe(self) -> str:
        return "radius 1"

    def estimate(self, backend: Backend, recorded: Recorded) -> tuple[Usage, list[Entry]]:
        return Usage(), _slices(recorded)

    def entries(
        self, backend: Backend, batch: Sequence[Recorded]
    ) -> tuple[Usage, list[list[Entry]]]:
        return Usage(), [_slices(recorded) for recorded in batch]

    def text_to_embed(self, recorded: Recorded, entry: Entry) -> str:
        states = recorded.states
        return "\n\n".join(f"State {i}\n{states[i].text}" for i in recorded.around(entry.state))


def memo_key(*parts: object) -> str:
    """The name of a memo, from all that went into it."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:40]


def memos(backend: Backend, keys: Sequence[str]) -> dict[str, bytes]:
    with backend.read(Filter(ids=frozenset())) as haystack:  # memos are store-wide
        return haystack.memos(keys)


def _slices(recorded: Recorded) -> list[Entry]:
    titles = (_PAGE_TITLE.search(state.text[:1000]) for state in recorded.states)
    return [Entry(Pool.SLICES, i, title[2] if title else "") for i, title in enumerate(titles)]
