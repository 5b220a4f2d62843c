"""Each of our methods completes a run, and is held to the benchmark's rules."""

from typing import Any

import pytest

from sitelore.bench.memories.oracles import DIRECT_ORACLE, ORACLES
from sitelore.methods.method import METHODS
from tests.bench.layout import (
    WORDS,
    bench_run,
    honest,
    is_for_reader,
    read,
    results,
    trajectory,
    write_data,
)
from tests.chat_server import ChatServer, Seen
from tests.commands import Outcome, sitelore
from tests.endpoint import Endpoint
from tests.paper.agents import agent, span, writes, writes_text
from tests.paper.controller import competent

pytestmark = pytest.mark.usefixtures("data")

AGENTS = ("codex", "agentrunbook-c", "oracle-codex")
PLAN_AND_BRIEF = {"screens": [1], "searches": ["order"], "claims": [], "verdict": "not found"}


@pytest.fixture(autouse=True)
def server(chat_server: ChatServer, endpoint: Endpoint) -> ChatServer:
    def reply(request: Seen) -> Any:
        if is_for_reader(request):
            return honest(request)
        is_assisted = "tools" in request or "response_format" in request
        return PLAN_AND_BRIEF if is_assisted else competent(request)

    chat_server.default = reply
    return chat_server


def run_one(method: str, *flags: str, status: int = 0) -> Outcome:
    if method in AGENTS:
        flags = (f"--option=command={agent(writes('str()', span('w0', 0, 1)))}", *flags)
    chosen = (f"--method={method}", "--name=one", "--limit=1")
    return bench_run(
        *chosen, "--embedder=none", "--embedder-model=openai:bag", *flags, status=status
    )


def result() -> dict[str, Any]:
    return results("one_web_small")["plain"]


@pytest.mark.parametrize("method", [*METHODS, *(name for name in ORACLES if name != DIRECT_ORACLE)])
def test_a_run_ends_in_a_score(method: str) -> None:
    run_one(method)
    assert result()["score_bool"] == result()["evidence_recalled"] == (method != "no-retrieval")
    assert not result()["memory_warnings"]


@pytest.mark.parametrize(
    ("method", "roles"),
    [
        ("fast", []),
        ("deep", ["controller"]),
        ("rag-slices", ["embedder"]),
        ("rag-notes", ["controller", "embedder"]),
        ("codex", []),
    ],
)
def test_a_run_records_only_the_models_that_its_method_uses(method: str, roles: list[str]) -> None:
    run_one(method, "--no-reader")
    assert list(read("run_args.json", "one_web_small")["sitelore"]["method_models"]) == roles


def test_a_model_that_the_method_does_not_use_may_change() -> None:
    run_one("rag-slices", "--no-reader")
    run_one("rag-slices", "--model=another")
    assert result()["score_bool"]


def test_the_papers_packs_are_cut_by_the_readers_limit_alone() -> None:
    huge = trajectory("w0")
    huge["states"][1]["accessibility_tree"] += "\n\tStaticText '1 2 3 4 5 6 7 8 9'" * 14_000
    write_data(trajectories=[huge, *map(trajectory, list(WORDS)[1:])])
    run_one("oracle-trajectories", "--no-reader")
    assert result()["memory_context_was_truncated"]
    run_one("oracle-trajectories", "--no-reader", "--max-context-tokens=1000000")
    assert result()["memory_context_token_count"] > 200_000


def test_a_paid_index_is_announced_once(server: ChatServer) -> None:
    flags = ("--no-reader", "--option=slices=false", "--option=events=false")
    assert "Indexing will take about 8 calls" in run_one("agentrunbook-r", *flags).err  # half embed
    assert "Indexing will" not in run_one("agentrunbook-r", *flags, "--name=again").err


@pytest.mark.falls_back
def test_an_agent_that_spends_its_attempts_is_scored_on_an_empty_pack() -> None:
    run_one("codex", f"--option=command={agent(writes_text('nonsense'))}")
    assert (result()["score"], result()["memory_context"]) == (0, [])
    assert "was not JSON" in result()["memory_warnings"][0]
    (point,) = sitelore("bench", "report", "out", "--json").json["points"]
    assert point["fallbacks"] == {"empty_pack": 1}


@pytest.mark.falls_back
def test_an_agent_that_breaks_down_is_an_error() -> None:
    spoke = """print(json.dumps({"type": "item.completed", "item": {"type": "agent_message"}}))"""
    broken = agent(spoke, "sys.exit('429')")
    assert "429" in run_one("codex", f"--option=command={broken}", status=1).err
    assert result()["score"] is None
