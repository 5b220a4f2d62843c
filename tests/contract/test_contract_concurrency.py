"""Writers, forgetters and readers at once, each with its own connection to the store."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sitelore.atlas.facts import WORDED
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from tests.contract.stores import atlas, counts, entry, ids, put
from tests.runs import many_runs, pictured, run

Open = Callable[..., Engine]


def at_once(*jobs: Callable[[], Any]) -> list[Any]:
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [done.result() for done in [pool.submit(job) for job in jobs]]


def test_writers_lose_none_of_each_others_sightings(
    location: str, open_engine: Open, tmp_path: Path
) -> None:
    shares = [many_runs(prefix, 4) for prefix in "abcd"]

    def write(records: list[dict[str, Any]]) -> str:
        engine = open_engine(location)  # they race to make the store, too
        for record in records:
            put(engine, [record])
        return put(engine, [run("contested", records[0]["id"])])[0]

    verdicts = at_once(*(partial(write, share) for share in shares))
    assert sorted(verdicts) == ["added", "refused", "refused", "refused"]

    winner = run("contested", shares[verdicts.index("added")][0]["id"])
    put(alone := open_engine(tmp_path / "alone"), [winner, *(r for s in shares for r in s)])
    engine = open_engine(location)
    assert atlas(engine) == atlas(alone)
    assert counts(engine) == counts(alone)


def test_changes_of_labels_and_names_are_all_kept(location: str, open_engine: Open) -> None:
    put(engine := open_engine(location), [run("a")])

    def change(tag: str) -> None:
        backend = open_engine(location).backend
        backend.relabel(["a"], lambda labels: replace(labels, tags=(*labels.tags, tag)))
        backend.declare_sites({f"{tag}.example": tag})

    at_once(*(partial(change, tag) for tag in "wxyz"))
    assert ids(engine, Filter.of(tag=list("wxyz"))) == ["a"]
    assert set(engine.sites().values()) == {*"wxyz", "shop.example"}


def test_forgetters_take_nothing_that_a_writer_needs(
    location: str, open_engine: Open, tmp_path: Path
) -> None:
    """The runs are alike, so each `forget` wants to remove just what the next `put` counts on."""
    record = pictured(run("any"), tmp_path, 1, 2)
    needed = {unit.key for unit in entry(record).derived.units}
    is_over = threading.Event()

    def churn(prefix: str) -> None:
        engine = open_engine(location)
        for id in (f"{prefix}{n}" for n in range(4)):
            put(engine, [record | {"id": id}])
            with engine.backend.read(Filter.of(id)) as haystack:
                assert set(haystack.units(needed)) == needed
            assert all(map(engine.backend.screenshot_named, entry(record).run.screenshots.values()))
            assert engine.backend.forget(Filter.of(id)) == [id]

    def read() -> None:
        engine = open_engine(location)
        while not is_over.wait(0.1):
            with engine.backend.read(EVERYTHING) as haystack:
                runs = len(list(haystack.runs()))
                assert set(haystack.units(needed)) == (needed if runs else set())
                assert {t.runs for (t,) in haystack.tallies(needed).values()} <= {runs}

    def churn_all() -> None:
        try:
            at_once(*(partial(churn, prefix) for prefix in "abc"))
        finally:
            is_over.set()

    engine = open_engine(location)
    empty = counts(engine)
    at_once(churn_all, read)
    assert counts(engine) == empty
    assert engine.check() == []


def test_a_read_sees_one_moment(engine: Engine, location: str, open_engine: Open) -> None:
    put(engine, [run("a", "Coupon")])
    before = atlas(engine)
    with engine.backend.read(EVERYTHING) as haystack:
        assert [each.id for each in haystack.runs()] == ["a"]
        put(open_engine(location), [run("b", "Zebra"), run("a", "Voucher")], replace=True)
        assert [each.goal for each in haystack.runs()] == ["Make an order with Coupon"]
        assert haystack.body("a") == entry(run("a", "Coupon")).body
        assert haystack.match_words({"zebra": 1.0}, 5, WORDED) == []
        units, tallies = haystack.units(before), haystack.tallies(before)
        assert {key: (units[key], tallies[key]) for key in before} == before
