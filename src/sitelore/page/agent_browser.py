"""Parser for what `agent-browser snapshot` prints, which only looks like Playwright's snapshots.

One node a line, two spaces a level: `- textbox "City" [required, ref=e3]: Oslo`.
"""

import re

from sitelore.page.aria import QUOTED, unquote
from sitelore.page.browsergym import CHROME_ROLES, state_of
from sitelore.page.tree import TICK_FIELDS, Builder, Node, Tree, tidy

_NODE = re.compile(
    rf"([ \t]*+)- ([A-Za-z][\w-]*+)(?: ({QUOTED}))?((?: \[[^\]]*+\])*+)"
    r"(?: (?:clickable|focusable|editable)(?: \[[^\]]*+\])?)?(?::(?: (.*))?)?"
)
_ATTRIBUTE = re.compile(r"(?:\[|, )([a-z]++)(?:=([^,\]]*+))?")
_BOUNDARY = re.compile(r"--- (?:END_)?AGENT_BROWSER_PAGE_CONTENT nonce=\S++(?: origin=(\S*+))? ---")
_NOTHING = ("(empty page)", "(no interactive elements)")
# What Playwright never writes: Chrome's roles, a list in one bracket, a setting that is false.
_SIGNATURE = re.compile(
    rf"^[ \t]*+- (?:(?:StaticText|LabelText|ListMarker)\b|\w++(?: {QUOTED})?(?: \[\w++=\w++\])*"
    r" (?:\[\w++(?:=\w++)?, |\[\w++=false\]|(?:clickable|focusable|editable) \[))",
    re.MULTILINE,
)


def recognises(text: str) -> bool:
    opening = text[:4000].strip()
    if _BOUNDARY.match(opening) or opening in _NOTHING:
        return True
    return opening.startswith("- ") and "ref=e" in opening and bool(_SIGNATURE.search(opening))


def address(text: str) -> str:
    match = _BOUNDARY.match(text.lstrip())
    return (match[1] or "") if match else ""


def has_only_controls(text: str) -> bool:
    """With `-i` all else is left out, and nothing says so."""
    return recognises(text) and all(
        "ref=e" in line for line in text.split("\n") if line.lstrip().startswith("- ")
    )


def parse(text: str) -> Tree:
    """Never fails: a line that is not a node is kept as text."""
    builder, depth = Builder(), 0
    for line in map(str.rstrip, text.split("\n")):
        if match := _NODE.fullmatch(line):
            indent, role, name, brackets, value = match.groups("")
            attributes = dict(_ATTRIBUTE.findall(brackets))
            states = tuple(filter(None, (state_of(*each) for each in attributes.items())))
            value = "" if role in TICK_FIELDS else tidy(value)
            node = Node(CHROME_ROLES.get(role, role), unquote(name), value, states)
            depth = len(indent.expandtabs(2)) // 2
            builder.add(depth, node, attributes.get("ref", ""))
        elif line and line not in _NOTHING and not _BOUNDARY.match(line):
            builder.add(depth, Node("text", tidy(line)))
    return builder.tree
