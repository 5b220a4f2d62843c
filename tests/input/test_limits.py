"""Large input is taken, outsize input is refused, and a file's size costs no memory."""

import io
import json
import tracemalloc
import zlib
from pathlib import Path
from typing import Any
from unittest import mock

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from sitelore import InvalidInput, Memory, limits
from sitelore.formats import stream
from sitelore.formats.files import read_paths
from tests.commands import sitelore, stored_ids
from tests.runs import page, pictured, png, run, word_for, write_lines


def nested(depth: int) -> Any:
    value: Any = []
    for _ in range(depth - 1):
        value = [value]
    return value


def test_a_page_of_127_000_tokens_and_a_run_of_500_steps_are_taken(memory: Memory) -> None:
    lines = [f"\t[{n}] link 'Product {word_for(n)} number {n}'" for n in range(12_000)]
    text = "\n".join(["RootWebArea 'Catalogue'", *lines])
    assert len(text) > 4 * 127_000
    memory.insert({"id": "wide", "states": [{"text": text}]})
    steps = [{"text": page(f"Step {word_for(n)}"), "action": "click('4')"} for n in range(500)]
    memory.insert({"id": "long", "states": steps})
    assert word_for(11_999) in str(memory.query(f"Product {word_for(11_999)}", ids="wide"))
    assert word_for(499) in str(memory.query(f"Step {word_for(499)}", ids="long"))


def test_a_very_deep_page_is_taken(memory: Memory) -> None:
    lines = ["\t" * depth + f"[{depth}] list ''" for depth in range(1, 3000)]
    text = "\n".join(["RootWebArea 'Deep'", *lines, "\t" * 3000 + "[0] button 'Bottom'"])
    memory.insert({"id": "deep", "states": [{"text": text}]})
    assert "Bottom" in str(memory.query("Bottom"))


