"""Turns a tree into compact lines.

Ids, glyphs, URLs, layout wrappers and echoed text go. Labels, values, states, order and table
cells stay.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from sitelore.page.lines import Close, Control, Heading, Kind, Line, Open, Row, Spans
from sitelore.page.pieces import (
    BREAK,
    STOP,
    SUBLIST,
    Part,
    Piece,
    is_blank,
    notable,
    to_cell,
    to_lines,
)
from sitelore.page.text import RUNS, UNNAMED, inline, text_of, title_of, with_states
from sitelore.page.tree import (
    FIELDS,
    FRAME_ROLES,
    OVERLAY_ROLES,
    PICKERS,
    Node,
    option_name,
    options_of,
    shown_value,
)

_TABLES = {"table", "grid", "treegrid"}
_CONTAINERS = FRAME_ROLES | OVERLAY_ROLES | {"main", "region", "form", "tabpanel"}
_CELLS = {"cell", "gridcell", "columnheader", "rowheader"}
_INLINE = {"text", "strong", "emphasis", "mark", "code", "time", "superscript", "Abbr", "note"}
_ALIASES = {"menuitemcheckbox": "menuitem", "menuitemradio": "menuitem"}
_CAPTION = {"text", "image", "break"}
_WORD = re.compile(r"[^\W\d]+|\d+|\S")
_SHORT_NAME = 12  # a shorter name may be inside another by chance
_BULLETS = {"•", "◦", "▪", "■"}


def render(root: Node) -> list[Line]:
    return _without_echoes(map(_shared, to_lines(_within(root))))


@lru_cache(maxsize=1 << 15)
def _shared(line: Line) -> Line:
    """One object for equal lines, so that each later cache knows it without comparing its parts."""
    return line


def _without_echoes(lines: Iterable[Line]) -> list[Line]:
    """A heading is often also the name of the region before it, or of the group after it."""
    kept: list[Line] = []
    for line in lines:
        last = kept[-1] if kept else Close()
        if line.kind is Kind.TEXT and last.kind in (Kind.HEADING, Kind.FIELD):
            if text_of(line) == (last.label or title_of(last)):
                continue
        elif isinstance(line, Heading) and last == Open("region", title_of(line)):
            kept[-1] = Open("region")
        kept.append(line)
    return kept


def _within(node: Node) -> list[Part]:
    parts: list[Part] = []
    for child in node.children:
        _add(child, parts)
    return parts


def _add(node: Node, parts: list[Part]) -> None:
    role = _ALIASES.get(node.role, node.role)
    if role == "text" and not node.children:
        if node.name:
            parts.append(Piece("text", node.name))
    elif role in FIELDS:
        _add_field(node, parts)
    elif role in RUNS:
        _add_control(role, node, parts)
    elif node.value:
        _add_field(node, parts)
    elif role in _INLINE:
        parts += _content(node)
    elif role in _TABLES:
        _add_table(node, parts)
    elif role in _CONTAINERS:
        _add_container(node, _within(node), parts)
    elif role == "heading":
        _add_heading(node, parts)
    elif role == "label":
        _add_label(node, parts)
    elif role == "listitem":
        _add_list_item(node, parts)
    elif role == "row":
        _add_row(node, False, parts)
    elif role == "page":
        parts += _within(node)
    elif role != "marker" or node.name not in _BULLETS:
        _add_block(node, parts)


def _add_block(node: Node, parts: list[Part]) -> None:
    content = _content(node)
    if node.role == "marker":
        parts += content
    elif content:
        if node.states:
            content.insert(0, Piece("text", with_states("", notable(node.states), node.role)))
        edge = STOP if node.role.endswith(("group", "tablist")) else BREAK
        parts += (edge, *content, edge)


def _content(node: Node) -> list[Part]:
    """The node's children, and its name as far as they do not already say it.

    A name is often the children's text joined, and the snapshot may then omit that text.
    """
    if not node.children:
        return [Piece("text", node.name)] if node.name else []
    parts = _within(node)
    if not node.name or _says(node, node.name):
        return parts
    name = _Name(node.name)
    kept = [part for part in parts if not name.absorbs(part)]
    spans = name.spans()
    return [Piece("text", inline(spans), linked=spans), BREAK, *kept]


class _Name:
    """A node's name, in which one mention of each of its links becomes the link.

    Links mostly come in the name's order, so each search starts where the last link ended.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._starts: dict[Control, int] = {}
        self._taken = bytearray(len(text))
        self._reached = 0

    def absorbs(self, part: Part) -> bool:
        if not isinstance(part, Piece) or part.role not in ("text", "link") or part.states:
            return False
        start = self._text.find(part.text, self._reached)
        if start < 0 and (start := self._text.find(part.text)) < 0:
            return False
        if part.role == "link" and part.text and part.control not in self._starts:
            self._place(part.control, start)
        return True

    def spans(self) -> Spans:
        spans: list[str | Control] = []
        end = 0
        for link, start in sorted(self._starts.items(), key=lambda placed: placed[1]):
            spans += (self._text[end:start], link)
            end = start + len(link.name)
        return (*spans, self._text[end:])

    def _place(self, link: Control, start: int) -> None:
        size = len(link.name)
        while start >= 0 and any(self._taken[start : start + size]):
            start = self._text.find(link.name, start + size)
        if start >= 0 and not self._text.startswith(f"[{link.name}]", max(start - 1, 0)):
            self._starts[link] = start
            self._taken[start : start + size] = b"\1" * size
            self._reached = max(self._reached, start + size)


