"""The tools that show what was recorded: a run's steps, a state, its screenshot, a difference."""

from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from msgspec import Meta

from sitelore.atlas.faults import error_cause
from sitelore.atlas.screens import Sight, see
from sitelore.atlas.turns import read_moves, settle
from sitelore.errors import InvalidInput, NotFound
from sitelore.evidence import Citation, Item
from sitelore.filters import UNKNOWN_OUTCOME
from sitelore.methods.tools.tool import (
    Exploration,
    Explorer,
    PageNumber,
    StateName,
    finder,
    in_parts,
    page_of_items,
    page_of_lines,
    stretches,
)
from sitelore.pack.markdown import count, item_text
from sitelore.pack.trim import with_gaps
from sitelore.page.actions import clip, read_actions
from sitelore.page.diff import compare
from sitelore.page.read import read_page
from sitelore.page.sections import Section, Zone
from sitelore.page.text import text_of
from sitelore.page.tree import tidy
from sitelore.store.backend import Haystack
from sitelore.store.records import decode_body
from sitelore.trajectory import State, Trajectory

_MAX_DIGITS = 9

_GOAL_CHARS = 4000

_MAX_STATES = 8
_AROUND = 3  # lines
_URL_CHARS = 160


@dataclass(frozen=True)
class Moment:
    """One state of one run."""

    trajectory: Trajectory
    index: int

    @property
    def state(self) -> State:
        return self.trajectory.states[self.index]

    @property
    def citation(self) -> Citation:
        return Citation(self.trajectory.id, self.index)

    @cached_property
    def sight(self) -> Sight:
        return see(self.state.url, self.state.text)

    @property
    def title(self) -> str:
        return self.sight.title or "untitled"

    @property
    def action(self) -> str:
        """What led here, by the name of its element."""
        if not self.state.action:
            return ""
        before = self.trajectory.states[max(self.index - 1, 0) : self.index]
        elements = ChainMap(*(read_page(state.text).elements for state in before))
        return ", ".join(map(str, read_actions(self.state.action, elements)))


def find_run(haystack: Haystack, name: str) -> Trajectory:
    """`name` is a run's id, or a citation of one of its states."""
    for run in (name, name.strip(), name.strip().rpartition(":")[0]):
        if (body := haystack.body(run)) is not None:
            return decode_body(run, body)
    raise _no_run(name)


def find_moment(haystack: Haystack, citation: str) -> Moment:
    run, _, number = citation.rstrip().rpartition(":")
    if not (run and number.isdecimal() and len(number) <= _MAX_DIGITS):
        raise InvalidInput(
            f"{citation!r:.80} is not a citation; write a run's id and a state, as in a41f:3"
        )
    if (body := haystack.body(run)) is None:
        raise _no_run(run)
    trajectory = decode_body(run, body)
    if int(number) >= len(trajectory.states):
        last = len(trajectory.states) - 1
        raise NotFound(f"{run} has no state {number}; its states are 0 to {last}")
    return Moment(trajectory, int(number))


def _no_run(name: str) -> NotFound:
    # The same whether the run is unknown or outside the filter.
    return NotFound(f"there is no run {name!r:.80} here; take an id from a search's results")


class ShowRun(Exploration, frozen=True):
    """Show one run: its goal, its outcome, and every action with the page that it led to and any
    error or message. Failed attempts and detours are included."""

    run_id: Annotated[str, Meta(description="A run's id: the part of a citation before the colon.")]
    page: PageNumber = 1

    def run(self, explorer: Explorer) -> list[Item]:
        trajectory = find_run(explorer.haystack, self.run_id)
        run = next(run for run in explorer.haystack.runs() if run.id == trajectory.id)
        moments = [Moment(trajectory, index) for index in range(len(trajectory.states))]
        goal = [f"goal: {clip(tidy(run.goal), _GOAL_CHARS)}"] if run.goal else []
        return page_of_lines(
            "run",
            f"Run {run.id}",
            f"{count(run.states, 'state')}, {run.time.date()}, "
            f"outcome {run.labels.outcome or UNKNOWN_OUTCOME}",
            [*goal, *_steps(moments)],
            [moment.citation for moment in moments],
            self.page,
        )


def _steps(moments: list[Moment]) -> Iterator[str]:
    states, sights = moments[0].trajectory.states, [moment.sight for moment in moments]
    moves = {move.state: move for move in read_moves(states, sights, settle(states, sights))}
    for moment, before in zip(moments, [None, *moments], strict=False):
        if before is None or before.sight.title != moment.sight.title:
            result = f'"{moment.title}"'
        else:
            is_same = before.sight.view.key == moment.sight.view.key
            result = "nothing changed" if is_same else "same page, changed"
        yield f"{moment.citation} {moment.action or ('then' if before else 'start')} → {result}"
        if moment.state.error:
            yield f"  error: {error_cause(moment.state.error)}"
        if move := moves.get(moment.index):
            yield from (f"  message: {m}" for m in dict.fromkeys(move.complaints + move.messages))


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
        lines = list(_content_then_frame(moment.sight.page.sections))
        extent = "part of the page" if moment.sight.page.is_partial else "complete page"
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
            lines += (
                [f"now: {text_of(line)}", f" was: {text_of(old)}"]
                if old
                else [f"new: {text_of(line)}"]
            )
        lines += (f"gone: {text_of(line)}" for line in difference.vanished)
        if lines and (before.sight.page.is_partial or after.sight.page.is_partial):
            lines.insert(0, "one snapshot is partial, so a line may only have been left out of it")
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
        yield from map(text_of, section.lines)