def test_each_limit_is_refused_by_name(memory: Memory) -> None:
    circular = run("a")
    circular["self"] = circular
    for record, cause in [
        (run("x" * (limits.MAX_ID_CHARS + 1)), "1 to 512 printable"),
        ({"id": "a", "states": [{}] * (limits.MAX_STATES + 1)}, "over 10,000 states"),
        ({"id": "a", "states": [{"text": "x" * (limits.MAX_PAGE_CHARS + 1)}]}, "state 0: the page"),
        (run("a", extra=nested(limits.MAX_NESTING)), "over 100 levels"),
        (circular, "over 100 levels"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            memory.insert(record)
    assert memory.insert(run("x" * limits.MAX_ID_CHARS, extra=nested(limits.MAX_NESTING - 1)))
    with pytest.raises(InvalidInput, match="over 20,000 characters"):
        memory.query("x" * (limits.MAX_QUESTION_CHARS + 1))


@pytest.mark.parametrize("size", [200_000, 5_000_000])
def test_add_goes_on_past_outsize_records(monkeypatch: pytest.MonkeyPatch, size: int) -> None:
    monkeypatch.setattr(stream, "MAX_RECORD_CHARS", 100_000)
    records = [run("a"), run("big", extra="x" * size), run("deep", extra=nested(200)), run("b")]
    err = sitelore("add", write_lines("f.jsonl", records), status=1).err
    assert f"f.jsonl:2: {limits.TOO_LARGE}" in err
    assert f"f.jsonl:3: {limits.TOO_DEEP}" in err
    assert stored_ids() == ["a", "b"]


@pytest.mark.parametrize(
    ("opening", "separator", "closing"),
    [("", "\n", ""), ("[", ",", "]"), ('{"id": "cut\n', "\n", "")],
    ids=["lines", "array on one line", "lines after a broken one"],
)
def test_reading_a_file_holds_only_a_little_of_it(
    opening: str, separator: str, closing: str
) -> None:
    path = Path("large.json")
    path.write_text(
        opening + separator.join([json.dumps(run("a", x="x" * 50_000))] * 800) + closing
    )
    tracemalloc.start()
    try:
        count = sum(1 for _ in read_paths([path]))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count >= 800
    assert peak < path.stat().st_size / 4


def test_the_memory_of_add_does_not_grow_with_the_file(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("sitelore.memory.ingest._MAX_WORKERS", 1)  # so that all is traced
    path = write_lines("large.jsonl", (run(n, extra="x" * 400_000) for n in range(120)))
    tracemalloc.start()
    try:
        assert sitelore("add", path, "--json").json["added"] == 120
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 3


def test_a_page_of_too_many_or_too_long_lines_is_refused_unread(
    memory: Memory, monkeypatch: pytest.MonkeyPatch
) -> None:
    picture = "\timage 'Logo', url='data:image/png;base64," + "AAAA" * limits.MAX_LINE_CHARS + "'"
    assert memory.insert({"id": "inlined", "states": [{"text": f"{page('Home')}\n{picture}"}]})
    monkeypatch.delattr("sitelore.memory.ingest.learn")
    for text, cause in [
        ("a\n" * (limits.MAX_PAGE_LINES + 1), "the page has over 250,000 lines"),
        ("a\n" + "a" * (limits.MAX_LINE_CHARS + 1), "line 2 of the page is over 250,000"),
    ]:
        with pytest.raises(InvalidInput, match=f"state 1: {cause}"):
            memory.insert({"id": "a", "states": [{"text": "a"}, {"text": text}]})
        with pytest.raises(InvalidInput, match=cause):
            memory.advise("Order", text)
    limits.check_lines("a\n" * limits.MAX_PAGE_LINES)
    limits.check_lines("a\n" + "a" * limits.MAX_LINE_CHARS)


@pytest.mark.parametrize(
    "limit",
    [
        "limits.MAX_PAGE_LINES",
        "limits.MAX_LINE_CHARS",
        "limits.MAX_JSON_VALUES",
        "models.images.MAX_SCREENSHOT_PIXELS",
    ],
)
def test_a_run_stored_before_a_limit_still_opens(
    monkeypatch: pytest.MonkeyPatch, limit: str
) -> None:
    record = pictured(run("a"), Path(), 1)
    sitelore("add", write_lines("f.jsonl", [record]))
    monkeypatch.setattr(f"sitelore.{limit}", 1)
    monkeypatch.setattr(stream, "MAX_JSON_VALUES", limits.MAX_JSON_VALUES)
    assert sitelore("add", "f.jsonl", "--store", "new", "--json", status=None).err
    sitelore("reindex")
    sitelore("backup", "backup")
    sitelore("copy", "backup", "other")
    sitelore("check", "--store", "other")
    assert sitelore("export", "--store", "other").lines == [record]
    assert "Coupon" in sitelore("show", "a:0", "--store", "other").out
    assert "Coupon" in sitelore("query", "coupon", "--store", "other").out


def test_a_run_of_too_many_secrets_is_refused_and_not_left_unmasked() -> None:
    form = page("Sign in", "Password")
    fills = (f"fill('10', '{word_for(n)}')" for n in range(limits.MAX_SECRETS + 1))
    record = {"id": "x", "states": [{"text": form}, *({"text": form, "action": f} for f in fills)]}
    err = sitelore("add", "--redact", write_lines("f.jsonl", [record, run("a")]), status=1).err
    assert "over 1,000 different secrets" in err and stored_ids() == ["a"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [8001, 13_000, 20_000])
def test_a_screenshot_of_too_many_pixels_is_refused_undecoded(memory: Memory, side: int) -> None:
    header = b"IHDR" + 2 * side.to_bytes(4) + png(1)[24:29]
    image = png(1)[:12] + header + zlib.crc32(header).to_bytes(4) + png(1)[33:]
    with pytest.raises(InvalidInput, match="over 64,000,000 pixels"):
        memory.query("coupon", image)


@pytest.mark.parametrize("layout", ["{}\n{}", "[{},{}]"])
def test_an_outsize_record_is_refused_without_being_held(
    monkeypatch: pytest.MonkeyPatch, layout: str
) -> None:
    limit = 40_000_000
    monkeypatch.setattr(stream, "MAX_RECORD_CHARS", limit)
    text = layout.format(
        json.dumps(run("big", x='}"é' + "x" * (limit + 2**21))), json.dumps(run("a"))
    )
    Path("f").write_bytes(zstandard.compress(text.encode()))
    tracemalloc.start()
    try:
        refused, taken = read_paths([Path("f")])
        with pytest.raises(InvalidInput, match=limits.TOO_LARGE):
            stream.read_text(Path("f"))  # as the formats with one run a file are read
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (refused.cause, taken.trajectory.id) == (limits.TOO_LARGE, "a")
    assert peak < limit / 2


@given(st.lists(st.recursive(st.text('\\"]}[{é'), st.lists), min_size=1), st.integers(1, 9))
def test_large_records_within_the_limits_are_read_however_they_are_cut(
    values: list[Any], size: int
) -> None:
    records = [{"x": value} for value in values]
    texts = [json.dumps(record, ensure_ascii=False) for record in records]
    file = io.BufferedReader(io.BytesIO("".join(texts).encode()))
    small = {"_CHUNK": size, "_LARGE": 0, "MAX_RECORD_CHARS": max(map(len, texts))}
    with mock.patch.multiple(stream, **small):
        assert [found.value for found in stream.read_records(file)] == records


def test_a_record_of_too_many_values_is_refused_before_most_of_it_is_parsed(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.setattr(limits, "MAX_JSON_VALUES", 1000)
    monkeypatch.setattr(stream, "MAX_JSON_VALUES", 1000)
    monkeypatch.setattr(stream, "_CHUNK", 10_000)
    monkeypatch.setattr(stream, "_LARGE", 20_000)
    path = write_lines("f.jsonl", [{"id": "x", "states": [{}] * 500_000}, run("a")])
    tracemalloc.start()
    try:
        refused, taken = read_paths([path])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (refused.cause, taken.trajectory.id) == (limits.TOO_MANY_VALUES, "a")
    assert peak < 2 * path.stat().st_size  # parsed whole, it would take twenty times


@given(st.lists(st.text('\\",[{a'), min_size=1), st.integers(1, 9))
def test_values_are_counted_outside_strings_however_the_text_is_cut(
    strings: list[str], size: int
) -> None:
    text = json.dumps(strings)
    for limit, is_over in ((len(strings), False), (len(strings) - 1, True)):
        with mock.patch.object(limits, "MAX_JSON_VALUES", limit):
            count = limits.ValueCount()
            pieces = (text[at : at + size] for at in range(0, len(text), size))
            assert any(map(count.is_exceeded_by, pieces)) == is_over
