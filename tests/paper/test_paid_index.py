"""Notes, events and vectors: what is sent, that it is paid for once, and what a bad reply does."""

from pathlib import Path

import pytest

from sitelore import Memory
from tests.chat_server import ChatServer, Say, Seen
from tests.commands import PATIENCE, Outcome, sitelore
from tests.endpoint import Endpoint
from tests.paper.controller import asked, competent, kind_of
from tests.runs import run

pytestmark = pytest.mark.usefixtures("filled", "embedder", "controller")

ONE_BY_ONE = ("--model-option", "concurrency=1")
ONLY_NOTES = ("--option", "slices=false", "--option", "events=false", "--id", "a")
ONLY_EVENTS = ("--option", "slices=false", "--option", "notes=false", "--id", "a")


def build(*flags: str, status: int = 0) -> Outcome:
    return sitelore("reindex", "--method", "agentrunbook-r", "--json", *flags, status=status)


def evidence(*flags: str) -> str:
    return sitelore("query", "Coupon", "--method", "agentrunbook-r", *flags).out


def test_notes_are_written_from_steps_and_screenshots_without_trees(controller: ChatServer) -> None:
    build(*ONLY_NOTES)
    [request] = controller.requests
    assert "Outcome: success" in request.text
    assert (
        "Thought: I will fill in Coupon.\nAction taken from here: click('4')  # [4]" in request.text
    )
    assert "textbox" not in request.text
    assert len(request.images) == 2
    assert "chat_template_kwargs" not in request


def test_events_are_written_from_both_pages_without_thinking(controller: ChatServer) -> None:
    build(*ONLY_EVENTS)
    [request] = controller.requests
    assert all(state["accessibility_tree"] in request.text for state in run("a")["states"])
    assert len(request.images) == 2
    assert request["chat_template_kwargs"] == {"enable_thinking": False}


def test_the_cost_is_told_first_and_paid_once(controller: ChatServer, embedder: Endpoint) -> None:
    estimate = build("--dry-run").json["estimate"]
    assert not controller.requests and not embedder.requests
    built = build()
    assert f"{estimate['calls']} calls" in built.err
    calls = len(controller.requests) + len(embedder.requests)
    assert estimate["calls"] == built.json["usage"]["calls"] == calls == 6 + 9
    assert estimate["input_tokens"] > 0 < estimate["output_tokens"]

    assert build("--dry-run").json["estimate"]["calls"] == build().json["usage"]["calls"] == 0
    sitelore("reindex", "--method", "rag-notes")
    sitelore("reindex")
    assert "Order Coupon" in evidence()
    assert len(asked(controller, "notes") + asked(controller, "events")) == 6


def test_a_copy_of_a_run_costs_nothing_and_outlives_the_original(filled: Memory) -> None:
    build()
    filled.insert(run("copy", "Warranty", outcome="success"))
    assert build("--dry-run").json["estimate"]["calls"] == build().json["usage"]["calls"] == 0
    filled.forget(["b"])
    assert "Order Warranty" in evidence("--id", "copy")


def test_only_what_a_change_touches_is_paid_for_again(
    filled: Memory, controller: ChatServer, embedder: Endpoint
) -> None:
    build()
    controller.requests.clear()
    build("--embedder-model", "openai:other")
    assert not controller.requests
    filled.label(["c"], outcome="success")
    build()
    assert len(controller.requests) == 2
    embedder.requests.clear()
    build("--controller-model", "other")
    assert len(controller.requests) == 2 + 6
    assert not embedder.requests  # it wrote the same words


def test_forget_erases_what_was_written(filled: Memory, store: Path) -> None:
    def holds(text: bytes) -> bool:
        return any(text in path.read_bytes() for path in store.rglob("*") if path.is_file())

    build()
    assert holds(b"Order Warranty") and holds(b"Warranty is confirmed")
    filled.forget(["b"])
    assert not holds(b"Order Warranty") and not holds(b"Warranty is confirmed")
    filled.insert(run("b", "Warranty", outcome="success"))
    assert build().json["usage"]["calls"] == 2 + 3


