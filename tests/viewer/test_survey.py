"""What is known of a site, before the viewer or the runbook presents it."""

from contextlib import closing, contextmanager

from sitelore.atlas.sitemap import site_map
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.pack.portrait import portraits
from sitelore.pack.survey import Activity, activity_by_site, survey
from sitelore.pack.tasks import stretches
from tests.retrieval.sites import click, field, page, run
from tests.viewer.histories import HOME, SITE, form, issue, report, tracker


@contextmanager
def surveyed(store, where=EVERYTHING):
    with closing(Engine(store, create=False)) as engine, engine.backend.read(where) as haystack:
        yield haystack, survey(haystack, site_map(haystack), SITE, activity_by_site(haystack)[SITE])


def at(site, path):
    (screen,) = (screen for screen in site.screens if screen.address == path)
    return screen


def test_the_pages_of_all_records_are_one_screen(add, store):
    add(tracker())
    with surveyed(store) as (_, site):
        visits = {screen.name: screen.visits.runs for screen in site.screens}
        (way,) = site.ways_in[at(site, "/issues/*")]
    assert visits == {"Home": 4, "New issue": 4, "Bug": 3}
    assert (way.fact.place.path, way.seen.runs) == ("/issues/new", 3)


def test_runs_of_one_task_are_counted_together_and_told_by_one_that_succeeded(add, store):
    add(tracker())
    with surveyed(store) as (_, site):
        first = site.tasks[0]
    assert site.activity == Activity(runs=4, successes=2, failures=2, hosts={SITE})
    assert (first.seen.runs, first.seen.successes, first.seen.failures) == (3, 2, 1)
    assert first.seen.trajectory in ("cart", "logo")
    assert stretches(first.goal, first.goals, 99) == ["Report a bug called ", first.goal[20:]]


def test_a_message_is_a_variant_and_a_typed_value_is_not(add, store):
    add(tracker())
    with surveyed(store) as (haystack, site):
        (portrait,) = portraits(haystack, site, [at(site, "/issues/new")])
    (variant,) = portrait.variants
    assert "Subject (textbox, required, empty)" in portrait.sections[0].text
    assert "Sign out" in portrait.shared[0].text
    assert (variant.nature, variant.showing.cause) == ("With a message", 'click button "Create"')
    assert variant.sections[0].text.endswith("Subject cannot be blank")


def test_nothing_comes_from_outside_the_filter_or_the_site(add, store):
    abroad = page("/sign-in", "Sign in", field("Password"), host="login.example")
    add([*tracker(), run("abroad", HOME, (click("Export"), abroad), outcome="success")])
    with surveyed(store, Filter.of(outcome="success")) as (_, site):
        assert {screen.address for screen in site.screens} == {"/", "/issues/new", "/issues/*"}
    assert site.pitfalls == []
    assert [way.seen.runs for way in site.ways] == [2, 2]


def test_what_a_changed_site_no_longer_does_is_marked(add, store):
    def later(n):
        new_form = form("", field("Severity"))
        steps = (click("New issue"), new_form), (click("Create"), issue(9, "Untitled"))
        return run(f"new{n}", HOME, *steps, goal="Report a blank bug", time=f"2026-06-0{n}")

    add([report(f"old{n}", "Cart is empty", time=f"2026-01-0{n}") for n in (1, 2, 3)])
    add(map(later, (1, 2, 3)))
    with surveyed(store) as (haystack, site):
        (portrait,) = portraits(haystack, site, [at(site, "/issues/new")])
    assert portrait.history.changed_at
    assert "Severity" in portrait.sections[0].text
    assert {
        w.seen.trajectory: w.is_superseded
        for w in site.tasks[0].workflows + site.tasks[1].workflows
    } == {
        "old3": True,
        "new3": False,
    }
