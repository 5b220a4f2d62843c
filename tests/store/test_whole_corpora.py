"""The whole job, on hundreds of recorded runs."""

import gzip
import json
from pathlib import Path

import pytest

from tests.commands import SITELORE, process, sitelore

TRACKERS = Path(__file__).resolve().parents[2] / "benchmarks/trackers/trajectories.jsonl.gz"


def add_and_export(file: Path) -> None:
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        records = list(map(json.loads, lines))
    added = process(*SITELORE, "add", file, "--no-screenshots", "--json", timeout=1200).json
    assert added["added"] == len(records)
    assert sitelore("export").lines == records
    assert sitelore("check", "--json").json["ok"]


def test_real_agents_runs_are_kept_whole_and_found_by_words(realsites: Path) -> None:
    add_and_export(realsites / "trajectories.jsonl")

    question = "What does the largest SSD add to the price of the Development Laptop?"
    assert "500 GB" in sitelore("query", question).out


@pytest.mark.heavy
def test_the_trackers_runs_are_kept_whole_and_embedded() -> None:
    add_and_export(TRACKERS)

    stats = sitelore("stats", "--json").json
    assert (stats["vectors"] > 0, stats["vectors_waiting"]) == (True, 0)
    assert "Organization Name" in sitelore("query", "How do I set up a new company?").out
