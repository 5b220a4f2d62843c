"""The forms that write, as a browser with no script sends them."""

import json

import httpx2
import pytest

from tests.advice.tracker import creation
from tests.commands import SITELORE, make_read_only, sitelore, started
from tests.runs import fingerprint
from tests.serving import serving

HASTY = creation("hasty", "Leak", "High", hasty=True)
FORMS = {
    "/notes": {"at": "hasty:1", "text": "Ask first"},
    "/notes/remove": {"id": "abc"},
    "/marks": {"lesson": "hasty:2", "kind": "pitfall"},
    "/marks/remove": {"id": "abc"},
    "/add/sample": {},
    "/forget?id=hasty": {},
}


@pytest.fixture
def web(store, add):
    add([HASTY])
    with serving(store) as url, httpx2.Client(base_url=url) as client:
        yield client


def test_another_sites_page_can_send_none(web):
    for path, fields in (FORMS | {"/sign-out": {}}).items():
        for headers in ({"Origin": "https://else.example"}, {"Sec-Fetch-Site": "cross-site"}):
            assert web.post(path, data=fields, headers=headers).status_code == 403, path
    assert web.get("/add/sample").status_code == web.get("/sign-out").status_code == 405


def test_a_form_that_is_sent_twice_does_its_work_once(web):
    for path in ("/notes", "/marks", "/forget?id=hasty"):
        first, second = (web.post(path, data=FORMS[path]) for _ in range(2))
        assert first.status_code == second.status_code == 303
        assert first.headers["location"] == second.headers["location"]
    assert len(sitelore("note", "--json").json) == len(sitelore("mark", "--json").json) == 1


def test_a_form_leads_back_only_to_this_server(web):
    away = "//else.example/x"
    sent = web.post("/notes", data=FORMS["/notes"], headers={"Referer": f"{web.base_url}{away}"})
    assert sent.headers["location"] == "/#notes"
    assert web.post("/marks/remove", data={"id": "a", "back": away}).headers["location"] == "/"
    marked = web.post("/marks", data=FORMS["/marks"]).headers["location"]
    assert "else.example" not in web.get(f"{marked}&back={away}").text


def test_a_clash_is_told_what_to_do_in_the_form(web):
    other = json.dumps(creation("hasty", "Smoke", "Low"))
    said = web.post("/add", files={"files": ("run.json", other)}).text
    assert "tick “Replace”" in said
    assert "--replace" not in said


def test_a_read_only_store_shows_its_marks_and_says_why_it_takes_none(store, add):
    add([HASTY])
    sitelore("mark", "hasty:0", "Too slow")
    serve = [*make_read_only(store), *SITELORE, "serve", "--port", 0, "--workers", 1, "--json"]
    before = fingerprint(store)
    with started(*serve) as server:
        url = json.loads(server.stdout.readline())["url"]
        assert "Too slow" in httpx2.get(f"{url}/notes", timeout=None).text
        for path, fields in FORMS.items():
            reply = httpx2.post(url + path, data=fields, timeout=None)
            assert (reply.status_code, "that you can write" in reply.text) == (503, True), (
                reply.text[-400:]
            )
    assert fingerprint(store) == before
