"""Takes the atlas's lines of text apart again, so that a table can look like one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import replace

from sitelore.pack.markdown import count
from sitelore.page.actions import clip
from sitelore.page.lines import Kind, Line
from sitelore.page.text import OPTIONS, SEPARATOR

_MAX_LINES = 200
_MAX_CHARS = 20_000
_MAX_CHOICES = 60
_TABULAR = (Kind.HEADER, Kind.ROW)
_QUOTE = re.compile(r'(?<= )"(.{0,300}?)"(?=$|[;,\n]| (?:in|with|on) )')  # a name may hold a quote
_STEP = re.compile(r'(on|ended on|seen on) "(.*?)"(?:: (.*))?', re.DOTALL)
_RUN = re.compile(r"([a-z ]{1,14}): (.*)", re.DOTALL)
_FIELD = re.compile(r"(.*?) ?\(([a-z][^()]*)\)(?: = (.*)|(;.*))?", re.DOTALL)


@dataclass(frozen=True)
class Block:
    kind: str
    text: str = ""
    notes: str = ""  # a field's role and states
    value: str = ""
    choices: Sequence[str] = ()
    rows: Sequence[tuple[bool, list[str]]] = ()  # whether each is a header, and its cells


def blocks(lines: Sequence[Line]) -> Iterator[Block]:
    shown = (replace(line, text=clip(line.text, _MAX_CHARS)) for line in lines[:_MAX_LINES])
    for is_table, group in groupby(shown, lambda line: line.kind in _TABULAR):
        if is_table:
            rows = [(row.kind is Kind.HEADER, row.text[2:-2].split(SEPARATOR)) for row in group]
            yield Block("table", rows=rows)
        else:
            yield from map(_block, group)
    if len(lines) > _MAX_LINES:
        yield Block("open", f"… {count(len(lines) - _MAX_LINES, 'more line')}")


def split_quotes(text: str) -> list[str]:
    """Plain and quoted stretches in turn."""
    return _QUOTE.split(text)


def split_step(step: str) -> tuple[str, str, str]:
    """A workflow's step as its opening words, its screen and its actions."""
    match = _STEP.fullmatch(step)
    return (match[1], match[2], match[3] or "") if match else ("", "", step)


def _block(line: Line) -> Block:
    if line.kind is Kind.HEADING:
        return Block("heading", line.text.removeprefix("# "))
    if line.kind is Kind.FIELD and line.label:
        head, _, options = line.text.partition(OPTIONS)
        if field := _FIELD.fullmatch(head):
            return Block(
                "field", field[1], field[2] + (field[4] or ""), field[3] or "", _few(options)
            )
    elif line.kind in (Kind.FIELD, Kind.CONTROLS, Kind.LINKS) and (
        run := _RUN.fullmatch(line.text)
    ):
        return Block(
            "links" if line.kind is Kind.LINKS else "controls", run[1], choices=_few(run[2])
        )
    return Block("open" if line.kind is Kind.OPEN else "text", line.text)


def _few(joined: str) -> list[str]:
    choices = joined.split(SEPARATOR) if joined else []
    rest = len(choices) - _MAX_CHOICES
    return choices if rest <= 1 else [*choices[:_MAX_CHOICES], f"… {rest} more"]
