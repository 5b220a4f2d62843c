"""Works out which sites a question names, from their hosts and from their pages' titles."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from sitelore.models.text import terms
from sitelore.page.address import title_parts
from sitelore.page.sections import Zone
from sitelore.search.candidates import Candidates, ScreenCandidate
from sitelore.search.question import Question


@dataclass(frozen=True)
class Naming:
    """How a site relates to the site names in the question."""

    carried: float = 0.0  # the share of those names that it bears
    unmentioned: float = 0.0  # the share of its own name that the question leaves out


def namings(screens: list[ScreenCandidate], question: Question) -> dict[str, Naming]:
    """A site also bears a name that is in its frame, as a shop's footer names its software."""
    brands = _brands(screens)
    names = {site: (brands[site] | _host_terms(site)) & question.weights.keys() for site in brands}
    asked = set().union(*names.values())
    if not asked:
        return dict.fromkeys(brands, Naming())
    for screen in screens:
        for candidate in screen.sections:
            if candidate.section.zone is Zone.FRAME:
                names[screen.site] |= asked & candidate.match.terms
    return {
        site: Naming(len(names[site]) / len(asked), len(brand - asked) / max(len(brand), 1))
        for site, brand in brands.items()
    }


def keep_to_named_sites(candidates: Candidates, naming: dict[str, Naming]) -> None:
    """Drops the sites that bear none of the names, unless the best screen is on one of them."""
    best = max(candidates.screens, key=lambda screen: screen.chance, default=None)
    if best and naming[best.site].carried:
        kept = {site for site, how in naming.items() if how.carried}
        candidates.screens = [screen for screen in candidates.screens if screen.site in kept]
        candidates.stories = [story for story in candidates.stories if story.site in kept]


def _brands(screens: list[ScreenCandidate]) -> dict[str, set[str]]:
    """For each site, the terms that end most of its titles."""
    endings: dict[str, list[set[str]]] = defaultdict(list)
    for screen in screens:
        *rest, ending = title_parts(screen.place.title)
        endings[screen.site].append(set(terms(ending)[:3]) if rest else set())
    brands = {}
    for site, found in endings.items():
        counts = Counter(term for ending in found for term in ending)
        brands[site] = {term for term, count in counts.items() if 2 * count >= len(found)}
    return brands


def _host_terms(site: str) -> set[str]:
    name = site.partition(":")[0].rsplit(".", 1)[0]
    return {term for term in terms(f"{name} {name.replace('-', '')}") if term.isalpha()}
