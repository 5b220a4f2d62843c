"""`sitelore bench report`."""

import json
import re
from pathlib import Path
from typing import Any

import pytest
from PIL import Image

from sitelore.bench.folder import QUESTIONS
from tests.commands import sitelore
from tests.grading.stored_runs import failed, row, rows, write_run

MARKUP = "</pre></script><img src=x onerror=\"document.title='taken'\">\x1b[2J"


def figures(*arguments: str) -> dict[str, Any]:
    return sitelore("bench", "report", *arguments, "--json").json


def values(rates: dict[str, dict[str, float]]) -> dict[str, float]:
    return {name: rate["value"] for name, rate in rates.items()}


def page() -> str:
    return Path("report.html").read_text(encoding="utf-8")


def test_domains_pool_and_premise_stands_apart() -> None:
    write_run("runs/m_web_small", rows("+++--", "w"))
    write_run("runs/m_enterprise_small", [row("e", answer_gold="True"), failed("broken")])
    [point] = figures("runs")["points"]
    assert (point["accuracy"]["value"], point["accuracy"]["count"]) == (4 / 6, 6)
    abilities = {"static": 1, "dynamic": 1, "procedure": 1, "gotchas": 0, "premise": 0}
    assert values(point["by_ability"]) == abilities
    assert values(point["by_ability_with_twins"])["static"] == 2 / 3
    assert values(point["by_scoring"]) == {"rule": 1, "judged": 0}
    assert values(point["by_domain"]) == {"web": 0.6, "enterprise": 1}
    assert point["by_format"]["true/false"]["count"] == point["by_format"]["phrases"]["count"] == 1
    assert point["errors"] == {"judge": 1}
    assert "66.7 (30-90)" in sitelore("bench", "report", "runs").out


def test_only_an_official_run_stands_beside_the_published() -> None:
    write_run("whole/m_web_small", rows("+" * 451))
    assert "Not comparable" not in sitelore("bench", "report", "whole").out + page()
    write_run("part/m_web_small", rows("+" * 31 + "-" * 19), model="smollm2")
    shown = " ".join(sitelore("bench", "report", "part").out.split())
    for text in ("2.11*", "50 questions, not the official 451", "the reader is smollm2"):
        assert text in shown
    assert "Not comparable" in page()


def test_other_settings_than_the_papers_are_named() -> None:
    write_run("runs/m_web_small", rows("+" * 451), temperature=None, memory_context_max_tokens=9)
    (point,) = figures("runs")["points"]
    assert point["caveats"] == [
        "these settings are not the paper's: temperature, memory_context_max_tokens"
    ]


def test_an_unfinished_run_is_left_out_and_named() -> None:
    write_run("runs/done_web_small", rows("+-"))
    (write_run("runs/killed_web_small", rows("+")).path / "per_question.jsonl").write_text("")
    shown = sitelore("bench", "report", "runs")
    assert "killed" not in shown.out and "killed_web_small has no results yet" in shown.err
    assert (
        "repeat its command" in sitelore("bench", "report", "runs/killed_web_small", status=1).err
    )


def test_a_time_that_is_no_number_is_refused() -> None:
    results = write_run("runs/m_web_small", rows("+")).path / "per_question.jsonl"
    results.write_text(results.read_text().replace("15.0", "NaN"))
    assert "memory_query_duration_seconds" in sitelore("bench", "report", "runs", status=1).err


def test_runs_are_paired_by_question_and_tiers_are_averaged() -> None:
    write_run("runs/a_web_small", rows("++--+"))
    write_run("runs/a_web_medium", rows("+---"))
    write_run("runs/b_web_small", [*rows("-+++")[::-1], failed("q4")])
    found = figures("runs")
    [comparison], [mean] = found["comparisons"], found["tier_means"]
    assert (comparison["name"], comparison["baseline"]) == ("b", "a")
    assert [comparison["difference"][key] for key in ("won", "lost", "count")] == [2, 1, 4]
    assert [mean[key]["value"] for key in ("small", "medium", "mean")] == [0.5, 0.25, 0.375]
    assert figures("runs", "--baseline=b")["comparisons"][0]["difference"]["value"] == -0.25
    assert "choose from a, b" in sitelore("bench", "report", "runs", "--baseline=c", status=1).err


def test_repeats_are_told_apart_by_their_folders() -> None:
    write_run("monday/m_web_small", rows("+"))
    write_run("friday/m_web_small", rows("-"))
    points = figures("monday", "friday", "monday/m_web_small")["points"]
    assert [each["name"] for each in points] == ["monday/m", "friday/m"]


def test_oracles_fallbacks_and_commands_are_shown() -> None:
    details = {"fallbacks": {"queries": 1}, "commands": {"raw": 3, "helper": 2, "odd": "x"}}
    hooked = {"usage": {"calls": 4}, "details": details, "warnings": [], "failure": "no reply"}
    results = [row("a", memory_details=details), row("b", memory_post_query_metadata=hooked)]
    run = write_run("runs/m_web_small", results, sitelore={"name": "m", "oracle": True})
    run.write_metrics({"memory_build": {"usage": {"calls": 9}, "fallbacks": {"notes": 5}}})
    [point] = figures("runs")["points"]
    assert point["fallbacks"] == {"whole pack": 1, "queries": 2, "notes (build)": 5}
    assert point["commands"] == {"raw": 6, "helper": 4}
    assert (point["usage"]["build"]["calls"], point["usage"]["query"]["calls"]) == (9, 4)
    assert point["lafs_gain"] is None
    for shown in (sitelore("bench", "report", "runs").out, page()):
        assert all(text in shown for text in ("m [oracle]", "Notes (build)"))


