"""The traps of a site that a run met, with or without an error, and what worked next."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from urllib.parse import parse_qsl, unquote_plus, urldefrag, urlsplit

from sitelore.atlas.detours import opens_a_menu
from sitelore.atlas.facts import Outcome, Pitfall, Sequel, Trouble, to_unit
from sitelore.atlas.faults import Fault, error_cause, is_stale
from sitelore.atlas.gists import gist
from sitelore.atlas.messages import NOTHING_FOUND
from sitelore.atlas.moves import Move
from sitelore.atlas.remedies import (
    DETOUR,
    followed_by,
    outcome_of,
    reaches,
    seeks_another_thing,
    unproven,
    with_remedy,
)
from sitelore.atlas.screens import searchable_title
from sitelore.atlas.stories import story_lines, trouble_lines
from sitelore.page.actions import MISSING_ELEMENT, Action, clip
from sitelore.page.address import WORD, without_numbers
from sitelore.page.lines import Field, Kind
from sitelore.page.sections import Zone
from sitelore.page.text import text_of
from sitelore.page.tree import FIELDS, TEXT_FIELDS, TICK_FIELDS
from sitelore.sites import host_of
from sitelore.store.records import Unit, key_of

_PAGE_NUMBER = re.compile(r"p|pg|paged?|.*[_\[]page\]?|page_?n\w*", re.IGNORECASE)
_CURSOR = re.compile(r"(?:next|after|cursor|offset)\b")
_STILL_WAITING = re.compile(r"… (?:waiting for|locator resolved|done scrolling)")
_COVERED = "intercepts pointer"
# A link that is switched off lets clicks through to its own list item.
_SWITCHED_OFF = re.compile(r"… <li> (?:(?!from <).)*intercepts pointer")
_BARRED = re.compile(r"\b(?:40[13]|429|forbidden|denied|unauthori[sz]ed)\b", re.IGNORECASE)
_NAME_CHARS = 80  # as an action gives it
_SHORT_VALUE = 3
_PANEL_LINES = 3
_FILTER_LINES = 6
_FILTER_CHARS = 80


def pitfalls(moves: Sequence[Move]) -> Iterator[tuple[Unit, Move]]:
    """One of each family, so that a family counts the runs that met it."""
    found: dict[int, tuple[Pitfall, Move]] = {}
    for move in moves:
        if move.action.only_speaks or move.action.role == MISSING_ELEMENT:
            continue
        for pitfall in filter(None, (_failure(move) or _silent_trap(move), _reset(move))):
            trap = (_without_entries(words, move) for words in trap_of(pitfall))
            family = key_of("pitfall", pitfall.place.topic, *trap)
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


def _without_entries(words: str, move: Move) -> str:
    """A refusal that quotes what was typed is the same trap whatever that was."""
    for entry in move.entries if move.complaints else ():
        if len(entry.value) > _SHORT_VALUE:
            words = words.replace(without_numbers(entry.value), "…")
    return words


def _failure(move: Move) -> Pitfall | None:
    met = partial(Pitfall, move.before.place, move.actions)
    if move.complaints:
        return None if _is_a_wrong_guess(move) else _refusal(move)
    if late := next((each for each in move.unheard if _comes_too_late(each, move)), None):
        cause = (error_cause(late.error or ""),)
        return met(Trouble.FALSE_ALARM, cause, outcome_of(move), is_repeat=True)
    if _is_from_memory(move):
        return None
    if not move.error:
        return with_remedy(met(Trouble.IGNORED), move) if _is_ignored(move) else None
    cause = (error_cause(move.error),)
    if move.has_effect and move.fault is not Fault.BLOCKED:
        is_sent_twice = any(again.action == move.action for again in move.later[:1])
        is_misled = is_sent_twice and move.commits and move.is_confirmed
        return met(Trouble.FALSE_ALARM, cause, outcome_of(move)) if is_misled else None
    if move.fault is Fault.HARMLESS or _is_a_slip(move, *cause) or reaches(move, move):
        return None
    is_as_long = move.texts[0].count("\n") == move.texts[1].count("\n")
    is_visible = is_as_long and not (move.is_unseen or move.has_effect)
    failure = with_remedy(
        met(Trouble.FAILED_VISIBLY if is_visible else Trouble.FAILED, cause), move
    )
    return failure if _is_the_sites(failure, move) else None


def _refusal(move: Move) -> Pitfall | None:
    refusal = Pitfall(move.before.place, move.actions, Trouble.REFUSED, tuple(move.complaints))
    refusal = with_remedy(refusal, move)
    if move.searches and not _misled(refusal, move):
        return None
    if not seeks_another_thing(refusal, move):
        return refusal
    is_empty = move.searches and all(map(NOTHING_FOUND.search, move.complaints))
    return None if is_empty else unproven(refusal, move)


def _is_a_wrong_guess(move: Move) -> bool:
    """The run typed an address that the site had not given it. One that is barred does exist."""
    if move.action.verb != "go to" or any(map(_BARRED.search, move.complaints)):
        return False
    address = urlsplit(move.urls[1])._replace(scheme="", netloc="", fragment="").geturl()
    given = re.compile(rf"{re.escape(address)}(?![\w/.?-])")
    return not any(given.search(f"{m.urls[0]} {m.texts[0]}") for m in (move, *move.earlier))


def _misled(refusal: Pitfall, search: Move) -> bool:
    """A search may rightly find nothing. It misled if other words in its field then found it."""
    fields = {entry.element for entry in search.entries}
    retyped = (action for step in refusal.remedy for action in step if action.element in fields)
    return refusal.sequel is Sequel.WORKED and any(retyped)


def _is_from_memory(move: Move) -> bool:
    """The id is that of an element which the run saw earlier, and the page no longer showed."""
    page = move.before.page
    if move.target_id in page.elements or page.is_partial:
        return False
    return any(move.target_id in each.before.page.elements for each in move.earlier)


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


def _opener_of_the_cover(move: Move) -> Move | None:
    """Most panels and lists have no role that says so. They came with a click, and are open yet."""
    shown = set(move.before.lines)
    here = (each for each in move.earlier if not each.switches_tabs)
    for each in takewhile(lambda each: not (each.leaves or each.commits), here):
        if each.action.verb not in ("click", "hover") or each.enters:
            continue
        new = [line for line, old in each.difference.now if not old and line.kind is not Kind.ROW]
        if each.has_effect and each.action == move.action:
            return each
        if len(shown.intersection(new)) >= _PANEL_LINES or (new and each.action.verb == "hover"):
            return None if any(move.action.name in line.names for line in new) else each
    return None


def _is_the_sites(failure: Pitfall, move: Move) -> bool:
    """Whether an error tells of the site, and not of a slow moment or a badly aimed call."""
    action = move.action
    remedy = failure.remedy if failure.sequel is Sequel.WORKED else ()
    if action.verb in ("fill", "select") and action.role not in FIELDS:  # it may be a dropdown
        return any(step[-1].verb == "click" for step in remedy[-1:])
    if move.fault is Fault.UNKNOWN and _STILL_WAITING.search(failure.messages[0]):
        if action.verb != "click":
            return remedy != (move.actions,)
        return any(step[-1].element != action.element for step in remedy)
    is_covered = _COVERED in failure.messages[0] and action.role not in TICK_FIELDS | {"label"}
    if is_covered and (opener := _opener_of_the_cover(move)):
        return bool(remedy) and opener.actions not in remedy[:-1]  # only a way round it is news
    return bool(remedy) or (action.verb != "hover" and bool(action.name or action.role in FIELDS))


def _is_ignored(move: Move) -> bool:
    """Keys and clicks into fields often show nothing, nor does a link to the page that is open."""
    if move.has_effect or move.is_unseen or move.urls[0] != move.urls[1]:
        return False
    if any(each.has_effect and _is_repeated_by(each, move) for each in move.earlier[:1]):
        return False
    is_enter = move.action.value == "Enter" and move.action.role in FIELDS
    if is_enter and move.action.role in TICK_FIELDS:  # a box takes the space bar, on any site
        return False
    if (is_enter or move.searches) and not _has_news(move):
        return False
    if move.action.verb == "click" and move.action.role == "link":
        return any(reaches(each, move) for each in move.later[:DETOUR])
    if any(opens_a_menu(move, following) for following in move.later[:1]):
        return False
    is_tick = move.action.verb == "click" and move.action.role in ("checkbox", "switch")
    return bool(move.action.name) and (move.submits or is_tick)


def _has_news(move: Move) -> bool:
    """Whether the form holds anything that the run has not sent yet."""
    unsent = takewhile(lambda each: not (each.submits or each.leaves), move.earlier)
    entries = [*move.actions[:-1], *(each.action for each in unsent if each.enters)]
    if move.action.role == "combobox":  # Enter on a plain select sends nothing
        entries = [entry for entry in entries if entry.element == move.action.element]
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
    if _goes_astray(move):
        astray = met(Trouble.ASTRAY, outcome=Outcome(move.arrival), sequel=Sequel.ENDED)
        instead = move.later[1:2]
        return followed_by(astray, Sequel.WENT_ON, *instead) if instead else astray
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


def _reset(move: Move) -> Pitfall | None:
    """The run had to repeat entries, because this move wiped them."""
    if move.before.title != move.after.title or move.commits or not move.entries:
        return None
    wiped = [
        line.name
        for line, old in move.difference.now
        if isinstance(line, Field) and isinstance(old, Field) and line.name != move.action.name
        if (old.value != line.value and not (line.value and line.role in TEXT_FIELDS))
        or (move.submits and ("checked" in old.states) != ("checked" in line.states))
    ]
    lost = {
        entry
        for entry in move.entries
        if any(clip(name, _NAME_CHARS) == entry.name for name in wiped)
        if not (move.searches and _is_searched_for(entry.value, move))
        if not _is_left_unsent(entry, move)
    }
    on_form = takewhile(lambda each: each.keeps_its_form and not each.commits, move.later)
    tries = [each for each in on_form if each.action in lost and each.has_effect] if lost else []
    again = [x for n, x in enumerate(tries) if all(x.action != old.action for old in tries[:n])]
    if not again:
        return None
    names = tuple(dict.fromkeys(each.action.name for each in again))
    reset = Pitfall(move.before.place, move.actions, Trouble.RESET, names)
    steps = _restoring(again, move)
    reset = followed_by(reset, Sequel.WORKED, *(steps or again))
    return reset if steps else unproven(reset, move)


def _is_left_unsent(entry: Action, move: Move) -> bool:
    """On any site, a link to another address drops what was typed and never sent."""
    old, new = (urldefrag(url).url for url in move.urls)
    if move.action.role != "link" or old == new:
        return False
    since = takewhile(lambda each: entry not in each.actions, move.earlier)
    is_applied = bool(entry.value) and _holds(unquote_plus(urlsplit(old).query), entry.value)
    return not (is_applied or any(each.submits for each in since))


def _restoring(again: list[Move], wipe: Move) -> list[Move]:
    """The steps that made good a reset, if any did. A search must also be seen to apply."""
    last = again[-1]
    if sum(not each.enters for each in wipe.later if each.position < last.position) > DETOUR:
        return []
    words = last.action.value
    if not wipe.searches or _holds(unquote_plus(last.urls[1]), words):
        return again
    sent = (each for each in last.later[:1] if each.submits and not each.complaints)
    return next(([*again, each] for each in sent if _is_searched_for(words, each)), [])


def _is_searched_for(words: str, move: Move) -> bool:
    """A search may empty its field, and show the words in the address or as a tag."""
    shown = " ".join([unquote_plus(move.urls[1]), *(text_of(x) for x, _ in move.difference.now)])
    return _holds(shown, words)


def _holds(text: str, words: str) -> bool:
    return all(word in text.casefold() for word in WORD.findall(words.casefold()))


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
    if any(each.action == move.action for each in (*move.earlier, *rest)):
        return False  # it is part of the run's routine
    return all(each.after.place != wrong for each in rest) and any(
        instead.action.name and instead.leaves and instead.after.place.topic != wrong.topic
        for instead in rest[:1]
    )
