"""Cuts a page's lines into sections: the forms, tables, menus and passages that search finds."""

import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import chain

from msgspec import Struct

from sitelore.page.lines import Close, Control, Controls, Heading, Kind, Line, Open, Row, Text
from sitelore.page.text import inline, text_of
from sitelore.page.tree import FRAME_ROLES, MESSAGE_ROLES, OVERLAY_ROLES

_SMALL = 200  # characters; a section this short joins the next
_FORM = 2500  # neighbouring groups of fields join up to this size
_FORM_FIELDS = 3  # fewer are a search box or a filter
_PASSAGE = 1200  # anything but a form or a table is cut at this size
_HUGE_PAGE = 150_000  # on a larger one, tables and long lines are cut too
_RUN = 100  # controls
_STRETCH = re.compile(r".{300,600}\. |.{1,600}(?: |$)|.{600}", re.DOTALL)
_HEADING = 60
_TITLES = (Kind.OPEN, Kind.HEADING)


class Zone(StrEnum):
    CONTENT = "content"
    FRAME = "frame"  # banner, navigation and footer around the main content
    OVERLAY = "overlay"  # a dialog or an open menu
    MESSAGE = "message"


class Section(Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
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
    if sum(draft.size for draft in merged) > _HUGE_PAGE:
        merged = [piece for draft in merged for piece in _in_pieces(draft)]
    return [Section(draft.zone, tuple(draft.lines)) for draft in merged]


def _in_pieces(draft: _Draft) -> Iterator[_Draft]:
    """A query reads each section that it weighs whole. Each piece of a table has its header."""
    piece, header = _Draft(draft.zone), None
    for line in chain.from_iterable(map(_in_short_lines, draft.lines)):
        if piece.size > _FORM and draft.size > 4 * _FORM:
            yield piece
            piece = _Draft(draft.zone)
            if header and line.kind is Kind.ROW:
                piece.add(header)
        piece.add(line)
        if line.kind is Kind.HEADER:
            header = line if len(text_of(line)) < _PASSAGE else None
    yield piece


def _in_short_lines(line: Line) -> Iterator[Line]:
    """A field or a row would be misread in parts, and stays whole."""
    if not isinstance(line, Text | Controls) or len(text_of(line)) <= _FORM:
        yield line
    elif isinstance(line, Controls):
        nested = set(line.nested)
        for at in range(0, len(line.members), _RUN):
            members = line.members[at : at + _RUN]
            yield Controls(members, tuple(n for n in range(1, len(members)) if at + n in nested))
    else:
        spans: list[str | Control | Line] = []
        size = 0
        for span in line.spans:
            for part in _STRETCH.findall(span) if isinstance(span, str) else [span]:
                if size > _PASSAGE:
                    yield Text(tuple(spans))
                    spans, size = [], 0
                spans.append(part)
                size += len(inline((part,)))
        yield Text(tuple(spans))


def _cut(lines: list[Line]) -> list[_Draft]:
    drafts = [_Draft(Zone.CONTENT)]
    containers: list[str] = []
    is_flat = not any(isinstance(line, Heading) or line.label == "main" for line in lines)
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
        elif (not last.is_title and (isinstance(line, Heading) or _is_full(last, line))) or (
            is_flat and _may_be_a_heading(last, line)
        ):
            drafts.append(_Draft(last.zone))
        if text_of(line):
            drafts[-1].add(line)
    return [draft for draft in drafts if draft.lines]


def _may_be_a_heading(draft: _Draft, line: Line) -> bool:
    """Where a snapshot marks no headings, a few words after a menu or buttons are one."""
    follows_controls = draft.size > _SMALL and draft.lines[-1].kind in (Kind.LINKS, Kind.CONTROLS)
    return follows_controls and line.kind is Kind.TEXT and len(text_of(line)) < _HEADING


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
