"""A run's moves without its failures and detours."""

from collections.abc import Sequence

from sitelore.atlas.faults import Fault
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import Sight
from sitelore.page.actions import UNREADABLE, Action
from sitelore.page.text import text_of
from sitelore.sites import host_of

_ENTRIES = ("fill", "select")


def straight_path(moves: Sequence[Move]) -> list[Move]:
    path: list[Move] = []
    writes = any(move.commits for move in moves)
    for move, following in zip(moves, [*moves[1:], None], strict=False):
        if not _is_a_step(move, following):
            continue
        if move.action.verb in _ENTRIES and move.action.name:
            path = _without_earlier_entry(path, move)
        path.append(move)
        start = _loop_start(path)
        # A run that is one loop is its own point, as is the last loop of a search for an answer.
        is_the_point = not move.later and (not start or (following and not writes))
        if start is not None and not is_the_point:
            del path[start:]
    return path


def last_refusal(moves: Sequence[Move]) -> list[str]:
    """What the page said against the last form that the run sent, if it never got past that."""
    tried: set[Action] = set()
    for move in reversed(moves):
        if move.commits:
            break
        if move.submits and move.complaints and not move.searches:
            is_past = move.action in tried or any(
                each.enters
                and each.action.verb != "fill"
                and not set(move.complaints) & _texts(each.after)
                for each in move.later
                if each.keeps_its_form
            )
            return [] if is_past else move.complaints
        if move.has_effect:
            tried.add(move.action)
    return []


def _texts(page: Sight) -> set[str]:
    return set(map(text_of, page.lines))


def _may_write(move: Move) -> bool:
    """Such a move is no detour, even if the run comes back. Some forms save themselves."""
    if move.complaints:
        return False
    if move.enters:
        return move.moves_its_form or move.is_confirmed
    return move.commits or (move.submits and move.leaves and not move.searches)


def _is_needed_later(move: Move) -> bool:
    """It copied something, fetched from another site, or left a tab to which the run returns."""
    if move.action.verb == "press":
        return move.action.value.casefold().endswith(("+c", "+x"))
    if not move.switches_tabs:
        return False
    start, end = map(host_of, move.urls)
    return bool(start and end and start != end) or any(each.switches_tabs for each in move.later)


def _is_a_step(move: Move, following: Move | None) -> bool:
    if move.action.only_speaks or move.fault is Fault.BLOCKED:
        return False
    if move.complaints and move.later:
        return False
    if move.has_effect:
        refused = (each for each in move.earlier[:1] if each.complaints)
        return all(each.before.view.key != move.after.view.key for each in refused)
    if move.error or move.action.verb == UNREADABLE:
        return False
    if move.is_unseen or (following and _opens_a_menu(move, following)):
        return True
    # Some steps leave no trace in the tree: a password, a shortcut, or the focus for a key press.
    if move.action.verb == "press":
        return not move.submits and bool(move.later)
    return move.action.verb == "fill" or (
        move.action.verb == "focus" and following is not None and following.action.verb == "press"
    )


def _opens_a_menu(move: Move, following: Move) -> bool:
    """A menu that only a style hides is in the tree all along, so opening it changes nothing."""
    if following.action.verb != "click" or following.action == move.action:
        return False
    is_item = following.action.role.startswith("menuitem") or following.picks
    was_hidden = any(
        each.fault is Fault.BLOCKED and each.action == following.action for each in move.earlier
    )
    return move.action.verb == "hover" or (move.action.verb == "click" and (is_item or was_hidden))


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
        if _may_write(move) or _is_needed_later(move):
            break
        only_navigates &= move.leaves
        if move.before.view.key == end.after.view.key or (
            only_navigates and move.before.place == end.after.place
        ):
            start = index
    return start
