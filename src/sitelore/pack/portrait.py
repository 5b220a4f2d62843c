"""One screen in full: the page as it is usually found, and the ways in which it has differed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from sitelore.atlas.facts import Part, View, from_unit, section_of
from sitelore.atlas.history import History, Showing
from sitelore.atlas.samples import grouped
from sitelore.atlas.screens import control_shape
from sitelore.atlas.sitemap import Screen
from sitelore.atlas.variants import Chrome, gave_way, is_outdated, originals
from sitelore.pack.notes import notes_on_screen
from sitelore.pack.survey import ALL, Site, seen_on
from sitelore.pack.trim import Locator, differences
from sitelore.page.actions import told
from sitelore.page.address import without_numbers
from sitelore.page.lines import Kind, Line
from sitelore.page.sections import Section, Zone
from sitelore.page.text import text_of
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
    def is_passing(self) -> bool:
        return any(section.zone in _PASSING for section in self.sections)

    @property
    def nature(self) -> str:
        zones = {section.zone for section in self.sections}
        if Zone.MESSAGE in zones:
            return "With a message"
        return "With a dialog or menu open" if Zone.OVERLAY in zones else "With other content"


@dataclass(frozen=True)
class Portrait:
    screen: Screen
    history: History  # at its usual place
    notes: list[Note]
    sections: list[Section]  # its own, in page order
    shared: list[Section]  # the frame, and what other screens have too
    variants: list[Variant]
    untold: int  # further forms of its sections, most of which differ only in their values


@dataclass(eq=False)
class _Shown:
    """A section in one state of the screen."""

    unit: Unit
    showing: Showing
    seen: Tally
    varies: "_Shown | None" = None
    is_superseded: bool = False

    @property
    def section(self) -> Section:
        return section_of(self.unit)

    @property
    def position(self) -> int:
        return self.showing.view.parts.index(self.unit.key)


def portraits(haystack: Haystack, site: Site, screens: Sequence[Screen]) -> Iterator[Portrait]:
    histories = site.map.usual_histories(haystack, [*site.screens[:_COMPARED_SCREENS], *screens])
    usual = {screen: history.usual.view.parts for screen, history in histories.items()}
    units = haystack.units({key for keys in usual.values() for key in keys})
    chrome = Chrome((screen, units[key]) for screen, keys in usual.items() for key in keys)
    notes, declared = haystack.notes(), haystack.declared_sites()
    for screen in screens:
        history = histories[screen]
        page = [_Shown(units[key], history.usual, history.usual.seen) for key in usual[screen]]
        own: list[Section] = []
        shared: list[Section] = []
        for each in page:
            zone = each.section.zone
            is_shared = zone is Zone.FRAME or chrome.holds(each.unit, zone)
            (shared if is_shared else own).append(each.section)
        if not own:
            own, shared = shared, []
        unusual = list(_unusual(haystack, site, screen, history))
        others = _one_of_each_family(unusual)
        _compare(haystack, history, [*page, *others])
        variants = list(islice(_variants(haystack, others, [*own, *shared]), _VARIANTS))
        untold = len(unusual) - sum(len(variant.sections) for variant in variants)
        noted = list(notes_on_screen(notes, screen, declared))
        yield Portrait(screen, history, noted, own, shared, variants, untold)


def _unusual(haystack: Haystack, site: Site, screen: Screen, history: History) -> Iterator[_Shown]:
    """The sections that its usual view lacks: the commonest first, then those nearest a cause."""
    usual = history.usual.view
    anchors = {place.key for place in (usual.place, *screen.places[:_COMPARED_RECORDS])}
    parts = (u for u in haystack.anchored(Part.kind(), anchors, ALL) if u.key not in usual.parts)
    found = list(seen_on(haystack, site.name, parts))
    found.sort(key=lambda pair: (-pair[1].runs, pair[1].state, pair[0].key))
    causes = {
        (seen.trajectory, seen.state): told(change.actions)
        for finding in (*site.ways_in.get(screen, ()), *site.effects_on.get(screen, ()))
        for change, seen in finding.forms
    }
    views = haystack.units({seen.view for _, seen in found})
    showings: dict[int, Showing | None] = {}  # None for another form at the same place
    for unit, seen in found:
        if seen.view not in showings:
            view = from_unit(views[seen.view], View)
            is_ours = site.map.screen_of(haystack, site.name, view) is screen
            cause = causes.get((seen.trajectory, seen.state), "")
            showings[seen.view] = Showing(view, seen, cause) if is_ours else None
        if showing := showings[seen.view]:
            yield _Shown(unit, showing, seen)


def _one_of_each_family(sections: list[_Shown]) -> list[_Shown]:
    """Dialogs and messages first."""
    firsts = (family[0] for family in grouped(sections, lambda each: each.unit.family).values())
    return sorted(firsts, key=lambda each: each.section.zone not in _PASSING)[:_WEIGHED_SECTIONS]


def _compare(haystack: Haystack, history: History, sections: list[_Shown]) -> None:
    """Pairs each variant with its original, and marks what is out of date."""
    paired = originals(((each.showing, each.section) for each in sections), history.usual)
    tallies = haystack.tallies({sections[index].unit.key for index in paired if index is not None})
    for each, index in zip(sections, paired, strict=True):
        each.is_superseded = is_outdated(each.section, each.showing, history, index is not None)
        if index is not None:
            original = each.varies = sections[index]
            theirs = tallies.get(original.unit.key, [])
            each.is_superseded |= gave_way(each.seen, each.showing, theirs, original.showing)


def _variants(haystack: Haystack, others: list[_Shown], usual: list[Section]) -> Iterator[Variant]:
    """A state is told only if it shows something of a kind that has not been told yet."""
    states = grouped(others, lambda each: each.showing)
    known = {shape for section in usual for shape in _shapes(section.lines)}
    for showing, members in states.items():
        page = [section_of(unit) for unit in haystack.units(showing.view.parts).values()]
        news = []
        for member in sorted(members, key=lambda each: each.position):
            lines: Sequence[Line] = member.section.lines
            if member.varies and member.varies.showing not in states:
                lines = differences(member.varies.section, member.section, page)
            if not known.issuperset(shapes := _shapes(lines)):
                known |= shapes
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
