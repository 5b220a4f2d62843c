"""The viewer's pages as the server sends them."""

import io
import json
import re
import zipfile
from html import unescape

import httpx2
import pytest

from sitelore.evidence import Citation, Item
from sitelore.server.viewer.ask import marked, telling_terms
from tests import runs
from tests.commands import sitelore, stored_ids
from tests.retrieval.sites import button, click, page, run, text
from tests.serving import serving
from tests.viewer.histories import HOME, SITE, refused, report, tracker, wide_site


@pytest.fixture
def web(store):
    with serving(store) as url, httpx2.Client(base_url=url, follow_redirects=True) as client:
        yield client


def words(reply, status=200):
    assert reply.status_code == status, reply.text
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


def links(reply, start):
    return [unescape(href) for href in re.findall(rf'href="({re.escape(start)}[^"]*)"', reply.text)]


def test_an_empty_store_says_what_to_do_first(web):
    for path in ("/", "/runs"):
        assert f"sitelore add runs/ --store {web.base_url}" in words(web.get(path))


def test_a_refused_form_under_another_address_has_not_left(web, add):
    empty = page("/issues/new", "New issue", button("Create"))
    back = page("/issues", "New issue", text("Subject cannot be blank"), button("Create"))
    add([run("a", empty, (click("Create"), back))])

    shown = words(web.get("/run", params={"id": "a", "state": 1}))

    assert "The page refused this, and the form stayed. Subject cannot be blank" in shown
    assert "another screen" not in shown


def test_every_link_leads_to_a_page(web, add, tmp_path):
    bare = {"id": "no address", "states": [{"accessibility_tree": ""}]}
    add([*tracker(), runs.pictured(runs.run("a/b?c#d:1"), tmp_path, 1), bare])
    waiting, seen = ["/", "/ask?q=Why+can+the+subject+not+be+blank"], set()
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            reply = web.get(path)
            assert reply.status_code == 200, path
            waiting += links(reply, "/") if "html" in reply.headers["content-type"] else []
    views = {"/map", "/screens", "/screen", "/workflows", "/pitfalls", "/run", "/forget", "/add"}
    assert views < {path.partition("?")[0] for path in seen}
    assert any(path.startswith("/api/v1/screenshots/") for path in seen)


def test_an_answer_shows_the_packs_size_and_links_every_citation(web, add, memory):
    add(tracker())
    pack = memory.query("Which subject is required?", budget=2000, screenshots=0)
    reply = web.get("/ask", params={"q": pack.question, "budget": 2000})
    assert re.search(rf"{pack.tokens:,} tokens · [\d,]+ ms", words(reply))
    assert "<mark>Subject</mark>" in reply.text
    cited = {f"/run?id={c.trajectory}&state={c.state}" for i in pack.items for c in i.citations}
    assert cited == set(links(reply, "/run?"))


def test_marking_follows_stems_and_unspaced_scripts_and_loses_no_text():
    body = "Saved orders at a:1, not a:12\n```\n保存订单"
    text = f"## Screen: A \\<b> (shop.example/x)\nat a:1\n````\n{body}\n````"
    item = Item(kind="screen", text=text, citations=(Citation("a", 1),))
    shown = marked(item, telling_terms("Where is the page to save an order? 订单"))
    assert "".join(span.text for span in shown.body) == body
    assert [span.text for span in shown.body if span.is_match] == ["Saved", "orders", "订", "单"]
    assert [span.text for span in shown.body if span.link] == ["a:1"]
    assert ([span.text for span in shown.heading], shown.site) == (["A <b>"], "shop.example/x")


def test_a_site_follows_changes_that_others_make_to_the_store(web, add):
    add(tracker())
    assert "1 run 1 failed as at" in words(web.get(f"/pitfalls?site={SITE}"))
    add([refused("again")])
    assert "2 runs 1 failed, 1 unknown" in words(web.get(f"/pitfalls?site={SITE}"))
    sitelore("label", "again", "--outcome", "success")
    assert "2 runs 1 succeeded, 1 failed" in words(web.get(f"/pitfalls?site={SITE}"))
    for run_id in ("again", "blank"):
        web.post("/forget", params={"id": run_id})
    assert "cannot be blank" not in words(web.get(f"/pitfalls?site={SITE}"))


