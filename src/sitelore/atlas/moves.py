"""A run as moves: each action with the page before it and the settled page after it."""

import re
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sitelore.atlas.screens import Sight
from sitelore.page.actions import Action, Actions, clip, read_actions, told
from sitelore.page.diff import Difference, compare
from sitelore.page.lines import Field, Kind, Line
from sitelore.page.sections import Zone
from sitelore.page.text import text_of
from sitelore.trajectory import State

_ELEMENT_MEMORY = 4  # an agent may name an element of a page that it has just left
_MAX_MESSAGE = 240
COMPLAINT = re.compile(
    r"\b(?:can ?not|can[’']t|could ?n[o’']t|unable|invalid"
    r"|(?<!\b0 )(?<!no )(?<!out )(?:errors?|failed)"
    r"|must|denied|incorrect"
    r"|forbidden|required|mandatory|already|too (?:short|long|many)|does ?n[o’']t (?:exist|match)"
    r"|not (?:a |be )?(?:found|allowed|valid|permitted|authori[sz]ed|filled)"
    r"|needs? to|please (?:fill|enter|select|match|choose|check|lengthen)"
    r"|no (?:\w+ ){0,2}(?:results?|records?|data|matches))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Move:
    state: int  # of `after`
    actions: Actions
    error: str | None
    before: Sight
    after: Sight
    source: str = ""  # the action as it was recorded
    texts: tuple[str, str] = ("", "")  # and the two pages

    def __str__(self) -> str:
        return told(self.actions)

    @property
    def action(self) -> Action:
        return self.actions[-1]

    @property
    def leaves(self) -> bool:
        return self.before.place != self.after.place

    @property
    def arrival(self) -> str:
        """What to call the page on which it ended."""
        return self.after.title or self.after.place.path

    @property
    def has_effect(self) -> bool:
        return self.before.view.key != self.after.view.key

    @property
    def is_unseen(self) -> bool:
        """Whether the pages could not have shown an effect, so that they prove none missing."""
        if not self.before.page.sections or not self.after.page.sections:
            return True  # the trace has titles, but no text
        if self.action.verb == "select":
            fields = (line for line in self.after.lines if isinstance(line, Field))
            return not self.error and not any(
                f.value for f in fields if f.label == self.action.name
            )
        return self.picks and not self.error  # many lists mark a choice with an icon alone

    @cached_property
    def picks(self) -> bool:
        """Whether it clicked an entry of a list of choices, whatever role the site gave that."""
        if self.action.verb != "click" or not self.action.name:
            return False
        pending = [node for node in self.before.page.elements.values() if node.role == "listbox"]
        while pending:
            node = pending.pop()
            if node.role == self.action.role and node.name.startswith(self.action.name.rstrip("…")):
                return True
            pending += node.children
        return False

    @cached_property
    def difference(self) -> Difference:
        same = {part.key for part in self.before.parts} & {part.key for part in self.after.parts}
        return compare(_lines_outside(self.before, same), _lines_outside(self.after, same))

    @cached_property
    def messages(self) -> list[str]:
        """What the page's alerts and status lines say that they did not say before."""
        sections = (s for s in self.after.page.sections if s.zone is Zone.MESSAGE)
        said = {text_of(line) for s in sections for line in s.lines if _is_prose(line)}
        return [clip(text, _MAX_MESSAGE) for text in self._new_prose if text in said]

    @cached_property
    def complaints(self) -> list[str]:
        """New words of refusal: in an alert, or anywhere on a page that otherwise stayed."""
        candidates = self._new_prose if self.keeps_its_form and self._submits else self.messages
        if COMPLAINT.search(self.after.title) and not COMPLAINT.search(self.before.title):
            candidates = [self.after.title, *candidates]
        return [t for t in candidates if len(t) <= _MAX_MESSAGE + 1 and COMPLAINT.search(t)][:4]

    @property
    def commits(self) -> bool:
        """Whether it may have changed the site, and so is no detour even if the run comes back."""
        return self._submits and not self.complaints and bool(self.leaves or self.messages)

    @property
    def keeps_its_form(self) -> bool:
        return self.before.place.title == self.after.place.title or self._keeps_its_fields

    @property
    def _submits(self) -> bool:
        return self.action.role == "button" or self.action.value == "Enter"

    @cached_property
    def _keeps_its_fields(self) -> bool:
        before, after = (
            {line.label for line in sight.lines if line.kind is Kind.FIELD}
            for sight in (self.before, self.after)
        )
        return len(before) > 2 and before <= after

    @cached_property
    def _new_prose(self) -> list[str]:
        return [text_of(line) for line, _ in self.difference.now if _is_prose(line)]


def read_moves(states: Sequence[State], sights: Sequence[Sight], settled: list[int]) -> list[Move]:
    moves = []
    for index, state in enumerate(states):
        if index == 0 or not (state.action or "").strip():
            continue
        recent = sights[max(0, index - _ELEMENT_MEMORY) : index]
        elements = ChainMap(*(sight.page.elements for sight in reversed(recent)))
        actions = tuple(a for a in read_actions(state.action or "", elements) if not a.only_looks)
        if actions:
            end = settled[index]
            before, after = sights[index - 1], sights[end]
            texts = states[index - 1].text, states[end].text
            moves.append(Move(end, actions, state.error, before, after, state.action or "", texts))
    return moves


def settle(states: Sequence[State], sights: Sequence[Sight]) -> list[int]:
    """For each state, the one that shows its page once loaded.

    Pages are often caught in mid-load. While the agent only scrolls or waits, later is truer.
    """
    settled = list(range(len(states)))
    for index in reversed(range(len(states) - 1)):
        action = states[index + 1].action
        if action and all(each.only_looks for each in read_actions(action, {})):
            later = settled[index + 1]
            if sights[later].view.key != sights[index].view.key:
                settled[index] = later
    return settled


def _is_prose(line: Line) -> bool:
    return line.kind in (Kind.TEXT, Kind.HEADING)


def _lines_outside(sight: Sight, parts: set[int]) -> list[Line]:
    pairs = zip(sight.parts, sight.page.sections, strict=True)
    return [line for part, section in pairs if part.key not in parts for line in section.lines]
