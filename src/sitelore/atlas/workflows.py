"""A run's goal with its steps, less the failures and the detours."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from sitelore.atlas.facts import Place, Recipe, Route, Workflow, to_unit
from sitelore.atlas.gists import gist
from sitelore.atlas.goals import named_blank
from sitelore.atlas.moves import Move
from sitelore.atlas.phrases import Phrases
from sitelore.atlas.recipes import recipe
from sitelore.atlas.screens import Sight
from sitelore.page.actions import UNREADABLE, Action, clip
from sitelore.page.address import title_parts
from sitelore.page.tree import tidy
from sitelore.store.records import Unit, key_of

_MAX_GOAL = 4000
_MAX_STEPS = 200
_ENTRIES = ("fill", "select")


def workflow(goal: str, moves: Sequence[Move], first: Sight) -> list[Unit]:
    """The workflow's unit, and its route's and its recipe's where it has steps."""
    goal = clip(tidy(goal), _MAX_GOAL)
    whole = straight_path(moves)
    path = whole[:_MAX_STEPS]
    if not goal and not path:
        return []
    followed = recipe(goal, moves, path) if path else None
    route = to_unit(_route(followed, path) if followed else Route(()))
    last = whole[-1].after if path else first
    brand = _brand([last, *(move.before for move in path)])
    steps = [
        f'on "{visit[0].before.title.removesuffix(brand) or place.path}": '
        + "; ".join(map(str, visit))
        for place, group in groupby(path, key=lambda move: move.before.place)
        if (visit := list(group))
    ]
    if len(whole) > len(path):
        steps.append(f"[… {len(whole) - len(path)} more steps]")
    steps.append(f'{"ended" if path else "seen"} on "{last.title or last.place.path}"')
    steps += [str(move) for move in moves[-1:] if move.action.only_speaks]
    places = tuple(dict.fromkeys([*(move.before.place for move in path), last.place]))
    unit = to_unit(
        Workflow(goal, tuple(steps), places, route.key if path else 0),
        family=route.key if path else key_of("goal", last.place.key, gist(goal, 40)),
        title=clip(goal, 200),
        text="\n".join([goal, *steps]),
        gists=[gist(goal)],
    )
    if not followed:
        return [unit]
    is_whole = goal and len(whole) == len(path)
    return [unit, route, to_unit(followed, anchor=unit.key)] if is_whole else [unit, route]


def _route(followed: Recipe, path: Sequence[Move]) -> Route:
    """The steps with the goal's values left out, be they typed, clicked or in a title."""
    values = Phrases(*followed.values)
    steps = []
    for move in path:
        place, action = move.before.place, move.action.in_general()
        if named_blank(followed.goal, followed.blanks, action) is not None:
            action = Action(action.verb, action.role, "…", action.value)
        title = "*" if place.is_record else values.replace(place.title)
        steps.append((Place(values.replace(place.path), title), action))
    return Route(tuple(steps))


def _brand(sights: Sequence[Sight]) -> str:
    """The ending that several of the titles share, with its separator; it need not be repeated."""
    titles = {sight.title: title_parts(sight.title) for sight in sights}
    endings = Counter(t[-len(parts[-1]) - len(" - ") :] for t, parts in titles.items() if parts[1:])
    return next((ending for ending, count in endings.most_common(1) if count > 1), "")


def straight_path(moves: Sequence[Move]) -> list[Move]:
    path: list[Move] = []
    for move, following in zip(moves, [*moves[1:], None], strict=False):
        if not _is_a_step(move, following):
            continue
        if move.action.verb in _ENTRIES and move.action.name:
            path = _without_earlier_entry(path, move)
        path.append(move)
        start = _loop_start(path)
        if start is not None and (following or start):  # a run that is one loop is its own point
            del path[start:]
    return path


def _is_a_step(move: Move, following: Move | None) -> bool:
    if move.action.only_speaks or (move.complaints and following):
        return False
    if move.has_effect:
        return True
    if move.error or move.action.verb == UNREADABLE:
        return False
    if move.is_unseen:
        return True
    # Some steps leave no trace in the tree: a password, or the focus for the next key press.
    return move.action.verb == "fill" or (
        move.action.verb == "focus" and following is not None and following.action.verb == "press"
    )


def _without_earlier_entry(path: list[Move], entry: Move) -> list[Move]:
    """Of two values put in one field with only other entries between, the second counts."""
    for back, move in enumerate(reversed(path), 1):
        if move.leaves or move.action.verb not in _ENTRIES:
            break
        written = {line.text for line, _ in move.difference.now}
        is_overwritten = any(old and old.text in written for _, old in entry.difference.now)
        if move.action.element == entry.action.element and is_overwritten:
            return path[:-back] + path[len(path) - back + 1 :]
    return path


def _loop_start(path: list[Move]) -> int | None:
    """Where the path was last at its present end, if nothing of weight has happened since."""
    end = path[-1]
    if not end.has_effect:
        return None
    start = None
    only_navigates = True
    for index in reversed(range(len(path))):
        move = path[index]
        if move.commits:
            break
        only_navigates &= move.leaves
        if move.before.view.key == end.after.view.key or (
            only_navigates and move.before.place == end.after.place
        ):
            start = index
    return start
