"""Joins the small pieces of a page into lines, and drops the labels that only echo a field."""

from msgspec import Struct

from sitelore.page.controls import OPTIONS, SEPARATOR, field_line, with_states
from sitelore.page.lines import Kind, Line
from sitelore.page.tree import Node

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
