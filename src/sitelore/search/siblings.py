"""Screens that are one page in all but its subject, such as the member lists of two groups."""

from collections import defaultdict

from sitelore.page.address import without_numbers
from sitelore.page.lines import Kind
from sitelore.page.sections import Zone
from sitelore.search.candidates import ScreenCandidate
from sitelore.search.site_names import title_parts

_SHARED_OUTLINE = 0.5
_SIBLING_CHANCE = 0.3  # a sibling says mostly the same, so it adds little to the leader's chance
_SIBLINGS_KEPT = 4


def group_siblings(screens: list[ScreenCandidate]) -> list[list[ScreenCandidate]]:
    """Siblings are on one site and share most of their controls.

    They show records at one URL pattern, or else they open their titles alike.
    """
    groups: dict[tuple[str, str], list[list[ScreenCandidate]]] = defaultdict(list)
    outlines = {screen: _outline(screen) for screen in screens}
    for screen in screens:
        place = screen.place
        alike = groups[
            screen.site, place.path if "*" in place.path else title_parts(place.title)[0]
        ]
        for group in alike:
            one, other = outlines[screen], outlines[group[0]]
            if len(one & other) > _SHARED_OUTLINE * max(len(one), len(other)):
                group.append(screen)
                break
        else:
            alike.append([screen])
    return [group for alike in groups.values() for group in alike]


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
        line.label or without_numbers(line.text[:40])
        for candidate in screen.sections
        if candidate.showing is screen.usual and candidate.section.zone is not Zone.FRAME
        for line in candidate.section.lines
        if line.kind in (Kind.FIELD, Kind.CONTROLS, Kind.HEADER, Kind.HEADING)
    }
