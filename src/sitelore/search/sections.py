"""Loads the sections of the gathered screens: many for the likeliest, the hits for the rest."""

from collections.abc import Mapping, Sequence

from sitelore.atlas.facts import Part, View, from_unit
from sitelore.search.candidates import ScreenCandidate, SectionCandidate, Showing
from sitelore.search.matching import Matcher
from sitelore.store.backend import Haystack
from sitelore.store.records import Unit

# A hit, with the state in which it was last seen.
Lead = tuple[Unit, Showing]

_WHOLE_VARIANTS = 2  # views of a likely screen that are loaded besides its usual one
_OPENING_IN_DEPTH = 24  # sections from the top of a view
_OPENING = 4


def load_sections(
    haystack: Haystack,
    screens: Sequence[ScreenCandidate],
    leads: Mapping[ScreenCandidate, list[Lead]],
    matcher: Matcher,
    in_depth: int,
) -> None:
    """`screens` come likeliest first. Each site's first gives its frame, which may name it."""
    firsts = {screen.site: screen for screen in reversed(screens)}
    wanted = {
        screen: _wanted(screen, leads[screen], rank < in_depth, firsts[screen.site] is screen)
        for rank, screen in enumerate(screens)
    }
    units = haystack.units({key for found in wanted.values() for key in found})
    read = {key: (from_unit(u, Part).section, matcher.match(u.text)) for key, u in units.items()}
    for screen, found in wanted.items():
        own = {unit.key: showing.seen for unit, showing in leads[screen]}
        for key, showing in found.items():
            section, match = read[key]
            position = showing.view.parts.index(key)
            screen.sections.append(
                SectionCandidate(units[key], section, showing, position, match, own.get(key))
            )


def _wanted(
    screen: ScreenCandidate, leads: list[Lead], in_depth: bool, with_frame: bool
) -> dict[int, Showing]:
    """Each section worth a look, with the first showing that has it."""
    hits = {unit.key for unit, _ in leads}
    showings = [screen.usual]
    known = set(screen.usual.view.parts)
    for unit, showing in leads:
        is_news = unit.key not in known and not known.issuperset(showing.view.parts)
        if is_news and len(showings) <= (_WHOLE_VARIANTS if in_depth else 1):
            showings.append(showing)
            known.update(showing.view.parts)
    usual = set(screen.usual.view.parts)
    found: dict[int, Showing] = {}
    for showing in showings:
        is_usual = showing is screen.usual
        opening = _OPENING_IN_DEPTH if in_depth else _OPENING * is_usual
        for key in _keys(showing.view, hits, opening, is_usual and (in_depth or with_frame)):
            found.setdefault(key, screen.usual if key in usual else showing)
    for unit, showing in leads:
        if unit.kind == Part.kind():
            found.setdefault(unit.key, showing)
    # The usual view comes first, so that the others are told as its variants.
    return dict(sorted(found.items(), key=lambda pair: pair[1] is not screen.usual))


def _keys(view: View, hits: set[int], opening: int, with_frame: bool) -> list[int]:
    """The view's opening sections, and its hits with their neighbours."""
    content = [position for position in range(len(view.parts)) if position not in view.frame]
    at_hits = (position for position, key in enumerate(view.parts) if key in hits)
    positions = {*content[:opening], *(at + step for at in at_hits for step in (-1, 0, 1))}
    positions.update(view.frame[:_OPENING_IN_DEPTH] if with_frame else ())
    return [key for position, key in enumerate(view.parts) if position in positions]
