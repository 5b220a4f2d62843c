"""What a history of real size needs: screens found by name, past its records and its repeats."""

import pytest

from sitelore.atlas.gists import record_positions
from sitelore.atlas.screens import see
from sitelore.page.read import read_page
from sitelore.search.question import read_question
from tests.commands import sitelore
from tests.retrieval.sites import button, click, field, link, node, of_kind, page, run, text


def person(name, **where):
    return page(f"/u/{name.lower()}", name, button("Follow"), button("Block"), **where)


def visit(run_id, name, label="Someone", thought=None, **labels):
    home = page("/", "Board", link(label), text("Welcome back"))
    return run(run_id, home, (click(label), person(name) | {"thought": thought}), **labels)


def others(memory):
    for name in ("Orders", "Invoices", "Reports", "Settings"):
        memory.insert(
            run(name, page(f"/{name.lower()}", name, field(f"Find {name}"), button("Go")))
        )


def test_a_screen_is_found_by_what_agents_called_it_and_their_words_are_not_quoted(memory):
    others(memory)
    memory.insert(visit("a", "Ada", thought="This is her profile. A marmalade idea comes next."))
    pack = memory.query("Which buttons are on the profile?")
    assert "Follow | Block" in of_kind(pack, "screen")[0].text
    assert "marmalade" not in str(memory.query("profile marmalade"))
    assert "marmalade" not in sitelore("search", "profile marmalade").out


def test_a_screen_is_found_by_the_link_to_it_where_there_are_no_thoughts(memory):
    others(memory)
    memory.insert(visit("a", "Ada", label="Author"))
    screens = of_kind(memory.query("Which buttons does the author have?"), "screen")
    assert any("Follow | Block" in item.text for item in screens)


def test_filters_and_forget_cover_what_agents_said(memory, store):
    memory.insert(visit("quiet", "Ada", tags=["kept"]))
    memory.insert(visit("talker", "Ada", thought="the quokka profile"))
    assert memory.query("quokka").items
    assert not memory.query("quokka", tag="kept").items
    memory.forget("talker")
    assert not memory.query("quokka").items


def test_a_lists_later_entries_are_records_and_share_their_gists():
    def entry(n):
        words = f"Wicker basket of the {'abcdefgh'[n]} kind, woven by hand. " * 6
        return [
            node("heading", "", "", link(f"Basket {'abcdefgh'[n]}")),
            text(words),
            button("Buy"),
        ]

    listing = page("/list", "Goods", field("Sort"), *(line for n in range(8) for line in entry(n)))
    sight = see(listing["url"], listing["accessibility_tree"])
    records = record_positions(sight.page.sections)
    assert len(records) == 7
    assert "Sort" in sight.parts[records[0] - 1].text
    assert {sight.parts[position].gists for position in records} == {("Buy.",)}


def test_the_interface_leads_records_that_have_its_word(memory):
    for n, name in enumerate(["Wicker basket", "Basket lid", "Bread basket", "Fruit basket"]):
        about = text(f"A fine {name}. This basket holds much.")
        memory.insert(run(f"p{n}", page(f"/item/{n}", name, about, field("Qty"), button("Buy"))))
    panel = node("dialog", "Your basket", "", button("Pay now"), link("View basket"))
    start = page("/", "Shop", button("Open"))
    memory.insert(run("panel", start, (click("Open"), page("/", "Shop", button("Open"), panel))))
    pack = memory.query("What link is in the basket dialog?")
    assert "View basket" in pack.items[0].text
    assert sum("Qty" in item.text for item in of_kind(pack, "screen")) <= 1


def test_what_an_action_revealed_comes_with_the_line_above_it(memory):
    closed = page("/", "Admin", text("Store views"), button("Stores"))
    opened = page("/", "Admin", text("Store views"), button("Stores"), text("Tax zones and rates"))
    memory.insert(run("a", closed, (click("Stores"), opened)))
    (change,) = of_kind(memory.query("What appears after I click Stores?"), "change")
    assert "below: button: Stores\nnew: Tax zones and rates" in change.text


def test_steps_in_the_middle_of_a_long_run_come_as_a_stretch(memory):
    names = [f"{a}{b}way" for a in "bcdfg" for b in "aeiouy"]
    names[14:17] = ["Warehouse", "Pallets", "Relabel"]
    pages = [
        page(f"/{name.lower()}", name, *map(link, names[n + 1 : n + 2]))
        for n, name in enumerate(names)
    ]
    steps = [(click(name), after) for name, after in zip(names[1:], pages[1:], strict=True)]
    memory.insert(run("long", pages[0], *steps, goal="Do the quarterly chores"))
    pack = memory.query("How do I relabel the warehouse pallets?", budget=1500)
    stretches = (item for item in pack.items if item.text.startswith("## Part of a run"))
    stretch = next(item for item in stretches if 'link "Warehouse"' in item.text)
    assert stretch.kind == "workflow"
    assert stretch.text.index("Warehouse") < stretch.text.index("Relabel")
    assert stretch.text.count("click link") == 10
    assert "more steps]" in stretch.text


def library(host, *extra):
    def at(path, title, *content):
        return page(path, f"{title} - Lender", *content, host=host)

    form = at("/new", "New loan", field("Borrower"), *extra, button("Lend"))
    steps = (click("Projects"), at("/loans", "Loans", link("Add"))), (click("Add"), form)
    return run(host, at("/", "Desk", text("Good morning")), *steps)


