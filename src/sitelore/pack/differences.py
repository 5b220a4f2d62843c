"""A variant of a section, told as what sets it apart."""

from collections.abc import Iterable

from sitelore.page.actions import clip
from sitelore.page.controls import SEPARATOR
from sitelore.page.diff import compare
from sitelore.page.lines import Kind, Line
from sitelore.page.sections import Section

_GONE_NAMED = 4
_NAME_CHARS = 50


def differences(original: Section, variant: Section, page: Iterable[Section]) -> list[Line]:
    """The variant's own lines, each with what places it, and then what its page lacks."""
    difference = compare(original.lines, variant.lines)
    replaced = {line.text: old for line, old in difference.now}
    lines: list[Line] = []
    context = previous = None
    for line in variant.lines:
        if line.text not in replaced:
            context = line if line.kind in (Kind.HEADING, Kind.HEADER) else context
            previous = line
            continue
        if previous and previous.kind is Kind.FIELD and previous.label and not replaced[line.text]:
            lines.append(Line(Kind.TEXT, f"(after {clip(previous.label, _NAME_CHARS)})"))
        elif context and not line.label:
            lines.append(context)
        lines.append(line)
        context = previous = None
    if difference.vanished and (gone := _lacking(difference.vanished, page)):
        more = f", and {len(gone) - _GONE_NAMED} more" if len(gone) > _GONE_NAMED else ""
        names = SEPARATOR.join(clip(name, _NAME_CHARS) for name in gone[:_GONE_NAMED])
        lines.append(Line(Kind.TEXT, f"(without: {names}{more})"))
    return lines


def _lacking(vanished: list[Line], page: Iterable[Section]) -> list[str]:
    """Controls first. What has only moved is not lacking."""
    present = {name for section in page for line in section.lines for name in _names_in(line)}
    names = (name for line in sorted(vanished, key=_is_prose) for name in _names_in(line))
    return [name for name in dict.fromkeys(names) if name not in present]


def _names_in(line: Line) -> list[str]:
    if line.kind in (Kind.CONTROLS, Kind.LINKS):
        return [name.partition(" (")[0] for name in line.text.partition(": ")[2].split(SEPARATOR)]
    return [line.label if line.kind is Kind.FIELD and line.label else line.text]


def _is_prose(line: Line) -> bool:
    return line.kind not in (Kind.FIELD, Kind.CONTROLS)
