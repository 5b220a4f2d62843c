"""The tools that show one recorded state, its screenshot, or how two differ."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from msgspec import Meta

from sitelore.atlas.pitfalls import error_cause
from sitelore.errors import NotFound
from sitelore.evidence import Item
from sitelore.methods.tools.paging import in_parts, page_of_items, page_of_lines
from sitelore.methods.tools.patterns import finder, stretches
from sitelore.methods.tools.recorded import Moment, find_moment
from sitelore.methods.tools.tool import Exploration, Explorer, PageNumber, StateName
from sitelore.pack.markdown import item_text
from sitelore.pack.trim import with_gaps
from sitelore.page.actions import clip
from sitelore.page.diff import compare
from sitelore.page.sections import Section, Zone

_MAX_STATES = 8
_AROUND = 3  # lines
_URL_CHARS = 160


class ShowStates(Exploration, frozen=True):
    """Show whole recorded pages, uncut and in page order, with the site's frame last. Use it to
    read a complete form, menu or table, to make sure that something is absent, or with `find` to
    compare one thing on several pages."""

    states: Annotated[list[StateName], Meta(min_length=1, max_length=_MAX_STATES)]
    find: Annotated[
        str,
        Meta(
            max_length=1000, description="Only lines that match this pattern, and their neighbours."
        ),
    ] = ""
    page: PageNumber = 1

    def run(self, explorer: Explorer) -> list[Item]:
        moments = [find_moment(explorer.haystack, name) for name in dict.fromkeys(self.states)]
        return page_of_items([item for each in moments for item in self._items(each)], self.page)

    def _items(self, moment: Moment) -> list[Item]:
        lines, extent = list(_content_then_frame(moment.sight.page.sections)), "complete page"
        if self.find:
            kept = {
                index for each in stretches(lines, finder(self.find), _AROUND) for index in each
            }
            extent = "matching lines only" if kept else "no line of the page matches"
            lines = with_gaps(lines, kept, "line")
        provenance = f"{_provenance(moment)}; {extent}"
        return in_parts("state", f"State: {moment.title}", provenance, lines, [moment.citation])


class DiffStates(Exploration, frozen=True):
    """Show the lines that are new, changed or gone between two states, of one run or of two. Use
    it to see what an action did, or to compare two pages."""

    before: StateName
    after: StateName
    page: PageNumber = 1

    def run(self, explorer: Explorer) -> list[Item]:
        before, after = (find_moment(explorer.haystack, name) for name in (self.before, self.after))
        difference = compare(before.sight.lines, after.sight.lines)
        lines = []
        for line, old in difference.now:
            lines += [f"now: {line.text}", f" was: {old.text}"] if old else [f"new: {line.text}"]
        lines += (f"gone: {line.text}" for line in difference.vanished)
        is_same = before.sight.lines == after.sight.lines
        return page_of_lines(
            "difference",
            f"Difference: {' → '.join(dict.fromkeys((before.title, after.title)))}",
            f"from {before.citation} to the page {_provenance(after)}",
            lines or ["the same text" if is_same else "the same lines, in another order"],
            [after.citation, before.citation],
            self.page,
        )


class ViewScreenshot(Exploration, frozen=True):
    """View the screenshot of one state, for what text cannot tell: position, colour and icons."""

    state: StateName

    def run(self, explorer: Explorer) -> list[Item]:
        moment = find_moment(explorer.haystack, self.state)
        path = explorer.haystack.screenshot(moment.trajectory.id, moment.index)
        if path is None or not path.is_file():
            raise NotFound(f"{moment.citation} has no screenshot; try another state of that screen")
        body = [f'screenshot of "{moment.title}"']
        text = item_text(f"Screenshot: {moment.title}", _provenance(moment), body)
        return [Item(kind="screenshot", text=text, citations=(moment.citation,), screenshot=path)]


def _provenance(moment: Moment) -> str:
    state = moment.state
    facts = (
        f"at {moment.citation}",
        clip(state.url, _URL_CHARS),
        state.action and f"after {moment.action}",
        state.error and f"which reported {error_cause(state.error)}",
    )
    return ", ".join(filter(None, facts))


def _content_then_frame(sections: list[Section]) -> Iterator[str]:
    content = [section for section in sections if section.zone is not Zone.FRAME]
    frame = [section for section in sections if section.zone is Zone.FRAME]
    yield from _lines(content)
    if frame:
        yield from [*[""] * bool(content), "-- the site's frame:"]
        yield from _lines(frame)


def _lines(sections: Iterable[Section]) -> Iterator[str]:
    for index, section in enumerate(sections):
        yield from [""] * bool(index)
        yield from (line.text for line in section.lines)