def test_paging_shows_each_run_once_and_keeps_the_filters(web, add):
    add(run(f"r{n}", HOME, outcome="success" if n % 2 else "failure") for n in range(130))
    found, following = [], ["/runs?outcome=success"]
    while following:
        reply = web.get(following[0])
        assert len(links(reply, "/run?")) <= 50
        found += links(reply, "/run?")
        following = [unescape(href) for href in re.findall('rel="next" href="(.*?)"', reply.text)]
    assert sorted(found) == sorted(f"/run?id=r{n}" for n in range(1, 130, 2))
    assert "101–130 of 130" in words(web.get("/runs?page=999"))
    assert links(web.get("/runs?q=R129"), "/run?") == ["/run?id=r129"]


def test_a_long_run_lists_the_states_around_the_one_on_show(web, add):
    add([run("long", HOME, *(("noop()", page("/", f"Page {n}")) for n in range(1, 120)))])
    shown = words(web.get("/run?id=long&state=70"))
    assert all(part in shown for part in ("Earlier states", "Page 50", "Page 74", "Later states"))
    assert "Page 49" not in shown


def test_a_large_map_starts_folded_and_finds_the_way_to_any_screen(web, add):
    add(wide_site(200))
    folded = web.get(f"/map?site={SITE}")
    drawn = len(links(folded, "/screen?"))
    assert drawn < 30
    assert drawn + sum(map(int, re.findall(r">\+(\d+)</a>", folded.text))) == 200
    unfolding = next(href for href in links(folded, "/map?") if "#" in href)
    assert drawn < len(links(web.get(unfolding), "/screen?")) <= drawn + 4
    way = words(web.get(f"/map?site={SITE}&q=roomhr"))
    assert re.findall(r'click link "Room (\d+)"', way) == ["2", "12", "49", "199"]


def test_uploads_are_added_past_bad_files_and_replace_only_when_asked(web, memory):
    record = report("zipped", "Cart is empty")
    record["states"][0]["screenshot"] = "shots/0.png"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("runs.jsonl", json.dumps(record))
        archive.writestr("shots/0.png", runs.png(1))
    files = [("files", ("runs.zip", content.getvalue())), ("files", ("cut.jsonl", b'{"id": "x'))]
    said = words(web.post("/add", files=files))
    assert "Added 1 run" in said
    assert "cut.jsonl" in said
    assert memory.get("zipped").states[0].screenshot.read_bytes() == runs.png(1)

    other = {"files": ("other.json", json.dumps(refused("zipped")))}
    assert "other content" in words(web.post("/add", files=other), 400)
    assert "Replaced 1 run" in words(web.post("/add", files=other, data={"replace": "on"}))


def test_an_upload_cannot_name_a_file_on_the_server(web, memory, tmp_path):
    record = runs.pictured(runs.run("nosy"), tmp_path, 1)
    record["states"][0]["screenshot"] = str(tmp_path / "1.png")
    said = words(web.post("/add", files={"files": ("../../run.json", json.dumps(record))}))
    assert "1 screenshot could not be read" in said
    assert not links(web.get("/run?id=nosy"), "/api/")


@pytest.mark.parametrize(
    ("request_line", "status"),
    [
        ("GET /run?id=none", 404),
        ("GET /run?id=cart&state=4", 404),
        ("GET /run/text?id=cart&state=-1", 404),
        ("GET /run?id=%00", 400),
        ("GET /run", 422),
        ("GET /runs?outcome=great", 400),
        ("GET /runs?page=two", 422),
        ("GET /map?site=none.example", 404),
        ("GET /map?site=", 400),
        (f"GET /screen?site={SITE}&key=0", 404),
        (f"GET /runs/of?site={SITE}&lesson=0", 404),
        (f"GET /advice?site={SITE}&at=cart", 400),
        (f"GET /advice?site={SITE}&at=cart:9", 404),
        ("GET /ask?q=subject&budget=0", 400),
        ("GET /static/..%2Fassets.py", 404),
        ("GET /forget?id=none", 404),
        ("POST /forget?id=", 400),
        ("POST /add", 400),
    ],
)
def test_a_bad_request_gets_a_page_that_says_so(web, add, request_line, status):
    add([report("cart", "Cart is empty")])
    assert f"Error {status}" in words(web.request(*request_line.split()), status)
    assert stored_ids() == ["cart"]


def test_a_name_with_a_bar_or_a_quote_stays_whole(web, add):
    name = 'A | B "now", or later'
    before = page("/", "Home - Tracker", button(name), button("C"))
    add([run("odd", before, (click(name), before))])
    shown = unescape(web.get("/run", params={"id": "odd", "state": 1}).text)
    assert f"<span>{name}</span>" in shown
    assert f"click button <q>{name}</q>" in shown
