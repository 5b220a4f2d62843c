"""Works out which sites a question names, from their hosts and from their pages' titles."""

import re
from collections import Counter, defaultdict

from sitelore.models.words import terms
from sitelore.page.sections import Zone
from sitelore.search.candidates import Candidates, ScreenCandidate
from sitelore.search.question import Question

_TITLE_JOINT = re.compile(r" [|·/–—-] ")


def named_sites(screens: list[ScreenCandidate], question: Question) -> set[str]:
    """The sites whose own name is in the question; none if that holds for all of them."""
    names = _names(screens, question)
    return {site for site, found in names.items() if found}


def keep_to_named_sites(candidates: Candidates, named: set[str], question: Question) -> None:
    """Drops the other sites, provided that the best screen is on a named one.

    A site stays if its frame carries the name, as a shop's footer may name the software of its
    back office.
    """
    if not named or max(candidates.screens, key=lambda screen: screen.chance).site not in named:
        return
    names = set().union(*_names(candidates.screens, question).values())
    kept = named | {
        screen.site
        for screen in candidates.screens
        for candidate in screen.sections
        if candidate.section.zone is Zone.FRAME and not names.isdisjoint(candidate.match.terms)
    }
    candidates.screens = [screen for screen in candidates.screens if screen.site in kept]
    candidates.stories = [story for story in candidates.stories if story.site in kept]


def _names(screens: list[ScreenCandidate], question: Question) -> dict[str, set[str]]:
    """For each site, the question's terms that are in its name or end most of its titles."""
    endings: dict[str, list[set[str]]] = defaultdict(list)
    for screen in screens:
        *rest, ending = _TITLE_JOINT.split(screen.place.title)
        endings[screen.site].append(set(terms(ending)[:3]) if rest else set())
    names = {}
    for site, found in endings.items():
        counts = Counter(term for ending in found for term in ending)
        brand = {term for term, count in counts.items() if 2 * count >= len(found)}
        host = site.partition(":")[0].rsplit(".", 1)[0]
        own = {term for term in (*terms(host), *terms(host.replace("-", ""))) if term.isalpha()}
        names[site] = (brand | own) & question.weights.keys()
    shared = set.intersection(*names.values()) if names else set()
    return {site: found - shared for site, found in names.items()}