def test_a_run_without_a_reader_has_recall_and_no_accuracy() -> None:
    unread = dict.fromkeys(("score", "score_bool", "response_raw", "response_parsed_boxed"))
    results = [row(str(found), evidence_recalled=found, **unread) for found in (True, False, None)]
    write_run("runs/m_web_small", results)
    shown = sitelore("bench", "report", "runs").out
    assert "Evidence recall" in shown
    assert "50.0 (9-91)" in shown
    assert not re.search("Accuracy|LAFS", shown + page())


def test_the_page_holds_each_image_once_and_cuts_long_packs() -> None:
    Image.new("RGB", (1280, 720), "teal").save("shot.png")
    pack = [{"type": "image", "value": name} for name in ("shot.png", "gone.png")]
    pack.append({"type": "text", "value": "half \ud83d" + "x" * 50_000 + "the very end"})
    write_run("runs/m_web_small", rows("+-", memory_context=pack, question_image="shot.png"))
    sitelore("bench", "report", "runs")
    assert (page().count("data:image/webp"), page().count("<use ")) == (1, 4)
    assert "gone.png cannot be read" in page()
    assert "The pack goes on" in page()
    assert "the very end" not in page()
    sitelore("bench", "report", "runs", "--whole-packs")
    assert "the very end" in page()


def test_what_is_no_run_is_refused() -> None:
    assert "holds no run" in sitelore("bench", "report", ".", status=1).err
    write_run("runs/m_web_small", rows("+"))
    Path("runs/m_web_small/per_question.jsonl").write_text('{"question_id": ')
    assert "per_question.jsonl:1" in sitelore("bench", "report", "runs", status=1).err


@pytest.mark.heavy
def test_the_page_works_alone_in_a_browser_and_text_stays_text(chromium: str) -> None:
    from playwright.sync_api import sync_playwright

    texts = ("question_text", "answer_gold", "response_raw", "judge_reason")
    pack = [{"type": "text", "value": MARKUP}]
    marked = row(MARKUP, memory_context=pack, **dict.fromkeys(texts, MARKUP))
    write_run("runs/a_web_small", [marked, *rows("+--")], sitelore={"name": MARKUP})
    write_run("runs/b_web_small", [marked, *rows("++-")])
    ungraded = {"score": None, "score_bool": None, "evidence_recalled": False}
    starved = write_run("runs/c_web_small", rows("-", memory_context=[], **ungraded))
    fed = write_run("runs/d_web_small", rows("-", **ungraded | {"evidence_recalled": True}))
    label = {"id": "q0", "evidence": [{"phrases": ["pack", f"for q0{MARKUP[:6]}"], "within": 40}]}
    label["evidence"].append({"phrases": ["The pack"], "within": 40})
    for run in (starved, fed):
        (run.path / QUESTIONS).write_text(json.dumps([label]))
    assert "\x1b" not in sitelore("bench", "report", "runs").out
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab, events = browser.new_page(viewport={"width": 375, "height": 800}), []
        for event in ("request", "console", "pageerror"):
            tab.on(event, lambda what: events.append(what))
        tab.goto(Path("report.html").resolve().as_uri())
        assert tab.locator("figure .mark").count() == 2
        assert tab.locator("figure .published").count() == 4

        shown = tab.locator(".question:visible")

        def asked(**choices: str) -> list[str]:
            for name, value in choices.items():
                tab.get_by_label(name, exact=True).select_option(value)
            return [text[-3:-1] for text in shown.locator(".asked").all_inner_texts()]

        assert asked(Outcome="differs") == ["q0", "q1"]
        assert asked(Outcome="lost") == ["q1"]
        assert asked(Outcome="won") == []
        assert asked(Run="2", Against="1") == ["q1"]
        assert asked(Run="4", Against="3") == ["q0"]
        assert asked(Against="1") == []
        assert asked(Outcome="wrong", Run="2") == ["q2"]
        assert asked(Outcome="empty", Run="") == ["q0"]
        assert "3 · empty pack" in shown.locator(".outcomes").inner_text()
        assert tab.locator(".headline", has_text="1 empty pack").count() == 1
        shown.locator("summary").first.click()
        assert [" ".join(text.split()) for text in shown.locator(".sought").all_inner_texts()] == [
            "not in the pack pack for q0</pre> in this order, within 40 characters",
            "not in the pack The pack",
            "not in the pack pack for q0</pre> in this order, within 40 characters",
            "in the pack The pack",
        ]
        tab.get_by_label("Outcome").select_option("")
        tab.get_by_label("Search").fill("ONERROR")
        shown.locator("summary").first.click()
        shown.locator(".pack summary").first.click()
        assert shown.locator(".pack pre").first.inner_text() == MARKUP

        assert tab.locator("img").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") == 375
        assert [getattr(each, "url", each) for each in events] == [tab.url]
