"""How one control reads: `Priority (dropdown, required) = High; options: Low | High`."""

from collections.abc import Iterator

from sitelore.page.tree import Node

PICKERS = {"date", "time of day", "date and time"}  # the browser draws their parts, not the site
TEXT_FIELDS = {"textbox", "searchbox", "spinbutton", "slider"} | PICKERS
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
    options = list(options_of(node))
    role = "dropdown" if node.role == "combobox" and options else node.role
    value = shown_value(node, options)
    empty = not value and not options and node.role not in TICK_FIELDS
    line = with_states(label, (*node.states, "empty") if empty else node.states, role)
    if value:
        line += f" = {value}"
    if options:
        locked = len(options) > 1 and all("disabled" in option.states for option in options)
        line += "; all disabled" if locked else ""
        line += OPTIONS + SEPARATOR.join(_option(option, value, locked) for option in options)
    return line


def shown_value(field: Node, options: list[Node]) -> str:
    """Some fields have no value of their own, and hold it as text."""
    if field.value or options or field.role in TICK_FIELDS | PICKERS:
        return field.value
    return " ".join(child.name for child in field.children if child.role == "text" and child.name)


def text_within(node: Node) -> str:
    """What the node's descendants say, each thing once."""
    parts = (child.name or text_within(child) for child in node.children)
    return " ".join(part for part in parts if part)


def options_of(node: Node) -> Iterator[Node]:
    """A choice field's options, with the named groups that they stand in."""
    return _options_within(node) if node.role in CHOICE_FIELDS else iter(())


def option_name(option: Node) -> str:
    return option.name or (text_within(option) if option.role == "option" else "")


def _options_within(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.role == "option":
            yield child
        elif child.role not in TEXT_FIELDS | TICK_FIELDS and not child.value:
            inner = list(_options_within(child))
            yield from [child, *inner] if inner and child.name else inner


def _option(option: Node, value: str, locked: bool) -> str:
    name = option_name(option)
    if option.role != "option":
        name = f"{name.rstrip(':')}:"
    implied = ("selected" if name == value else "", "disabled" if locked else "")
    return with_states(name or '""', tuple(s for s in option.states if s not in implied))
