import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from sitelore import Memory
from tests.chat_server import ChatServer
from tests.commands import wait_until
from tests.endpoint import Endpoint
from tests.paper.controller import competent
from tests.runs import pictured, run


@pytest.fixture
def filled(store: Path, tmp_path: Path) -> Iterator[Memory]:
    """Three runs of two states. The first has screenshots, and the last failed."""
    with Memory(store, embedder="none") as memory:
        memory.insert(pictured(run("a", "Coupon", outcome="success"), tmp_path, 1, 2))
        memory.insert(run("b", "Warranty", outcome="success"))
        memory.insert(run("c", "Giftwrap", outcome="failure"))
        yield memory


@pytest.fixture
def embedder(endpoint: Endpoint, monkeypatch: pytest.MonkeyPatch) -> Endpoint:
    """The embedder's role is played by the scripted endpoint."""
    endpoint.width = 512
    Path("models.toml").write_text('[embedder]\nmodel = "openai:bag"\nretries = 0\n')
    monkeypatch.setenv("SITELORE_MODELS", "models.toml")
    return endpoint


@pytest.fixture
def timeout_after(monkeypatch: pytest.MonkeyPatch) -> Callable[[Callable[[], object]], float]:
    """Gives a short timeout whose clock starts once a condition holds, however slow the machine."""
    seconds, wait = 0.0125, subprocess.Popen.wait

    def arrange(condition: Callable[[], object]) -> float:
        def wait_later(process: subprocess.Popen[bytes], timeout: float | None = None) -> int:
            if timeout == seconds:
                wait_until(lambda: condition() or process.poll() is not None)
            return wait(process, timeout)

        monkeypatch.setattr(subprocess.Popen, "wait", wait_later)
        return seconds

    return arrange


@pytest.fixture
def controller(chat_server: ChatServer) -> ChatServer:
    chat_server.default = competent
    return chat_server