def _says(node: Node, name: str) -> bool:
    """Whether the node's descendants spell out the name, word for word and in order."""
    if node.children[0].name == name:
        return True
    said = " ".join(_texts(node, []))
    if name.replace(" ", "") in said.replace(" ", "") and len(name) > _SHORT_NAME:
        return True
    remaining = iter(_WORD.findall(said))
    return all(word in remaining for word in _WORD.findall(name))


def _texts(node: Node, found: list[str]) -> list[str]:
    for child in node.children:
        found += (child.name, child.value)
        if child.children:
            _texts(child, found)
    return found


def _add_field(node: Node, parts: list[Part]) -> None:
    parts.append(node)
    if node.children and node.role not in PICKERS:
        options = list(options_of(node))
        said = f"{node.name} {shown_value(node, options)}"
        _add_beside_options(node, said, {id(option) for option in options}, parts)


def _add_beside_options(node: Node, said: str, options: set[int], parts: list[Part]) -> None:
    """Whatever a field holds that its own line does not say."""
    for child in node.children:
        if id(child) in options or (options and _holds(child, options)):
            if child.children:
                _add_beside_options(child, f"{said} {option_name(child)}", options, parts)
        else:
            _add_unless_said(child, said, parts)


def _holds(node: Node, wanted: set[int]) -> bool:
    return any(id(child) in wanted or _holds(child, wanted) for child in node.children)


def _add_unless_said(node: Node, said: str, parts: list[Part]) -> None:
    is_plain = node.role not in FIELDS and (node.role not in RUNS or node.role == "image")
    if is_plain and node.name in said and not node.value and not node.states:
        for child in node.children:
            _add_unless_said(child, said, parts)
    else:
        _add(node, parts)


def _add_control(role: str, node: Node, parts: list[Part]) -> None:
    inner: list[Part] = []
    for child in node.children:
        _add_unless_said(child, node.name, inner)
    name = f"{node.name} = {node.value}" if node.value else node.name
    if inner and all(isinstance(p, Piece) and p.role in _CAPTION and not p.states for p in inner):
        caption = " ".join(p.text for p in inner if isinstance(p, Piece) and p.text)
        name, inner = f"{name} ({caption})" if name else caption, []
    if name or node.states:
        parts.append(Piece(role, name or UNNAMED, node.states))
    parts += inner


def _add_label(node: Node, parts: list[Part]) -> None:
    content = _content(node)
    if all(isinstance(part, Piece) and part.role in _CAPTION for part in content):
        if text := " ".join(p.text for p in content if isinstance(p, Piece) and p.text):
            parts += (BREAK, Piece("label", text))
    else:
        parts += (BREAK, *content)


def _add_heading(node: Node, parts: list[Part]) -> None:
    heading = Heading(to_cell(_content(node)), notable(node.states))
    if heading.spans or heading.states:
        parts.append(heading)


def _add_list_item(node: Node, parts: list[Part]) -> None:
    if node.name or node.states or not any(c.role == "list" and c.children for c in node.children):
        _add_block(node, parts)
        return
    parts.append(STOP)
    for child in node.children:
        if child.role == "list":
            parts.append(SUBLIST)
        _add(child, parts)
    parts.append(STOP)


def _add_container(node: Node, content: list[Part], parts: list[Part]) -> None:
    is_named = node.name or node.role in OVERLAY_ROLES
    start = Open(node.role, node.name, notable(node.states) if is_named else ())
    if not all(map(is_blank, content)):
        parts += (start, *content, Close())
    elif node.name:
        parts += (BREAK, Piece("text", title_of(start)), BREAK)


def _add_table(node: Node, parts: list[Part]) -> None:
    members = [
        member
        for child in node.children
        for member in (child.children if child.role == "rowgroup" and not child.name else [child])
    ]
    has_header = any(cell.role == "columnheader" for row in members[:3] for cell in row.children)
    content: list[Part] = []
    for member in members:
        if member.role == "row":
            _add_row(member, has_header, content)
        else:
            _add(member, content)
    if has_header or node.name:
        _add_container(node, content, parts)
    else:
        parts += content


def _add_row(row: Node, has_header: bool, parts: list[Part]) -> None:
    """One line, unless the row only lays out larger things."""
    if not row.children:
        _add_block(row, parts)
        return
    cells = [_cell(child) for child in row.children]
    if not has_header and (len(cells) == 1 or any(map(_is_layout, cells))):
        if row.states or (row.name and not _says(row, row.name)):
            parts.append(Piece("text", with_states(row.name, notable(row.states))))
        for cell in cells:
            parts += (BREAK, *cell, BREAK)
        return
    spans = tuple(map(to_cell, cells))
    adds_name = row.name and not row.name.startswith("http") and not _says(row, row.name)
    if has_header or adds_name or any(spans):
        is_header = any(child.role == "columnheader" for child in row.children)
        parts.append(Row(spans, is_header, notable(row.states), row.name if adds_name else ""))


def _cell(node: Node) -> list[Part]:
    if node.role not in _CELLS or node.value:
        parts: list[Part] = []
        _add(node, parts)
        return parts
    content = _content(node)
    states = [Piece("text", with_states("", notable(node.states)))] if node.states else []
    return content + states


def _is_layout(cell: list[Part]) -> bool:
    larger = [part for part in cell if not isinstance(part, Piece)]
    return len(larger) > 1 or not all(isinstance(part, Node) for part in larger)
