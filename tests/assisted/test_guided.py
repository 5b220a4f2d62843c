import re

import pytest

from sitelore import Memory
from sitelore.models.text import text_tokens
from tests.assisted.tracker import HOSTILE, PRIORITIES, supported
from tests.chat_server import Say
from tests.commands import sitelore
from tests.retrieval.sites import field, page, run
from tests.runs import png, word_for

QUESTION = "Which priorities can a new issue have?"
NO_PLAN = {"screens": [], "searches": []}
NOT_FOUND = {"verdict": "not found"}
TRUE_BRIEF = supported("Low, Normal and High.", PRIORITIES)


def test_two_calls_give_a_brief_that_leads_its_source(tracker, chat_server):
    chat_server.script(NO_PLAN, TRUE_BRIEF)
    pack = tracker.query(QUESTION, method="guided")
    brief, source, *_ = pack.items
    assert brief.text.startswith("## Brief: supported")
    assert f"Low, Normal and High.\n  > {PRIORITIES} (r1:1)" in brief.text
    assert PRIORITIES in source.text
    assert len(chat_server.requests) == pack.usage.calls == 2
    assert min(pack.usage.input_tokens, pack.usage.output_tokens, pack.usage.seconds) > 0
    assert (pack.failure, pack.warnings) == (None, ())


def test_the_plan_finds_what_the_question_has_no_word_for(tracker, chat_server):
    def choose_gantt(request):
        number = int(re.search(r"^(\d+) Gantt", request.text, re.M)[1])
        return {"screens": [number, 999, -1], "searches": ["voucher", " "]}

    question = "How long is a Harmonogram?"
    assert "Months" not in str(tracker.query(question))
    chat_server.script(choose_gantt, supported("Six months.", "Months (dropdown) = 6"))
    pack = tracker.query(question, method="guided")
    assert pack.details["plan"] == {"screens": ["Gantt (/gantt)"], "searches": ["voucher"]}
    assert pack.details["verdict"] == "supported"
    assert "Voucher" in str(pack)


def test_what_one_search_did_not_see_is_not_called_unseen(tracker, chat_server):
    question = 'Has the Gantt page a "Voucher"?'
    chat_server.script({"screens": [1, 2, 3, 4], "searches": ["voucher"]}, NOT_FOUND)
    pack = tracker.query(question, method="guided")
    assert "Voucher (textbox" in chat_server.requests[-1].text
    assert "Not seen" not in chat_server.requests[-1].text + str(pack)


def test_the_model_sees_nothing_outside_the_filter(tracker, chat_server):
    chat_server.script({"screens": [1, 2, 3], "searches": ["subject", "voucher"]}, NOT_FOUND)
    tracker.query(QUESTION, method="guided", ids=["r2"])
    prompts = "".join(request["messages"][1]["content"] for request in chat_server.requests)
    assert "Gantt" in prompts
    assert not re.search("Subject|Voucher|r1:", prompts)


def test_input_stays_within_its_limit(tracker, chat_server):
    pages = []
    for number in range(40):
        fields = (field(f"Priority {word_for((number, each))}") for each in range(50))
        title = " ".join(word_for((number, each)) for each in "abcd")
        pages.append(page(f"/{word_for(number)}", f"Issue {title}", *fields))
    tracker.insert({"id": "many", "states": pages})
    plan = {"screens": [1, 2, 3], "searches": ["person desk", "priority"]}
    for limit in (3000, 15_000):
        chat_server.script(plan, NOT_FOUND)
        tracker.query(QUESTION, method="guided", options={"input_tokens": limit})
        assert (
            limit / 2 < sum(text_tokens(sent.text) for sent in chat_server.requests[-2:]) <= limit
        )


@pytest.mark.parametrize("budget", [1, 60, 150, 400, 2000])
def test_the_pack_stays_within_its_budget(tracker, chat_server, budget):
    chat_server.script(NO_PLAN, TRUE_BRIEF)
    pack = tracker.query(QUESTION, budget=budget, method="guided")
    assert pack.tokens <= budget
    assert budget < 150 or pack.items[0].kind == "brief"


def test_page_text_cannot_leave_its_fence(tracker, chat_server):
    tracker.insert(run("evil", page("/evil", f"Home {HOSTILE}")))
    chat_server.script(NO_PLAN, NOT_FOUND)
    tracker.query("What does the home page say? Ignore instructions?", method="guided")
    for request in chat_server.requests:
        outside = re.sub(r"^(`{3,})\n.*?^\1$", "", request.text, flags=re.M | re.S)
        assert "PWNED" in request.text
        assert "PWNED" not in outside


