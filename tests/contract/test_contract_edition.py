"""A site map is kept for as long as its haystack's edition lasts, and no longer."""

from msgspec.structs import replace

from sitelore.atlas.sitemap import site_map
from sitelore.filters import EVERYTHING, Filter
from sitelore.store.records import Note
from tests.contract.stores import NOW, put
from tests.retrieval.sites import field, page, run


def visit(run_id, title):
    return run(run_id, page(f"/{title.lower()}", title, field(title)))


def map_of(engine, where=EVERYTHING):
    with engine.backend.read(where) as haystack:
        return site_map(haystack)


def screens(engine, where=EVERYTHING):
    found = map_of(engine, where)
    every = (screen for site in found.sites for screen in found.screens(site))
    return sorted((screen.site, screen.name, screen.visits.successes) for screen in every)


def test_every_write_of_another_process_shows_in_the_map(engine, location, open_engine):
    writer, site = open_engine(location), "tracker.example"
    assert screens(engine) == []

    put(writer, [visit("a", "Orders"), visit("b", "Users")])
    assert screens(engine) == [(site, "Orders", 0), (site, "Users", 0)]
    assert screens(engine, Filter(frozenset("b"))) == [(site, "Users", 0)]

    put(writer, [visit("a", "Refunds")], replace=True)
    assert screens(engine) == [(site, "Refunds", 0), (site, "Users", 0)]

    writer.backend.relabel(["a"], lambda labels: replace(labels, outcome="success"))
    assert screens(engine) == [(site, "Refunds", 1), (site, "Users", 0)]

    writer.backend.declare_sites({site: "shop"})
    assert screens(engine) == [("shop", "Refunds", 1), ("shop", "Users", 0)]

    writer.backend.forget(Filter(frozenset("a")))
    assert screens(engine) == [("shop", "Users", 0)]


def test_a_write_that_changes_no_tally_keeps_the_map(engine):
    put(engine, [visit("a", "Orders")])
    before = map_of(engine)

    engine.backend.put_note(Note("n", "/orders", "", "Slow", "", NOW))
    engine.backend.put_memos("a", {"key": b"value"})

    assert map_of(engine) is before
