"""Nothing that an agent started outlives its attempt."""

import os
import signal
import sys
import uuid
from collections.abc import Callable
from pathlib import Path

import pytest

from sitelore import Memory
from tests.commands import PATIENCE, SITELORE, started, wait_until
from tests.paper.agents import agent, running_with, wait_for_the_end_of, writes

IN_A_THREAD = """
import sys
from concurrent.futures import ThreadPoolExecutor
from sitelore import Memory
options = {"command": sys.argv[1]}
with Memory("store") as memory, ThreadPoolExecutor() as threads:
    threads.submit(memory.query, "Where?", method="codex", options=options).result()
"""


@pytest.fixture
def marker() -> str:
    return uuid.uuid4().hex


def spawns(marker: str, is_stubborn: bool = False) -> str:
    """A line that starts a long child. It writes the file `ready` once that runs."""
    ignore = "signal.signal(signal.SIGTERM, signal.SIG_IGN); " * is_stubborn
    sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(900)", marker]
    return f"{ignore}subprocess.Popen({sleeper}); Path({str(Path('ready').absolute())!r}).touch()"


@pytest.mark.falls_back
def test_a_timeout_ends_even_a_group_that_ignores_it(
    filled: Memory, marker: str, timeout_after: Callable[..., float]
) -> None:
    options = {"command": agent(spawns(marker, is_stubborn=True), "time.sleep(900)")}
    options |= {"timeout": timeout_after(Path("ready").exists), "attempts": 1}
    pack = filled.query("Where?", method="codex", options=options)
    assert "stopped after" in pack.failure and pack.details["attempts"][0]["timed_out"]
    assert Path("ready").exists()
    wait_for_the_end_of(marker)


def test_children_end_with_an_agent_that_finished(filled: Memory, marker: str) -> None:
    options = {"command": agent(spawns(marker), writes("'Done'"))}
    assert filled.query("Where?", method="codex", options=options).items
    assert not running_with(marker)


@pytest.mark.parametrize("way", ["Ctrl-C", "Ctrl-C with threads", "SIGINT", "SIGKILL"])
def test_the_agent_ends_with_its_caller(
    filled: Memory, marker: str, way: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = agent(spawns(marker), "time.sleep(900)")
    caller = [*SITELORE, "query", "Where?", "--method", "codex", "--option", f"command={command}"]
    caller += ["--option", "traces=traces"]
    if "threads" in way:
        caller = [sys.executable, "-c", IN_A_THREAD, command]

    def heed_interrupts() -> None:  # a test run in the background inherits their being ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with started(*caller, start_new_session=True, preexec_fn=heed_interrupts) as process:
        wait_until(lambda: Path("ready").exists() or process.poll() is not None)
        assert running_with(marker)
        if way.startswith("Ctrl-C"):
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        else:
            process.send_signal(signal.Signals[way])
        process.wait(PATIENCE)
    wait_for_the_end_of(marker)
    if way != "SIGKILL":
        assert not list(tmp_path.glob("sitelore-agent-*"))
    if way in ("Ctrl-C", "SIGINT"):
        [summary] = Path("traces").glob("*/*/summary.json")
        assert process.returncode == 130 and '"interrupted"' in summary.read_text()
