"""`sitelore runbook`."""

import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sitelore.errors import StoreError
from sitelore.formats.files import read_paths
from sitelore.formats.sources import SAMPLE
from sitelore.pack.runbook import link, plain
from sitelore.pack.runbook_folder import write_folder
from tests import runs
from tests.commands import sitelore
from tests.retrieval.sites import click, page, run
from tests.serving import serving
from tests.viewer.histories import HOME, HOSTILE, SITE, hostile, refused, report, tracker

BOOK = Path("book")
MARKDOWN = MarkdownIt("gfm-like")  # with HTML, and with bare addresses made into links


def pages(folder=BOOK):
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def page_named(pattern):
    (path,) = BOOK.glob(pattern)
    return path


def tokens(text):
    return [token for block in MARKDOWN.parse(text) for token in (block, *(block.children or ()))]


def targets(path):
    """Where the page's links lead. Its seal is the only HTML that it may hold."""
    *body, seal = tokens(path.read_text("utf-8"))
    assert seal.content.startswith("<!-- Written by sitelore")
    assert not [token for token in body if token.type in ("image", "html_block", "html_inline")]
    return {(path.parent / t.attrs["href"]).resolve() for t in body if t.type == "link_open"}


def assert_links_reach_every_page_and_nothing_else(start="index.md"):
    files = {path.resolve() for path in BOOK.rglob("*.md")}
    assert {(BOOK / start).resolve()}.union(*map(targets, files)) == files


@pytest.fixture(params=["short", "long"])
def either_length(request):
    if request.param == "long":
        request.getfixturevalue("long_runbook")


def test_a_site_is_one_page_that_says_each_thing_once(add):
    add(tracker())
    sitelore("note", f"https://{SITE}/issues/new", "Ask support first.")
    assert "Wrote 2 pages" in sitelore("runbook", BOOK).out
    text = page_named("*/index.md").read_text()
    parts = MARKDOWN.parse(text)
    chapters = [b.content for a, b in pairwise(parts) if (a.type, a.tag) == ("heading_open", "h2")]
    assert chapters[:4] == ["Notes", "Pitfalls", "Workflows", "Screens"]
    for words in ("Ask support first.", "the page objected: Subject cannot be blank", "- To New"):
        assert text.count(words) == 1
    assert "Subject (textbox, required" in text
    assert "3 runs (2 succeeded, 1 failed)" in text
    assert_links_reach_every_page_and_nothing_else()


def test_a_site_that_grows_long_is_split_and_keeps_its_address(add, request):
    add(tracker())
    sitelore("runbook", BOOK)
    start = page_named("*/index.md").relative_to(BOOK).as_posix()
    request.getfixturevalue("long_runbook")
    done = sitelore("runbook", BOOK, "--json").json
    assert (done["unchanged"], done["removed"]) == (["index.md"], [])
    assert start in done["written"]


def test_a_skill_has_a_name_a_description_and_its_details_in_linked_files(add, either_length):
    add([*tracker(), *map(hostile, HOSTILE)])
    sitelore("runbook", BOOK)
    done = sitelore("runbook", BOOK, "--skill", "--json").json
    assert done["index"] == str(BOOK / "SKILL.md")
    assert (done["written"], done["removed"]) == (["SKILL.md"], ["index.md"])
    before, head, _ = pages()["SKILL.md"].split("---\n", 2)
    about = yaml.safe_load(head)
    assert (before, about["name"], list(about)) == ("", "book", ["name", "description"])
    assert re.fullmatch(r"[\w .,:-]{100,1024}", about["description"])
    assert_links_reach_every_page_and_nothing_else("SKILL.md")

    add([runs.run("loan", host="bank.example")])
    sitelore("runbook", BOOK, "--skill", "--site", "bank.example")
    assert "pitfalls of bank.example, from" in pages()["SKILL.md"]


def test_a_folder_that_cannot_name_a_skill_is_refused(add):
    add(tracker())
    assert "small letters" in sitelore("runbook", "My Skill", "--skill", status=1).err
    assert not Path("My Skill").exists()


def test_a_long_site_has_pages_for_screens_workflows_and_pitfalls(add, long_runbook):
    add(tracker())
    sitelore("note", f"https://{SITE}/issues/new", "Ask support first.")
    assert "Wrote 9 pages" in sitelore("runbook", BOOK).out
    screen = page_named("*/screens/new-issue-*").read_text()
    for words in ("Ask support first.", "Subject (textbox, required", "From [Home]", "`blank:2`"):
        assert words in screen
    assert "3 runs (2 succeeded, 1 failed)" in page_named("*/workflows.md").read_text()
    assert 'click button "Create"' in page_named("*/workflows/report-a-bug-*").read_text()
    assert "Subject cannot be blank" in page_named("*/pitfalls.md").read_text()
    assert "index.md) (Tracker): " in page_named("index.md").read_text()
    assert_links_reach_every_page_and_nothing_else()


def test_a_workflow_that_only_failed_comes_last_however_often(add, either_length):
    failed = (refused(f"blank-{n}", outcome="failure") for n in range(3))
    add([*failed, report("cart", "Cart is empty", outcome="success")])
    sitelore("runbook", BOOK)
    text = next(text for text in pages().values() if "Each is a task" in text)
    assert text.index("Report a bug") < text.index("Report nothing")


