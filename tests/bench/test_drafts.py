"""The aids for writing questions."""

import json
from pathlib import Path

import pytest

from tests.bench.test_build import labelled
from tests.chat_server import Say
from tests.commands import sitelore
from tests.paper.agents import agent
from tests.runs import pictured, png, run, write_lines

ROUTE = 'Go to Sales > "Tom\'s orders" and press New.'
GOAL = f"1. {ROUTE}\n2. Order 3 lamps for Ada."
INPUTS = ("in/questions.jsonl", "in/runs.jsonl")


@pytest.fixture(autouse=True)
def inputs():
    Path("in").mkdir()
    runs = [pictured(run(key, outcome="failure"), Path("in"), 1, 2) for key in "ab"]
    write_lines("in/runs.jsonl", [*runs, run("blind")])
    Path("in/shown.png").write_bytes(png(3))


def draft(command, *arguments, status=0):
    return sitelore("bench", command, *arguments, "--out=new.jsonl", "--json", status=status)


def written():
    return {row["id"]: row for row in map(json.loads, Path("new.jsonl").read_text().splitlines())}


@pytest.fixture
def directed():
    record = pictured(run("a", goal=GOAL, metadata={"original_goal": GOAL}), Path("in"), 1)
    record["states"][0]["accessibility_tree"] += f"\n\tStaticText {GOAL!r}\n\tlink 'Sales'"
    write_lines("in/runs.jsonl", [record, run("same", goal=GOAL)])


def test_a_route_leaves_the_goal_and_its_copies(directed, chat_server):
    chat_server.default = {"edits": [{"old": ROUTE, "new": "Start an order."}], "values": ["Ada"]}
    assert draft("goals", "in/runs.jsonl").json["drafted"] == 2
    record, goal = written()["a"], "1. Start an order.\n2. Order 3 lamps for Ada."
    assert record["goal"] == record["metadata"]["original_goal"] == goal
    assert record["states"][0]["accessibility_tree"].endswith(f"{goal!r}\n\tlink 'Sales'")
    assert "exists" in draft("goals", "in/runs.jsonl", status=1).err
    Path("new.jsonl").unlink()
    draft("goals", "in/runs.jsonl")
    assert len(chat_server.requests) == 1
    assert Path(written()["a"]["states"][0]["screenshot"]).read_bytes() == png(1)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"edits": [{"old": "Order 3 lamps", "new": "Order lamps"}]}, "'3' would be lost"),
        ({"edits": [{"old": " for Ada"}], "values": ["Ada"]}, "'Ada' would be lost"),
        ({"edits": [{"old": "Open the menu."}]}, "not in the goal"),
        ({"edits": [{"old": GOAL}]}, "nothing would be left"),
        ("I cannot.", "unusable"),
    ],
)
def test_an_edit_that_would_do_harm_is_not_made(directed, chat_server, reply, reason):
    chat_server.default = reply
    assert reason in draft("goals", "in/runs.jsonl").json["left"]["a"]
    assert written()["a"]["goal"] == GOAL


def test_wrong_answers_become_distractors(chat_server):
    asked = "Which field is last? (open)\n\nPut one short phrase in \\boxed{}."
    questions = [labelled("open", sources=["a/0"], question=asked, image="shown.png")]
    questions += [labelled("easy", sources=["a/0"]), labelled("yes", sources=["a"], answer="true")]
    write_lines("in/questions.jsonl", questions)
    guesses = ["Notes", "Gift", "gift.", "Coupon", "UNKNOWN", "Tax"]

    def guess(request):
        return (
            f"\\boxed{{{guesses[int(request['model'])] if '(open)' in request.text else 'Coupon'}}}"
        )

    chat_server.default = guess
    models = [f"--filter-model={n}" for n in range(6)]
    assert list(draft("distractors", INPUTS[0], *models, "--most=2").json["left"]) == ["easy"]
    row = written()["open"]
    stem, options, _ = row["question"].split("\n\n")
    options = dict(line.split(". ") for line in options.splitlines())
    assert (stem, options[row["answer"]]) == ("Which field is last? (open)", "Coupon")
    assert sorted(options.values()) == ["Coupon", "Gift", "Notes"]
    assert written()["yes"]["answer"] == "true" and len(chat_server.requests) == 12
    built = sitelore("bench", "build", "new.jsonl", INPUTS[1], "--out=data", "--no-filter")
    assert "marked for review, such as open" in built.err
    assert "twice or more" in draft("distractors", INPUTS[0], status=1).err


