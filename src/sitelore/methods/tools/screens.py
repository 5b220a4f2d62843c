"""The tools that list the known screens, and show what all runs saw of one."""

from collections.abc import Iterable, Iterator

from sitelore.atlas.facts import Change, Part, Pitfall, View, from_unit, section_of, story_of
from sitelore.atlas.samples import grouped
from sitelore.atlas.screens import control_shape
from sitelore.atlas.sitemap import site_map
from sitelore.atlas.stories import sequel_lines
from sitelore.evidence import Citation, Item
from sitelore.methods.tools.runs import Moment, find_moment
from sitelore.methods.tools.tool import (
    Exploration,
    Explorer,
    PageNumber,
    Scope,
    ScreenPattern,
    SiteName,
    StateName,
    label_of,
    notice,
    page_of_lines,
)
from sitelore.pack.markdown import cite, count
from sitelore.pack.trim import brief
from sitelore.page.actions import clip, told
from sitelore.page.address import without_numbers
from sitelore.page.lines import Kind, Line
from sitelore.page.sections import Zone
from sitelore.page.text import text_of
from sitelore.search.matching import Matcher
from sitelore.search.question import read_question
from sitelore.sites import host_of, site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Unit

_NO_QUESTION = Matcher(read_question(""), {})
_PAGE_CHARS = 2500  # past this, only the page's controls are shown
_PARTS = 300  # of each place
_PLACES = 30
_PITFALLS = 12
_WAYS_IN = 4
_PITFALL_CHARS = 600
_CHANGE_CHARS = 240
_PROSE_LINES = 2  # of a variant that is neither a dialog nor a message
_PROSE_CHARS = 200


class Overview:
    def __init__(self, haystack: Haystack, moment: Moment) -> None:
        self._haystack = haystack
        self._sight = moment.sight
        self._told: set[str] = set()
        self.citations: list[Citation] = [moment.citation]
        self.site = self._site(moment)
        self._map = site_map(haystack)
        place, view = moment.sight.place, from_unit(moment.sight.view, View)
        is_known = bool(self._map.screens_at(self.site, place))  # a filter may leave its site out
        screen = self._screen = self._map.screen_of(haystack, self.site, view) if is_known else None
        self.name = screen.name if screen else moment.title
        self._places = {place.key, *(p.key for p in (screen.places[:_PLACES] if screen else ()))}

    def lines(self) -> Iterator[str]:
        changes = ((unit, from_unit(unit, Change)) for unit in self._haystack.every(Change.kind()))
        ways_in, actions = [], []
        for unit, change in changes:
            if change.place.key in self._places:
                actions.append(unit)
            elif change.destination.key in self._places:
                ways_in.append(unit)
        pitfalls = self._haystack.anchored(Pitfall.kind(), self._places, _PITFALLS)
        yield from self._stories("pitfalls", pitfalls, _PITFALLS, _PITFALL_CHARS)
        yield from self._page()
        yield from self._stories("ways here", ways_in, _WAYS_IN, _CHANGE_CHARS, with_origin=True)
        yield from self._stories("actions here", actions, len(actions), _CHANGE_CHARS)
        yield from self._variants()

    def _site(self, moment: Moment) -> str:
        """That of the state's host, unless a label put its run on another."""
        usual = site_of(host_of(moment.state.url), self._haystack.declared_sites())
        key = moment.sight.view.key
        sites = [seen.site for seen in self._haystack.tallies([key]).get(key, [])]
        return usual if usual in sites or not sites else sites[0]

    def _shows(self, view: View) -> bool:
        """Whether it is not of another form at one of the screen's places."""
        return self._map.screen_of(self._haystack, self.site, view) is self._screen

    def _seen(self, units: Iterable[Unit]) -> list[tuple[Unit, Tally]]:
        """Those that were seen on this site, commonest first."""
        by_key = {unit.key: unit for unit in units}
        tallies = self._haystack.tallies(by_key).items()
        found = [(by_key[key], t) for key, each in tallies for t in each if t.site == self.site]
        return sorted(found, key=lambda pair: (-pair[1].runs, -pair[1].last, pair[0].key))

    def _page(self) -> Iterator[str]:
        self._told.update(map(_shape, self._sight.lines))
        yield f"-- the page at {self.citations[0]}:"
        room, skipped = _PAGE_CHARS, 0
        for section in (s for s in self._sight.page.sections if s.zone is not Zone.FRAME):
            has_fields = any(line.kind is Kind.FIELD for line in section.lines)
            if room < 0 and section.zone is Zone.CONTENT and not has_fields:
                skipped += 1
                continue
            lines = brief(section.lines, _NO_QUESTION)
            room -= sum(map(len, lines))
            yield from (*_gap(skipped), *lines, "")
            skipped = 0
        yield from _gap(skipped)

    def _stories(
        self, caption: str, units: list[Unit], most: int, chars: int, with_origin: bool = False
    ) -> Iterator[str]:
        """One line for each family."""
        families: dict[int, tuple[Unit, Tally]] = {}
        for unit, seen in self._seen(units):
            families.setdefault(unit.family, (unit, seen))
        yield from [f"-- {caption}:"] * bool(families)
        for unit, seen in list(families.values())[:most]:
            story = story_of(unit)
            origin = f'on "{story.place.title}": ' if with_origin else ""
            sequel = clip("; ".join(sequel_lines(story)), chars)
            self.citations.append(cite(seen))
            yield f"{origin}{told(story.actions)} → {sequel} ({cite(seen)})"
        yield from [f"[… {len(families) - most} more]"] * (len(families) > most)

    def _variants(self) -> Iterator[str]:
        parts = self._seen(self._haystack.anchored(Part.kind(), self._places, _PARTS))
        views = self._haystack.units({seen.view for _, seen in parts})
        own_views = {key for key, unit in views.items() if self._shows(from_unit(unit, View))}
        sections = [(section_of(unit), seen) for unit, seen in parts if seen.view in own_views]
        sections.sort(key=lambda pair: pair[0].zone is Zone.CONTENT)
        previous = None
        for section, seen in sections:
            own = [line for line in section.lines if _shape(line) not in self._told]
            self._told.update(map(_shape, own))
            lines = brief(own, _NO_QUESTION) if section.zone is not Zone.CONTENT else _gist(own)
            if lines:
                title = from_unit(views[seen.view], View).title
                named = f' "{title}"' if title != self._sight.title else ""
                caption = f"-- variant{named} at {cite(seen)}, also has:"
                self.citations.append(cite(seen))
                yield from ("[…]" if caption == previous else caption, *lines)
                previous = caption


