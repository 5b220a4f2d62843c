"""An id never becomes a path, a question never becomes syntax, a page never steers the terminal."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitelore import InvalidInput, Memory
from tests.commands import sitelore, stored_ids
from tests.runs import pictured, run, write_lines


def test_an_id_is_only_a_name(tmp_path: Path, store: Path) -> None:
    paths = ["../escaped", "..", str(tmp_path / "absolute"), "a\\..\\b", "CON", "~"]
    ids = [*paths, "a:1", "x'; DROP TABLE run; --", '"]', "%", "*", " padded ", "A", "a", "日本😀"]
    (tmp_path / "in").mkdir()
    write_lines("in/runs.jsonl", [pictured(run(each), tmp_path / "in", 1) for each in ids])
    sitelore("add", "in/runs.jsonl")
    sitelore("export", "--folder", "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out", store.name]
    assert len(list((tmp_path / "out").rglob("*.*"))) == 2
    for each in ids:
        assert stored_ids("--id", each) == [each]
        assert sitelore("show", f"{each}:1").out.startswith(f"state: {each}:1\n")
    assert sitelore("forget", "%", "*", "A", "--json").json["ids"] == ["%", "*", "A"]
    assert sitelore("show", "a:1", "--json").json["action"] == "click('4')"  # the citation wins


@pytest.mark.parametrize("id", [None, "", " ", True, [], {}, "a\nb", "a\x00", "\x1b[2J", "\ud800"])
def test_an_id_that_cannot_be_printed_is_refused(memory: Memory, id: object) -> None:
    with pytest.raises(InvalidInput, match="id"):
        memory.insert(run(id))


@pytest.mark.parametrize(
    "form",
    ['"{}', "-{}", "NOT {}", "{} AND", "nosuchfield:{}", "({}*", "[{} TO", "{}~9^", "' OR {} --"],
)
def test_query_syntax_is_just_words(memory: Memory, form: str) -> None:
    memory.insert(run("a", "Coupon"))
    assert "Coupon" in str(memory.query(form.format("coupon")))


def test_any_text_can_be_asked(memory: Memory) -> None:
    memory.insert(run("a"))

    @settings(max_examples=60)
    @given(st.text(st.characters(), min_size=1) | st.text("\"'`()[]*?\\{}<>\n\0 ab", min_size=1))
    def ask(text: str) -> None:
        assert memory.query(f"coupon {text}").items
        assert memory.query(f"?{text}", budget=50).tokens <= 50

    ask()


def test_recorded_text_cannot_send_terminal_codes() -> None:
    record = run("a", "Coupon \x1b]0;title\x07", tags=["\x1b[31m"], site="\x9b2J")
    record["states"][0]["accessibility_tree"] += "\n\t\tStaticText 'Coupon \x1b[2J'"
    sitelore("add", write_lines("f.jsonl", [record]))
    for command in (
        "list",
        "stats",
        "show a",
        "show a:0",
        "query coupon",
        "search coupon",
        "export",
    ):
        out = sitelore(*command.split()).out
        assert out
        assert not set(out) & set("\x1b\x07\x9b"), command


def test_a_sites_name_brings_no_control_character_into_a_pack_or_advice(memory: Memory) -> None:
    memory.insert(run("a", site="Shop\x1b[2J", outcome="success"))
    memory.insert(run("b", "Gift", host="zoo\x9b2J.example", outcome="success"))
    first = run("a")["states"][0]
    advice = memory.advise(run("a")["goal"], first["accessibility_tree"], url=first["url"])
    said = f"{memory.query('new order coupon gift')}{advice}"
    assert "Shop[2J" in said and not set(said) & set("\x1b\x9b")
