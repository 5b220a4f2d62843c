"""The tree that every snapshot grammar parses into."""

import re

from msgspec import Struct

# Deeper nodes become siblings, which keeps their text and order and bounds recursion.
MAX_DEPTH = 120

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
