import pytest

from sitelore import Memory
from sitelore.errors import InvalidInput, ModelUnavailable
from tests.chat_server import ChatServer
from tests.commands import sitelore
from tests.endpoint import Endpoint
from tests.runs import page, png, run

pytestmark = pytest.mark.usefixtures("embedder")


def walk(id: str, words: list[str]) -> dict:
    states = [
        {"url": f"https://a.example/{word}", "action": "click('4')", "text": page(word, word)}
        for word in words
    ]
    return {"id": id, "goal": "Walk through", "states": states}


def test_no_retrieval_finds_nothing(filled: Memory) -> None:
    assert filled.query("Where is the Coupon?", method="no-retrieval").items == ()


def test_slices_come_whole_with_their_actions_and_the_centres_screenshot(filled: Memory) -> None:
    sitelore("reindex", "--method", "rag-slices")
    pack = filled.query("voucher", method="rag-slices")  # a synonym: words alone would miss it
    first, second = pack.items[:2]
    assert [item.kind for item in pack.items] == ["slice"] * 6
    assert [str(c) for c in first.citations] == ["a:0", "a:1"]
    assert all(state["accessibility_tree"] in first.text for state in run("a")["states"])
    assert "0 -> 1: click('4')  # [4] button 'Save'" in first.text
    assert [first.screenshot.read_bytes(), second.screenshot.read_bytes()] == [png(1), png(2)]
    capped = filled.query("voucher", method="rag-slices", screenshots=1)
    assert [bool(item.screenshot) for item in capped.items[:2]] == [True, False]


def test_a_slice_is_embedded_as_the_trees_of_three_states(
    memory: Memory, embedder: Endpoint
) -> None:
    memory.insert(walk("w", ["Ant", "Bee", "Cat", "Dog"]))
    sitelore("reindex", "--method", "rag-slices")
    ant, bee, cat, dog = (
        f"State {i}\n{page(word, word)}" for i, word in enumerate(["Ant", "Bee", "Cat", "Dog"])
    )
    slices = [(ant, bee), (ant, bee, cat), (bee, cat, dog), (cat, dog)]
    assert embedder.texts == ["\n\n".join(states) for states in slices]


@pytest.mark.parametrize(("model", "is_instructed"), [("bag", False), ("Qwen3-Embedding", True)])
def test_only_qwens_queries_carry_an_instruction(
    filled: Memory, embedder: Endpoint, model: str, is_instructed: bool
) -> None:
    flags = ("--method", "rag-slices", "--embedder-model", f"openai:{model}")
    sitelore("reindex", *flags)
    sitelore("query", "Coupon", *flags)
    *documents, query = embedder.texts
    assert not any("Instruct" in text for text in documents)
    assert (query.startswith("Instruct: ") and query.endswith("\nQuery:Coupon")) == is_instructed


def test_notes_stand_before_slices_and_no_model_is_asked_at_query_time(
    filled: Memory, controller: ChatServer
) -> None:
    sitelore("reindex", "--method", "rag-notes")
    controller.requests.clear()
    options = {"top_notes": 2, "top_slices": 1}
    items = filled.query("Warranty", method="rag-notes", options=options).items
    assert [item.kind for item in items] == [*["procedure note"] * 2, *["hint note"] * 2, "slice"]
    assert "Title: On Warranty\nDescription: Facts.\n- One\n- Two" in items[2].text
    assert not controller.requests


def test_nothing_comes_from_outside_the_filter(filled: Memory, controller: ChatServer) -> None:
    sitelore("reindex", "--method", "rag-notes")
    pack = filled.query("Coupon", method="rag-notes", outcome="failure")
    assert {c.trajectory for item in pack.items for c in item.citations} == {"c"}


def test_a_query_refuses_a_partial_index(filled: Memory) -> None:
    sitelore("reindex", "--method", "rag-slices")
    filled.insert(run("d", "Deposit"))
    with pytest.raises(InvalidInput, match=r"1 of the 4 runs.*reindex --method rag-slices"):
        filled.query("Deposit", method="rag-slices")
    assert filled.query("Coupon", method="rag-slices", ids=["a"]).items


def test_an_embedders_outage_is_an_error(filled: Memory, embedder: Endpoint) -> None:
    sitelore("reindex", "--method", "rag-slices")
    embedder.status = 503
    with pytest.raises(ModelUnavailable, match=r"openai:bag.*503"):
        filled.query("Coupon", method="rag-slices")


def test_another_model_under_the_same_name_is_refused(filled: Memory, embedder: Endpoint) -> None:
    sitelore("reindex", "--method", "rag-slices")
    embedder.width = 32
    with pytest.raises(InvalidInput, match="no longer the model"):
        filled.query("Coupon", method="rag-slices")


def test_what_is_missing_is_named(filled: Memory) -> None:
    blind = sitelore("reindex", "--method", "rag-slices", "--embedder-model", "none", status=1)
    assert "--embedder-model" in blind.err
    assert "SITELORE_MODEL" in sitelore("reindex", "--method", "rag-notes", status=1).err
    with pytest.raises(InvalidInput, match="in words"):
        filled.query("", png(1), method="rag-slices")


def test_the_question_is_embedded_once_for_all_three_pools(
    filled: Memory, embedder: Endpoint, controller: ChatServer
) -> None:
    sitelore("reindex", "--method", "rag-notes")
    embedder.requests.clear()
    filled.query("voucher", method="rag-notes")
    assert [request["input"] for request in embedder.requests] == [["voucher"]]
