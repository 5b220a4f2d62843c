"""The page that the agent is on, and what it has done so far."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, dropwhile, islice
from urllib.parse import unquote, urlsplit

from sitelore.atlas.facts import Glimpse
from sitelore.atlas.goals import Phrases
from sitelore.atlas.screens import see
from sitelore.atlas.workflows import focus_marks, glimpse, is_ticked, marks_of, name_of, uncounted
from sitelore.errors import InvalidInput
from sitelore.evidence import Step
from sitelore.limits import MAX_STATES
from sitelore.methods.advice.wording import Senses, senses_in
from sitelore.page.actions import Action, clip, read_actions, read_calls
from sitelore.page.read import parse_tree
from sitelore.page.tree import (
    FIELDS,
    FRAME_ROLES,
    TEXT_FIELDS,
    Node,
    option_name,
    options_of,
    shown_value,
    tidy,
)
from sitelore.trajectory import State

_OWN_URL = re.compile(r"\s*RootWebArea .*, url='([^'\n]+)'|(?s:.{0,200}?)- Page URL: (\S+)")
_ELEMENT = r'(?P<role>\w+)(?: "(?P<name>.*?)")?'
_PRINTED = (  # as advice prints a step
    rf'(?P<verb>[Ff]ill) {_ELEMENT} with "(?P<value>.*)"',
    rf'(?P<verb>\w+) "(?P<value>.*)" (?:in|on) {_ELEMENT}',
    r'(?P<verb>go to|go back|press|type)(?: "(?P<value>.*)")?',
    r'(?P<verb>[\w-]+)(?: (?P<role>\w+))? "(?P<name>.*)"',
    r"(?P<verb>click|hover|fill|check) (?P<role>\w+)",
)
_ID = re.compile(r"\[(?:ref=)?([^\W\d]*+\d\w*+)\]")
_MAX_ACTION = 2000
_HIDDEN_TEXT = "•●*"
_KIN = dict.fromkeys(("link", "button", "tab", "menuitem", "option"), "control")
_KIN |= dict.fromkeys(FIELDS, "field")
_ZONES = dict.fromkeys(FRAME_ROLES, "frame") | {"dialog": "dialog", "alertdialog": "dialog"}
_AHEAD = 10


@dataclass(frozen=True, eq=False)
class Element:
    id: str | None  # None in a snapshot that numbers nothing
    node: Node
    name: str

    def holds(self, value: str) -> bool:
        """Whether the field has this value; with none given, whether it has any."""
        options = list(options_of(self.node))
        picked = (option_name(option) for option in options if "selected" in option.states)
        shown = shown_value(self.node, options) or next(picked, "")
        if shown and not (value and shown.strip(_HIDDEN_TEXT)):
            return True
        return bool(value) and shown.casefold() == tidy(value).casefold()

    def option(self, wanted: str) -> str | None:
        """The option as the list spells it; None if it has no such option."""
        names = [option_name(option) for option in options_of(self.node)]
        fitting = filter(Phrases(wanted).occur_in, names)
        return min(fitting, key=len, default=None) if names else wanted


class Look:
    def __init__(self, page: State) -> None:
        own = _OWN_URL.match(page.text[:5000])
        self.url = page.url or (own[1] or own[2] if own else "")
        self._text = page.text
        self.sight = see(self.url, page.text)
        self.place = self.sight.place
        self.title = self.sight.title

    @cached_property
    def marks(self) -> dict[str, None]:
        return marks_of(self.sight.page) | dict.fromkeys(self._focus)

    @cached_property
    def glimpse(self) -> Glimpse:
        return glimpse(self.sight, self._focus)

    @cached_property
    def segments(self) -> list[str]:
        return unquote(urlsplit(self.url).path).casefold().split("/") if self.place.path else []

    @cached_property
    def controls(self) -> list[Element]:
        return [each for each in self._elements if each.name and each.node.role in _KIN]

    @cached_property
    def senses(self) -> Senses:
        return frozenset().union(*(senses_in(each.name) for each in self.controls))

    @cached_property
    def focused(self) -> Element | None:
        """By its id where it has one, since many a field has no name."""
        if len(self._focus) < 2:
            return None
        end = max(map(self._text.rfind, (", focused", "[active]")))
        key = _ID.search(self._text[self._text.rfind("\n", 0, end) + 1 :].partition("\n")[0])
        numbered = (each for each in self._elements if key and each.id == key[1])
        named = (
            each
            for each in self.controls
            if f"focus: {each.node.role} {each.name.casefold()}".startswith(self._focus[-1])
        )
        return next(chain(numbered, named), None)

    @cached_property
    def ahead(self) -> list[Element]:
        """The controls to which the Tab key would lead from the focus."""
        later = dropwhile(lambda each: each is not self.focused, self._elements)
        tabbed = (e for e in islice(later, 1, None) if e.node.role in _KIN.keys() - {"option"})
        return list(islice(tabbed, _AHEAD))

    def shows(self, value: str) -> bool:
        return any(map(Phrases(tidy(value)).occur_in, (self.title, *self.marks)))

    def has_typed_most_of(self, value: str) -> bool:
        """An agent words a search in its own way, and may choose another box for it."""
        wanted = senses_in(value)
        typed = (each.node.value for each in self._elements if each.node.role in TEXT_FIELDS)
        return any(2 * len(wanted & senses_in(each)) >= len(wanted) for each in typed if each)

    def is_within(self, element: Element, zone: str) -> bool:
        """The zones are "frame", "dialog", and "focus" for a list that has it."""
        return id(element.node) in self._zones[zone]

    def is_covered(self, element: Element) -> bool:
        return bool(self._zones["dialog"]) and not self.is_within(element, "dialog")

    def is_ticked(self, name: str) -> bool | None:
        return is_ticked((element.node for element in self._elements), name)

    def find(self, role: str, name: str, nth: int = 0) -> Element | None:
        """A count in a name may have changed, and a link may have become a button."""
        related = self._by_name.get((_KIN.get(role, role), plain(name)), [])
        found = [each for each in related if each.node.role == role]
        found = [each for each in found if uncounted(each.name) == uncounted(name)] or found
        exact = [each for each in found if each.name == name]
        if len(exact) == 1 and name != uncounted(name):  # the number may be no count: Page 2
            return exact[0]
        if not found and plain(name):
            found = related
        if len(found) == 1 and name:
            return found[0]
        return found[nth] if nth < len(found) else None

    def find_naming(self, role: str, name: str, value: str) -> Element | None:
        """The element with this name, or else the one that says least besides the value."""
        says_it, lower = Phrases(tidy(value)).occur_in, value.casefold()
        alike = (each for each in self._elements if each.node.role == role)
        found = [each for each in alike if lower[:1] in each.name.casefold() and says_it(each.name)]

        def rank(element: Element) -> tuple[bool, bool, int]:
            opens_with_it = element.name.casefold().startswith(lower)
            return element.name != name, not opens_with_it, len(element.name)

        return min(found, key=rank, default=None)

    @cached_property
    def _focus(self) -> list[str]:
        return focus_marks(self._text)

    @cached_property
    def _elements(self) -> list[Element]:
        if numbered := self.sight.page.elements:
            return [Element(key, node, name_of(node)) for key, node in numbered.items()]
        return [Element(None, node, name_of(node)) for node in _walk(parse_tree(self._text).root)]

    @cached_property
    def _zones(self) -> dict[str, set[int]]:
        found: dict[str, set[int]] = defaultdict(set)
        for each in self._elements:
            if zone := "focus" if each is self.focused else _ZONES.get(each.node.role):
                found[zone].update(id(node) for node in _walk(each.node) if node.role in _KIN)
        return found

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[Element]]:
        found = defaultdict(list)
        for each in self._elements:
            found[_KIN.get(each.node.role, each.node.role), plain(each.name)].append(each)
        return found


@lru_cache(maxsize=16384)
def plain(name: str) -> str:
    return " ".join(re.findall(r"\w+", uncounted(name))).casefold()


def _walk(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield child
        yield from _walk(child)


def steps_taken(actions: Sequence[Step | str], look: Look) -> list[Step]:
    read = (step for action in actions for step in _read(action, look))
    if len(actions) > MAX_STATES or len(steps := [*islice(read, MAX_STATES + 1)]) > MAX_STATES:
        raise InvalidInput(f"there are over {MAX_STATES:,} actions; give those for this goal only")
    return [step for step in steps if not Action(step.verb).only_looks]


def _read(action: Step | str, look: Look) -> list[Step]:
    """An id is of the page on which it was used. Only that of the element in focus still holds."""
    if isinstance(action, Step):
        return [action]
    if isinstance(action, str) and read_calls(action):
        focused = {each.id: each.node for each in [look.focused] if each and each.id}
        calls = read_actions(action, focused)
        return [Step(verb=a.verb, role=a.role, name=a.name, value=a.value) for a in calls]
    for form in _PRINTED if isinstance(action, str) else ():
        if found := re.fullmatch(rf"{form}(?: \[\S+\])?", tidy(action)[:_MAX_ACTION]):
            parts = found.groupdict("")
            return [Step(verb=parts.pop("verb").lower(), element=None, **parts)]
    raise InvalidInput(
        f"cannot read the action {clip(repr(action), 80)}; give a step of earlier advice, or text "
        'such as: click button "Save"'
    )


def is_same(done: Step, step: Step) -> bool:
    """Whether an action that was taken is this step. One that names no element may be any entry."""
    if step.verb in ("fill", "type", "select"):
        typed, wanted = tidy(done.value).casefold(), tidy(step.value).casefold()
        is_cut = typed.endswith("…") and wanted.startswith(typed[:-1])  # as a long call is read
        has_value = not wanted or typed == wanted or is_cut
        is_there = plain(done.name) == plain(step.name) or bool(step.value)
        return done.verb in ("fill", "type", "select") and has_value and is_there
    if done.verb != step.verb or (not step.role and done.value != step.value):
        return False
    if step.placeholder:  # the rest of such a name is not known before its page is seen
        return Phrases(step.name).occur_in(done.name)
    return plain(done.name) == plain(step.name) and bool(done.name or done.role == step.role)


def would_repeat(step: Step, taken: Sequence[Step]) -> bool:
    """Whether it has just been taken, or twice before: the agent would be going in a circle."""
    same = [is_same(done, step) and plain(done.name) == plain(step.name) for done in taken]
    return sum(same) > 1 or same[-1:] == [True]
