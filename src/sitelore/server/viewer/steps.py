"""A run's states as its page shows them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sitelore.atlas.pitfalls import error_cause
from sitelore.atlas.screens import Sight, see
from sitelore.page.actions import read_actions
from sitelore.page.diff import Difference, compare
from sitelore.page.read import Page, read_page
from sitelore.page.sections import Zone
from sitelore.trajectory import State


@dataclass(frozen=True)
class Entry:
    """A state in the list of steps."""

    index: int
    title: str
    action: str  # that led here
    has_error: bool


@dataclass(frozen=True)
class Step:
    state: State
    sight: Sight
    action: str
    error: str
    next_action: str
    came_from: Sight | None  # where that was another screen
    difference: Difference | None  # from the state before

    @property
    def messages(self) -> list[str]:
        return [each.text for each in self.sight.page.sections if each.zone is Zone.MESSAGE][:3]


def entries(states: Sequence[State], indexes: range) -> Iterator[Entry]:
    read = lru_cache(maxsize=8)(read_page)  # a run shows the same page again and again
    for index in indexes:
        state = states[index]
        before = read(states[index - 1].text) if index else None
        title = read(state.text).title or state.url
        yield Entry(index, title, _action(state, before), bool(state.error))


def step(states: Sequence[State], index: int) -> Step:
    state = states[index]
    sight = see(state.url, state.text)
    before = see(states[index - 1].url, states[index - 1].text) if index else None
    return Step(
        state,
        sight,
        action=_action(state, before.page if before else None),
        error=error_cause(state.error) if state.error else "",
        next_action=_action(states[index + 1], sight.page) if index + 1 < len(states) else "",
        came_from=before if before and before.place != sight.place else None,
        difference=compare(before.lines, sight.lines) if before else None,
    )


def _action(state: State, before: Page | None) -> str:
    if not (state.action or "").strip():
        return ""
    return ", ".join(map(str, read_actions(state.action or "", before.elements if before else {})))
