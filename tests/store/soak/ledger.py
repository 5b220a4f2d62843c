"""What a store ought to hold, and the checks that it does."""

import random
from pathlib import Path
from typing import Any

from sitelore import Memory
from tests.commands import sitelore
from tests.runs import pictured, png, run, word_for

Runs = dict[str, dict[str, Any]]


def made_up(id: str, chance: random.Random) -> dict[str, Any]:
    """A run with a word of its own, some bulk, and a screenshot that others may share."""
    record = run(id, word_for(chance.random()), bulk=chance.randbytes(5000).hex())
    return pictured(record, Path(), chance.randrange(40))


def word_of(record: dict[str, Any]) -> str:
    return record["goal"].split()[-1]


def audit(store: Path) -> Runs:
    """The store's runs, once it has passed `check` and each is whole and can be found."""
    assert sitelore("check", "--store", store, "--json", status=None).json["faults"] == []
    runs = {record["id"]: record for record in sitelore("export", "--store", store).lines}
    with Memory(store, embedder="none") as memory:
        for id, record in runs.items():
            assert word_of(record) in str(memory.query(word_of(record), budget=1000)), id
            seed = int(Path(record["states"][0]["screenshot"]).stem)
            assert memory.get(id).states[0].screenshot.read_bytes() == png(seed)
    return runs
