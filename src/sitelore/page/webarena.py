"""Parser for WebArena's observations: a line of tabs, then a tree much like BrowserGym's.

`[85] textbox 'City' focused: True required: False`
"""

import re
from itertools import groupby

from sitelore.page import browsergym
from sitelore.page.browser_use import role_of
from sitelore.page.tree import Node, Tree, tidy, titled

_OPENING = re.compile(r"Tab 0(?: \(current\))?: .*+\n\n[\t ]*+\[\d")
_CURRENT_TAB = re.compile(r"Tab \d+ \(current\): (.*?)(?: \| Tab \d+: |$)")
_NODE = re.compile(rf"(\t*+\[\d++\] [\w-]++ (?:{browsergym.STRING}))(.*)")
_PROPERTY = re.compile(r" (\w++): ")


def recognises(text: str) -> bool:
    return bool(_OPENING.match(text))


def parse(text: str) -> Tree:
    tabs, _, body = text.partition("\n")
    lines = (line for line, _ in groupby(body.split("\n")))  # some forks repeat an element
    tree = browsergym.parse("\n".join(map(_as_browsergym, lines)))
    for node in tree.elements.values():
        _replace_tag(node)
    if any(node.role == "page" for node in tree.root.children):
        return tree
    title = _CURRENT_TAB.search(tabs[:4000])
    return titled(tree, tidy(title[1]) if title else "")


def _as_browsergym(line: str) -> str:
    match = _NODE.fullmatch(line)
    return match[1] + _PROPERTY.sub(r", \1=", match[2]) if match else line


def _replace_tag(node: Node) -> None:
    """Forks that mark elements on a screenshot list their tags, indented under the first."""
    if node.role.isupper():
        node.role = "generic" if node.children and not node.name else role_of(node.role)
