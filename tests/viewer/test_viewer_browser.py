"""The viewer in Chromium."""

from itertools import combinations
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests import runs
from tests.commands import stored_ids
from tests.serving import serving
from tests.viewer.histories import HOSTILE, SITE, hostile, report, tracker, wide_site

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("viewer")]

NARROW = {"width": 360, "height": 740}
IS_CUT = "e.scrollWidth > e.clientWidth"
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


def test_a_question_leads_to_the_state_that_it_cites(tab, add, tmp_path):
    add([runs.pictured(runs.run("shop/1?x"), tmp_path, 1, 2)])
    tab.goto("/")
    tab.keyboard.press("/")
    tab.keyboard.type("Where do I enter a coupon?\n")
    item = tab.locator(".item", has_text="Coupon (textbox").first
    expect(item.locator("pre mark").first).to_have_text("Coupon")
    expect(item.locator("img")).to_have_js_property("naturalWidth", 64)
    text, picture = (item.locator(part).bounding_box() for part in ("pre", "img"))
    assert picture["x"] > text["x"] + text["width"]
    item.get_by_role("link", name="shop/1?x:0").first.click()
    expect(tab.locator(".story")).to_contain_text("I will fill in Coupon.")


def test_a_run_is_walked_by_keyboard(tab, add):
    add(tracker())
    tab.goto("/run?id=cart")

    def press(key, state):
        tab.keyboard.press(key)
        tab.wait_for_url(f"**/run?id=cart&state={state}#*")

    press("ArrowRight", 1)
    press("j", 2)
    expect(tab.locator(".action").first).to_contain_text("fill textbox Subject")
    expect(tab.locator("del")).to_have_text("Subject (textbox, required, empty)")
    expect(tab.locator("ins")).to_have_text("Subject (textbox, required) = Cart is empty")
    press("End", 3)
    press("ArrowLeft", 2)
    press("Home", 0)
    tab.get_by_label("Question").press_sequentially("jk")
    expect(tab.get_by_label("Question")).to_have_value("jk")


@pytest.mark.parametrize("path", ["/", "/add"])
def test_a_dropped_folder_is_added_with_its_screenshots(tab, add, memory, tmp_path, path):
    add(tracker())
    (folder := tmp_path / "dropped" / "shots").mkdir(parents=True)
    record = runs.pictured(report("new", "Logo is gone"), folder, 1)
    record["states"][0]["screenshot"] = "shots/1.png"
    runs.write_lines(folder.parent / "runs.jsonl", [record])
    tab.goto(path)
    devtools = tab.context.new_cdp_session(tab)
    data = {"items": [], "files": [str(folder.parent)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 200, "data": data})
    expect(tab.locator("h1")).to_have_text("Added 1 run")
    assert memory.get("new").states[0].screenshot.read_bytes() == runs.png(1)


def test_an_empty_store_is_filled_and_emptied_with_no_script(browser, store):
    file = runs.write_lines("runs.jsonl", [report("a/b & c", "Cart is empty")])
    with serving(store) as url, browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(url)
        tab.set_input_files("#files", file)
        tab.get_by_role("button", name="Add", exact=True).click()
        tab.get_by_role("link", name="Report a bug").click()
        tab.get_by_role("link", name="Forget this run").click()
        tab.get_by_role("link", name="Keep it").click()
        tab.get_by_role("link", name="Forget this run").click()
        assert stored_ids() == ["a/b & c"]
        tab.get_by_role("button", name="Forget it").click()
        expect(tab.locator("h1")).to_have_text("This memory is empty")
    assert stored_ids() == []


def test_the_map_of_200_screens_fits_a_window_and_can_be_read(tab, add):
    add(wide_site(200))
    tab.set_viewport_size({"width": 1440, "height": 900})
    tab.goto(f"/map?site={SITE}")
    tab.get_by_role("link", name="Show all").click()
    tab.wait_for_url("**unfold=all")
    tab.get_by_role("button", name="Fit").click()
    boxes = tab.eval_on_selector_all(".box", "all => all.map(e => e.getBoundingClientRect())")
    frame = tab.eval_on_selector(".map", "e => e.getBoundingClientRect()")
    assert len(boxes) == 200
    assert all(box["right"] <= frame["right"] and box["bottom"] <= frame["bottom"] for box in boxes)
    assert min(box["height"] for box in boxes) > 17  # so its names are over 10 pixels high
    assert not tab.eval_on_selector_all(".box b", f"all => all.some(e => {IS_CUT})")
    for a, b in combinations(boxes, 2):
        assert a["right"] <= b["left"] or a["bottom"] <= b["top"]
    tab.locator(".box").nth(1).focus()
    expect(tab.locator(".node.in")).to_have_count(1)
    expect(tab.locator(".node.out")).to_have_count(4)


def test_hostile_text_stays_text_in_every_view_and_fits_a_narrow_window(tab, add):
    add([hostile(f"{HOSTILE[1]} {HOSTILE[0]} {HOSTILE[4]}{'W' * 90}")])
    tab.set_viewport_size(NARROW)
    waiting, seen = ["/", "/ask?q=<script>bait+window"], set()
    while waiting:
        path = waiting.pop()
        address = urlsplit(path)
        view = address.path, str(parse_qs(address.query).get("state"))
        if view in seen or address.path.startswith(("/api", "/run/text")):
            continue
        seen.add(view)
        assert tab.goto(path.partition("#")[0]).ok, path
        assert tab.locator("body script, img, [onerror]").count() == 0, path
        assert "1337" not in tab.inner_text("body").split(), path
        assert not tab.evaluate(f"window.escaped || {OVERFLOWS}"), path
        found = tab.eval_on_selector_all("a[href]", "all => all.map(a => a.getAttribute('href'))")
        assert all(href.startswith(("#", "/")) for href in found), path
        waiting += (href for href in found if href.startswith("/"))
    assert {"/screen", "/pitfalls", "/run", "/forget", "/advice", "/runs/of"} < {
        path for path, _ in seen
    }


def test_it_is_light_or_dark_as_the_system_is(tab):
    tab.goto("/")
    shades = []
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        shades.append(tab.evaluate("+getComputedStyle(document.body).color.match(/\\d+/)[0]"))
    assert shades[0] < 60 < 200 < shades[1]


def test_signing_in_leads_to_the_page_that_was_asked_for(browser, store, add):
    add(tracker())
    with serving(store, token="a long random text") as url, browser.new_context() as context:
        tab = context.new_page()
        tab.goto(f"{url}/run?id=cart&state=2")
        expect(tab.locator("main")).to_have_css("display", "grid")  # the policy let its style in
        tab.get_by_label("Token").press_sequentially("wrong\n")
        expect(tab.get_by_role("alert")).to_be_visible()
        tab.get_by_label("Token").press_sequentially("a long random text\n")
        expect(tab.locator("ins")).to_contain_text("Cart is empty")
