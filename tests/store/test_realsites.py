"""The whole job on real agents' runs."""

import json
from pathlib import Path

import pytest

from tests.commands import SITELORE, process, sitelore


@pytest.mark.heavy
def test_real_runs_are_added_found_small_and_exported_whole(realsites: Path, store: Path) -> None:
    file = realsites / "trajectories.jsonl"
    with file.open(encoding="utf-8") as lines:
        records = list(map(json.loads, lines))
    added = process(*SITELORE, "add", file, "--no-screenshots", "--json", timeout=1200).json
    assert added["added"] == len(records)

    raw = sum(len(s["accessibility_tree"].encode()) for record in records for s in record["states"])
    assert sum(path.stat().st_size for path in store.rglob("*") if path.is_file()) <= raw / 4
    stats = sitelore("stats", "--json").json
    assert (stats["vectors"] > 0, stats["vectors_waiting"]) == (True, 0)

    question = "What does the largest SSD add to the price of the Development Laptop?"
    assert "500 GB" in sitelore("query", question).out
    assert sitelore("export").lines == records
    assert sitelore("check", "--json").json["ok"]
