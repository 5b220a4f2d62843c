"""How one control reads: `Priority (dropdown, required) = High; options: Low | High`."""

from collections.abc import Iterator

from sitelore.page.tree import Node

TEXT_FIELDS = {"textbox", "searchbox", "spinbutton", "slider"}
CHOICE_FIELDS = {"combobox", "listbox"}
TICK_FIELDS = {"checkbox", "switch", "radio"}
FIELDS = TEXT_FIELDS | CHOICE_FIELDS | TICK_FIELDS

SEPARATOR = " | "
OPTIONS = "; options: "

# Nearly every button, tab and dropdown is in these states, so only the opposite is written.
_RESTING = {"collapsed", "not pressed"}


def with_states(text: str, states: tuple[str, ...], role: str = "") -> str:
    notes = [role] if role else []
    notes += [state for state in states if state not in _RESTING]
    return f"{text} ({', '.join(notes)})".lstrip() if notes else text


def field_line(node: Node, label: str) -> str:
    """A field with its states, its value and all of its options."""
    options = list(_options(node)) if node.role in CHOICE_FIELDS else []
    role = "dropdown" if node.role == "combobox" and options else node.role
    value = node.value
    if not value and not options and node.role not in TICK_FIELDS:
        value = text_within(node)
    empty = not value and not options and node.role not in TICK_FIELDS
    line = with_states(label, (*node.states, "empty") if empty else node.states, role)
    if value:
        line += f" = {value}"
    if options:
        locked = len(options) > 1 and all("disabled" in option.states for option in options)
        line += "; all disabled" if locked else ""
        line += OPTIONS + SEPARATOR.join(_option(option, value, locked) for option in options)
    return line


def text_within(node: Node) -> str:
    """What the node's descendants say, each thing once."""
    parts = (child.name or text_within(child) for child in node.children)
    return " ".join(part for part in parts if part)


def _options(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.role == "option":
            yield child
            continue
        inner = list(_options(child))
        if child.name and inner:
            yield Node("group", f"{child.name.rstrip(':')}:")
        elif child.name and child.name != node.value and node.role == "listbox":
            yield child
        yield from inner


def _option(option: Node, value: str, locked: bool) -> str:
    name = option.name or text_within(option)
    implied = ("selected" if name == value else "", "disabled" if locked else "")
    return with_states(name or '""', tuple(s for s in option.states if s not in implied))
