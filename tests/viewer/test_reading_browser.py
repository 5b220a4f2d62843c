"""What the viewer says of runs and sites can be trusted and checked, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from tests.commands import sitelore
from tests.importers.traces import EPISODE, order_steps, write_episode
from tests.retrieval.sites import button, click, field, fill, node, page, run, text
from tests.viewer.histories import HOME, SITE, form, issue, refused, report, tracker

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("viewer")]


def follow(tab, name, within=None):
    with tab.expect_navigation():
        (within or tab).get_by_role("link", name=name).first.click()


def on(host, record):
    return json.loads(json.dumps(record).replace(SITE, host))


def test_sites_go_by_their_application_and_one_can_be_chosen_before_asking(tab, add):
    copies = [on(f"dev{n}.tracker.test", report(f"copy{n}", "Logo is gone")) for n in (1, 2)]
    menu = ("Basket", "Offers", "Stores")
    shop = page("/", "Corner Shop", field("Subject"), host="10.0.0.1:81", menu=menu)
    error = page("/", "10.0.0.2", button("Reload")) | {"url": "chrome-error://chromewebdata/"}
    add([*tracker(), *copies, run("shop", shop, (click("Offers"), error))])
    tab.goto("/")
    expect(tab.locator(".tile h3")).to_have_text(["Tracker", "Corner Shop"])
    expect(tab.locator(".tile .meta")).to_have_text(
        [f"{SITE} 4 runs", "dev*.tracker.test 2 hosts 2 runs", "10.0.0.1:81 1 run"]
    )
    tab.get_by_label("Site", exact=True).select_option(label="Corner Shop · 10.0.0.1:81")
    tab.locator("#question").press_sequentially("Subject\n")
    expect(tab.locator(".item h2")).to_contain_text(["Corner Shop"])
    expect(tab.locator(".item", has_text="Tracker")).to_have_count(0)

    tab.goto("/ask?q=subject")
    follow(tab, f"Tracker · {SITE}")
    expect(tab.get_by_label("Site", exact=True)).to_have_value(SITE)
    tab.goto("/ask?q=zxqv+blorp+wibble")
    expect(tab.locator(".notice")).to_contain_text("Nothing matches")
    expect(tab.locator(".item")).to_have_count(0)
    tab.goto("/map?site=dev*.tracker.test")
    expect(tab.locator(".site .heading")).to_contain_text("dev1.tracker.test, dev2.tracker.test")


def test_a_state_tells_what_really_happened(tab, add, tmp_path):
    long = " ".join(f"word{n}" for n in range(90))
    first, second = (page("/", "Notes", field("Body", f"{long} {x} {long}")) for x in "XY")
    hidden = page("/", "Notes", button("Create"))
    back = page("/issues", "Notes", text("Hours is invalid"), button("Create"))
    steps = [
        (fill("Body", "X"), first),
        (fill("Body", "Y"), second),
        ("click('741')", hidden),
        ("click('742')", hidden, "Could not find element with bid 742"),
        (click("Create"), back),
    ]
    add([run("a", hidden, *steps)])
    tab.goto("/run?id=a&state=2")
    expect(tab.locator(".steps span")).to_have_text(
        [
            "Start",
            "fill textbox Body with X",  # the snapshot before it lacked the field
            "fill textbox Body with Y",
            "click element [741]",
            "click an element that the snapshot lacks",
            "click button Create",
        ]
    )
    assert 'fill textbox "Body" with "X"' in sitelore("show", "a").out
    expect(tab.locator(".difference mark")).to_have_text(["X", "Y"])
    assert len(tab.inner_text("ins")) < 300
    tab.goto("/run?id=a&state=5")
    expect(tab.locator(".story .notice")).to_have_text("Hours is invalid")
    expect(tab.locator(".story")).to_contain_text("The page refused this")

    crash = "Exception uncaught by agent\n  File <agent.py>\nRateLimitError: no quota"
    folder = write_episode(tmp_path / EPISODE, order_steps())
    (folder / "summary_info.json").write_text(json.dumps({"cum_reward": 0, "err_msg": crash}))
    sitelore("add", folder)
    tab.goto(f"/run?id={EPISODE}")
    tab.locator("summary", has_text="RateLimitError: no quota").click()
    assert tab.inner_text(".run pre") == crash
    assert "RateLimitError" in sitelore("show", EPISODE).out


def test_the_focus_stays_on_the_button_that_moves_through_a_run(tab, add):
    tall = [("noop()", page("/", f"Page {n}", *map(text, "abcdefghij" * 4))) for n in range(40)]
    add([run("long", HOME, *tall)])
    tab.set_viewport_size({"width": 1300, "height": 600})
    tab.goto("/run?id=long&state=37")
    for _ in range(15):  # the list of states comes later
        if not tab.evaluate("document.activeElement.id === 'next'"):
            tab.keyboard.press("Tab")
    for state in (38, 39, 40):
        with tab.expect_navigation(url=f"**state={state}#next"):
            tab.keyboard.press("Enter")
        expect(tab.locator("#next")).to_be_focused()
        expect(tab.locator("h1")).to_be_in_viewport()
    follow(tab, "Page 33")
    expect(tab.locator("#next")).to_be_focused()
    expect(tab.locator("[aria-current=step]")).to_be_in_viewport()
    expect(tab.locator("h1")).to_be_in_viewport()


def test_a_count_leads_to_the_very_runs_that_it_counts(tab, add):
    def mended(name, subject):
        alert = node("alert", "", "", text("Subject cannot be blank"))
        attempt = (click("Create"), form("", alert)), (fill("Subject", subject), form(subject))
        again = (click("Create"), issue(7, subject)), (click("Home"), HOME)
        last = (click("New issue"), form()), (click("Create"), form("", alert))
        return run(name, form(), *attempt, *again, *last, outcome="success")

    add([*tracker(), mended("twice", "Lost"), *(refused(f"r{n}") for n in range(3))])
    tab.goto(f"/pitfalls?site={SITE}")
    expect(tab.locator(".pitfall .meta").first).to_contain_text("5 runs 1 succeeded, 1 failed")
    follow(tab, "5 runs")
    expect(tab.locator(".runs .cite")).to_have_text(["blank:2", "r0:2", "r1:2", "r2:2", "twice:1"])
    follow(tab, "twice:1")
    expect(tab.locator(".story .notice")).to_have_text("Subject cannot be blank")
    follow(tab, "About this screen")
    follow(tab, "4 runs", within=tab.locator("#ways li", has_text="Bug"))
    expect(tab.locator(".runs .cite")).to_have_text(["cart:3", "logo:3", "menu:3", "twice:3"])


def test_runs_of_one_task_stand_together_under_a_goal_and_are_counted_once(tab, add):
    def counting(name, project, *steps):
        goal = f"How many open issues does {project} have? Reply with {{'count': N}}."
        return run(name, HOME, *steps, goal=goal, outcome="success" if steps else None)

    lists = [page(f"/{name}", f"{name} - Tracker", button("Export")) for name in ("Open", "All")]
    ways = (click("Projects"), lists[0]), (click("Export"), lists[1])
    bare = (run(f"bare{n}", HOME, goal=f"Archive{'d' * n} it") for n in range(24))
    add([counting("a", "Shop", ways[0]), counting("b", "Wiki", *ways), counting("c", "App"), *bare])
    tab.goto(f"/workflows?site={SITE}")
    expect(tab.locator(".tabs [aria-current]")).to_have_text("Workflows 25")
    expect(tab.locator(".pager")).to_contain_text("of 25")
    task = tab.locator(".task").first
    expect(task.locator("h3")).to_have_text(counting("a", "Shop")["goal"])
    expect(task.locator("h3 mark")).to_have_text("Shop")
    assert tab.evaluate("document.body.scrollHeight") < 1800
    task.locator("h3").click()
    expect(task.locator(".route:visible")).to_contain_text("click link Projects")
    expect(task.locator("h4")).to_have_text("2 other ways")
    follow(tab, "3 runs")
    expect(tab.locator(".runs .cite")).to_have_text(["a:0", "b:0", "c:0"])


def test_advice_is_tried_on_a_stored_page(tab, add, memory):
    add(tracker())
    goal = 'Report a bug called "Slow <b>"'
    tab.goto(f"/map?site={SITE}")
    follow(tab, "Advice")
    tab.get_by_label("Page", exact=True).select_option(label="On New issue")
    tab.get_by_label("Goal").press_sequentially(goal + "\n")
    expect(tab.locator("#route li")).to_contain_text(
        ["fill textbox Subject with Slow <b>", "click button Create"]
    )
    told = memory.advise(goal, form()["accessibility_tree"], url=form()["url"])
    expect(tab.locator("#route b")).to_have_text(f"{told.confidence:.0%}")
    expect(tab.locator("#sources .cite")).to_have_text(list(map(str, told.citations)))
    expect(tab.locator(".pitfall")).to_contain_text("Subject cannot be blank")

    tab.goto("/run?id=menu&state=3")
    follow(tab, "Try advice")
    expect(tab.locator(".browser header")).to_contain_text("Menu flickers")
    tab.get_by_label("Goal").press_sequentially("Water the plants\n")
    expect(tab.locator(".notice")).to_contain_text("No step is advised")


def test_each_kind_of_lesson_is_marked_where_it_is_shown(tab, add, memory):
    add(tracker())

    def mark(lesson):
        lesson.get_by_text("Mark as wrong").first.click()
        with tab.expect_navigation():
            lesson.get_by_role("button", name="Leave this").first.click()
        follow(tab, "Back to where you were")

    tab.goto("/run?id=cart&state=1")
    tab.get_by_text("Add a note").click()
    tab.get_by_role("textbox", name="Note").fill("Keep it <i>short</i>")
    tab.get_by_role("button", name="Save the note").click()
    expect(tab.locator("#notes .said")).to_have_text("Keep it <i>short</i>")
    follow(tab, "About this screen")
    expect(tab.locator("#notes .said")).to_have_text("Keep it <i>short</i>")
    for selector, words in (("#ways li", "Bug"), (".pitfall", "cannot be blank")):
        mark(lesson := tab.locator(selector, has_text=words))
        expect(lesson).to_have_count(0)
    tab.goto(f"/workflows?site={SITE}")
    (task := tab.locator(".task", has_text="Report a bug")).locator("h3").click()
    mark(task)
    expect(task).to_have_count(0)
    assert [each.kind for each in memory.marks()] == ["change", "pitfall", "workflow"]


def test_a_wrong_address_gets_plain_words_and_a_way_on(tab, add):
    add(tracker())
    other = tab.context.new_page()  # an error's status is logged, which `tab` would not forgive
    other.goto("/run?id=cart&state=x")
    expect(other.locator("main p").first).to_have_text(
        "The value of state must be a whole number; check the address."
    )
    other.goto("/run?id=nope")
    expect(other.locator("main p").first).to_have_text("The store has no trajectory nope.")
    follow(other, "See the runs")
    expect(other.locator(".runs li")).to_have_count(4)
