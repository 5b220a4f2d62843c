"""Parser for the page that Stagehand's `extract()` gives when it is asked for nothing.

One node a line, two spaces a level: `[0-12] checkbox: Gift wrap [checked]`. Nothing is quoted.
"""

import re

from sitelore.page.browsergym import CHROME_ROLES
from sitelore.page.tree import TICK_FIELDS, Builder, Node, Tree, option_name, options_of, tidy

_OPENING = re.compile(r"\s*+\[\d++-\d++\] [A-Za-z][\w-]*+(?:[:,] |[ \t]*+$)", re.MULTILINE)
_NODE = re.compile(r"([ \t]*+)\[(\d++-\d++)\] (?:scrollable, )?([\w-]++)(?::(?= |$))?(.*)")
_STATES = ("checked", "selected")
_ROLES = CHROME_ROLES | {"select": "combobox"}


def recognises(text: str) -> bool:
    return bool(_OPENING.match(text, 0, 4000))


def parse(text: str) -> Tree:
    """Never fails: a line that is not a node is kept as text."""
    builder, depth = Builder(), 0
    has_states = any(f" [{state}]" in text for state in _STATES)  # release 3.0 writes none
    for line in text.split("\n"):
        if match := _NODE.fullmatch(line.rstrip()):
            depth = len(match[1].expandtabs(2)) // 2
            builder.add(depth, _read_node(match[3], match[4], has_states), match[2])
        elif line.strip():
            builder.add(depth, Node("text", tidy(line)))
    for node in builder.tree.elements.values():
        chosen = (option for option in options_of(node) if "selected" in option.states)
        node.value = ", ".join(map(option_name, chosen))
    return builder.tree


def _read_node(role: str, rest: str, has_states: bool) -> Node:
    states: tuple[str, ...] = ()
    for state in _STATES:
        if role != "StaticText" and rest.endswith(f" [{state}]"):
            rest, states = rest.removesuffix(f" [{state}]"), (*states, state)
    if role in TICK_FIELDS and has_states and "checked" not in states:
        states += ("unchecked",)
    return Node(_ROLES.get(role, role), tidy(rest), states=states)
