"""The paper's analyses in a report: wrong answers, tool use, sites and the bootstrap."""

import json
import random
from pathlib import Path

import pytest

from tests.bench.layout import bench_run, question, trajectory, write_data
from tests.commands import sitelore
from tests.grading.stored_runs import row, rows, write_run
from tests.paper.agents import agent

URL = "https://shop.example/orders"


def report(*arguments):
    return sitelore("bench", "report", *arguments, "--json").json


def shown(*arguments):
    return " ".join(sitelore("bench", "report", *arguments).out.split())


def label(run, **labels):
    path = run.path / "runtime_inputs/questions.json"
    path.write_text(json.dumps([each | labels.get(each["id"], {}) for each in run.questions()]))


def pack(text="Nothing.", cites=None, kind="slice"):
    cited = {"memory_citations": [{"kind": kind, "states": [f"{cites}/0"]}]} if cites else {}
    return {"memory_context": [{"type": "text", "value": text}], **cited}


CUT = {"memory_citations": [{"kind": "slice", "states": [f"{k}/0"]} for k in ("far", "source")]}
CHOICE = {"eval_function": "mc_choice_match", "answer_gold": "B"}
CHOICE["question_text"] = "Which?\nA. Gift wrap\nB. Store credit\n\nBox the letter."


@pytest.mark.parametrize(
    ("fields", "mistake"),
    [
        (pack(cites="source"), "reading error"),
        (pack(cites="bearer", kind="hint note"), "reading error"),
        (pack(f"URL: {URL}\n", "far"), "reading error"),
        (pack(f"URL: {URL}/7\n", "far"), "major miss"),
        (pack("textbox 'Rebate', and 'Coupon'", "far"), "reading error"),
        (pack("textbox 'Coupon' alone", "far"), "major miss"),
        (pack(cites="far") | {"evidence_recalled": True}, "reading error"),
        (pack("Store credit", "far") | CHOICE, "reading error"),
        (pack("B is for gift wrap", "far") | CHOICE, "major miss"),
        (pack("required=True", "far") | {"answer_gold": "true"}, "major miss"),
        (pack(cites="cousin"), "minor miss"),
        (pack(cites="cousin", kind="procedure note"), "major miss"),
        (pack() | CUT, "major miss"),
        ({"memory_context": []}, "major miss"),
        (pack(), "other"),
        (pack(cites="source") | {"category": "gotchas"}, "gotchas"),
        (pack(cites="source") | {"category": "static-abs"}, "premise"),
    ],
)
def test_a_wrong_answer_gets_one_class(fields, mistake):
    wrong = row("q", right=False, answer_gold="Coupon, Rebate") | fields
    run = write_run("runs/m_web_small", [wrong, row("right"), row("ungraded", score=None)])
    label(run, q={"sources": ["source/1"], "bearers": [["source", "bearer"]]})
    families = {"source": 0, "cousin": 0, "bearer": 1, "far": 2}
    whereabouts = {"families": families, "urls": {"source/1": URL}}
    (run.path / "whereabouts.json").write_text(json.dumps(whereabouts))
    assert report("runs")["points"][0]["mistakes"] == {mistake: 1}


def test_without_labels_only_the_gold_text_tells():
    wrong = [
        row(text, right=False, answer_gold="Coupon", **pack(text)) for text in ("Coupon", "No")
    ]
    write_run("runs/m_web_small", wrong)
    assert report("runs")["points"][0]["mistakes"] == {"reading error": 1, "other": 1}


def test_a_reading_error_is_set_against_the_labelled_evidence():
    wrong = {"right": False, "answer_gold": "Coupon", **pack("Coupon")}
    results = [row(str(held), evidence_recalled=held, **wrong) for held in (True, False, None)]
    write_run("runs/m_web_small", results)
    assert (
        "No evidence Minor miss Major miss Gotchas Premise Other m small 3 3 (100%) 1 0"
        in shown("runs")
    )


