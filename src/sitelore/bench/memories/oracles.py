"""The paper's ceilings, each handed a haystack of the answer-bearing runs alone.

They are not in the registry of methods, since only a benchmark knows those runs.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

from msgspec import Struct

from sitelore.bench.dataset import split_source
from sitelore.errors import InvalidInput
from sitelore.evidence import Usage
from sitelore.filters import Filter
from sitelore.methods.method import (
    Built,
    Choice,
    Found,
    NoOptions,
    Progress,
    Request,
    Settings,
    read_options,
    unwatched,
)
from sitelore.methods.paper.coding import Codex
from sitelore.methods.paper.coding.output import AgentOptions
from sitelore.methods.paper.index import Entry, Index, Pool
from sitelore.methods.paper.method import PaperMethod
from sitelore.methods.paper.notes import Notes
from sitelore.methods.paper.rag import entry_items, run_item, state_item, with_screenshots
from sitelore.methods.paper.recorded import Shelf
from sitelore.models.roles import Models
from sitelore.store.backend import Backend, Haystack

_WHY = "from the question's labels"


class Oracle(PaperMethod[Settings]):
    sources: Sequence[str] = ()

    def given(self, sources: Sequence[str]) -> Self:
        """The oracle for one question."""
        informed = copy(self)
        informed.sources = sources
        return informed


class OracleTrajectories(Oracle[NoOptions]):
    def query(self, haystack: Haystack, request: Request) -> Found:
        shelf, items = Shelf(haystack), []
        for recorded in (shelf[run] for run in shelf.runs):
            states = range(len(recorded.states))
            items.append(run_item(recorded, states, _WHY))
            items += [state_item(recorded, i, _WHY, tree=True, screenshot=True) for i in states]
        return Found(with_screenshots(items, request.screenshots))


class SliceOracleOptions(Struct, frozen=True):
    images: bool = True


class OracleSlices(Oracle[SliceOracleOptions]):
    Options = SliceOracleOptions

    @property
    def roles(self) -> tuple[str, ...]:
        return ("controller",)

    @property
    def _notes(self) -> Index:
        return Index([Notes(self.models, self.options.images)], embedder=None)

    def estimate(self, backend: Backend, where: Filter) -> Usage:
        return self._notes.estimate(backend, where)

    def build(self, backend: Backend, where: Filter, progress: Progress = unwatched) -> Built:
        return self._notes.build(backend, where, progress)

    def query(self, haystack: Haystack, request: Request) -> Found:
        shelf = Shelf(haystack)
        notes = self._notes.open(haystack, "start the benchmark again").members
        entries = [*notes[Pool.PROCEDURES], *notes[Pool.HINTS]]
        # A source with no state means the run's goal and actions, which every slice of it lists.
        centres = dict.fromkeys((run, state or 0) for run, state in map(split_source, self.sources))
        for run, centre in centres:
            if run in shelf.runs:
                if centre >= shelf.runs[run].states:
                    raise InvalidInput(f"run {run} has no state {centre}; correct `sources`")
                entries.append((run, Entry(Pool.SLICES, centre)))
        items = [item for run, entry in entries for item in entry_items(shelf[run], entry, _WHY)]
        return Found(with_screenshots(items, request.screenshots))


class OracleCodex(Codex, Oracle[AgentOptions]):
    pass


ORACLES: dict[str, type[Oracle[Any]]] = {
    "oracle-trajectories": OracleTrajectories,
    "oracle-slices": OracleSlices,
    "oracle-codex": OracleCodex,
}


def make_oracle(choice: Choice) -> Oracle[Any]:
    oracle = ORACLES[choice.name]
    options = read_options(choice.name, oracle.Options, choice.options)
    return oracle(options, choice.models or Models())
