import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitelore.evidence import Citation
from sitelore.memory.answer import CitationFilter
from tests.assisted.tracker import PRIORITIES, supported
from tests.chat_server import Say
from tests.commands import sitelore
from tests.runs import png
from tests.serving import serving

QUESTION = "Which priorities can a new issue have?"
REPLY = "Low, Normal and High [r1:1]."


def test_an_answer_streams_once_and_cites(tracker, chat_server):
    chat_server.script(REPLY)
    answer = tracker.ask(QUESTION)
    pieces = list(answer)
    assert len(pieces) > 1
    assert "".join(pieces) == str(answer) == "".join(answer) == REPLY
    assert (answer.citations, answer.known, answer.warnings) == ((Citation("r1", 1),), True, ())
    assert len(chat_server.requests) == answer.usage.calls == 1
    assert PRIORITIES in chat_server.requests[0].text


def test_it_reads_any_method_and_counts_all_calls(tracker, chat_server):
    chat_server.script({"screens": [], "searches": []}, supported("Three.", PRIORITIES), REPLY)
    answer = tracker.ask(QUESTION, method="guided")
    assert answer.usage.calls == 3
    assert "## Brief: supported" in chat_server.requests[-1].text


def test_an_invented_citation_is_never_shown(tracker, chat_server):
    chat_server.script("Three [zz:9], of which [Low] is first [r1:1, r1:77] at [09:30].")
    answer = tracker.ask(QUESTION)
    assert answer.text == "Three, of which [Low] is first [r1:1] at [09:30]."
    assert answer.warnings == ("Not in the evidence, and taken out: zz:9, r1:77.",)


@given(st.lists(st.sampled_from(["[", "]", " ", "a:1", "b:2", ", ", "x", "\n"])), st.integers(1, 5))
def test_where_a_stream_is_cut_makes_no_difference(words, size):
    text, whole, cut = "".join(words), *(CitationFilter([Citation("a", 1)]) for _ in range(2))
    pieces = [cut.feed(text[start : start + size]) for start in range(0, len(text), size)]
    assert "".join(pieces) + cut.flush() == whole.feed(text) + whole.flush()


def test_an_uncited_or_cut_answer_is_flagged(tracker, chat_server):
    chat_server.script(Say("Low and", finish="length"))
    cut, uncited = tracker.ask(QUESTION).warnings
    assert "cut short" in cut
    assert "cites no evidence" in uncited


def test_it_says_when_the_memory_does_not_know(tracker, chat_server):
    chat_server.script("The memory does not know who set the priorities.")
    answer = tracker.ask(QUESTION)
    assert (answer.known, answer.warnings, answer.failure) == (False, (), None)


def test_with_no_evidence_no_model_is_asked(tracker, chat_server):
    answer = tracker.ask("zyzzyva")
    assert answer.text.startswith("The memory does not know")
    assert (answer.known, chat_server.requests) == (False, [])


def test_a_blind_model_gets_the_text(tracker, chat_server):
    chat_server.default = lambda request: Say(status=400) if request.images else REPLY
    answer = tracker.ask(QUESTION, png(1), screenshots=1)
    assert answer.text == REPLY
    assert len(chat_server.requests[0].images) == 2
    assert "refused images" in answer.warnings[0]


@pytest.mark.parametrize("reply", [Say(status=500), Say("Low and more", hang_up=True), Say(" ")])
def test_a_failing_reader_gives_the_pack(tracker, chat_server, reply):
    chat_server.default = reply
    printed = sitelore("ask", QUESTION)
    assert PRIORITIES in printed.out
    assert "This is the evidence and not an answer" in printed.err
    result = sitelore("ask", QUESTION, "--json").json
    assert result["failure"]
    assert not result["known"]


def test_it_reads_a_remote_store_with_its_screenshots(tracker, store, chat_server):
    chat_server.script(REPLY)
    with serving(store) as url:
        printed = sitelore("ask", QUESTION, "--store", url, "--screenshots", 1)
    assert printed.out == f"{REPLY}\n"
    assert len(chat_server.requests[0].images) == 1


def test_the_command(tracker, chat_server):
    chat_server.default = "Low\x1b[2J, Normal and High [r1:1]."
    printed = sitelore("ask", QUESTION)
    assert printed.out == "Low\ufffd[2J, Normal and High [r1:1].\n"
    assert printed.err.startswith("1 model call, ")
    result = sitelore("ask", QUESTION, "--json").json
    assert result["citations"] == [{"trajectory": "r1", "state": 1}]
    assert result["usage"]["input_tokens"] > 0
