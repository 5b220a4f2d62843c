"""The whole job, on hundreds of recorded runs."""

import gzip
import json
import os
from pathlib import Path

import pytest

from sitelore import Memory
from sitelore.bench.metrics import recalled
from sitelore.methods.fast import WEAK_MATCH
from tests.commands import SITELORE, process, sitelore

pytestmark = pytest.mark.heavy

TRACKERS = Path(__file__).resolve().parents[2] / "benchmarks/trackers"
MARGIN = 2  # questions by which recall may fall
CHARS_PER_TOKEN = 4  # a pack is scored on this many characters for each token of its budget


def read_lines(file: Path) -> list[dict]:
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def add(file: Path, store: Path, *flags: str) -> None:
    """With the default embedder, whichever the user's environment names."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("SITELORE_")}
    process(*SITELORE, "add", file, "--store", store, *flags, timeout=1200, env=env)


def assert_whole(store: Path, records: list[dict]) -> None:
    stats = sitelore("stats", "--store", store, "--json").json
    assert (stats["vectors"] > 0, stats["vectors_waiting"]) == (True, 0)
    assert sitelore("export", "--store", store).lines == records
    assert sitelore("check", "--store", store, "--json").json["ok"]


@pytest.fixture(scope="module")
def trackers(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A store. Its tests share an `xdist_group`, so that it is built once."""
    store = tmp_path_factory.mktemp("trackers")
    add(TRACKERS / "trajectories.jsonl.gz", store)
    return store


def test_real_runs_are_added_found_small_and_exported_whole(realsites: Path, store: Path) -> None:
    add(realsites / "trajectories.jsonl", store, "--no-screenshots")

    records = read_lines(realsites / "trajectories.jsonl")
    assert_whole(store, records)
    raw = sum(len(s["accessibility_tree"].encode()) for record in records for s in record["states"])
    assert sum(path.stat().st_size for path in store.rglob("*") if path.is_file()) <= raw / 4
    question = "What does the largest SSD add to the price of the Development Laptop?"
    assert "500 GB" in sitelore("query", question).out


@pytest.mark.xdist_group("trackers")
def test_the_trackers_runs_are_kept_whole_and_embedded(trackers: Path) -> None:
    assert_whole(trackers, read_lines(TRACKERS / "trajectories.jsonl.gz"))

    question = "How do I set up a new company?"
    assert "Organization Name" in sitelore("query", question, "--store", trackers).out


def as_written(question: str) -> str:
    return question


def without_its_opening(question: str) -> str:
    """Each question's first sentence says which site the asker is on, and nothing else."""
    opening, _, rest = question.partition(". ")
    assert opening.startswith("I am ") and opening.endswith(("forge", "site", "tracker"))
    return rest


@pytest.mark.xdist_group("trackers")
@pytest.mark.parametrize(
    ("wording", "budget", "released"),
    [
        (as_written, 2000, 58),
        (as_written, 8000, 84),
        (as_written, 32_000, 97),
        (without_its_opening, 2000, 56),
        (without_its_opening, 8000, 80),
        (without_its_opening, 32_000, 89),
    ],
)
def test_recall_on_trackers_holds(trackers: Path, wording, budget: int, released: int) -> None:
    """`released` is how many of the questions version 0.1.0 recalls."""
    questions, missed = read_lines(TRACKERS / "questions.jsonl"), []
    with Memory(trackers, create=False) as memory:
        for question in questions:
            image = question.get("image") and TRACKERS / question["image"]
            pack = memory.query(wording(question["question"]), image, budget)
            assert set(pack.warnings) <= {WEAK_MATCH}
            text = "\n".join(item.text for item in pack.items)
            if not recalled(question["evidence"], text[: CHARS_PER_TOKEN * budget]):
                missed.append(question["id"])
    print(f"recalled {len(questions) - len(missed)} of {len(questions)}")
    assert len(questions) - len(missed) >= released - MARGIN, missed
