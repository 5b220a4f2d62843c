"""`sitelore runbook`."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sitelore.cli.add import SAMPLE
from sitelore.errors import StoreError
from sitelore.formats.files import read_paths
from sitelore.pack.runbook import link, plain
from sitelore.pack.runbook_folder import write_folder
from tests import runs
from tests.commands import sitelore
from tests.retrieval.sites import click, page, run
from tests.serving import serving
from tests.viewer.histories import HOME, HOSTILE, SITE, hostile, tracker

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


def assert_links_reach_every_page_and_nothing_else():
    files = {path.resolve() for path in BOOK.rglob("*.md")}
    assert set().union(*map(targets, files)) == files


def test_it_tells_screens_workflows_and_pitfalls_with_citations(add):
    add(tracker())
    sitelore("note", f"https://{SITE}/issues/new", "Ask support first.")
    assert "Wrote 7 pages" in sitelore("runbook", BOOK).out
    screen = page_named("*/screens/new-issue-*").read_text()
    for words in ("Ask support first.", "Subject (textbox, required", "From [Home]", "`blank:2`"):
        assert words in screen
    assert "3 runs (2 succeeded, 1 failed)" in page_named("*/workflows.md").read_text()
    assert "Subject cannot be blank" in page_named("*/pitfalls.md").read_text()
    assert "index.md) (Tracker): " in page_named("index.md").read_text()
    assert_links_reach_every_page_and_nothing_else()


def test_a_run_that_strays_to_another_site_leaves_no_broken_link(add):
    abroad = page("/", "Advert", host="advert.example")
    add([run("astray", HOME, (click("New issue"), abroad), ("go_back()", HOME), goal="Look")])
    sitelore("runbook", BOOK)
    assert "came straight back" in "".join(p.read_text() for p in BOOK.glob("*/pitfalls.md"))
    assert_links_reach_every_page_and_nothing_else()


def test_the_order_of_insertion_does_not_show(add):
    records = [source.trajectory.to_dict() for source in read_paths([SAMPLE])]
    for name, order in (("one", records), ("other", records[::-1])):
        add(order, "--store", f"{name}-store", "--no-screenshots")
        sitelore("runbook", name, "--store", f"{name}-store")
    assert len(pages("one")) > 20
    assert pages("one") == pages("other")


def test_a_server_gives_the_same_pages(add, store):
    add(tracker())
    sitelore("runbook", BOOK)
    with serving(store) as url:
        assert sitelore("runbook", BOOK, "--store", url, "--json").json["written"] == []


def test_recorded_text_becomes_no_link_tag_or_path(add, tmp_path):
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


def test_rewriting_removes_its_own_stale_pages_and_nothing_else(add):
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
