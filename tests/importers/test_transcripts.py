"""Transcripts of Claude Code and Codex: those of the real programs, and small ones."""

import json
import os
import shutil
from pathlib import Path

import pytest
import zstandard

from sitelore.formats.files import read_paths
from sitelore.formats.uploads import read_uploads
from sitelore.page.read import read_page
from tests.commands import sitelore
from tests.importers.traces import CASES, FIXTURES, exported, problem_with, read_one, steps_of

CART = '- main [ref=e1]:\n  - textbox "Password" [ref=e2]\n  - button "Pay" [ref=e3]'
SHOWN = (
    f"### Page\n- Page URL: http://a/\n- Page Title: Your cart\n### Snapshot\n```yaml\n{CART}\n```"
)
LINKED = "### Page\n- Page URL: http://a/\n### Snapshot\n- [Snapshot](out/cart.yml)"
ROLLOUT = CASES / "03-codex-rollout.jsonl"


def transcript(*turns, path="log.jsonl", **fields):
    """A turn is a request, or a tool with its arguments and its result."""
    messages = []
    for number, turn in enumerate(turns):
        if isinstance(turn, str):
            messages.append(("user", turn))
            continue
        call = {"type": "tool_use", "id": number, "name": turn[0], "input": turn[1]}
        result = {"type": "tool_result", "tool_use_id": number, "content": turn[2]}
        messages += ("assistant", [call]), ("user", [result])
    lines = (
        {"type": who, "sessionId": "s", "uuid": at, "message": {"content": content}} | fields
        for at, (who, content) in enumerate(messages)
    )
    Path(path).write_text("\n".join(map(json.dumps, lines)))
    return Path(path)


def use(tool, result=SHOWN, **arguments):
    return f"mcp__web__browser_{tool}", arguments, result


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_real_agents_give_the_same_run(agent):
    run = read_one(FIXTURES / f"transcript-{agent}").trajectory
    assert run.goal.startswith("Sign in as dana with the password REDACTED")
    assert steps_of(run) == [
        'fill textbox "Username" with "dana"; fill textbox "Password" with "REDACTED"; '
        'click button "Sign in"',
        'click link "New ticket"',
        "click an element that the snapshot lacks",
        'click button "Create"',
        'reply "The ticket was refused, since it has no subject."',
    ]
    assert run.states[3].error.startswith("Error: Ref e999 not found")
    assert "Subject cannot be blank" in run.states[4].text


@pytest.mark.parametrize("case", ["01", "03", "04"])
def test_only_the_request_and_the_browsing_are_kept_and_each_step_once(case):
    (path,) = CASES.glob(f"{case}-*")
    run = read_one(path).trajectory
    assert run.goal == "Reserve a kiln firing for as many shelves as the studio allows."
    assert f"{run.time:%Y-%m-%d}" == {"01": "2026-03-04", "03": "2026-05-06"}.get(
        case, "2026-11-06"
    )
    assert [state.action.count("click(") for state in run.states[1:]] == [1, 0, 1, 1, 0]
    assert "Shelf count must be 6 or fewer" in run.states[1].text
    assert (steps_of(run)[1], run.states[2].error) == ('fill textbox "Shelf count" with "6"', None)
    assert "Ref e80 not found" in run.states[3].error
    assert "Firing KF-208 reserved" in run.states[4].text
    assert steps_of(run)[-1].startswith('reply "Firing KF-208 is reserved for 6 shelves')
    assert not any(word in exported(path) for word in ("Gl4ze", "blue urn", "Nine shelves"))


def test_chrome_devtools_is_followed_too():
    run = read_one(CASES / "02-claude-code-devtools.jsonl").trajectory
    step = 'fill textbox "What did you lose?" with "oboe"; click button "Look it up"'
    assert steps_of(run)[0] == step
    assert run.states[1].url == "https://trams.example.test/lost?q=oboe"


def test_a_rollout_without_its_events_or_compressed_is_the_same_run():
    run = read_one(ROLLOUT).trajectory
    lines = ROLLOUT.read_text().splitlines()
    Path("old.jsonl").write_text("\n".join(line for line in lines if "event_msg" not in line))
    assert read_one("old.jsonl").trajectory == run
    Path("archived").mkdir()
    Path("archived/rollout.jsonl.zst").write_bytes(zstandard.compress(ROLLOUT.read_bytes()))
    assert read_one("archived").trajectory == run


def test_each_request_that_browsed_is_a_run_and_a_password_is_masked_in_all():
    path = transcript(
        "Sign in",
        use("navigate", url="http://a/"),
        "<command-name>/model</command-name>",
        "Yes, go ahead.",
        use("type", "", ref="e2", text="Otter-5-gale"),
        "Rename the module",
        ("mcp__files__click", {"path": "a.py"}, "done"),
        "Pay, with Otter-5-gale if it asks",
        use("click", ref="e3"),
    )
    runs = [source.trajectory for source in read_paths([path])]
    assert [(run.goal, steps_of(run)) for run in runs] == [
        ("Sign in", ['fill textbox "Password" with "REDACTED"']),
        ("Pay, with REDACTED if it asks", ['click button "Pay"']),
    ]
    assert runs[0].id != runs[1].id


def test_a_result_too_large_for_the_model_is_read_from_its_file():
    told = "Error: result (99 characters) exceeds maximum allowed tokens. Output has been saved to "
    path = transcript(
        "Look", use("navigate", f"{told}/gone/tool-results/big.txt.", url="http://a/")
    )
    assert "put those beside it" in problem_with(path)
    Path("log/tool-results").mkdir(parents=True)
    Path("log/tool-results/big.txt").write_text(json.dumps([{"type": "text", "text": SHOWN}]))
    (state,) = read_one(".").trajectory.states
    assert read_page(state.text).title == "Your cart"


def test_snapshots_are_sought_where_the_agent_worked_but_not_for_an_upload(tmp_path):
    saved = tmp_path / "project/out/cart.yml"
    saved.parent.mkdir(parents=True)
    saved.write_text(CART)
    os.utime(saved, (1_780_000_000, 1_780_000_000))
    fields = {"cwd": str(tmp_path / "project"), "timestamp": 1_780_000_001}
    path = transcript("Look", use("snapshot", LINKED), **fields)
    assert read_one(path).trajectory.states[0].text == CART
    (problem,) = read_uploads([("log.jsonl", path.read_bytes())])
    assert "no browser call in the transcript has its page" in problem.cause
    saved.touch()  # written over by a later call
    assert "has its page" in problem_with(path)


def test_a_folder_of_transcripts_says_which_had_no_browsing():
    Path("projects").mkdir()
    shutil.copy(ROLLOUT, "projects")
    for name in "ab":
        path = transcript("Fix it", ("Bash", {}, "ok"), path=f"projects/{name}.jsonl")
    said = sitelore("add", "projects")
    assert said.out == "Added 1 run.\n"
    assert "projects/a.jsonl and 1 other file: passed over: the transcript has no call" in said.err
    assert "nothing to add" in problem_with(path)


def test_a_damaged_line_is_reported_and_the_rest_is_read():
    path = transcript("Look", use("snapshot"))
    path.write_text(path.read_text() + '\n{"type": "assistant", "mess')
    assert any("damaged" in gap for gap in read_one(path).gaps)
