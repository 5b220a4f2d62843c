"""A run's turns as moves: which of them reached the page, and which state shows their result."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence

from sitelore.atlas.faults import Fault, fault_of, is_stale
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import Sight
from sitelore.page.actions import Actions, read_actions
from sitelore.page.tree import TEXT_FIELDS
from sitelore.trajectory import State

_ELEMENT_MEMORY = 4  # an agent may name an element of a page that it has just left
_OWN_TOOL = re.compile(r"\b(?:notes?|calculat\w+|think|remember|memory|extract|screenshot)\b")


def read_moves(states: Sequence[State], sights: Sequence[Sight], settled: list[int]) -> list[Move]:
    """Without what never reached the page: looks, slips and the agent's own tools."""
    moves: list[Move] = []
    for index, actions in _turns(states, sights):
        state, end = states[index], settled[index]
        start = index - 1
        pair = states[start], states[end]
        move = Move(
            end,
            actions,
            state.error,
            sights[start],
            sights[end],
            state.action or "",
            texts=(pair[0].text, pair[1].text),
            urls=(pair[0].url, pair[1].url),
            run=moves,
            position=len(moves),
        )
        is_unheard = _is_idle(actions, state.error) or _is_overtaken(
            actions, state.error, sights[start], sights[index]
        )
        if not is_unheard or (actions and actions[-1].only_speaks):
            moves.append(move)
        elif moves:
            moves[-1].unheard.append(move)
    return moves


def settle(states: Sequence[State], sights: Sequence[Sight]) -> list[int]:
    """For each state, the one that shows its page once loaded.

    Pages are often caught in mid-load. Until the agent does something to the page, later is truer.
    """
    settled = list(range(len(states)))
    for index, actions in reversed(list(_turns(states, sights))):
        error, before, after = states[index].error, sights[index - 1], sights[index]
        is_late = _is_idle(actions, error) or _is_overtaken(actions, error, before, after)
        if index > 1 and sights[index - 2].url != before.url:  # a new page went on loading
            is_blocked = fault_of(actions, error) is Fault.BLOCKED
            is_late = is_late or (is_blocked and len(after.lines) > len(before.lines))
        later = sights[settled[index]]
        is_less = later.page.is_partial and not before.page.is_partial
        if is_late and later.view.key != before.view.key and not is_less:
            settled[index - 1] = settled[index]
    return settled


def _turns(states: Sequence[State], sights: Sequence[Sight]) -> Iterator[tuple[int, Actions]]:
    for index, state in enumerate(states):
        if index and state.action and state.action.strip():
            recent = sights[max(0, index - _ELEMENT_MEMORY) : index]
            if not (is_stale(state.error) or recent[-1].page.is_partial):
                # The id was taken, and on another screen it stands for another element.
                recent = [sight for sight in recent if sight.place == recent[-1].place]
            if not state.error and state.url == states[index - 1].url:
                recent = [sights[index], *recent]  # it was there, and the next snapshot may have it
            elements = ChainMap(*(sight.page.elements for sight in reversed(recent)))
            actions = read_actions(state.action, elements)
            yield index, tuple(a for a in actions if not (a.only_looks or _OWN_TOOL.search(a.verb)))


def _is_idle(actions: Actions, error: str | None) -> bool:
    return all(a.only_speaks for a in actions) or fault_of(actions, error) is Fault.SLIP


def _is_overtaken(actions: Actions, error: str | None, before: Sight, after: Sight) -> bool:
    """Whether another page came during an action that cannot have brought it."""
    is_inert = all(
        a.verb in ("focus", "hover") or (a.role in TEXT_FIELDS and a.value.startswith("Arrow"))
        for a in actions
    )
    return before.place != after.place and (is_inert or fault_of(actions, error) is Fault.BLOCKED)
