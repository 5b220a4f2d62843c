"""Advice for an agent in mid-task, with no model: its route on, and what to watch for."""

from collections.abc import Sequence

from sitelore.advice import Advice
from sitelore.atlas.facts import Screen
from sitelore.methods.advice.choosing import Choice, Precedent, choose, find_precedents
from sitelore.methods.advice.fitting import Goal
from sitelore.methods.advice.following import likeness_of
from sitelore.methods.advice.looking import Look
from sitelore.methods.advice.traps import traps_on
from sitelore.methods.advice.writing import write
from sitelore.pack.markdown import cite
from sitelore.pack.notes import notes_on, remark
from sitelore.sites import host_of, site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally
from sitelore.trajectory import State


def advise(haystack: Haystack, goal: str, page: State, budget: int) -> Advice:
    """For a task that no run had, there are only people's notes on the screen."""
    look = Look(page)
    declared = haystack.declared_sites()
    site = site_of(host, declared) if (host := host_of(look.url)) else None
    notes = notes_on(haystack.notes(), look.place, site, declared)

    anywhere = find_precedents(haystack, Goal(goal))
    precedents = _on_site(haystack, anywhere, look, site)
    choice = choose(precedents, look)
    steps, unmet = (choice.way.steps, choice.way.unmet) if choice else ((), ())
    places = {
        stop.place
        for each in precedents
        for stop in each.fit.recipe.stops
        if likeness_of(stop, each.fit, look)
    }
    sites = {site} if site else {each.seen.site for each in precedents}
    traps = traps_on(haystack, look, {look.place, *places}, sites, steps) if precedents else []
    advice = Advice(
        steps=steps,
        done=bool(choice) and not steps,
        unmet=unmet,
        pitfalls=tuple(traps),
        notes=tuple(map(remark, reversed(notes))),
        citations=(cite(choice.precedent.seen),) if choice else (),
        reason="" if choice else _reason(anywhere, precedents, site),
    )
    return write(advice, choice, _runs_on_route(haystack, choice) if choice else None, budget)


def _on_site(
    haystack: Haystack, precedents: list[Precedent], look: Look, site: str | None
) -> list[Precedent]:
    """A run counts under the site where it began, so one from elsewhere may have come here too."""
    own = [each for each in precedents if site in (None, each.seen.site)]
    if own or not precedents:
        return own
    screens = haystack.anchored(Screen.kind(), [look.place.key], 1)
    tallies = haystack.tallies([screen.key for screen in screens]).values()
    if not any(seen.site == site for each in tallies for seen in each):
        return []
    return [each for each in precedents if look.place in (s.place for s in each.fit.recipe.stops)]


def _runs_on_route(haystack: Haystack, choice: Choice) -> Tally:
    """Whatever values they had."""
    precedent = choice.precedent
    totals = haystack.tallies([precedent.route]).get(precedent.route, [])
    return next((total for total in totals if total.site == precedent.seen.site), precedent.seen)


def _reason(anywhere: Sequence[Precedent], here: Sequence[Precedent], site: str | None) -> str:
    if not anywhere:
        return "no run had a goal like this one"
    if not here:
        return (
            f"this task is known on {anywhere[0].seen.site}, not on {site}; "
            "if they are one site, say so with `sitelore site`"
        )
    if all(each.only_failed for each in here):
        return "every run with a goal like this one failed"
    return "no known route for this task leads on from this page"
