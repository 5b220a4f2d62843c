import re

import jsonschema
import pytest

from sitelore import InvalidInput, NotFound
from sitelore.filters import Filter
from sitelore.methods.tools import TOOLS, search
from sitelore.methods.tools.tool import PAGE_TOKENS
from sitelore.models.text import text_tokens
from tests.assisted.tracker import PRIORITIES
from tests.retrieval.sites import dropdown, field, page, run


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_each_tool_is_described_by_a_plain_schema(tool):
    jsonschema.Draft202012Validator.check_schema(tool.schema)
    assert tool.description
    assert "$ref" not in str(tool.schema)


def test_ranked_search_leads_with_the_screen(explore):
    found = explore("search", text="priority of a new issue")
    assert found.startswith("## Screen: New issue")
    assert PRIORITIES in found


def test_a_phrase_must_stand_in_a_row(explore):
    assert "Subject cannot be blank" in explore("search", text="CANNOT be  blank", mode="phrase")
    nothing = explore("search", text="blank cannot", mode="phrase")
    assert nothing == "0 hits. Everything recorded was searched."


def test_a_phrase_is_not_a_pattern(explore):
    assert "Subject (textbox" in explore("search", text="Subject (textbox", mode="phrase")
    assert explore("search", text="Sub.ect", mode="phrase").startswith("0 hits")


def test_a_line_is_reported_for_each_screen_that_has_it(tracker, explore):
    tracker.insert(run("r4", page("/versions/new", "New version - Tracker", field("Due date"))))
    found = explore("search", text="^due|deadline", mode="regex")
    assert "Lines of New issue" in found
    assert "Lines of New version" in found
    assert "New issue" not in explore("search", text="^due", mode="regex", screen="version")


def test_a_match_comes_with_its_neighbours_on_request(explore):
    assert PRIORITIES not in explore("search", text="Due date", mode="phrase")
    assert PRIORITIES in explore("search", text="Due date", mode="phrase", around=1)


def test_a_pattern_that_would_backtrack_for_ever_ends(explore):
    assert "a" * 50 in explore("search", text="(a+)+!", mode="regex")
    assert explore("search", text="^(a+)+$", mode="regex").startswith("0 hits")
    assert "no line of the page" in explore("show_states", states="shop:0", find="^(a|aa)+$")


@pytest.mark.parametrize("pattern", ["(", "((a{1000}){1000}){1000}", r"(a)\1", "(?=a)", r"\pX"])
def test_a_pattern_that_cannot_be_used_is_refused(explore, pattern):
    with pytest.raises(InvalidInput, match="the pattern cannot be used"):
        explore("search", text=pattern, mode="regex")


def test_a_search_that_is_cut_short_says_so(explore, monkeypatch):
    monkeypatch.setattr(search, "SECONDS", -1)
    assert "cut short" in explore("search", text="Subject", mode="phrase")


def test_a_site_narrows_and_a_misspelt_one_lists_the_sites(explore):
    assert "Gantt" not in explore("list_screens", site="shop")
    assert "Voucher" not in explore("search", text="voucher subject", site="tracker")
    with pytest.raises(NotFound, match=r"shop\.example, tracker\.example"):
        explore("search", text="x", mode="phrase", site="shopp")


def test_a_site_may_be_given_as_the_address_that_an_agent_is_at(explore):
    by_name = explore("list_screens", site="shop")
    assert explore("list_screens", site="https://www.shop.example/cart") == by_name


def test_a_number_passes_for_text_and_a_wrong_choice_lists_the_right_ones(explore):
    assert "Desk 4193" in explore("search", text=4193, mode="phrase")
    with pytest.raises(InvalidInput, match="choose from phrase, ranked, regex"):
        explore("search", text="x", mode="exact")


def test_each_listed_screen_can_be_opened(explore):
    listed = dict(re.findall(r"^(\w+:\d+) (\w[\w ]*?) [-(]", explore("list_screens"), re.M))
    assert set(listed.values()) == {"Home", "New issue", "Gantt", "People", "Cart"}
    for state, title in listed.items():
        assert explore("show_states", states=[state]).startswith(f"## State: {title}")


