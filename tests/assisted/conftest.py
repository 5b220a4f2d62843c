import shutil

import pytest

from sitelore import Memory
from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from tests.assisted.tracker import runs


@pytest.fixture(scope="session")
def tracker_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracker")
    with Memory(folder / "store", embedder="none") as memory:
        for run in runs(folder):
            memory.insert(run)
    return folder / "store"


@pytest.fixture
def tracker(tracker_store, store):
    """A memory at `store` that holds the made-up tracker's runs."""
    shutil.copytree(tracker_store, store)
    with Memory(store, embedder="none") as memory:
        yield memory


@pytest.fixture
def explore(tracker, store):
    """Runs a tool, and gives all of its results as one text."""
    engine = Engine(store, create=False)

    def call(tool, where=EVERYTHING, **arguments):
        return "\n".join(map(str, engine.explore(tool, arguments, where)))

    yield call
    engine.close()