def test_a_screen_tells_its_commonest_ways_and_counts_the_rest(add, monkeypatch):
    monkeypatch.setattr("sitelore.pack.runbook._COMMONEST", 1)
    add([*tracker(), run("export", HOME, (click("Export"), page("/export", "Export - Tracker")))])
    sitelore("runbook", BOOK)
    text = page_named("*/index.md").read_text()
    assert "- To New issue" in text and "- To Export" not in text
    assert "Not shown: 1 rarer action." in text


def test_a_skill_names_the_busiest_sites(add, monkeypatch):
    monkeypatch.setattr("sitelore.pack.runbook._SKILL_SITES", 1)
    add([*tracker(), runs.run("loan", host="bank.example")])
    sitelore("runbook", BOOK, "--skill")
    assert f"pitfalls of {SITE} and 1 more" in pages()["SKILL.md"]


def test_a_run_that_strays_to_another_site_leaves_no_broken_link(add, either_length):
    abroad = page("/", "Advert", host="advert.example")
    add([run("astray", HOME, (click("New issue"), abroad), ("go_back()", HOME), goal="Look")])
    sitelore("runbook", BOOK)
    assert "came straight back" in "".join(pages().values())
    assert_links_reach_every_page_and_nothing_else()


def test_the_order_of_insertion_does_not_show(add):
    records = [source.trajectory.to_dict() for source in read_paths([SAMPLE])]
    for name, order in (("one", records), ("other", records[::-1])):
        add(order, "--store", f"{name}-store", "--no-screenshots")
        sitelore("runbook", name, "--store", f"{name}-store")
    assert len(pages("one")) == 2
    assert pages("one") == pages("other")


def test_a_server_gives_the_same_pages(add, store):
    add(tracker())
    sitelore("runbook", BOOK)
    with serving(store) as url:
        assert sitelore("runbook", BOOK, "--store", url, "--json").json["written"] == []


def test_recorded_text_becomes_no_link_tag_or_path(add, tmp_path, either_length):
    add(map(hostile, HOSTILE))
    before = set(tmp_path.iterdir())
    sitelore("runbook", BOOK)
    assert set(tmp_path.iterdir()) - before == {tmp_path / BOOK}
    assert len(list(BOOK.glob("*/index.md"))) == len(HOSTILE)
    assert not {"\x1b", "\u202e"} & set("".join(pages().values()))
    assert_links_reach_every_page_and_nothing_else()


@given(st.lists(st.sampled_from([*"\\`*_[]()<>|&~#!:/@. a1\n", "www.", "com", "http://", "&lt;"])))
def test_any_text_reads_as_it_was_written(pieces):
    words = "".join(pieces)
    for line in (f"## {plain(words)}", f"- On {plain(words)}"):
        (inline,) = (block for block in MARKDOWN.parse(line) if block.type == "inline")
        assert {token.type for token in inline.children} <= {"text", "code_inline"}
        shown = "".join(token.content for token in inline.children)
        assert shown.removeprefix("On").split() == words.split()
    links = (token for token in tokens(link(words, "a.md")) if token.type == "link_open")
    assert [token.attrs["href"] for token in links] == ["a.md"]


def test_rewriting_removes_its_own_stale_pages_and_nothing_else(add, long_runbook):
    add([*tracker(), runs.run("order"), runs.run("loan", host="bank.example")])
    sitelore("runbook", BOOK)
    shop, edited = page_named("shop-*"), page_named("shop-*/pitfalls.md")
    edited.write_text("Mind the coupon.\n" + edited.read_text())
    shutil.copy(shop / "index.md", shop / "copy.md")
    (BOOK / "README.md").write_text("Ours.")
    kept = page_named("tracker-*/index.md").stat().st_mtime_ns

    assert sitelore("runbook", BOOK, "--site", SITE, "--json").json["written"] == ["index.md"]
    assert sorted(path.name for path in shop.iterdir()) == ["copy.md", "pitfalls.md"]
    assert not list(BOOK.glob("bank-*"))
    assert (BOOK / "README.md").read_text() == "Ours."
    assert page_named("tracker-*/index.md").stat().st_mtime_ns == kept


def test_a_persons_file_is_written_over_only_by_force(add):
    add(tracker())
    BOOK.mkdir()
    (BOOK / "index.md").write_text("Ours.")
    assert "--force" in sitelore("runbook", BOOK, status=1).err
    assert pages() == {"index.md": "Ours."}
    sitelore("runbook", BOOK, "--force")
    assert pages()["index.md"].startswith("# Runbook")


def test_a_checkout_with_windows_line_ends_is_still_its_own(add):
    add(tracker())
    sitelore("runbook", BOOK)
    for path in BOOK.rglob("*.md"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert sitelore("runbook", BOOK, "--json").json["written"] == []


def test_it_writes_nothing_through_a_link(add):
    add(tracker())
    sitelore("runbook", BOOK)
    folder = page_named("tracker-*")
    folder.symlink_to(folder.rename("elsewhere").resolve())
    assert "symbolic link" in sitelore("runbook", BOOK, "--force", status=1).err


def test_mistakes_leave_the_folder_as_it_was(add):
    add(tracker())
    sitelore("runbook", BOOK)
    before = pages()
    assert "no runs" in sitelore("runbook", BOOK, "--site", "typo.example", status=1).err
    assert "another folder" in sitelore("runbook", BOOK / "index.md", status=1).err
    with pytest.raises(StoreError):
        write_folder(BOOK, {"../outside.md": "text"}, force=True)
    assert pages() == before
