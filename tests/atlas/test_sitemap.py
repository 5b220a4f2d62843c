"""The map of a store: its screens, their histories, and where a live page belongs."""

from contextlib import closing

import pytest

from sitelore.atlas.facts import View, from_unit
from sitelore.atlas.screens import see
from sitelore.atlas.sitemap import site_map
from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from sitelore.page.address import route_of
from tests.contract.stores import put
from tests.retrieval.sites import button, click, field, link, page, run

SITE = "tracker.example"
ADDRESS = page("/checkout", "Checkout", *map(field, ["Street", "Town", "Postcode"]), button("Next"))
PAYMENT = page("/checkout", "Checkout", *map(field, ["Card", "Expiry", "Holder"]), button("Next"))


@pytest.fixture
def read(store):
    with closing(Engine(str(store), create=True, embedder="none")) as engine:

        def read(runs):
            put(engine, runs)
            return engine.backend.read(EVERYTHING)

        yield read


def on_day(number, *states):
    return run(f"r{number}", *states, time=f"2026-01-{number + 1:02}")


@pytest.mark.parametrize(
    ("url", "route"),
    [
        ("https://a.test/index.php?route=account/login&token=x", "route=account/login"),
        ("https://a.test/?view=list&module=Leads#top", "module=Leads&view=list"),
        ("https://a.test/?route=account%2Flogin", "route=account/login"),
        ("https://a.test/?view=this%26that", "view=this%26that"),
        ("https://a.test/issues?page=2&action=a1b2", ""),
        ("https://a.test/issues#a?view=x", ""),
    ],
)
def test_a_route_is_what_picks_the_page(url, route):
    assert route_of(url) == route


def test_two_forms_at_one_place_are_two_screens_even_within_one_run(read):
    with read([run("r", ADDRESS, (click("Next"), PAYMENT))]) as haystack:
        sitemap = site_map(haystack)
        views = [from_unit(unit, View) for unit in haystack.every(View.kind())]
        found = {sitemap.screen_of(haystack, SITE, view): view for view in views}

        assert set(found) == set(sitemap.screens(SITE))
        assert len({screen.name for screen in found}) == 2
        for screen, view in found.items():
            assert sitemap.history(haystack, screen, view.place).usual.view == view
            assert screen.visits.runs == 1
            assert screen.kind in sitemap.kinds_at(view.place.key)


def test_two_forms_at_one_place_do_not_supersede_each_other(read):
    with read([on_day(n, ADDRESS if n < 4 else PAYMENT) for n in range(8)]) as haystack:
        sitemap = site_map(haystack)
        histories = [sitemap.history(haystack, s, s.places[0]) for s in sitemap.screens(SITE)]

    assert [(each.visits.runs, each.changed_at) for each in histories] == [(4, None)] * 2


def test_links_that_come_and_go_hide_no_change(read):
    def form(number):
        fields = map(field, ["Title", "Fax"] if number < 4 else ["Title"])
        return page("/new", "New ticket", *fields, link(f"Draft {'x' * number}"))

    with read([on_day(n, form(n)) for n in range(8)]) as haystack:
        sitemap = site_map(haystack)
        (screen,) = sitemap.screens(SITE)
        history = sitemap.history(haystack, screen, screen.places[0])

    assert [seen.runs for _, seen in history.layouts] == [4, 4]
    assert history.changed_at == history.layouts[0][1].first
    assert history.usual.seen.trajectory == "r7"


def test_a_live_page_is_located_by_its_form(read):
    def locate(state):
        sight = see(state["url"], state["accessibility_tree"])
        return sitemap.locate(SITE, sight.place, sight.fingerprint)

    with read([on_day(0, ADDRESS), on_day(1, PAYMENT)]) as haystack:
        sitemap = site_map(haystack)

    longer = page("/checkout", "Checkout", *map(field, ["Card", "Expiry", "Holder", "Code"]))
    assert locate(ADDRESS).visits.trajectory == "r0"
    assert locate(longer).visits.trajectory == "r1"
    assert locate(page("/help", "Help", field("Question"))) is None
