"""The tree that every snapshot grammar parses into."""

import re
from collections.abc import Iterator

from msgspec import Struct

# Deeper nodes become siblings, which keeps their text and order and bounds recursion.
MAX_DEPTH = 120

PICKERS = {"date", "time of day", "date and time"}  # the browser draws their parts, not the site
TEXT_FIELDS = {"textbox", "searchbox", "spinbutton", "slider"} | PICKERS
CHOICE_FIELDS = {"combobox", "listbox"}
TICK_FIELDS = {"checkbox", "switch", "radio"}
FIELDS = TEXT_FIELDS | CHOICE_FIELDS | TICK_FIELDS

FRAME_ROLES = {"banner", "navigation", "contentinfo", "complementary"}
MESSAGE_ROLES = {"alert", "status", "log"}
OVERLAY_ROLES = {"dialog", "alertdialog", "menu", "tooltip"} | MESSAGE_ROLES

# Icon fonts draw private-use characters; these and invisible marks mean nothing as text.
_GLYPHS = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069"
    "\ud800-\udfff\ue000-\uf8ff\ufeff\U000f0000-\U0010ffff]"
)


class Node(Struct, gc=False):
    """An element, with its ARIA role and its states in words ("required", "checked")."""

    role: str
    name: str = ""
    value: str = ""
    states: tuple[str, ...] = ()
    children: list["Node"] = []


class Tree(Struct, gc=False):
    """A parsed snapshot, with the elements that actions can name by id."""

    root: Node
    elements: dict[str, Node]


class Builder:
    """Makes a tree from its nodes, given in page order with their depths."""

    def __init__(self) -> None:
        self.tree = Tree(Node("generic"), {})
        self._path = [(-1, self.tree.root)]

    def parent_at(self, depth: int) -> Node:
        """The node under which one of this depth would come next."""
        while self._path[-1][0] >= min(depth, MAX_DEPTH):
            self._path.pop()
        return self._path[-1][1]

    def add(self, depth: int, node: Node, element_id: str = "") -> None:
        self.parent_at(depth).children.append(node)
        self._path.append((min(depth, MAX_DEPTH), node))
        if element_id:
            self.tree.elements[element_id] = node


def titled(tree: Tree, title: str) -> Tree:
    """The tree under a page node, for grammars that have none."""
    page = Node("page", title, children=tree.root.children)
    return Tree(Node("generic", children=[page]), tree.elements)


def tidy(text: str) -> str:
    """The text on one line, without glyphs."""
    return " ".join((text if text.isprintable() else _GLYPHS.sub("", text)).split())


def shown_value(field: Node, options: list[Node]) -> str:
    """Some fields have no value of their own, and hold it as text."""
    if field.value or options or field.role in TICK_FIELDS | PICKERS:
        return field.value
    return " ".join(child.name for child in field.children if child.role == "text" and child.name)


def text_within(node: Node) -> str:
    """What the node's descendants say, each thing once."""
    parts = (child.name or text_within(child) for child in node.children)
    return " ".join(part for part in parts if part)


def options_of(node: Node) -> Iterator[Node]:
    """A choice field's options, with the named groups that they stand in."""
    return _options_within(node) if node.role in CHOICE_FIELDS else iter(())


def option_name(option: Node) -> str:
    return option.name or (text_within(option) if option.role == "option" else "")


def _options_within(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.role == "option":
            yield child
        elif child.role not in TEXT_FIELDS | TICK_FIELDS and not child.value:
            inner = list(_options_within(child))
            yield from [child, *inner] if inner and child.name else inner
