"""The compact form of a page: a list of typed lines. `page/text.py` says how they read.

A line holds only what its text shows, so two pages that read the same are equal.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

_PASSING_STATES = {"checked", "selected", "disabled", "expanded", "pressed"}


class Kind(Enum):
    """What a line is to a user of the page."""

    TEXT = auto()  # prose or images
    HEADING = auto()
    FIELD = auto()  # one field, or a run of radio buttons
    CONTROLS = auto()  # a run of buttons, tabs or menu items
    LINKS = auto()
    HEADER = auto()  # a table's row of column names
    ROW = auto()
    OPEN = auto()
    CLOSE = auto()


_KINDS_OF_RUN = {"link": Kind.LINKS, "radio": Kind.FIELD, "image": Kind.TEXT}


class _Value(Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
    """Stored under a small tag, which must never be given to another type."""


class Control(_Value, frozen=True, tag=0):
    """A link, button, tab or the like. Among a field's options, a "group" heads those after it."""

    role: str
    name: str
    states: tuple[str, ...] = ()

    def at_rest(self) -> "Control":
        """Without the states that come and go with use."""
        if not self.states:
            return self
        return replace(self, states=tuple(s for s in self.states if s not in _PASSING_STATES))


class _Line(_Value, frozen=True):
    @property
    def label(self) -> str:
        """A field's name or a container's role: what stays when the values change."""
        return ""

    @property
    def controls(self) -> tuple[Control, ...]:
        """The members of a run, or a field's options."""
        return ()

    @property
    def names(self) -> list[str]:
        return [control.name for control in self.controls]

    def fields(self) -> Iterator["Field"]:
        """The field that it is, or those in its cells."""
        return iter(())


class Text(_Line, frozen=True, tag=1):
    spans: "Spans"

    kind = Kind.TEXT


class Heading(_Line, frozen=True, tag=2):
    spans: "Spans"
    states: tuple[str, ...] = ()

    kind = Kind.HEADING


class Field(_Line, frozen=True, tag=3):
    role: str
    name: str
    value: str = ""
    states: tuple[str, ...] = ()
    options: tuple[Control, ...] = ()
    caption: str = ""  # a label beside it that says more than its name
    is_locked: bool = False  # all of its options are disabled

    kind = Kind.FIELD

    @property
    def label(self) -> str:
        # A combobox is a dropdown only while its options show, and its label must stay.
        return self.name or self.caption or self.role.replace("dropdown", "combobox")

    @property
    def controls(self) -> tuple[Control, ...]:
        return self.options

    @property
    def is_in_use(self) -> bool:
        """Filled in or opened. A dropdown always has a value, which is no sign of use."""
        return "expanded" in self.states or bool(self.value and self.role.endswith("box"))

    def fields(self) -> Iterator["Field"]:
        yield self


class Controls(_Line, frozen=True, tag=4):
    """A run of neighbours with one role."""

    members: tuple[Control, ...]
    nested: tuple[int, ...] = ()  # the members that start a list under the member before

    @property
    def role(self) -> str:
        return self.members[0].role

    @property
    def kind(self) -> Kind:
        return _KINDS_OF_RUN.get(self.role, Kind.CONTROLS)

    @property
    def controls(self) -> tuple[Control, ...]:
        return self.members


class Row(_Line, frozen=True, tag=5):
    cells: "tuple[Spans, ...]"
    is_header: bool = False
    states: tuple[str, ...] = ()
    name: str = ""  # where it says more than the cells

    @property
    def kind(self) -> Kind:
        return Kind.HEADER if self.is_header else Kind.ROW

    def fields(self) -> Iterator[Field]:
        return (span for cell in self.cells for span in cell if isinstance(span, Field))


class Open(_Line, frozen=True, tag=6):
    """A container starts."""

    role: str
    name: str = ""
    states: tuple[str, ...] = ()

    kind = Kind.OPEN

    @property
    def label(self) -> str:
        return self.role


class Close(_Line, frozen=True, tag=7):
    kind = Kind.CLOSE


Line: TypeAlias = Text | Heading | Field | Controls | Row | Open | Close
# A stretch of a line. Its strings hold their own spaces. A cell may hold whole lines.
Span: TypeAlias = str | Control | Line
Spans: TypeAlias = tuple[Span, ...]


def spaced(stretches: list[Spans]) -> Spans:
    """The stretches in a row, with a space between each two."""
    if len(stretches) == 1 and all(stretches[0]):
        return stretches[0]
    spans: list[Span] = []
    words: list[str] = []
    for stretch in stretches:
        for span in stretch:
            if isinstance(span, str):
                words.append(span)
            else:
                spans += ("".join(words), span)
                words.clear()
        words.append(" ")
    return tuple(filter(None, (*spans, "".join(words[:-1]))))


def without_values(line: Line) -> Line:
    """A field or a run of controls as it is whatever the user has done to it."""
    controls = tuple(control.at_rest() for control in line.controls)
    if isinstance(line, Field):
        return Field(
            line.role, line.label, "", ("required",) * ("required" in line.states), controls
        )
    return Controls(controls, line.nested) if isinstance(line, Controls) else line
