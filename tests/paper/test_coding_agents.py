"""Everything around the agent, with a small program in its place."""

import json
from pathlib import Path
from typing import Any

import pytest

from sitelore import Memory, Pack
from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.methods.paper.coding.trace import kind_of
from tests.commands import sitelore
from tests.paper.agents import OUTPUT, agent, output, span, writes, writes_text
from tests.runs import png, run

FILES = "sorted(str(Path(d, f)) for d, _, fs in os.walk('.', followlinks=True) for f in fs)"


def ask(memory: Memory, *lines: str, method: str = "codex", **options: Any) -> Pack:
    return memory.query("Where?", method=method, options={"command": agent(*lines), **options})


def told(memory: Memory, expression: str, **options: Any) -> Any:
    """The value of an expression in the agent's folder."""
    pack = ask(memory, writes(f"json.dumps({expression})"), **options)
    return json.loads(pack.items[0].text.splitlines()[3])


@pytest.mark.parametrize(
    ("mode", "trees", "pictures"), [("both", 3, 2), ("axtree", 3, 0), ("image", 0, 2)]
)
def test_spans_become_evidence(filled: Memory, mode: str, trees: int, pictures: int) -> None:
    pack = ask(filled, writes_text(output(span("b", 1, 1), span("a", 0, 1))), evidence_mode=mode)
    assert [item.kind for item in pack.items] == [
        "analysis",
        "run",
        "state",
        "run",
        "state",
        "state",
    ]
    assert [str(c) for c in pack.items[0].citations] == ["b:1", "a:0", "a:1"]
    assert "Goal: Make an order with Warranty" in pack.items[1].text
    assert sum("RootWebArea" in item.text for item in pack.items) == trees
    assert sum(bool(item.screenshot) for item in pack.items) == pictures


def test_spans_that_do_not_exist_are_dropped_and_reported(filled: Memory) -> None:
    spans = span("a", 0, 2), span("../b", 0, 0), span("c", 0, 0), span("b", 0, 0)
    command = agent(writes_text(output(*spans)))
    pack = filled.query("Where?", method="codex", options={"command": command}, outcome="success")
    assert [str(c) for c in pack.items[0].citations] == ["b:0"]
    assert pack.details["attempts"][0]["dropped_spans"] == list(spans[:3])
    assert "3 spans" in pack.warnings[0]


def test_twenty_states_are_allowed(filled: Memory) -> None:
    pack = ask(filled, writes_text(output(*[span("b", 0, 1)] * 10)))
    assert sum(item.kind == "state" for item in pack.items) == 20


@pytest.mark.parametrize(
    ("mistake", "status", "complaint"),
    [
        ("pass", "missing_output_file", "was not written"),
        (f"os.symlink('question.json', {OUTPUT!r})", "missing_output_file", "plain file"),
        (f"os.mkfifo({OUTPUT!r})", "missing_output_file", "plain file"),
        (writes_text("{"), "invalid_json", "was not JSON"),
        (writes_text("[" * 100_000), "invalid_json", "was not JSON"),
        (writes("'x' * 2**20"), "invalid_payload", "bytes"),
        (writes("None"), "invalid_payload", "memory_markdown"),
        (writes("''", span("a", 1, 0)), "invalid_payload", "ends before it starts"),
        (writes("''", span("a", -1, 0)), "invalid_payload", "start_state_index"),
        (writes("''", span("a", 0, 1), span("gone", 0, 18)), "invalid_payload", "21 states"),
        (writes("''", span("a", 0, 2**63 - 1)), "invalid_payload", "20 is the most"),
    ],
    ids=lambda value: value[:30],
)
def test_a_retry_is_told_what_was_wrong(
    filled: Memory, mistake: str, status: str, complaint: str
) -> None:
    pack = ask(
        filled, f"if 'attempt_001' in os.getcwd(): {mistake}", f"else: {writes('sys.argv[1]')}"
    )
    assert [attempt["status"] for attempt in pack.details["attempts"]] == [status, "finished"]
    assert complaint in pack.items[0].text.partition("An earlier attempt failed")[2]


