"""What a run does for the paper's methods: the haystack's order, the export, the direct oracle."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from sitelore.bench.folder import RunFolder, StoredRun
from tests.bench.layout import QUESTIONS, WORDS, asked_of_reader, bench_run, results, write_data
from tests.commands import sitelore
from tests.paper.agents import agent, writes
from tests.paper.controller import asked, competent

pytestmark = pytest.mark.usefixtures("data")

BACKWARDS = ["w3", "w2", "w1", "w0"]
DIRECT = "--method=oracle-codex-direct"


def told(expression, *flags):
    """The value of an expression in the agent's folder, for each question."""
    command = agent(writes(f"json.dumps({expression})"))
    bench_run("--name=a", "--no-reader", f"--option=command={command}", *flags)
    rows = results("a_web_medium" if "--tier=medium" in flags else "a_web_small")
    return {k: json.loads(r["memory_context"][0]["value"].splitlines()[3]) for k, r in rows.items()}


def test_an_agent_is_given_the_runs_in_the_haystacks_order():
    write_data(small={each["id"]: BACKWARDS for each in QUESTIONS})
    listed = told("json.loads(Path('index.json').read_text())", "--method=codex", "--limit=1")
    assert listed["plain"]["inserted_trajectory_ids"] == BACKWARDS


def test_the_haystacks_order_settles_ties_and_the_inventory(chat_server, endpoint):
    write_data(small={each["id"]: BACKWARDS for each in QUESTIONS})
    chat_server.default = competent
    endpoint.vector = lambda text: [1.0, 0.0]
    flags = ("--embedder-model=openai:bag", "--no-reader", "--limit=1", "--name=r")
    bench_run("--method=agentrunbook-r", "--option=notes=false", "--option=events=false", *flags)
    [request] = asked(chat_server, "queries")
    assert sorted(BACKWARDS, key=lambda key: request.text.index(WORDS[key])) == BACKWARDS
    cited = results("r_web_small")["plain"]["memory_citations"]
    assert list(dict.fromkeys(each["states"][0][:2] for each in cited)) == BACKWARDS[:3]


def test_runs_are_exported_once_and_each_query_sees_only_its_own(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    written = "{p.parent.name: p.stat().st_mtime_ns for p in Path('trajectories').glob('*/*.json')}"
    summary = "Path('trajectories/TRAJECTORY_SUMMARY_CONCISE.md').read_text()"
    seen = told(f"[{written}, {summary}]", "--method=agentrunbook-c", "--tier=medium")
    (plain, summary), (gotcha, _) = seen["plain"], seen["gotcha"]
    assert (set(plain), set(gotcha)) == ({"w0", "w3"}, {"w0", "w2"})
    assert plain["w0"] == gotcha["w0"]
    assert "w3" in summary and "w2" not in summary
    assert not list(scratch.iterdir())


def answers(expression):
    return f"Path('answer.json').write_text(json.dumps(dict(answer={expression})))"


def test_the_direct_oracle_answers_for_itself_on_true_premises(models):
    files = "sorted(str(Path(d, f)) for d, _, fs in os.walk('.', followlinks=True) for f in fs)"
    command = agent(
        "assert json.loads(Path('answer.json').read_text()) == {'answer': ''}",
        "assert 'every one of these runs' in Path('INSTRUCTION.md').read_text()",
        "goal = json.loads(next(Path('trajectories').glob('*/*.json')).read_text())['goal']",
        answers(f"' '.join({files}) + ' \\\\boxed{{' + goal + '}}'"),
    )
    flags = (DIRECT, "--name=d", f"--option=command={command}")
    assert "reader" not in bench_run(*flags, "--dry-run", "--json").json[0]["stages"]
    bench_run(*flags)
    rows = results("d_web_small")
    assert {key: row["score"] for key, row in rows.items()} == {"plain": 1, "gotcha": 1}
    assert rows["gotcha"]["response_raw"].split()[:6] == [
        *("INSTRUCTION.md", "answer.json", "question.json", "question_image.png"),
        *("trajectories/w2/screenshots/0000.png", "trajectories/w2/trajectory.json"),
    ]
    assert not asked_of_reader(models) and len(models.requests) == 1  # the gotcha's judge
    bench_run(*flags)
    assert len(models.requests) == 1
    [point] = sitelore("bench", "report", "out", "--json").json["points"]
    assert point["oracle"] and point["evidence_recall"] is None
    assert point["usage"]["reader"]["calls"] == 0
    assert "false premise" in bench_run(*flags, "--question=premise", status=1).err


@pytest.mark.falls_back
@pytest.mark.parametrize("line", ["pass", answers("' '")])
def test_the_direct_oracle_needs_no_model_and_an_empty_answer_is_wrong(line):
    bench_run(DIRECT, "--name=d", "--limit=1", f"--option=command={agent(line)}")
    row = results("d_web_small")["plain"]
    assert (row["score"], len(row["memory_details"]["attempts"])) == (0, 3)


def test_a_direct_oracle_that_cannot_start_is_an_error():
    command = agent("sys.exit('not logged in')")
    assert (
        "logged in" in bench_run(DIRECT, "--limit=1", f"--option=command={command}", status=1).err
    )


def test_the_official_harness_brings_its_instruction_and_keeps_citations(models, endpoint):
    shutil.copytree(Path(__file__).with_name("official_stand_in"), "checkout")
    config = Path("checkout/evaluation/memory_configs/agentrunbook_r.json")
    config.parent.mkdir(exist_ok=True)
    config.write_text(
        json.dumps({"memory_params": {"embedding_params": {"query_instruction": "Seek"}}})
    )
    flags = ("--domain=web", "--limit=1", "--method=rag-slices", "--embedder-model=openai:bag")
    sitelore(
        "bench", "official", "checkout", "data", "--out=out", f"--python={sys.executable}", *flags
    )
    assert endpoint.texts[-1].startswith("Instruct: Seek\nQuery:Which fields")
    [result] = StoredRun.read(RunFolder(Path("out/rag-slices_web_small"))).results
    assert len(result.memory_citations) == len(result.memory_context) > 0
