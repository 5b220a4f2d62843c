"""Finds the runs that did a task, and picks the route that serves a page best."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sitelore.atlas.facts import Recipe, Workflow, from_unit
from sitelore.methods.advice.fitting import Fit, Goal
from sitelore.methods.advice.following import Way, follow
from sitelore.methods.advice.looking import Look
from sitelore.models.words import terms
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally

_HITS = 400
_GOAL_TERMS = 60
_RECIPES_PER_WORKFLOW = 3


@dataclass(frozen=True)
class Precedent:
    """A known goal that fits the new one, and the runs that had it."""

    fit: Fit
    seen: Tally
    route: int

    @property
    def only_failed(self) -> bool:
        return self.seen.failures > 0 and not self.seen.successes


@dataclass(frozen=True)
class Choice:
    precedent: Precedent
    way: Way


def find_precedents(haystack: Haystack, goal: Goal) -> list[Precedent]:
    words = list(dict.fromkeys(terms(goal.text)))[:_GOAL_TERMS]
    hits = haystack.match_words(dict.fromkeys(words, 1.0), _HITS) if words else []
    routes = {unit.key: unit.family for unit, _ in hits if unit.kind == Workflow.kind()}
    units = haystack.anchored(Recipe.kind(), routes, _RECIPES_PER_WORKFLOW)
    fits = {unit: fit for unit in units if (fit := goal.fit(from_unit(unit, Recipe)))}
    tallies = haystack.tallies([unit.key for unit in fits])
    return [
        Precedent(fit, seen, routes[unit.anchor])
        for unit, fit in fits.items()
        for seen in tallies.get(unit.key, [])
    ]


def choose(precedents: Sequence[Precedent], look: Look) -> Choice | None:
    """Of the routes that worked and cover the goal, the one whose next step most runs took."""
    usable = (precedent for precedent in precedents if not precedent.only_failed)
    choices = [Choice(each, way) for each in usable if (way := follow(each.fit, look))]
    votes: Counter[object] = Counter()
    for choice in choices:
        votes[_way_out(choice.way)] += choice.precedent.seen.runs

    def merit(choice: Choice) -> tuple[object, ...]:
        way, seen = choice.way, choice.precedent.seen
        return (
            seen.successes > 0,
            -len(way.unmet),
            way.likeness,
            votes[_way_out(way)],
            -len(way.steps),
            seen.last,
            seen.trajectory,
        )

    return max(choices, key=merit, default=None)


def _way_out(way: Way) -> tuple[str, str] | None:
    """The last step on this screen. Runs agree on that, though they fill a form in any order."""
    here = [step for step in way.steps if step.screen == way.steps[0].screen]
    return (here[-1].verb, here[-1].name) if here else None
