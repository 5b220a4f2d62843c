"""Actions that failed, did nothing, raised a complaint or led astray, and what worked next."""

import re
from collections.abc import Iterator, Sequence

from sitelore.atlas.facts import Pitfall, to_unit
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import gist, searchable_title
from sitelore.page.actions import MISSING_ELEMENT, UNREADABLE, clip
from sitelore.page.text import text_of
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
        if move.action.only_speaks or not (trouble := _trouble(move, later)):
            continue
        place = move.before.place
        earlier = moves[index - 1]
        if index and move.error and earlier.leaves and earlier.action == move.action:
            place = earlier.before.place
            trouble = f"had already taken effect; tried again, it {trouble}"
        elif move.action.role == MISSING_ELEMENT or move.action.verb == UNREADABLE:
            continue  # the agent's own slip, which says nothing about the site
        general = str(move.action.in_general())
        took_effect = bool(move.error) and move.has_effect and not move.complaints
        remedy = "" if took_effect else _remedy(move, later)
        unit = to_unit(
            Pitfall(place, str(move), trouble, remedy),
            anchor=place.key,
            family=key_of("pitfall", place.topic, general, gist(trouble, 40)),
            title=searchable_title(place),
            text=f"{move}\n{trouble}\n{remedy}",
            gists=[f"{place.topic}: {gist(general, 60)} {gist(trouble, 100)}"],
        )
        yield unit, move


def error_cause(error: str) -> str:
    """An error's first line, and the last line of its log, which is where the cause stands."""
    lines = [tidy(line[:2000]).lstrip("- ") for line in error.splitlines()]
    lines = [line for line in lines if line and not _RETRY_NOISE.match(line)] or ["an error"]
    ends = (_MARKUP.sub(r"<\1> \2", line) for line in dict.fromkeys((lines[0], lines[-1])))
    return " … ".join(clip(tidy(_ELEMENT_ID.sub("", line)), 160) for line in ends)


def _trouble(move: Move, later: Sequence[Move]) -> str:
    if move.complaints:
        return "the page objected: " + " / ".join(move.complaints)
    if move.error:
        if not move.has_effect and move.is_unseen:
            return f"failed: {error_cause(move.error)}"
        if not move.has_effect:
            return f"failed, and the page did not change: {error_cause(move.error)}"
        return f"reported {error_cause(move.error)}\nyet {_result(move)}"
    only_focuses = move.action.verb == "click" and move.action.role in TEXT_FIELDS
    is_quiet = only_focuses or move.action.verb.startswith(_QUIET_VERBS)
    if not (move.has_effect or is_quiet or move.is_unseen):
        return "did nothing: no error, and the page did not change"
    back = later[0] if later else None
    returns = back and back.after.place == move.before.place and not back.commits
    if returns and move.leaves and not move.commits:
        return f'led to "{move.after.title}", and the run came straight back'
    return ""


def _remedy(failed: Move, later: Sequence[Move]) -> str:
    """The steps up to the first one that did what the failed one seems to have been for."""
    tried = [move for move in later if not move.action.only_speaks]
    steps: list[Move] = []
    for move in tried:
        is_unseen = (move.action.verb in ("focus", "fill") or move.is_unseen) and not move.error
        if move.complaints or not (move.has_effect or is_unseen):
            continue
        steps.append(move)
        if move.has_effect and _makes_good(move, failed):
            path = "; ".join(dict.fromkeys(map(str, steps)))
            path = "trying the same again" if path == str(failed) else path
            return f"what worked: {path}\nthen {_result(move)}"
    if first := next((step for step in steps if step.has_effect), None):
        return f"the run went on with: {first}\nthen {_result(first)}"
    return "nothing that the run tried next worked" if tried else "the run ended here"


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


def _result(move: Move) -> str:
    if move.leaves:
        return f'it led to "{move.after.title or move.after.place.path}"'
    shown = [clip(text_of(line), 160) for line, _ in move.difference.now[:2]]
    return "the page showed: " + " / ".join(shown) if shown else "the page changed"
