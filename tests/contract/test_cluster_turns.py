"""Writers and sweepers that meet at the worst moment, or die, on a real node."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sitelore.filters import Filter
from sitelore.memory.engine import Engine
from sitelore.store.opensearch import parts
from tests.commands import SITELORE, started, wait_until
from tests.contract.nodes import Node
from tests.contract.proxy import Forward, Proxy, Reply, Request, running_proxy
from tests.contract.stores import ON_A_CLUSTER, counts, entry, finds, ids, put
from tests.runs import pictured, png, run, write_lines

pytestmark = ON_A_CLUSTER

Open = Callable[..., Engine]


@pytest.mark.parametrize("first", ["writer", "forgetter"])
def test_a_forget_takes_nothing_from_an_insert_that_it_meets(
    cluster: str, proxied: str, proxy: Proxy, node: Node, open_engine: Open, first: str
) -> None:
    """The first is held just before its decisive write, until the second ends or is waiting."""
    old, new = (pictured(run(id), Path(), 1) for id in ("old", "new"))
    put(engine := open_engine(cluster), [old])
    jobs = {
        "writer": lambda own: put(own, [new]),
        "forgetter": lambda own: own.backend.forget(Filter.of("old")),
    }
    first_job, (second_job,) = jobs.pop(first), jobs.values()

    with running_proxy(node.address) as watched, ThreadPoolExecutor() as pool:
        other = open_engine(cluster.replace(node.address, watched.address))
        polls = watched.spoil(".ledger/_refresh", lambda request, forward: forward(request))
        followers = []

        def hold(request: Request, forward: Forward) -> Reply:
            followers.append(pool.submit(second_job, other))
            wait_until(lambda: followers[0].done() or polls.used > 5)
            return forward(request)

        proxy.spoil(".runs/_bulk" if first == "writer" else ".units/_bulk", hold, times=1)
        first_job(open_engine(proxied))
        followers[0].result()
    assert ids(engine) == ["new"]
    assert engine.check() == []


def test_what_a_killed_writer_left_is_unseen_and_then_swept(
    cluster: str, proxied: str, proxy: Proxy, open_engine: Open, monkeypatch: pytest.MonkeyPatch
) -> None:
    engine = open_engine(cluster)
    empty, is_killed = counts(engine), threading.Event()
    commit = proxy.spoil(".runs/_bulk", lambda request, forward: is_killed.wait() and None)
    file = write_lines("runs.jsonl", [run("a", "Zebra")])
    try:
        with started(*SITELORE, "add", file, "--store", proxied, "--embedder", "none") as writer:
            wait_until(lambda: commit.used or writer.poll() is not None)
    finally:
        is_killed.set()
    assert counts(engine) != empty
    assert ids(engine) == [] and not finds(engine, "Zebra")

    monkeypatch.setattr(parts, "LEASE_SECONDS", 0.5)
    assert engine.check() == []
    assert counts(engine) == empty


def test_a_writer_that_was_taken_for_dead_does_its_work_again(
    cluster: str, proxied: str, proxy: Proxy, open_engine: Open, monkeypatch: pytest.MonkeyPatch
) -> None:
    """It stalls as it commits, and meanwhile all that its run needs is swept."""
    writer, forgetter = open_engine(proxied), open_engine(cluster)
    put(forgetter, [pictured(run("old"), Path(), 1)])
    record = pictured(run("new"), Path(), 1)
    name = entry(record).run.screenshots[0]
    swept = []

    def stall(request: Request, forward: Forward) -> Reply:
        with monkeypatch.context() as patch:
            patch.setattr(parts, "LEASE_SECONDS", 0.5)
            forgetter.forget(Filter.of("old"), dry_run=False)
        swept.append(counts(forgetter))
        return forward(request)

    proxy.spoil(".runs/_bulk", stall, times=1)
    assert put(writer, [record]) == ["added"]
    assert not any(swept[0].values())
    assert finds(writer, "Coupon")
    assert writer.backend.screenshot_named(name).read_bytes() == png(1)
    assert writer.check() == []


def test_a_forgetter_that_was_taken_for_dead_still_leaves_nothing(
    cluster: str, proxied: str, proxy: Proxy, open_engine: Open, monkeypatch: pytest.MonkeyPatch
) -> None:
    """It stalls as it deletes, and meanwhile a sweep finds the run's units still in use."""
    forgetter, other = open_engine(proxied), open_engine(cluster)
    put(forgetter, [run("a")])

    def stall(request: Request, forward: Forward) -> Reply:
        with monkeypatch.context() as patch:
            patch.setattr(parts, "LEASE_SECONDS", 0.5)
            other.check()
        return forward(request)

    stalled = proxy.spoil(".runs/_bulk", stall, times=1)
    assert forgetter.forget(Filter.of("a"), dry_run=False) == ["a"]
    assert stalled.used and not any(counts(other).values())
