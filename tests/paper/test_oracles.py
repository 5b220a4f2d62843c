from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from sitelore import Memory, Pack
from sitelore.bench.memories.oracles import ORACLES
from sitelore.errors import InvalidInput
from sitelore.filters import Filter
from sitelore.memory.engine import Engine, answer
from sitelore.methods.method import Choice
from tests.chat_server import ChatServer
from tests.paper.agents import agent, writes

SOURCES = ("b/1", "a/trace", "b/1")


@pytest.fixture
def engine(filled: Memory, store: Path) -> Iterator[Engine]:
    with closing(Engine(store, create=False)) as engine:
        yield engine


def consult(engine: Engine, name: str, sources: tuple[str, ...] = SOURCES, **options: Any) -> Pack:
    oracle, where = Choice(name, options).make(ORACLES[name]), Filter.of(["a", "b"])
    oracle.build(engine.backend, where)
    with engine.backend.read(where) as haystack:
        return answer(haystack, engine.vectors, oracle.given(sources), "Where?", None, None, None)


def cited(pack: Pack, kind: str) -> list[str]:
    return [str(item.citations[0]) for item in pack.items if item.kind == kind]


def test_whole_trajectories(engine: Engine) -> None:
    pack = consult(engine, "oracle-trajectories")
    assert cited(pack, "state") == ["a:0", "a:1", "b:0", "b:1"]
    assert sum(bool(item.screenshot) for item in pack.items) == 2


def test_labelled_slices_with_their_runs_notes(engine: Engine, controller: ChatServer) -> None:
    pack = consult(engine, "oracle-slices")
    assert cited(pack, "slice") == ["b:1", "a:0"]
    assert cited(pack, "procedure note") == cited(pack, "hint note") == ["a:0", "b:0"]
    with pytest.raises(InvalidInput, match="no state 7"):
        consult(engine, "oracle-slices", ("a/7",))
    assert len(controller.requests) == 2


def test_labelled_slices_take_a_radius_and_a_mode(engine: Engine, controller: ChatServer) -> None:
    pack = consult(engine, "oracle-slices", ("a/1",), radius=0, evidence_mode="image")
    assert cited(pack, "screenshot") == ["a:1"] and "RootWebArea" not in str(pack)


def test_the_agent_is_given_only_the_labelled_runs(engine: Engine) -> None:
    command = agent(writes("str(sorted(os.listdir('trajectories')))"))
    assert "['a', 'b']" in str(consult(engine, "oracle-codex", command=command))


@pytest.mark.parametrize("name", ORACLES)
def test_a_query_cannot_use_an_oracle(filled: Memory, name: str) -> None:
    with pytest.raises(InvalidInput, match="there is no method"):
        filled.query("Where?", method=name)
