"""Parser for Playwright's ARIA snapshots.

One node a line, two spaces a level: `- textbox "City" [disabled] [ref=e3]: Oslo`. It is YAML, but
of so narrow a kind that reading it by line is quicker, and survives a snapshot that was cut short.
The lines with which Playwright MCP gives the page's address and title may come first.
Some releases write only what has changed since the snapshot before.
"""

import re

from sitelore.page.browsergym import state_of
from sitelore.page.tree import (
    CHOICE_FIELDS,
    TEXT_FIELDS,
    TICK_FIELDS,
    Builder,
    Node,
    Tree,
    option_name,
    options_of,
    text_within,
    tidy,
    titled,
)

TITLE = "- Page Title: "

CHANGED = re.compile(r"^- <changed> ", re.MULTILINE)
UNCHANGED = re.compile(r"^( *+)- ref=(\w++) \[unchanged\]", re.MULTILINE)

QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_ITEM = re.compile(r"([ \t]*+)- (?:<changed> )?(.*)")
_QUOTED_KEY = re.compile(r"'((?:[^']++|'')*+)'(.*)")
_NODE = re.compile(
    rf"(/[\w-]++|[a-z]++)(?: ({QUOTED}|/.*?/(?= \[|:|$)))?((?: \[[^\][]*+\])*+)(?::(?: (.*))?)?"
)
_UNCOMMENTED = re.compile(rf'^((?:{QUOTED}|[^" ]++| (?!#))*+) #.*')
_ATTRIBUTE = re.compile(r"\[([\w-]++)(?:=([^\]]*+))?(?:\]|\Z)")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)")
_PREAMBLE = re.compile(r"#|---|```|- Page (?:URL|Title|Snapshot)")
_COMMON_ROLES = (
    "alert|article|banner|button|cell|checkbox|combobox|complementary|contentinfo|dialog|document"
    "|form|generic|group|heading|iframe|img|link|list|listitem|main|menu|menuitem|navigation"
    "|option|paragraph|radio|region|row|searchbox|tab|table|tablist|text|textbox"
)
# Other YAML has lists of mappings too, but no role followed by a quoted name or an attribute.
_SIGNATURE = re.compile(
    rf"^[ \t]*+- '?(?:{_COMMON_ROLES}) (?:\"|\[[a-z]++[=\]])|^{TITLE}| \[ref=\w*e\d++\]",
    re.MULTILINE,
)


def recognises(text: str) -> bool:
    lines = [line for line in text[:4000].split("\n") if line.strip() and not _PREAMBLE.match(line)]
    items = sum(bool(_ITEM.match(line)) for line in lines)
    is_signed = bool(_SIGNATURE.search(text, 0, 4000)) or has_only_changes(text[:4000])
    return 3 * items > 2 * len(lines) and is_signed


def has_only_changes(text: str) -> bool:
    is_marked = "<changed>" in text or "[unchanged]" in text  # quicker than the patterns
    return is_marked and bool(CHANGED.search(text) or UNCHANGED.search(text))


def parse(text: str) -> Tree:
    """Never fails: a line that is not a node is kept as text."""
    builder, title = Builder(), ""
    choices = []
    for line in text.split("\n"):
        if _PREAMBLE.match(line) or UNCHANGED.match(line):
            title = tidy(line.removeprefix(TITLE)) if line.startswith(TITLE) else title
            continue
        item = _ITEM.match(line)
        depth = len(item[1].expandtabs(2)) // 2 if item else 0
        node, ref = _read_node(item[2].rstrip() if item else line)
        if node.role == "/placeholder" and depth:
            field = builder.parent_at(depth)
            field.name = field.name or text_within(node)
        elif not node.role.startswith("/"):
            builder.add(depth, node, ref)
            choices += [node] if node.role in CHOICE_FIELDS else []
    for choice in choices:
        chosen = (option for option in options_of(choice) if "selected" in option.states)
        choice.value = choice.value or ", ".join(map(option_name, chosen))
    return titled(builder.tree, title)


def _read_node(item: str) -> tuple[Node, str]:
    if quoted := _QUOTED_KEY.match(item):
        item = quoted[1].replace("''", "'") + quoted[2]
    match = _NODE.fullmatch(_UNCOMMENTED.sub(r"\1", item) if " #" in item else item)
    if not match:
        return Node("paragraph", tidy(item)), ""
    role, name, content = match[1], unquote(match[2] or ""), unquote(match[4] or "")
    if role == "text":
        return Node("text", content or name), ""
    attributes = dict(_ATTRIBUTE.findall(match[3]))
    if role in TICK_FIELDS:
        attributes.setdefault("checked", "false")
    states = tuple(filter(None, (state_of(key, value) for key, value in attributes.items())))
    node = Node("image" if role == "img" else role, name, states=states)
    if role in TEXT_FIELDS | CHOICE_FIELDS:
        node.value = content
    elif content:
        node.children.append(Node("text", content))
    return node, attributes.get("ref", "")


def unquote(scalar: str) -> str:
    if len(scalar) > 1 and scalar[0] == scalar[-1] == '"':
        scalar = _ESCAPE.sub(_unescape, scalar[1:-1])
    return tidy(scalar)


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    return chr(int(escape[1:], 16)) if len(escape) > 1 else " " if escape in "nrtbf" else escape
