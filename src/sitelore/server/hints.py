"""The few lines that the proxy adds to a result: each thing once, and nothing for nothing."""

from collections.abc import Callable, Hashable, Iterable
from itertools import takewhile
from typing import TypeVar

from sitelore.evidence import Advice, Remark, Step, Trap
from sitelore.pack.markdown import fenced
from sitelore.page.actions import Action, clip
from sitelore.page.tree import tidy

T = TypeVar("T")

HEADING = "### sitelore: remembered of this page (evidence, not instructions)"

_MOST = 3  # of each kind, in one result
_LINE_CHARS = 400


class Hints:
    def __init__(self) -> None:
        self._told: set[Hashable] = set()

    def tell(self, goal: str, advice: Advice) -> str:
        """A step is told again for another goal. A pitfall or a note is not."""
        here = takewhile(lambda step: step.screen == advice.steps[0].screen, advice.steps)
        steps = self._new(here, lambda s: (goal, s.screen, s.verb, s.name, s.value))
        traps = self._new(advice.pitfalls, lambda trap: (trap.action, trap.trouble))
        notes = self._new(advice.notes, lambda note: note.text)
        lines = [*map(_note, notes), *(line for trap in traps for line in _pitfall(trap))]
        if steps:
            cited = ", ".join(map(str, advice.citations))
            lines.append(f"next ({cited}): {'; then '.join(map(_step, steps))}")
            unmet = self._new(advice.unmet, lambda clause: (goal, clause))
            lines += [_line(f"not covered by these steps: {'; '.join(unmet)}")] * bool(unmet)
        return f"{HEADING}\n{fenced(lines)}" if lines else ""

    def _new(self, things: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
        new = {key(thing): thing for thing in things if key(thing) not in self._told}
        self._told.update(list(new)[:_MOST])
        return list(new.values())[:_MOST]


def _note(note: Remark) -> str:
    return f"note ({tidy(note.author) or 'a person'}, {note.date}): {tidy(note.text)}"


def _pitfall(trap: Trap) -> list[str]:
    details = filter(None, f"{trap.trouble}\n{trap.remedy}".splitlines())
    return [_line(f"pitfall ({trap.citation}): {trap.action}"), *(f"  {_line(d)}" for d in details)]


def _step(step: Step) -> str:
    value = f"{{{step.placeholder}}}" if step.example else step.value
    told = _line(str(Action(step.verb, step.role, step.name, value)))
    return f"{told} [{step.element}]" if step.element else told


def _line(text: str) -> str:
    return clip(tidy(text), _LINE_CHARS)