def twin(assumed):
    return {"question": f"What is in {assumed}?", "assumed": assumed, "answer": "There is none."}


def test_a_twin_is_anchored_and_checked_against_the_pages(chat_server):
    questions = [labelled(key, sources=["a/0"]) for key in ("sound", "shaky")]
    write_lines("in/questions.jsonl", [*questions, labelled("unplaced", bearers=[["b"]])])
    chat_server.script(Say(status=400))
    chat_server.default = lambda seen: twin("Gift wrap" if "(sound)" in seen.text else "Search")
    draft("twins", *INPUTS, status=1)
    outcome = draft("twins", *INPUTS).json
    assert "textbox 'Coupon'" in chat_server.requests[-1].text and len(chat_server.requests) == 3
    assert list(outcome["left"]) == ["unplaced"]
    assert len(outcome["review"]["sound-abs"]) == 1
    assert "'Search', stands on the page a/1" in outcome["review"]["shaky-abs"][1]
    row = written()["sound-abs"]
    assert (row["anchor"], row["question_type"]) == ("sound", "procedure-abs")
    sitelore("bench", "build", "new.jsonl", INPUTS[1], "--out=data", "--no-filter")
    sitelore("bench", "validate", "data")
    again = sitelore("bench", "twins", "new.jsonl", INPUTS[1], "--out=more.jsonl")
    assert "0 new twins" in again.out


def test_a_twin_needs_its_sources(chat_server):
    write_lines("in/questions.jsonl", [labelled("q", sources=["a/9"])])
    assert "names a/9" in draft("twins", *INPUTS, status=1).err


def bearer(key, *states, doubt=""):
    return {"trajectory_id": key, "states": states, "doubt": doubt}


HOPS = {
    "two": [[bearer("a", 0), bearer("b", 0, doubt="It is cut off.")], [bearer("b", 1)]],
    "change": [[bearer("a", 1), bearer("b", 0, 1), bearer("gone", 0, 1), bearer("a", 1, 2)]],
    "unseen": [[bearer("a", 0)], [bearer("blind", 0)]],
}


def test_an_agent_proposes_bearers_in_batches_and_doubts_go_to_a_person(tmp_path):
    questions = [labelled("two", image="shown.png"), labelled("unseen"), labelled("skipped")]
    questions += [labelled("change", question_type="dynamic-environment")]
    write_lines("in/questions.jsonl", [*questions, labelled("done", bearers=[["a"]])])
    command = agent(
        f"hops = {HOPS!r}",
        "asked = json.loads(Path('questions.json').read_text())",
        "assert all(Path(q.get('image', '.')).exists() and q['answer'] for q in asked)",
        "assert Path('trajectories/b/screenshots/0001.png').exists()",
        f"print(*(q['id'] for q in asked), file=open({str(tmp_path / 'batches')!r}, 'a'))",
        "ids = [q['id'] for q in asked if q['id'] in hops]",
        "found = [dict(id=i, hops=[dict(fact='it', bearers=b) for b in hops[i]]) for i in ids]",
        "Path('bearers.json').write_text(json.dumps(dict(questions=found)))",
    )
    flags = (*INPUTS, "--batch=3", f"--option=command={command}")
    outcome = draft("bearers", *flags).json
    assert (outcome["drafted"], list(outcome["left"])) == (2, ["skipped"])
    rows = written()
    assert (rows["two"]["bearers"], rows["two"]["sources"]) == ([["a"], ["b"]], ["a/0", "b/1"])
    assert rows["two"]["review"] == ["Does b, in states [0], show 'it'? It is cut off."]
    assert rows["change"]["bearers"] == [["b"]] and len(rows["change"]["review"]) == 3
    assert "bearers" not in rows["unseen"] and "no screenshot" in rows["unseen"]["review"][0]
    Path("new.jsonl").unlink()
    draft("bearers", *flags, "--no-screenshots")
    assert written()["unseen"]["bearers"] == [["a"], ["blind"]]
    assert Path("batches").read_text().splitlines() == ["two unseen skipped", "change", "skipped"]