@pytest.mark.falls_back
def test_three_failures_give_no_evidence_and_say_why(filled: Memory) -> None:
    pack = ask(filled, writes_text("nonsense"), traces="traces")
    assert pack.items == () and "was not JSON" in pack.failure
    kept = sorted(Path(pack.details["traces"]).iterdir())
    assert [folder.name for folder in kept] == ["attempt_001", "attempt_002", "attempt_003"]
    assert json.loads((kept[0] / "summary.json").read_text())["status"] == "invalid_json"
    assert (kept[0] / OUTPUT).read_text() == "nonsense"


def test_a_valid_file_counts_however_the_agent_ended(filled: Memory) -> None:
    pack = ask(filled, writes("'Half an emoji: \\ud83d'"), "sys.exit(3)")
    assert "Half an emoji: \ufffd" in str(pack)
    assert pack.details["attempts"][0]["exit_code"] == 3


def test_an_agent_that_cannot_start_is_an_error(filled: Memory) -> None:
    with pytest.raises(ModelUnavailable, match=r"not logged in.*--option command"):
        ask(filled, "sys.exit('not logged in')")


def test_what_plain_codex_is_given(filled: Memory) -> None:
    assert told(filled, FILES) == [
        *("INSTRUCTION.md", "haystack_manifest.json", "index.json", "question.json"),
        *("trajectories/a/screenshots/0000.png", "trajectories/a/screenshots/0001.png"),
        *(f"trajectories/{run}/trajectory.json" for run in "abc"),
    ]
    record = told(filled, "json.loads(Path('trajectories/a/trajectory.json').read_text())")
    assert list(record) == ["id", "goal", "outcome", "start_url", "actions", "states"]
    assert record["states"][1] == {
        "state_index": 1,
        "step": 1,
        "url": "https://shop.example/orders",
        "action": "click('4')",
        "thoughts": None,
        "screenshot": "screenshots/0001.png",
        "text": run("a")["states"][1]["accessibility_tree"],
    }


def test_the_questions_image_is_a_file(filled: Memory) -> None:
    seen = "Path('question.json').read_text() + Path('question_image.png').read_bytes().hex()"
    pack = filled.query("Why?", png(9), method="codex", options={"command": agent(writes(seen))})
    assert '"image": "question_image.png"' in str(pack) and png(9).hex() in str(pack)


@pytest.mark.parametrize("dropped", [None, "workflow", "manifests", "helpers"])
def test_each_part_of_c_can_be_dropped(filled: Memory, dropped: str | None) -> None:
    marks = {"workflow": "How to work", "manifests": "summary", "helpers": "script"}
    everything = f"[{FILES}, Path('INSTRUCTION.md').read_text()]"
    switch = {dropped: "false"} if dropped else {}
    files, instructions = told(filled, everything, method="agentrunbook-c", **switch)
    text = instructions.lower()
    assert {part for part, mark in marks.items() if mark.lower() not in text} == set(switch)
    assert ("scripts/inspect_trajectory.py" in files) == (dropped != "helpers")
    assert sum("TRAJECTORY_SUMMARY" in name for name in files) == 2 * (dropped != "manifests")
    assert "index.json" not in files


def test_the_summaries_are_sorted_and_annotated(filled: Memory) -> None:
    filled.insert(run("d", host="a.example", goal="One | two\nthree"))
    read = "[p.read_text() for p in sorted(Path('trajectories').glob('*.md'))]"
    concise, full = told(filled, read, method="agentrunbook-c")
    rows = concise.splitlines()[2:]
    assert rows[0] == r"| 1 | d | One \| two three | unknown | 2 | https://a.example/orders/new |"
    assert [row.split(" | ")[1] for row in rows] == ["d", "a", "c", "b"]
    assert "0 -> 1: click('4')  # [4] button 'Save'\nOutcome: failure" in full


