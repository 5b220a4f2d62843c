import json
from itertools import count

import pytest

from sitelore.methods.assisted.controller import Controller
from sitelore.methods.tools import TOOLS
from sitelore.models.text import text_tokens
from tests.assisted.tracker import PRIORITIES, supported
from tests.chat_server import Say

QUESTION = "How long is a Harmonogram?"
MONTHS = "Months (dropdown) = 6"
TRUE_BRIEF = supported("Six months.", MONTHS)
OPEN_GANTT = Say(calls=[("show_states", {"states": ["r2:1"]})])


def finishing(draft):
    return lambda request: Say(calls=[("write_brief", draft(request))])


def for_ever(call):
    """A model that calls tools for as long as it has them."""
    turns = count()
    return lambda request: (
        Say(calls=[call(next(turns))]) if "tools" in request else TRUE_BRIEF(request)
    )


def answers(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def test_it_starts_from_the_fast_pack_and_may_end_at_once(tracker, chat_server):
    chat_server.script(finishing(supported("Three.", PRIORITIES)))
    pack = tracker.query("Which priorities are there?", method="deep")
    offered = [tool["function"]["name"] for tool in chat_server.requests[0]["tools"]]
    assert offered == [*TOOLS, "write_brief"]
    assert (pack.details["verdict"], pack.usage.calls, pack.warnings) == ("supported", 1, ())


def test_tools_find_what_the_fast_pack_lacks(tracker, chat_server):
    chat_server.script(Say(calls=[("list_screens", "")]), OPEN_GANTT, finishing(TRUE_BRIEF))
    pack = tracker.query(QUESTION, method="deep")
    assert "r2:1 Gantt" in answers(chat_server.requests[1])[0]
    assert [item.kind for item in pack.items[:2]] == ["brief", "state"]
    assert f"{MONTHS} (r2:1)" in pack.items[0].text
    assert [call["tool"] for call in pack.details["tool_calls"]] == ["list_screens", "show_states"]


def test_bad_calls_are_explained_and_the_loop_goes_on(tracker, chat_server):
    bad = [
        ("shell", {"command": "ls"}),
        ("search", '{"text": '),
        ("search", {"text": "(a+", "mode": "regex"}),
        ("show_run", {"run_id": "shop"}),
        ("list_screens", {}),
    ]
    unfinished = Say(calls=[("write_brief", {"verdict": "sure"})])
    chat_server.script(Say(calls=bad), OPEN_GANTT, unfinished, finishing(TRUE_BRIEF))
    pack = tracker.query(QUESTION, method="deep", site="tracker.example")
    last = chat_server.requests[-1]
    said = ["no tool", "not a JSON", "pattern cannot", "no run 'shop'", "too many", MONTHS, "sure"]
    assert all(words in answer for words, answer in zip(said, answers(last), strict=True))
    calls = [call for message in last["messages"] for call in message.get("tool_calls", [])]
    assert all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls)
    assert pack.details["verdict"] == "supported"


def test_an_invented_brief_gets_another_turn(tracker, chat_server):
    invented = {"statement": "Nine.", "quotes": [{"item": 1, "text": "Months = 9"}]}
    wrong = Say(calls=[("write_brief", {"claims": [invented], "verdict": "supported"})])
    chat_server.script(OPEN_GANTT, wrong, finishing(TRUE_BRIEF))
    assert "Nine" not in str(tracker.query(QUESTION, method="deep"))
    assert "true quote" in answers(chat_server.requests[-1])[-1]


def test_an_endless_loop_ends_at_the_limit_on_turns(tracker, chat_server):
    chat_server.default = for_ever(lambda turn: ("search", {"text": f"months {turn}"}))
    pack = tracker.query(QUESTION, method="deep", options={"turns": 4})
    assert pack.usage.calls == len(chat_server.requests) == 4
    assert (pack.details["limit"], pack.details["verdict"]) == ("turns", "supported")
    assert pack.warnings == ("The search stopped at its limit on turns.",)
    assert pack.failure is None


def test_a_model_that_repeats_itself_is_stopped_early(tracker, chat_server):
    chat_server.default = for_ever(lambda turn: OPEN_GANTT.calls[0])
    pack = tracker.query(QUESTION, method="deep", options={"turns": 100})
    assert (pack.details["limit"], pack.usage.calls) == ("idle turns", 4)


def test_the_limit_on_tokens_holds(tracker, chat_server):
    chat_server.script(OPEN_GANTT)
    chat_server.default = for_ever(
        lambda turn: ("show_states", {"states": "r3:0", "page": turn + 1})
    )
    pack = tracker.query(QUESTION, method="deep", options={"input_tokens": 24_000})
    sent = (request.text + json.dumps(request.get("tools")) for request in chat_server.requests)
    assert 12_000 < sum(map(text_tokens, sent)) <= 24_000
    assert (pack.details["limit"], pack.details["verdict"]) == ("input_tokens", "supported")


@pytest.mark.falls_back
def test_at_the_limit_on_time_it_gives_what_it_has(tracker, chat_server, monkeypatch):
    left = property(lambda controller: 0.01 if chat_server.requests else 180)
    monkeypatch.setattr(Controller, "seconds_left", left)
    chat_server.script(OPEN_GANTT, Say("too late", delay=200))
    pack = tracker.query(QUESTION, method="deep")
    assert MONTHS in pack.items[0].text
    assert (pack.details["limit"], pack.failure) == ("seconds", None)
    assert "Time ran out" in pack.warnings[0]


def test_a_full_context_ends_in_a_brief(tracker, chat_server):
    chat_server.script(OPEN_GANTT, Say("too long", status=400), TRUE_BRIEF)
    pack = tracker.query(QUESTION, method="deep")
    assert (pack.details["limit"], pack.details["verdict"]) == ("context", "supported")


def test_an_answer_in_prose_is_asked_for_as_a_brief(tracker, chat_server):
    chat_server.script(OPEN_GANTT, "It is six months.", TRUE_BRIEF)
    assert tracker.query(QUESTION, method="deep").details["verdict"] == "supported"


def test_a_screenshot_reaches_the_model_and_the_pack_only_on_request(tracker, chat_server):
    for screenshots in (0, 1):
        look = Say(calls=[("view_screenshot", {"state": "r1:1"})])
        chat_server.script(look, finishing(supported("It is grey.", 'screenshot of "New issue')))
        pack = tracker.query(QUESTION, method="deep", screenshots=screenshots)
        assert len(chat_server.requests[-1].images) == 1
        assert sum(bool(item.screenshot) for item in pack.items) == screenshots
