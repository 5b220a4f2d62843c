"""Changes, pitfalls and workflows, with those that differ only in their values merged."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic

from msgspec.structs import replace

from sitelore.atlas.facts import Change, Recipe, Workflow, from_unit
from sitelore.atlas.goals import template
from sitelore.pack.survey.screens import ALL, screen_of
from sitelore.pack.survey.tallies import seen_on, total
from sitelore.search.candidates import S, StoryCandidate
from sitelore.search.matching import NO_MATCH
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Unit


@dataclass(eq=False, kw_only=True)
class Finding(StoryCandidate[S], Generic[S]):
    """`fact` is its most telling form. `seen` cites that form, and counts all of them."""

    forms: list[tuple[S, Tally]]  # the most telling first


def findings(haystack: Haystack, site: str, kind: type[S]) -> list[Finding[S]]:
    """The most often seen first."""
    families: dict[object, list[tuple[Unit, S, Tally]]] = defaultdict(list)
    for unit, seen in seen_on(haystack, site, haystack.every(kind.kind())):
        fact, ends = _on_screens(from_unit(unit, kind))
        families[unit.family, ends].append((unit, fact, seen))
    merged = (_merged(forms) for forms in families.values())
    return sorted(merged, key=lambda f: (-f.seen.runs, -f.seen.successes, f.unit.text, f.unit.key))


def goal_patterns(
    haystack: Haystack, workflows: Iterable[Finding[Workflow]]
) -> dict[Finding[Workflow], str]:
    """For those that served several goals, the goal with placeholders for its values."""
    varied = {w.unit.key: w for w in workflows if len({fact.goal for fact, _ in w.forms}) > 1}
    patterns = {}
    for unit in sorted(haystack.anchored(Recipe.kind(), varied, ALL), key=lambda unit: unit.key):
        recipe = from_unit(unit, Recipe)
        patterns[varied[unit.anchor]] = template(recipe.goal, recipe.blanks)
    return patterns


def _on_screens(fact: S) -> tuple[S, object]:
    """The fact with the survey's screens as its places, and those that its forms must share."""
    if isinstance(fact, Workflow):
        return replace(fact, places=tuple(dict.fromkeys(map(screen_of, fact.places)))), None
    start = screen_of(fact.place)
    if isinstance(fact, Change):
        end = screen_of(fact.destination)
        return replace(fact, place=start, destination=end), (start, end)
    return replace(fact, place=start), start


def _merged(forms: list[tuple[Unit, S, Tally]]) -> Finding[S]:
    forms.sort(key=lambda form: (-form[2].successes, form[2].failures, -form[2].runs, form[0].key))
    unit, fact, _ = forms[0]
    seen = total([seen for _, _, seen in forms])
    return Finding(unit, fact, seen, NO_MATCH, forms=[form[1:] for form in forms])