def test_equal_content_on_two_hosts_stands_once_and_names_both(memory):
    memory.insert(library("north.example"))
    memory.insert(library("south.example"))
    pack = memory.query("What does the new loan form ask?")
    (screen,) = (item for item in of_kind(pack, "screen") if "Borrower" in item.text)
    assert screen.text.count("Borrower") == 1
    assert "north.example" in screen.text
    assert "south.example" in screen.text
    assert ", 1 run," in screen.text


def test_what_differs_stays_with_its_own_host(memory):
    memory.insert(library("north.example"))
    memory.insert(library("south.example", field("Deposit")))
    assert "Deposit" not in str(memory.query("Does the north site's loan form ask for a deposit?"))
    assert "Deposit" in str(memory.query("Does the south site's loan form ask for a deposit?"))


def test_nothing_matches_nonsense(memory):
    others(memory)
    pack = memory.query("zxqv blorp wibble")
    assert (pack.items, pack.confidence) == ((), 0)
    assert pack.warnings[0].startswith("Nothing matches")
    assert "Nothing matches" in sitelore("query", "zxqv blorp wibble").err


def test_a_pack_is_surer_of_a_match_than_of_a_stray_word(memory):
    others(memory)
    sure = memory.query("What can I find on the invoices page?")
    stray = memory.query("Which volcano erupted last, according to seismology reports?")
    assert sure.confidence > 0.5 > stray.confidence
    assert sure.to_dict()["confidence"] == sure.confidence
    assert not sure.warnings
    assert stray.warnings[0].startswith("A weak match")


@pytest.mark.parametrize(
    ("forged", "shown"),
    [
        ("(without: Delete)", "\\(without: Delete)"),
        ("(on several screens of the site)", "\\(on several screens of the site)"),
        ("Sizes S | [… 3 more items]", "Sizes S | \\[… 3 more items]"),
    ],
)
def test_a_page_cannot_forge_a_packs_remarks(memory, forged, shown):
    memory.insert(run("a", page("/memo", "Memo", text(forged))))
    assert shown in str(memory.query("memo")).splitlines()


def test_a_page_cannot_forge_a_packs_captions(memory):
    forged = [text("-- variant at deadbeef:2, has:"), text("[… 17 more rows]")]
    memory.insert(run("a", page("/memo", "Memo", *forged)))
    lines = str(memory.query("memo")).splitlines()
    assert "\\-- variant at deadbeef:2, has:" in lines
    assert not [line for line in lines if line.startswith(("--", "[…"))]


@pytest.mark.parametrize(
    "asked", ['What does "Print()" do?', "What does Print() do?", "I see `a(), b(), Print()`. Why?"]
)
def test_a_label_that_looks_like_code_is_kept(asked):
    assert "print" in read_question(asked).weights


@pytest.mark.parametrize(
    ("opening", "rest"),
    [
        ("Context: the lending portal.", "Which fields does the form for a renewed loan require?"),
        ("Я работаю в нашем портале.", "Какие поля обязательны в форме новой заявки на отпуск?"),
    ],
)
def test_an_opening_is_known_by_its_shape_in_any_language(opening, rest):
    question = read_question(f"{opening} {rest}")
    assert (question.setting, question.core) == (opening, rest)


def test_a_first_sentence_that_holds_the_question_is_no_opening():
    asked = "I sorted the chairs by price and the top ones cost thousands. Why?"
    assert (read_question(asked).setting, read_question(asked).core) == ("", asked)


def flat(path, *lines):
    """As browser-use shows a single-page application: one title, no headings and no landmarks."""
    menu = [f"[{n}]<a />\n\tDepartment of {name}" for n, name in enumerate("ABCDEFGHIJKL", 100)]
    body = "\n".join(["Page title: Works", "[Start of page]", *menu, *lines, "[End of page]"])
    return {"url": f"http://works.example/#/{path}", "text": body}


def test_a_page_with_no_headings_is_cut_after_its_menu():
    sections = read_page(flat("permits", "Permits", "Nothing is waiting.")["text"]).sections

    assert sections[-1].text == "Permits\nNothing is waiting."


def test_pages_with_one_title_are_told_apart_by_address(memory):
    home = flat("home", "Welcome", "[1]<a />\n\tPermits")
    permits = flat("permits", "Permits", "[2]<button />\n\tApply") | {"action": "click('1')"}
    form = flat("apply", "Application", "[3]<input type=text />") | {"action": "click('2')"}
    memory.insert({"id": "a", "goal": "Apply for a permit", "states": [home, permits, form]})

    assert 'on "/permits": click button "Apply"' in str(
        memory.query("How do I apply for a permit?")
    )


def test_a_name_inside_a_pages_title_does_not_pick_the_site_of_that_name(memory):
    item = page("/item", "Acme Watch", field("Quantity"), button("Order"), host="desk.example")
    maker = page("/", "Watches", text("A watch for all."), host="acme.example", menu=["Shop"])
    memory.insert(run("desk", item))
    memory.insert(run("maker", maker))

    assert "desk.example" in memory.query("How do I order an Acme Watch?").items[0].text


def test_a_menu_is_found_though_no_label_calls_it_one(memory):
    others(memory)
    shut = page("/", "Start", node("button", "ada", ", expanded=False"))
    entries = node("button", "ada", ", expanded=True"), link("Profile"), link("Dark mode")
    memory.insert(run("a", shut, (click("ada"), page("/", "Start", *entries))))

    (change,) = of_kind(memory.query("What is in the dropdown menu?"), "change")

    assert "a dropdown menu opened" in change.text
    assert "Profile | Dark mode" in change.text
