"""Gives each test of the contract a new store of each kind."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from sitelore.memory.engine import Engine
from tests.contract.nodes import Node, running_nodes
from tests.contract.proxy import Proxy, running_proxy
from tests.contract.stores import ON_A_CLUSTER

# The optimising compiler costs a short-lived node more than it saves.
_JAVA = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"


@pytest.fixture(autouse=True)
def without_a_model(isolated: None, offline: None) -> None:
    """Even the heavy tests here need none."""


@pytest.fixture(scope="session")
def node() -> Iterator[Node]:
    with running_nodes(1, _JAVA) as (only,):
        yield only


@pytest.fixture
def name(node: Node) -> Iterator[str]:
    """For a store in the cluster. Others may be named by adding to it."""
    name = f"t{uuid.uuid4().hex[:8]}"
    yield name
    node.ask("DELETE", f"/{name}*")


@pytest.fixture
def cluster(node: Node, name: str) -> str:
    # Expunging waits half a minute for the engine, so it has a test of its own.
    return f"opensearch://{node.address}/{name}?shards=2&expunge=off&timeout=20"


@pytest.fixture
def proxy(node: Node) -> Iterator[Proxy]:
    with running_proxy(node.address) as proxy:
        yield proxy


@pytest.fixture
def proxied(cluster: str, node: Node, proxy: Proxy) -> str:
    """The same store as `cluster`."""
    return cluster.replace(node.address, proxy.address)


@pytest.fixture(params=["embedded", pytest.param("opensearch", marks=ON_A_CLUSTER)])
def location(request: pytest.FixtureRequest, store: Path) -> str:
    return str(store) if request.param == "embedded" else request.getfixturevalue("cluster")


@pytest.fixture
def open_engine() -> Iterator[Callable[..., Engine]]:
    with ExitStack() as stack:
        yield lambda location, embedder="none": stack.enter_context(
            closing(Engine(location, create=True, embedder=embedder))
        )


@pytest.fixture
def engine(location: str, open_engine: Callable[..., Engine]) -> Engine:
    return open_engine(location)
