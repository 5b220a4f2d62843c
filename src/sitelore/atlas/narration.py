"""What a run says of its own way: its stretches of steps, and what its agent called each page.

People ask about "the profile page", which is titled after a user. What names it is the link that
led there and the agent's thoughts on it. Those words find a screen, and are never quoted.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from sitelore.atlas.facts import Mention, Stretch, Visit, to_unit
from sitelore.atlas.gists import gist
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import Sight, have_own_titles
from sitelore.atlas.stories import stretch_lines
from sitelore.page.actions import MISSING_ELEMENT, UNREADABLE, clip
from sitelore.page.tree import tidy
from sitelore.store.records import Unit, key_of
from sitelore.trajectory import State

_STEPS = 10
_STRIDE = 5
_GOAL_CHARS = 200
_TITLE_CHARS = 60
_THOUGHT_CHARS = 400  # it opens with what it sees, and goes on to plan
_NEW_PARTS = 6
_WORD = re.compile(r"[^\W\d_]{2,}")


def stretches(goal: str, moves: Sequence[Move]) -> Iterator[tuple[Unit, Move]]:
    """Overlapping runs of steps, detours and all. A short run's workflow already is one."""
    steps = [move for move in moves if _is_a_step(move)]
    goal = clip(tidy(goal[: 2 * _GOAL_CHARS]), _GOAL_CHARS)
    is_titled = have_own_titles([move.before.place for move in steps])
    for start in range(0, len(steps) - _STRIDE, _STRIDE) if len(steps) > _STRIDE + 1 else ():
        taken = steps[start : start + _STEPS]
        visits = tuple(
            Visit(
                clip(place.title * is_titled, _TITLE_CHARS) or place.path,
                tuple(m.actions for m in visit),
            )
            for place, visit in groupby(taken, key=lambda move: move.before.place)
        )
        places = tuple(dict.fromkeys([*(m.before.place for m in taken), taken[-1].after.place]))
        fact = Stretch(
            goal, visits, start, len(steps), clip(taken[-1].arrival, _TITLE_CHARS), places
        )
        names = dict.fromkeys(gist(move.action.name, 30) for move in taken)
        unit = to_unit(
            fact,
            family=key_of("stretch", *names),
            text="\n".join([goal, *stretch_lines(fact)]),
            gists=[gist(goal), gist(", ".join(filter(None, names)))],
        )
        yield unit, taken[0]


def mentions(
    states: Sequence[State], sights: Sequence[Sight], stories: Iterable[tuple[Unit, Move]]
) -> Iterator[tuple[Unit, int]]:
    """One for each state that showed the run something new, with that state."""
    about: dict[int, list[int]] = defaultdict(list)
    labels: dict[int, str] = {}
    for unit, move in stories:
        # The thought before an action says what it is for, and the one after what came of it.
        about[move.state].append(unit.key)
        about[move.state - 1].append(unit.key)
        labels[move.state] = move.action.name if move.leaves else ""
    seen: set[int] = set()
    for index, (state, sight) in enumerate(zip(states, sights, strict=True)):
        new = [part.key for part in sight.parts if part.key not in seen]
        seen.update(new)
        stayed = index and sights[index - 1].place == sight.place
        parts = new[:_NEW_PARTS] if stayed or len(new) <= _NEW_PARTS else []
        words = " ".join(
            dict.fromkeys(_WORD.findall((state.thought or "")[:_THOUGHT_CHARS].lower()))
        )
        label = labels.get(index, "")
        if (new or about[index]) and (words or label):
            fact = Mention(tuple(dict.fromkeys([*about[index], *parts])) if words else ())
            yield to_unit(fact, anchor=sight.place.key, title=label, text=words), index


def _is_a_step(move: Move) -> bool:
    action = move.action
    if action.only_speaks or action.verb == UNREADABLE or action.role == MISSING_ELEMENT:
        return False
    return move.has_effect or (not move.error and bool(action.role or action.verb == "press"))
