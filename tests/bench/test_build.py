"""`bench build`: the screening of questions, and the choice of both tiers."""

import json
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitelore.bench.haystacks import core
from tests.bench.layout import RULE, question
from tests.chat_server import ChatServer, Say, Seen
from tests.commands import Outcome, sitelore
from tests.runs import fingerprint, pictured, png, run, write_lines

TASKS = ("Refund", "Ship", "Cancel", "Merge")


def labelled(id: str, **labels: Any) -> dict[str, Any]:
    asked = {
        "question": f"Which fields has a new order? ({id})",
        "answer": "Coupon",
        "eval_function": RULE,
    }
    return {"id": id, "question_type": "procedure", **asked, **labels}


QUESTIONS = [
    labelled("either", bearers=[["a", "b"]]),
    labelled("both", sources=["b/0", "c/trace"], image="shown.png"),
    labelled("found", evidence=[{"phrases": ["Customer", "Voucher"], "within": 80}]),
]


@pytest.fixture(autouse=True)
def inputs() -> None:
    """Most fillers are successes at one task."""
    Path("in").mkdir()
    runs = [run(key, outcome="success") for key in "abc"]
    runs += [run(key, "Voucher", outcome="success") for key in ("v1", "v2")]
    runs += [run(f"Refund{n}", outcome="success", goal=f"Refund order {n}") for n in range(30)]
    runs += [run(task, outcome="success", goal=f"{task} an order") for task in TASKS[1:]]
    runs += [run(f"failed{n}", outcome="failure") for n in range(8)]
    pictured(runs[1], Path("in"), 1)
    Path("in/shown.png").write_bytes(png(2))
    write_lines("in/runs.jsonl", runs)
    write_lines("in/questions.jsonl", QUESTIONS)


def build(*flags: str, out: str = "data", status: int = 0) -> Outcome:
    command = ("bench", "build", "in/questions.jsonl", "in/runs.jsonl", f"--out={out}")
    return sitelore(*command, "--small=14", "--medium=10", *flags, status=status)


def tier(name: str, out: str = "data") -> dict[str, list[str]]:
    return json.loads(Path(out, "haystacks", f"lme_v2_{name}.json").read_text())


def test_the_result_is_a_benchmark_that_stands_alone() -> None:
    assert "Wrote 3 questions" in build("--no-filter").out
    Path("in").rename("gone")
    sitelore("bench", "validate", "data")
    flags = ("--out=out", "--tier=medium", "--no-reader", "--json")
    (done,) = sitelore("bench", "run", "data", *flags).json
    assert done["metrics"]["evidence_recall"]["overall"] == {"count": 1, "pct_recalled": 1}
    assert [path.read_bytes() for path in Path("data/screenshots").rglob("*.png")] == [png(1)]


def test_the_shared_tier_has_a_minimal_core_and_varied_balanced_fillers() -> None:
    build("--no-filter")
    shared, *others = tier("small").values()
    assert others == [shared, shared]
    assert {"a", "b", "c"} & set(shared) == {"b", "c"}
    assert len({"v1", "v2"} & set(shared)) == 1
    kinds = Counter(key.rstrip("0123456789") for key in shared)
    assert kinds == {"b": 1, "c": 1, "v": 1, "failed": 7} | dict.fromkeys(TASKS, 1)
    assert set(shared[:3]) - {"b", "c", "v1", "v2"}


def test_each_question_has_its_own_haystack_with_its_answer_once() -> None:
    build("--no-filter")
    medium = {key: set(ids) for key, ids in tier("medium").items()}
    assert [len(ids) for ids in medium.values()] == [10] * 3
    assert len(medium["either"] & {"a", "b"}) == len(medium["found"] & {"v1", "v2"}) == 1
    assert medium["both"] >= {"b", "c"}
    assert [sum(key.startswith("failed") for key in ids) for ids in medium.values()] == [5] * 3


def test_the_seed_decides_everything() -> None:
    for out, seed in (("one", 1), ("same", 1), ("other", 2)):
        build("--no-filter", f"--seed={seed}", out=out)
    assert sorted(fingerprint(Path("one")).values()) == sorted(fingerprint(Path("same")).values())
    assert tier("medium", "one") != tier("medium", "other")


@given(st.lists(st.frozensets(st.sampled_from("abcdefgh"), min_size=1), max_size=12))
def test_a_core_covers_every_part_and_has_no_run_to_spare(parts: list[frozenset[str]]) -> None:
    chosen = set(core(parts, {}, Random(0)))
    assert all(part & chosen for part in parts)
    assert all(any(part & chosen == {run} for part in parts) for run in chosen)


def test_the_core_is_smaller_than_a_greedy_one() -> None:
    """The run that holds most is in no best core."""
    holds = {"most": "124578", "left": "12379", "right": "4568x", "three": "39", "six": "6x"}
    parts = [frozenset(run for run in holds if part in holds[run]) for part in "123456789x"]
    assert all(sorted(core(parts, {}, Random(seed))) == ["left", "right"] for seed in range(20))


