"""Parser for BrowserGym's accessibility tree text.

One node a line, one tab a level: `[a12] textbox 'City' value='Oslo', required`.
"""

import re
from typing import TypeAlias

from sitelore.cache import Recent
from sitelore.page.tree import MAX_DEPTH, Node, Tree, tidy

STRING = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_LINE = re.compile(r"(\t*+) *+(?:\[([\w-]++)\] )?(.+)")
_NODE = re.compile(rf"([A-Za-z][\w-]*+)(?: ({STRING}))?(?: value=({STRING}|[^,]*+))?(,.*)?")
_PROPERTY = re.compile(rf", (\w++)(?:=({STRING}|[^,]*+))?")
_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|.)")
_OPENING = re.compile(rf"^[^\S\n]*+(?:\[[\w-]++\] )?[A-Za-z][\w-]*+ (?:{STRING})", re.MULTILINE)

CHROME_ROLES = {
    "RootWebArea": "page",
    "StaticText": "text",
    "LabelText": "label",
    "ListMarker": "marker",
    "img": "image",
    "Date": "date",
    "InputTime": "time of day",
    "DateTime": "date and time",
}
_FLAGS = {"required", "disabled", "readonly", "selected", "modal", "busy", "multiselectable"}
_TOGGLES = {
    "checked": ("checked", "unchecked"),
    "pressed": ("pressed", "not pressed"),
    "expanded": ("expanded", "collapsed"),
}

_Fields: TypeAlias = tuple[str, str, str, tuple[str, ...]]  # of a node, but for its children


def recognises(text: str) -> bool:
    """Whether the text opens with a page node, or mostly with lines that are nodes."""
    opening = text[:4000].strip()
    if opening.startswith("RootWebArea"):
        return True
    return 2 * len(_OPENING.findall(opening)) > opening.count("\n") + 1


def parse(text: str) -> Tree:
    """Never fails: a line that is not a node is kept as text."""
    root = Node("generic")
    elements = {}
    path = [(-1, root.children)]
    for depth, element_id, fields in filter(None, map(_lines.__getitem__, text.split("\n"))):
        node = Node(*fields)
        while path[-1][0] >= depth:
            path.pop()
        path[-1][1].append(node)
        path.append((depth, node.children))
        if element_id:
            elements[element_id] = node
    return Tree(root, elements)


def _read_line(line: str) -> tuple[int, str, _Fields] | None:
    if not (match := _LINE.match(line)):
        return None
    tabs, element_id, rest = match.groups("")
    return min(len(tabs), MAX_DEPTH), element_id, _nodes[rest]


def _read_node(line: str) -> _Fields:
    match = _NODE.fullmatch(line.rstrip())
    if not match or not (match[2] or match[3] or match[1] == "generic"):
        return "text", tidy(line), "", ()
    role, name, value, properties = match.groups("")
    states = []
    for key, setting in _PROPERTY.findall(properties):
        if key == "valuetext":
            value = value or setting
        elif state := state_of(key, setting):
            states.append(state)
    if "min 0" in states and "max 0" in states:  # how Chromium says that there is no range
        states = [state for state in states if state not in ("min 0", "max 0")]
    return CHROME_ROLES.get(role, role), _unquote(name), _unquote(value), tuple(states)


# Most lines recur from page to page, and reading one is the main cost of an insert.
_lines = Recent(_read_line, chars=8_000_000)
_nodes = Recent(_read_node, chars=4_000_000)  # the same under another id


def state_of(key: str, setting: str) -> str | None:
    """An ARIA property in words, if it is worth saying. With no setting it is on."""
    setting = setting.strip("'\"").lower()
    off = setting in ("false", "0")
    if key in _TOGGLES:
        return f"partly {key}" if setting == "mixed" else _TOGGLES[key][off]
    if key in _FLAGS or key == "invalid":
        return None if off else key
    if key in ("valuemin", "valuemax"):
        return f"{key.removeprefix('value')} {setting}"
    return None


def _unquote(literal: str) -> str:
    if len(literal) > 1 and literal[0] in "'\"":
        literal = literal[1:-1]
    return tidy(_ESCAPE.sub(_unescape, literal) if "\\" in literal else literal)


def _unescape(match: re.Match[str]) -> str:
    escape = match[0][1:]
    if len(escape) > 1:
        return chr(int(escape[1:], 16))
    return " " if escape in "nrt" else escape