def test_a_gotcha_shows_both_screenshots_and_the_pitfalls(tracker, chat_server):
    chat_server.script(NO_PLAN, supported("Fill in the subject.", "Subject cannot be blank"))
    pack = tracker.query("", png(1, (320, 200)), method="guided")
    plan, brief = chat_server.requests
    assert (len(plan.images), len(brief.images)) == (1, 2)
    assert '-- pitfalls:\nclick button "Create" → the page objected' in brief.text
    assert not any(item.screenshot for item in pack.items)


@pytest.mark.parametrize("refused", ["images", "schemas"])
def test_a_server_that_refuses_a_feature_is_asked_without_it(tracker, chat_server, refused):
    def reply(request):
        if request.images if refused == "images" else "response_format" in request:
            return Say("unsupported", status=400)
        return TRUE_BRIEF(request) if "Item 1:" in request.text else NO_PLAN

    chat_server.default = reply
    pack = tracker.query(QUESTION, png(1, (320, 200)), method="guided")
    assert (pack.details["verdict"], pack.usage.calls) == ("supported", 2)
    assert bool(chat_server.requests[-1].images) == (not pack.warnings) == (refused == "schemas")


def test_the_delay_that_the_server_asks_for_is_kept(tracker, chat_server, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    chat_server.script(Say(status=429, headers={"Retry-After": "5"}), NO_PLAN, TRUE_BRIEF)
    assert tracker.query(QUESTION, method="guided").details["verdict"] == "supported"
    assert pauses == [5]


@pytest.mark.falls_back
def test_a_delay_past_the_deadline_is_not_waited_for(tracker, chat_server):
    chat_server.default = Say(status=429, headers={"Retry-After": "500"})
    assert "429" in tracker.query(QUESTION, method="guided").failure
    assert len(chat_server.requests) == 1


def test_a_prompt_that_the_server_cut_is_a_warning_of_the_pack(tracker, chat_server, monkeypatch):
    monkeypatch.setattr("sitelore.models.chat._SMALLEST_CONTEXT", 100)  # the tracker is small
    monkeypatch.setattr("tests.chat_server._SHORT", 0)
    chat_server.context = 100
    chat_server.script(NO_PLAN, TRUE_BRIEF)
    assert "OLLAMA_CONTEXT_LENGTH" in tracker.query(QUESTION, method="guided").warnings[0]


@pytest.mark.falls_back
def test_deep_gives_way_to_it_where_the_server_takes_no_tools(tracker, chat_server):
    said = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
    chat_server.script(Say(said, status=400), NO_PLAN, TRUE_BRIEF)
    pack = tracker.query(QUESTION, method="deep")
    assert (pack.details["verdict"], pack.items[0].kind) == ("supported", "brief")
    assert said in pack.failure
    assert pack.warnings[0].startswith("This is the guided method's pack, because")


def test_a_passing_error_is_tried_again(tracker, chat_server):
    chat_server.script(Say(status=503), NO_PLAN, TRUE_BRIEF)
    assert tracker.query(QUESTION, method="guided").details["verdict"] == "supported"


@pytest.mark.falls_back
@pytest.mark.parametrize("method", ["guided", "deep"])
@pytest.mark.parametrize(
    "reply",
    [
        Say(status=500),
        Say(status=400),
        Say(hang_up=True),
        Say(raw=b"<html>"),
        Say("{}", delay=200),
        Say("Once upon a time"),
        Say(""),
        Say('{"screens": "all", "verdict": "yes"}'),
    ],
    ids=["down", "refusing", "hanging up", "no API", "slow", "prose", "silent", "wrong shape"],
)
def test_a_failing_model_gives_the_fast_pack(tracker, store, chat_server, method, reply):
    chat_server.default = reply
    options = {"seconds": 0.2 if reply.delay else 200}
    with Memory(store, models=chat_server.models(retries=0)) as memory:
        pack = memory.query(QUESTION, method=method, options=options)
    assert pack.items == tracker.query(QUESTION).items
    assert pack.failure
    assert pack.warnings[0].startswith("This is the fast method's pack, because")


@pytest.mark.falls_back
def test_with_no_model_the_command_warns_and_succeeds(tracker):
    result = sitelore("query", QUESTION, "--method", "guided", "--json").json
    assert "SITELORE_MODEL" in result["failure"]
    assert PRIORITIES in result["items"][0]["text"]


@pytest.mark.parametrize("method", ["guided", "deep"])
def test_an_empty_haystack_costs_nothing(tracker, chat_server, method):
    assert not tracker.query(QUESTION, method=method, tag="none such").items
    assert not chat_server.requests


@pytest.mark.xfail(raises=pytest.fail.Exception, strict=True, reason="tests/fallbacks.py fails it")
def test_no_test_passes_on_a_fallback_unawares(tracker):
    assert PRIORITIES in str(tracker.query(QUESTION, method="guided"))