def test_a_core_holds_few_parts_twice_and_balances_outcomes() -> None:
    parts = [{"a", "wide"}, {"a"}, {"wide", "won", "lost"}]
    outcomes = {"a": "success", "won": "success", "lost": "failure", "wide": "failure"}
    assert all(set(core(parts, outcomes, Random(seed))) == {"a", "lost"} for seed in range(20))


@pytest.mark.parametrize("seed", range(4))
def test_both_tiers_give_a_question_the_same_evidence(seed: int) -> None:
    build("--no-filter", f"--seed={seed}")
    small, medium = set(tier("small")["found"]), tier("medium")
    assert {"a", "b"} & set(medium["either"]) == {"b"}
    assert {"v1", "v2"} & set(medium["found"]) == {"v1", "v2"} & small


def test_bearers_fill_small_last_and_never_their_own_medium() -> None:
    write_lines("in/runs.jsonl", [run(key, outcome="success") for key in ("a", "b", "c", "plain")])
    write_lines("in/questions.jsonl", [labelled("q", bearers=[["a", "b", "c"]])])
    build("--no-filter")
    assert (len(tier("small")["q"]), len(tier("medium")["q"])) == (4, 2)
    build("--no-filter", "--small=2")
    assert "plain" in tier("small")["q"]


def test_mediums_fillers_are_unlike_its_core_and_bear_few_answers() -> None:
    goals = {"core": "Refund the last order", "alike": "Quickly refund the last order"}
    goals |= {"bearer": "Write a review", "unlike": "Change my address"}
    write_lines("in/runs.jsonl", [run(key, goal=goal) for key, goal in goals.items()])
    write_lines("in/questions.jsonl", [labelled(key, sources=[key]) for key in ("core", "bearer")])
    for seed in range(4):
        build("--no-filter", "--medium=2", f"--seed={seed}")
        assert set(tier("medium")["core"]) == {"core", "unlike"}


def twin(anchor: str) -> dict[str, Any]:
    return labelled("twin", question_type="procedure-abs", anchor=anchor)


def test_a_false_premise_copies_its_anchors_haystack(chat_server: ChatServer) -> None:
    write_lines("in/questions.jsonl", [twin("both"), *QUESTIONS])
    build("--no-filter")
    assert tier("medium")["twin"] == tier("medium")["both"]
    chat_server.default = lambda seen: "\\boxed{Coupon}" if "(both)" in seen.text else "Gift"
    build()
    assert "both" not in tier("medium") and {"b", "c"} <= set(tier("medium")["twin"])


def test_a_question_stays_if_half_the_models_fail_it(chat_server: ChatServer) -> None:
    knowers = {"either": "m1 m2 m3", "both": "m1 m2", "found": ""}

    def closed_book(request: Seen) -> str:
        (key,) = [key for key in knowers if f"({key})" in request.text]
        return "\\boxed{Coupon}" if request["model"] in knowers[key] else "\\boxed{Gift}"

    chat_server.default = closed_book
    chat_server.script(Say(status=400))
    flags = [f"--filter-model=m{n}" for n in (1, 2, 3, 4)]
    assert "1 of 12 trials failed" in build(*flags, status=1).err
    assert not Path("data/questions.jsonl").exists()
    assert build(*flags, "--json").json["dropped"] == {"either": ["m1", "m2", "m3"]}
    assert list(tier("small")) == ["both", "found"]
    assert len(chat_server.requests) == 13
    assert not any("Coupon" in request.text for request in chat_server.requests)


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        (labelled("q"), "no trajectory is known to answer question q"),
        (labelled("q", evidence=[{"phrases": ["Nowhere"], "within": 9}]), "no trajectory is known"),
        (labelled("q", sources=["z/0"]), "names z, which is no trajectory"),
        (twin("nowhere"), "'nowhere', is no labelled question"),
        (twin("twin"), "'twin', is no labelled question"),
        (labelled("q", anchor="q"), "but a true premise"),
        (question("q", "a", eval_function="exact"), "question q: "),
    ],
)
def test_bad_labels_stop_it_before_a_model_is_paid(
    chat_server: ChatServer, asked: dict[str, Any], said: str
) -> None:
    write_lines("in/questions.jsonl", [asked])
    assert said in build(status=1).err
    assert not chat_server.requests and not Path("data").exists()


def test_it_overwrites_nothing_but_its_own_work() -> None:
    assert "--no-filter" in build(status=1).err
    assert "overlaps the input" in build("--no-filter", out="in", status=1).err
    Path("mine").mkdir()
    Path("mine/questions.jsonl").write_text("precious")
    assert "holds other files" in build("--no-filter", out="mine", status=1).err
    build("--no-filter")
    build("--no-filter", "--seed=5")
