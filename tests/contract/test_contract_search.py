"""What every store does with units, sightings and vectors."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from sitelore.errors import InvalidInput
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.models.images import read_screenshot
from sitelore.models.vectors import quantise, unit_length
from sitelore.store.opensearch import selection
from sitelore.store.records import (
    HITS_PER_ANCHOR,
    HITS_PER_FAMILY,
    Derived,
    Entry,
    Sighting,
    Tally,
    Unit,
    milliseconds,
)
from tests.contract.stores import entry, put
from tests.runs import pictured, png, run

BIG = 2**62  # a double cannot tell the keys above this apart
EAST, NORTH = np.eye(2, 8, dtype=np.float32)


def unit(number: int, text: str = "", anchor: int = 0, family: int = 0, **fields: object) -> Unit:
    key = BIG + number
    return Unit(key, "part", b"\0", anchor, family or key, text=text, **fields)


def seeing(id: str, units: list[Unit], state: int = 0, *hosts: str, **fields: object) -> Entry:
    """A run that saw just these units, on each of the hosts."""
    hosts = hosts or ("shop.example",)
    seen = [Sighting(u.key, host, state, units[0].key) for u in units for host in hosts]
    base = entry(run(id, **fields))
    return Entry(replace(base.run, hosts=hosts), base.body, Derived(units, seen), [])


def numbers(hits: list[tuple[Unit, float]]) -> list[int]:
    return [found.key - BIG for found, _ in hits]


@pytest.fixture(params=["listed", "sifted"])
def either_way(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    """A cluster treats a filter of very many units in another way."""
    if request.param == "sifted":
        monkeypatch.setattr(selection, "_NARROW", 1)
        monkeypatch.setattr(selection, "_RUNS_PER_ROUND", 1)


def test_tallies_count_the_sightings_inside_the_filter_by_site(engine: Engine) -> None:
    seen, other = unit(1), unit(2)
    entries = [
        seeing("late", [other, seen], 4, "dev1.desk.example", outcome="failure", time="2025-03-01"),
        seeing("early", [seen], 0, "dev2.desk.example", outcome="success", time="2025-01-01"),
        seeing("both", [seen], 1, "dev3.desk.example", "shop.example", time="2025-02-01"),
        seeing("labelled", [seen], 2, "shop.example", site="Outlet", time="2025-04-01"),
    ]
    engine.backend.put(entries, False)
    march, january, february, april = (milliseconds(each.run.time) for each in entries)

    def tallies(where: Filter) -> list[Tally]:
        with engine.backend.read(where) as haystack:
            found = haystack.tallies([seen.key, BIG + 3])
            witnesses = haystack.witnesses([seen.key, BIG + 3])
        assert set(witnesses) == set(found) <= {seen.key}
        for tally in found.get(seen.key, []):
            runs = [each for each in witnesses[seen.key] if each.site == tally.site]
            outcomes = [each.outcome for each in runs]
            assert (len(runs), outcomes.count("failure")) == (tally.runs, tally.failures)
            assert (tally.trajectory, tally.state) in [(r.trajectory, r.state) for r in runs]
        return sorted(found.get(seen.key, []), key=lambda tally: tally.site)

    desk = Tally("dev*.desk.example", 3, 1, 1, 1, january, march, "late", 4, other.key)
    shop = Tally("shop.example", 1, 0, 0, 0, february, february, "both", 1, seen.key)
    outlet = Tally("Outlet", 1, 0, 0, 0, april, april, "labelled", 2, seen.key)
    assert tallies(EVERYTHING) == [outlet, desk, shop]
    assert tallies(Filter.of(site="shop.example")) == [outlet, shop]
    assert tallies(Filter.of("both")) == [replace(shop, site=desk.site), shop]
    assert tallies(Filter.of(tag="none")) == []

    engine.declare_sites({"shop.example": "Outlet", "dev1.desk.example": "Live"})
    assert tallies(EVERYTHING) == [
        Tally("Live", 1, 0, 1, 0, march, march, "late", 4, other.key),
        replace(outlet, runs=2, first=february),
        Tally(desk.site, 2, 1, 0, 1, january, february, "both", 1, seen.key),
    ]


@pytest.mark.usefixtures("either_way")
def test_nothing_comes_from_outside_the_filter(engine: Engine, tmp_path: Path) -> None:
    ours = [unit(1, "apple and many other words", 7, gists=("ours",)), unit(2, "pear", 7)]
    theirs = [unit(n, "apple", n % 2 * 7, gists=("theirs",)) for n in range(3, 300)]
    engine.backend.put([seeing("ours", ours, tags=["in"]), seeing("theirs", theirs)], False)
    put(engine, [pictured(run("pictured"), tmp_path, 1)])
    engine.backend.choose_embedder("model", False)
    engine.backend.put_vectors("model", {"ours": quantise(NORTH), "theirs": quantise(EAST)})

    with engine.backend.read(Filter.of(tag="in")) as haystack:
        assert numbers(haystack.match_words({"appl": 1.0}, 5, ["part"])) == [1]
        assert numbers(haystack.match_meaning(EAST, {"our": 1.0, "their": 1.0}, 5)) == [1]
        assert haystack.match_look(read_screenshot(png(1)).look, 5) == []
        assert haystack.anchored("part", [7], 5) == ours[::-1]
        assert list(haystack.units([each.key for each in ours + theirs]).values()) == ours
        assert set(haystack.every("part")) == set(ours)
        assert haystack.body("theirs") is None
        assert haystack.screenshot("pictured", 0) is None


def test_words_are_matched_only_in_the_kinds_asked_for(engine: Engine) -> None:
    parts = [unit(n, "apples") for n in range(100, 400)]
    faint = "apples among many other words"
    rare = [replace(unit(1, faint), kind="change"), replace(unit(2, faint * 2), kind="pitfall")]
    engine.backend.put([seeing("a", parts + rare, tags=["in"])], False)

    for where in (EVERYTHING, Filter.of(tag="in")):
        with engine.backend.read(where) as haystack:
            match = partial(haystack.match_words, {"appl": 1.0})
            assert numbers(match(2, ["change"])) == [1]
            assert set(numbers(match(2, {"change", "pitfall"}))) == {1, 2}
            assert min(numbers(match(2, ["part", "change", "pitfall"]))) >= 100
            assert match(2, ["view"]) == match(2, []) == []
            assert match(1, ["change"])[0] in match(400, ["part", "change", "pitfall"])


def test_units_forgotten_without_erasing_take_no_place_among_the_hits(engine: Engine) -> None:
    variants = [unit(n, "apples", family=1) for n in range(2, 9)]
    other = replace(unit(9, "apples"), kind="change")
    engine.backend.put([seeing("kept", [variants[0], other]), seeing("gone", variants)], False)
    engine.backend.forget(Filter.of("gone"), erase=False)
    with engine.backend.read(EVERYTHING) as haystack:
        assert numbers(haystack.match_words({"appl": 1.0}, 5, ["part"])) == [2]
        assert haystack.rarity(["appl"])["appl"] > 0


def test_words_rank_by_bm25_and_no_family_or_anchor_takes_all(engine: Engine) -> None:
    variants = [unit(n, "apples", family=1) for n in range(100, 200)]
    one_screen = [unit(n, "apples here", anchor=2) for n in range(200, 300)]
    rest = [unit(1, "apples among many other words"), unit(2, "Café 北京"), unit(3, title="pear")]
    engine.backend.put([seeing("a", variants + one_screen + rest)], False)

    with engine.backend.read(EVERYTHING) as haystack:
        found = numbers(haystack.match_words({"appl": 1.0}, 30, ["part"]))
        assert [n // 100 for n in found] == [1] * HITS_PER_FAMILY + [2] * HITS_PER_ANCHOR + [0]
        assert numbers(haystack.match_words({"cafe": 1.0, "pear": 0.001}, 5, ["part"])) == [2, 3]
        assert numbers(haystack.match_words({"京": 1.0, "*": 1.0, "a OR b": 1.0}, 5, ["part"])) == [
            2
        ]
        assert numbers(
            haystack.match_words({f"w{n}": 1.0 for n in range(3000)} | {"pear": 2}, 5, ["part"])
        )
        assert haystack.match_words({}, 5, ["part"]) == []
        rarity = haystack.rarity(["appl", "pear", "plum"])
        assert rarity == pytest.approx({"appl": 0.01233, "pear": 4.91265, "plum": 0}, abs=1e-4)
        assert haystack.anchored("part", [2, 0, 9], 2) == one_screen[:-3:-1]
        assert haystack.anchored("view", [2], 2) == []


def test_vectors_follow_their_gists_and_their_model(engine: Engine) -> None:
    backend, gists = engine.backend, ["east wind", "north wind", "late wind"]
    backend.put([seeing("a", [unit(n, gists=(gist,)) for n, gist in enumerate(gists)])], False)
    backend.choose_embedder("first", False)
    backend.choose_embedder("model", False)
    vectors = {"east wind": quantise(EAST), "north wind": quantise(NORTH)}
    backend.put_vectors("model", vectors | {"unknown": quantise(EAST)}, quantise(EAST))
    backend.put([seeing("b", [unit(9, gists=("east wind",))])], False)

    query = unit_length(3 * EAST + 4 * NORTH)
    with backend.read(EVERYTHING) as haystack:
        assert (haystack.embedder(), haystack.dimensions()) == ("model", 8)
        assert (haystack.lag(), haystack.unembedded(9)) == (1, ["late wind"])
        assert haystack.vectors([*gists, "unknown"]) == vectors
        assert haystack.probe() == quantise(EAST)
        expected = {"east wind": 0.6, "north wind": 0.8}
        assert haystack.similarities(gists, query) == pytest.approx(expected)
        assert numbers(haystack.match_meaning(query, {"wind": 1.0}, 5)) == [1, 0, 9]
        assert numbers(haystack.match_meaning(query, {"wind": 1.0}, 1)) == [1]

    refused: list[Callable[[], None]] = [
        lambda: backend.choose_embedder("other", False),
        lambda: backend.put_vectors("other", vectors),
        lambda: backend.put_vectors("model", vectors, quantise(NORTH)),
    ]
    for mixing in refused:
        with pytest.raises(InvalidInput, match="reindex --embedder"):
            mixing()

    backend.choose_embedder("other", True)
    with backend.read(EVERYTHING) as haystack:
        assert (haystack.dimensions(), haystack.lag(), haystack.vectors(gists)) == (0, 3, {})
    backend.put_vectors("other", {"late wind": quantise(EAST[:4])}, quantise(NORTH[:4]))
    with backend.read(EVERYTHING) as haystack:
        assert numbers(haystack.match_meaning(EAST[:4], {"wind": 1.0}, 5)) == [2]


def test_a_screenshot_is_found_by_its_look(engine: Engine, tmp_path: Path) -> None:
    put(engine, [pictured(run(f"r{n}"), tmp_path, n) for n in range(20)])
    wanted = read_screenshot(png(13))
    with engine.backend.read(EVERYTHING) as haystack:
        ((found, cosine),) = haystack.match_look(wanted.look, 1)
        assert cosine > 0.99
        assert haystack.tallies([found.key])[found.key][0].trajectory == "r13"
        assert haystack.screenshot("r13", 0).read_bytes() == png(13)
        assert haystack.screenshot("r13", 1) is None
