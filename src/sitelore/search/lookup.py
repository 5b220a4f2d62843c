"""Plain search: the best hits, each with its matching lines and one place where it was seen."""

from collections.abc import Callable
from dataclasses import dataclass

from sitelore.atlas.facts import WORDED, Arrival, Part, Stretch, View, from_unit
from sitelore.evidence import Citation
from sitelore.models.vectors import Vector
from sitelore.page.actions import clip
from sitelore.search.hits import find_hits
from sitelore.search.matching import Matcher
from sitelore.search.question import read_question
from sitelore.store.backend import Haystack
from sitelore.store.records import Unit

MAX_HITS = 1000

_KINDS = {Arrival.kind(): "screen", Part.kind(): "section", Stretch.kind(): "workflow"}
_LINES = 3
_LINE_CHARS = 200


@dataclass(frozen=True)
class Result:
    kind: str
    title: str
    site: str
    runs: int
    citation: Citation
    lines: list[str]


def look_up(
    haystack: Haystack, text: str, embed: Callable[[str], Vector | None], limit: int
) -> list[Result]:
    question = read_question(text)
    matcher = Matcher(question, haystack.rarity(question.sought))
    families: dict[int, Unit] = {}
    for unit in find_hits(haystack, question, embed(question.core), 4 * limit + 20).units:
        if unit.kind in WORDED:
            families.setdefault(unit.family, unit)
    units = list(families.values())
    tallies = haystack.tallies([unit.key for unit in units])
    found = [(unit, seen) for unit in units for seen in tallies.get(unit.key, [])][:limit]
    views = haystack.units({seen.view for _, seen in found})
    return [
        Result(
            _KINDS.get(unit.kind, unit.kind),
            from_unit(views[seen.view], View).title,
            seen.site,
            seen.runs,
            Citation(seen.trajectory, seen.state),
            _best_lines(unit.text.splitlines(), matcher),
        )
        for unit, seen in found
    ]


def _best_lines(lines: list[str], matcher: Matcher) -> list[str]:
    best = sorted(range(len(lines)), key=lambda i: -matcher.weigh(matcher.terms_in(lines[i])))
    return [clip(lines[index], _LINE_CHARS) for index in sorted(best[:_LINES])]
