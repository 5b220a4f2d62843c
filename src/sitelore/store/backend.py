"""What the rest of sitelore asks of a store. Every call takes and returns batches of records."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from sitelore.filters import Filter
from sitelore.models.vectors import Vector
from sitelore.store.records import Derived, Entry, Labels, Note, Run, Tally, Unit, Verdict, Witness


class Haystack(Protocol):
    """The runs that pass one filter, as they stood at one moment.

    Nothing from another run comes out of it, except through `rarity`.
    """

    def turn(self) -> AbstractContextManager[object]:
        """To hold through a burst of reads, in which nothing else is waited for."""

    def edition(self) -> Hashable:
        """Cheap. Two haystacks of one edition have the same units and the same tallies."""

    def keep(self, name: str, value: bytes) -> None:
        """Offers what was worked out of this haystack to later readers. It may be dropped."""

    def kept(self, name: str, kinds: Collection[str]) -> tuple[memoryview, list[Unit]] | None:
        """What was kept under this filter, if nothing has changed since but that runs were added.

        With it come the units of these kinds that those runs saw.
        """

    def runs(self) -> Iterator[Run]:
        """In the order in which they were added."""

    def body(self, trajectory_id: str) -> bytes | None: ...

    def screenshot(self, trajectory_id: str, state: int) -> Path | None: ...

    def units(self, keys: Collection[int]) -> dict[int, Unit]: ...

    def anchored(self, kind: str, anchors: Collection[int], limit: int) -> list[Unit]:
        """Units of a kind at these anchors, at most `limit` at each."""

    def every(self, kind: str) -> Iterator[Unit]:
        """All units of a kind, in no set order."""

    def tallies(self, keys: Collection[int]) -> dict[int, list[Tally]]:
        """For each unit, one tally for each site on which it was seen."""

    def witnesses(self, keys: Collection[int]) -> dict[int, list[Witness]]:
        """For each unit, every sighting that its tallies count, in no set order."""

    def rarity(self, terms: Collection[str]) -> dict[str, float]:
        """Each term's inverse document frequency in the whole store; 0 if it never occurs."""

    def match_words(
        self, weights: Mapping[str, float], limit: int, kinds: Collection[str]
    ) -> list[tuple[Unit, float]]:
        """The best units of these kinds by BM25, with only a few of any one family or anchor."""

    def match_meaning(
        self, vector: Vector, words: Mapping[str, float], limit: int
    ) -> list[tuple[Unit, float]]:
        """The units whose gists lie nearest, by cosine.

        A backend with no vector index may look only among those that have one of the `words`.
        """

    def match_look(self, vector: Vector, limit: int) -> list[tuple[Unit, float]]:
        """The units whose screenshots lie nearest, by cosine."""

    def similarities(self, gists: Collection[str], vector: Vector) -> dict[str, float]:
        """The cosine with each gist that has been embedded."""

    def memos(self, keys: Collection[str]) -> dict[str, bytes]:
        """Store-wide: paid results. A key is a hash of all that went into its value."""

    def notes(self) -> list[Note]:
        """Store-wide, oldest first."""

    def declared_sites(self) -> dict[str, str]:
        """Site names that users gave, by host."""


class Upkeep(Protocol):
    """What maintaining a store needs to know of it, and answering does not. It is store-wide."""

    def vectors(self, gists: Collection[str]) -> dict[str, bytes]:
        """The quantised vector of each gist that has been embedded."""

    def probe(self) -> bytes | None:
        """As it was given to `put_vectors`."""

    def embedder(self) -> str | None:
        """The model that made the vectors; None until one is chosen."""

    def dimensions(self) -> int:
        """The width of the vectors; 0 while there are none."""

    def counts(self) -> dict[str, int]:
        """Units by kind, `KIND anchors`, `vectors`, `screenshots` and `bytes`."""

    def unembedded(self, limit: int) -> list[str]:
        """Gists that wait for their vectors."""

    def lag(self) -> int:
        """How many gists wait."""

    def memos_of(self, trajectory_id: str) -> dict[str, bytes]:
        """Empty for a run outside the filter."""

    def atlas_version(self) -> int | None:
        """The version of the rules that derived the units; None in a new store."""


class Reading(Haystack, Upkeep, Protocol):
    """Only `memory` sees both sides. It hands the haystack on."""


class Backend(Protocol):
    """Each write is atomic for each run, and may come from any thread or process."""

    def read(self, where: Filter) -> AbstractContextManager[Reading]: ...

    def put(self, entries: Sequence[Entry], replace: bool) -> list[Verdict]:
        """When this returns, every reader sees the runs."""

    def relabel(self, ids: Collection[str], change: Callable[[Labels], Labels]) -> None: ...

    def declare_sites(self, names: Mapping[str, str | None]) -> None:
        """Names each host's site; None brings back the default."""

    def put_memos(self, trajectory_id: str, values: Mapping[str, bytes]) -> None:
        """They last as long as the run does. Does nothing if it has gone."""

    def put_note(self, note: Note) -> None:
        """Replaces any note with the same id."""

    def remove_notes(self, ids: Collection[str]) -> list[str]:
        """Returns the ids of those that there were."""

    def screenshot_named(self, name: str) -> Path | None:
        """`name` has the form of a `Screenshot`'s."""

    def forget(self, where: Filter, erase: bool = True) -> list[str]:
        """Removes the runs and all that only they contributed. Returns their ids.

        Only `erase` works on the whole store: it clears the disk of all that was ever removed.
        """

    def renewal(self) -> AbstractContextManager[object]:
        """To hold while an outdated atlas is derived again.

        A read-only store takes those writes, and no others, in a temporary copy.
        """

    def rederive(self, derived: Sequence[tuple[Run, Derived]]) -> None:
        """Swaps what was learnt from each run, unless the run has changed since it was read."""

    def rebuild(self, atlas_version: int) -> None:
        """Makes the indexes anew from the units, and records which rules derived those."""

    def choose_embedder(self, name: str, drop_vectors: bool) -> None:
        """Raises InvalidInput where vectors of another model would remain."""

    def put_vectors(
        self, embedder: str, vectors: Mapping[str, bytes], probe: bytes | None = None
    ) -> None:
        """Quantised vectors by gist. Raises InvalidInput unless the store uses this model.

        `probe` is the vector of one fixed text, which tells models of the same name apart.
        """

    def check(self) -> list[str]:
        """The faults in the backend's own structures, each with its remedy."""

    def close(self) -> None: ...
