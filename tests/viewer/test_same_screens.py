"""The tools, the viewer, the runbook and `stats` know the same screens by the same names."""

import re
from contextlib import closing
from html import unescape
from pathlib import Path
from random import Random

import httpx2
import pytest

from sitelore.atlas.facts import Place
from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from tests.commands import sitelore
from tests.retrieval.sites import button, click, field, of_kind, page, run, text
from tests.serving import serving
from tests.viewer.histories import HOME, SITE

THINGS = ["Kettle", "Lamp", "Mirror", "Rug", "Stool", "Teapot", "Vase"]
NAMES = ["Admin", "Admin (report)", "Checkout", "Checkout (Street)", "Edit product", "Home"]


def form(path, title, labels, *more):
    return page(path, f"{title} - Tracker", *map(field, labels.split()), button("Save"), *more)


def shop():
    editors = [
        form(
            f"/products/{thing.lower()}/edit", f"Edit product: {thing}", "Price Stock", text(thing)
        )
        for thing in THINGS
    ]
    address = form("/checkout", "Checkout", "Street Town Postcode")
    payment = form("/checkout", "Checkout", "Card Expiry Holder")
    loading = {"url": f"https://{SITE}/wait", "accessibility_tree": "RootWebArea ''"}
    return [
        *(run(thing, HOME, (click("Export"), e)) for thing, e in zip(THINGS, editors, strict=True)),
        run("pay", address, (click("Save"), payment)),
        run("account", form("/index.php?route=account", "Admin", "Nickname"), time="2026-01-01"),
        run("report", form("/index.php?route=report", "Admin", "Quarter"), time="2026-02-01"),
        run("slow", loading),
    ]


@pytest.fixture
def web(store):
    with serving(store) as url, httpx2.Client(base_url=url) as client:
        yield client


def explore(store, tool, **arguments):
    with closing(Engine(store, create=False)) as engine:
        return "\n".join(map(str, engine.explore(tool, arguments, EVERYTHING)))


def heading(reply):
    return unescape(re.search("<h1>(.*)</h1>", reply.text)[1])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("long_runbook")
def test_every_surface_has_the_same_screens_in_any_order_of_adding(add, store, web, seed):
    runs = shop()
    Random(seed).shuffle(runs)
    add(runs[:5])
    assert web.get("/screens", params={"site": SITE}).status_code == 200  # a map to go stale
    add(runs[5:])

    listed = re.findall(r"^(\w+:\d+) (.*) \(.*\)$", explore(store, "list_screens"), re.M)
    shown = (explore(store, "show_screen", state=state) for state, _ in listed)
    tiles = re.findall('"tile" href="(.*?)"', web.get("/screens", params={"site": SITE}).text)
    drawn = re.findall("<b>(.*)</b>", web.get("/map", params={"site": SITE}).text)
    sitelore("runbook", "book")
    pages = Path("book").glob("*/screens/*.md")

    assert sorted(name for _, name in listed) == NAMES
    assert sorted(re.match(r"## Screen: (.*) \(", each)[1] for each in shown) == NAMES
    assert sorted(heading(web.get(unescape(tile))) for tile in tiles) == NAMES
    assert sorted(drawn) == NAMES
    assert sorted(each.read_text().splitlines()[0][2:] for each in pages) == NAMES
    assert sitelore("stats", "--json").json["screens"] == len(NAMES)


def test_two_routes_stay_apart_and_so_do_their_notes(add, memory):
    add(shop())
    sitelore("note", "report:0", "Closed in August.")

    (screen, *_) = of_kind(memory.query("Admin Nickname"), "screen")

    assert "Nickname" in screen.text
    assert "Quarter" not in screen.text
    assert "August" in sitelore("advise", "", "--at=report:0").out
    assert "August" not in sitelore("advise", "", "--at=account:0").out


def test_each_form_at_one_place_is_shown_without_the_other(add, store, web):
    add(shop())
    for state, own, other in (0, "Postcode", "Expiry"), (1, "Expiry", "Postcode"):
        step = web.get("/run", params={"id": "pay", "state": state}).text
        about = web.get(unescape(re.search('href="(.*)">About this screen', step)[1])).text
        sections = about.partition('id="sections"')[2].partition("</section>")[0]
        assert own in sections
        assert other not in sections
        assert 'id="variants"' not in about
        assert "-- variant" not in explore(store, "show_screen", state=f"pay:{state}")


def test_ways_are_counted_between_screens_whatever_their_places(add, long_runbook):
    add(shop())
    sitelore("runbook", "book")
    pages = [each.read_text() for each in Path("book").glob("*/screens/*.md")]
    ways = (re.findall(r"- To \[(.*?)\].* Seen (.*?),", each) for each in pages)

    assert {page.splitlines()[0]: out for page, out in zip(pages, ways, strict=True) if out} == {
        "# Home": [("Edit product", "in 7 runs")],
        "# Checkout (Street)": [("Checkout", "in 1 run")],
    }


def test_a_match_in_many_records_is_one_hit_that_names_each_record(add, store):
    add(shop())

    found = explore(store, "search", text="^(Lamp|Vase)$", mode="regex", screen="edit product")

    assert found.count("## Lines of Edit product (*/edit)") == 1
    assert 'at Lamp:1, "Edit product: Lamp - Tracker"' in found
    assert 'at Vase:1, "Edit product: Vase - Tracker"' in found


def test_a_link_to_any_place_of_a_screen_leads_to_it(add, web):
    add(shop())
    place = Place.at("/products/vase/edit", "Edit product: Vase - Tracker")

    reply = web.get("/screen", params={"site": SITE, "key": f"{place.key:x}", "view": "gone"})

    assert heading(reply) == "Edit product"


@pytest.mark.parametrize("url", ["chrome-error://chromewebdata/", "chrome://new-tab-page/"])
def test_a_browsers_own_page_is_no_site(web, add, memory, store, url):
    own = page("/", "Unreachable", text("This site cannot be reached"), button("Reload"))
    own["url"] = url
    steps = (f"goto('https://{SITE}/')", HOME), (click("Export"), own)
    add([run("lost", own, *steps, goal="Export all"), run("named", HOME, steps[1], site="Ours")])
    stats = sitelore("stats", "--json").json
    assert (stats["sites"], stats["screens"]) == ({SITE: 1, "Ours": 1}, 2)
    pack = memory.query("Export all, then reload the site that cannot be reached")
    assert f"({SITE})" in of_kind(pack, "workflow")[0].text
    assert not [item for item in of_kind(pack, "screen") if "Reload" in item.text]
    with closing(Engine(store, create=False)) as engine:
        runbook = "".join(engine.runbook(EVERYTHING).values())
    surfaces = [web.get("/").text, web.get("/runs").text, explore(store, "list_screens"), runbook]
    for shown in (*surfaces, str(pack), sitelore("site").out, sitelore("list", "--json").out):
        assert not re.search("chromewebdata|new-tab-page|unknown site", shown)
