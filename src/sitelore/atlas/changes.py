"""What each action changed."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sitelore.atlas.facts import Change, to_unit
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import gist, searchable_title
from sitelore.page.actions import Action, clip
from sitelore.page.diff import Difference
from sitelore.page.lines import Field, Kind, Line
from sitelore.page.text import text_of
from sitelore.store.records import Unit, key_of

_APPEARED_CHARS = 900
_VANISHED_CHARS = 200
_LINE_CHARS = 400
_LEAD_UP = 12


def changes(moves: Sequence[Move]) -> Iterator[tuple[Unit, Move]]:
    lead_up: list[Action] = []
    for move in moves:
        # A page that moves on after a mere focus is the late work of the action before.
        is_bystander = move.action.verb == "focus" and move.leaves
        if move.action.only_speaks or not move.has_effect or is_bystander:
            continue
        if not move.complaints:
            lead_up += (action.in_general() for action in move.actions)
        steps = tuple(dict.fromkeys(reversed(lead_up)))[:_LEAD_UP][::-1]
        if move.leaves and not move.complaints:
            yield _change(move, steps), move
            lead_up = []
        elif move.difference and not _only_echoes(move):
            yield _change(move, ()), move


def effect(move: Move) -> str:
    if move.leaves and not (move.complaints and move.before.title == move.after.title):
        said = (f"message: {text}" for text in dict.fromkeys(move.complaints + move.messages[:3]))
        return "\n".join([f'led to "{move.after.title or move.after.place.path}"', *said])
    return _in_place(move.difference)


def _change(move: Move, lead_up: tuple[Action, ...]) -> Unit:
    start, end = move.before.place, move.after.place
    general = str(move.action.in_general())
    doubt = "(it reported an error, so this may have another cause)\n" if move.error else ""
    what = doubt + effect(move)
    result = end.topic if move.leaves else " ".join(_news(move.difference))
    return to_unit(
        Change(start, str(move), what, lead_up, end),
        anchor=end.key,
        family=key_of("change", start.topic, general, end.topic),
        title=searchable_title(start),
        text=f"{move}\n{what}",
        gists=[f"{start.topic}: {gist(general, 60)}. {gist(result, 80)}"],
    )


def _only_echoes(move: Move) -> bool:
    """That a field shows what was typed into it is no news."""
    now, typed = move.difference.now, move.action.value.rstrip("…")
    is_entry = move.action.verb == "fill" and len(now) == 1 and not move.difference.vanished
    return is_entry and any(f.value and f.value.startswith(typed) for f in now[0][0].fields())


def _news(difference: Difference) -> Iterator[str]:
    return (
        line.label or text_of(line) for line, old in difference.now[:8] if line.label or not old
    )


def _in_place(difference: Difference) -> str:
    # Controls first: a refreshed table would otherwise use up the room.
    now = sorted(difference.now, key=lambda pair: pair[0].kind is Kind.ROW)
    lines = _up_to([_describe(line, old) for line, old in now], _APPEARED_CHARS, "new or changed")
    gone = [f"gone: {clip(text_of(line), 100)}" for line in difference.vanished]
    return "\n".join(["stayed on the page", *lines, *_up_to(gone, _VANISHED_CHARS, "gone")])


def _describe(line: Line, old: Line | None) -> str:
    if old is None:
        return f"new: {clip(text_of(line), _LINE_CHARS)}"
    if isinstance(line, Field) and isinstance(old, Field) and line.options == old.options:
        line, old = replace(line, options=()), replace(old, options=())
    now, was = text_of(line), text_of(old)
    return f"now: {clip(now, _LINE_CHARS)}\n was: {clip(was, _LINE_CHARS // 2)}"


def _up_to(lines: list[str], limit: int, what: str) -> list[str]:
    size = 0
    for count, line in enumerate(lines):
        size += len(line)
        if size > limit and count:
            return [*lines[:count], f"[… {len(lines) - count} more lines {what}]"]
    return lines