def test_a_screen_has_its_pitfalls_its_ways_in_and_its_variants(explore):
    shown = explore("show_screen", state="r1:1")
    assert 'click button "Create" → the page objected: Subject cannot be blank' in shown
    assert 'on "Home - Tracker": click link "New issue"' in shown
    assert re.search(r"-- variant at r1:2, also has:\n(.*\n)?Subject cannot be blank", shown)


def test_one_call_compares_pages(explore):
    shown = explore("show_states", states=["r1:1", "r2:1"], find="priority")
    assert PRIORITIES in shown
    assert re.search("State: Gantt.*\n.*no line of the page matches", shown)


def test_pages_are_small_and_lose_nothing(explore):
    pages = [explore("show_states", states=["r3:0"])]
    while "For more, add page" in pages[-1]:
        pages.append(explore("show_states", states=["r3:0"], page=len(pages) + 1))
    assert len(pages) > 2
    assert max(map(text_tokens, pages)) < 1.1 * PAGE_TOKENS
    assert re.findall(r"Person (\d+)", "".join(pages)) == list(map(str, range(600)))
    with pytest.raises(InvalidInput, match=f"have {len(pages)} pages"):
        explore("show_states", states=["r3:0"], page=len(pages) + 1)


def test_a_line_longer_than_a_page_is_paged_too(tracker, explore):
    zones = dropdown("Zone", *(f"Zone {number}" for number in range(3000)))
    tracker.insert(run("long", page("/zones", "Zones", zones)))
    assert text_tokens(explore("show_states", states=["long:0"], page=2)) < 1.1 * PAGE_TOKENS


def test_a_difference_has_only_what_differs(explore):
    shown = explore("diff_states", before="r1:1", after="r1:2")
    assert "new: Subject cannot be blank" in shown
    assert "Priority" not in shown
    assert "gone: Subject cannot" in explore("diff_states", before="r1:2", after="r1:1")
    assert "the same text" in explore("diff_states", before="r1:0", after="r2:0")


def test_a_run_has_its_steps_and_its_present_outcome(tracker, explore):
    tracker.label("r1", outcome="success")
    shown = explore("show_run", run_id="r1:2")
    assert "outcome success" in shown
    assert 'r1:1 click link "New issue" → "New issue - Tracker"' in shown
    assert "message: Subject cannot be blank" in shown


def test_a_screenshot(explore):
    assert "![screenshot](file:" in explore("view_screenshot", state="r1:1")
    with pytest.raises(NotFound, match="has no screenshot"):
        explore("view_screenshot", state="r1:0")


def test_no_tool_leaves_the_filter(explore):
    where = Filter.of(["r2"])
    for tool, arguments in {
        "show_states": {"states": ["r1:1"]},
        "show_screen": {"state": "r1:1"},
        "diff_states": {"before": "r2:0", "after": "r1:1"},
        "show_run": {"run_id": "r1"},
        "view_screenshot": {"state": "r1:1"},
    }.items():
        with pytest.raises(NotFound, match="there is no run 'r1'"):
            explore(tool, where, **arguments)
    seen = [
        explore("list_screens", where),
        explore("show_screen", where, state="r2:0"),
        explore("search", where, text="new issue subject priority voucher"),
        explore("search", where, text=".", mode="regex"),
    ]
    assert all("r2:" in text and not re.search("r1:|Subject|Voucher", text) for text in seen)


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("shell", {}, "choose from search"),
        ("search", {}, "missing required field `text`"),
        ("search", {"query": "x"}, "no argument 'query'; it takes text"),
        ("search", {"text": " "}, "is empty"),
        ("search", {"text": "x", "mode": "fuzzy"}, "fuzzy"),
        ("search", {"text": "x", "page": 0}, ">= 1"),
        ("show_states", {"states": ["r1"]}, "not a citation"),
        ("show_states", {"states": ["r1:-1"]}, "not a citation"),
        ("show_states", {"states": []}, "length >= 1"),
        ("show_screen", {"state": "r1:99"}, "its states are 0 to 2"),
    ],
)
def test_bad_arguments_get_a_remedy(explore, tool, arguments, said):
    with pytest.raises((InvalidInput, NotFound), match=re.escape(said)):
        explore(tool, **arguments)


def test_usual_slips_are_forgiven(explore):
    assert PRIORITIES in explore("show_states", states="r1:1", page="1", find=None)
    assert explore("search", text="half \ud83d", mode="phrase").startswith("0 hits")
