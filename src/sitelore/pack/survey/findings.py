"""Changes, pitfalls and workflows, with those that differ only in their values merged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic

from msgspec.structs import replace

from sitelore.atlas.facts import Workflow, from_unit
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
        fact = from_unit(unit, kind)
        start = None if isinstance(fact, Workflow) else fact.place
        families[unit.family, unit.anchor, start].append((unit, fact, seen))
    merged = (_merged(forms) for forms in families.values())
    return sorted(merged, key=lambda f: (-f.seen.runs, -f.seen.successes, f.unit.text, f.unit.key))


def seen_on(haystack: Haystack, site: str, units: Iterable[Unit]) -> Iterator[tuple[Unit, Tally]]:
    by_key = {unit.key: unit for unit in units}
    for key, tallies in haystack.tallies(by_key).items():
        yield from ((by_key[key], seen) for seen in tallies if seen.site == site)


def _merged(forms: list[tuple[Unit, S, Tally]]) -> Finding[S]:
    forms.sort(key=lambda form: (-form[2].successes, form[2].failures, -form[2].runs, form[0].key))
    unit, fact, example = forms[0]
    tallies = [seen for _, _, seen in forms]
    total = replace(
        example,
        runs=sum(seen.runs for seen in tallies),
        successes=sum(seen.successes for seen in tallies),
        failures=sum(seen.failures for seen in tallies),
        first=min(seen.first for seen in tallies),
        last=max(seen.last for seen in tallies),
    )
    return Finding(unit, fact, total, NO_MATCH, forms=[(fact, seen) for _, fact, seen in forms])