def test_an_unusable_reply_is_repaired_once(controller: ChatServer) -> None:
    controller.script(
        {"overview": "I pressed Save."},
        '```json\n{"overview": "Repaired \\ud83d", "state_transition": "An alert."}\n```',
    )
    assert build(*ONLY_EVENTS).json["fallbacks"] == {}
    repair = controller.requests[1]
    assert "missing required field `state_transition`" in repair.text
    assert "I pressed Save." in repair.text and not repair.images
    assert "Repaired \ufffd" in evidence(*ONLY_EVENTS)


@pytest.mark.falls_back
@pytest.mark.parametrize(
    "reply",
    ["I cannot.", "", "[1]", '{"overview": "...", "state_transition": "..."}', {"hint_note": 1}],
)
def test_then_the_fallback_stands_in_and_is_counted(controller: ChatServer, reply: object) -> None:
    controller.default = Say("") if reply == "" else reply
    built = build()
    assert built.json["fallbacks"] == {"notes": 3, "events": 3}
    assert "fallback: 3 (notes)" in built.err
    assert build().json["fallbacks"] == {"notes": 3, "events": 3}
    assert len(controller.requests) == 2 * 6
    text = evidence("--id", "c")
    assert "- click('4')  # [4] button 'Save'" in text and "- Outcome: failure" in text
    assert "led from https://shop.example/orders/new to https://shop.example/orders." in text


def test_a_429_is_waited_out(controller: ChatServer) -> None:
    controller.script(Say(status=429), Say(status=429))
    assert build(*ONLY_NOTES).json["fallbacks"] == {}
    assert len(controller.requests) == 3


@pytest.mark.parametrize("outage", [Say(status=429), Say(status=500)])
def test_an_outage_stops_the_build_and_loses_nothing(controller: ChatServer, outage: Say) -> None:
    controller.default = lambda seen: outage if "Giftwrap" in seen.text else competent(seen)
    assert "the controller" in build(*ONE_BY_ONE, "--model-option=retries=0", status=1).err
    assert "reindex" in sitelore("query", "Coupon", "--method", "rag-notes", status=1).err
    controller.default = competent
    assert build().json["fallbacks"] == {}
    assert sum("Coupon" in request.text for request in asked(controller, "notes")) == 1


def test_a_timeout_is_an_error_and_no_fallback(controller: ChatServer) -> None:
    controller.default = Say("{}", delay=PATIENCE)
    hasty = ("--model-option=retries=0", "--model-option=timeout=0.05")
    assert "did not answer" in build(*ONLY_NOTES, *hasty, status=1).err
    controller.default = competent
    assert build(*ONLY_NOTES).json["fallbacks"] == {}


@pytest.mark.falls_back
def test_a_refused_request_is_made_lighter_and_counted(
    filled: Memory, controller: ChatServer
) -> None:
    def small_context(seen: Seen) -> object:
        is_large = len(seen.text) > 20_000 or (kind_of(seen) == "notes" and seen.images)
        return Say("too long", status=400) if is_large else competent(seen)

    long = run("long")
    long["states"][0]["accessibility_tree"] += "\n\tStaticText 'row'" * 5000 + "\n\tlink 'Last'"
    filled.insert(long)
    controller.default = small_context
    assert build().json["fallbacks"] == {"notes_without_screenshots": 1, "events_from_cut_pages": 1}
    assert any("[...]" in r.text and "'Last'" in r.text for r in asked(controller, "events"))


def test_a_model_that_refuses_images_is_an_error_with_a_remedy(controller: ChatServer) -> None:
    controller.default = lambda seen: Say("no", status=400) if seen.images else competent(seen)
    assert "--option images=false" in build(*ONLY_EVENTS, status=1).err
    assert build("--option", "images=false").json["fallbacks"] == {}
