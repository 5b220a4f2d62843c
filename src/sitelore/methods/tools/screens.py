"""The tools that list the known screens, and show what all runs saw of one."""

from collections import defaultdict

from sitelore.evidence import Item
from sitelore.methods.tools.outline import Known, known_screens
from sitelore.methods.tools.overview import Overview
from sitelore.methods.tools.paging import notice, page_of_lines
from sitelore.methods.tools.recorded import find_moment
from sitelore.methods.tools.scope import Scope, ScreenPattern, SiteName
from sitelore.methods.tools.tool import (
    Exploration,
    Explorer,
    PageNumber,
    StateName,
)
from sitelore.pack.markdown import cite, count


class ListScreens(Exploration, frozen=True):
    """List the known screens of each site, each with a citation. Use it when you do not know what
    the site calls a page."""

    site: SiteName = ""
    screen: ScreenPattern = ""
    page: PageNumber = 1

    def run(self, explorer: Explorer) -> list[Item]:
        sites: dict[str, list[Known]] = defaultdict(list)
        scope = Scope(explorer.haystack, self.site, self.screen)
        for known in known_screens(explorer.haystack, scope):
            sites[known.seen.site].append(known)
        if not sites:
            return [notice("No screen matches. Leave out `screen` to see them all.")]
        lines = []
        for site, screens in sites.items():
            lines.append(f"-- {site}:")
            for known in screens:
                lines.append(f"{cite(known.seen)} {known.name}")
        return page_of_lines(
            "screens",
            "Known screens",
            f"{count(sum(map(len, sites.values())), 'kind')} of screen, most visited first",
            lines,
            [cite(known.seen) for screens in sites.values() for known in screens],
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
            f"Screen: {moment.title} ({overview.site}{moment.sight.place.path})",
            f"at {moment.citation}; in brief, without the site's frame",
            lines,
            overview.citations,
            self.page,
        )