def _shape(line: Line) -> str:
    return control_shape(line) or without_numbers(text_of(line)[:_PROSE_CHARS])


def _gist(lines: list[Line]) -> list[str]:
    """Rows, links and most prose are the records on show, and say little of the screen."""
    prose = [line for line in lines if line.kind is Kind.TEXT]
    kept = [
        line
        for line in lines
        if line.kind in (Kind.FIELD, Kind.CONTROLS, Kind.HEADER)
        or (line in prose and len(prose) <= _PROSE_LINES and len(text_of(line)) <= _PROSE_CHARS)
    ]
    return brief(kept, _NO_QUESTION)


def _gap(sections: int) -> list[str]:
    return [f"[… {count(sections, 'section')} not shown]"] if sections else []


class ListScreens(Exploration, frozen=True):
    """List the known screens of each site, each with a citation. Use it when you do not know what
    the site calls a page."""

    site: SiteName = ""
    screen: ScreenPattern = ""
    page: PageNumber = 1

    def run(self, explorer: Explorer) -> list[Item]:
        scope = Scope(explorer.haystack, self.site, self.screen)
        if not (screens := scope.screens()):
            return [notice("No screen matches. Leave out `screen` to see them all.")]
        histories = scope.map.histories(explorer.haystack, screens.items())
        citations = {screen: cite(each.usual.seen) for (screen, _), each in histories.items()}
        lines = []
        for site, of_site in grouped(screens, lambda screen: screen.site).items():
            lines.append(f"-- {site}:")
            lines += (f"{citations[screen]} {label_of(screen)}" for screen in of_site)
        return page_of_lines(
            "screens",
            "Known screens",
            f"{count(len(screens), 'screen')}, most visited first",
            lines,
            list(citations.values()),
            self.page,
        )


class ShowScreen(Exploration, frozen=True):
    """Show what all runs learnt of the screen at a citation: its controls, its pitfalls, the ways
    to it, what each action on it did, and its variants, such as open menus, dialogs and messages.
    Long tables and lists are cut."""

    state: StateName
    page: PageNumber = 1

    def run(self, explorer: Explorer) -> list[Item]:
        moment = find_moment(explorer.haystack, self.state)
        overview = Overview(explorer.haystack, moment)
        lines = list(overview.lines())
        return page_of_lines(
            "screen",
            f"Screen: {overview.name} ({overview.site}{moment.sight.place.address})",
            f"at {moment.citation}; in brief, without the site's frame",
            lines,
            overview.citations,
            self.page,
        )
