"""Turns a tree into compact lines.

Ids, glyphs, URLs, layout wrappers and echoed text go. Labels, values, states, order and table
cells stay.
"""

import re

from msgspec import Struct

from sitelore.page.lines import Kind, Line
from sitelore.page.text import OPTIONS, SEPARATOR, field_line, with_states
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
_LONG = 40  # characters; text this long is an echo if it comes twice in a row
_CARD = 80  # a control with a name this long is a card, and gets a line of its own
_PROSE = {"text", "label", "link"}

_TABLES = {"table", "grid", "treegrid"}
_CONTAINERS = FRAME_ROLES | OVERLAY_ROLES | {"main", "region", "form", "tabpanel"}
_CELLS = {"cell", "gridcell", "columnheader", "rowheader"}
_INLINE = {"text", "strong", "emphasis", "mark", "code", "time", "superscript", "Abbr", "note"}
_ALIASES = {"menuitemcheckbox": "menuitem", "menuitemradio": "menuitem"}
_CAPTION = {"text", "image", "break"}
_WORD = re.compile(r"[^\W\d]+|\d+|\S")
_SHORT_NAME = 12  # a shorter name may be inside another by chance
_BULLETS = {"•", "◦", "▪", "■"}


class Piece(Struct, gc=False):
    """Something short that may share a line with its neighbours."""

    role: str
    text: str = ""
    states: tuple[str, ...] = ()


BREAK = Piece("break")  # ends a sentence, but not a run of links

STOP = Piece("stop")  # ends any line

SUBLIST = Piece("sublist")  # what follows belongs to the piece before


# A Node among the parts is a field that is still to meet its label.
Part = Piece | Line | Node


def to_lines(parts: list[Part]) -> list[Line]:
    lines: list[Line] = []
    pieces: list[Piece] = []
    for part in _label_fields(parts):
        if isinstance(part, Piece):
            pieces.append(part)
            continue
        if pieces:
            lines += _join(pieces)
            pieces = []
        lines.append(part)
    return lines + _join(pieces)


def to_cell(parts: list[Part]) -> str:
    """All of the parts on one line, as a table cell or a heading needs them."""
    texts = (_inline(p) if isinstance(p, Piece) else _in_cell(p) for p in _label_fields(parts))
    return " ".join(text for text in texts if text)


def _in_cell(line: Line) -> str:
    """Inside a row, the bar is for cells alone."""
    field, marker, options = line.text.partition(OPTIONS)
    return field + marker + options.replace(SEPARATOR, " / ")


def _label_fields(parts: list[Part]) -> list[Piece | Line]:
    labelled: list[Piece | Line] = []
    echo = ""
    for part in parts:
        if isinstance(part, Node):
            echo = _take_label(labelled, part)
            labelled.append(_field(part, echo))
        elif isinstance(part, Piece) and not part.text:
            labelled.append(part)
        else:
            if not (isinstance(part, Piece) and _echoes(part, echo)):
                labelled.append(part)
            is_echoed = isinstance(part, Piece) and (
                part.role == "menuitem" or len(part.text) > _LONG
            )
            echo = part.text if is_echoed else ""
    return labelled


def _echoes(piece: Piece, name: str) -> bool:
    return (
        piece.text in name if piece.role == "label" else piece.role == "text" and piece.text == name
    )


def _take_label(before: list[Piece | Line], field: Node) -> str:
    """The field's fullest name. A label just before it that says the same is removed."""
    for back in range(1, min(len(before), 3) + 1):
        last = before[-back]
        if isinstance(last, Line):
            break
        if not last.text:
            continue
        if _echoes(last, field.name):
            del before[-back]
        elif last.role == "label" and field.name in last.text:
            del before[-back]
            return last.text
        break
    return field.name


def _field(node: Node, label: str) -> Piece | Line:
    if node.role == "radio" and not node.value:
        return Piece("radio", label or '""', tuple(s for s in node.states if s != "unchecked"))
    return Line(Kind.FIELD, field_line(node, label), node.name or label or node.role)


