"""Screens that are one page in all but its subject, such as the member lists of two groups."""

from collections import Counter

from sitelore.page.lines import Kind
from sitelore.page.sections import Zone
from sitelore.page.text import text_of
from sitelore.search.candidates import ScreenCandidate

_SHARED_OUTLINE = 0.5
_NO_DIGITS = str.maketrans("", "", "0123456789")
_CHROME_TOPICS = 5
_SIBLING_CHANCE = 0.3  # a sibling says mostly the same, so it adds little to the leader's chance
_SIBLINGS_KEPT = 4


def group_siblings(screens: list[ScreenCandidate]) -> list[list[ScreenCandidate]]:
    """Siblings are on one site, have one topic or title, and share most of their controls."""
    groups: list[list[ScreenCandidate]] = []
    outlines = {screen: _outline(screen) for screen in screens}
    topics = {screen: screen.place.topic for screen in screens}
    # Controls that pages of many topics have are chrome, and make no two of them alike.
    carriers = Counter(line for line, _ in {(x, topics[s]) for s in screens for x in outlines[s]})
    for screen in screens:
        own = {line for line in outlines[screen] if carriers[line] < _CHROME_TOPICS}
        outlines[screen] = own or outlines[screen]

    def are_siblings(one: ScreenCandidate, other: ScreenCandidate) -> bool:
        is_namesake = topics[one] == topics[other] or one.place.title == other.place.title
        if not is_namesake or (one.site, one.place.route) != (other.site, other.place.route):
            return False
        shared = len(outlines[one] & outlines[other])
        return shared > _SHARED_OUTLINE * max(len(outlines[one]), len(outlines[other]))

    for screen in screens:
        if group := next((group for group in groups if are_siblings(group[0], screen)), None):
            group.append(screen)
        else:
            groups.append([screen])
    return groups


def merge_siblings(groups: list[list[ScreenCandidate]]) -> list[ScreenCandidate]:
    """The likeliest of each group leads, and the sections of the others become its variants."""
    leaders = []
    for group in groups:
        best, *others = sorted(group, key=lambda screen: -screen.chance)
        # One page may have a second URL, such as the one at which a refused form comes back.
        namesakes = [s for s in others if s.place.title == best.place.title and not best.likeness]
        leader = max([best, *namesakes], key=lambda screen: screen.visits.runs)
        if leader is not best:
            leader.chance, best.chance = best.chance, leader.chance
            others = [best, *(screen for screen in others if screen is not leader)]
        known = {candidate.unit.text for candidate in leader.sections}
        for sibling in others[:_SIBLINGS_KEPT]:
            leader.chance += _SIBLING_CHANCE * sibling.chance
            leader.sections += (c for c in sibling.sections if c.unit.text not in known)
            known.update(candidate.unit.text for candidate in sibling.sections)
        leader.siblings = others
        leaders.append(leader)
    return sorted(leaders, key=lambda screen: -screen.chance)


def _outline(screen: ScreenCandidate) -> set[str]:
    return {
        line.label or text_of(line)[:40].translate(_NO_DIGITS)
        for candidate in screen.sections
        if candidate.showing is screen.usual and candidate.section.zone is not Zone.FRAME
        for line in candidate.section.lines
        if line.kind in (Kind.FIELD, Kind.CONTROLS, Kind.HEADER, Kind.HEADING)
    }
