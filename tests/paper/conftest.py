from collections.abc import Iterator
from pathlib import Path

import pytest

from sitelore import Memory
from tests.chat_server import ChatServer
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
def controller(chat_server: ChatServer) -> ChatServer:
    chat_server.default = competent
    return chat_server
