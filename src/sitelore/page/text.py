"""How a line reads: `Priority (dropdown, required) = High; options: Low | High`."""

from functools import lru_cache
from itertools import accumulate

from msgspec.structs import replace

from sitelore.page.lines import Control, Controls, Field, Heading, Line, Open, Row, Spans, Text
from sitelore.page.tree import OVERLAY_ROLES

SEPARATOR = " | "
OPTIONS = "; options: "
UNNAMED = '""'

# Roles whose neighbours share one line, under this word.
RUNS = {
    "link": "links",
    "button": "buttons",
    "tab": "tabs",
    "menuitem": "menu items",
    "option": "options",
    "treeitem": "tree items",
    "radio": "radio buttons",
    "image": "images",
}


@lru_cache(maxsize=1 << 15)  # most lines stay from one page, and one question, to the next
def text_of(line: Line) -> str:
    """Empty for the end of a container, and for the start of one that is not worth naming."""
    match line:
        case Text():
            return inline(line.spans)
        case Field() | Controls():
            return opening(line) + SEPARATOR.join(members(line))
        case Row():
            return with_states(f"| {SEPARATOR.join(members(line))} |", line.states)
        case Heading():
            return f"# {title_of(line)}"
        case Open() if line.name or line.role in OVERLAY_ROLES:
            return f"{title_of(line)}:"
    return ""


def shortened(line: Line, chars: int) -> Line:
    """A small line whose text is the same for just over `chars` characters."""
    if len(text_of(line)) <= chars:
        return line
    if isinstance(line, Field | Controls):
        sizes = accumulate(len(member(control)) + len(SEPARATOR) for control in line.controls)
        kept = line.controls[: sum(size <= chars for size in sizes) + 2]
        if isinstance(line, Field):
            short: Line = replace(line, value=line.value[:chars], options=kept)
        else:
            short = Controls(kept, tuple(index for index in line.nested if index < len(kept)))
        if len(text_of(short)) <= 3 * chars:
            return short
    return Text((text_of(line)[: chars + 1],))


def title_of(line: Line) -> str:
    """What a heading or a container calls the lines after it; empty for any other line."""
    if isinstance(line, Heading):
        return with_states(inline(line.spans), line.states)
    if isinstance(line, Open):
        return with_states(f"{line.role} {line.name}".rstrip(), line.states)
    return ""


def opening(line: Field | Controls) -> str:
    """All that comes before the members."""
    if isinstance(line, Controls):
        return f"{run_name(line)}: "
    text = with_states(line.caption or line.name, line.states, line.role)
    value = f" = {line.value}" if line.value else ""
    return text + value + "; all disabled" * line.is_locked + OPTIONS * bool(line.options)


def run_name(line: Controls) -> str:
    return RUNS[line.role] if line.members[1:] else RUNS[line.role].removesuffix("s")


def members(line: Line) -> list[str]:
    """A row's cells, a field's options or a run's controls, each as it reads."""
    if isinstance(line, Row):
        cells = [inline(cell) for cell in line.cells]
        return [*cells[:-1], f"{cells[-1]} (row: {line.name})"] if line.name else cells
    nested = set(line.nested) if isinstance(line, Controls) else ()
    chains: list[list[str]] = []
    for index, control in enumerate(line.controls):
        if index in nested:
            chains[-1].append(member(control))
        else:
            chains.append([member(control)])
    return [" > ".join(chain) for chain in chains]


def member(control: Control) -> str:
    name = f"{control.name.rstrip(':')}:" if control.role == "group" else control.name or UNNAMED
    return with_states(name, control.states) if control.states else name


def inline(spans: Spans) -> str:
    return "".join([span if isinstance(span, str) else _span(span) for span in spans])


def with_states(text: str, states: tuple[str, ...], role: str = "") -> str:
    notes = (role, *states) if role else states
    return f"{text} ({', '.join(notes)})".lstrip() if notes else text


def _span(span: Control | Line) -> str:
    if isinstance(span, Field):  # inside a row, the bar is for cells alone
        return opening(span) + " / ".join(members(span))
    if not isinstance(span, Control):
        return text_of(span)
    if span.role == "link":
        return with_states(f"[{span.name or UNNAMED}]", span.states)
    return with_states(span.name or UNNAMED, span.states, span.role)
