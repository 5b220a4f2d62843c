"""Joins the pieces of a page into lines: fields with their labels, sentences, runs of controls."""

from msgspec import Struct

from sitelore.page.lines import Close, Control, Controls, Field, Line, Open, Spans, Text, spaced
from sitelore.page.text import RUNS, SEPARATOR, UNNAMED, member, text_of
from sitelore.page.tree import TICK_FIELDS, Node, option_name, options_of, shown_value

_LONG = 40  # characters; text this long is an echo if it comes twice in a row
_CARD = 80  # a control with a name this long is a card, and gets a line of its own
_PROSE = {"text", "label", "link"}

# Nearly every button, tab and dropdown is in these states, so only the opposite is kept.
_RESTING = {"collapsed", "not pressed"}


class Piece(Struct, gc=False):
    """Something short that may share a line with its neighbours."""

    role: str
    text: str = ""
    states: tuple[str, ...] = ()
    linked: Spans = ()  # the text again, if it has links in it

    @property
    def control(self) -> Control:
        return Control(self.role, "" if self.text == UNNAMED else self.text, notable(self.states))

    @property
    def spans(self) -> Spans:
        return (self.control,) if self.role in RUNS else self.linked or (self.text,)


BREAK = Piece("break")  # ends a sentence, but not a run of links
STOP = Piece("stop")  # ends any line
SUBLIST = Piece("sublist")  # what follows belongs to the piece before

# A Node among the parts is a field that is still to meet its label.
Part = Piece | Line | Node


def notable(states: tuple[str, ...], *implied: str) -> tuple[str, ...]:
    return states and tuple(s for s in states if s not in _RESTING and s not in implied)


def is_blank(part: Part) -> bool:
    if isinstance(part, Piece):
        return not part.text
    return isinstance(part, (Open, Close)) and not text_of(part)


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


def to_cell(parts: list[Part]) -> Spans:
    """All of the parts on one line, as a table cell or a heading needs them."""
    shown = [part for part in _label_fields(parts) if not is_blank(part)]
    return spaced([part.spans if isinstance(part, Piece) else (part,) for part in shown])


def _label_fields(parts: list[Part]) -> list[Piece | Line]:
    labelled: list[Piece | Line] = []
    echo = ""
    for part in parts:
        if isinstance(part, Node):
            echo = _take_label(labelled, part)
            labelled.append(_field(part, echo))
        elif not isinstance(part, Piece):
            labelled.append(part)
            echo = ""
        elif not part.text:
            labelled.append(part)
        elif part.role == "label" and _name_radio(labelled, part.text):
            echo = ""
        else:
            if not _echoes(part, echo):
                labelled.append(part)
            echo = part.text if part.role == "menuitem" or len(part.text) > _LONG else ""
    return labelled


def _name_radio(before: list[Piece | Line], label: str) -> bool:
    """A radio button that found no label before it takes the one after it."""
    for back in range(1, min(len(before), 3) + 1):
        last = before[-back]
        if isinstance(last, Piece) and (last.role, last.text) == ("radio", UNNAMED):
            before[-back] = Piece("radio", label, last.states)
            return True
        if not isinstance(last, Piece) or last.text:
            break
    return False


def _echoes(piece: Piece, name: str) -> bool:
    return (
        piece.text in name if piece.role == "label" else piece.role == "text" and piece.text == name
    )


def _take_label(before: list[Piece | Line], field: Node) -> str:
    """The field's fullest name. A label just before it that says the same is removed."""
    for back in range(1, min(len(before), 3) + 1):
        last = before[-back]
        if not isinstance(last, Piece):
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


def _field(node: Node, label: str) -> Piece | Field:
    if node.role == "radio" and not node.value:
        return Piece("radio", label or UNNAMED, notable(node.states, "unchecked"))
    options = list(options_of(node))
    value = shown_value(node, options)
    is_empty = not value and not options and node.role not in TICK_FIELDS
    is_locked = len(options) > 1 and all("disabled" in option.states for option in options)
    return Field(
        "dropdown" if node.role == "combobox" and options else node.role,
        node.name,
        value,
        notable(node.states) + ("empty",) * is_empty,
        tuple(_option(option, value, is_locked) for option in options),
        "" if label == node.name else label,
        is_locked,
    )


def _option(option: Node, value: str, is_locked: bool) -> Control:
    name = option_name(option)
    implied = "selected" * (name == value), "disabled" * is_locked
    states = notable(option.states, *implied)
    return Control("option" if option.role == "option" else "group", name, states)


def _join(pieces: list[Piece]) -> list[Line]:
    """Links among words stay in their sentence; other neighbours of one role form a run."""
    lines: list[Line] = []
    run: list[Control] = []
    nested: list[int] = []

    def end_run() -> None:
        if run:
            lines.append(Controls(tuple(run), tuple(nested)))
            run.clear()
            nested.clear()

    starts_sublist = False
    for sentence in _sentences(pieces):
        if sentence[0] is SUBLIST:
            starts_sublist = True
        elif any(piece.role not in RUNS for piece in sentence):
            end_run()
            if spans := spaced([piece.spans for piece in sentence]):
                lines.append(Text(spans))
        else:
            for piece in sentence:
                if run and not _continues(run, piece):
                    end_run()
                if run and starts_sublist:
                    nested.append(len(run))
                run.append(piece.control)
                starts_sublist = False
    end_run()
    return lines


def _continues(run: list[Control], piece: Piece) -> bool:
    last = len(member(run[-1])) + len(SEPARATOR) * (len(run) > 1)
    return piece.role == run[-1].role and max(len(piece.text), last) <= _CARD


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
