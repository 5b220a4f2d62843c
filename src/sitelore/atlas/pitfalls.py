"""Actions that failed, did nothing, raised a complaint or led astray, and what worked next."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from sitelore.atlas.facts import Outcome, Pitfall, Sequel, Trouble, to_unit
from sitelore.atlas.gists import gist
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import searchable_title
from sitelore.atlas.stories import SHOWN_CHARS, story_lines, trouble_lines
from sitelore.page.actions import MISSING_ELEMENT, UNREADABLE, clip
from sitelore.page.text import shortened, text_of
from sitelore.page.tree import TEXT_FIELDS, tidy
from sitelore.store.records import Unit, key_of

_LOOK_AHEAD = 12
_QUIET_VERBS = ("focus", "hover", "new tab", "tab ", "clear", "fill", UNREADABLE)
_ELEMENT_ID = re.compile(r' with bid "[^"]*"')
_MARKUP = re.compile(r"<(\w+)[^<>]*>(?:([^<>]*)</\1>)?")
_RETRY_NOISE = re.compile(r"(?:retrying|waiting \d+ ?ms|attempt #|Call log|=====)")


def pitfalls(moves: Sequence[Move]) -> Iterator[tuple[Unit, Move]]:
    for index, move in enumerate(moves):
        later = moves[index + 1 : index + 1 + _LOOK_AHEAD]
        if move.action.only_speaks or not (pitfall := _pitfall(move, later)):
            continue
        earlier = moves[index - 1]
        if index and move.error and earlier.leaves and earlier.action == move.action:
            pitfall = replace(pitfall, place=earlier.before.place, is_repeat=True)
        elif move.action.role == MISSING_ELEMENT or move.action.verb == UNREADABLE:
            continue  # the agent's own slip, which says nothing about the site
        if pitfall.trouble is not Trouble.FALSE_ALARM:
            pitfall = _with_remedy(pitfall, move, later)
        place, general = pitfall.place, str(move.action.in_general())
        trouble = "\n".join(trouble_lines(pitfall))
        unit = to_unit(
            pitfall,
            anchor=place.key,
            family=key_of("pitfall", place.topic, general, gist(trouble, 40)),
            title=searchable_title(place),
            text="\n".join(story_lines(pitfall)),
            gists=[f"{gist(general, 60)} {gist(trouble, 100)}"],
        )
        yield unit, move


def error_cause(error: str) -> str:
    """An error's first line, and the last line of its log, which is where the cause stands."""
    lines = [tidy(line[:2000]).lstrip("- ") for line in error.splitlines()]
    lines = [line for line in lines if line and not _RETRY_NOISE.match(line)] or ["an error"]
    ends = (_MARKUP.sub(r"<\1> \2", line) for line in dict.fromkeys((lines[0], lines[-1])))
    return " … ".join(clip(tidy(_ELEMENT_ID.sub("", line)), 160) for line in ends)


def _pitfall(move: Move, later: Sequence[Move]) -> Pitfall | None:
    met = partial(Pitfall, move.before.place, move.actions)
    if move.complaints:
        return met(Trouble.REFUSED, tuple(move.complaints))
    if move.error:
        cause = (error_cause(move.error),)
        if move.has_effect:
            return met(Trouble.FALSE_ALARM, cause, _outcome(move))
        return met(Trouble.FAILED if move.is_unseen else Trouble.FAILED_VISIBLY, cause)
    only_focuses = move.action.verb == "click" and move.action.role in TEXT_FIELDS
    is_quiet = only_focuses or move.action.verb.startswith(_QUIET_VERBS)
    if not (move.has_effect or is_quiet or move.is_unseen):
        return met(Trouble.IGNORED)
    back = later[0] if later else None
    returns = back and back.after.place == move.before.place and not back.commits
    if returns and move.leaves and not move.commits:
        return met(Trouble.ASTRAY, outcome=Outcome(move.after.title))
    return None


def _with_remedy(pitfall: Pitfall, failed: Move, later: Sequence[Move]) -> Pitfall:
    """The steps up to the first one that did what the failed one seems to have been for."""
    tried = [move for move in later if not move.action.only_speaks]
    steps: list[Move] = []
    for move in tried:
        is_unseen = (move.action.verb in ("focus", "fill") or move.is_unseen) and not move.error
        if move.complaints or not (move.has_effect or is_unseen):
            continue
        steps.append(move)
        if move.has_effect and _makes_good(move, failed):
            remedy = tuple(dict.fromkeys(step.actions for step in steps))
            return replace(pitfall, sequel=Sequel.WORKED, remedy=remedy, then=_outcome(move))
    if first := next((step for step in steps if step.has_effect), None):
        remedy = (first.actions,)
        return replace(pitfall, sequel=Sequel.WENT_ON, remedy=remedy, then=_outcome(first))
    return replace(pitfall, sequel=Sequel.STUCK if tried else Sequel.ENDED)


def _makes_good(move: Move, failed: Move) -> bool:
    name = failed.action.name.rstrip("…")
    if failed.complaints:
        return move.action == failed.action
    if failed.leaves:
        return move.leaves and move.before.place == failed.before.place
    if not name or move.before.place != failed.before.place:
        return False
    if move.action.name == failed.action.name:
        return True
    return not move.leaves and any(
        name in text_of(line) for line, old in move.difference.now if old
    )


def _outcome(move: Move) -> Outcome:
    if move.leaves:
        return Outcome(move.arrival)
    return Outcome(shown=tuple(shortened(line, SHOWN_CHARS) for line, _ in move.difference.now[:2]))
