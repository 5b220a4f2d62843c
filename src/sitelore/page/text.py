"""How one control reads: `Priority (dropdown, required) = High; options: Low | High`."""

from sitelore.page.tree import TICK_FIELDS, Node, option_name, options_of, shown_value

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


def _option(option: Node, value: str, locked: bool) -> str:
    name = option_name(option)
    if option.role != "option":
        name = f"{name.rstrip(':')}:"
    implied = ("selected" if name == value else "", "disabled" if locked else "")
    return with_states(name or '""', tuple(s for s in option.states if s not in implied))
