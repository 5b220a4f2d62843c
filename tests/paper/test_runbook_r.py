from typing import Any

import pytest

from sitelore import Memory, Pack
from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.methods.paper.index import Entry, Hit, Pool
from sitelore.methods.paper.runbook_r import merge
from tests.chat_server import ChatServer, Say
from tests.commands import sitelore
from tests.endpoint import Endpoint
from tests.paper.controller import asked
from tests.runs import png


@pytest.fixture
def built(filled: Memory, embedder: Endpoint, controller: ChatServer) -> Memory:
    sitelore("reindex", "--method", "agentrunbook-r")
    controller.requests.clear()
    embedder.requests.clear()
    return filled


def ask(memory: Memory, **options: Any) -> Pack:
    return memory.query("Is there a Coupon?", method="agentrunbook-r", options=options)


def kinds(pack: Pack) -> list[str]:
    return list(dict.fromkeys(item.kind for item in pack.items))


def test_each_pool_is_searched_with_its_own_query(built: Memory, controller: ChatServer) -> None:
    controller.script(
        {"raw_state_queries": ["Giftwrap"], "event_query": "Coupon", "note_query": "Warranty"}
    )
    pack = ask(built)
    assert kinds(pack) == ["procedure note", "hint note", "event", "screenshot", "slice"]
    best = {item.kind: item for item in reversed(pack.items)}
    assert [best[kind].citations[0].trajectory for kind in kinds(pack)] == ["b", "b", "a", "a", "c"]
    pictures = [best[kind].screenshot.read_bytes() for kind in ("event", "screenshot")]
    assert pictures == [png(1), png(2)]
    assert (pack.usage.calls, pack.warnings, pack.details["fallbacks"]) == (1, (), {})


def test_the_controller_is_told_what_the_haystack_holds(
    built: Memory, controller: ChatServer
) -> None:
    built.query("Is it there?", png(1), method="agentrunbook-r", outcome="success")
    [request] = controller.requests
    assert "4 slices | 2 procedures | 2 hints | 2 events" in request.text
    assert "New order | Orders" in request.text and "Order Coupon | Order Warranty" in request.text
    assert "Giftwrap" not in request.text and not request.images


def test_queries_are_distinct_and_few_and_an_empty_one_skips_its_pool(
    built: Memory, controller: ChatServer, embedder: Endpoint
) -> None:
    controller.script({"raw_state_queries": ["a", " A ", "", *"bcdefg"], "event_query": None})
    assert kinds(ask(built)) == ["slice"]
    assert embedder.texts == list("abcde")


@pytest.mark.parametrize(
    ("pool", "gone"), [("slices", "slice"), ("events", "event"), ("notes", "hint note")]
)
def test_each_pool_can_be_dropped(built: Memory, pool: str, gone: str) -> None:
    assert {"slice", "event", "hint note"} - set(kinds(ask(built, **{pool: False}))) == {gone}


def test_not_all_pools_can_be_dropped(built: Memory) -> None:
    with pytest.raises(InvalidInput, match="must stay on"):
        ask(built, slices=False, events=False, notes=False)


@pytest.mark.falls_back
def test_without_usable_queries_the_question_is_searched_for(
    built: Memory, controller: ChatServer, embedder: Endpoint
) -> None:
    controller.script("Yes, there is.", {"raw_state_queries": []})
    pack = ask(built)
    assert set(embedder.texts) == {"Is there a Coupon?"}
    assert (pack.usage.calls, pack.details["fallbacks"]) == (2, {"queries": 1})
    assert "no usable queries" in pack.warnings[0]


def test_an_outage_is_no_fallback(built: Memory, controller: ChatServer) -> None:
    controller.default = Say(status=503)
    with pytest.raises(ModelUnavailable, match="503"):
        ask(built)


@pytest.mark.falls_back
def test_rerank_selects_from_each_search(built: Memory, controller: ChatServer) -> None:
    controller.script(
        {"raw_state_queries": ["Coupon", "Warranty"], "event_query": "Coupon"},
        {"selected_indices": [], "selection_description": "No event shows a refund."},
        {"selected_indices": [1, 1, 0]},
        {"selected_indices": [4]},
        {"selected_indices": [-1]},
    )
    pack = ask(built, rerank=True, rerank_candidates=4)
    remark, *slices = pack.items
    assert "No event shows a refund." in remark.text
    assert [str(item.citations[0]) for item in slices] == ["a:1", "a:0", "b:0", "b:1"]
    assert pack.details["fallbacks"] == {"rerank": 1}
    shown = asked(controller, "rerank")[1].text
    assert "Candidate 3" in shown and "Candidate 4" not in shown


def hits(*states: int) -> list[Hit]:
    return [Hit("run", Entry(Pool.SLICES, state), 0, 0, "") for state in states]


@pytest.mark.parametrize(("queries", "total"), [(0, 0), (1, 6), (2, 6), (3, 6), (4, 8), (5, 10)])
def test_the_merge_has_the_papers_totals(queries: int, total: int) -> None:
    results = [hits(*range(10 * n, 10 * n + 6)) for n in range(queries)]
    assert len(merge(results, budget=6, cap=2)) == total


def test_the_merge_goes_query_by_query_and_takes_nothing_twice() -> None:
    merged = merge([hits(5, 1, 2), hits(1, 9, 5, 7, 8), hits(9)], budget=6, cap=2)
    assert [hit.entry.state for hit in merged] == [5, 1, 9, 7]
