"""The compact form of a page: a list of lines, each of one kind."""

from enum import StrEnum

from msgspec import Struct


class Kind(StrEnum):
    TEXT = "text"
    HEADING = "heading"
    FIELD = "field"
    CONTROLS = "controls"  # a run of buttons, tabs or menu items
    LINKS = "links"
    HEADER = "header"  # a table's row of column names
    ROW = "row"
    OPEN = "open"  # a container starts; the text names it, or is empty
    CLOSE = "close"


class Line(Struct, frozen=True, array_like=True, gc=False):
    kind: Kind
    text: str
    label: str = ""  # a field's name or a container's role: what stays when the values change
