"""A real node behind a proxy that refuses, spoils and loses its replies."""

from collections.abc import Callable
from pathlib import Path

import pytest

from sitelore.errors import StoreError
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from tests.contract.nodes import Node, free_ports
from tests.contract.proxy import (
    Proxy,
    failing_items,
    losing_the_reply,
    refusing,
    without_a_shard,
)
from tests.contract.stores import ON_A_CLUSTER, atlas, counts, entry, finds, ids, put
from tests.runs import many_runs, pictured, run

pytestmark = ON_A_CLUSTER

Open = Callable[..., Engine]
QUESTION = "Which fields has the order form?"


def impatient(url: str) -> str:
    return f"{url}&timeout=1"


def test_writes_that_fail_in_part_are_completed(
    proxied: str, proxy: Proxy, open_engine: Open, tmp_path: Path
) -> None:
    records = [pictured(record, tmp_path, n) for n, record in enumerate(many_runs("r", 4))]
    engine = open_engine(proxied)
    faults = refusing(429), failing_items(429), failing_items(503), losing_the_reply
    roles = ("ledger", "screenshots", "units", "gists", "runs")
    rules = [proxy.spoil(f".{role}/_bulk", fault, times=1) for role in roles for fault in faults]

    assert put(engine, records) == ["added"] * 4
    assert all(rule.used for rule in rules)
    put(calm := open_engine(tmp_path / "calm"), records)
    assert (atlas(engine), counts(engine)) == (atlas(calm), counts(calm))
    assert engine.check() == []


def test_a_write_whose_reply_is_lost_counts_once(
    proxied: str, proxy: Proxy, open_engine: Open
) -> None:
    engine = open_engine(proxied)
    empty = counts(engine)
    for word, verdict in (("Coupon", "added"), ("Zebra", "replaced")):
        proxy.spoil(".runs/_bulk", losing_the_reply, times=1)
        assert put(engine, [run("a", word)], replace=True) == [verdict]
    assert not finds(engine, "Coupon")
    proxy.spoil(".runs/_bulk", losing_the_reply, times=1)
    assert engine.forget(Filter.of("a"), dry_run=False) == ["a"]
    assert all(rule.used for rule in proxy.rules)
    assert counts(engine) == empty


def test_a_run_that_cannot_be_written_whole_is_not_seen_at_all(
    proxied: str, proxy: Proxy, open_engine: Open, tmp_path: Path
) -> None:
    put(engine := open_engine(proxied), [run("old")])
    before = atlas(engine), counts(engine)
    record = pictured(run("new", "Zebra"), tmp_path, 1)
    for role in ("screenshots", "units", "gists", "runs"):
        proxy.spoil(f".{role}/_bulk", failing_items(400, "mapper_parsing_exception"), times=1)
        with pytest.raises(StoreError, match="mapper_parsing_exception"):
            put(engine, [record])
        assert ids(engine) == ["old"] and not finds(engine, "Zebra")
        assert atlas(engine) == before[0]
        assert engine.backend.screenshot_named(entry(record).run.screenshots[0]) is None

    assert counts(engine) != before[1]
    assert engine.check() == []
    assert counts(engine) == before[1]
    assert put(engine, [record]) == ["added"]


@pytest.mark.parametrize("counted_as_failed", [True, False])
def test_a_reply_that_lacks_a_shard_is_never_taken_for_whole(
    proxied: str, proxy: Proxy, open_engine: Open, counted_as_failed: bool
) -> None:
    put(engine := open_engine(proxied), many_runs("r", 3))
    whole = engine.query(QUESTION, None, 2000, 0, EVERYTHING).items
    spoilt = without_a_shard(counted_as_failed)
    rules = [proxy.spoil(marker, spoilt, times=2) for marker in ("/_search?", "/_msearch")]
    assert engine.query(QUESTION, None, 2000, 0, EVERYTHING).items == whole != ()
    assert [rule.used for rule in rules] == [2, 2]

    hasty = open_engine(impatient(proxied))
    proxy.spoil("/_search?", spoilt)
    with pytest.raises(StoreError, match="still fails after 1 s"):
        hasty.query(QUESTION, None, 2000, 0, EVERYTHING)


def test_a_read_outlives_its_snapshot_unless_runs_were_removed(
    cluster: str, node: Node, open_engine: Open
) -> None:
    put(engine := open_engine(cluster), many_runs("r", 2))
    with engine.backend.read(EVERYTHING) as haystack:
        runs = list(haystack.runs())
        node.ask("DELETE", "/_search/point_in_time/_all")
        assert list(haystack.runs()) == runs
        engine.forget(Filter.of("r0"), dry_run=False)
        node.ask("DELETE", "/_search/point_in_time/_all")
        with pytest.raises(StoreError, match="repeat"):
            list(haystack.runs())
    assert ids(engine) == ["r1"]
    assert node.ask("GET", "/_search/point_in_time/_all")["pits"] == []


def test_a_node_that_is_down_is_passed_over(cluster: str, node: Node, open_engine: Open) -> None:
    (closed,) = free_ports(1)
    engine = open_engine(cluster.replace(node.address, f"127.0.0.1:{closed},{node.address}"))
    assert put(engine, [run("a")]) == ["added"]


def test_an_outage_during_a_reindex_costs_no_run_its_atlas(
    proxied: str, proxy: Proxy, open_engine: Open
) -> None:
    put(engine := open_engine(proxied), [run("a")])
    before = atlas(engine)
    proxy.spoil(".runs/_mget", refusing(403, "security_exception"), times=1)
    with pytest.raises(StoreError, match="forbids"):
        engine.reindex()
    assert atlas(engine) == before


def test_check_finishes_a_forget_that_failed_midway(
    proxied: str, proxy: Proxy, open_engine: Open
) -> None:
    engine = open_engine(proxied)
    empty = counts(engine)
    put(engine, [run("a", "Zebra")])
    proxy.spoil(".units/_bulk", refusing(403, "cluster_block_exception"), times=2)
    with pytest.raises(StoreError, match="cluster_block_exception"):
        engine.forget(Filter.of("a"), dry_run=False)
    assert ids(engine) == [] and not finds(engine, "Zebra")
    assert "a `forget` is unfinished" in engine.check()[0]
    assert engine.check() == []
    assert counts(engine) == empty
