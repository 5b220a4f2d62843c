"""Evidence about one screen, whether a model chose it or it looks like the question's image."""

from contextlib import suppress

from sitelore.atlas.facts import Change, Part, Pitfall, Place, Screen
from sitelore.errors import SiteloreError
from sitelore.evidence import Item
from sitelore.methods.method import Request
from sitelore.methods.tools import run_tool
from sitelore.pack.build import build_items
from sitelore.pack.markdown import cite
from sitelore.search.candidates import Candidates
from sitelore.search.gather import Reach, gather
from sitelore.search.hits import Hit, find_pictures
from sitelore.search.matching import Matcher
from sitelore.search.question import read_question
from sitelore.search.rank import rank
from sitelore.store.backend import Haystack

_READ = 200  # units of each kind
_BEST = {Screen.kind(): 1, Part.kind(): 12, Change.kind(): 4, Pitfall.kind(): 4}


def look_at(haystack: Haystack, request: Request, place: Place, site: str) -> list[Item]:
    """The fast pack, had this screen been the only one found."""
    question = read_question(request.question)
    matcher = Matcher(question, haystack.rarity(question.weights))
    hits = []
    for kind, most in _BEST.items():
        units = haystack.anchored(kind, [place.key], _READ)
        units.sort(key=lambda unit: (-matcher.match(unit.text).words, unit.key))
        hits += [Hit(unit, 1.0) for unit in units[:most]]
    found = gather(haystack, hits, question, matcher, [], Reach.for_budget(request.budget))
    candidates = Candidates(
        [screen for screen in found.screens if screen.site == site],
        [story for story in found.stories if story.site == site],
    )
    rank(haystack, candidates, question, matcher, request.embed(question.core))
    return build_items(haystack, question, matcher, candidates, [], request.budget, 0)


def look_alike(haystack: Haystack, request: Request) -> list[Item]:
    """The stored screenshot most like the question's, and its screen, pitfalls first."""
    items: list[Item] = []
    for unit, _ in find_pictures(haystack, request.image)[:1]:
        for seen in haystack.tallies([unit.key]).get(unit.key, [])[:1]:
            for tool in ("view_screenshot", "show_screen"):
                with suppress(SiteloreError):  # a damaged screenshot is for `check` to report
                    items += run_tool(haystack, request.embed, tool, {"state": str(cite(seen))})[:1]
    return items