def test_a_run_keeps_what_the_analysis_needs(chat_server):
    goals = {"w0": "Refund order 1", "w1": "Refund order 2", "w2": "Ship order 3"}
    runs = [trajectory(key, goal=goal) for key, goal in goals.items()]
    for run in runs:
        run["states"][0]["url"] += f"?of={run['id']}"
    asked = [question(f"finds-{key}", "w0", environment="shop") for key in goals]
    write_data(trajectories=runs, questions=asked, small={q["id"]: [*goals] for q in asked})
    spans = "[dict(trajectory_id=found, start_state_index=0, end_state_index=0)]"
    command = agent(
        "found = Path('question.json').read_text().partition('finds-')[2][:2]",
        f"result = dict(memory_markdown='', trajectory_spans={spans})",
        "Path('memory_module_output.json').write_text(json.dumps(result))",
    )
    chat_server.default = "\\boxed{Wrong}"
    bench_run("--method=codex", f"--option=command={command}")
    Path("data").rename("gone")
    sitelore("bench", "grade", "out", "--out=copy")
    [point] = report("copy")["points"]
    assert point["mistakes"] == {"reading error": 1, "minor miss": 1, "major miss": 1}
    assert "codex small 3 1 (33%) 1 (33%) 1 (33%) 0 0 0" in shown("copy")
    assert "<dt>Mistake</dt><dd>Minor miss" in Path("report.html").read_text()


def test_tool_use_is_a_mean_for_each_question_and_a_share_for_each_command():
    traces = [["setup", "guided", *["raw"] * 8], ["setup", "visual"], [], "raw", [{}]]
    write_run(
        "runs/m_web_small",
        [row(str(n), memory_details={"tool_use": each}) for n, each in enumerate(traces)],
    )
    use = report("runs")["points"][0]["tool_use"]
    assert use["means"] == {
        "setup": 2 / 3,
        "guided": 1 / 3,
        "raw": 8 / 3,
        "visual": 1 / 3,
        "other": 0,
    }
    assert [share["raw"] for share in use["shares"]] == [0, 0, *[1] * 6]
    assert "m small 0.7 0.3 2.7 0.3 0.0 4.0" in shown("runs")
    assert "m small 2 0% 50% 0% 50% 0%" in shown("runs")


def test_results_are_split_by_site():
    run = write_run("runs/m_web_small", rows("+-+-"))
    assert "By site" not in shown("runs")
    label(run, q0={"environment": "cms"}, q1={"environment": "cms"}, q2={"environment": "forum"})
    sites = report("runs")["points"][0]["by_site"]
    found = {name: (site["questions"], site["accuracy"]["value"]) for name, site in sites.items()}
    assert found == {"cms": (2, 0.5), "forum": (1, 1), "(none)": (1, 0)}
    assert "m small cms 2 50.0 (9-91)" in shown("runs")


def test_the_bootstrap_agrees_with_resampling_the_questions():
    before, after = "+" * 3 + "-" * 8 + "+" * 29, "-" * 3 + "+" * 37
    write_run("runs/a_web_small", rows(before))
    write_run("runs/b_web_small", rows(after))
    gaps = [(new == "+") - (old == "+") for old, new in zip(before, after, strict=True)]
    draws = random.Random(1)
    behind = sum(sum(draws.choices(gaps, k=40)) <= 0 for _ in range(10_000)) / 10_000
    [comparison] = report("runs")["comparisons"]
    assert comparison["difference"]["bootstrap_p"] == pytest.approx(behind, abs=0.012)
    counts = {name: each["count"] for name, each in comparison["by_ability"].items()}
    assert counts == {"static": 16, "dynamic": 8, "procedure": 8, "gotchas": 8}
    assert report("runs")["comparisons"] == [comparison]


def test_a_run_is_marked_where_it_beats_all_its_baselines():
    write_run("runs/a_web_small", rows("-----" * 8))
    write_run("runs/b_web_small", rows("-+++-" * 8))
    write_run("runs/c_web_small", rows("+++++" * 8))
    table = shown("runs", "--baseline=a", "--baseline=b").partition("Paired bootstrap")[2]
    assert "c a small accuracy +100.0 (<0.001) ! +100.0 (<0.001) ! +100.0 (<0.001) +100.0" in table
    assert "c b small accuracy +40.0 (<0.001) ! +100.0 (<0.001) ! +0.0 (1.000) +0.0" in table
    assert "b a small" not in table


def test_a_handful_of_questions_earns_no_mark():
    write_run("runs/a_web_small", rows("--"))
    write_run("runs/b_web_small", rows("++"))
    table = shown("runs")
    assert "+100.0 (<0.001)" in table and "(<0.001) !" not in table