def test_any_id_is_safe_as_a_folder_and_cited_as_it_was(memory: Memory) -> None:
    ids = [
        "..",
        "../../up",
        "/root",
        "-rf",
        "Same",
        "same",
        "é" * 150,
        "TRAJECTORY_SUMMARY_FULL.md",
    ]
    for id in ids:
        memory.insert(run(id))
    pack = ask(
        memory,
        "ids = json.loads(Path('index.json').read_text())['inserted_trajectory_ids']",
        "assert sorted(ids) == sorted(os.listdir('trajectories'))",
        "spans = [dict(trajectory_id=i, start_state_index=0, end_state_index=0) for i in ids]",
        "result = dict(memory_markdown='', trajectory_spans=spans)",
        f"Path({OUTPUT!r}).write_text(json.dumps(result))",
    )
    assert [c.trajectory for c in pack.items[0].citations] == ids


def test_the_agent_gets_no_secret_and_leaves_no_copy(
    filled: Memory, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in ("OPENAI_API_KEY", "DATABASE_PASSWORD", "AGENTS_OWN_KEY"):
        monkeypatch.setenv(name, "secret")
    environment, folder = told(filled, "[dict(os.environ), os.getcwd()]", pass_env="AGENTS_OWN_KEY")
    assert [name for name, value in environment.items() if value == "secret"] == ["AGENTS_OWN_KEY"]
    assert not any(name.startswith("SITELORE") for name in environment)
    assert environment["HOME"] != str(Path.home())
    assert Path.cwd() not in Path(folder).parents and not Path(folder).parents[1].exists()


def test_an_unconfined_agent_cannot_change_the_stores_screenshots(filled: Memory) -> None:
    path = "Path('trajectories/a/screenshots/0000.png')"
    lines = f"{path}.chmod(0o600)", f"{path}.write_text('x')", writes("''", span("a", 0, 0))
    assert ask(filled, *lines).items[-1].screenshot.read_bytes() == png(1)


def test_placeholders_are_filled_and_no_shell_is_involved(filled: Memory) -> None:
    check = "assert sys.argv[1] == f'--in={os.getcwd()}' and 'INSTRUCTION' in sys.argv[2]"
    command = agent(check, writes("str(sys.argv[3:])")) + " --in={folder} {prompt} {model} '$HOME;'"
    pack = filled.query("Where?", method="codex", options={"command": command, "model": "small"})
    assert "['small', '$HOME;']" in str(pack)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["codex=no-such-codex"], "npm install -g @openai/codex"),
        (["command=no-such-agent -p"], "correct --option command"),
        (["codex=true"], "set OPENAI_API_KEY"),
        (["codex=true", "key_env=UNSET_KEY"], "key_env is empty"),
        (["codex=true", "base_url=localhost:1"], "begin it with http"),
        (["command=true", "traces=/dev/null/x"], "choose another folder"),
        (["command='"], "correct it"),
        (["codex=false", "base_url=http://127.0.0.1:1"], "sandbox does not start"),
    ],
)
def test_what_is_missing_gets_one_line(filled: Memory, options: list[str], remedy: str) -> None:
    flags = [word for option in options for word in ("--option", option)]
    [line] = sitelore("query", "Where?", "--method", "codex", *flags, status=1).err.splitlines()
    assert remedy in line


def test_an_agent_may_be_named_by_a_relative_path(filled: Memory) -> None:
    Path("agent").write_text(f"#!/bin/sh\necho '{output()}' > {OUTPUT}\n")
    Path("agent").chmod(0o755)
    assert filled.query("Where?", method="codex", options={"command": "./agent"}).items


def test_a_wrong_mode_is_refused(filled: Memory) -> None:
    with pytest.raises(InvalidInput, match="evidence_mode"):
        ask(filled, evidence_mode="video")


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("python3 scripts/inspect_trajectory.py a --match x | head", "helper"),
        ("rg -l Coupon trajectories", "raw"),
        ("cd trajectories/a && jq .goal trajectory.json", "raw"),
        ("cat index.json trajectories/a/trajectory.json", "raw"),
        ("rg Coupon trajectories/TRAJECTORY_SUMMARY_FULL.md", "manifest"),
        ("head trajectories/*.md", "manifest"),
        ("cat INSTRUCTION.md scripts/inspect_trajectory.py", "other"),
        (f"echo 'two trajectories agree' > {OUTPUT}", "other"),
    ],
)
def test_commands_are_told_apart(command: str, kind: str) -> None:
    assert kind_of(command) == kind
