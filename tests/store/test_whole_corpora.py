"""The whole job, on hundreds of recorded runs."""

import gzip
import json
from pathlib import Path

import pytest

from tests.commands import SITELORE, process, sitelore

pytestmark = pytest.mark.heavy

TRACKERS = Path(__file__).resolve().parents[2] / "benchmarks/trackers/trajectories.jsonl.gz"


def add_whole(file: Path) -> list[dict]:
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        records = list(map(json.loads, lines))
    added = process(*SITELORE, "add", file, "--no-screenshots", "--json", timeout=1200).json
    assert added["added"] == len(records)
    stats = sitelore("stats", "--json").json
    assert (stats["vectors"] > 0, stats["vectors_waiting"]) == (True, 0)
    assert sitelore("export").lines == records
    assert sitelore("check", "--json").json["ok"]
    return records


def test_real_runs_are_added_found_small_and_exported_whole(realsites: Path, store: Path) -> None:
    records = add_whole(realsites / "trajectories.jsonl")

    raw = sum(len(s["accessibility_tree"].encode()) for record in records for s in record["states"])
    assert sum(path.stat().st_size for path in store.rglob("*") if path.is_file()) <= raw / 4
    question = "What does the largest SSD add to the price of the Development Laptop?"
    assert "500 GB" in sitelore("query", question).out


def test_the_trackers_runs_are_kept_whole_and_embedded() -> None:
    add_whole(TRACKERS)

    assert "Organization Name" in sitelore("query", "How do I set up a new company?").out
