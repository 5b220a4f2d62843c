"""Parser for the observations of WebArena and its forks.

A line of tabs, then a tree much like BrowserGym's: `[85] textbox 'City' required: False`.
VisualWebArena's set of marks is a flat list of tags, with no such line: `[12] [BUTTON] [Pay]`.
"""

import re
from itertools import groupby

from sitelore.page import browsergym
from sitelore.page.browser_use import role_of
from sitelore.page.tree import Node, Tree, tidy, titled

_TABS = re.compile(r"Tab (?:0(?: \(current\))?:|\{idx\}).*+")
_CURRENT_TAB = re.compile(r"Tab \d+ \(current\): (.*?)(?: \| Tab \d+:|$)", re.MULTILINE)
_NODE = re.compile(rf"([\t ]*+\[\d++\] [\w-]++ (?:{browsergym.STRING}))(.*)")
_PROPERTY = re.compile(r" (\w++): ")
_MARK = re.compile(r"[\t ]*+\[(\d*+)\] \[([A-Za-z][\w-]*+)\] \[(.*)\]")
_IMAGE_ADDRESS = re.compile(r"(?:^|, )url: \S*+$")


def recognises(text: str) -> bool:
    return bool(_TABS.match(text) or _MARK.match(text[:4000].lstrip()))


def parse(text: str) -> Tree:
    tabs = match[0] if (match := _TABS.match(text)) else ""
    body = text[len(tabs) :].split("\n")
    lines = (line for line, _ in groupby(body))  # some forks repeat an element
    tree = browsergym.parse("\n".join(map(_as_browsergym, lines)))
    for node in tree.elements.values():
        _replace_tag(node)
    if any(node.role == "page" for node in tree.root.children):
        return tree
    title = _CURRENT_TAB.search(tabs[:4000])
    return titled(tree, tidy(title[1]) if title else "")


def _as_browsergym(line: str) -> str:
    if mark := _MARK.fullmatch(line.rstrip()):
        number, tag, text = mark.groups()
        text = _IMAGE_ADDRESS.sub("", text).removeprefix(", ") if tag == "IMG" else text
        if number:
            return f"[{number}] {tag} {text!r}"
        return f"{'image' if tag == 'IMG' else 'paragraph'} {text!r}"
    match = _NODE.fullmatch(line)
    return match[1] + _PROPERTY.sub(r", \1=", match[2]) if match else line


def _replace_tag(node: Node) -> None:
    """Forks that mark elements on a screenshot list their tags, indented under the first."""
    if node.role.isupper():
        node.role = "generic" if node.children and not node.name else role_of(node.role)
