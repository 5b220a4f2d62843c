"""Parser for the snapshots of Chrome DevTools MCP.

Two spaces a level: `uid=1_7 textbox "City" required value="Oslo"`. Nothing is escaped, so a node
may span lines, and a string ends at the first quote that only attributes follow.
"""

import re

from sitelore.page.browsergym import CHROME_ROLES, state_of
from sitelore.page.tree import TICK_FIELDS, Builder, Node, Tree, tidy

_OPENING = re.compile(r"\s*+(?:(?:#|Note: |Get a verbose ).*+\n\s*+){0,5}uid=\d++_\d++ ")
_NODE_START = re.compile(r"^([ \t]*+)uid=(\d++_\d++) ?", re.MULTILINE)
_ROLE = re.compile(r"[A-Za-z][\w-]*+")
_FLAGS = (
    "atomic|busy|checked|disableable|disabled|expandable|expanded|focusable|focused|modal"
    "|multiline|multiselectable|pressed|readonly|required|selectable|selected"
)
_STRING_END = re.compile(rf'"(?=(?: (?:{_FLAGS})(?![\w=])){{0,15}}+(?:\Z| [a-zA-Z]{{2,20}}+="))')
_ATTRIBUTE = re.compile(r' ([a-zA-Z]++)(=")?')
_INSPECTED = " [selected in the DevTools Elements panel]"


def recognises(text: str) -> bool:
    return bool(_OPENING.match(text, 0, 4000))


def address(text: str) -> str:
    """The address of the page. Release 0.6 gives none."""
    parts = _NODE_START.split(text, 2)
    role, _, attributes = _read_line(parts[3]) if len(parts) > 3 else ("", "", {})
    return attributes.get("url", "") if role == "RootWebArea" else ""


def parse(text: str) -> Tree:
    """Never fails."""
    builder = Builder()
    _, *parts = _NODE_START.split(text)
    is_early = bool(parts) and parts[2].startswith("RootWebArea") and not address(text)
    for indent, uid, line in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        role, name, attributes = _read_line(line)
        if role != "InlineTextBox":
            role = "generic" if role == "ignored" else CHROME_ROLES.get(role, role)
            value = "" if role == "option" else attributes.get("value", "")
            value = tidy(value or attributes.get("valuetext", ""))
            node = Node(role, tidy(name), value, _states(role, attributes, is_early))
            builder.add(len(indent.expandtabs(2)) // 2, node, uid)
    return builder.tree


def _read_line(line: str) -> tuple[str, str, dict[str, str]]:
    line = line.rstrip().removesuffix(_INSPECTED)
    match = _ROLE.match(line)
    role, rest = (match[0], line[match.end() :]) if match else ("StaticText", f" {line}")
    if role == "StaticText" and rest.startswith(' "') and rest.endswith('"'):
        return role, rest[2:-1], {}
    name, at = _string(rest, 2) if rest.startswith(' "') else ("", 0)
    attributes = {}
    while match := _ATTRIBUTE.match(rest, at):
        attributes[match[1]], at = _string(rest, match.end()) if match[2] else ("", match.end())
    return role, name, attributes


def _string(line: str, start: int) -> tuple[str, int]:
    """Its content, and where the line goes on."""
    closing = _STRING_END.search(line, start)
    end = closing.start() if closing else line.rfind('"', start)
    return (line[start:end], end + 1) if end >= 0 else (line[start:], len(line))


def _states(role: str, attributes: dict[str, str], is_early: bool) -> tuple[str, ...]:
    """In release 0.6 a bare `checked` or `pressed` says only that the element can be so."""
    settings = {"checked": "false"} if role in TICK_FIELDS else {}
    settings |= {"expanded": "false"} if "expandable" in attributes else {}
    settings |= attributes
    if is_early:
        settings |= {key: "false" for key in ("checked", "pressed") if attributes.get(key) == ""}
    if settings.get("valuemin") == settings.get("valuemax") == "0":  # there is no range
        del settings["valuemin"], settings["valuemax"]
    return tuple(filter(None, (state_of(key, value) for key, value in settings.items())))
