"""The memories that can be benchmarked: our methods, the oracles, and anyone's class."""

from pathlib import Path

from sitelore.bench.dataset import Dataset, Selection
from sitelore.bench.memories.contender import Contender, Entrant
from sitelore.bench.memories.foreign import Foreign, find_class, plugin_names
from sitelore.bench.memories.native import Native
from sitelore.bench.memories.oracles import ORACLES
from sitelore.errors import InvalidInput
from sitelore.methods.method import METHODS


def make_contender(
    entrant: Entrant, dataset: Dataset, selection: Selection, workspace: Path
) -> Contender:
    """`workspace` is for what no other run may share."""
    name = entrant.choice.name
    if name in METHODS or name in ORACLES:
        return Native(entrant, dataset, selection, workspace)
    if memory_class := find_class(name):
        return Foreign(memory_class, entrant, dataset, workspace)
    raise InvalidInput(
        f"there is no method {name!r:.80}; name package.module:Class, or choose from "
        + ", ".join([*METHODS, *ORACLES, *plugin_names()])
    )
