"""A run's moves without its failures and detours."""

from collections.abc import Sequence

from sitelore.atlas.moves import Move
from sitelore.page.actions import UNREADABLE
from sitelore.page.text import text_of

_ENTRIES = ("fill", "select")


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
        written = {text_of(line) for line, _ in move.difference.now}
        is_overwritten = any(old and text_of(old) in written for _, old in entry.difference.now)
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
