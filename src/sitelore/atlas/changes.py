"""What each action changed."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from sitelore.atlas.facts import Change, Edit, to_unit
from sitelore.atlas.faults import Fault
from sitelore.atlas.gists import gist, line_gists
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import searchable_title
from sitelore.atlas.stories import (
    GONE_CHARS,
    MENU_OPENED,
    NEW_CHARS,
    OLD_CHARS,
    edit_lines,
    opens_menu,
    story_lines,
)
from sitelore.page.actions import Action
from sitelore.page.diff import Difference
from sitelore.page.lines import Field, Kind, Line
from sitelore.page.sections import Zone
from sitelore.page.text import shortened
from sitelore.store.records import Unit, key_of

_APPEARED_CHARS = 900
_VANISHED_CHARS = 200
_LEAD_UP = 12
_NO_NEWS = re.compile(r"\d\S*|\w+(?:\.\.\.|…)")  # status lines hold figures, and "Loading..."
_BARE = (Kind.LINKS, Kind.CONTROLS, Kind.OPEN)


def changes(moves: Sequence[Move]) -> Iterator[tuple[Unit, Move]]:
    lead_up: list[Action] = []
    for move in moves:
        if move.action.only_speaks or not move.has_effect or move.fault is Fault.BLOCKED:
            continue
        if move.switches_tabs and not move.action.value.startswith("http"):
            lead_up = []  # what another tab shows is the run's doing, and not the site's
            continue
        if not move.complaints:
            lead_up += (action.in_general() for action in move.actions)
        lead_up = list(dict.fromkeys(reversed(lead_up)))[:_LEAD_UP][::-1]
        if move.is_early:
            continue
        if move.leaves and not move.complaints:
            yield _unit(move, tuple(lead_up)), move
            lead_up = []
        elif _own_difference(move) and not _only_echoes(move):
            yield _unit(move, ()), move


def _unit(move: Move, lead_up: tuple[Action, ...]) -> Unit:
    start, end = move.before.place, move.after.place
    is_in_doubt = move.fault is Fault.UNKNOWN
    change = _with_effect(Change(start, move.actions, end, is_in_doubt, lead_up=lead_up), move)
    general = str(move.action.in_general())
    news = (edit.new for edit in change.edits if edit.new)
    result = " ".join([f"{end.topic}.", *change.messages] if move.leaves else line_gists(news, 1))
    result = f"{MENU_OPENED}. {result}" if opens_menu(change) else result
    return to_unit(
        change,
        anchor=end.key,
        family=key_of("change", start.topic, general, end.topic),
        title=searchable_title(start),
        text="\n".join(story_lines(change)),
        gists=[f"{gist(general, 60)}. {gist(result, 130)}"],
    )


def _with_effect(change: Change, move: Move) -> Change:
    if move.leaves and not (move.complaints and move.before.title == move.after.title):
        said = [text for text in move.messages if not _NO_NEWS.fullmatch(text)]
        messages = tuple(dict.fromkeys(move.complaints + said[:3]))
        return replace(change, led_to=move.arrival, messages=messages)
    # Controls first: a refreshed table would otherwise use up the room.
    difference = _own_difference(move)
    now = sorted(difference.now, key=lambda pair: pair[0].kind is Kind.ROW)
    vanished = difference.vanished
    new = _up_to((_edit(old, line) for line, old in now), _APPEARED_CHARS)
    gone = _up_to((Edit(shortened(line, GONE_CHARS), None) for line in vanished), _VANISHED_CHARS)
    more_new, more_gone = len(now) - len(new), len(vanished) - len(gone)
    above = _above(move.after.lines, now[0][0]) if now and not now[0][1] else None
    old_path, new_path = (re.split("[?#]", url)[0].rstrip("/") for url in move.urls)
    return replace(
        change,
        edits=(*new, *gone),
        more_new=more_new,
        more_gone=more_gone,
        above=above,
        is_other_record=old_path != new_path
        and not (move.complaints or move.enters or move.searches),
    )


def _own_difference(move: Move) -> Difference:
    """The site's frame has a life of its own: it counts, and folds with the window."""
    sections = (*move.before.page.sections, *move.after.page.sections)
    frame = {line for section in sections if section.zone is Zone.FRAME for line in section.lines}
    now, vanished = move.difference.now, move.difference.vanished
    new = [line for line, _ in now if line in frame]
    if not new and move.action.verb not in ("fill", "type"):
        return move.difference
    if move.action.verb in ("fill", "type"):
        is_its_own = any(field.value for line in new for field in line.fields())
    else:  # a fold swaps some controls for others, and says nothing
        is_folded = not frame.isdisjoint(vanished) and all(line.kind in _BARE for line in new)
        names = {name for line in frame.intersection((*new, *vanished)) for name in line.names}
        is_its_own = not is_folded or (bool(move.action.role) and move.action.name in {"", *names})
        frame -= {line for line, old in now if old}
    if is_its_own:
        return move.difference
    return Difference(
        [pair for pair in now if pair[0] not in frame], [x for x in vanished if x not in frame]
    )


def _above(lines: list[Line], new: Line) -> Line | None:
    """A dialog or a menu says what it is, and stands wherever the tree puts it."""
    position = 0 if new.kind is Kind.OPEN else lines.index(new)
    return shortened(lines[position - 1], GONE_CHARS) if position else None


def _only_echoes(move: Move) -> bool:
    """That a field shows what was typed into it is no news."""
    difference = _own_difference(move)
    now, typed = difference.now, move.action.value.rstrip("…")
    is_entry = move.action.verb == "fill" and len(now) == 1 and not difference.vanished
    return is_entry and any(f.value and f.value.startswith(typed) for f in now[0][0].fields())


def _edit(old: Line | None, new: Line) -> Edit:
    if isinstance(old, Field) and isinstance(new, Field) and old.options == new.options:
        old, new = replace(old, options=()), replace(new, options=())
    return Edit(old and shortened(old, OLD_CHARS), shortened(new, NEW_CHARS))


def _up_to(edits: Iterable[Edit], chars: int) -> list[Edit]:
    """As many as can be told in so many characters, and at least one."""
    kept: list[Edit] = []
    for edit in edits:
        chars -= len("\n".join(edit_lines(edit)))
        if chars < 0 and kept:
            break
        kept.append(edit)
    return kept
