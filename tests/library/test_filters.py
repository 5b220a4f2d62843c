"""A haystack is a filter: nothing from outside it shows in a result."""

from datetime import date
from pathlib import Path
from typing import Any

import pytest

from sitelore import Memory
from tests.commands import sitelore, stored_ids
from tests.endpoint import Endpoint
from tests.runs import pictured, png, run, write_lines

INSIDE = {"tags": ["ours", "night"], "outcome": "success", "time": "2026-03-10T23:59:59Z"}
OUTSIDE = {"tags": ["night"], "outcome": "failure", "site": "Elsewhere"}
QUESTION = "How do I save a new order with a coupon or a secret?"


@pytest.mark.parametrize("embedder", ["none", "openai:test"])
def test_a_filtered_pack_is_that_of_a_store_with_only_those_runs(
    tmp_path: Path, endpoint: Endpoint, embedder: str
) -> None:
    def evidence(memory: Memory, **conditions: Any) -> list[tuple]:
        # Ranking may use store-wide statistics, so all is sorted, and nothing is left out for room.
        pack = memory.query(QUESTION, png(2), budget=10**6, screenshots=3, **conditions)
        return sorted((i.text, i.screenshot and i.screenshot.name) for i in pack.items)

    with Memory("whole", embedder=embedder) as whole, Memory("part", embedder=embedder) as part:
        # One outsider shares every page with the insider, and one has a variant of each.
        whole.insert(pictured(run("twin", time="2026-03-11", **OUTSIDE), tmp_path, 2, 3))
        for memory in (whole, part):
            memory.insert(pictured(run("inside", **INSIDE), tmp_path, 1))
        whole.insert(run("other", "Secret", time="2026-04-01", **OUTSIDE))
        assert "Secret" in str(evidence(whole))
        for conditions in [
            {"ids": ["inside", "never added"]},
            {"tag": ["ours", "night"]},
            {"outcome": "success"},
            {"until": date(2026, 3, 10)},
            {"since": "2026-03-10", "until": "2026-03-10"},
        ]:
            assert evidence(whole, **conditions) == evidence(part) != [], conditions
        for nothing in [{"ids": []}, {"tag": "day"}, {"since": "2027-01-01"}, {"site": "no"}]:
            assert evidence(whole, **nothing) == [], nothing


def test_a_site_filter_keeps_out_other_sites_pages_of_the_same_run(memory: Memory) -> None:
    record = run("a")
    record["states"] += run("", "Secret", host="wiki.example")["states"]
    record["states"][2]["action"] = "click('4')"
    memory.insert(record)
    text = str(memory.query(QUESTION, site="shop.example"))
    assert "Coupon" in text
    assert "Secret" not in text


@pytest.mark.parametrize("name", ["Back office", "https://office.example/admin", "ÜBER"])
def test_a_label_reaches_filters_at_once(memory: Memory, name: str) -> None:
    memory.insert(run("a", "Coupon"))
    memory.insert(run("b", "Secret"))
    assert not memory.query(QUESTION, site=name).items
    sitelore("label", "a", "--site", name, "--outcome", "failure", "--tag", "moved")
    for conditions in (
        {"site": name},
        {"site": name.lower()},
        {"tag": "moved"},
        {"outcome": False},
    ):
        pack = memory.query(QUESTION, **conditions)
        assert {c.trajectory for item in pack.items for c in item.citations} == {"a"}
        assert "Secret" not in str(pack)


def test_every_command_takes_the_same_filters() -> None:
    records = [
        run("a", host="www.shop.example", time="2026-01-01", tags=["x"], outcome="success"),
        run("b", host="dev12.app.example:8080", time="2026-02-01", tags=["x", "y"]),
        run("c", host="dev7.app.example:8080", time="2026-03-01", outcome="failure"),
    ]
    sitelore("add", write_lines("f.jsonl", records))
    for flags, ids in {
        "--id a --id c": "ac",
        "--site shop.example": "a",
        "--site https://DEV7.app.example:8080/login": "c",
        "--site dev*.app.example:8080": "bc",
        "--tag x": "ab",
        "--tag x --tag y": "b",
        "--outcome unknown": "b",
        "--since 2026-02-01 --until 9999-12-31": "bc",
        "--until 2026-02-01 --outcome PASS": "a",
    }.items():
        filters = flags.split()
        assert stored_ids(*filters) == list(ids), flags
        assert [record["id"] for record in sitelore("export", *filters).lines] == list(ids)
        assert sitelore("forget", "--dry-run", "--json", *filters).json["ids"] == list(ids)
        hits = sitelore("search", "coupon", "--json", *filters).json
        items = sitelore("query", "coupon", "--json", *filters).json["items"]
        for cited in ([h["citation"] for h in hits], [c for i in items for c in i["citations"]]):
            assert set() < {citation["trajectory"] for citation in cited} <= set(ids), flags
        assert max(hit["runs"] for hit in hits) <= len(ids)
