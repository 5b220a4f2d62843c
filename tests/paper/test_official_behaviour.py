"""Where the methods follow the official code in a detail, and the paper's ablations of slices."""

import json
from pathlib import Path

import pytest

from sitelore.methods.paper.coding.trace import use_of
from sitelore.models.text import text_tokens
from tests.chat_server import Say
from tests.commands import PATIENCE, sitelore
from tests.paper.agents import OUTPUT, agent, writes
from tests.paper.controller import asked, competent
from tests.paper.test_rag import walk
from tests.runs import png, run

pytestmark = pytest.mark.usefixtures("embedder")

R = ("--method=agentrunbook-r",)
EVENTS = (*R, "--option=slices=false", "--option=notes=false", "--id=long", "--json")
PAPER = ("--preset=paper",)  # the file of the fixture `embedder` overrides its embedder
WORDS = ["Ant", "Bee", "Cat", "Dog", "Eel"]


def embedded(embedder, *flags):
    embedder.requests.clear()
    warnings = sitelore("reindex", "--method=rag-slices", *flags).err
    return embedder.texts[0], warnings


@pytest.fixture
def wordy(memory):
    memory.insert({"id": "wordy", "states": [{"text": "red fox " * 4900}]})


def test_a_text_is_cut_at_4096_of_the_embedders_tokens(wordy, embedder):
    vocabulary = {word: n for n, word in enumerate(["?", "State", "0", "red", "fox"])}
    model = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"}
    described = {"version": "1.0", "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model}
    for folder in ("mine", "cache/sitelore/embedder-tokenizers/Qwen/Tiny"):
        Path(folder).mkdir(parents=True)
        Path(folder, "tokenizer.json").write_text(json.dumps(described))
    embedded(embedder)
    for flag in ("--model-option=embedder.tokenizer=mine", "--embedder-model=openai:Qwen/Tiny"):
        text, warnings = embedded(embedder, flag)
        assert text.split() == ["State", "0", *["red", "fox"] * 2047]
        assert "estimate" not in warnings
    gone = "--model-option=embedder.tokenizer=gone"
    assert "tokenizer gone" in sitelore("reindex", "--method=rag-slices", gone, status=1).err


@pytest.mark.parametrize(("model", "tokens"), [("Qwen3-Embedding", 5000), ("bag", 4096)])
def test_with_no_tokenizer_the_cut_is_estimated(wordy, embedder, model, tokens):
    text, warnings = embedded(embedder, f"--embedder-model=openai:{model}")
    assert tokens - 20 < text_tokens(text) <= tokens
    assert "embedder.tokenizer=" in warnings


def test_the_instruction_can_be_given(filled, embedder):
    flags = ("--method=rag-slices", "--option=instruction=Find it")
    sitelore("reindex", "--method=rag-slices")
    sitelore("query", "Coupon", *flags)
    assert embedder.texts[-1] == "Instruct: Find it\nQuery:Coupon"
    sitelore("query", "Coupon", *flags, "--option=instruct=false")
    assert embedder.texts[-1] == "Coupon"
    sitelore("query", "Coupon", "--method=rag-slices", *PAPER)
    assert embedder.texts[-1].startswith("Instruct: ")


def test_thinking_can_stop_for_the_queries_alone(filled, controller):
    sitelore("reindex", *R)
    controller.requests.clear()
    flags = (*R, "--option=query_thinking=false", "--option=rerank=true")
    assert sitelore("reindex", *flags, "--json").json["usage"]["calls"] == 0
    sitelore("query", "Coupon", *flags)
    [queries], reranks = asked(controller, "queries"), asked(controller, "rerank")
    assert queries["chat_template_kwargs"] == {"enable_thinking": False}
    assert reranks and not any("chat_template_kwargs" in each for each in reranks)


def instructions(memory, method):
    command = agent(writes("Path('INSTRUCTION.md').read_text()"))
    pack = memory.query("Where?", method=method, options={"command": command})
    return " ".join(str(pack).split())


def test_plain_codex_gets_the_official_demands_and_no_account_of_the_files(filled):
    told = instructions(filled, "codex")
    demands = ("must explore", "must look at", "Do not answer", "even if you found nothing")
    assert all(each in told for each in demands)
    assert not any(each in told for each in ("trajectory.json", "thoughts", "index.json"))
    assert "`trajectories/ID/trajectory.json` has" in instructions(filled, "agentrunbook-c")


@pytest.mark.parametrize(
    ("flags", "is_told"), [((), True), (PAPER, False), ((*PAPER, "--option=feedback=true"), True)]
)
def test_the_papers_attempts_are_identical(filled, flags, is_told):
    command = agent(f"if 'attempt_002' in os.getcwd(): {writes('sys.argv[1]')}")
    pack = sitelore("query", "Where?", "--method=codex", f"--option=command={command}", *flags).out
    assert "INSTRUCTION.md" in pack
    assert ("An earlier attempt failed" in pack) == is_told


@pytest.fixture
def long(memory):
    record = run("long")
    record["states"][0]["accessibility_tree"] += "\n\tStaticText 'row'" * 2000
    memory.insert(record)


HASTY = ("--model-option=retries=0", "--model-option=timeout=1")
SLOW, BROKEN, REFUSED = Say("{}", delay=PATIENCE), Say(status=500), Say("too long", status=400)


@pytest.mark.falls_back
@pytest.mark.parametrize("failure", [SLOW, BROKEN], ids=["timeout", "500"])
def test_a_failed_event_is_tried_with_cut_pages(long, controller, failure):
    controller.default = lambda seen: competent(seen) if "[...]" in seen.text else failure
    assert sitelore("reindex", *EVENTS, *HASTY).json["fallbacks"] == {"events_from_cut_pages": 1}


@pytest.mark.falls_back
@pytest.mark.parametrize("failure", [SLOW, REFUSED], ids=["timeout", "400"])
def test_under_the_preset_the_template_then_stands_in(long, controller, failure):
    controller.default = failure
    sitelore("reindex", *EVENTS, *HASTY, status=1)
    built = sitelore("reindex", *EVENTS, *HASTY, *PAPER).json
    assert built["fallbacks"] == {"events_after_errors": 1}


def test_an_outage_never_fills_the_index_with_templates(long, controller):
    controller.default = Say(status=503)
    assert "503" in sitelore("reindex", *EVENTS, *HASTY, *PAPER, status=1).err


@pytest.mark.parametrize("method", ["rag-slices", "rag-notes", "agentrunbook-r"])
def test_a_slice_can_have_another_radius(memory, embedder, controller, method):
    memory.insert(walk("w", WORDS) | {"goal": "Make an order with Ant"})
    for radius, states in ((0, [1] * 5), (2, [3, 4, 4, 3, 5])):
        embedder.requests.clear()
        sitelore("reindex", f"--method={method}", f"--option=radius={radius}")
        embedded = [text.count("RootWebArea") for text in embedder.texts if "State " in text]
        pack = memory.query("Cat", method=method, options={"radius": radius})
        shown = [item.text.count("RootWebArea") for item in pack.items if item.kind == "slice"]
        assert sorted(embedded) == sorted(shown) == sorted(states)


@pytest.mark.parametrize(
    ("mode", "trees", "seeds"), [("both", 2, [1]), ("axtree", 2, []), ("image", 0, [1, 2])]
)
def test_a_slice_can_be_trees_or_images(filled, mode, trees, seeds):
    sitelore("reindex", "--method=rag-slices")
    options = {"evidence_mode": mode, "top_slices": 1}
    pack = filled.query("Coupon", method="rag-slices", options=options)
    assert str(pack).count("RootWebArea") == trees
    assert [i.screenshot.read_bytes() for i in pack.items if i.screenshot] == list(map(png, seeds))


@pytest.mark.parametrize(
    ("command", "use"),
    [
        ("pwd && ls -la", "setup"),
        ("ls trajectories | head -n 20", "setup"),
        ("rg --files . | sed -n '1,50p'", "setup"),
        ("cat INSTRUCTION.md; sed -n 1,40p question.json", "setup"),
        ("python3 -c \"print(open('question.json').read())\"", "setup"),
        ("python3 scripts/inspect_trajectory.py a --match 'x|y' | head", "guided"),
        ("rg Coupon trajectories/TRAJECTORY_SUMMARY_FULL.md", "guided"),
        ("cat index.json", "guided"),
        ("rg -L Coupon .", "raw"),
        ("head -c 900 trajectories/a/trajectory.json", "raw"),
        ("cd trajectories/a && jq .goal *.json", "raw"),
        ("find -L trajectories -name '*.json' | xargs grep -l Coupon", "raw"),
        ("python3 - <<'PY'\nimport glob\nprint(glob.glob('*/*/*.json'))\nPY", "raw"),
        ("tesseract trajectories/a/screenshots/0000.png -", "visual"),
        ("python3 -c 'from PIL import Image'", "visual"),
        (f"python3 -m json.tool {OUTPUT}", "other"),
        ("jq . answer.json", "other"),
        ("date", "other"),
    ],
)
def test_a_command_has_one_of_the_papers_classes(command, use):
    assert use_of(command) == use
