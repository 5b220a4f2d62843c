"""A move: an action with the page before it and the settled page after it, and what it came to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from urllib.parse import parse_qsl

from sitelore.atlas.faults import Fault, fault_of
from sitelore.atlas.messages import (
    MAX_MESSAGE,
    NOTHING_FOUND,
    Message,
    alerts,
    error_page,
    fields_of,
    invalid_fields,
    is_a_sentence,
    is_busy,
    placed,
    remarks,
)
from sitelore.atlas.screens import Sight
from sitelore.page.actions import Action, Actions, clip, read_calls, told
from sitelore.page.diff import Difference, compare
from sitelore.page.lines import Field, Kind, Line
from sitelore.page.sections import Zone
from sitelore.page.text import text_of
from sitelore.page.tree import TEXT_FIELDS, TICK_FIELDS

_NEARBY = 24  # the moves on each side by which one is understood
_MAX_COMPLAINTS = 4
_SEARCH = re.compile(r"\b(?:search|filter)", re.IGNORECASE)  # one more sign, where it is there
_CHOICES = TICK_FIELDS | {"option", "label"}


@dataclass(frozen=True, eq=False)
class Move:
    state: int  # of `after`
    actions: Actions
    error: str | None
    before: Sight
    after: Sight
    source: str = ""  # the action as it was recorded
    texts: tuple[str, str] = ("", "")  # and the two pages
    urls: tuple[str, str] = ("", "")
    run: Sequence["Move"] = field(default=(), repr=False)
    position: int = 0  # in `run`
    # The turns after it that never reached the page. They may have no actions.
    unheard: list["Move"] = field(default_factory=list, repr=False)

    def __str__(self) -> str:
        return told(self.actions)

    @property
    def action(self) -> Action:
        return self.actions[-1]

    @cached_property
    def target_id(self) -> str:
        """That of the element on which it acted."""
        calls = read_calls(self.source)
        return calls[-1].arguments[0] if calls and calls[-1].arguments else ""

    @property
    def leaves(self) -> bool:
        return self.before.place != self.after.place

    @property
    def arrival(self) -> str:
        """What to call the page on which it ended."""
        return self.after.title or self.after.place.path

    @property
    def has_effect(self) -> bool:
        if self._is_partly_seen:
            return self.leaves or bool(self.difference)
        return self.before.view.key != self.after.view.key

    @property
    def _is_partly_seen(self) -> bool:
        return self.before.page.is_partial or self.after.page.is_partial

    @property
    def is_unseen(self) -> bool:
        """Whether the pages could not have shown an effect, so that they prove none missing."""
        if not self.before.page.sections or not self.after.page.sections:
            return True  # the trace has titles, but no text
        if self._is_partly_seen:
            return True
        if self.action.verb == "select":
            fields = (line for line in self.after.lines if isinstance(line, Field))
            return not self.error and not any(
                f.value for f in fields if f.label == self.action.name
            )
        is_choice = self.picks or self.action.role == "option"
        return is_choice and not self.error  # many lists mark a choice with an icon alone

    @cached_property
    def picks(self) -> bool:
        """Whether it clicked an entry of a list of choices, whatever role the site gave that."""
        if self.action.verb != "click" or not self.action.name:
            return False
        pending = [node for node in self.before.page.elements.values() if node.role == "listbox"]
        while pending:
            node = pending.pop()
            if node.role == self.action.role and node.name.startswith(self.action.name.rstrip("…")):
                return True
            pending += node.children
        return False

    @cached_property
    def difference(self) -> Difference:
        """What a partial page lacks is not gone. Only a message that it adds is surely new."""
        if self._is_partly_seen:
            said = (s for s in self.after.page.sections if s.zone is Zone.MESSAGE)
            lines = [] if self.before.page.is_partial else [line for s in said for line in s.lines]
            return Difference([(line, None) for line in lines if line not in self.before.lines], [])
        same = {part.key for part in self.before.parts} & {part.key for part in self.after.parts}
        return compare(_lines_outside(self.before, same), _lines_outside(self.after, same))

    @cached_property
    def fault(self) -> Fault:
        return fault_of(self.actions, self.error)

    @cached_property
    def is_early(self) -> bool:
        """Whether the page was still loading, so that what then came is an earlier move's doing."""
        said = (x for s in self.before.page.sections if s.zone is Zone.MESSAGE for x in s.lines)
        has_loaded = any(is_busy(line) and line not in self.after.lines for line in said)
        return has_loaded and self.before.place.path == self.after.place.path

    @property
    def earlier(self) -> Sequence["Move"]:
        """The last few moves, the latest first."""
        return self.run[max(0, self.position - _NEARBY) : self.position][::-1]

    @property
    def later(self) -> Sequence["Move"]:
        """The next few moves."""
        moves = self.run[self.position + 1 : self.position + 1 + _NEARBY]
        return [move for move in moves if not move.action.only_speaks]

    @property
    def enters(self) -> bool:
        """Whether it typed, picked or ticked something."""
        return self.action.verb in ("fill", "type", "select") or self.action.role in _CHOICES

    @property
    def only_dismisses(self) -> bool:
        """Whether it closed a message or a dialog, and nothing came in its place."""
        is_less = bool(self.difference.vanished) and not self.difference.now
        return self.action.verb == "click" and not self.leaves and is_less

    @property
    def switches_tabs(self) -> bool:
        return "tab" in self.action.verb.split()

    @property
    def submits(self) -> bool:
        action = self.action
        is_press = (action.role == "button" and action.verb == "click") or action.value == "Enter"
        return is_press and self.fault is not Fault.BLOCKED

    @cached_property
    def entries(self) -> list[Action]:
        """What the run has put into this page's form since it arrived or last sent it."""
        here = takewhile(lambda move: not move._ends_a_form, self.earlier)
        return [*self.actions[:-1], *(move.action for move in here if move.enters)]

    @cached_property
    def messages(self) -> list[str]:
        """What the page's alerts and status lines say that they did not say before."""
        return [clip(text_of(line), MAX_MESSAGE) for line in self._alerts]

    @cached_property
    def complaints(self) -> list[str]:
        """The messages with which the page refused the action."""
        if self.fault is Fault.BLOCKED or self.switches_tabs or self.action.verb == "go back":
            return []
        if self.is_early:
            return []
        if self.submits and self.keeps_its_form:
            found = self._objections()
        elif self.leaves:
            found = error_page(self.after, self.action.name)
            said = list(placed(self._alerts, self.after))
            if self.submits and self.entries and all(each.sounds_bad for each in said):
                found = found or said  # beside good news, bad news is a standing banner
        else:
            is_checked = self.enters and not _SEARCH.search(self.action.element)
            said = list(placed(self._alerts, self.after)) if is_checked else []
            said = [each for each in said if not NOTHING_FOUND.search(each.text)]  # no suggestions
            found = [each for each in said if each.sounds_bad or self._marks_invalid(each)]
        return list(dict.fromkeys(map(str, found)))[:_MAX_COMPLAINTS]

    @cached_property
    def commits(self) -> bool:
        """Whether it changed the site: it sent a form that is no search, or was told so."""
        if not (self.submits and self.has_effect) or self.complaints or self.searches:
            return False
        has_news = any(line.kind is not Kind.FIELD for line, _ in self.difference.now)
        is_sent = self.leaves or (has_news and (self._empties_its_form or self._closes_its_form))
        return self.is_confirmed or (bool(self.entries) and (is_sent or self._draws_a_notice))

    @cached_property
    def searches(self) -> bool:
        """Whether what was entered only chose what the page shows."""
        if not self.entries:
            return False
        if self.entries[0].role == "searchbox" and len(self.entries) == 1:
            return True
        typed = {action.value.casefold() for action in self.entries if action.value}
        old, new = ({v.casefold() for _, v in parse_qsl(u.partition("?")[2])} for u in self.urls)
        if typed & (new - old) or _SEARCH.search(self.action.name):
            return True
        if not self.keeps_its_form or self.is_confirmed or self._empties_its_form:
            return False
        replaced = (*(was for _, was in self.difference.now if was), *self.difference.vanished)
        return bool(new - old) or sum(line.kind is Kind.ROW for line in replaced) > 1

    @property
    def keeps_its_form(self) -> bool:
        return self.before.place.title == self.after.place.title or self._keeps_its_fields

    @property
    def moves_its_form(self) -> bool:
        """Whether the form is still there under another address: refused, or saved by itself."""
        saves_itself = self.action.verb in ("fill", "type") and self._keeps_its_fields
        return self.leaves and self.keeps_its_form and (saves_itself or bool(self.complaints))

    def _objections(self) -> list[Message]:
        """A form that stays may have been saved or refused. Its fields and the run tell which."""
        is_next_record = self.before.title != self.after.title and self._empties_its_form
        if is_next_record or self._does_its_work:
            return []
        unsent = takewhile(lambda move: not move.submits, self.earlier)
        standing = {line for move in unsent if not move.leaves for line in move.before.lines}
        lines = remarks(self.before, self.after, self.difference)
        lines = [*self._alerts, *(line for line in lines if line not in standing)]
        said = list(placed(lines, self.after))
        found = [each for each in said if each.sounds_bad or self._blames_a_field(each)]
        if not found and said and self._is_sent_again(lines):
            found = [each for each in said if not each.has_links]
        blamed = {each.field for each in found}
        marked = (each for each in invalid_fields(self.difference) if each not in blamed)
        return found or [Message("marked as invalid", each) for each in marked]

    @property
    def _does_its_work(self) -> bool:
        """Whether it rewrote a long text, as an editor's button does, whatever it then said."""
        return not self.leaves and any(
            isinstance(new, Field)
            and isinstance(old, Field)
            and old.value != new.value
            and min(len(old.value), len(new.value)) > MAX_MESSAGE
            for new, old in self.difference.now
        )

    def _blames_a_field(self, message: Message) -> bool:
        if not message.field or self._empties_its_form:
            return False
        if message.field.label not in _labels(self.before) or message.has_links:
            return False
        if "invalid" in message.field.states:
            return True
        if self.searches or message.field.role in TICK_FIELDS:
            return False
        is_needed = "required" in message.field.states or "*" in message.field.label
        is_mended = any(move.action.name == message.field.name for move in self._corrections)
        was_posted = self.before.place.path.startswith(f"{self.after.place.path}/")
        return (is_needed and not message.field.value) or is_mended or was_posted

    def _marks_invalid(self, message: Message) -> bool:
        return message.field in invalid_fields(self.difference)

    def _is_sent_again(self, said: list[Line]) -> bool:
        """Whether the run mended the form, and the same button then took it elsewhere."""
        again = self.later[len(self._corrections) :][:1] if self._corrections else ()
        return not self.searches and any(
            move.action == self.action
            and not move.keeps_its_form
            and set(said).isdisjoint(move.after.lines)
            for move in again
        )

    @property
    def _corrections(self) -> list["Move"]:
        return list(takewhile(lambda move: move.enters or move.picks, self.later))

    @cached_property
    def _alerts(self) -> list[Line]:
        said = alerts(self.after)  # most pages have none, and need not be compared
        return [line for line, _ in self.difference.now if line in said] if said else []

    @property
    def is_confirmed(self) -> bool:
        """A sentence in an alert. Status lines also give counts, distances and "Loading"."""
        return any(len(text) > 10 and text[0].isalpha() for text in self.messages) or any(
            text.rstrip(".!。").isalpha() and not text.endswith("...") for text in self.messages
        )

    @property
    def _ends_a_form(self) -> bool:
        if self.submits and self._empties_its_form:
            return True
        return self.leaves and not self.keeps_its_form

    @cached_property
    def _empties_its_form(self) -> bool:
        """Whether a field that the run had filled is blank. A refusal blanks passwords too."""
        typed = {a.name for m in self.earlier for a in m.actions if a.verb in ("fill", "type")}
        filled = {f.name for f in fields_of(self.before) if f.value.strip("•*") and f.name in typed}
        after = [f for f in fields_of(self.after) if f.name in filled and f.role in TEXT_FIELDS]
        return bool({f.name for f in after} - {f.name for f in after if f.value})

    @property
    def _closes_its_form(self) -> bool:
        gone = _labels(self.before) - _labels(self.after)
        if any(entry.name in gone for entry in self.entries if entry.verb == "fill"):
            return True
        # A field may have no name, or only choices were made. Then the button must go as well.
        name, after = self.action.name, self.after.lines
        if self.action.role != "button" or any(name in line.names for line in after):
            return False
        fields = [field for line in self.difference.vanished for field in line.fields()]
        return any(
            (entry.name and field.name == entry.name)
            or (entry.value and field.value.startswith(entry.value.rstrip("…")))
            for entry in self.entries
            for field in fields
        )

    @property
    def _draws_a_notice(self) -> bool:
        """Many a form that stays says "Saved." in no alert, and changes nothing else."""
        if self.action.role == "combobox" or self.difference.vanished:
            return False
        lines = remarks(self.before, self.after, self.difference)
        return len(lines) == 1 and is_a_sentence(lines[0])

    @cached_property
    def _keeps_its_fields(self) -> bool:
        before, after = _labels(self.before), _labels(self.after)
        return len(before) > 2 and before <= after


def _labels(sight: Sight) -> set[str]:
    return {line.label for line in sight.lines if line.kind is Kind.FIELD}


def _lines_outside(sight: Sight, parts: set[int]) -> list[Line]:
    pairs = zip(sight.parts, sight.page.sections, strict=True)
    return [line for part, section in pairs if part.key not in parts for line in section.lines]
