"""One screen in full: the page as it is usually found, and the ways in which it has differed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sitelore.atlas.facts import Part, Place, View, from_unit, section_of
from sitelore.atlas.screens import control_shape
from sitelore.atlas.sitemap import Showing
from sitelore.pack.notes import notes_on
from sitelore.pack.survey import ALL, Site, seen_on
from sitelore.pack.trim import Locator, differences
from sitelore.page.actions import told
from sitelore.page.address import without_numbers
from sitelore.page.lines import Kind, Line
from sitelore.page.sections import Section, Zone
from sitelore.page.text import text_of
from sitelore.search.candidates import Candidates, ScreenCandidate, SectionCandidate
from sitelore.search.matching import NO_MATCH
from sitelore.search.siblings import group_siblings
from sitelore.search.variants import mark_chrome, mark_variants
from sitelore.store.backend import Haystack
from sitelore.store.records import Note, Tally, Unit

_COMPARED_SCREENS = 24  # the most visited, which show what the site repeats
_COMPARED_RECORDS = 20
_WEIGHED_SECTIONS = 150
_VARIANTS = 20
_PASSING = (Zone.OVERLAY, Zone.MESSAGE)


@dataclass(frozen=True)
class Variant:
    """One state of a screen, told by the lines that set it apart."""

    showing: Showing
    sections: list[Section]
    is_superseded: bool

    @property
    def nature(self) -> str:
        zones = {section.zone for section in self.sections}
        if Zone.MESSAGE in zones:
            return "With a message"
        return "With a dialog or menu open" if Zone.OVERLAY in zones else "With other content"


@dataclass(frozen=True)
class Portrait:
    screen: ScreenCandidate
    notes: list[Note]
    sections: list[Section]  # its own, in page order
    shared: list[Section]  # the frame, and what other screens have too
    variants: list[Variant]
    untold: int  # further forms of its sections, most of which differ only in their values


def portraits(haystack: Haystack, site: Site, places: Sequence[Place]) -> Iterator[Portrait]:
    compared = dict.fromkeys([*islice(site.screens, _COMPARED_SCREENS), *places])
    screens = {place: _with_usual_sections(haystack, site.screens[place]) for place in compared}
    mark_chrome(group_siblings(list(screens.values())))
    for place in places:
        yield _portrait(haystack, site, screens[place])


def _with_usual_sections(haystack: Haystack, screen: ScreenCandidate) -> ScreenCandidate:
    units = haystack.units(screen.usual.view.parts)
    sections = [
        SectionCandidate(units[key], section_of(units[key]), screen.usual, position, NO_MATCH)
        for position, key in enumerate(screen.usual.view.parts)
    ]
    return replace(screen, sections=sections)


def _portrait(haystack: Haystack, site: Site, screen: ScreenCandidate) -> Portrait:
    own: list[Section] = []
    shared: list[Section] = []
    for each in screen.sections:
        is_shared = each.is_chrome or each.section.zone is Zone.FRAME
        (shared if is_shared else own).append(each.section)
    anchors = [each.place.key for each in screen.siblings[:_COMPARED_RECORDS]]
    parts = haystack.anchored(Part.kind(), anchors, ALL)
    usual = set(screen.usual.view.parts)
    unusual = list(seen_on(haystack, site.name, (u for u in parts if u.key not in usual)))
    others = _as_candidates(haystack, site, screen.place, _one_of_each_family(unusual))
    mark_variants(haystack, Candidates([replace(screen, sections=screen.sections + others)], []))
    variants = list(islice(_variants(haystack, others, [*own, *shared]), _VARIANTS))
    untold = len(unusual) - sum(len(variant.sections) for variant in variants)
    if not own:
        own, shared = shared, []
    return Portrait(screen, _notes(haystack, screen), own, shared, variants, untold)


def _notes(haystack: Haystack, screen: ScreenCandidate) -> list[Note]:
    notes, declared = haystack.notes(), haystack.declared_sites()
    found = {n for s in screen.siblings for n in notes_on(notes, s.place, s.site, declared)}
    return [note for note in notes if note in found]


def _one_of_each_family(parts: list[tuple[Unit, Tally]]) -> list[tuple[Unit, Tally]]:
    """Dialogs and messages first, then the commonest. Earlier states lie nearer the cause."""
    families: dict[int, tuple[Unit, Tally]] = {}
    for unit, seen in sorted(parts, key=lambda pair: (-pair[1].runs, pair[1].state, pair[0].key)):
        families.setdefault(unit.family, (unit, seen))
    ranked = sorted(families.values(), key=lambda pair: section_of(pair[0]).zone not in _PASSING)
    return ranked[:_WEIGHED_SECTIONS]


def _as_candidates(
    haystack: Haystack, site: Site, place: Place, parts: list[tuple[Unit, Tally]]
) -> list[SectionCandidate]:
    causes = {
        (seen.trajectory, seen.state): told(change.actions)
        for finding in (*site.ways_in.get(place, ()), *site.effects_on.get(place, ()))
        for change, seen in finding.forms
    }
    views = haystack.units({seen.view for _, seen in parts})
    showings: dict[int, Showing] = {}
    candidates = []
    for unit, seen in parts:
        if seen.view not in showings:
            cause = causes.get((seen.trajectory, seen.state), "")
            showings[seen.view] = Showing(from_unit(views[seen.view], View), seen, cause)
        showing = showings[seen.view]
        position = showing.view.parts.index(unit.key)
        candidates.append(
            SectionCandidate(unit, section_of(unit), showing, position, NO_MATCH, seen)
        )
    return candidates


def _variants(
    haystack: Haystack, candidates: list[SectionCandidate], usual: list[Section]
) -> Iterator[Variant]:
    """A state is told only if it shows something of a kind that has not been told yet."""
    states: dict[Showing, list[SectionCandidate]] = defaultdict(list)
    for candidate in candidates:
        states[candidate.showing].append(candidate)
    told = {shape for section in usual for shape in _shapes(section.lines)}
    for showing, members in states.items():
        page = [section_of(unit) for unit in haystack.units(showing.view.parts).values()]
        news = []
        for member in sorted(members, key=lambda member: member.position):
            lines: Sequence[Line] = member.section.lines
            if member.varies and member.varies.showing not in states:
                lines = differences(member.varies.section, member.section, page)
            if not told.issuperset(shapes := _shapes(lines)):
                told |= shapes
                news.append((member, Section(member.section.zone, tuple(lines))))
        if news:
            is_superseded = all(member.is_superseded for member, _ in news)
            yield Variant(showing, [section for _, section in news], is_superseded)


def _shapes(lines: Iterable[Line]) -> set[str]:
    """Rows are data, and no news of the screen itself."""
    return {
        control_shape(line) or without_numbers(text_of(line)[:100])
        for line in lines
        if line.kind is not Kind.ROW and not isinstance(line, Locator)
    }
