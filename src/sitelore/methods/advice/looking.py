"""The agent's present page: which screen it is, and what is on it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sitelore.atlas.phrases import Phrases
from sitelore.atlas.recipes import focus_marks, is_ticked, marks_of, name_of, uncounted
from sitelore.atlas.screens import see
from sitelore.page.controls import FIELDS, option_name, options_of, shown_value
from sitelore.page.read import parse_tree
from sitelore.page.tree import Node, tidy
from sitelore.trajectory import State

_OWN_URL = re.compile(r"\s*RootWebArea .*, url='([^'\n]+)'|(?s:.{0,200}?)- Page URL: (\S+)")
_CLICKABLE = {"link", "button", "tab", "menuitem", "option"}
_HIDDEN_TEXT = "•●*"


@dataclass(frozen=True)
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
        self._sight = see(self.url, page.text)
        self.place = self._sight.place
        self.title = self._sight.title

    @cached_property
    def marks(self) -> dict[str, None]:
        return marks_of(self._sight.page) | dict.fromkeys(focus_marks(self._text))

    def shows(self, value: str) -> bool:
        return any(map(Phrases(tidy(value)).occur_in, (self.title, *self.marks)))

    def is_ticked(self, name: str) -> bool | None:
        return is_ticked((element.node for element in self._elements), name)

    def find(self, role: str, name: str, nth: int = 0) -> Element | None:
        """A count in a name may have changed, and a link may have become a button."""
        alike = [each for each in self._elements if each.node.role == role]
        found = [each for each in alike if uncounted(each.name) == uncounted(name)]
        exact = [each for each in found if each.name == name]
        if len(exact) == 1 and name != uncounted(name):  # the number may be no count: Page 2
            return exact[0]
        if not found and _plain(name):
            kin = next((roles for roles in (_CLICKABLE, FIELDS) if role in roles), {role})
            related = (each for each in self._elements if each.node.role in kin)
            found = [each for each in related if _plain(each.name) == _plain(name)]
        if len(found) == 1 and name:
            return found[0]
        return found[nth] if nth < len(found) else None

    def find_naming(self, role: str, name: str, value: str) -> Element | None:
        """The element with this name, or else the one that says least besides the value."""
        says_it = Phrases(tidy(value)).occur_in
        found = [each for each in self._elements if each.node.role == role and says_it(each.name)]

        def rank(element: Element) -> tuple[bool, bool, int]:
            opens_with_it = element.name.casefold().startswith(value.casefold())
            return element.name != name, not opens_with_it, len(element.name)

        return min(found, key=rank, default=None)

    @cached_property
    def _elements(self) -> list[Element]:
        if numbered := self._sight.page.elements:
            return [Element(key, node, name_of(node)) for key, node in numbered.items()]
        return [Element(None, node, name_of(node)) for node in _walk(parse_tree(self._text).root)]


def _plain(name: str) -> str:
    return " ".join(re.findall(r"\w+", name)).casefold()


def _walk(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield child
        yield from _walk(child)
