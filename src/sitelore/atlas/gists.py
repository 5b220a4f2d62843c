"""Short descriptions of what a page shows, for search by meaning.

Embedding is the main cost of an insert, so a gist leaves out what varies from visit to visit and
from record to record. A form then has the same gists on every product, and is embedded once.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from sitelore.atlas.facts import Fingerprint, Place
from sitelore.page.actions import clip
from sitelore.page.address import without_numbers
from sitelore.page.lines import Field, Heading, Kind, Line
from sitelore.page.sections import Section, Zone
from sitelore.page.text import SEPARATOR, members, text_of

_CHARS = 170
_PER_FORM = 6
_PER_SECTION = 2
_REPEATS = 4  # a line of controls that stands so often on one page belongs to each of its records
_LISTED = 3  # and so many sections with such a line are a list
_OPENING, _CLOSING = 9, 4  # sections; prose between them is the body of an article or a thread
_SHORT_HEADING = 30
_NOTATION = re.compile(r"\([^()]*\)|^[a-z ]+: |[#\[\]*]")

_USABLE = (Kind.FIELD, Kind.CONTROLS, Kind.HEADER)


def gist(text: str, limit: int = _CHARS) -> str:
    words = _NOTATION.sub(" ", without_numbers(text[: 4 * limit])).replace(" |", ",").split()
    return clip(" ".join(word for word in words if word != ","), limit).strip("|,… ")


def screen_gist(place: Place, shown: Fingerprint) -> str:
    """A whole page in one text: what it is called, and what it has to use."""
    return gist(f"{place.topic}. {', '.join(shown.headings[:2] + shown.controls)}")


def record_positions(sections: Sequence[Section]) -> tuple[int, ...]:
    """The sections that are data and not interface: a list's after its first, and deep prose."""
    shapes = {n: _shapes(each) for n, each in enumerate(sections) if each.zone is Zone.CONTENT}
    counts = Counter(shape for found in shapes.values() for shape in found)
    listed = [n for n, found in shapes.items() if any(counts[s] >= _REPEATS for s in found)]
    deep = (n for n in shapes if _OPENING <= n < len(sections) - _CLOSING)
    prose = (n for n in deep if not _has_controls(sections[n]))
    return tuple(sorted({*(listed[1:] if len(listed) >= _LISTED else ()), *prose}))


def section_gists(section: Section, is_record: bool) -> list[str]:
    """Of a record, only its controls and captions, which the other records share."""
    if is_record:
        kept = (line for line in section.lines if _is_caption_or_control(line))
        return line_gists(kept, _PER_SECTION) if _has_controls(section) else []
    if sum(line.kind is Kind.FIELD for line in section.lines) > 1:
        return line_gists(section.lines, _PER_FORM)
    is_plain = section.zone is Zone.CONTENT and not _has_controls(section)
    return line_gists(section.lines, 1 if is_plain else _PER_SECTION)


def line_gists(lines: Iterable[Line], most: int) -> list[str]:
    """The lines' wording, in stretches that a small model can take in. One row stands for all."""
    stretches = [""]
    rows = 0
    for line in lines:
        rows += line.kind is Kind.ROW
        if line.kind is Kind.ROW and rows > 1:
            continue
        if not (wording := _wording(line)) or f"{wording}. " in stretches[-1]:
            continue
        if stretches[-1] and len(stretches[-1]) + len(wording) > _CHARS:
            if len(stretches) == most:
                break
            stretches.append("")
        stretches[-1] += f"{wording}. "
    return [stretch.strip() for stretch in stretches if stretch]


@lru_cache(maxsize=2048)  # most sections stay from one page to the next
def _shapes(section: Section) -> list[str]:
    usable = (line for line in section.lines if line.kind in (*_USABLE[:2], Kind.LINKS))
    return [line.label or without_numbers(text_of(line)[:60]) for line in usable]


def _has_controls(section: Section) -> bool:
    return any(line.kind in _USABLE for line in section.lines)


def _is_caption_or_control(line: Line) -> bool:
    if isinstance(line, Heading):  # one that is a link is the record's name
        return (
            all(isinstance(span, str) for span in line.spans)
            and len(text_of(line)) < _SHORT_HEADING
        )
    return line.kind in (*_USABLE, Kind.OPEN)


@lru_cache(maxsize=8192)
def _wording(line: Line) -> str:
    if isinstance(line, Field):
        options = SEPARATOR.join(members(line))
        return gist(f"{line.label}: {options}" if options else line.label, _CHARS // 2)
    return gist(text_of(line))
