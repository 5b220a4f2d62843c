"""A run's moves without its failures and detours."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from urllib.parse import parse_qsl

from sitelore.atlas.faults import Fault
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import Sight
from sitelore.page.actions import UNREADABLE, Action, read_calls
from sitelore.page.text import text_of
from sitelore.sites import host_of

_ENTRIES = ("fill", "select")
_CLAUSE = re.compile(r"[,;:.?!]\s|\n")
_TERM = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+")
_PHRASE = 4  # so many words in a row are on a page by no chance
_MAX_QUOTES = 200
_MAX_PATH = 400  # each step is weighed against all before it, and a workflow keeps fewer anyway


class _Quotes:
    """The phrases and numbers, not from the goal, that a run typed, replied or reckoned with."""

    def __init__(self, goal: str, moves: Sequence[Move]) -> None:
        given = _plain(goal)
        uses = ((q, move) for move in moves for q in _quotes(move) if q not in given)
        self._users = dict(reversed(list(islice(uses, _MAX_QUOTES))))  # the first of each
        self._shown: dict[int, set[str]] = {}

    def come_from(self, loop: Sequence[Move], kept: Sequence[Move]) -> bool:
        """Whether the loop showed one that the run had from nowhere else."""
        found = {
            quote
            for move in loop[:-1]
            for quote in self._on(move.after)
            if (user := self._users[quote]).position > loop[-1].position
            if quote not in self._on(user.before)
        }
        return bool(found) and bool(found.difference(*(self._on(m.before) for m in kept)))

    def _on(self, page: Sight) -> set[str]:
        if self._users and page.view.key not in self._shown:
            text = _plain("\n".join(map(text_of, page.lines)))
            self._shown[page.view.key] = {quote for quote in self._users if quote in text}
        return self._shown.get(page.view.key, set())


def _quotes(move: Move) -> Iterator[str]:
    calls = read_calls(move.source)[-1:] if move.action.verb in ("fill", "type", "reply") else []
    before = (turn for each in move.earlier[:1] for turn in each.unheard)
    calls += (c for turn in before for c in read_calls(turn.source) if "calculat" in c.name)
    for clause in _CLAUSE.split("\n".join(text for call in calls for text in call.arguments[-1:])):
        words = _plain(clause).split()
        yield from (f" {word} " for word in words if word[0].isdigit() and word[1:])
        for start in range(0, max(1, len(words) - _PHRASE + 1), _PHRASE):
            if len(phrase := " ".join(words[start : start + _PHRASE])) > len("done"):
                yield f" {phrase} "


def _plain(text: str) -> str:
    """Its words between spaces, with 1,200.00 as 1200."""
    terms = (term.replace(",", "").removesuffix(".00") for term in _TERM.findall(text.casefold()))
    return f" {' '.join(terms)} "


def straight_path(goal: str, moves: Sequence[Move]) -> list[Move]:
    path: list[Move] = []
    writes = any(move.commits for move in moves)
    quotes = _Quotes(goal, moves)
    left: set[object] = set()  # places and views, to one of which a loop must return
    for move, following in zip(moves, [*moves[1:], None], strict=False):
        if not _is_a_step(move, following):
            path += _entries_of(move)
            continue
        if move.action.verb in _ENTRIES and move.action.name and len(path) < _MAX_PATH:
            path = _without_earlier_entry(path, move)
        path.append(move)
        left |= {move.before.place, move.before.view.key}
        if len(path) > _MAX_PATH or left.isdisjoint((move.after.place, move.after.view.key)):
            continue
        start = None
        for index in _loop_starts(path):
            if quotes.come_from(path[index:], kept=path[: index + 1]):
                break
            if not _brings_the_next_element(path[index].before, move):
                start = index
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
        return _offers_the_next_element(move)
    if move.has_effect:
        refused = (each for each in move.earlier[:1] if each.complaints)
        return not any(
            each.before.view.key == move.after.view.key or (move.only_dismisses and move.later)
            for each in refused
        )
    if move.error or move.action.verb == UNREADABLE:
        return False
    if move.is_unseen or (following and opens_a_menu(move, following)):
        return True
    # Some steps leave no trace in the tree: a password, a shortcut, or the focus for a key press.
    if move.action.verb == "press":
        return not move.submits and bool(move.later)
    return move.action.verb == "fill" or (
        move.action.verb == "focus" and following is not None and following.action.verb == "press"
    )


def _offers_the_next_element(refused: Move) -> bool:
    """An objection may come with the way past it, such as "Keep as entered"."""
    following = refused.later[0]
    if refused.leaves or following.enters or following.only_dismisses or not following.has_effect:
        return False
    return _brings_the_next_element(refused.before, refused)


def _entries_of(refused: Move) -> list[Move]:
    """One turn may fill a form and send it. What it filled in stays, though that was refused."""
    if not (refused.complaints and refused.actions[1:] and refused.keeps_its_form):
        return []
    return [replace(refused, actions=refused.actions[:-1], after=refused.before)]


def opens_a_menu(move: Move, following: Move) -> bool:
    """A menu that only a style hides is in the tree all along, so opening it changes nothing."""
    if following.action.verb != "click" or following.action == move.action:
        return False
    is_item = following.action.role.startswith(("menuitem", "listitem")) or following.picks
    was_hidden = any(
        each.fault is Fault.BLOCKED and each.action == following.action for each in move.earlier
    )
    return move.action.verb == "hover" or (move.action.verb == "click" and (is_item or was_hidden))


def _without_earlier_entry(path: list[Move], entry: Move) -> list[Move]:
    """Of two values put in one field with only other entries between, the second counts."""
    replaced = {text_of(old) for _, old in entry.difference.now if old}
    for back, move in enumerate(reversed(path) if replaced else (), 1):
        if move.leaves or move.action.verb not in _ENTRIES:
            break
        written = (text_of(line) for line, _ in move.difference.now)
        if move.action.element == entry.action.element and not replaced.isdisjoint(written):
            return path[:-back] + path[len(path) - back + 1 :]
    return path


def _brings_the_next_element(start: Sight, end: Move) -> bool:
    """A list that was sorted on the way is the same place, but has other entries."""
    if start.view.key == end.after.view.key or not end.later:
        return False
    name = end.later[0].action.name
    was_there, is_there = (any(name in x.names for x in page.lines) for page in (start, end.after))
    return bool(name) and is_there and not was_there


def _loop_starts(path: list[Move]) -> Iterator[int]:
    """Where the path was at its present end, with nothing of weight since. The latest first."""
    end = path[-1]
    if not end.has_effect:
        return
    only_navigates = True
    for index in reversed(range(len(path))):
        move = path[index]
        if _may_write(move) or _is_needed_later(move):
            break
        only_navigates &= move.leaves
        if move.before.view.key == end.after.view.key or (
            only_navigates and _is_opened_again(move, end, path[index - 1] if index else None)
        ):
            yield index


def _is_opened_again(start: Move, end: Move, previous: Move | None) -> bool:
    """Coming back to a screen undoes a page number, a filter or an open menu."""
    if start.before.place != end.after.place:
        return False
    was, now = (
        set(parse_qsl(url.partition("#")[0].partition("?")[2]))
        for url in (start.urls[0], end.urls[1])
    )
    return was == now and (not previous or previous.urls[0] != previous.urls[1] or previous.leaves)