def _join(pieces: list[Piece]) -> list[Line]:
    """Links among words stay in their sentence; other neighbours of one role form a run."""
    lines: list[Line] = []
    run_role = ""
    run: list[str] = []

    def end_run() -> None:
        if run:
            kinds = {"link": Kind.LINKS, "radio": Kind.FIELD, "image": Kind.TEXT}
            word = RUNS[run_role] if len(run) > 1 else RUNS[run_role].removesuffix("s")
            text = f"{word}: {''.join(run)}"
            lines.append(Line(kinds.get(run_role, Kind.CONTROLS), text))
            run.clear()

    joint = SEPARATOR
    for sentence in _sentences(pieces):
        if sentence[0] is SUBLIST:
            joint = " > "
        elif any(piece.role not in RUNS for piece in sentence):
            end_run()
            if text := " ".join(_inline(piece) for piece in sentence):
                lines.append(Line(Kind.TEXT, text))
        else:
            for piece in sentence:
                if (
                    piece.role != run_role
                    or max(len(piece.text), len(run[-1]) if run else 0) > _CARD
                ):
                    end_run()
                run_role = piece.role
                run.append((joint if run else "") + with_states(piece.text, piece.states))
                joint = SEPARATOR
    end_run()
    return lines


def _sentences(pieces: list[Piece]) -> list[list[Piece]]:
    sentences: list[list[Piece]] = []
    is_open = False
    for piece in pieces:
        if is_open and piece.role in _PROSE:
            sentences[-1].append(piece)
        elif piece is not BREAK:
            sentences.append([piece])
        is_open = piece.role in _PROSE
    return sentences


def _inline(piece: Piece) -> str:
    if piece.role == "link":
        return with_states(f"[{piece.text}]", piece.states)
    return with_states(piece.text, piece.states, piece.role if piece.role in RUNS else "")


def render(root: Node) -> list[Line]:
    return _without_echoes(to_lines(_within(root)))


def _without_echoes(lines: list[Line]) -> list[Line]:
    """A heading is often also the name of the region before it, or of the group after it."""
    kept: list[Line] = []
    for line in lines:
        last = kept[-1] if kept else Line(Kind.CLOSE, "")
        if line.kind is Kind.TEXT and (
            last.text == f"# {line.text}" or (last.kind is Kind.FIELD and last.label == line.text)
        ):
            continue
        if line.kind is Kind.HEADING and last.text == f"region {line.text[2:]}:":
            kept[-1] = Line(Kind.OPEN, "", last.label)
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
            content.insert(0, Piece("text", with_states("", node.states, node.role)))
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
    name = node.name
    kept: list[Part] = []
    for part in parts:
        is_words = isinstance(part, Piece) and part.role in ("text", "link") and not part.states
        if not (isinstance(part, Piece) and is_words and part.text in node.name):
            kept.append(part)
        elif part.role == "link" and f"[{part.text}]" not in name:
            name = name.replace(part.text, f"[{part.text}]", 1)
    return [Piece("text", name), BREAK, *kept]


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
        parts.append(Piece(role, name or '""', node.states))
    parts += inner


def _add_label(node: Node, parts: list[Part]) -> None:
    content = _content(node)
    if all(isinstance(part, Piece) and part.role in _CAPTION for part in content):
        if text := " ".join(p.text for p in content if isinstance(p, Piece) and p.text):
            parts += (BREAK, Piece("label", text))
    else:
        parts += (BREAK, *content)


def _add_heading(node: Node, parts: list[Part]) -> None:
    if text := with_states(to_cell(_content(node)), node.states):
        parts.append(Line(Kind.HEADING, f"# {text}"))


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
    if node.name or node.role in OVERLAY_ROLES:
        title = with_states(f"{node.role} {node.name}".rstrip(), node.states)
    else:
        title = ""
    if any(isinstance(part, Node) or part.text for part in content):
        opening = Line(Kind.OPEN, title and f"{title}:", node.role)
        parts += (opening, *content, Line(Kind.CLOSE, "", node.role))
    elif node.name:
        parts += (BREAK, Piece("text", title), BREAK)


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
            parts.append(Piece("text", with_states(row.name, row.states)))
        for cell in cells:
            parts += (BREAK, *cell, BREAK)
        return
    texts = [to_cell(cell) for cell in cells]
    if row.name and not row.name.startswith("http") and not _says(row, row.name):
        texts[-1] += f" (row: {row.name})"
    if has_header or any(texts):
        is_header = any(child.role == "columnheader" for child in row.children)
        text = with_states(f"| {SEPARATOR.join(texts)} |", row.states)
        parts.append(Line(Kind.HEADER if is_header else Kind.ROW, text))


def _cell(node: Node) -> list[Part]:
    if node.role not in _CELLS or node.value:
        parts: list[Part] = []
        _add(node, parts)
        return parts
    content = _content(node)
    return [*content, Piece("text", with_states("", node.states))] if node.states else content


def _is_layout(cell: list[Part]) -> bool:
    return (
        any(isinstance(part, Line) for part in cell) or sum(isinstance(p, Node) for p in cell) > 1
    )
