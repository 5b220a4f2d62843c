"""Short descriptions for dense search.

Embedding is the main cost of an insert, so a gist leaves out what varies from visit to visit.
The variants of a section then share one gist, and it is embedded once.
"""

import re

from sitelore.page.actions import clip
from sitelore.page.address import without_numbers
from sitelore.page.controls import OPTIONS
from sitelore.page.lines import Kind, Line
from sitelore.page.sections import Section

_CHARS = 170
_PER_FORM = 6
_PER_PASSAGE = 2
_ROWS = 1
_NOTATION = re.compile(r"\([^()]*\)|^[a-z ]+: |[#\[\]*]")


def gist(text: str, limit: int = _CHARS) -> str:
    words = _NOTATION.sub(" ", without_numbers(text[: 4 * limit])).replace(" |", ",").split()
    return clip(" ".join(word for word in words if word != ","), limit).strip("|,… ")


def section_gists(section: Section) -> list[str]:
    """The section's wording, in stretches that a small model can take in."""
    is_form = sum(line.kind is Kind.FIELD for line in section.lines) > 1
    most = _PER_FORM if is_form else _PER_PASSAGE
    stretches = [""]
    rows = 0
    for line in section.lines:
        rows += line.kind is Kind.ROW
        if (line.kind is Kind.ROW and rows > _ROWS) or not (wording := _wording(line)):
            continue
        if stretches[-1] and len(stretches[-1]) + len(wording) > _CHARS:
            if len(stretches) == most:
                break
            stretches.append("")
        stretches[-1] += f"{wording}. "
    return [stretch.strip() for stretch in stretches if stretch]


def _wording(line: Line) -> str:
    if line.kind is Kind.FIELD and line.label:
        options = line.text.partition(OPTIONS)[2]
        return gist(f"{line.label}: {options}" if options else line.label, _CHARS // 2)
    return gist(line.text)
