"""A workflow in a form that can be followed: its steps as data, and how each page looked."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from sitelore.atlas.facts import Blank, Place, Recipe, Stop
from sitelore.atlas.goals import find_blanks, named_blank, phrase, typed_blank
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import Sight
from sitelore.page.actions import MISSING_ELEMENT, UNREADABLE, Action, clip
from sitelore.page.controls import SEPARATOR, TICK_FIELDS, text_within
from sitelore.page.lines import Kind, Line
from sitelore.page.tree import Node

_MARKS_PER_STEP = 5  # of what appeared, and again of what vanished
_MAX_MARK = 240
_MAX_NAME = 80
_DIGIT = re.compile(r"\d")
_FOCUSED = re.compile(
    r"^[\t -]*+(?:\[\S+\] )?(?!RootWebArea)(?=.*(?:, focused|\[active\]))"
    r"""(\w+) ?(?:'([^'\n]*)'|"([^"\n]*)")?""",
    re.MULTILINE,
)
_LIST_NAME = re.compile(r"^[a-z ]+: ")


def recipe(goal: str, path: Sequence[Move], first: Sight) -> Recipe:
    steps = [(move, action) for move in path for action in move.actions if _can_follow(action)]
    sights = [*(move.before for move, _ in steps), path[-1].after if path else first]
    addresses = (f"{sight.title} {sight.place.path}" for sight in sights)
    blanks = find_blanks(goal, [_as_meant(move, action) for move, action in steps], addresses)
    values = [goal[blank.start : blank.end] for blank in blanks]
    marks = _telling_marks(sights, values)
    for index, (move, _) in enumerate(steps):
        if not move.has_effect and move.picks:  # only the focus can tell that it was done
            before, after = map(focus_of, move.texts)
            marks[index] += (before,)
            marks[index + 1] += (after,)
    stops = [
        _stop(goal, blanks, move, action, seen)
        for (move, action), seen in zip(steps, marks, strict=False)
    ]
    end = sights[-1]
    stops.append(Stop(end.place, end.title, marks[-1]))
    shown = "\n".join([end.title, *marks_of(end.lines)])
    proof = tuple(number for number, value in enumerate(values) if phrase(value).search(shown))
    return Recipe(goal, tuple(blanks), tuple(stops), proof)


def marks_of(lines: Iterable[Line]) -> dict[str, None]:
    """What a page shows, piece by piece and in order, without what is entered in its fields."""
    pieces = (piece for line in lines for piece in _pieces(line))
    return dict.fromkeys(piece.casefold() for piece in pieces if 0 < len(piece) <= _MAX_MARK)


def focus_of(page: str) -> str:
    """A mark for the element that has the focus."""
    focused = _FOCUSED.findall(page)
    return f"focus: {' '.join(filter(None, focused[-1])) if focused else ''}"[:_MAX_MARK].casefold()


def name_of(node: Node) -> str:
    """As an action gives it."""
    return clip(node.name or text_within(node), _MAX_NAME)


def is_ticked(nodes: Iterable[Node], name: str) -> bool | None:
    """The state of the checkbox or radio button with this name; None if there is none."""
    boxes = (node for node in nodes if node.role in TICK_FIELDS and name_of(node) == name)
    return next(("checked" in box.states for box in boxes), None) if name else None


def _as_meant(move: Move, action: Action) -> Action:
    is_pick = action is move.action and move.picks
    return Action(action.verb, "option", action.name) if is_pick else action


def _can_follow(action: Action) -> bool:
    return action.role != MISSING_ELEMENT and action.verb not in (UNREADABLE, "focus")


def _stop(
    goal: str, blanks: Sequence[Blank], move: Move, action: Action, marks: tuple[str, ...]
) -> Stop:
    was, now = (is_ticked(s.page.elements.values(), action.name) for s in (move.before, move.after))
    return Stop(
        move.before.place,
        move.before.title,
        marks,
        action,
        nth=_position(move, action),
        typed=typed_blank(goal, blanks, action),
        named=named_blank(goal, blanks, _as_meant(move, action)),
        ticks=now if was is not None and was != now else None,
    )


def _position(move: Move, action: Action) -> int:
    """Which of the elements with its role and name the action was on."""
    alike = (
        element
        for element, node in move.before.page.elements.items()
        if node.role == action.role and name_of(node) == action.name
    )
    words = set(re.findall(r"[\w-]+", move.source))
    return next((position for position, element in enumerate(alike) if element in words), 0)


def _pieces(line: Line) -> list[str]:
    if line.kind is Kind.FIELD:
        is_open = "expanded" in line.text.partition(" = ")[0]
        return [line.label, f"{line.label} (expanded)" * is_open]
    return _LIST_NAME.sub("", line.text).split(SEPARATOR)


def _telling_marks(sights: Sequence[Sight], values: Sequence[str]) -> list[tuple[str, ...]]:
    """For each page, the few marks that tell it from the route's other pages of that screen."""
    visits: dict[Place, list[int]] = defaultdict(list)
    for index, sight in enumerate(sights):
        visits[sight.place].append(index)
    holds_value = phrase(*values)
    telling: list[tuple[str, ...]] = [()] * len(sights)
    for indexes in (indexes for indexes in visits.values() if len(indexes) > 1):
        pages = [marks_of(sights[index].lines) for index in indexes]
        watched = {
            mark: None
            for before, after in pairwise(pages)
            for has, lacks in ((after, before), (before, after))
            for mark in islice(_only_in(has, lacks, holds_value), _MARKS_PER_STEP)
        }
        for index, page in zip(indexes, pages, strict=True):
            telling[index] = tuple(mark for mark in watched if mark in page)
    return telling


def _only_in(
    page: dict[str, None], other: dict[str, None], holds_value: re.Pattern[str]
) -> Iterator[str]:
    """The goal's values first. Other numbers are counts and times, which will differ next time."""
    marks = [mark for mark in page if mark not in other]
    steady = [mark for mark in marks if not _DIGIT.search(holds_value.sub("", mark))]
    return iter(sorted(steady, key=lambda mark: not holds_value.search(mark)))
