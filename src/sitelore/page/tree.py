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


def tidy(text: str) -> str:
    """The text on one line, without glyphs."""
    return " ".join((text if text.isprintable() else _GLYPHS.sub("", text)).split())
