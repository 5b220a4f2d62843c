"""Cuts a page's lines into sections: the forms, tables, menus and passages that search finds."""

from enum import StrEnum

from msgspec import Struct

from sitelore.page.lines import Close, Heading, Kind, Line, Open, Row
from sitelore.page.text import text_of
from sitelore.page.tree import FRAME_ROLES, MESSAGE_ROLES, OVERLAY_ROLES

_SMALL = 200  # characters; a section this short joins the next
_FORM = 2500  # neighbouring groups of fields join up to this size
_FORM_FIELDS = 3  # fewer are a search box or a filter
_PASSAGE = 1200  # anything but a form or a table is cut at this size
_TITLES = (Kind.OPEN, Kind.HEADING)


class Zone(StrEnum):
    CONTENT = "content"
    FRAME = "frame"  # banner, navigation and footer around the main content
    OVERLAY = "overlay"  # a dialog or an open menu
    MESSAGE = "message"


class Section(Struct, frozen=True, array_like=True, gc=False):
    zone: Zone
    lines: tuple[Line, ...]

    @property
    def text(self) -> str:
        return "\n".join(map(text_of, self.lines))


class _Draft:
    def __init__(self, zone: Zone) -> None:
        self.zone = zone
        self.lines: list[Line] = []
        self.size = self.fields = self.rows = 0
        self.is_title = True  # so far it only names what is to come

    def add(self, line: Line) -> None:
        kind = line.kind
        self.lines.append(line)
        self.is_title = self.is_title and kind in _TITLES and self.size < _SMALL
        self.size += len(text_of(line))
        self.fields += kind is Kind.FIELD
        self.rows += isinstance(line, Row)


def split(lines: list[Line]) -> list[Section]:
    """Sections in page order; together they hold every line that has text."""
    merged: list[_Draft] = []
    for draft in _cut(lines):
        if merged and _belong_together(merged[-1], draft):
            for line in draft.lines:
                merged[-1].add(line)
        else:
            merged.append(draft)
    return [Section(draft.zone, tuple(draft.lines)) for draft in merged]


def _cut(lines: list[Line]) -> list[_Draft]:
    drafts = [_Draft(Zone.CONTENT)]
    containers: list[str] = []
    for line in lines:
        last = drafts[-1]
        if isinstance(line, (Open, Close)):
            if isinstance(line, Open):
                containers.append(line.role)
            else:
                containers.pop()
            zone = _zone(containers)
            if zone is not last.zone or not last.is_title:
                drafts.append(_Draft(zone))
        elif not last.is_title and (isinstance(line, Heading) or _is_full(last, line)):
            drafts.append(_Draft(last.zone))
        if text_of(line):
            drafts[-1].add(line)
    return [draft for draft in drafts if draft.lines]


def _is_full(draft: _Draft, line: Line) -> bool:
    if draft.rows and line.kind is Kind.ROW:
        return False
    return draft.size > (4 * _FORM if draft.fields > 1 else _PASSAGE)


def _zone(containers: list[str]) -> Zone:
    for role in reversed(containers):
        if role in OVERLAY_ROLES:
            return Zone.MESSAGE if role in MESSAGE_ROLES else Zone.OVERLAY
    in_frame = "main" not in containers and not FRAME_ROLES.isdisjoint(containers)
    return Zone.FRAME if in_frame else Zone.CONTENT


def _belong_together(first: _Draft, second: _Draft) -> bool:
    if first.zone is not second.zone:
        return False
    if first.size < _SMALL:
        return True
    if first.rows > 2 or second.rows > 2:
        return False
    is_one_thing = first.zone is Zone.OVERLAY or (
        first.fields >= _FORM_FIELDS and second.fields > 0
    )
    return is_one_thing and first.size + second.size < _FORM
