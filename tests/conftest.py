"""Keeps every test away from the user's store, settings, model cache and network."""

import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sitelore import Memory
from tests.chat_server import chat_server  # noqa: F401
from tests.endpoint import Endpoint
from tests.fallbacks import pytest_runtest_call, watch_for_fallbacks  # noqa: F401
from tests.llama import llama  # noqa: F401

REALSITES = Path(__file__).resolve().parents[2] / "shared/realsites"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    # Each example may share its test's temporary folder.
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    """No heavy test may skip, and CI cannot install realsites: those that need it are left out."""
    if not REALSITES.is_dir():
        out = [i for i in items if i.get_closest_marker("heavy") and "realsites" in i.fixturenames]
        config.hook.pytest_deselected(items=out)
        items[:] = [item for item in items if item not in out]


@pytest.fixture(autouse=True)
def isolated(
    request: pytest.FixtureRequest, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in list(os.environ):
        if name.startswith(("SITELORE_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SITELORE_STORE", str(tmp_path / "store"))
    if not request.node.get_closest_marker("heavy"):
        monkeypatch.setenv("SITELORE_EMBEDDER", "none")
        request.getfixturevalue("offline")


@pytest.fixture
def offline(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """No model is at hand, and none can be downloaded."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    # The client reads the variable once, on import, which may be long past.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture
def store(tmp_path: Path) -> Path:
    """Where `memory` and the command line keep their store."""
    return tmp_path / "store"


@pytest.fixture
def memory(store: Path) -> Iterator[Memory]:
    with Memory(store, embedder="none") as memory:
        yield memory


@pytest.fixture
def endpoint(monkeypatch: pytest.MonkeyPatch) -> Iterator[Endpoint]:
    """Serves the embedder `openai:ANY`, and lets commands use their store's own embedder."""
    with Endpoint() as server:
        monkeypatch.setenv("SITELORE_EMBEDDINGS_URL", server.url)
        monkeypatch.delenv("SITELORE_EMBEDDER", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def chromium() -> str:
    """The browser's path, for heavy tests."""
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    return found or pytest.fail("Chromium is not installed; run .ci/parts/chromium.sh")


@pytest.fixture(scope="session")
def realsites() -> Path:
    """Real agents' runs, which are not ours to ship."""
    if not REALSITES.is_dir():
        pytest.skip(f"{REALSITES} is absent")
    return REALSITES
