"""The traps of a site that a run met, with or without an error, and what worked next."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from urllib.parse import parse_qsl

from msgspec.structs import replace

from sitelore.atlas.detours import opens_a_menu
from sitelore.atlas.facts import Outcome, Pitfall, Sequel, Trouble, to_unit
from sitelore.atlas.faults import Fault, error_cause, is_stale
from sitelore.atlas.gists import gist
from sitelore.atlas.messages import fields_of
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import searchable_title
from sitelore.atlas.stories import SHOWN_CHARS, story_lines, trouble_lines
from sitelore.page.actions import MISSING_ELEMENT, clip
from sitelore.page.address import without_numbers
from sitelore.page.lines import Field, Kind
from sitelore.page.sections import Zone
from sitelore.page.text import shortened, text_of
from sitelore.page.tree import FIELDS, TEXT_FIELDS, TICK_FIELDS
from sitelore.sites import host_of
from sitelore.store.records import Unit, key_of

_PAGE_NUMBER = re.compile(r"p|pg|paged?|.*[_\[]page\]?|page_?n\w*", re.IGNORECASE)
_CURSOR = re.compile(r"(?:next|after|cursor|offset)\b")
_STILL_WAITING = re.compile(r"… (?:waiting for|locator resolved|done scrolling)")
_COVERED = "intercepts pointer"
# A link that is switched off lets clicks through to its own list item.
_SWITCHED_OFF = re.compile(r"… <li> (?:(?!from <).)*intercepts pointer")
_DETOUR = 3  # steps that may still be meant to get past a failure
_FILTER_LINES = 6
_FILTER_CHARS = 80


def pitfalls(moves: Sequence[Move]) -> Iterator[tuple[Unit, Move]]:
    """One of each family, so that a family counts the runs that met it."""
    found: dict[int, tuple[Pitfall, Move]] = {}
    for move in moves:
        if move.action.only_speaks or move.action.role == MISSING_ELEMENT:
            continue
        if pitfall := _failure(move) or _silent_trap(move):
            family = key_of("pitfall", pitfall.place.topic, *trap_of(pitfall))
            if family not in found or found[family][0].sequel > pitfall.sequel:
                found[family] = pitfall, move
    for family, (pitfall, move) in found.items():
        general, trouble = str(move.action.in_general()), "\n".join(trouble_lines(pitfall))
        unit = to_unit(
            pitfall,
            anchor=pitfall.place.key,
            family=family,
            title=searchable_title(pitfall.place),
            text="\n".join(story_lines(pitfall)),
            gists=[f"{gist(general, 60)} {gist(trouble, 100)}"],
        )
        yield unit, move


def trap_of(pitfall: Pitfall) -> tuple[str, ...]:
    """What the pitfalls on a screen share if they are one, whatever the run then did."""
    said = () if pitfall.trouble is Trouble.LEFTOVER else pitfall.messages
    action = "" if pitfall.trouble is Trouble.PAGED else str(pitfall.actions[-1].in_general())
    return action, pitfall.trouble.name, *map(without_numbers, said)


def _failure(move: Move) -> Pitfall | None:
    met = partial(Pitfall, move.before.place, move.actions)
    if move.complaints:
        refusal = _with_remedy(met(Trouble.REFUSED, tuple(move.complaints)), move)
        # A search may rightly find nothing. It misled only if other words then found something.
        return None if move.searches and refusal.sequel is not Sequel.WORKED else refusal
    if late := next((each for each in move.unheard if _comes_too_late(each, move)), None):
        cause = (error_cause(late.error or ""),)
        return met(Trouble.FALSE_ALARM, cause, _outcome(move), is_repeat=True)
    if not move.error:
        return _with_remedy(met(Trouble.IGNORED), move) if _is_ignored(move) else None
    cause = (error_cause(move.error),)
    if move.has_effect and move.fault is not Fault.BLOCKED:
        is_sent_twice = any(again.action == move.action for again in move.later[:1])
        is_misled = is_sent_twice and move.commits and move.is_confirmed
        return met(Trouble.FALSE_ALARM, cause, _outcome(move)) if is_misled else None
    if move.fault is Fault.HARMLESS or _is_a_slip(move, *cause) or _reaches(move, move):
        return None
    is_as_long = move.texts[0].count("\n") == move.texts[1].count("\n")
    is_visible = is_as_long and not (move.is_unseen or move.has_effect)
    failure = _with_remedy(
        met(Trouble.FAILED_VISIBLY if is_visible else Trouble.FAILED, cause), move
    )
    return failure if _is_the_sites(failure, move) else None


def _comes_too_late(again: Move, move: Move) -> bool:
    """The next page was slow to come, so the run sent the form again, and found no button."""
    is_lagging = move.submits and move.after.title not in (move.before.title, again.before.title)
    return is_lagging and again.actions == move.actions and is_stale(again.error)


def _is_a_slip(move: Move, cause: str) -> bool:
    """Whether any site would have turned the action down."""
    action = move.action
    if action.verb == "click" and action.role == "option":  # a plain select takes no clicks
        selects = (node for node in move.before.page.elements.values() if node.role == "combobox")
        options = (child for node in selects for child in node.children if child.role == "option")
        return any(option.name.startswith(action.name.rstrip("…")) for option in options)
    if action.role == "link" and _SWITCHED_OFF.search(cause):
        return True
    return _COVERED in cause and _is_under_its_own_menu(move)


def _is_under_its_own_menu(move: Move) -> bool:
    """The run opened a menu or a dialog, left it open, and aimed at something outside it."""
    overlays = (s for s in move.before.page.sections if s.zone is Zone.OVERLAY)
    on_top = {line for section in overlays for line in section.lines}
    if move.action.role in TICK_FIELDS or any(move.action.name in line.names for line in on_top):
        return False  # a box is most often covered by its own label
    return any(
        each.action.verb in ("click", "hover")
        and not each.commits
        and any(line in on_top and not old for line, old in each.difference.now)
        for each in takewhile(lambda each: not each.leaves, move.earlier)
    )


def _is_the_sites(failure: Pitfall, move: Move) -> bool:
    """Whether an error tells of the site, and not of a slow moment or a badly aimed call."""
    action = move.action
    remedy = failure.remedy if failure.sequel is Sequel.WORKED else ()
    if action.verb in ("fill", "select") and action.role not in FIELDS:
        is_a_dropdown = any(step[-1].verb == "click" for step in remedy[-1:])
        return is_a_dropdown or (action.role == "button" and not remedy)
    if move.fault is Fault.UNKNOWN and _STILL_WAITING.search(failure.messages[0]):
        return remedy != (move.actions,) and (bool(remedy) or action.verb != "click")
    return bool(remedy) or (action.verb != "hover" and bool(action.name or action.role in FIELDS))


def _is_ignored(move: Move) -> bool:
    """Keys and clicks into fields often show nothing, nor does a link to the page that is open."""
    if move.has_effect or move.is_unseen or move.urls[0] != move.urls[1]:
        return False
    if any(each.has_effect and _is_repeated_by(each, move) for each in move.earlier[:1]):
        return False
    if move.action.value == "Enter" and move.action.role in FIELDS and not _has_news(move):
        return False
    if move.action.verb == "click" and move.action.role == "link":
        return any(_reaches(each, move) for each in move.later[:_DETOUR])
    if any(opens_a_menu(move, following) for following in move.later[:1]):
        return False
    is_tick = move.action.verb == "click" and move.action.role in ("checkbox", "switch")
    return bool(move.action.name) and (move.submits or is_tick)


def _has_news(move: Move) -> bool:
    """Whether the form holds anything that the run has not sent yet."""
    unsent = takewhile(lambda each: not (each.submits or each.leaves), move.earlier)
    entries = [*move.actions[:-1], *(each.action for each in unsent if each.enters)]
    sent = {value for _, value in parse_qsl(move.urls[0].partition("?")[2])}
    return any(entry.value not in sent for entry in entries)


def _is_repeated_by(first: Move, second: Move) -> bool:
    """A form that is sent again as it was gets the same answer."""
    return first.submits and second.submits and (first.searches or first.action == second.action)


def _silent_trap(move: Move) -> Pitfall | None:
    met = partial(Pitfall, move.before.place, move.actions)
    if filters := _leftover_filters(move):
        return met(Trouble.LEFTOVER, filters)
    if _turns_the_first_page(move):
        return met(Trouble.PAGED)
    if again := _entered_again(move):
        names = tuple(dict.fromkeys(each.action.name for each in again))
        remedy = tuple(each.actions for each in again)
        return met(
            Trouble.RESET, names, sequel=Sequel.WORKED, remedy=remedy, then=_outcome(again[-1])
        )
    if _goes_astray(move):
        astray = met(Trouble.ASTRAY, outcome=Outcome(move.arrival), sequel=Sequel.ENDED)
        for instead in move.later[1:2]:
            remedy, then = (instead.actions,), _outcome(instead)
            return replace(astray, sequel=Sequel.WENT_ON, remedy=remedy, then=then)
        return astray
    return None


def _leftover_filters(move: Move) -> tuple[str, ...]:
    """On a list as it opened, a button went with the few words before it, and more rows came."""
    if move.action.verb != "click" or move.leaves or move.entries or not move.has_effect:
        return ()
    name, lines = move.action.name, move.before.lines
    at = next((index for index, line in enumerate(lines) if name in line.names), 0)
    rows = [sum(line.kind is Kind.ROW for line in page.lines) for page in (move.before, move.after)]
    has_new_rows = any(line.kind is Kind.ROW for line, _ in move.difference.now)
    if rows[1] < rows[0] or not has_new_rows or any(name in x.names for x in move.after.lines):
        return ()
    gone = set(move.difference.vanished)
    above = reversed(lines[max(0, at - _FILTER_LINES) : at])
    words = list(takewhile(lambda line: line.kind is Kind.TEXT and line in gone, above))
    arrival = next((each for each in move.earlier if each.leaves), None)
    if arrival and not set(words) <= set(arrival.after.lines):
        return ()
    return tuple(clip(text_of(line), _FILTER_CHARS) for line in reversed(words))


def _turns_the_first_page(move: Move) -> bool:
    """The address, or a field beside the rows, goes from page 1 to page 2."""
    if move.action.verb != "click" or not move.action.name or not move.has_effect:
        return False
    if move.before.place.path != move.after.place.path:
        return False
    old, new = (dict(parse_qsl(url.partition("?")[2])) for url in move.urls)
    for key, value in new.items():
        if _PAGE_NUMBER.fullmatch(key) and (old.get(key, "1"), value) == ("1", "2"):
            return True
        if _CURSOR.match(key) and key not in old and value != "0":
            return True
    now = move.difference.now
    return sum(line.kind is Kind.ROW for line, _ in now) > 2 and any(
        isinstance(line, Field) and isinstance(was, Field) and (was.value, line.value) == ("1", "2")
        for line, was in now
    )


def _entered_again(move: Move) -> list[Move]:
    """The entries that the run had to repeat, because this move wiped them."""
    if move.before.title != move.after.title or move.commits or move.searches or not move.entries:
        return []
    wiped = {
        line.name
        for line, old in move.difference.now
        if isinstance(line, Field) and isinstance(old, Field) and line.name != move.action.name
        if old.value != line.value and not (line.value and line.role in TEXT_FIELDS)
    }
    lost = {entry for entry in move.entries if entry.name in wiped and entry.value}
    on_form = takewhile(lambda each: each.keeps_its_form and not each.commits, move.later)
    return list({each.action: each for each in on_form if each.action in lost}.values())


def _goes_astray(move: Move) -> bool:
    """A look at one record after another is no mistake. Backing out to go elsewhere is."""
    if not (move.later and move.leaves and move.action.name) or move.submits:
        return False
    back, *rest = move.later
    wrong = move.after.place
    if back.action.verb != "go back" or back.after.place != move.before.place:
        return False
    if host_of(move.urls[0]) != host_of(move.urls[1]):
        return True
    if move.action.name not in move.before.fingerprint.frame:
        return False
    return all(each.after.place != wrong for each in rest) and any(
        instead.action.name and instead.leaves and instead.after.place.topic != wrong.topic
        for instead in rest[:1]
    )


def _with_remedy(pitfall: Pitfall, failed: Move) -> Pitfall:
    """The steps up to the first that reached what the failed one was after."""
    steps: list[Move] = []
    for move in failed.later:
        is_unseen = (
            move.action.verb in ("focus", "fill", "hover") or move.is_unseen
        ) and not move.error
        if move.complaints or move.fault is Fault.BLOCKED or not (move.has_effect or is_unseen):
            continue
        if move.submits and move.action == failed.action and _still_objects(move, failed):
            continue
        steps.append(move)
        if move.has_effect and _reaches(move, failed):
            if not failed.complaints and move.action == failed.action and steps[_DETOUR:]:
                break  # so much came between that nobody can say what helped
            remedy = tuple(step.actions for step in _needed(steps, failed))
            return replace(pitfall, sequel=Sequel.WORKED, remedy=remedy, then=_outcome(move))
        if move.leaves and not move.keeps_its_form:
            break
    first = next((step for step in steps if step.has_effect), None)
    if first and not _is_never_ticked(failed, first):
        remedy = (first.actions,)
        return replace(pitfall, sequel=Sequel.WENT_ON, remedy=remedy, then=_outcome(first))
    return replace(pitfall, sequel=Sequel.STUCK if failed.later else Sequel.ENDED)


def _still_objects(move: Move, failed: Move) -> bool:
    """A form that is refused twice in the same words shows nothing new the second time."""
    said = {line for line, _ in failed.difference.now if line.kind is not Kind.FIELD}
    standing = (text_of(line) for line in said.intersection(move.after.lines))
    return move.keeps_its_form and any(
        complaint.partition(' (at "')[0] == text
        for text in standing
        for complaint in failed.complaints
    )


def _is_never_ticked(failed: Move, following: Move) -> bool:
    """A box that went while the page stayed may have been chosen after all."""
    is_there = _is_ticked(failed, following, is_after=True) is not None
    return failed.action.role in TICK_FIELDS and (is_there or following.leaves)


def _needed(steps: list[Move], failed: Move) -> list[Move]:
    """Without the other work that the run did in between."""
    *between, last = steps
    if failed.complaints:  # of several values put in one field, the last counts
        final = {step.action.in_general(): step for step in steps}
        return [s for s in steps if not s.enters or final[s.action.in_general()] is s]
    if last.action == failed.action:
        return steps

    def prepares(step: Move) -> bool:
        shown = (text_of(line) for line, old in step.difference.now if not old)
        name = last.action.name
        if step.action.verb == "focus":
            return last.action.verb == "press"
        return bool(name) and (step.action.name == name or any(name in text for text in shown))

    return [*reversed(list(takewhile(prepares, reversed(between)))), last]


def _reaches(move: Move, failed: Move) -> bool:
    """Whether the page after `move` is as the failed action would have left it."""
    action = failed.action
    name = action.name.rstrip("…")
    if failed.complaints:
        is_resent = move.commits and "Enter" in (action.value, move.action.value)
        is_there = move.before.place.title in (failed.before.place.title, failed.after.place.title)
        is_taken = is_there and not _still_objects(move, failed)
        return is_taken and (move.action == action or is_resent)
    if action.role in TICK_FIELDS:
        was = _is_ticked(failed, failed, is_after=False)
        if (now := _is_ticked(failed, move, is_after=True)) is None:  # a choice may hide its box
            is_named = bool(name) and move.action.name == action.name
            return move is not failed and (is_named or _is_on_its_label(move, failed))
        return was is not None and now != was
    if action.role == "option" or action.verb in ("fill", "select"):
        wanted = (action.value or name).rstrip("…").casefold()
        # Words in a text field pick no option, and neither does another page.
        others = TEXT_FIELDS if action.verb != "fill" else set()
        old, new = (
            sum(
                f.value.casefold().startswith(wanted)
                for f in fields_of(page)
                if f.role not in others
            )
            for page in (move.before, move.after)
        )
        return bool(wanted) and new > old and move.keeps_its_form
    if move is failed or not name or not move.has_effect:
        return False
    if move.action.name == action.name and move.action.verb in (action.verb, "press"):
        # A page also changes by itself, so a button that it ignored must do more than that.
        is_proven = bool(failed.error) or move.commits or move.urls[0] != move.urls[1]
        return is_proven and move.before.place == failed.before.place
    return action.role == "link" and move.leaves and move.after.title.startswith(name)


def _is_on_its_label(move: Move, failed: Move) -> bool:
    label, box = (move.before.page.elements.get(each.target_id) for each in (move, failed))
    return bool(label and label.role == "label" and box in label.children)


def _is_ticked(failed: Move, move: Move, *, is_after: bool) -> bool | None:
    """The state of the box that `failed` aimed at, found by its name or else by its id."""
    elements = (move.after if is_after else move.before).page.elements
    name = failed.action.name.rstrip("…")
    boxes = [elements[failed.target_id]] if failed.target_id in elements else []
    boxes += (node for node in elements.values() if name and node.name.startswith(name))
    return next(("checked" in box.states for box in boxes if box.role == failed.action.role), None)


def _outcome(move: Move) -> Outcome:
    if move.leaves:
        return Outcome(move.arrival)
    return Outcome(shown=tuple(shortened(line, SHOWN_CHARS) for line, _ in move.difference.now[:2]))
