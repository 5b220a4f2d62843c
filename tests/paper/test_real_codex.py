"""The real Codex CLI and its real sandbox, with a scripted model."""

import json
import shlex
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from sitelore import Memory, Pack
from sitelore.errors import ModelUnavailable
from tests.paper.agents import OUTPUT, output, running_with, span, wait_for_the_end_of
from tests.paper.responses_server import INPUT_TOKENS, OUTPUT_TOKENS, Call, ResponsesServer, shell
from tests.runs import png

pytestmark = pytest.mark.heavy

CODEX = Path(__file__).resolve().parents[2] / ".tools/codex/node_modules/.bin/codex"
KEY = "sk-made-up-for-tests"
NO_RETRIES = " ".join(
    f"-c model_providers.sitelore.{kind}_max_retries=0" for kind in ("request", "stream")
)


@pytest.fixture
def model(monkeypatch: pytest.MonkeyPatch) -> Iterator[ResponsesServer]:
    assert CODEX.exists(), "Codex is not installed; run .ci/parts/codex.sh"
    with ResponsesServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


def ask(memory: Memory, method: str = "agentrunbook-c", **options: Any) -> Pack:
    options = {"codex": str(CODEX), "args": NO_RETRIES} | options
    return memory.query("What does saving show?", method=method, options=options)


def hands_over(*spans: dict[str, Any]) -> Call:
    return shell(f"echo {shlex.quote(output(*spans))} > {OUTPUT}")


def test_the_agent_explores_and_hands_over_evidence(filled: Memory, model: ResponsesServer) -> None:
    model.script += [
        shell("cat INSTRUCTION.md question.json"),
        shell("cat trajectories/TRAJECTORY_SUMMARY_CONCISE.md"),
        shell("python3 scripts/inspect_trajectory.py a --match saved"),
        shell("rg -l Warranty trajectories/*/trajectory.json"),
        Call("view_image", {"path": "trajectories/a/screenshots/0001.png"}),
        hands_over(span("a", 1, 1)),
    ]
    pack = ask(filled, traces="traces")
    instructions, summary, matches, search, image, _ = model.results
    assert "How to work" in instructions and "What does saving show?" in instructions
    assert "Make an order with Giftwrap" in summary
    assert "[5] alert 'Coupon was saved'" in matches
    assert "trajectories/b/trajectory.json" in search and "data:image/png" in image

    assert [item.kind for item in pack.items] == ["analysis", "run", "state"]
    assert pack.items[-1].screenshot.read_bytes() == png(2)
    assert pack.details["commands"] == {"raw": 1, "helper": 1, "manifest": 1, "other": 2}
    assert pack.details["tool_use"] == ["setup", "guided", "guided", "raw", "visual", "other"]
    usage = pack.usage.calls, pack.usage.input_tokens, pack.usage.output_tokens
    assert usage == (7, 7 * INPUT_TOKENS, 7 * OUTPUT_TOKENS)
    first = model.requests[0]
    assert (first["model"], model.keys) == ("gpt-5.4-mini", {f"Bearer {KEY}"})
    assert first["reasoning"]["effort"] == "xhigh"
    [log] = Path("traces").glob("*/attempt_001/stdout.log")
    assert "turn.completed" in log.read_text()


def test_the_sandbox_confines_the_agent(
    filled: Memory, model: ResponsesServer, tmp_path: Path, store: Path
) -> None:
    (tmp_path / "answers.txt").write_text("the gold answer")
    connect = f"import socket; socket.create_connection(('127.0.0.1', {model.server_port}))"
    probes = {
        "reads a run": "cat trajectories/a/trajectory.json",
        "writes in its folder": "touch notes.txt $TMPDIR/notes.txt",
        "reads the answers": f"cat {tmp_path}/answers.txt",
        "sees the store": f"ls {store}",
        "changes a run": "chmod u+w trajectories/a/trajectory.json",
        "changes a screenshot": "touch trajectories/a/screenshots/0000.png",
        "adds a run": "mkdir trajectories/new",
        "writes elsewhere": f"touch {tmp_path}/planted",
        "has the key": f"env | grep {KEY}",
        "connects": f"python3 -c {shlex.quote(connect)}",
    }
    tries = (f"({probe}) >/dev/null 2>&1 && echo 'CAN {name}'" for name, probe in probes.items())
    model.script += [
        shell("; ".join([*tries, "true"])),
        Call("view_image", {"path": str(tmp_path / "1.png")}),
        shell("touch trajectories/new"),
        hands_over(),
    ]
    pack = ask(filled)
    found, image, *_ = model.results
    assert [name for name in probes if f"CAN {name}" in found] == list(probes)[:2]
    assert "data:image" not in image and not (tmp_path / "planted").exists()
    # Codex's events leave out a command that its sandbox stopped. The trace does not.
    assert pack.details["attempts"][0]["commands"][1]["command"] == "touch trajectories/new"


def test_without_the_sandbox_the_agent_reads_anything(
    filled: Memory, model: ResponsesServer, tmp_path: Path
) -> None:
    (tmp_path / "answers.txt").write_text("the gold answer")
    model.script += [shell(f"cat {tmp_path}/answers.txt; env"), hands_over()]
    ask(filled, "codex", sandbox=False)
    assert "the gold answer" in model.results[0] and KEY not in model.results[0]


def test_bad_spans_and_a_429_are_retried(filled: Memory, model: ResponsesServer) -> None:
    model.script += [hands_over(span("a", 0, 20)), "Done.", 429, hands_over(span("b", 0, 1))]
    pack = ask(filled, "codex")
    statuses = [attempt["status"] for attempt in pack.details["attempts"]]
    assert statuses == ["invalid_payload", "unavailable", "finished"]
    assert "the spans held 21 states" in json.dumps(model.requests[-1]["input"])
    assert pack.usage.calls == 4 and [str(c) for c in pack.items[0].citations] == ["b:0", "b:1"]


@pytest.mark.parametrize(
    ("status", "remedy"),
    [(401, "set it in OPENAI_API_KEY"), (404, "Responses API"), (429, "later")],
)
def test_an_outage_is_an_error(
    filled: Memory, model: ResponsesServer, status: int, remedy: str
) -> None:
    model.default = status
    with pytest.raises(ModelUnavailable, match=remedy) as raised:
        ask(filled, attempts=1, traces="traces")
    assert "\n" not in str(raised.value)
    kept = [path.read_text() for path in Path("traces").glob("*/*/*")]
    assert kept and not any(KEY in text for text in [str(raised.value), *kept])


def test_the_key_goes_only_to_its_own_endpoint(filled: Memory, model: ResponsesServer) -> None:
    with ResponsesServer() as other:
        other.script.append(hands_over())
        ask(filled, base_url=other.url)
    assert other.keys == {None} and not model.requests


@pytest.mark.falls_back
def test_a_timeout_ends_the_agents_commands(
    filled: Memory, model: ResponsesServer, timeout_after: Callable[..., float]
) -> None:
    marker = uuid.uuid4().hex
    sleeper = f"python3 -c 'import time; time.sleep(900)' {marker}"
    model.script += [
        Call("exec_command", {"cmd": sleeper, "yield_time_ms": 500}),
        shell("sleep 900"),
    ]
    timeout = timeout_after(lambda: len(model.requests) > 1 and running_with(marker))
    pack = ask(filled, timeout=timeout, attempts=1)
    [attempt] = pack.details["attempts"]
    assert attempt["timed_out"] and "stopped after" in pack.failure
    assert attempt["commands"][0]["command"] == sleeper and attempt["usage"]["input_tokens"] > 0
    wait_for_the_end_of(marker)
